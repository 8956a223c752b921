/* feed.h - one provider's series of prices or intensities, fetched page by page */
#ifndef SJOULE_FEED_H
#define SJOULE_FEED_H

#include "accounting/cli/fetch/http.h"
#include "common/clock.h"

struct period {
    int64_t from_s;
    int64_t until_s;
    double value;   /* for a kWh */
    bool estimated; /* a forecast, or the provider's own estimate */
};

struct feed;

struct provider {
    const char *name;
    const char *kind; /* price or intensity */
    const char *url;
    const char *area_example;
    bool needs_area;
    bool needs_token;
    int page_days;
    /* Adds the periods of one page. It may add others too. */
    int (*fetch_page)(struct feed *feed, int64_t from_s, int64_t until_s, struct errmsg *err);
    /* Or NULL. Adds what only a request of its own gives. */
    int (*fetch_forecast)(struct feed *feed, struct errmsg *err);
};

extern const struct provider energy_charts_prices, energy_charts_intensities, electricity_maps,
    electricity_maps_direct, uk_intensities;

struct feed {
    const struct provider *provider;
    char area[32];
    const char *url; /* in place of the provider's, or NULL */
    const char *token;
    int64_t now_s;

    struct period *periods;
    size_t count;
    size_t impossible; /* values that were left out */
    char currency[8];
    char licence[256];
    bool deprecated;
    bool last_day_only; /* the token gives no older values */
    bool forecast_refused;
};

/* Takes PROVIDER or PROVIDER:AREA. */
int feed_choose(struct feed *feed, const char *kind, const char *name, struct errmsg *err);
/* Leaves the periods in order, with no overlap, and cut to the span, whose ends
 * are quarter-hours. After a failure they are those of the pages before it. */
int feed_fetch(struct feed *feed, int64_t from_s, int64_t until_s, struct errmsg *err);

/* For providers. The path follows the provider's address. */
json_t *feed_get(const struct feed *feed, long *status, struct errmsg *err, const char *path, ...)
    PRINTF_LIKE(4, 5);
/* Adds the period with `value` divided by `divisor`. For null it adds nothing. */
int feed_add(struct feed *feed, struct period period, const json_t *value, double divisor,
             struct errmsg *err);
int feed_read_time(const json_t *object, const char *key, int64_t *unix_s, struct errmsg *err);

/* UTC(t) is 2026-01-20T12:00Z, and lasts until its statement ends. */
#define UTC(unix_s) (feed_show_time(unix_s).text)
struct utc_text {
    char text[32];
};
struct utc_text feed_show_time(int64_t unix_s);

#endif
