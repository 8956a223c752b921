/* lines.h - the lines of Slurm's own configuration files, each a row of Key=Value words */
#ifndef SJOULE_SLURM_LINES_H
#define SJOULE_SLURM_LINES_H

#include <stdbool.h>
#include <stddef.h>

/* Calls take for each line of a file, without its comment, with continued lines joined and Include
 * followed. A relative path is in `folder`. */
void slurm_lines_read(const char *folder, const char *path,
                      void (*take)(void *context, const char *line), void *context);

/* Points to the value of a key, in any case, and stores its length. NULL if the line lacks it. */
const char *slurm_line_find(const char *line, const char *key, size_t *length);
/* The same as a copy, which is empty if the line lacks the key. */
bool slurm_line_value(const char *line, const char *key, char *value, size_t size);

#endif
