#include "accounting/node/pace.h"

#include "common/util.h"

#include <math.h>
#include <stdlib.h>

/* With the time that it must be steady, a job is then so old that its timeline has steps of 8 s. */
#define OLD_JOB (33 * MINUTE)
/* An empty node learns its idle power first, and shows whether a job has left a ghost. */
#define LONG_EMPTY (3 * MINUTE)
#define STEADY_FOR (2 * MINUTE)
/* Dense samples are compared over about a sparse period too, so that noise counts the same. */
#define SHORTEST_LOOK (SPARSE_PERIOD - 2 * SPARSE_LAG)
/* Each is less than the change that begins an automatic phase. */
#define STEADY_SHARE 0.05
#define STEADY_WATTS 1.0
#define STEADY_CORES 0.05
#define STEADY_GPU_BUSY 0.1
/* Within this part of those bounds, a new live reading can wait for the next sample. */
#define UNCHANGED 0.08

/* A total that grows, when the node began to be steady and at the last look. */
struct pace_level {
    struct point first;
    struct point last;
    double rate; /* up to the last look */
};

struct look {
    struct pace *pace;
    size_t count;
    bool is_steady;
    bool is_unchanged;
};

void pace_reset(struct pace *pace)
{
    free(pace->levels);
    *pace = (struct pace){0};
}

static bool jobs_allow(const struct ledger *ledger, int64_t now)
{
    for (EACH_LINKED(job, &ledger->jobs)) {
        /* A suspended job can be resumed at any moment, and no hook tells of that. */
        if (job->end != NEVER || now - job->start < OLD_JOB || job->interval ||
            ledger_job_paused(job, NEVER))
            return false;
    }
    return !TAILQ_EMPTY(&ledger->jobs) || now - ledger->empty_since >= LONG_EMPTY;
}

/* Only a counter that works, and is up to date, loses nothing between two readings. */
static bool meters_allow(const struct ledger *ledger, int64_t now)
{
    for (EACH_OF(meter, ledger->meters, ledger->meter_count)) {
        const struct point *last = series_last(&meter->energy);

        if (!meter->info.estimated &&
            (!last || last->at < now - SPARSE_LAG || last->after_gap || last->integrated ||
             meter->doubt.reason[0] || counter_safe_gap(&meter->info) / 4 < SPARSE_PERIOD))
            return false;
    }
    return true;
}

static double rate_between(const struct point *from, const struct point *to)
{
    return (double)(to->value - from->value) / (double)MAX(to->at - from->at, 1);
}

/* Compares a total's rate since the last look with its mean before that. */
static void compare(struct look *look, const struct point *total, double slack)
{
    struct pace *pace = look->pace;

    if (look->count == pace->count) {
        pace->levels = xgrow(pace->levels, pace->count, sizeof *pace->levels);
        pace->levels[pace->count++] = (struct pace_level){*total, *total, 0};
    }

    struct pace_level *level = &pace->levels[look->count++];
    double mean = rate_between(&level->first, &level->last);
    double rate = rate_between(&level->last, total);
    double bound = MAX(STEADY_SHARE * mean, slack);

    if (level->last.at > level->first.at && fabs(rate - mean) > bound)
        look->is_steady = false;
    if (fabs(rate - level->rate) > UNCHANGED * bound)
        look->is_unchanged = false;
    level->last = *total;
    level->rate = rate;
}

static bool is_steady(struct pace *pace, const struct ledger *ledger, int64_t now)
{
    struct look look = {pace, 0, true, pace->is_sparse};
    size_t known = pace->count;

    for (EACH_OF(meter, ledger->meters, ledger->meter_count)) {
        if (!meter->info.estimated)
            compare(&look, series_last(&meter->energy), STEADY_WATTS);
    }
    for (EACH_OF(gpu, ledger->gpus, ledger->gpu_count)) {
        if (gpu->busy.count > 0)
            compare(&look, series_last(&gpu->busy), STEADY_GPU_BUSY);
    }
    for (EACH_LINKED(job, &ledger->jobs)) {
        struct point cpu = {.at = now};

        for (EACH_LINKED(step, &job->steps))
            cpu.value += series_at(&step->cpu, NEVER);
        compare(&look, &cpu, STEADY_CORES);
    }
    pace->is_unchanged = look.is_unchanged;
    return look.is_steady && (known == 0 || look.count == known);
}

void pace_follow(struct pace *pace, const struct ledger *ledger, int64_t now)
{
    bool looks = pace->is_sparse || now - pace->looked_at >= SHORTEST_LOOK;

    if (!jobs_allow(ledger, now) || !meters_allow(ledger, now) ||
        (looks && !is_steady(pace, ledger, now))) {
        pace_reset(pace);
    } else if (looks) {
        pace->steady_since = pace->steady_since ? pace->steady_since : now;
        pace->looked_at = now;
        pace->is_sparse = now - pace->steady_since >= STEADY_FOR;
    }
}
