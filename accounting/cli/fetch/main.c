/* main.c - sjoule tariff fetch. It is a program of its own, so that no other loads libcurl. */
#include "accounting/cli/fetch/summary.h"
#include "accounting/cli/fetch/token.h"
#include "accounting/cli/shared/options.h"
#include "accounting/reports/selection.h"
#include "accounting/reports/server_link.h"
#include "common/util.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define COMMAND "sjoule tariff fetch"

enum { OPTION_PRICE = OPTION_OWN, OPTION_INTENSITY, OPTION_TOKEN, OPTION_URL, OPTION_DRY_RUN };
enum { DAYS_AHEAD = 4, MOST_YEARS = 20 };

static const struct argp_option options[] = {
    {"price", OPTION_PRICE, "FEED", .doc = "fetch these prices, such as energy-charts:DE-LU"},
    {"intensity", OPTION_INTENSITY, "FEED",
     .doc = "fetch this grid intensity: energy-charts:de, electricity-maps:DE, "
            "electricity-maps-direct:DE, uk, or uk:RG10 for a region"},
    {"starttime", 'S', "TIME", .doc = "replace the tariffs from this time on"},
    {"endtime", 'E', "TIME", .doc = "and only until this time"},
    {"token-file", OPTION_TOKEN, "FILE", .doc = "the token for Electricity Maps"},
    {"url", OPTION_URL, "ADDRESS", .doc = "ask this mirror, and not the provider"},
    {"dry-run", OPTION_DRY_RUN, .doc = "say what was fetched, and store nothing"},
    {0},
};

static const struct syntax syntax = {
    .help = "Fetch prices and grid intensity, with their forecasts, into the tariffs. Without "
            "--price and --intensity, it fetches sjoule.conf's PriceFeed and IntensityFeed. A new "
            "feed begins today, and later runs also take its revisions for open months.",
    .options = options,
    .shared = WITH_JSON | WITH_CLUSTER,
};

struct fetch {
    struct command_line line;
    struct link link;
    json_t *summaries;
    time_t now;
};

struct span {
    time_t from;
    time_t until;
};

/* `state` is feed_state()'s, in sql/code/billing/feeds.sql. */
static int choose_span(const struct fetch *fetch, const json_t *state, struct span *span,
                       struct errmsg *err)
{
    const char *const *given = fetch->line.given;
    time_t horizon = fetch->now + (time_t)DAYS_AHEAD * DAY_S;

    *span = (struct span){jget_int(state, "start_s"), horizon};
    if ((given['S'] && parse_time(given['S'], fetch->now, &span->from, err) < 0) ||
        (given['E'] && parse_time(given['E'], fetch->now, &span->until, err) < 0))
        return BAD_REQUEST;
    span->until = MIN(span->until, horizon);
    span->from -= span->from % QUARTER_S;
    span->until += (QUARTER_S - span->until % QUARTER_S) % QUARTER_S;
    if (span->from >= span->until)
        errmsg_set(err, "the start, %s, is not before the end, %s", show_time(FIGURE, span->from),
                   show_time(FIGURE, span->until));
    else if (span->from < fetch->now - (time_t)MOST_YEARS * 366 * DAY_S)
        errmsg_set(err, "the start is more than %d years ago", MOST_YEARS);
    else
        return 0;
    return BAD_REQUEST;
}

/* From the market's price to what the site pays. */
static int convert_prices(const struct config *config, struct feed *feed, const char *currency,
                          struct errmsg *err)
{
    double factor = config->price_factor[0] ? strtod(config->price_factor, NULL) : 1;
    double surcharge = strtod(config->price_surcharge, NULL);
    bool is_same = strcasecmp(currency, feed->currency) == 0 ||
                   (strcmp(currency, "\u20ac") == 0 && strcmp(feed->currency, "EUR") == 0);

    if (!is_same && !config->price_factor[0])
        return errmsg_set(err,
                          "the prices are in %s, but Currency is %s; set PriceFeedFactor to the "
                          "exchange rate",
                          feed->currency, currency);
    for (EACH_OF(period, feed->periods, feed->count))
        period->value = period->value * factor + surcharge;
    return 0;
}

/* Steals the request. */
static int store(struct fetch *fetch, const struct feed *feed, json_t *request, json_t *summary,
                 struct errmsg *err)
{
    json_auto_t *rows = json_array();

    for (EACH_OF(period, feed->periods, feed->count))
        jappend_pack(rows, "{sI sI sf sb}", "from_s", (json_int_t)period->from_s, "until_s",
                     (json_int_t)period->until_s, feed->provider->kind, period->value, "estimated",
                     period->estimated);

    json_auto_t *reply = link_upload(&fetch->link, "load_feed", request, rows, err);

    if (!reply)
        return -1;
    jset_int(summary, "changed", jget_int(reply, "changed"));
    jset_int(summary, "closed", jget_int(reply, "closed"));
    return 0;
}

/* Stores and reports what was fetched. `whole` says that no page failed. */
static int take_up(struct fetch *fetch, struct feed *feed, const json_t *state, time_t from,
                   bool whole, struct errmsg *err)
{
    const char *currency = jget_text(state, "currency");
    bool is_price = strcmp(feed->provider->kind, "price") == 0;

    if (is_price && convert_prices(&fetch->link.config, feed, currency, err) < 0)
        return -1;

    json_auto_t *summary = summarise_feed(feed, jget_text(state, "feed"),
                                          is_price ? SAY("%s/kWh", currency) : "g CO2e/kWh");

    if (!fetch->line.given[OPTION_DRY_RUN] &&
        store(fetch, feed,
              json_pack("{ss ss ss sI sI sb sb}", "cluster", fetch->link.cluster, "kind",
                        feed->provider->kind, "feed", jget_text(state, "feed"), "from_s",
                        (json_int_t)from, "until_s",
                        (json_int_t)feed->periods[feed->count - 1].until_s, "ongoing",
                        !fetch->line.given['E'], "whole", whole),
              summary, err) < 0)
        return -1;
    if (fetch->line.output.form != FORM_JSON)
        print_feed_summary(summary, jget_text(state, "zone"));
    json_array_append(fetch->summaries, summary);
    return 0;
}

static int fetch_span(struct fetch *fetch, struct feed *feed, const json_t *state,
                      struct errmsg *err)
{
    struct span span;

    use_time_zone(jget_text(state, "zone"));
    if (choose_span(fetch, state, &span, err) < 0)
        return BAD_REQUEST;

    int result = feed_fetch(feed, span.from, span.until, err);

    if (feed->count == 0)
        return result < 0 ? -1
                          : errmsg_set(err, "the provider has no value from %.16s to %.16s%s",
                                       show_time(FIGURE, span.from), show_time(FIGURE, span.until),
                                       feed->last_day_only
                                           ? ", since the token gives only the last 24 hours"
                                           : "; check the area's name");
    if (take_up(fetch, feed, state, span.from, result == 0, err) < 0)
        return -1;
    return result < 0 ? errmsg_prefix(err, "later values are missing") : 0;
}

static int read_token(const struct fetch *fetch, char token[TOKEN_SIZE], struct errmsg *err)
{
    const char *path = fetch->line.given[OPTION_TOKEN];

    if (!path && !fetch->link.config.feed_token_file[0])
        return errmsg_set(err, "it needs a token; name its file in sjoule.conf's FeedTokenFile");
    return token_read(path ? path : fetch->link.config.feed_token_file, token, err);
}

/* Returns the exit status. */
static int fetch_feed(struct fetch *fetch, const char *kind, const char *name)
{
    struct feed feed = {.url = fetch->line.given[OPTION_URL], .now_s = fetch->now};
    char token[TOKEN_SIZE];
    json_auto_t *state = NULL;
    struct errmsg err;
    int result = -1;

    if (!name || !name[0])
        return EXIT_SUCCESS;
    if (feed_choose(&feed, kind, name, &err) < 0)
        return usage_error(COMMAND, "%s", err.text);
    feed.token = feed.provider->needs_token ? token : NULL;
    if (!feed.token || read_token(fetch, token, &err) == 0)
        state = link_ask(
            &fetch->link, "feed_state",
            json_pack("{ss ss ss}", "cluster", fetch->link.cluster, "kind", kind, "feed", name),
            &err);
    if (state)
        result = fetch_span(fetch, &feed, state, &err);
    free(feed.periods);
    fflush(stdout);
    if (result < 0)
        errmsg_prefix(&err, "%s feed %s", kind, name);
    return report_status(COMMAND, result, &err);
}

int main(int argc, char **argv)
{
    static struct fetch fetch;
    struct errmsg err;

    setlocale(LC_CTYPE, "");
    argv[0] = (char[]){COMMAND};
    fetch.line = read_command_line(&syntax, argc, argv, NULL);
    fetch.now = time(NULL);
    if (fetch.line.count > 0)
        return usage_error(COMMAND, "name a feed with --price or --intensity");
    if (link_open(&fetch.link, &err) < 0 ||
        link_choose_cluster(&fetch.link, fetch.line.given['M'], &err) < 0)
        return fail(&err);

    const char *price = fetch.line.given[OPTION_PRICE];
    const char *intensity = fetch.line.given[OPTION_INTENSITY];

    if (!price && !intensity) {
        price = fetch.link.config.price_feed;
        intensity = fetch.link.config.intensity_feed;
    }
    if (!(price && price[0]) && !(intensity && intensity[0]))
        return usage_error(COMMAND, "no feed is named; set PriceFeed or IntensityFeed in "
                                    "sjoule.conf, or give --price or --intensity");

    json_auto_t *report = json_object();

    fetch.summaries = jlist(report, "feeds");

    /* One provider's failure does not hold up the other. */
    int status = fetch_feed(&fetch, "price", price);

    status = MAX(status, fetch_feed(&fetch, "intensity", intensity));
    if (fetch.line.output.form == FORM_JSON)
        print_json_line(stdout, report);
    return finish(status);
}
