/* energy_charts.c - day-ahead prices and grid intensity from Fraunhofer ISE's Energy-Charts */
#include "accounting/cli/fetch/feed.h"

#include "common/parse.h"
#include "common/text.h"
#include "common/util.h"

#include <ctype.h>
#include <string.h>

/* The reply gives only the start of each period. The shorter step to a neighbour is its length,
 * also beside a missing time and where hours turn into quarter-hours. */
static int64_t length_at(const json_t *times, size_t index)
{
    int64_t at = jat_int(times, index);
    int64_t length = at % HOUR_S == 0 && json_array_size(times) > 1 ? HOUR_S : QUARTER_S;
    int64_t step = HOUR_S;

    if (index > 0)
        step = MIN(step, at - jat_int(times, index - 1));
    if (index + 1 < json_array_size(times))
        step = MIN(step, jat_int(times, index + 1) - at);
    return step < HOUR_S ? step : length;
}

static int add_series(struct feed *feed, const json_t *reply, const char *key, bool estimated,
                      double divisor, struct errmsg *err)
{
    const json_t *times = json_object_get(reply, "unix_seconds");
    const json_t *values = json_object_get(reply, key);

    if (!json_is_array(times) || !json_is_array(values) ||
        json_array_size(times) != json_array_size(values))
        return errmsg_set(err, "the reply lacks two equally long lists, unix_seconds and %s", key);
    for (EACH_ITEM(time, times)) {
        if (json_integer_value(time) <= 0 || json_integer_value(time) > UINT32_MAX)
            return errmsg_set(err, "the reply's unix_seconds has an entry that is no such time");
    }
    for (EACH_ITEM(value, values)) {
        int64_t at = jat_int(times, INDEX_OF(value));
        struct period period = {at, at + length_at(times, INDEX_OF(value)), .estimated = estimated};

        if (feed_add(feed, period, value, divisor, err) < 0)
            return -1;
    }
    feed->deprecated |= jget_bool(reply, "deprecated");
    format_into(feed->licence, sizeof feed->licence, "%s", text_or(reply, "license_info", ""));
    text_make_printable(feed->licence);
    return 0;
}

/* Such as "EUR / MWh". */
static int read_unit(struct feed *feed, const char *unit, struct errmsg *err)
{
    char currency[4] = "";
    char energy[16] = "";
    char more;

    if (sscanf(unit, " %3[A-Z] / %15s %c", currency, energy, &more) != 2 ||
        !list_contains("MWh, megawatt_hour", energy) ||
        (feed->currency[0] && strcmp(feed->currency, currency) != 0)) {
        errmsg_set(err, "the reply's unit \"%.40s\" is not understood", unit);
        text_make_printable(err->text);
        return -1;
    }
    format_into(feed->currency, sizeof feed->currency, "%s", currency);
    return 0;
}

/* The end is included. A span without data has status 404. */
static int fetch_prices(struct feed *feed, int64_t from_s, int64_t until_s, struct errmsg *err)
{
    long status;
    json_auto_t *reply = feed_get(feed, &status, err, "/price?bzn=%s&start=%s&end=%s", feed->area,
                                  UTC(from_s), UTC(until_s + HOUR_S));

    if (!reply)
        return status == 404 ? 0 : -1;
    if (read_unit(feed, text_or(reply, "unit", ""), err) < 0)
        return -1;
    return add_series(feed, reply, "price", false, 1000, err);
}

static int fetch_intensities(struct feed *feed, int64_t from_s, int64_t until_s, struct errmsg *err)
{
    long status;

    for (char *letter = feed->area; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);

    json_auto_t *reply = feed_get(feed, &status, err, "/co2eq?country=%s&start=%s&end=%s",
                                  feed->area, UTC(from_s), UTC(until_s + HOUR_S));

    if (!reply)
        return status == 404 ? 0 : -1;
    if (json_array_size(json_object_get(reply, "co2eq_forecast")) > 0 &&
        add_series(feed, reply, "co2eq_forecast", true, 1, err) < 0)
        return -1;
    return add_series(feed, reply, "co2eq", false, 1, err);
}

/* It allows only a few requests a minute, so the pages are long. */
#define ENERGY_CHARTS \
    .name = "energy-charts", .url = "https://api.energy-charts.info", .needs_area = true, \
    .page_days = 180

const struct provider energy_charts_prices = {ENERGY_CHARTS, .kind = "price",
                                              .area_example = "DE-LU", .fetch_page = fetch_prices};
const struct provider energy_charts_intensities = {
    ENERGY_CHARTS, .kind = "intensity", .area_example = "de", .fetch_page = fetch_intensities};
