#include "accounting/cli/sensors/characterize.h"

#include "accounting/cli/commands.h"
#include "accounting/cli/shared/sensor_facts.h"
#include "accounting/node/measure.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define USUAL_PHASE (3 * SECOND)
/* Less is not worth a correction, and may be the load's own. */
#define LEAST_LAG_S 0.02
#define LEAST_OFFSET_W 5

enum { USUAL_CYCLES = 5 };
/* The meters that the collector uses, and the chips' own where a board's meter displaces them. */
enum { IN_USE, ON_CHIP, VIEW_COUNT };

/* What one meter shows beyond another, or beyond a sum of others. */
struct excess {
    double idle_w;
    double loaded_w;
};

static const struct meter_info *info_of(const struct view *view, int index)
{
    return &view->node->ledger->meters[index].info;
}

static int meter_count(const struct view *view)
{
    return view->node ? view->node->ledger->meter_count : 0;
}

/* The back end of GPU meters that gave way to Cray's, or NULL. */
static const char *displaced_back_end(const struct node *node)
{
    const char *displaced = NULL;
    bool by_board = false;

    for (EACH_OF(sensor, node->sensors.items, node->sensors.count)) {
        if (sensor->info.component != COMPONENT_GPU)
            continue;
        if (sensor->ops == &sensor_cray)
            by_board |= sensor_is_used(sensor);
        else if (!sensor_is_used(sensor))
            displaced = sensor->ops->name;
    }
    return by_board ? displaced : NULL;
}

static int open_views(const struct config *config, struct view *views, struct errmsg *err)
{
    struct config raw = *config;

    /* The new lines replace the old, so they must not build on them. */
    raw.sensor_offset[0] = '\0';
    format_into(raw.sensor_delay, sizeof raw.sensor_delay, "ALL:0");
    views[IN_USE].node = measure_open_node(&raw, err);
    if (!views[IN_USE].node)
        return -1;
    if (info_of(&views[IN_USE], 0)->estimated)
        return errmsg_set(err, "this machine has no meter that can be used; `sjoule sensors` says "
                               "why");

    const char *back_end = displaced_back_end(views[IN_USE].node);

    if (!back_end)
        return 0;
    format_into(raw.sensors, sizeof raw.sensors, "%s", back_end);
    views[ON_CHIP].node = measure_open_node(&raw, err);
    return views[ON_CHIP].node ? 0 : -1;
}

/* The chip's own meter of the accelerator that a meter in use measures, or -1. */
static int chip_of(const struct view *views, int index)
{
    const struct meter_info *board = info_of(&views[IN_USE], index);

    for (int i = 0; board->component == COMPONENT_GPU && i < meter_count(&views[ON_CHIP]); i++) {
        const struct meter_info *chip = info_of(&views[ON_CHIP], i);

        if (chip->component == COMPONENT_GPU && chip->unit == board->unit)
            return i;
    }
    return -1;
}

static struct excess less(struct excess excess, const struct response *response)
{
    return (struct excess){excess.idle_w - response->idle_w, excess.loaded_w - response->loaded_w};
}

/* NAN unless the meter has parts, and all their levels are known. */
static struct excess beyond_parts(const struct view *view, int whole)
{
    struct excess excess = {view->responses[whole].idle_w, view->responses[whole].loaded_w};
    bool has_parts = false;

    for (int i = 0; i < meter_count(view); i++) {
        if (info_of(view, i)->parent == whole) {
            excess = less(excess, &view->responses[i]);
            has_parts = true;
        }
    }
    return has_parts ? excess : (struct excess){NAN, NAN};
}

/* The part of a board's excess over its chip that does not grow with the load. The part that does
 * is lost in the regulators, and belongs to the accelerator. */
static double fixed_excess(const struct response *board, const struct response *chip)
{
    double gain = 1;

    if (board->verdict == RESPONSE_MEASURED && chip->verdict == RESPONSE_MEASURED)
        gain = (board->loaded_w - board->idle_w) / (chip->loaded_w - chip->idle_w);
    return board->idle_w - gain * chip->idle_w;
}

/* `other` is the meter that it is about, or NULL. */
static void set_excess(json_t *meter, const char *key, struct excess excess, const char *other)
{
    json_t *described = isnan(excess.idle_w) ? json_null() : json_object();

    if (json_is_object(described)) {
        jset_text(described, "meter", other);
        set_figure(described, "idle_w", excess.idle_w);
        set_figure(described, "loaded_w", excess.loaded_w);
    }
    json_object_set_new(meter, key, described);
}

static json_t *describe_meter(const struct view *views, int which, int index)
{
    const struct view *view = &views[which];
    const struct response *response = &view->responses[index];
    const struct excess none = {NAN, NAN};
    int parent = info_of(view, index)->parent;
    int chip = which == IN_USE ? chip_of(views, index) : -1;
    json_t *meter = json_object();

    jset_text(meter, "name", info_of(view, index)->name);
    jset_bool(meter, "used", which == IN_USE);
    set_update_interval(meter, response->update);
    set_response(meter, response);
    set_excess(meter, "beyond_parts", beyond_parts(view, index), NULL);
    set_excess(meter, "left_in_parent", parent < 0 ? none : beyond_parts(view, parent),
               parent < 0 ? NULL : info_of(view, parent)->name);
    if (chip < 0) {
        set_excess(meter, "beyond_chip", none, NULL);
        set_figure(meter, "offset_w", NAN);
        return meter;
    }

    const struct response *own = &views[ON_CHIP].responses[chip];

    set_excess(meter, "beyond_chip",
               less((struct excess){response->idle_w, response->loaded_w}, own),
               info_of(&views[ON_CHIP], chip)->name);
    set_figure(meter, "offset_w", fixed_excess(response, own));
    return meter;
}

/* Adds KEY=NAME:VALUE,... for the meters in use whose figure is worth correcting. */
static void suggest(json_t *lines, const json_t *meters, const char *key, const char *figure,
                    double least, double scale, const char *unit)
{
    char line[MOST_METERS * 64] = "";

    for (EACH_ITEM(meter, meters)) {
        if (jget_bool(meter, "used") && jget_number(meter, figure) >= least)
            format_append(line, sizeof line, "%s%c%s:%.0f%s", *line ? "" : key, *line ? ',' : '=',
                          jget_text(meter, "name"), scale * jget_number(meter, figure), unit);
    }
    if (*line)
        json_array_append_new(lines, json_string(line));
}

static json_t *describe(const struct view *views, bool restarted)
{
    json_t *meters = json_array();
    json_t *lines = json_array();

    for (int which = 0; which < VIEW_COUNT; which++) {
        for (int i = 0; i < meter_count(&views[which]); i++)
            json_array_append_new(meters, describe_meter(views, which, i));
    }
    suggest(lines, meters, "SensorDelay", "lag_s", LEAST_LAG_S, 1000, "ms");
    suggest(lines, meters, "SensorOffset", "offset_w", LEAST_OFFSET_W, 1, "");
    return json_pack("{so sb so}", "meters", meters, "load_restarted", restarted, "config", lines);
}

static void print_excess(const json_t *meter, const char *key, const char *label, const char *what)
{
    const json_t *excess = json_object_get(meter, key);

    if (jhas(meter, key))
        print_fact(label, "%+.1f W idle, %+.1f W loaded: %s%s", jget_number(excess, "idle_w"),
                   jget_number(excess, "loaded_w"), text_or(excess, "meter", ""), what);
}

static void write_text(const struct view *views, const json_t *report)
{
    const json_t *lines = json_object_get(report, "config");
    size_t row = 0;

    for (int which = 0; which < VIEW_COUNT; which++) {
        for (int i = 0; i < meter_count(&views[which]); i++) {
            const json_t *meter = json_array_get(json_object_get(report, "meters"), row++);

            printf("%s%s\n", jget_text(meter, "name"), which == IN_USE ? "" : " (unused)");
            print_update_interval(views[which].responses[i].update);
            print_response(&views[which].responses[i]);
            print_excess(meter, "left_in_parent", "Above it", " less all its parts");
            print_excess(meter, "beyond_parts", "Below it", "this meter less its parts");
            print_excess(meter, "beyond_chip", "Beyond the chip", " shows that much less");
            putchar('\n');
        }
    }
    if (jget_bool(report, "load_restarted"))
        print_folded(stdout, "",
                     "The command was started anew for each phase, so the delays include the "
                     "time that it takes to start and to end.");
    puts(json_array_size(lines) ? "For sjoule.conf:" : "Nothing measured here needs correcting.");
    for (size_t i = 0; i < json_array_size(lines); i++)
        puts(jat_text(lines, i));
}

static int run(const struct config *config, const struct characterize_options *options,
               struct view *views, struct errmsg *err)
{
    if (open_views(config, views, err) < 0)
        return -1;
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "Switching a load on and off for about %s. Keep other work away.\n",
                show_span(FIGURE, (2.0 * options->cycles + 2) * (double)options->phase_us / 1e6));

    int restarted = wave_run(options, views, views[ON_CHIP].node ? VIEW_COUNT : 1, err);

    if (restarted < 0)
        return -1;

    json_auto_t *report = describe(views, restarted);

    if (options->json)
        print_json_line(stdout, report);
    else
        write_text(views, report);
    return 0;
}

int characterize_run(const struct config *config, const struct characterize_options *options)
{
    const struct characterize_options filled = {
        .json = options->json,
        .phase_us = options->phase_us > 0 ? options->phase_us : USUAL_PHASE,
        .cycles = options->cycles > 0 ? options->cycles : USUAL_CYCLES,
        .command = options->command && options->command[0] ? options->command : NULL,
    };
    AUTO_FREE struct view *views = xcalloc(VIEW_COUNT, sizeof *views);
    struct errmsg err;
    int status = run(config, &filled, views, &err) < 0 ? fail(&err) : EXIT_SUCCESS;

    for (int which = 0; which < VIEW_COUNT; which++)
        node_close(views[which].node);
    return status;
}
