#include "accounting/cli/fetch/summary.h"

#include "accounting/reports/output.h"
#include "common/util.h"

json_t *summarise_feed(const struct feed *feed, const char *name, const char *unit)
{
    int64_t from_s = feed->periods[0].from_s;
    int64_t until_s = feed->periods[feed->count - 1].until_s;
    int64_t covered_s = 0;
    int64_t estimated = 0;
    double sum = 0;

    for (EACH_OF(period, feed->periods, feed->count)) {
        covered_s += period->until_s - period->from_s;
        sum += period->value * (double)(period->until_s - period->from_s);
        estimated += period->estimated;
    }

    json_t *summary = json_object();

    jset_text(summary, "feed", name);
    jset_text(summary, "kind", feed->provider->kind);
    jset_text(summary, "unit", unit);
    jset_int(summary, "values", (int64_t)feed->count);
    jset_int(summary, "estimated", estimated);
    jset_int(summary, "impossible", (int64_t)feed->impossible);
    jset_int(summary, "from_s", from_s);
    jset_int(summary, "until_s", until_s);
    jset_int(summary, "blank_s", until_s - from_s - covered_s);
    jset_real(summary, "mean", sum / (double)covered_s);
    jset_text(summary, "licence", feed->licence[0] ? feed->licence : NULL);
    jset_bool(summary, "deprecated", feed->deprecated);
    jset_bool(summary, "last_day_only", feed->last_day_only);
    jset_bool(summary, "forecast_refused", feed->forecast_refused);
    return summary;
}

static void say_cautions(struct phrase *text, const json_t *summary)
{
    double estimated = jget_number(summary, "estimated");
    double impossible = jget_number(summary, "impossible");

    if (estimated > 0)
        say(text, " Forecasts and the provider's estimates make up %.0f of them.", estimated);
    if (jget_int(summary, "blank_s") > 0)
        say(text, " It has no value for %g h in between.",
            jget_number(summary, "blank_s") / HOUR_S);
    if (impossible > 0)
        say(text, " Left out %.0f impossible value%s.", impossible, plural(impossible));
    if (jget_bool(summary, "last_day_only"))
        say(text, " The token gives only the last 24 hours.");
    if (jget_bool(summary, "forecast_refused"))
        say(text, " The token gives no forecast.");
    if (jget_bool(summary, "deprecated"))
        say(text, " The provider says that it will withdraw this service.");
}

void print_feed_summary(const json_t *summary, const char *zone)
{
    double values = jget_number(summary, "values");
    double changed = jget_number(summary, "changed");
    double closed = jget_number(summary, "closed");
    struct phrase text = {0};

    say(&text, "%s gave %.0f value%s of the %s, from %.16s to %.16s (%s), with a mean of %.4g %s.",
        jget_text(summary, "feed"), values, plural(values), jget_text(summary, "kind"),
        show_time(FIGURE, jget_int(summary, "from_s")),
        show_time(FIGURE, jget_int(summary, "until_s")), zone, jget_number(summary, "mean"),
        jget_text(summary, "unit"));
    say_cautions(&text, summary);
    if (jhas(summary, "changed"))
        say(&text, " Changed %.0f row%s of the tariffs.", changed, plural(changed));
    else
        say(&text, " Nothing was stored.");
    if (closed > 0)
        say(&text, " Left out %.0f value%s that would change a closed month.", closed,
            plural(closed));
    print_folded(stdout, "", text.text);
    if (jhas(summary, "licence"))
        print_folded(stdout, "", SAY("Licence: %s", jget_text(summary, "licence")));
}
