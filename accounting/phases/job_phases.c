#include "accounting/phases/job_phases.h"

#include "accounting/phases/automatic.h"
#include "accounting/phases/burst.h"
#include "accounting/phases/marked.h"
#include "accounting/phases/work.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>

/* CPU time and GPUs' activity are read no more often. */
#define NARROWEST_SAMPLE (100 * MILLISECOND)
/* Gauges count in thousands, which keeps a year of FLOPs within an integer. */
#define GAUGE_UNIT 1e3

enum { WINDOW = 128, STRETCHES_IN_AN_ITEM = 64 };

struct phasing {
    struct job_follower follower; /* comes first, so that it leads back here */
    const struct ledger *ledger;
    struct ledger_job *job;
    int64_t width;
    int64_t shared_until;
    struct series gauges[GAUGE_COUNT];
    struct burst burst;

    struct usage seen;      /* the job's total */
    struct stretch waiting; /* booked, and not yet given to the names */
    struct detector detector;
    struct naming naming;
    struct work_book work;
};

static int64_t next_cut(const struct job_follower *follower, int64_t after)
{
    const struct phasing *phasing = (const struct phasing *)follower;

    return after < phasing->shared_until ? NEVER : slices_next_edge(&phasing->naming.slices, after);
}

static double gain_of(const struct phasing *phasing, enum gauge gauge, const struct stretch *time)
{
    return GAUGE_UNIT * gain_between(&phasing->gauges[gauge], time->from, time->to);
}

static double cpu_time(const struct ledger_job *job, const struct stretch *time)
{
    const struct ledger_step *step;
    int64_t cpu_us = 0;

    TAILQ_FOREACH (step, &job->steps, link)
        cpu_us += series_at(&step->cpu, time->to) - series_at(&step->cpu, time->from);
    return (double)cpu_us;
}

static struct work cpu_work(const struct phasing *phasing, const struct stretch *time)
{
    double flops = gain_of(phasing, GAUGE_FLOPS, time);
    struct work work = {.precision = ""};

    work.of[isnan(flops) ? WORK_CPU_BLIND_US : WORK_CPU_US] = cpu_time(phasing->job, time);
    if (!isnan(flops)) {
        work.of[WORK_CPU_FLOPS] = flops;
        work.of[WORK_FP64] = fmax(gain_of(phasing, GAUGE_FP64, time), 0);
        work.of[WORK_FP32] = fmax(gain_of(phasing, GAUGE_FP32, time), 0);
    }
    return work;
}

static void detect(struct phasing *phasing, const struct stretch *time, double gpu_busy)
{
    double length = (double)(time->to - time->from);
    double cores = cpu_time(phasing->job, time) / length;
    /* The counters of cores that hardly run are noise. */
    double instructions = cores < 0.05 ? NAN : gain_of(phasing, GAUGE_INSTRUCTIONS, time);
    double io = gain_of(phasing, GAUGE_IO_US, time) / length;
    const double signals[SIGNAL_COUNT] = {
        [SIGNAL_POWER] = (double)time->used.covered_us >= 0.9 * length
                             ? (double)usage_total(&time->used) / length
                             : NAN,
        [SIGNAL_IPC] = instructions / gain_of(phasing, GAUGE_CYCLES, time),
        [SIGNAL_MPKI] = 1e3 * gain_of(phasing, GAUGE_MISSES, time) / instructions,
        [SIGNAL_GPU] = gpu_busy,
        [SIGNAL_CPU] = MIN(cores, 1),
        [SIGNAL_IO] = io > 1 ? 1 : io,
    };
    int64_t width = phasing->width ? phasing->width : phasing->job->timeline.finest_us;

    if (time->from < phasing->shared_until)
        width = SECOND;
    for (int i = 0; i < phasing->ledger->meter_count; i++)
        width = MAX(width, phasing->ledger->meters[i].info.update_us);
    phasing->detector.width = MAX(phasing->detector.width, MAX(width, NARROWEST_SAMPLE));
    detector_add(&phasing->detector, time->from, time->to, &time->used, signals);
}

static void name_waiting(struct phasing *phasing)
{
    struct stretch *waiting = &phasing->waiting;
    bool is_shared = waiting->from < phasing->shared_until;

    if (waiting->to == waiting->from)
        return;
    naming_book(&phasing->naming, waiting,
                MAX(burst_resolution(phasing->ledger, waiting->from), is_shared ? SECOND : 0));
    *waiting = (struct stretch){0};
}

static void booked(struct job_follower *follower, int64_t from, int64_t to)
{
    struct phasing *phasing = (struct phasing *)follower;
    struct stretch time = {
        .from = from, .to = to, .used = usage_since(&phasing->job->total, &phasing->seen)};
    struct work cpu = cpu_work(phasing, &time);
    double gpu_busy;

    usage_add(&phasing->seen, &time.used);
    time.used.flops = work_book_interval(&phasing->work, phasing->ledger, phasing->job, from, to,
                                         &cpu, &gpu_busy);
    detect(phasing, &time, gpu_busy);
    if (phasing->waiting.to == phasing->waiting.from)
        phasing->waiting = time;
    else
        stretch_extend(&phasing->waiting, &time);
    if (to > phasing->shared_until || to - phasing->waiting.from >= SECOND * 9 / 10)
        name_waiting(phasing);
    for (int i = 0; i < GAUGE_COUNT; i++)
        series_forget(&phasing->gauges[i], to);
}

struct phasing *phasing_create(const struct ledger *ledger, struct ledger_job *job, int64_t width,
                               const json_t *saved)
{
    struct phasing *phasing = xcalloc(1, sizeof *phasing);

    phasing->follower = (struct job_follower){next_cut, booked};
    phasing->ledger = ledger;
    phasing->job = job;
    phasing->width = width;
    phasing->seen = usage_since(&job->total, &phasing->seen);
    job->follower = &phasing->follower;
    detector_init(&phasing->detector, WINDOW);
    naming_init(&phasing->naming, MAX(job->start, ledger->closed));

    detector_restore(&phasing->detector, json_object_get(saved, "detector"));
    naming_restore(&phasing->naming, json_object_get(saved, "naming"));
    work_book_restore(&phasing->work, json_object_get(saved, "work"));
    phasing->waiting = stretch_restore(json_object_get(saved, "waiting"));
    phasing->shared_until = jget_int(saved, "shared_until");
    return phasing;
}

void phasing_destroy(struct phasing *phasing)
{
    if (!phasing)
        return;
    phasing->job->follower = NULL;
    for (int i = 0; i < GAUGE_COUNT; i++)
        series_clear(&phasing->gauges[i]);
    detector_clear(&phasing->detector);
    naming_clear(&phasing->naming);
    work_book_clear(&phasing->work);
    free(phasing);
}

json_t *phasing_save(struct phasing *phasing)
{
    return json_pack("{so so so so sI}", "detector", detector_save(&phasing->detector), "naming",
                     naming_save(&phasing->naming), "work", work_book_save(&phasing->work),
                     "waiting", stretch_save(&phasing->waiting), "shared_until",
                     (json_int_t)phasing->shared_until);
}

void phasing_note(struct phasing *phasing, enum gauge gauge, int64_t at, double gain)
{
    struct series *series = &phasing->gauges[gauge];
    bool is_known = gain >= 0 && gain < 1e20;

    series_add(series, at, series_at(series, NEVER) + (is_known ? llround(gain / GAUGE_UNIT) : 0),
               !is_known);
}

void phasing_mark(struct phasing *phasing, const struct mark *mark)
{
    if (naming_mark(&phasing->naming, mark) && phasing->shared_until != NEVER)
        burst_note_edge(&phasing->burst, phasing->naming.at);
    if (mark->kind == MARK_FLOPS && mark_declares(mark))
        work_book_declare(&phasing->work, phasing->job, mark->step, mark->amount, mark->text);
}

void phasing_note_dropped(struct phasing *phasing, int64_t count)
{
    naming_note_dropped(&phasing->naming, count);
}

void phasing_begin_step(struct phasing *phasing, int64_t at, int32_t step, const char *phase)
{
    naming_begin_step(&phasing->naming, at, step, phase);
}

void phasing_end_step(struct phasing *phasing, int64_t at, int32_t step)
{
    naming_end_step(&phasing->naming, at, step);
}

void phasing_set_shared(struct phasing *phasing, int64_t now, bool is_shared)
{
    phasing->shared_until = is_shared ? NEVER : MIN(phasing->shared_until, now);
    phasing->burst.is_on &= !is_shared;
}

int64_t phasing_sample_due(struct phasing *phasing, int64_t sampled_at)
{
    return burst_due(&phasing->burst, phasing->ledger, sampled_at);
}

int64_t phasing_unsettled_from(const struct phasing *phasing)
{
    return burst_unsettled_from(&phasing->burst);
}

/* Appends items with the columns of part_stretches, and lets go of the phases. */
static void add_stretches(json_t *items, json_t *phases, int64_t width, int64_t wall_offset)
{
    json_t *list = NULL;
    json_t *phase;
    size_t index;

    json_array_foreach (phases, index, phase) {
        jset_int(phase, "start_us", jget_int(phase, "start_us") + wall_offset);
        jset_int(phase, "end_us", jget_int(phase, "end_us") + wall_offset);
        if (index % STRETCHES_IN_AN_ITEM == 0) {
            list = json_array();
            json_array_append_new(
                items, json_pack("{sI sI so}", "from_us", (json_int_t)jget_int(phase, "start_us"),
                                 "resolution_us", (json_int_t)width, "list", list));
        }
        json_array_append(list, phase);
    }
    json_decref(phases);
}

json_t *phasing_take(struct phasing *phasing, int64_t wall_offset, int64_t rest_step)
{
    struct detector *detector = &phasing->detector;
    json_t *stretches = json_array();

    name_waiting(phasing);
    add_stretches(stretches, detector_take_settled(detector), detector->width, wall_offset);
    add_stretches(stretches, detector_unsettled(detector), detector->width, wall_offset);
    return json_pack("{so so so so}", "stretches", stretches, "phases",
                     naming_take_totals(&phasing->naming, wall_offset), "spans",
                     slices_take_spans(&phasing->naming.slices, wall_offset), "work",
                     work_book_take(&phasing->work, phasing->job, rest_step));
}
