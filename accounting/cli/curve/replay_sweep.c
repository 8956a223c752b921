/* replay_sweep.c - sjoule curve: fit a sweep, and replay the frequency policy against it */
#include "accounting/cli/commands.h"

#include "accounting/cli/shared/sensor_facts.h"
#include "accounting/formats/csv.h"
#include "accounting/formats/sweep_file.h"
#include "accounting/render/plot.h"
#include "common/parse.h"
#include "common/util.h"
#include "controller/policy/replay.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With a faithful signal, the policy passes its budget by no more than this. */
#define MOST_EXCESS 0.002

enum { KEEP = OPTION_OWN, SEED, SWEEP, DURATION, CLOCK_DELAY, NOISE };

static const struct argp_option options[] = {
    {"keep", KEEP, "R",
     .doc = "the share of throughput to keep, such as 0.95 or 95% (default 0.98)"},
    {"seed", SEED, "N", .doc = "another draw of the replay's noise"},
    {"duration", DURATION, "TIME", .doc = "the replayed job's length, such as 2h (default 30min)"},
    {"clock-delay", CLOCK_DELAY, "TIME",
     .doc = "how late a change of clock takes effect (default 50ms)"},
    {"noise", NOISE, "PERCENT", .doc = "the noise of counters and meter over 200 ms (default 7.6)"},
    {"sweep", SWEEP, .doc = "record such a file: run COMMAND at up to 12 frequencies, as root"},
    {"output", 'o', "FILE", .doc = "write that recording to FILE"},
    {0},
};

static const struct syntax syntax = {
    .forms = "FILE\n--sweep [-o FILE] -- COMMAND...",
    .help = "Fit one workload's runs at several CPU frequencies, and replay frequency control "
            "against them in simulated time. FILE is CSV with freq_ghz, time_s and energy_j, "
            "and optionally instructions, cycles and flops. It may be gzipped, or -.",
    .options = options,
    .shared = WITH_JSON | WITH_SYSROOT | WITH_DECIMAL,
};

struct study {
    double keep;
    uint64_t seed;
    int64_t duration;
    int64_t clock_delay;
    double noise_pct;
    bool json;

    struct sweep sweep;
    struct sweep_fit fit;
    int best;
    struct replay_result replay;
    json_t *notes;
};

static double ghz_at(const struct study *study, int point)
{
    return study->sweep.points[point].khz / 1e6;
}

static double budget_pct(const struct study *study)
{
    return 100 * (1 / study->keep - 1);
}

static double fitted_slowdown_pct(const struct study *study, double ghz)
{
    const struct sweep_point *reference = &study->sweep.points[study->sweep.count - 1];

    return 100 * (sweep_fit_time_s(&study->fit, ghz) / reference->mean[SWEEP_TIME_S] - 1);
}

static double ipc_at(const struct study *study, int point)
{
    const double *mean = study->sweep.points[point].mean;

    return mean[SWEEP_INSTRUCTIONS] > 0 && mean[SWEEP_CYCLES] > 0
               ? mean[SWEEP_INSTRUCTIONS] / mean[SWEEP_CYCLES]
               : NAN;
}

static const char *signal_of(const struct sweep *sweep)
{
    if (sweep_has(sweep, SWEEP_FLOPS))
        return "flops";
    return sweep_has(sweep, SWEEP_INSTRUCTIONS) ? "instructions" : "constant work";
}

static void take_notes(struct study *study, struct sweep_remarks remarks)
{
    if (remarks.partial_rows)
        add_note(study->notes,
                 "Rows without a frequency, a time or an energy are left out: %ld, from line %ld.",
                 remarks.partial_rows, remarks.first_partial_row);
    bad_rows_note(&remarks.bad, study->notes, "are left out");
    if (remarks.cut)
        add_note(study->notes, "The file was cut short, and its broken row is left out.");
    if (100 * (study->replay.slowdown - MOST_EXCESS) > budget_pct(study))
        add_note(study->notes,
                 "The replay is over budget. See whether the count of %s rises at a lower "
                 "frequency, which hides slowdown.",
                 signal_of(&study->sweep));
}

static json_t *describe_point(const struct study *study, int point)
{
    const struct sweep_point *measured = &study->sweep.points[point];
    json_t *object = json_object();

    set_figure(object, "freq_ghz", ghz_at(study, point));
    jset_int(object, "runs", measured->runs[SWEEP_TIME_S]);
    set_figure(object, "time_s", measured->mean[SWEEP_TIME_S]);
    set_figure(object, "energy_j", measured->mean[SWEEP_ENERGY_J]);
    set_figure(object, "ipc", ipc_at(study, point));
    set_figure(object, "slowdown_pct", 100 * sweep_slowdown(&study->sweep, point));
    set_figure(object, "fitted_slowdown_pct", fitted_slowdown_pct(study, ghz_at(study, point)));
    set_figure(object, "saving_pct", 100 * sweep_saving(&study->sweep, point));
    return object;
}

static void write_json(const struct study *study)
{
    const double *terms = study->fit.terms;
    json_auto_t *report = json_object();
    json_t *points = json_array();
    json_t *fit = json_pack("{s[fff]}", "terms", terms[0], terms[1], terms[2]);
    json_t *replay = json_object();

    for (int i = 0; i < study->sweep.count; i++)
        json_array_append_new(points, describe_point(study, i));
    set_figure(fit, "worst_error_pct", 100 * study->fit.worst_error);
    set_figure(replay, "slowdown_pct", 100 * study->replay.slowdown);
    set_figure(replay, "saving_pct", 100 * study->replay.saving);
    set_figure(replay, "duration_s", (double)study->duration / SECOND);
    set_figure(replay, "clock_delay_s", (double)study->clock_delay / SECOND);
    set_figure(replay, "noise_pct", study->noise_pct);
    jset_text(replay, "signal", signal_of(&study->sweep));
    json_object_set(replay, "time_at", json_object_get(study->replay.evidence, "time_at"));
    set_figure(report, "keep", study->keep);
    set_figure(report, "budget_pct", budget_pct(study));
    set_figure(report, "best_ghz", ghz_at(study, study->best));
    set_figure(report, "best_slowdown_pct", 100 * sweep_slowdown(&study->sweep, study->best));
    set_figure(report, "best_saving_pct", 100 * sweep_saving(&study->sweep, study->best));
    json_object_set_new(report, "replay", replay);
    json_object_set_new(report, "fit", fit);
    json_object_set_new(report, "points", points);
    json_object_set(report, "notes", study->notes);
    print_json_line(stdout, report);
}

static void start_plot(struct plot *plot, const struct study *study,
                       double (*share)(const struct sweep *, int), double also_pct)
{
    double least = 0;
    double most = also_pct;

    for (int i = 0; i < study->sweep.count; i++) {
        least = MIN(least, 100 * share(&study->sweep, i));
        most = MAX(most, 100 * share(&study->sweep, i));
    }
    plot_start(plot, ghz_at(study, 0), ghz_at(study, study->sweep.count - 1), least, most);
}

static void finish_plot(struct plot *plot, const struct study *study,
                        double (*share)(const struct sweep *, int))
{
    for (int i = 0; i < study->sweep.count; i++)
        plot_mark(plot, ghz_at(study, i), 100 * share(&study->sweep, i), 'o');
    plot_mark(plot, ghz_at(study, study->best), 100 * share(&study->sweep, study->best), '*');
    plot_print(plot, stdout, "GHz", "%");
}

static void write_plots(const struct study *study)
{
    struct plot plot;

    puts("\nSlowdown (o measured, * best, . fitted, - budget)");
    start_plot(&plot, study, sweep_slowdown, budget_pct(study));
    for (int column = 0; column < PLOT_COLUMNS; column++) {
        double ghz = plot_column_x(&plot, column);

        plot_mark(&plot, ghz, budget_pct(study), '-');
        plot_mark(&plot, ghz, fitted_slowdown_pct(study, ghz), '.');
    }
    finish_plot(&plot, study, sweep_slowdown);
    puts("\nEnergy saved");
    start_plot(&plot, study, sweep_saving, 0);
    finish_plot(&plot, study, sweep_saving);
}

static void write_points(const struct study *study)
{
    printf("%8s %5s %10s %10s %9s %9s %5s\n", "GHz", "Runs", "Time", "Energy", "Slowdown", "Saving",
           "IPC");
    for (int i = study->sweep.count - 1; i >= 0; i--) {
        const struct sweep_point *point = &study->sweep.points[i];

        printf("%8g %5d %10s %10s %8.1f%% %8.1f%%", ghz_at(study, i), point->runs[SWEEP_TIME_S],
               show_span(FIGURE, point->mean[SWEEP_TIME_S]),
               show_energy(FIGURE, point->mean[SWEEP_ENERGY_J]),
               100 * sweep_slowdown(&study->sweep, i), 100 * sweep_saving(&study->sweep, i));
        if (!isnan(ipc_at(study, i)))
            printf(" %5.2f", ipc_at(study, i));
        putchar('\n');
    }
}

static void write_text(const struct study *study)
{
    const double *terms = study->fit.terms;

    write_points(study);
    write_plots(study);
    putchar('\n');
    print_fact("Fit", "seconds = %.4g %+.4g/f %+.4g/f^2, within %.1f%%", terms[0], terms[1],
               terms[2], 100 * study->fit.worst_error);
    print_fact("Budget", "%.2f%% slowdown, to keep %g%% of throughput", budget_pct(study),
               100 * study->keep);
    print_fact("Best fixed", "%g GHz: %.1f%% saving, %.2f%% slowdown", ghz_at(study, study->best),
               100 * sweep_saving(&study->sweep, study->best),
               100 * sweep_slowdown(&study->sweep, study->best));
    print_fact("Replay", "%.1f%% saving, %.2f%% slowdown (%.4g simulated minutes, by %s)",
               100 * study->replay.saving, 100 * study->replay.slowdown,
               (double)study->duration / MINUTE, signal_of(&study->sweep));
    print_fact("Assumed", "noise of %g%%, and a clock that changes %g ms late", study->noise_pct,
               (double)study->clock_delay / MILLISECOND);
    print_notes(study->notes);
}

static int study_file(struct study *study, const char *path, char decimal_mark)
{
    struct sweep_remarks remarks;
    struct errmsg err;

    if (sweep_file_read(path, decimal_mark, &study->sweep, &remarks, &err) < 0)
        return fail(&err);

    struct replay_job job = replay_job_of(&study->sweep, study->keep, study->seed);

    job.work_s = (double)study->duration / SECOND;
    job.clock_delay = study->clock_delay;
    job.noise = study->noise_pct / 100;
    study->fit = sweep_fit(&study->sweep);
    study->best = sweep_best(&study->sweep, study->keep);
    study->replay = replay_run(&job);
    study->notes = json_array();
    take_notes(study, remarks);
    (study->json ? write_json : write_text)(study);
    json_decref(study->notes);
    replay_release(&study->replay);
    return EXIT_SUCCESS;
}

static bool parse_noise(const char *text, double *percent)
{
    return scan_decimal(&text, percent) && *percent <= 50 && (!*text || strcmp(text, "%") == 0);
}

/* Returns 0 or EXIT_USAGE. */
static int read_conditions(const struct command_line *line, const char *command,
                           struct study *study)
{
    const char *const *given = line->given;

    if (given[DURATION] && (!parse_duration(given[DURATION], &study->duration) ||
                            study->duration < SECOND || study->duration > 7 * DAY))
        return usage_error(command, "--duration wants a time from 1s to 7d, not \"%s\"",
                           given[DURATION]);
    if (given[CLOCK_DELAY] && (!parse_duration(given[CLOCK_DELAY], &study->clock_delay) ||
                               study->clock_delay > LONGEST_CLOCK_DELAY))
        return usage_error(command,
                           "--clock-delay wants a time up to 2s, such as 100ms, not \"%s\"",
                           given[CLOCK_DELAY]);
    if (given[NOISE] && !parse_noise(given[NOISE], &study->noise_pct))
        return usage_error(command, "--noise wants a percentage up to 50, not \"%s\"",
                           given[NOISE]);
    return 0;
}

int curve_main(int argc, char **argv)
{
    const struct command_line line = read_command_line(&syntax, argc, argv, NULL);
    struct study study = {.keep = 0.98,
                          .seed = 1,
                          .duration = (int64_t)REPLAY_WORK_S * SECOND,
                          .clock_delay = REPLAY_CLOCK_DELAY,
                          .noise_pct = 100 * RECORDED_NOISE,
                          .json = line.given[OPTION_JSON]};

    if (line.given[KEEP] && !parse_keep(line.given[KEEP], &study.keep))
        return usage_error(argv[0], "--keep wants 0.5 to 1, such as 0.98 or 98%%, not \"%s\"",
                           line.given[KEEP]);
    if (line.given[SEED] && !parse_u64(line.given[SEED], &study.seed))
        return usage_error(argv[0], "--seed wants a whole number, not \"%s\"", line.given[SEED]);
    if (read_conditions(&line, argv[0], &study) != 0)
        return EXIT_USAGE;
    if (line.given[SWEEP] && line.count == 0)
        return usage_error(argv[0], "--sweep needs a command, after --");
    if (line.given[SWEEP])
        return sweep_run(line.operands, line.given['o'], line.given[OPTION_SYSROOT]);
    if (line.given['o'] || line.given[OPTION_SYSROOT])
        return usage_error(argv[0], "--output and --sysroot go with --sweep");
    if (line.count != 1)
        return usage_error(argv[0], "give one file, or - for standard input");
    return study_file(&study, line.operands[0], line.decimal_mark);
}
