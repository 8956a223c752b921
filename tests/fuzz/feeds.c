/* feeds.c - providers' replies. The input stands in for every reply, and no request is made. */
#include "tests/fuzz/fuzz.h"

#include "accounting/cli/fetch/feed.h"
#include "common/util.h"

#include <math.h>

static const struct input *reply;

json_t *http_get(const struct http_request *request, long *status, struct errmsg *err)
{
    json_t *document = json_loads(reply->text, JSON_DECODE_ANY, NULL);

    REQUIRE(request->url);
    *status = 200;
    return document ? document : errmsg_null(err, "the reply is not JSON");
}

void fuzz_feeds(const struct input *input)
{
    static const char *const feeds[][2] = {
        {"price", "energy-charts:DE-LU"},
        {"intensity", "energy-charts:de"},
        {"intensity", "electricity-maps:DE"},
        {"intensity", "uk"},
        {"intensity", "uk:RG10"},
    };
    const int64_t start_s = 1762128000;

    reply = input;
    for (size_t i = 0; i < COUNT_OF(feeds); i++) {
        struct feed feed = {.now_s = start_s + HOUR_S};
        struct errmsg err = {""};
        int64_t reached_s = start_s;

        REQUIRE(feed_choose(&feed, feeds[i][0], feeds[i][1], &err) == 0);
        REQUIRE(feed_fetch(&feed, start_s, start_s + DAY_S, &err) == 0 || err.text[0]);
        for (EACH_OF(period, feed.periods, feed.count)) {
            REQUIRE(period->from_s >= reached_s && period->until_s > period->from_s);
            REQUIRE(period->from_s % QUARTER_S == 0 && isfinite(period->value));
            reached_s = period->until_s;
        }
        REQUIRE(reached_s <= start_s + DAY_S);
        free(feed.periods);
    }
}
