/* moment.c - a date and time in a table, which is local unless it names its zone */
#include "accounting/formats/datetime.h"

#include "common/clock.h"
#include "common/parse.h"
#include "common/util.h"

#include <string.h>
#include <time.h>

enum { DAY_S = 86400 };

static long offset_at(time_t when)
{
    struct tm local = {0};

    localtime_r(&when, &local);
    return local.tm_gmtoff;
}

/* `shown` is what the wall clock said, as if it were UTC. */
static bool place_locally(int64_t shown, struct moment *moment)
{
    int64_t by_old = shown - offset_at(shown - DAY_S);
    int64_t by_new = shown - offset_at(shown + DAY_S);
    bool old_fits = by_old + offset_at(by_old) == shown;
    bool new_fits = by_new + offset_at(by_new) == shown;

    *moment = (struct moment){old_fits ? by_old : by_new, new_fits ? by_new : by_old};
    return old_fits || new_fits;
}

int moment_parse(const char *text, struct moment *moment, struct errmsg *err)
{
    struct datetime_column column = {0};
    char first_day[16];
    uint64_t seconds;
    int64_t us;

    if (strlen(text) >= 9 && parse_u64(text, &seconds) && seconds <= UINT32_MAX) {
        *moment = (struct moment){(int64_t)seconds, (int64_t)seconds};
        return 0;
    }
    if (strlen(text) == 7 && text[4] == '-') {
        format_into(first_day, sizeof first_day, "%s-01", text);
        text = first_day;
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
    if (!column.zoned && !place_locally(us / SECOND, moment))
        return errmsg_set(err,
                          "the clocks skipped %.40s; if the times are not local, add their "
                          "zone, as in 02:00Z",
                          text);
    return 0;
}
