#include "accounting/phases/job_phases.h"

#include "accounting/phases/automatic.h"
#include "accounting/phases/burst.h"
#include "accounting/phases/marked.h"
#include "accounting/phases/work.h"
#include "common/util.h"

#include <math.h>

/* CPU time and GPUs' activity are read no more often. */
#define NARROWEST_SAMPLE (100 * MILLISECOND)
/* Gauges count in thousands, which keeps a year of FLOPs within an integer. */
#define GAUGE_UNIT 1e3

enum { WINDOW = 128, SEGMENTS_IN_AN_ITEM = 64 };

struct job_phases {
    struct ledger_follower follower;
    const struct ledger *ledger;
    struct ledger_job *job;
    int64_t width;
    int64_t longest_period; /* that the node has chosen for its samples */
    int64_t shared_until;
    struct series gauges[GAUGE_COUNT];
    struct burst burst;

    struct usage seen;      /* the job's total */
    struct segment waiting; /* booked, and not yet given to the names */
    struct auto_phases auto_phases;
    struct marked marked;
    struct work_book work;
};

static int64_t next_cut(const struct ledger_follower *follower, int64_t after)
{
    const struct job_phases *phases = (const struct job_phases *)follower;

    return after < phases->shared_until ? NEVER
                                        : time_shares_next_edge(&phases->marked.time_shares, after);
}

static double gain_of(const struct job_phases *phases, enum gauge gauge, const struct segment *time)
{
    return GAUGE_UNIT * gain_between(&phases->gauges[gauge], time->from, time->to);
}

static double cpu_time(const struct ledger_job *job, const struct segment *time)
{
    int64_t cpu_us = 0;

    for (EACH_LINKED(step, &job->steps))
        cpu_us += series_at(&step->cpu, time->to) - series_at(&step->cpu, time->from);
    return (double)cpu_us;
}

static struct work cpu_work(const struct job_phases *phases, const struct segment *time)
{
    double flops = gain_of(phases, GAUGE_FLOPS, time);
    struct work work = {.precision = ""};

    work.of[isnan(flops) ? WORK_CPU_BLIND_US : WORK_CPU_US] = cpu_time(phases->job, time);
    if (!isnan(flops)) {
        work.of[WORK_CPU_FLOPS] = flops;
        if (gain_of(phases, GAUGE_SAMPLING, time) > 0)
            work.of[WORK_CPU_SAMPLED_US] = work.of[WORK_CPU_US];
        work.of[WORK_FP64] = fmax(gain_of(phases, GAUGE_FP64, time), 0);
        work.of[WORK_FP32] = fmax(gain_of(phases, GAUGE_FP32, time), 0);
    }
    return work;
}

static void detect(struct job_phases *phases, const struct segment *time, double gpu_busy)
{
    double length = (double)(time->to - time->from);
    double cores = cpu_time(phases->job, time) / length;
    /* The counters of cores that hardly run are noise. */
    double instructions = cores < 0.05 ? NAN : gain_of(phases, GAUGE_INSTRUCTIONS, time);
    double io = gain_of(phases, GAUGE_IO_US, time) / length;
    const double signals[SIGNAL_COUNT] = {
        [SIGNAL_POWER] = (double)time->used.covered_us >= 0.9 * length
                             ? (double)usage_total(&time->used) / length
                             : NAN,
        [SIGNAL_IPC] = instructions / gain_of(phases, GAUGE_CYCLES, time),
        [SIGNAL_MPKI] = 1e3 * gain_of(phases, GAUGE_MISSES, time) / instructions,
        [SIGNAL_GPU] = gpu_busy,
        [SIGNAL_CPU] = MIN(cores, 1),
        [SIGNAL_IO] = io > 1 ? 1 : io,
    };
    int64_t width = phases->width ? phases->width : phases->job->timeline.finest_us;

    if (time->from < phases->shared_until)
        width = SECOND;
    for (int i = 0; i < phases->ledger->meter_count; i++)
        width = MAX(width, phases->ledger->meters[i].info.update_us);
    phases->auto_phases.width = MAX(phases->auto_phases.width, MAX(width, NARROWEST_SAMPLE));
    auto_phases_add(&phases->auto_phases, time->from, time->to, &time->used, signals);
}

static void name_waiting(struct job_phases *phases)
{
    struct segment *waiting = &phases->waiting;
    bool is_shared = waiting->from < phases->shared_until;

    if (waiting->to == waiting->from)
        return;
    marked_book(&phases->marked, waiting,
                MAX(burst_resolution(phases->ledger, waiting->from), is_shared ? SECOND : 0));
    *waiting = (struct segment){0};
}

/* Takes all that the job's total has gained. */
static void book(struct job_phases *phases, int64_t from, int64_t to)
{
    struct segment time = {
        .from = from, .to = to, .used = usage_since(&phases->job->total, &phases->seen)};
    struct work cpu = cpu_work(phases, &time);
    double gpu_busy;

    usage_add(&phases->seen, &time.used);
    time.used.flops =
        work_book_interval(&phases->work, phases->ledger, phases->job, from, to, &cpu, &gpu_busy);
    detect(phases, &time, gpu_busy);
    if (phases->waiting.to == phases->waiting.from)
        phases->waiting = time;
    else
        segment_extend(&phases->waiting, &time);
    if (to > phases->shared_until || to - phases->waiting.from >= SECOND * 9 / 10)
        name_waiting(phases);
    for (int i = 0; i < GAUGE_COUNT; i++)
        series_forget(&phases->gauges[i], to);
}

static void booked(struct ledger_follower *follower, const struct booked_interval *interval)
{
    struct job_phases *phases = (struct job_phases *)follower;

    if (interval->from >= phases->job->start && interval->from < phases->job->end)
        book(phases, interval->from, interval->to);
}

/* The job's tallies may have been saved later than its phases. */
static void catch_up(struct job_phases *phases, const json_t *saved)
{
    int64_t from = MAX(jget_int(saved, "closed"), phases->job->start);
    int64_t to = MIN(phases->ledger->closed, phases->job->end);

    if (!jhas(saved, "seen") || from >= to)
        return;
    phases->seen = usage_restore(json_object_get(saved, "seen"));
    book(phases, from, to);
}

struct job_phases *job_phases_create(struct ledger *ledger, struct ledger_job *job, int64_t width,
                                     const json_t *saved)
{
    struct job_phases *phases = xcalloc(1, sizeof *phases);

    phases->follower = (struct ledger_follower){.next_cut = next_cut, .booked = booked};
    phases->ledger = ledger;
    phases->job = job;
    phases->width = width;
    phases->seen = usage_since(&job->total, &phases->seen);
    LIST_INSERT_HEAD(&ledger->followers, &phases->follower, link);
    auto_phases_init(&phases->auto_phases, WINDOW);
    marked_init(&phases->marked, MAX(job->start, ledger->closed));

    auto_phases_restore(&phases->auto_phases, json_object_get(saved, "detector"));
    marked_restore(&phases->marked, json_object_get(saved, "naming"));
    work_book_restore(&phases->work, json_object_get(saved, "work"));
    phases->waiting = segment_restore(json_object_get(saved, "waiting"));
    phases->shared_until = jget_int(saved, "shared_until");
    phases->longest_period = jget_int(saved, "longest_period");
    catch_up(phases, saved);
    return phases;
}

void job_phases_destroy(struct job_phases *phases)
{
    if (!phases)
        return;
    LIST_REMOVE(&phases->follower, link);
    for (int i = 0; i < GAUGE_COUNT; i++)
        series_clear(&phases->gauges[i]);
    auto_phases_clear(&phases->auto_phases);
    marked_clear(&phases->marked);
    work_book_clear(&phases->work);
    free(phases);
}

json_t *job_phases_save(struct job_phases *phases)
{
    return json_pack(
        "{so so so so sI so sI sI}", "detector", auto_phases_save(&phases->auto_phases), "naming",
        marked_save(&phases->marked), "work", work_book_save(&phases->work), "waiting",
        segment_save(&phases->waiting), "shared_until", (json_int_t)phases->shared_until, "seen",
        usage_save(&phases->seen, json_object()), "closed", (json_int_t)phases->ledger->closed,
        "longest_period", (json_int_t)phases->longest_period);
}

void job_phases_note(struct job_phases *phases, enum gauge gauge, int64_t at, double gain)
{
    struct series *series = &phases->gauges[gauge];
    bool is_known = gain >= 0 && gain < 1e20;

    series_add(series, at, series_at(series, NEVER) + (is_known ? llround(gain / GAUGE_UNIT) : 0),
               !is_known);
}

void job_phases_note_period(struct job_phases *phases, int64_t period)
{
    phases->longest_period = MAX(phases->longest_period, period);
}

void job_phases_mark(struct job_phases *phases, const struct mark *mark)
{
    if (marked_mark(&phases->marked, mark) && phases->shared_until != NEVER)
        burst_note_edge(&phases->burst, phases->marked.at);
    if (mark->kind == MARK_FLOPS && mark_declares(mark))
        work_book_declare(&phases->work, phases->job, mark->step, mark->amount, mark->text);
}

void job_phases_note_dropped(struct job_phases *phases, int64_t count)
{
    marked_note_dropped(&phases->marked, count);
}

void job_phases_begin_step(struct job_phases *phases, int64_t at, int32_t step, const char *phase)
{
    marked_begin_step(&phases->marked, at, step, phase);
}

void job_phases_end_step(struct job_phases *phases, int64_t at, int32_t step)
{
    marked_end_step(&phases->marked, at, step);
}

void job_phases_set_shared(struct job_phases *phases, int64_t now, bool is_shared)
{
    phases->shared_until = is_shared ? NEVER : MIN(phases->shared_until, now);
    phases->burst.is_on &= !is_shared;
}

int64_t job_phases_sample_due(struct job_phases *phases, int64_t sampled_at)
{
    return burst_due(&phases->burst, phases->ledger, sampled_at);
}

int64_t job_phases_unsettled_from(const struct job_phases *phases)
{
    return burst_unsettled_from(&phases->burst);
}

const char *job_phases_now(const struct job_phases *phases)
{
    const char *marked = marked_phase_now(&phases->marked);

    return marked ? marked : auto_phases_kind_now(&phases->auto_phases);
}

/* Appends items with the columns of part_stretches, and lets go of the phases. */
static void add_segments(json_t *items, json_t *found, int64_t width, int64_t wall_offset)
{
    json_t *list = NULL;

    for (EACH_ITEM(phase, found)) {
        jset_int(phase, "start_us", jget_int(phase, "start_us") + wall_offset);
        jset_int(phase, "end_us", jget_int(phase, "end_us") + wall_offset);
        if (INDEX_OF(phase) % SEGMENTS_IN_AN_ITEM == 0) {
            list = json_array();
            jappend_pack(items, "{sI sI so}", "from_us", (json_int_t)jget_int(phase, "start_us"),
                         "resolution_us", (json_int_t)width, "list", list);
        }
        json_array_append(list, phase);
    }
    json_decref(found);
}

json_t *job_phases_take(struct job_phases *phases, int64_t wall_offset, int64_t rest_step)
{
    struct auto_phases *auto_phases = &phases->auto_phases;
    json_t *segments = json_array();
    int64_t resolution = MAX(auto_phases->width, phases->longest_period);

    name_waiting(phases);
    add_segments(segments, auto_phases_take_settled(auto_phases), resolution, wall_offset);
    add_segments(segments, auto_phases_unsettled(auto_phases), resolution, wall_offset);
    return json_pack("{so so so so}", "stretches", segments, "phases",
                     marked_take_totals(&phases->marked, wall_offset), "spans",
                     time_shares_take_spans(&phases->marked.time_shares, wall_offset), "work",
                     work_book_take(&phases->work, phases->job, rest_step));
}
