/* zone.h - time zones as titles, cells and options name them */
#ifndef SJOULE_ZONE_H
#define SJOULE_ZONE_H

#include <stdbool.h>
#include <stdint.h>

struct words;

enum { ZONE_TEXT = 64 };

/* Both are empty if no zone is named. */
struct zone {
    char label[ZONE_TEXT];
    char tz[ZONE_TEXT]; /* a value for the variable TZ */
};

/* Reads Z, +01, +0100, -05:30, UTC+1, CEST or (CET) at the start of text. Returns its end, or
 * NULL. Here CET is winter time. */
const char *zone_scan_offset(const char *text, int32_t *ahead_s);

/* The whole text is an offset, or a name such as Europe/Berlin or CET. Here CET has summer time. */
bool zone_named(const char *text, struct zone *zone);

/* Finds such a name in a title, and marks its words as used. */
bool zone_find(const char *title, struct words *words, struct zone *zone);

/* Makes the zone this process's own, if it has a name. zone_leave() takes what it returns. */
char *zone_enter(const struct zone *zone);
void zone_leave(const struct zone *zone, char *before);

/* Unix seconds. The two differ in the hour that comes twice when the clocks go back. */
struct moment {
    int64_t early;
    int64_t late;
};

/* `shown` is what the local clock said, as if it were UTC. False if the clocks skipped it. */
bool zone_place(int64_t shown, struct moment *moment);

#endif
