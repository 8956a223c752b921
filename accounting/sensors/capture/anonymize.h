/* anonymize.h - take out of a capture what could identify a machine, a site or a person:
 * serial numbers, UUIDs, process ids, network addresses, and paths that are not the kernel's. */
#ifndef SJOULE_ANONYMIZE_H
#define SJOULE_ANONYMIZE_H

#include <stddef.h>

/* What to save in place of the capture's file `name`, with its size in *size; or NULL if such a
 * file holds only readings. The caller frees it. */
char *anonymize_file(const char *name, const char *bytes, size_t *size);

/* Replaces each such path with a "?", in place. A path is taken to end at ": " or with its line. */
void anonymize_paths(char *text);

#endif
