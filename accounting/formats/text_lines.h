/* text_lines.h - the lines of a text file, however it was saved */
#ifndef SJOULE_TEXT_LINES_H
#define SJOULE_TEXT_LINES_H

#include "common/errmsg.h"

#include <stdbool.h>

enum { LONGEST_TEXT_LINE = 65536 };

struct lines;

/* "-" is stdin. The file may be gzipped, and end its lines in any way. UTF-16 and UTF-32 need their
 * byte-order mark. Other bytes pass through, so a line need not be valid UTF-8. */
struct lines *lines_open(const char *path, struct errmsg *err);
void lines_close(struct lines *lines);

/* Returns 1 and the line, which the caller may change until the next call; 0 at the end; or -1.
 * Byte-order marks are left out, and no-break spaces and minus signs become ASCII. */
int lines_next(struct lines *lines, char **line, struct errmsg *err);
/* Adds a blank and the next line to the last one given. Returns as lines_next() does. */
int lines_extend(struct lines *lines, struct errmsg *err);

/* These are about the last line given. The first is number 1. */
long lines_number(const struct lines *lines);
bool lines_unfinished(const struct lines *lines);

/* Whether the file ended inside its gzip stream, or inside a character. */
bool lines_truncated(const struct lines *lines);

#endif
