#include "accounting/cli/fetch/feed.h"

#include "accounting/formats/series/tariff_file.h"
#include "common/util.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define AREA_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-"

static const struct provider *const providers[] = {
    &energy_charts_prices, &energy_charts_intensities, &electricity_maps, &electricity_maps_direct,
    &uk_intensities,
};

int feed_choose(struct feed *feed, const char *kind, const char *name, struct errmsg *err)
{
    size_t length = strcspn(name, ":");
    const char *area = name + length + (name[length] == ':');
    char known[256] = "";

    for (size_t i = 0; i < COUNT_OF(providers); i++) {
        const struct provider *provider = providers[i];

        if (strcmp(provider->kind, kind) != 0)
            continue;
        format_append(known, sizeof known, "%s%s:%s", known[0] ? ", " : "", provider->name,
                      provider->area_example);
        if (strlen(provider->name) != length || strncasecmp(provider->name, name, length) != 0)
            continue;
        feed->provider = provider;
        if (area[strspn(area, AREA_LETTERS)] || (provider->needs_area && !area[0]) ||
            !format_into(feed->area, sizeof feed->area, "%s", area))
            return errmsg_set(err, "the %s feed \"%s\" needs an area after its colon, as in %s:%s",
                              kind, name, provider->name, provider->area_example);
        return 0;
    }
    return errmsg_set(err, "\"%s\" is no %s feed; write it like %s", name, kind, known);
}

json_t *feed_get(const struct feed *feed, long *status, struct errmsg *err, const char *path, ...)
{
    char rest[256];
    char url[2048];
    va_list arguments;
    const char *base = feed->url ? feed->url : feed->provider->url;
    size_t length = strlen(base);

    va_start(arguments, path);
    vsnprintf(rest, sizeof rest, path, arguments);
    va_end(arguments);
    length -= length > 0 && base[length - 1] == '/';
    format_into(url, sizeof url, "%.*s%s", (int)length, base, rest);
    return http_get(&(struct http_request){url, feed->token}, status, err);
}

int feed_add(struct feed *feed, struct period period, const json_t *value, double divisor,
             struct errmsg *err)
{
    bool is_price = strcmp(feed->provider->kind, "price") == 0;

    if (period.from_s < 0 || period.from_s % QUARTER_S || period.until_s % QUARTER_S ||
        period.until_s <= period.from_s || period.until_s - period.from_s > HOUR_S)
        return errmsg_set(err, "the reply's period at %s is not one to four quarter-hours",
                          UTC(period.from_s));
    if (!json_is_number(value) && !json_is_null(value))
        return errmsg_set(err, "the reply has neither a number nor null for %s",
                          UTC(period.from_s));
    if (json_is_null(value))
        return 0;
    period.value = json_number_value(value) / divisor;
    if (is_price ? fabs(period.value) > MOST_PRICE
                 : period.value < 0 || period.value > MOST_INTENSITY) {
        feed->impossible++;
        return 0;
    }
    feed->periods = xgrow(feed->periods, feed->count, sizeof *feed->periods);
    feed->periods[feed->count++] = period;
    return 0;
}

int feed_read_time(const json_t *object, const char *key, int64_t *unix_s, struct errmsg *err)
{
    struct tm utc = {0};
    const char *rest = strptime(text_or(object, key, ""), "%Y-%m-%dT%H:%M", &utc);

    if (!rest || strcmp(rest + strspn(rest, ":.0"), "Z") != 0)
        return errmsg_set(err, "the reply has an entry whose \"%s\" is no time in UTC", key);
    *unix_s = timegm(&utc);
    return 0;
}

struct utc_text feed_show_time(int64_t unix_s)
{
    struct utc_text out = {""};
    struct tm utc;

    if (gmtime_r(&(time_t){unix_s}, &utc))
        strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%MZ", &utc);
    return out;
}

/* Of two values for one time, the one that is no estimate comes first. */
static int by_time(const void *first, const void *second)
{
    const struct period *a = first;
    const struct period *b = second;

    return a->from_s != b->from_s ? (a->from_s > b->from_s ? 1 : -1) : a->estimated - b->estimated;
}

static void put_in_order(struct feed *feed, int64_t from_s, int64_t until_s)
{
    size_t kept = 0;

    if (feed->count > 0)
        qsort(feed->periods, feed->count, sizeof *feed->periods, by_time);
    for (size_t i = 0; i < feed->count; i++) {
        struct period period = feed->periods[i];

        period.from_s = MAX(period.from_s, kept ? feed->periods[kept - 1].until_s : from_s);
        period.until_s = MIN(period.until_s, until_s);
        if (period.from_s < period.until_s)
            feed->periods[kept++] = period;
    }
    feed->count = kept;
}

int feed_fetch(struct feed *feed, int64_t from_s, int64_t until_s, struct errmsg *err)
{
    const struct provider *provider = feed->provider;
    int64_t page_s = (int64_t)provider->page_days * DAY_S;
    int result = 0;

    /* Providers count whole hours of UTC, which a site's midnight need not be. */
    for (int64_t page = from_s - from_s % HOUR_S; page < until_s && result == 0; page += page_s) {
        size_t before = feed->count;

        result = provider->fetch_page(feed, page, MIN(page + page_s, until_s), err);
        if (result < 0)
            feed->count = before;
    }
    if (result == 0 && provider->fetch_forecast && until_s > feed->now_s) {
        size_t before = feed->count;

        result = provider->fetch_forecast(feed, err);
        if (result < 0)
            feed->count = before;
    }
    put_in_order(feed, from_s, until_s);
    return result;
}
