/* doctor_tariffs.c - does all of the cluster's energy have a price? */
#include "accounting/cli/doctor/doctor.h"

#include "accounting/reports/server_link.h"
#include "common/util.h"

enum { MONTHS_SHOWN = 12 };

/* Returns whether any has. */
static bool name_ended_series(struct exam *exam, const json_t *ends)
{
    bool any = false;

    for (EACH_MEMBER(end, (json_t *)ends)) {
        if (!jget_bool(end, "passed"))
            continue;
        finding(exam, "tariffs", VERDICT_WARN,
                "the series in the column %s ended at %s, so later energy has no such rate",
                KEY_OF(end), jget_text(end, "at"));
        mend(exam,
             "load the later rows with sjoule tariff load, and check what usually loads them");
        any = true;
    }
    return any;
}

static void name_months(struct exam *exam, const json_t *months)
{
    size_t count = json_array_size(months);
    size_t first = count - MIN(count, (size_t)MONTHS_SHOWN);
    struct phrase names = {0};

    for (size_t i = first; i < count; i++)
        say(&names, " %s", jat_text(months, i));
    finding(exam, "tariffs", VERDICT_WARN, "some energy has no price in%s%s", names.text,
            first > 0 ? " and earlier months" : "");
    mend(exam, "sjoule bill MONTH names the first such hour. sjoule tariff load fills a blank "
               "price, also in a closed month");
}

void check_tariffs(struct exam *exam)
{
    json_auto_t *filter = json_object();
    struct errmsg err;
    json_auto_t *rows = fetch_pages("check_tariffs", filter, &err);
    const json_t *state = json_array_get(rows, 0);
    const json_t *months = json_object_get(state, "unpriced_months");

    if (!state) {
        finding(exam, "tariffs", VERDICT_NOTE, "they could not be checked: %s",
                rows ? "the server's answer is empty" : err.text);
        return;
    }

    bool ended = name_ended_series(exam, json_object_get(state, "ends"));

    if (!jget_bool(state, "priced"))
        finding(exam, "tariffs", VERDICT_NOTE,
                "no price is loaded, so costs are blank; see sjoule tariff --help");
    else if (json_array_size(months) > 0)
        name_months(exam, months);
    else if (!ended)
        finding(exam, "tariffs", VERDICT_OK, "all energy has a price");
}
