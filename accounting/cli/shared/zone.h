/* zone.h - the time zone that a user names, and the name of the local one */
#ifndef SJOULE_CLI_ZONE_H
#define SJOULE_CLI_ZONE_H

#include <stdbool.h>

enum { ZONE_NAME = 256 };

/* Makes a zone such as Europe/Berlin or +01:00 the local one. False if there is no such zone. */
bool use_named_zone(const char *name);
const char *local_zone_name(char name[ZONE_NAME]);

#endif
