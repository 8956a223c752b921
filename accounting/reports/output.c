#include "accounting/reports/output.h"

#include "common/util.h"

#include <errno.h>
#include <math.h>
#include <string.h>

int output_open(const struct output *output, struct document *document, struct errmsg *err)
{
    *document = (struct document){output->out, output->form == FORM_HTML, output->outer};
    if (document->html && output->path && !freopen(output->path, "w", output->out))
        return errmsg_set(err, "cannot write %s: %s", output->path, strerror(errno));
    return 0;
}

void output_records(const struct output *output, const json_t *objects, const char *keys)
{
    const struct table table = {output->out, output->style,
                                output->delimiter ? output->delimiter : "|", false};

    print_records(&table, objects, keys, !output->no_header);
}

const char *show_member_in(char out[FIGURE_SIZE], const json_t *object, const char *key,
                           double unit, double largest)
{
    double value = jget_number(object, key) / unit;

    if (!jhas(object, key))
        return "";
    if (value == 0)
        return "0";
    if (largest < 1)
        return fabs(value) < 1e-6 ? "<0.000001" : show_amount(out, value);

    int decimals = largest < 1e4 ? 2 : 0;

    if (fabs(value) < 0.5 * pow(10, -decimals))
        return decimals ? "<0.01" : "<1";
    format_into(out, FIGURE_SIZE, "%.*f", decimals, value);
    return out;
}

const char *say_footprint(struct phrase *phrase, const json_t *figures)
{
    bool priced = jhas(figures, "cost");

    if (priced)
        say(phrase, "%s %s", show_amount(FIGURE, jget_number(figures, "cost")),
            text_or(figures, "currency", ""));
    if (jhas(figures, "carbon_g"))
        say(phrase, "%s%s CO2e", priced ? ", " : "",
            show_mass(FIGURE, jget_number(figures, "carbon_g")));
    if ((priced || jhas(figures, "carbon_g")) && jhas(figures, "pue"))
        say(phrase, " (with PUE %.2f)", jget_number(figures, "pue"));
    if ((priced || jhas(figures, "carbon_g")) && jget_bool(figures, "has_estimated_rates"))
        say(phrase, ", at estimated rates");
    return phrase->text;
}

const char *say_meters_scope(struct phrase *phrase, const json_t *total, const char *subject,
                             const char *whole, double whole_j)
{
    double parts_j = jget_number(total, "parts_j");
    double own_j = jget_number(total, "energy_j") - jget_number(total, "imported_j");

    if (!(own_j > 0))
        return phrase->text;
    if (parts_j >= 0.99 * own_j)
        return say(phrase,
                   "%s covers at most CPUs, memory and GPUs, without fans and power supplies. ",
                   subject);
    if (parts_j > 0.01 * own_j)
        return say(phrase,
                   "%s is that of whole nodes, but %s of %s leaves out fans and power supplies. ",
                   subject, show_share(FIGURE, parts_j, whole_j), whole);
    return say(phrase, "%s is that of whole nodes. ", subject);
}

void say_scope(struct phrase *phrase, const json_t *total)
{
    double all_j = jget_number(total, "energy_j");
    double imported_j = jget_number(total, "imported_j");
    double own_j = all_j - imported_j;

    if (imported_j > 0)
        say(phrase,
            "%s of the jobs' energy is imported from sacct, which does not say what its meters "
            "include. ",
            own_j <= 0              ? "All"
            : own_j < 0.005 * all_j ? "Nearly all"
                                    : show_share(FIGURE, imported_j, all_j));
    say_meters_scope(phrase, total, imported_j > 0 ? "The rest" : "The energy", "the jobs'", all_j);
}

void say_estimated_rates(struct phrase *phrase, const json_t *head)
{
    static const struct {
        const char *key;
        const char *name;
    } kinds[] = {{"price", "prices"}, {"pue", "PUEs"}, {"intensity", "grid intensities"}};

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *first = jget_text(json_object_get(head, "estimated_rates"), kinds[i].key);

        if (first)
            say(phrase, "Some of the %s are forecasts or estimates, the first at %s. ",
                kinds[i].name, first);
    }
}

void say_tariffs(struct phrase *phrase, const json_t *head)
{
    double low = jget_number(head, "pue_low");
    double high = jget_number(head, "pue_high");

    if (high > low)
        say(phrase, "Cost and carbon include PUE %.2f to %.2f. ", low, high);
    else if (high > 0)
        say(phrase, "Cost and carbon include PUE %.2f. ", low);
    if (jhas(head, "tariffs_from"))
        say(phrase, "Tariffs begin on %s, so a sum with earlier energy has no cost. ",
            jget_text(head, "tariffs_from"));
    if (jhas(head, "prices_end"))
        say(phrase,
            "A series of prices ends at %s, so a sum with energy after it may have no cost. ",
            jget_text(head, "prices_end"));
    say_estimated_rates(phrase, head);
}
