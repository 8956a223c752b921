/* run.c - the whole machine's energy while a command runs */
#include "accounting/cli/commands.h"

#include "accounting/cli/shared/child.h"
#include "accounting/node/measure.h"
#include "accounting/phases/phase_rows.h"
#include "accounting/render/dvfs_text.h"
#include "accounting/render/estimate_text.h"
#include "accounting/render/job_text.h"
#include "accounting/render/phase_text.h"
#include "common/parse.h"
#include "common/protocol/dvfs_request.h"
#include "common/util.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { INTERVAL = OPTION_OWN, ECHO_DVFS, ECHO_OVERHEAD };

static const struct argp_option options[] = {
    {NULL, 'o', "FILE", .doc = "write the report to FILE"},
    {"interval", INTERVAL, "TIME",
     .doc = "read the meters this often, from 1ms to 30s (default: 5ms at first, and up to 1s in a "
            "long run)"},
    {"echo-dvfs", ECHO_DVFS, "R", OPTION_ARG_OPTIONAL,
     .doc = "as root: lower the CPU or GPU clock while the command keeps a share R of its speed "
            "(default 0.98), or dry-run"},
    {"echo-overhead", ECHO_OVERHEAD, .doc = "report what that control itself cost"},
    {0},
};

static const struct {
    const char *key;
    const char *title;
} components[COMPONENT_COUNT] = {
    {"cpu_j", "CPU"}, {"mem_j", "Memory"}, {"gpu_j", "GPU"}, {"other_j", "Other"}};

struct request {
    const char *sys_root;
    const char *output;
    int64_t interval;
    struct dvfs_request dvfs;
    bool json;
    char **command;
};

struct result {
    struct tally used;
    json_t *dvfs;     /* or NULL */
    json_t *estimate; /* only of a dry run */
    json_t *phases;
    bool shows_overhead;
    bool has_tiers; /* without CeiTiers there is nothing here to grade a CEI by */
    int status;
};

/* Rounded down, so that 100 means all. */
static double coverage_pct(const struct tally *used)
{
    return floor(1e4 * (double)used->covered_us / (double)MAX(used->span_us, 1)) / 100;
}

static json_t *figure_if(bool known, double value)
{
    return known ? json_real(value) : json_null();
}

static json_t *list_components(const struct tally *used)
{
    json_t *parts = json_object();

    for (int i = 0; i < COMPONENT_COUNT; i++)
        json_object_set_new(parts, components[i].key,
                            figure_if(used->known & 1U << i, (double)used->uj[i] / 1e6));
    return parts;
}

static void write_json(FILE *out, const struct result *result)
{
    const struct tally *used = &result->used;
    double uj = (double)tally_total(used);
    json_auto_t *report = json_pack(
        "{sf so so ss? ss? sf so si}", "elapsed_s", (double)used->span_us / SECOND, "energy_j",
        figure_if(used->known, uj / 1e6), "mean_power_w",
        figure_if(used->known, round(1e3 * uj / (double)MAX(used->span_us, 1)) / 1e3), "source",
        tally_source(used), "scope", tally_scope(used), "coverage_pct", coverage_pct(used),
        "components", list_components(used), "exit_status", result->status);

    if (result->dvfs)
        json_object_set(report, "dvfs", result->dvfs);
    if (result->estimate)
        json_object_set(report, "dvfs_estimate", result->estimate);
    json_object_update(report, result->phases);
    print_json_line(out, report);
}

static void write_basis(FILE *out, const struct result *result)
{
    const struct tally *used = &result->used;
    json_auto_t *figures =
        json_pack("{sf sf ss ss sf}", "energy_j", (double)tally_total(used) / 1e6, "estimated_j",
                  (double)used->estimated_uj / 1e6, "source", tally_source(used), "scope",
                  tally_scope(used), "coverage_pct", coverage_pct(used));
    json_auto_t *cei = json_copy(result->phases);

    json_object_update_new(figures, list_components(used));
    print_folded(out, "  Source     ", say_basis(&(struct phrase){0}, figures));
    jset_bool(cei, "fixed_tiers", result->has_tiers);
    if (jhas(cei, "cei_gflop_per_j"))
        print_folded(out, "  CEI        ", say_cei(&(struct phrase){0}, cei));
}

static void write_text(FILE *out, const struct result *result)
{
    const struct tally *used = &result->used;
    double uj = (double)tally_total(used);
    json_t *phases = json_object_get(result->phases, "phases");

    fprintf(out, "sjoule: the whole machine for %.3f s, exit status %d\n",
            (double)used->span_us / SECOND, result->status);
    if (!used->known) {
        fputs("  Energy     unknown: no meter counted any; see sjoule sensors\n", out);
        return;
    }
    fprintf(out, "  Energy     %s, mean %s\n", show_energy(FIGURE, uj / 1e6),
            show_power(FIGURE, uj / (double)MAX(used->span_us, 1)));
    for (int i = 0; used->known != 1U << COMPONENT_OTHER && i < COMPONENT_COUNT; i++) {
        if (used->known & 1U << i)
            fprintf(out, "    %-8s %-10s %3.0f%%\n", components[i].title,
                    show_energy_like(FIGURE, (double)used->uj[i] / 1e6, uj / 1e6),
                    100 * (double)used->uj[i] / MAX(uj, 1));
    }
    write_basis(out, result);
    print_dvfs(out, result->dvfs, uj / 1e6, (double)used->span_us / SECOND);
    if (result->estimate)
        print_estimate(out, result->estimate);
    if (jget_bool(result->dvfs, "applied"))
        print_dvfs_clocks(out, result->dvfs);
    if (result->shows_overhead)
        print_dvfs_overhead(out, result->dvfs);
    if (used->estimated_uj > 0 && used->estimated_uj == tally_total(used))
        fputs("  No meter could be read, so this is a model of the machine's CPU load.\n", out);
    else if (used->estimated_uj > 0)
        fprintf(out, "  %s of it is estimated, for time in which a meter was silent.\n",
                show_energy(FIGURE, (double)used->estimated_uj / 1e6));
    if (json_array_size(phases) > 1 || jhas(json_array_get(phases, 0), "dropped_marks")) {
        fputc('\n', out);
        print_phases(out, phases);
    }
}

static void warn_of_faults(const struct sensor_list *sensors)
{
    for (EACH_OF(sensor, sensors->items, sensors->count)) {
        struct errmsg warning = sensor->unused;

        errmsg_prefix(&warning, "%s is not used", sensor->info.name);
        if (sensor->faulty)
            fail(&warning);
    }
}

/* On failure, result->status is still the one to exit with. */
static int measure_command(const struct request *request, struct result *result, struct errmsg *err)
{
    struct config config;
    struct measure measure;
    struct child child;
    struct job_event flags = job_event_new(JOB_START, 0);

    result->status = EXIT_FAILURE;
    if (local_config(&config, NULL, NULL, request->sys_root, err) < 0)
        return -1;
    child_prepare(&child);
    flags.marks_fd = command_open_marks();
    if (request->dvfs.mode > DVFS_OFF)
        flags.dvfs = request->dvfs.mode == DVFS_ON ? "on" : "dry-run";
    flags.keep_ppm = llround(request->dvfs.keep * 1e6);
    flags.overhead = request->dvfs.overhead;
    flags.counters = config.counters || flags.dvfs;

    struct node *node = measure_open_node(&config, err);

    if (!node)
        return -1;
    warn_of_faults(&node->sensors);
    measure_start(&measure, node, all_modules, request->interval, &flags);

    int outcome = child_start(&child, request->command, err);
    json_auto_t *lists = json_object();

    /* A reader that has gone must not cost the command's status. */
    signal(SIGPIPE, SIG_IGN);
    while (outcome == 0 && !child_wait(&child, measure_turn(&measure)))
        continue;
    measure_end(&measure, &result->used, lists);
    result->phases = command_report(lists, &result->used, measure.began_at, config.cei_tiers);
    result->dvfs = json_incref(json_array_get(json_object_get(lists, "dvfs"), 0));
    if (dvfs_is_dry_run(result->dvfs)) {
        result->estimate = json_object();
        estimate_add_node(result->estimate,
                          json_array_get(json_object_get(lists, "dvfs_estimates"), 0));
    }
    result->has_tiers = config.cei_tiers[0];
    result->status = child.status;
    node_close(node);
    return outcome;
}

static int run(const struct request *request)
{
    FILE *out = request->json ? stdout : stderr;
    struct result result = {.shows_overhead = request->dvfs.overhead};
    struct errmsg err;

    if (request->output && !(out = fopen(request->output, "we"))) {
        errmsg_set(&err, "cannot write %s: %s", request->output, strerror(errno));
        return fail(&err);
    }
    if (measure_command(request, &result, &err) < 0)
        fail(&err);
    else
        (request->json ? write_json : write_text)(out, &result);
    json_decref(result.dvfs);
    json_decref(result.estimate);
    json_decref(result.phases);
    if (request->output ? fclose(out) != 0 : request->json && fflush(out) != 0) {
        errmsg_set(&err, "cannot write %s: %s", request->output ? request->output : "the report",
                   strerror(errno));
        fail(&err);
        clearerr(stdout);
        return result.status ? result.status : EXIT_FAILURE;
    }
    return result.status;
}

static int take_option(void *context, int key, const char *value, struct errmsg *err)
{
    struct request *request = context;

    if (key == INTERVAL && (!parse_duration(value, &request->interval) ||
                            request->interval < MILLISECOND || request->interval > 30 * SECOND))
        return errmsg_set(err, "--interval is \"%s\", not a time from 1ms to 30s", value);
    if (key == ECHO_DVFS && !dvfs_parse(value, &request->dvfs))
        return errmsg_set(err, "--echo-dvfs takes %s", DVFS_USAGE);
    request->dvfs.overhead |= key == ECHO_OVERHEAD;
    return 0;
}

static const struct syntax syntax = {
    .forms = "[--] COMMAND [ARGUMENT...]",
    .help = "Measure the whole machine's energy while COMMAND runs. It needs no Slurm. "
            "The report goes to standard error, or as JSON to standard output after the "
            "command's. The exit status is the command's.",
    .options = options,
    .shared = WITH_JSON | WITH_SYSROOT,
    .wraps_command = true,
    .take = take_option,
};

int run_main(int argc, char **argv)
{
    struct request request = {0};
    const struct command_line line = read_command_line(&syntax, argc, argv, &request);

    if (line.count == 0)
        return usage_error(argv[0], "give a command to measure");
    request.sys_root = line.given[OPTION_SYSROOT];
    request.output = line.given['o'];
    request.json = line.given[OPTION_JSON];
    request.command = line.operands;
    return run(&request);
}
