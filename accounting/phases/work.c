#include "accounting/phases/work.h"

#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define A_MOMENT (2 * SECOND)

static const char *const keys[WORK_FIGURES] = {
    "cpu_flops",    "gpu_flops", "fp64",         "fp32",     "fp16",          "cpu_us",
    "cpu_blind_us", "gpu_us",    "gpu_blind_us", "declared", "cpu_sampled_us"};

void work_book_clear(struct work_book *book)
{
    free(book->steps);
    *book = (struct work_book){0};
}

static void add(struct work_book *book, int64_t label, const struct work *work, double share)
{
    size_t place = 0;

    while (place < book->count && book->steps[place].label != label)
        place++;
    if (place == book->count) {
        book->steps = xrealloc(book->steps, ++book->count, sizeof *book->steps);
        book->steps[place] = (struct step_work){.label = label};
    }

    struct work *sum = &book->steps[place].work;

    for (int i = 0; i < WORK_FIGURES; i++)
        sum->of[i] += share * work->of[i];
    if (work->precision[0] && strcmp(sum->precision, work->precision) != 0)
        format_into(sum->precision, sizeof sum->precision, "%s",
                    sum->precision[0] ? "mixed" : work->precision);
    book->knows_some |= work->of[WORK_CPU_US] + work->of[WORK_GPU_US] + work->of[WORK_DECLARED] > 0;
}

double gain_between(const struct series *series, int64_t from, int64_t to)
{
    const struct point *last = series_last(series);

    if (!series_knows(series, from) && !(last && from >= last->at && to - last->at < A_MOMENT))
        return NAN;
    return (double)(series_at(series, to) - series_at(series, from));
}

bool work_may_use_gpu(const struct ledger *ledger, const struct ledger_job *job, int index)
{
    return idset_next(&job->gpus, index) == index ||
           (index < ledger->gpu_count &&
            (ledger->shape.gpus == 0 || ledger_job_fills_node(ledger, job)));
}

static bool has_gpu_to_itself(const struct ledger *ledger, const struct ledger_job *job, int index,
                              int64_t at)
{
    for (EACH_LINKED(other, &ledger->jobs)) {
        if (other != job && other->start <= at && at < other->end &&
            !ledger_job_paused(other, at) && work_may_use_gpu(ledger, other, index))
            return false;
    }
    return true;
}

/* A collector that starts with the job first hears from a GPU a moment later. */
static double busy_between(const struct ledger_gpu *gpu, int64_t from, int64_t to)
{
    int64_t first = gpu->busy.count ? gpu->busy.points->at : from;

    if (from < first && first - from < A_MOMENT)
        return (double)(series_at(&gpu->busy, to) - series_at(&gpu->busy, from));
    return gain_between(&gpu->busy, from, to);
}

/* A GPU that does not tell its activity may be at work all the time. */
static struct work gpu_work(const struct ledger_gpu *gpu, bool is_own, int64_t from, int64_t to)
{
    double busy_us = busy_between(gpu, from, to);
    struct work work = {.of[WORK_GPU_US] = busy_us};

    for (int i = 0; i < PRECISION_COUNT; i++) {
        work.of[WORK_FP64 + i] = 1e6 * gain_between(&gpu->mflop[i], from, to);
        work.of[WORK_GPU_FLOPS] += work.of[WORK_FP64 + i];
    }
    if (is_own && !isnan(busy_us + work.of[WORK_GPU_FLOPS]))
        return work;
    return (struct work){.of[WORK_GPU_BLIND_US] = isnan(busy_us) ? (double)(to - from) : busy_us};
}

/* A step's claim on a GPU, or for -1 on the job's CPU work. */
static double claim_of(const struct ledger_step *step, int gpu, int64_t from, int64_t to)
{
    if (from < step->start || from >= step->end)
        return 0;
    if (gpu >= 0)
        return idset_next(&step->gpus, gpu) == gpu;
    return (double)(series_at(&step->cpu, to) - series_at(&step->cpu, from));
}

static void share_out(struct work_book *book, const struct ledger_job *job, const struct work *work,
                      int gpu, int64_t from, int64_t to)
{
    double whole = 0;

    for (EACH_LINKED(step, &job->steps))
        whole += claim_of(step, gpu, from, to);
    for (EACH_LINKED(step, &job->steps)) {
        if (claim_of(step, gpu, from, to) > 0)
            add(book, step->label, work, claim_of(step, gpu, from, to) / whole);
    }
    if (!(whole > 0))
        add(book, NO_STEP, work, 1);
}

/* As a Cray node's meters show GPUs whose own driver cannot be asked. */
static bool has_only_gpu_meters(const struct ledger *ledger)
{
    return ledger->gpu_count == 0 && ledger->shape.gpus == 0 &&
           ledger_units_below(ledger, COMPONENT_GPU, IDSET_SIZE) > 0;
}

double work_book_interval(struct work_book *book, const struct ledger *ledger,
                          const struct ledger_job *job, int64_t from, int64_t to,
                          const struct work *cpu, double *gpu_busy)
{
    double flops = cpu->of[WORK_CPU_FLOPS];
    double busy_us = 0;
    int gpus = 0;

    share_out(book, job, cpu, -1, from, to);
    if (has_only_gpu_meters(ledger))
        share_out(book, job, &(struct work){.of[WORK_GPU_BLIND_US] = (double)(to - from)}, -1, from,
                  to);
    for (int i = 0; i < MIN(MAX(ledger->gpu_count, ledger->shape.gpus), (int)MOST_GPUS); i++) {
        if (!work_may_use_gpu(ledger, job, i))
            continue;

        struct work work =
            gpu_work(&ledger->gpus[i], has_gpu_to_itself(ledger, job, i, from), from, to);

        /* The ledger has judged whether the work of a job's first moments is the last job's. */
        if (from < job->gpus_told_from && job->gpu_tallies[i].busy_us == 0)
            work = (struct work){.of = {0}};
        share_out(book, job, &work, i, from, to);
        flops += work.of[WORK_GPU_FLOPS];
        busy_us = fmax(busy_us, busy_between(&ledger->gpus[i], from, to));
        gpus += !isnan(busy_between(&ledger->gpus[i], from, to));
    }
    *gpu_busy = gpus ? busy_us / (double)(to - from) : NAN;
    return flops;
}

static const struct ledger_step *step_labelled(const struct ledger_job *job, int64_t label)
{
    for (EACH_LINKED(step, &job->steps)) {
        if (step->label == label)
            return step;
    }
    return NULL;
}

void work_book_declare(struct work_book *book, const struct ledger_job *job, int64_t step,
                       double flops, const char *precision)
{
    static const char *const known[] = {"FP64", "FP32", "TF32", "FP16", "BF16", "FP8", "FP4"};
    struct work work = {.of[WORK_DECLARED] = flops};

    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcasecmp(precision, known[i]) == 0)
            format_into(work.precision, sizeof work.precision, "%s", known[i]);
    }
    add(book, step_labelled(job, step) ? step : NO_STEP, &work, 1);
}

static json_t *describe(const struct work *work, int64_t step)
{
    json_t *item = json_pack("{sI}", "step", (json_int_t)step);

    for (int i = 0; i < WORK_FIGURES; i++)
        jset_real(item, keys[i], round(work->of[i]));
    jset_text(item, "declared_precision", work->precision[0] ? work->precision : NULL);
    return item;
}

json_t *work_book_take(struct work_book *book, const struct ledger_job *job, int64_t rest_step)
{
    struct work_book taken = *book;
    json_t *list = json_array();

    *book = (struct work_book){.knows_some = taken.knows_some};
    for (size_t i = 0; i < taken.count; i++) {
        int64_t label = taken.steps[i].label;
        const struct work *work = &taken.steps[i].work;

        /* Unseen work waits, so that it counts against whatever becomes known later. */
        if (!taken.knows_some)
            add(book, step_labelled(job, label) ? label : NO_STEP, work, 1);
        else
            json_array_append_new(list, describe(work, label == NO_STEP ? rest_step : label));
    }
    work_book_clear(&taken);
    return list;
}

json_t *work_book_save(const struct work_book *book)
{
    json_t *steps = json_array();

    for (size_t i = 0; i < book->count; i++)
        json_array_append_new(steps, describe(&book->steps[i].work, book->steps[i].label));
    return json_pack("{so sb}", "steps", steps, "knows_some", book->knows_some);
}

static void add_described(struct work_book *book, const json_t *items, bool as_one)
{
    for (EACH_ITEM(item, items)) {
        struct work work = {.precision = ""};

        for (int i = 0; i < WORK_FIGURES; i++)
            work.of[i] = jget_number(item, keys[i]);
        format_into(work.precision, sizeof work.precision, "%s",
                    text_or(item, "declared_precision", ""));
        add(book, as_one ? NO_STEP : jget_int(item, "step"), &work, 1);
    }
}

void work_book_restore(struct work_book *book, const json_t *saved)
{
    add_described(book, json_object_get(saved, "steps"), false);
    book->knows_some = jget_bool(saved, "knows_some");
}

const char *work_source(const json_t *gains, int64_t elapsed_us, double *flops)
{
    struct work_book book = {0};

    add_described(&book, gains, true);

    const struct work sum = book.count ? book.steps->work : (struct work){.precision = ""};
    const double *of = sum.of;

    work_book_clear(&book);
    *flops = of[WORK_DECLARED] > 0 ? of[WORK_DECLARED] : of[WORK_CPU_FLOPS] + of[WORK_GPU_FLOPS];
    if (of[WORK_DECLARED] > 0)
        return "declared";
    if (of[WORK_GPU_BLIND_US] > 0.1 * of[WORK_GPU_US] ||
        (of[WORK_CPU_BLIND_US] > 0.1 * of[WORK_CPU_US] &&
         of[WORK_GPU_US] < 0.1 * (double)elapsed_us))
        return NULL;
    if (of[WORK_GPU_US] > 0 || of[WORK_CPU_SAMPLED_US] > 0)
        return "estimated";
    return of[WORK_CPU_US] > 0 ? "counted" : NULL;
}
