/* datetime.h - the dates and times of one column of a file, or of one cell */
#ifndef SJOULE_DATETIME_H
#define SJOULE_DATETIME_H

#include "accounting/formats/text/zone.h"
#include "common/errmsg.h"

#include <stdbool.h>
#include <stdint.h>

/* What the earlier rows have shown. All zeros before the first. */
struct datetime_column {
    bool zoned;   /* the last time named its zone, so it is Unix time */
    bool guessed; /* the first date was like 01/02/2024, or absent: only differences are sure */
    bool started;
    int64_t last_us;
    int64_t day;       /* of the last time */
    int64_t day_as[2]; /* its date read month first and day first; 0 if it cannot be */
};

/* Whether the text has the shape of a date or a time of day, and not that of a number. */
bool datetime_like(const char *text);

/* Microseconds since 1970; a time without a zone is taken as UTC. Reads ISO 8601, nvidia-smi's
 * 2023/07/14 10:12:46.483, dates with the year last or a month's name, and bare times of day. */
int datetime_parse(struct datetime_column *column, const char *text, int64_t *us,
                   struct errmsg *err);
struct stamp;
/* The same for a cell that has been scanned. `text` is for the message. */
int datetime_follow(struct datetime_column *column, const struct stamp *stamp, const char *text,
                    int64_t *us, struct errmsg *err);

/* Z, UTC, +01, +0100, -05:30 or UTC+1, and nothing after it. */
bool datetime_parse_zone(const char *text, int64_t *ahead_us);

/* Takes what datetime_parse() does, and Unix seconds. It refuses a date
 * such as 01/02/2026, and a time that the clocks skipped. */
int moment_parse(const char *text, struct moment *moment, struct errmsg *err);

#endif
