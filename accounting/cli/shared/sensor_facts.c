#include "accounting/cli/shared/sensor_facts.h"

#include "accounting/render/document.h"

#include <math.h>
#include <stdarg.h>

static const struct {
    const char *name;
    const char *meaning;
} verdicts[] = {
    [RESPONSE_MEASURED] = {"measured", NULL},
    [RESPONSE_NO_READINGS] = {"no_readings",
                              "no readings cover a phase with the load and one without"},
    [RESPONSE_ALIASED] = {"aliased", "the load's phases are too short for this sensor, and alias; "
                                     "make them ten updates or longer"},
    [RESPONSE_FLAT] = {"flat", "this sensor does not follow the load"},
    [RESPONSE_UNSETTLED] = {"unsettled",
                            "this sensor is still moving when a phase ends; make them longer"},
};

void set_figure(json_t *object, const char *key, double value)
{
    jset_real_or_null(object, key, round(value * 1e6) / 1e6);
}

void set_update_interval(json_t *object, struct update_interval update)
{
    set_figure(object, "update_interval_s", update.seconds);
    jset_bool(object, "update_interval_at_most", update.at_most);
}

void set_response(json_t *object, const struct response *response)
{
    jset_text(object, "response", verdicts[response->verdict].name);
    set_figure(object, "delay_s", response->delay_s);
    set_figure(object, "lag_s", response->lag_s);
    set_figure(object, "rise_s", response->rise_s);
    set_figure(object, "fall_s", response->fall_s);
    set_figure(object, "shortest_phase_s", response->shortest_phase_s);
    set_figure(object, "idle_w", response->idle_w);
    set_figure(object, "loaded_w", response->loaded_w);
}

void print_fact(const char *label, const char *fmt, ...)
{
    char text[512];
    va_list args;

    va_start(args, fmt);
    vsnprintf(text, sizeof text, fmt, args);
    va_end(args);
    print_folded(stdout, SAY("  %-16s", label), text);
}

void print_notes(const json_t *notes)
{
    fputs(json_array_size(notes) ? "\n" : "", stdout);
    for (size_t i = 0; i < json_array_size(notes); i++)
        print_folded(stdout, "", jat_text(notes, i));
}

void print_update_interval(struct update_interval update)
{
    if (isnan(update.seconds))
        print_fact("Updates", "unknown: the value changes too seldom");
    else
        print_fact("Updates", "every %s%s", show_span(FIGURE, update.seconds),
                   update.at_most ? " or sooner: the readings are too far apart to tell" : "");
}

void print_response(const struct response *response)
{
    bool measured = response->verdict == RESPONSE_MEASURED;

    if (!isnan(response->idle_w))
        print_fact("Levels", "%s idle, %s loaded", show_power(FIGURE, response->idle_w),
                   show_power(FIGURE, response->loaded_w));
    if (measured) {
        print_fact("Delay", "%s until a change shows; its energy lags by %s",
                   show_span(FIGURE, response->delay_s), show_span(FIGURE, response->lag_s));
        print_fact("Rise, fall", "%s, %s (10%% to 90%%)", show_span(FIGURE, response->rise_s),
                   show_span(FIGURE, response->fall_s));
    } else {
        print_fact("Response", "unknown: %s", verdicts[response->verdict].meaning);
    }
    if (!isnan(response->shortest_phase_s))
        print_fact("Shortest phase", "%s%s", show_span(FIGURE, response->shortest_phase_s),
                   measured ? "" : ", or more if it filters");
}
