/* advice.c - what a job's owner could change, from explain_job() in sql/code/reports/eff.sql */
#include "accounting/reports/eff_report.h"

#include "common/util.h"

#include <math.h>

#define LEAST_SHARE 0.05
#define LEAST_JOB_J 1000
/* Below this many instructions a cycle, a CPU mostly waits for memory. */
#define MEMORY_BOUND_IPC 1.0
/* How much of the CPUs' energy a lower clock is taken to save, only to rank that advice. */
#define LIKELY_CLOCK_SAVING 0.15

enum { MOST_ADVICE = 3 };

struct piece {
    const char *kind;
    struct phrase evidence;
    struct phrase remedy;
    double at_stake_j;
    double weight_j; /* 0: the same */
};

static void say_unused_gpus(struct phrase *phrase, const json_t *job)
{
    const json_t *gpus = json_object_get(job, "gpus");

    for (EACH_ITEM(gpu, json_object_get(gpus, "each"))) {
        if (jget_bool(gpu, "never_used") && jget_int(job, "nnodes") == 1)
            say(phrase, "%s %d",
                phrase->text[0]                    ? ","
                : jget_int(gpus, "never_used") > 1 ? "GPUs"
                                                   : "GPU",
                (int)jget_int(gpu, "index"));
    }
    if (!phrase->text[0])
        say(phrase, "%.0f of its %.0f GPUs", jget_number(gpus, "never_used"),
            jget_number(gpus, "held"));
    say(phrase, " ran no work");
}

static void find_unused_gpus(const json_t *job, struct piece *piece)
{
    const json_t *gpus = json_object_get(job, "gpus");
    int used = (int)jget_int(gpus, "most_used");

    piece->kind = "unused_gpus";
    piece->at_stake_j = jget_number(gpus, "never_used_j");
    say_unused_gpus(&piece->evidence, job);
    if (used == 0)
        say(&piece->remedy,
            "Leave out --gpus and --gres, or check that the program finds its GPU.");
    else if (used < jget_int(gpus, "most_held"))
        say(&piece->remedy, "Ask for --gpus%s=%d.", jget_int(job, "nnodes") > 1 ? "-per-node" : "",
            used);
    else
        say(&piece->remedy,
            "Give each task a GPU with --gpus-per-task=1, or ask for fewer --gpus.");
}

/* The share of the timeline that lies before the power first rises, or 0. */
static double quiet_start(const json_t *timeline)
{
    const json_t *watts = json_object_get(timeline, "power_w");
    size_t count = json_array_size(watts);
    double first = jat_number(watts, 0);
    double most = 0;
    size_t quiet = 0;

    for (size_t i = 0; i < count; i++)
        most = MAX(most, jat_number(watts, i));
    if (!(first > 0) || most < 1.3 * first)
        return 0;
    while (jat_number(watts, quiet) < (first + most) / 2)
        quiet++;
    return (double)quiet / (double)count;
}

static void find_idle_gpus(const json_t *job, struct piece *piece)
{
    const json_t *gpus = json_object_get(job, "gpus");
    const json_t *timeline = json_object_get(job, "timeline");
    double idle = 1 - jget_number(gpus, "busy_pct") / 100;
    double quiet = jget_int(job, "runs") == 1 ? quiet_start(timeline) : 0;
    bool one = jget_int(gpus, "held") - jget_int(gpus, "never_used") == 1;

    piece->kind = "idle_gpus";
    piece->at_stake_j = jget_number(gpus, "idle_j");
    say(&piece->evidence, "The %s idle for %.0f%% of the time",
        one ? "GPU in use was" : "GPUs in use were", 100 * idle);
    if (quiet >= idle / 2 && quiet <= idle + 0.1) {
        say(&piece->evidence, ", mostly in the first %s",
            show_elapsed(FIGURE, llround(quiet * jget_number(timeline, "duration_s"))));
        say(&piece->remedy,
            "Prepare the data in a CPU job, and start this one with --dependency=afterok.");
    } else {
        say(&piece->remedy,
            "Feed %s faster with more --cpus-per-gpu, or move the CPU's work to a job "
            "without GPUs.",
            one ? "it" : "them");
    }
}

static void find_ghost(const json_t *job, struct piece *piece)
{
    const json_t *ghost = json_array_get(json_object_get(job, "ghosts"), 0);
    bool open = jtext_is(ghost, "state", "open");

    if (!ghost)
        return;
    piece->kind = "ghost";
    piece->at_stake_j = jget_number(job, "ghost_j");
    piece->weight_j = open ? MAX(piece->at_stake_j, LEAST_SHARE * jget_number(job, "energy_j")) : 0;
    if (jhas(ghost, "command"))
        say(&piece->evidence, "It left %.40s (pid %.0f) on ", jget_text(ghost, "command"),
            jget_number(ghost, "pid"));
    else
        say(&piece->evidence, "It left awake (%s) ", jget_text(ghost, "cause"));
    if (jhas(ghost, "gpu_index"))
        say(&piece->evidence, "GPU %.0f", jget_number(ghost, "gpu_index"));
    else
        say(&piece->evidence, "a GPU");
    say(&piece->evidence, " of %s, %s %s above idle", jget_text(ghost, "node"),
        open ? "still drawing" : "which drew", show_power(FIGURE, jget_number(ghost, "excess_w")));
    say(&piece->remedy,
        "End its processes and reset its clocks before the job ends. See sjoule ghost.");
}

static void find_slowness(const json_t *job, struct piece *piece)
{
    static const char *const remedies[][2] = {
        {"I/O wait", "Stage its files on local disk with sbcast, or use fewer, larger files."},
        {"idle cores",
         "Move the waiting out of the job, as with --dependency, or ask for fewer cores."},
        {"imbalance", "Start it with srun and a task or thread for each core, or lower --nodes, "
                      "--ntasks or --cpus-per-task."},
        {"slow node", "Try --exclude on that node, and tell the site's admins."},
        {"low clock", "Leave out --cpu-freq; if it has none, tell the site's admins."},
    };
    const json_t *runtime = json_object_get(job, "runtime");

    piece->kind = "slow";
    piece->at_stake_j = jget_number(runtime, "slow_j");
    if (jget_int(job, "runs") > 1)
        say(&piece->evidence, "%.0f of its runs took", jget_number(runtime, "slow_runs"));
    else
        say(&piece->evidence, "It took");
    say(&piece->evidence, " far longer than predicted (%s)",
        jget_text(runtime, jhas(runtime, "slow_detail") ? "slow_detail" : "slow_cause"));
    for (size_t i = 0; i < COUNT_OF(remedies); i++) {
        if (jtext_is(runtime, "slow_cause", remedies[i][0]))
            say(&piece->remedy, "%s", remedies[i][1]);
    }
    if (!piece->remedy.text[0])
        say(&piece->remedy, "Set it beside a faster run with sjoule compare.");
}

static void find_lost_runs(const json_t *job, struct piece *piece)
{
    static const char *const ends[][3] = {
        {"TIMEOUT", "ran out of time", "Raise --time, or save its work on --signal=USR1@300."},
        {"OUT_OF_MEMORY", "ran out of memory", "Raise --mem or --mem-per-cpu."},
        {"FAILED", "failed", "Try it first on a small input, with a short --time."},
        {"NODE_FAIL", "lost a node", "Write checkpoints, so that --requeue goes on from the last."},
        {"REQUEUED", "had to start again", "Write checkpoints, or give --no-requeue."},
        {"PREEMPTED", "had to give way",
         "Write checkpoints, or use a --qos that is not preempted."},
    };

    piece->kind = "lost_runs";
    for (EACH_ITEM(state, json_object_get(job, "states"))) {
        for (size_t i = 0; i < COUNT_OF(ends); i++) {
            if (!jtext_is(state, "state", ends[i][0]) ||
                jget_number(state, "energy_j") <= piece->at_stake_j)
                continue;
            *piece = (struct piece){piece->kind, .at_stake_j = jget_number(state, "energy_j")};
            if (jget_int(job, "runs") > 1)
                say(&piece->evidence, "%.0f of its %.0f runs %s", jget_number(state, "runs"),
                    jget_number(job, "runs"), ends[i][1]);
            else
                say(&piece->evidence, "It %s", ends[i][1]);
            say(&piece->remedy, "%s", ends[i][2]);
        }
    }
}

static void find_stepless_nodes(const json_t *job, struct piece *piece)
{
    const json_t *runtime = json_object_get(job, "runtime");

    /* Some launchers work outside Slurm's steps, and a slow job has its own advice. */
    if (jget_number(job, "stepless_j") < 0.25 * jget_number(job, "energy_j") ||
        jget_number(runtime, "efficiency") > 0.6 || jhas(runtime, "slow_cause"))
        return;
    piece->kind = "stepless_nodes";
    piece->at_stake_j = jget_number(job, "stepless_j");
    say(&piece->evidence, "Its nodes beside the first were held while no step ran on them");
    say(&piece->remedy, "Start the program with srun, and do serial work in a job with --nodes=1.");
}

static void find_spare_clock(const json_t *job, struct piece *piece)
{
    double ipc = jget_number(job, "ipc");

    if (jhas(job, "dvfs") || !(ipc > 0) || ipc >= MEMORY_BOUND_IPC)
        return;
    piece->kind = "spare_clock";
    piece->at_stake_j = jget_number(job, "cpu_j");
    piece->weight_j = LIKELY_CLOCK_SAVING * piece->at_stake_j;
    say(&piece->evidence, "Its CPUs ran only %.2f instructions a cycle, as if waiting for memory",
        ipc);
    say(&piece->remedy, "Try --echo-dvfs, which may save a part of that.");
}

static double weight(const struct piece *piece)
{
    return piece->weight_j > 0 ? piece->weight_j : piece->at_stake_j;
}

bool is_too_small_to_advise(const json_t *job)
{
    return jget_number(job, "energy_j") < LEAST_JOB_J;
}

json_t *advise(const json_t *job)
{
    static void (*const finders[])(const json_t *, struct piece *) = {
        find_unused_gpus, find_ghost,          find_idle_gpus,   find_slowness,
        find_lost_runs,   find_stepless_nodes, find_spare_clock,
    };
    struct piece pieces[COUNT_OF(finders)] = {0};
    json_t *advice = json_array();
    /* The first two are faults of the job's script, which a short trial shows as well as any. */
    size_t count = is_too_small_to_advise(job) ? 2 : COUNT_OF(finders);

    for (size_t i = 0; i < count; i++)
        finders[i](job, &pieces[i]);
    while (json_array_size(advice) < MOST_ADVICE) {
        struct piece *best = &pieces[0];

        for (size_t i = 1; i < COUNT_OF(pieces); i++)
            best = weight(&pieces[i]) > weight(best) ? &pieces[i] : best;
        if (!(weight(best) > 0) || weight(best) < LEAST_SHARE * jget_number(job, "energy_j"))
            break;

        json_t *item = json_pack("{ss sf}", "kind", best->kind, "at_stake_j", best->at_stake_j);

        jset_text(item, "evidence", best->evidence.text);
        jset_text(item, "try", best->remedy.text);
        json_array_append_new(advice, item);
        best->at_stake_j = best->weight_j = 0;
    }
    return advice;
}
