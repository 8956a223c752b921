/* electricity_maps.c - hourly grid intensity from Electricity Maps */
#include "accounting/cli/fetch/feed.h"

#include "common/util.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const char *factor_type(const struct feed *feed)
{
    return feed->provider == &electricity_maps_direct ? "direct" : "lifecycle";
}

/* Unless told not to, it answers an unknown zone with the one in which the caller's address lies.
 */
static json_t *ask(struct feed *feed, const char *what, const char *more, long *status,
                   struct errmsg *err)
{
    for (char *letter = feed->area; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return feed_get(feed, status, err,
                    "/v3/carbon-intensity/%s?zone=%s&emissionFactorType=%s"
                    "&temporalGranularity=hourly&disableCallerLookup=true%s",
                    what, feed->area, factor_type(feed), more);
}

/* A valid token gets the same status as a wrong one when its plan lacks what was asked. */
static bool is_beyond_plan(long status, const struct errmsg *err)
{
    return (status == 401 || status == 403) && strstr(err->text, "unauthorized for");
}

static int check_subject(const struct feed *feed, const json_t *object, const char *zone,
                         struct errmsg *err)
{
    if (strcasecmp(text_or(object, "zone", zone), feed->area) != 0)
        return errmsg_set(err, "the reply is not for the zone %s; check the zone's name",
                          feed->area);
    if (strcmp(text_or(object, "emissionFactorType", factor_type(feed)), factor_type(feed)) != 0 ||
        strcmp(text_or(object, "temporalGranularity", "hourly"), "hourly") != 0)
        return errmsg_set(err, "the reply does not have the hourly %s values that were asked for",
                          factor_type(feed));
    return 0;
}

static int add_points(struct feed *feed, const json_t *reply, bool forecast, struct errmsg *err)
{
    const char *key = forecast ? "forecast" : "history";
    const json_t *points = json_object_get(reply, jhas(reply, key) ? key : "data");

    if (!json_is_array(points))
        return errmsg_set(err, "the reply has no list of values");
    if (check_subject(feed, reply, feed->area, err) < 0)
        return -1;
    for (EACH_ITEM(point, points)) {
        struct period period = {.estimated = forecast || jget_bool(point, "isEstimated")};

        if (check_subject(feed, point, text_or(reply, "zone", ""), err) < 0 ||
            feed_read_time(point, "datetime", &period.from_s, err) < 0)
            return -1;
        period.until_s = period.from_s + HOUR_S;
        if (feed_add(feed, period, json_object_get(point, "carbonIntensity"), 1, err) < 0)
            return -1;
    }
    return 0;
}

static int fetch_page(struct feed *feed, int64_t from_s, int64_t until_s, struct errmsg *err)
{
    char span[80];
    long status;

    if (feed->last_day_only || from_s > feed->now_s)
        return 0;
    format_into(span, sizeof span, "&start=%s&end=%s", UTC(from_s),
                UTC(MIN(until_s, feed->now_s - feed->now_s % HOUR_S + HOUR_S)));

    json_auto_t *reply = ask(feed, "past-range", span, &status, err);

    if (!reply && is_beyond_plan(status, err)) {
        reply = ask(feed, "history", "", &status, err);
        feed->last_day_only = reply;
    }
    return reply ? add_points(feed, reply, false, err) : -1;
}

static int fetch_forecast(struct feed *feed, struct errmsg *err)
{
    long status;
    json_auto_t *reply = ask(feed, "forecast", "&horizonHours=72", &status, err);

    /* How far a forecast may reach depends on the plan. */
    if (!reply && (status == 400 || is_beyond_plan(status, err)))
        reply = ask(feed, "forecast", "", &status, err);
    if (reply)
        return add_points(feed, reply, true, err);
    feed->forecast_refused = is_beyond_plan(status, err);
    return feed->forecast_refused ? 0 : -1;
}

#define ELECTRICITY_MAPS \
    .kind = "intensity", .url = "https://api.electricitymaps.com", .area_example = "DE", \
    .needs_area = true, .needs_token = true, .page_days = 10, .fetch_page = fetch_page, \
    .fetch_forecast = fetch_forecast

const struct provider electricity_maps = {.name = "electricity-maps", ELECTRICITY_MAPS};
const struct provider electricity_maps_direct = {.name = "electricity-maps-direct",
                                                 ELECTRICITY_MAPS};
