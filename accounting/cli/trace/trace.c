/* trace.c - sjoule trace: the energy in a recorded log, and how its sensor behaves */
#include "accounting/cli/commands.h"
#include "accounting/cli/trace/trace_ghost.h"

#include "accounting/cli/shared/sensor_facts.h"
#include "accounting/formats/csv.h"
#include "accounting/formats/datetime.h"
#include "accounting/formats/number.h"
#include "accounting/formats/series/trace_log.h"
#include "accounting/phases/phase_rows.h"
#include "common/parse.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Every time zone is a multiple of this from UTC. */
#define ZONE_STEP (15 * MINUTE)
#define FARTHEST_ZONE (14 * HOUR)
/* A log may start this long after the first mark. */
#define LATE_START MINUTE

enum { IDLE_FLOOR = OPTION_OWN, SETTLE, MARKS, UTC_OFFSET, POWER, COLUMNS, DEVICES, INTERVAL };

static const struct argp_option options[] = {
    {"idle-floor", IDLE_FLOOR, "W",
     .doc = "the device's idle power (default: learnt, or by its model)"},
    {"settle", SETTLE, "TIME", .doc = "how long idle power must stay high to be a ghost (1min)"},
    {"marks", MARKS, "FILE",
     .doc = "times at which a load went on and off: report the sensor's delay, rise and fall time "
            "and shortest phase too"},
    {"utc-offset", UTC_OFFSET, "+HH:MM",
     .doc = "the zone of local times, to match them to Unix times"},
    {"power", POWER, "COLUMN", .doc = "use this column alone, such as power.draw.instant"},
    {"columns", COLUMNS, "LIST", .doc = "the columns of a log that has no header"},
    {"devices", DEVICES, "N", .doc = "rows belong to N unnamed devices in turn"},
    {"interval", INTERVAL, "TIME", .doc = "the time between the rows of a log that has no times"},
    {0},
};

static const struct syntax syntax = {
    .forms = "FILE",
    .help = "Report the energy in a log of nvidia-smi, amd-smi, rocm-smi or turbostat, or in CSV "
            "with time_s and power_w or cumulative energy_j. FILE may be gzipped, or -.",
    .options = options,
    .shared = WITH_JSON | WITH_DECIMAL,
};

static const struct phase_view trace_view = {.knows_flops = true, .total_only = true};

struct device {
    char name[TRACE_NAME];
    char model[TRACE_NAME];
    struct recording *recording;
    struct recording_summary summary;
    struct trace_ghost ghost;
    json_t *phases; /* as the detector gives them */
};

struct trace {
    struct trace_options options;
    const char *marks_path;
    double idle_floor_w;
    int64_t settle;
    int64_t utc_offset; /* NEVER if not given */
    bool json;

    struct marks marks;
    enum time_base marks_base;
    bool zone_guessed;
    int64_t first_at;
    int64_t last_at;
    struct device *devices;
    int device_count;
    json_t *notes;
};

static int guess_zone(struct trace *trace, int64_t sign, struct errmsg *err)
{
    int64_t apart = trace->first_at - LATE_START - trace->marks.at[0];
    int64_t shift = (int64_t)ceil((double)apart / ZONE_STEP) * ZONE_STEP;

    if (llabs(shift) > FARTHEST_ZONE)
        return errmsg_set(err,
                          "the marks are %.0f hours from the start of the log, more than any "
                          "time zone explains",
                          fabs((double)apart / HOUR));
    trace->utc_offset = sign * shift;
    trace->zone_guessed = true;
    add_note(trace->notes, "Local times are taken as UTC%c%02d:%02d, which fits the marks.",
             trace->utc_offset < 0 ? '-' : '+', (int)(llabs(shift) / HOUR),
             (int)(llabs(shift) % HOUR / MINUTE));
    return 0;
}

/* Puts the marks on the log's clock, counted from its first row. */
static int align_marks(struct trace *trace, enum time_base base, struct errmsg *err)
{
    int64_t shift = -trace->first_at;

    if (base == TIME_ELAPSED && trace->marks_base != TIME_ELAPSED)
        return errmsg_set(err, "the marks have dates, but the log has no sure date; give them in "
                               "the log's own form");
    if (trace->marks_base == TIME_ELAPSED && base != TIME_ELAPSED) {
        shift = 0;
    } else if (base != trace->marks_base) {
        int64_t sign = base == TIME_LOCAL ? 1 : -1;

        if (trace->utc_offset == NEVER && guess_zone(trace, sign, err) < 0)
            return -1;
        shift += sign * trace->utc_offset;
    }
    for (size_t i = 0; i < trace->marks.count; i++)
        trace->marks.at[i] += shift;
    return 0;
}

static int check_marks(const struct trace *trace, struct errmsg *err)
{
    int64_t last = trace->marks.at[trace->marks.count - 1];
    int64_t length = trace->last_at - trace->first_at;

    if (trace->marks.at[0] >= length || last <= 0)
        return errmsg_set(err, "no mark falls inside the log");
    if (trace->zone_guessed && last + ZONE_STEP <= length)
        return errmsg_set(err, "the marks fit the log in more than one time zone; give "
                               "--utc-offset");
    return 0;
}

static int take_row(struct trace *trace, struct trace_row *row, struct errmsg *err)
{
    if (trace->device_count == 0) {
        trace->first_at = trace->last_at = row->values.at;
        if (trace->marks_path && align_marks(trace, row->base, err) < 0)
            return errmsg_prefix(err, "%s", trace->marks_path);
    }
    if (!trace->devices || row->device == trace->device_count) {
        trace->devices = xgrow(trace->devices, (size_t)trace->device_count, sizeof *trace->devices);

        struct device *device = &trace->devices[trace->device_count++];

        *device = (struct device){.recording = NULL};
        format_into(device->name, sizeof device->name, "%s", row->name);
        format_into(device->model, sizeof device->model, "%s", row->model);
        device->recording = recording_create(trace->marks_path ? &trace->marks : NULL);
        trace_ghost_init(&device->ghost, device->name, device->model, trace->idle_floor_w,
                         trace->settle);
    }
    trace->last_at = MAX(trace->last_at, row->values.at);
    row->values.at -= trace->first_at;
    recording_add(trace->devices[row->device].recording, &row->values);
    trace_ghost_add(&trace->devices[row->device].ghost, &row->values);
    return 0;
}

static void note_remarks(struct trace *trace, struct trace_remarks remarks)
{
    if (*remarks.power_title)
        add_note(trace->notes, "Power is read from the column \"%s\", in %s.", remarks.power_title,
                 remarks.power_unit);
    if (remarks.over_limit)
        add_note(trace->notes,
                 "Readings of more than twice the card's own power limit are left out: %ld, from "
                 "line %ld.",
                 remarks.over_limit, remarks.first_over_limit);
    if (remarks.text_rows)
        add_note(trace->notes, "Lines without a time are left out: %ld, from line %ld.",
                 remarks.text_rows, remarks.first_text_row);
    if (remarks.cut)
        add_note(trace->notes, "The log was cut short, and its broken row is left out.");
    if (remarks.clocks_changed)
        add_note(trace->notes, "The times jump where the local clocks changed. That is no gap.");
    if (remarks.assumed_seconds)
        add_note(trace->notes, "The times have no unit, and are taken as seconds.");
}

static int read_log(struct trace *trace, const char *path, struct errmsg *err)
{
    struct trace_log *log = trace_log_open(path, &trace->options, err);
    struct trace_row row;
    int got;

    if (!log)
        return -1;
    while ((got = trace_log_next(log, &row, err)) > 0 && (got = take_row(trace, &row, err)) == 0)
        continue;
    note_remarks(trace, trace_log_remarks(log));
    trace_log_close(log);
    return got;
}

static int analyse(struct trace *trace, const char *path, struct errmsg *err)
{
    if (trace->marks_path &&
        trace_read_marks(trace->marks_path, &trace->marks, &trace->marks_base, err) < 0)
        return -1;
    if (read_log(trace, path, err) < 0)
        return -1;
    if (trace->marks_path && check_marks(trace, err) < 0)
        return errmsg_prefix(err, "%s", trace->marks_path);
    for (EACH_OF(device, trace->devices, trace->device_count)) {
        device->summary = recording_finish(device->recording);
        device->phases = recording_phases(device->recording);
        trace_ghost_finish(&device->ghost);
        if (device->summary.too_large)
            return errmsg_set(err,
                              "%s: \"%.60s\" comes to over 1 GWh, which is too much to sum; check "
                              "the units, or split the log",
                              path, device->name);
        if (device->summary.not_cumulative)
            return errmsg_set(err,
                              "%s: the energy of \"%.60s\" falls %lld times, so it is not one "
                              "cumulative counter; give running totals, and a device column "
                              "if there are several",
                              path, device->name, (long long)device->summary.counter_falls);
    }
    return 0;
}

static const char *method_of(const struct recording_summary *summary)
{
    if (summary->counted_s > 0)
        return summary->integrated_s > 0 ? "mixed" : "counter";
    return summary->integrated_s > 0 ? "integrated" : NULL;
}

static double above_idle_j(const struct trace *trace, const struct recording_summary *summary)
{
    double joules = summary->energy_j * (1 - trace->idle_floor_w / summary->mean_w);

    return joules < 0 ? 0 : joules;
}

static json_t *describe_device(const struct trace *trace, const struct device *device)
{
    const struct recording_summary *summary = &device->summary;
    json_t *object = json_object();

    jset_text(object, "name", device->name);
    jset_text(object, "model", *device->model ? device->model : NULL);
    set_figure(object, "duration_s", summary->duration_s);
    set_figure(object, "energy_j", summary->energy_j);
    set_figure(object, "coverage_pct", summary->coverage_pct);
    jset_pack(object, "method", "s?", method_of(summary));
    set_figure(object, "integrated_s", summary->integrated_s);
    set_figure(object, "bridged_s", summary->bridged_s);
    set_figure(object, "estimated_j", summary->estimated_j);
    set_figure(object, "mean_power_w", summary->mean_w);
    set_figure(object, "peak_power_w", summary->peak_w);
    set_figure(object, "cei", summary->gflop_per_j);
    jset_pack(object, "cei_tier", "s?", cei_tier(summary->gflop_per_j, NULL));
    set_update_interval(object, summary->update);
    set_figure(object, "idle_floor_w",
               isnan(trace->idle_floor_w) ? trace_ghost_floor(&device->ghost)
                                          : trace->idle_floor_w);
    jset_pack(object, "idle_floor_source", "s?", trace_ghost_floor_source(&device->ghost));
    json_object_set_new(object, "phases", phase_rows_each(device->phases, &trace_view));
    json_object_set(object, "anomalies", device->ghost.anomalies);
    set_figure(object, "above_idle_j", above_idle_j(trace, summary));
    if (trace->marks_path) {
        struct response response = recording_response(device->recording);

        set_response(object, &response);
    }
    return object;
}

static void write_json(const struct trace *trace)
{
    json_t *devices = json_array();

    for (int i = 0; i < trace->device_count; i++)
        json_array_append_new(devices, describe_device(trace, &trace->devices[i]));

    json_auto_t *report = json_pack("{so sO}", "devices", devices, "notes", trace->notes);

    print_json_line(stdout, report);
}

static void write_energy(const struct trace *trace, const struct recording_summary *summary)
{
    const char *energy = show_energy(FIGURE, summary->energy_j);

    if (summary->integrated_s == 0)
        print_fact("Energy", "%s, from the counter", energy);
    else if (summary->counted_s == 0)
        print_fact("Energy", "%s, from integrated power", energy);
    else
        print_fact("Energy", "%s, from the counter and %s of integrated power", energy,
                   show_span(FIGURE, summary->integrated_s));
    if (summary->stalls > 0)
        print_fact("Estimated", "%s of that, in %lld stall%s of the logger (%s)",
                   show_energy(FIGURE, summary->estimated_j), (long long)summary->stalls,
                   summary->stalls == 1 ? "" : "s", show_span(FIGURE, summary->bridged_s));
    print_fact("Power", "%s mean, %s peak", show_power(FIGURE, summary->mean_w),
               show_power(FIGURE, summary->peak_w));
    if (!isnan(trace->idle_floor_w))
        print_fact("Above idle", "%s over a floor of %s",
                   show_energy(FIGURE, above_idle_j(trace, summary)),
                   show_power(FIGURE, trace->idle_floor_w));
    if (!isnan(summary->gflop_per_j))
        print_fact("CEI", "%.4g GFLOP/J (%s)", summary->gflop_per_j,
                   cei_tier(summary->gflop_per_j, NULL));
    print_update_interval(summary->update);
}

static void write_device(const struct trace *trace, const struct device *device)
{
    const struct recording_summary *summary = &device->summary;
    char gaps[FIGURE_SIZE] = "";
    bool has_model = *device->model && strcmp(device->model, device->name) != 0;

    print_folded(
        stdout, "",
        SAY("%s%s%s", device->name, has_model ? ": " : "", has_model ? device->model : ""));
    if (summary->gaps > 0)
        format_into(gaps, sizeof gaps, ", with %lld gap%s", (long long)summary->gaps,
                    summary->gaps == 1 ? "" : "s");
    print_fact("Duration", "%s, %s%% covered%s", show_span(FIGURE, summary->duration_s),
               show_percent(FIGURE, summary->coverage_pct), gaps);
    if (isnan(summary->energy_j))
        print_fact("Energy", "unknown: no two readings show any");
    else
        write_energy(trace, summary);
    trace_ghost_print(&device->ghost);
    if (trace->marks_path) {
        struct response response = recording_response(device->recording);

        print_response(&response);
    }
    if (json_array_size(device->phases) > 1) {
        json_auto_t *rows = phase_rows_grouped(device->phases, &trace_view);

        putchar('\n');
        print_phases(stdout, rows);
    }
}

static void write_text(const struct trace *trace)
{
    for (int i = 0; i < trace->device_count; i++) {
        if (i > 0)
            putchar('\n');
        write_device(trace, &trace->devices[i]);
    }
    print_notes(trace->notes);
}

static int run_trace(struct trace *trace, const char *path)
{
    struct errmsg err;

    trace->notes = json_array();

    int status = analyse(trace, path, &err) < 0 ? fail(&err) : EXIT_SUCCESS;

    if (status == EXIT_SUCCESS)
        (trace->json ? write_json : write_text)(trace);
    for (int i = 0; i < trace->device_count; i++) {
        recording_destroy(trace->devices[i].recording);
        trace_ghost_release(&trace->devices[i].ghost);
        json_decref(trace->devices[i].phases);
    }
    free(trace->devices);
    free(trace->marks.at);
    json_decref(trace->notes);
    return status;
}

/* Returns what the option wants if its value is not that, else NULL. */
static const char *take_option(struct trace *trace, int key, const char *value)
{
    struct number number;
    uint64_t count;

    switch (key) {
    case IDLE_FLOOR:
        if (!number_scan(value, &number) || number.value < 0 ||
            (number.in_doubt && number.mark == ',') ||
            (*number.rest && strcasecmp(number.rest, "W") != 0))
            return "watts, such as 72.5";
        trace->idle_floor_w = number.value;
        return NULL;
    case SETTLE:
        return parse_duration(value, &trace->settle) && trace->settle >= SECOND
                   ? NULL
                   : "a time of a second or more, such as 90s";
    case INTERVAL:
        return parse_duration(value, &trace->options.interval) && trace->options.interval > 0 &&
                       trace->options.interval <= DAY
                   ? NULL
                   : "a time of up to a day, such as 1s";
    case UTC_OFFSET:
        return datetime_parse_zone(value, &trace->utc_offset) ? NULL : "a zone such as +01:00";
    case DEVICES:
        if (!parse_u64(value, &count) || count < 1 || count > MOST_TRACE_DEVICES)
            return "a number of devices";
        trace->options.turns = (int)count;
        return NULL;
    default:
        return NULL;
    }
}

int trace_main(int argc, char **argv)
{
    const struct command_line line = read_command_line(&syntax, argc, argv, NULL);
    struct trace trace = {
        .options = {line.given[COLUMNS], line.given[POWER], .decimal_mark = line.decimal_mark},
        .marks_path = line.given[MARKS],
        .idle_floor_w = NAN,
        .settle = DEFAULT_SETTLE,
        .utc_offset = NEVER,
        .json = line.given[OPTION_JSON],
    };

    for (int key = OPTION_OWN; key < OPTION_KEYS; key++) {
        const char *wanted = line.given[key] ? take_option(&trace, key, line.given[key]) : NULL;

        if (wanted)
            return usage_error(argv[0], "--%s wants %s, not \"%s\"", option_name(&syntax, key),
                               wanted, line.given[key]);
    }
    if (line.count != 1)
        return usage_error(argv[0], "give one file, or - for standard input");
    return run_trace(&trace, line.operands[0]);
}
