#include "accounting/ledger/progress.h"

#include "accounting/ledger/snapshot.h"
#include "common/util.h"

#include <inttypes.h>
#include <stdlib.h>

/* One text of numbers costs a fraction of what a JSON value for each would. */
struct numbers {
    FILE *out;      /* to write them, or NULL */
    const char *in; /* to read them */
};

static void pass(struct numbers *numbers, int64_t *value)
{
    char *end;

    if (numbers->out) {
        fprintf(numbers->out, "%" PRId64 " ", *value);
        return;
    }
    *value = strtoll(numbers->in, &end, 10);
    numbers->in = end;
}

static void pass_tally(struct numbers *numbers, struct tally *tally)
{
    int64_t known = tally->known;
    int64_t *const values[] = {&known,
                               &tally->shared_uj,
                               &tally->estimated_uj,
                               &tally->parts_uj,
                               &tally->integrated_uj,
                               &tally->span_us,
                               &tally->covered_us,
                               &tally->suspended_us};

    for (size_t i = 0; i < COUNT_OF(values); i++)
        pass(numbers, values[i]);
    tally->known = (unsigned)known;
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        if (tally->known & 1U << i)
            pass(numbers, &tally->uj[i]);
    }
}

static void pass_last_point(struct numbers *numbers, struct series *series)
{
    const struct point *last = series_last(series);
    struct point point = last ? *last : (struct point){0};

    pass(numbers, &point.at);
    pass(numbers, &point.value);
    if (point.at > (last ? last->at : 0))
        series_add(series, point.at, point.value, false);
}

static void pass_job(struct numbers *numbers, struct ledger_job *job)
{
    pass(numbers, &job->gpus_idle_us);
    pass(numbers, &job->gpus_told_from);
    pass(numbers, &job->timeline.finest_us);
    pass_tally(numbers, &job->tally);
    pass_tally(numbers, &job->rest);
    pass_tally(numbers, &job->total);
    for (EACH_LINKED(step, &job->steps)) {
        pass_tally(numbers, &step->tally);
        pass_last_point(numbers, &step->cpu);
    }
}

json_t *progress_save(struct ledger_job *job)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    struct numbers numbers = {.out = open_memstream(&text, &size)};

    pass_job(&numbers, job);
    fclose(numbers.out);
    return json_pack("[sos]", text, snapshot_gpu_tallies(job), job->doubt);
}

void progress_restore(struct ledger_job *job, const json_t *saved, int64_t from, int64_t to)
{
    const struct tally before = job->total;
    int64_t uj[COMPONENT_COUNT];

    pass_job(&(struct numbers){.in = jat_text(saved, 0)}, job);
    restore_gpu_tallies(job, json_array_get(saved, 1));
    format_into(job->doubt, sizeof job->doubt, "%s", jat_text(saved, 2));
    for (int i = 0; i < COMPONENT_COUNT; i++)
        uj[i] = job->total.uj[i] - before.uj[i];
    if (job->total.covered_us > before.covered_us ||
        tally_total(&job->total) > tally_total(&before))
        timeline_add(&job->timeline, MAX(from, job->start) - job->start,
                     MIN(to, job->end) - job->start, uj);
}
