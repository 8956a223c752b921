/* sluid.h - Slurm's unique id of a run, from 24.11: "s" and 64 bits in Crockford's base 32 */
#ifndef SJOULE_SLUID_H
#define SJOULE_SLUID_H

#include <stdbool.h>
#include <stdint.h>

enum { SLUID_LENGTH = 14 };

/* Reads one at *cursor, in any case, and moves past it. Slurm prints 0 where it has none. */
bool scan_sluid(const char **cursor, uint64_t *sluid);
const char *show_sluid(char out[SLUID_LENGTH + 1], uint64_t sluid);

#endif
