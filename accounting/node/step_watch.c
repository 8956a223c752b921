/* step_watch.c - follow running steps between their hooks */
#include "accounting/node/jobs.h"

#include "common/parse.h"
#include "common/util.h"

#include <string.h>
#include <unistd.h>

#define USUAL_LOOK (1100 * MILLISECOND)
/* A slurmstepd that has just exited may have an event on its way. */
#define GONE_AFTER (500 * MILLISECOND)

/* Slurm gives a suspended job's cores to the next job at once, and freezes it only later.
 * A change is dated to the earliest moment at which it can have happened, so that a suspended job
 * pays nothing for the one that follows it. After a long time unwatched, that would let it off too
 * much, so only the coming or going of a job on its cores takes the date further back. */
static int64_t date_change(const struct jobs *jobs, const struct job *job, int64_t now,
                           int64_t delay, bool pauses)
{
    int64_t earliest = jobs->probed_at - delay;
    int64_t date = MAX(earliest, now - USUAL_LOOK - delay);
    int64_t last_end = 0;

    for (EACH_LINKED(other, &jobs->all)) {
        if (other == job || !other->held || !idset_meets(&other->held->cores, &job->held->cores))
            continue;
        if (pauses && other->held->start >= earliest)
            date = MIN(date, other->held->start);
        last_end = MAX(last_end, other->held->end);
    }
    return !pauses && last_end >= earliest ? MIN(date, last_end) : date;
}

static void watch_job(struct jobs *jobs, struct job *job, int64_t now)
{
    int seen[MOTION_GONE + 1] = {0};

    for (EACH_LINKED(step, &job->steps)) {
        if (step->held->end != NEVER)
            continue;

        enum motion motion = activity_read(&step->probe, &jobs->processes, now);

        seen[motion]++;
        if (step->probe.shrunk_mem_mb)
            job->held->mem_mb = MIN(job->held->mem_mb, step->probe.shrunk_mem_mb);
        if (motion != MOTION_GONE)
            ledger_note_cpu(step->held, now, step->probe.cpu_us);
        else if (!step->gone_since)
            step->gone_since = now;
        else if (now - step->gone_since >= GONE_AFTER)
            step_end(jobs, job, step, step->gone_since);
    }

    bool pauses = seen[MOTION_FROZEN] || !seen[MOTION_RUNNING];

    if (seen[MOTION_FROZEN] + seen[MOTION_RUNNING] + seen[MOTION_STOPPED] > 0 &&
        pauses != ledger_job_paused(job->held, NEVER)) {
        job->is_saved = false;
        ledger_pause_job(
            jobs->ledger, job->held,
            date_change(jobs, job, now, seen[MOTION_FROZEN] ? job->freeze_delay : 0, pauses),
            pauses);
    }
}

int64_t machine_cpu_us(void)
{
    enum { IDLE = 3, IO_WAIT = 4, STEAL = 7 };
    char text[256];
    const char *cursor = text + strlen("cpu");
    uint64_t busy = 0;
    uint64_t ticks;

    if (file_read("/proc/stat", text, sizeof text) < (ssize_t)strlen("cpu"))
        return 0;
    for (int field = 0; field < STEAL; field++) {
        cursor += strspn(cursor, " ");
        if (scan_u64(&cursor, &ticks) && field != IDLE && field != IO_WAIT)
            busy += ticks;
    }
    return (int64_t)busy * (SECOND / sysconf(_SC_CLK_TCK));
}

void jobs_watch(struct jobs *jobs, int64_t now)
{
    for (EACH_LINKED(job, &jobs->all)) {
        if (jobs->is_local && !TAILQ_EMPTY(&job->steps))
            ledger_note_cpu(TAILQ_FIRST(&job->steps)->held, now,
                            machine_cpu_us() - jobs->first_cpu_us);
        else if (job_is_running(job))
            watch_job(jobs, job, now);
    }
    jobs->probed_at = now;
}

int64_t jobs_hindsight(const struct jobs *jobs)
{
    int64_t delay = USUAL_FREEZE_DELAY;

    for (EACH_LINKED(job, &jobs->all)) {
        if (job_is_running(job))
            delay = MAX(delay, job->freeze_delay);
    }
    return delay + SECOND / 2;
}
