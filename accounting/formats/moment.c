/* moment.c - a date and time in a table, which is local unless it names its zone */
#include "accounting/formats/datetime.h"

#include "common/clock.h"
#include "common/parse.h"

#include <string.h>

int moment_parse(const char *text, struct moment *moment, struct errmsg *err)
{
    struct datetime_column column = {0};
    uint64_t seconds;
    int64_t us;

    if (strlen(text) >= 9 && parse_u64(text, &seconds) && seconds <= UINT32_MAX) {
        *moment = (struct moment){(int64_t)seconds, (int64_t)seconds};
        return 0;
    }
    if (datetime_parse(&column, text, &us, err) < 0)
        return errmsg_set(err, "\"%.40s\" is not a time such as 2026-11-30 or 2026-11-30T14:00",
                          text);
    if (column.guessed)
        return errmsg_set(err,
                          "\"%.40s\" has no date, or one whose day or month may come first; "
                          "write the dates as YYYY-MM-DD",
                          text);
    *moment = (struct moment){us / SECOND, us / SECOND};
    if (!column.zoned && !zone_place(us / SECOND, moment))
        return errmsg_set(err,
                          "the clocks skipped %.40s; if the times are not local, add their "
                          "zone, as in 02:00Z",
                          text);
    return 0;
}
