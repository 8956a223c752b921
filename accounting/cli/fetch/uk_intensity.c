/* uk_intensity.c - half-hourly grid intensity from the Carbon Intensity API for Great Britain */
#include "accounting/cli/fetch/feed.h"

/* A region's list is one level down, in an object or in a list of one. */
static const json_t *entries_of(const struct feed *feed, const json_t *reply)
{
    const json_t *data = json_object_get(reply, "data");

    if (!feed->area[0] || (json_is_array(data) && json_array_size(data) == 0))
        return data;
    return json_object_get(json_is_array(data) ? json_array_get(data, 0) : data, "data");
}

/* A region has only forecasts, and so has the nation until some time after each half-hour. */
static int add_entry(struct feed *feed, const json_t *entry, struct errmsg *err)
{
    const json_t *intensity = json_object_get(entry, "intensity");
    struct period period = {.estimated = !jhas(intensity, "actual")};

    if (feed_read_time(entry, "from", &period.from_s, err) < 0 ||
        feed_read_time(entry, "to", &period.until_s, err) < 0)
        return -1;
    return feed_add(feed, period,
                    json_object_get(intensity, period.estimated ? "forecast" : "actual"), 1, err);
}

static int fetch_page(struct feed *feed, int64_t from_s, int64_t until_s, struct errmsg *err)
{
    const char *postcode = feed->area;
    long status;
    json_auto_t *reply =
        feed_get(feed, &status, err, "%s/intensity/%s/%s%s%s", postcode[0] ? "/regional" : "",
                 UTC(from_s), UTC(until_s + HOUR_S), postcode[0] ? "/postcode/" : "", postcode);
    const json_t *entries = entries_of(feed, reply);

    if (!json_is_array(entries) && status == 200 && postcode[0])
        return errmsg_set(err,
                          "the reply has no values for %s; give the first half of a postcode in "
                          "Great Britain, such as RG10",
                          postcode);
    if (!json_is_array(entries))
        return reply ? errmsg_set(err, "the reply has no list of values") : -1;
    for (EACH_ITEM(entry, entries)) {
        if (add_entry(feed, entry, err) < 0)
            return -1;
    }
    return 0;
}

const struct provider uk_intensities = {
    .name = "uk",
    .kind = "intensity",
    .url = "https://api.carbonintensity.org.uk",
    .area_example = "RG10",
    .page_days = 13, /* of the 14 that it allows, since each request reaches an hour further */
    .fetch_page = fetch_page,
};
