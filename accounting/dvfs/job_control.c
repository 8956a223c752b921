#include "accounting/dvfs/job_control.h"

#include "common/log.h"
#include "common/util.h"

#include <stdlib.h>
#include <time.h>

/* A meter that gives only power shows a new frequency this late, and the ledger draws a line from
 * its reading before. Energy from that stretch would make a slot look like the one before it. */
#define SETTLING (120 * MILLISECOND)
/* A step that takes longer than this was stalled. */
#define LONGEST_STEP (200 * MILLISECOND)
#define SHORTEST_SETTLED (20 * MILLISECOND)

struct job_control {
    const struct ledger *ledger;
    const struct ledger_job *job;
    struct pmu *pmu;
    struct cpufreq *cpufreq;
    struct policy_setup setup;
    struct policy *policy; /* made at the first step */
    int64_t deadline;

    bool held;
    bool stopped;
    struct errmsg reason;
    int64_t due;
    int64_t settles_at; /* NEVER unless the meters want a reading before the next step */
    int khz;
    int64_t wall_offset;
    int64_t cpu_ns;

    /* At the last step. `stepped_at` is 0 after an interruption. */
    int64_t stepped_at;
    struct pmu_counts counts;

    /* Steps that the ledger has yet to reach, each with its Unix time as the value. One that
     * follows an interruption is after a gap. One that repeats a value ends a time of settling. */
    struct series boundaries;
    int64_t booked_until; /* the ledger's time of the last one reached */
    int64_t booked_wall;
    struct tally booked;
};

struct pmu *job_control_open_counters(int root_fd, const struct idset *cpus, const char *cgroup,
                                      struct errmsg *err)
{
    int list[IDSET_SIZE];
    struct pmu_target target = {root_fd, cgroup, list, 0};

    IDSET_EACH (cpu, cpus)
        list[target.cpu_count++] = cpu;
    return pmu_open(&target, err);
}

struct job_control *job_control_open(const struct job_control_setup *setup, struct errmsg *err)
{
    struct policy_setup policy = {
        .keep = setup->keep, .nodes = setup->nodes, .seed = setup->seed, .dry_run = setup->dry_run};
    struct cpufreq *cpufreq =
        cpufreq_open(setup->config, setup->cpus, setup->memory, setup->journal, &policy, err);

    if (!cpufreq)
        return NULL;

    struct job_control *job_control = xcalloc(1, sizeof *job_control);

    *job_control = (struct job_control){.ledger = setup->ledger,
                                        .job = setup->job,
                                        .pmu = setup->pmu,
                                        .cpufreq = cpufreq,
                                        .setup = policy,
                                        .deadline = NEVER,
                                        .settles_at = NEVER};
    return job_control;
}

void job_control_close(struct job_control *job_control)
{
    if (!job_control)
        return;
    job_control_stop(job_control, NULL, false);
    if (job_control->policy)
        policy_destroy(job_control->policy);
    cpufreq_close(job_control->cpufreq);
    series_clear(&job_control->boundaries);
    free(job_control);
}

int64_t job_control_due(const struct job_control *job_control)
{
    return job_control->held || job_control->stopped
               ? NEVER
               : MIN(job_control->due, job_control->settles_at);
}

static void return_to_full_speed(struct job_control *job_control)
{
    struct errmsg err;

    if (cpufreq_restore(job_control->cpufreq, &err) < 0)
        log_error("restoring CPU frequencies: %s", err.text);
}

static void interrupt(struct job_control *job_control)
{
    return_to_full_speed(job_control);
    if (job_control->policy)
        policy_interrupt(job_control->policy);
    job_control->khz = 0;
    job_control->stepped_at = 0;
    job_control->due = 0;
    job_control->settles_at = NEVER;
}

void job_control_hold(struct job_control *job_control, bool held)
{
    if (held && !job_control->held && !job_control->stopped)
        interrupt(job_control);
    job_control->held = held;
}

void job_control_set_deadline(struct job_control *job_control, int64_t unix_us)
{
    if (job_control->policy && unix_us != job_control->deadline)
        policy_set_deadline(job_control->policy, unix_us);
    job_control->deadline = unix_us;
}

void job_control_stop(struct job_control *job_control, const char *reason, bool give_way)
{
    if (job_control->stopped)
        return;
    job_control->stopped = true;
    if (reason)
        errmsg_set(&job_control->reason, "%s", reason);
    if (give_way)
        cpufreq_give_way(job_control->cpufreq);
    else
        return_to_full_speed(job_control);
}

static double gain(const struct pmu_counts *before, const struct pmu_counts *after,
                   enum pmu_event event)
{
    return before->known[event] && after->known[event] ? after->value[event] - before->value[event]
                                                       : -1;
}

static double gpu_busy(const struct job_control *job_control, int64_t from, int64_t to)
{
    const struct ledger *ledger = job_control->ledger;
    bool holds_all = idset_count(&job_control->job->gpus) == 0 && ledger->shape.gpus == 0;
    double sum = 0;
    int count = 0;

    for (int i = 0; i < ledger->gpu_count; i++) {
        const struct series *busy = &ledger->gpus[i].busy;
        int64_t since = MAX(from, ledger->closed);

        if ((holds_all || idset_next(&job_control->job->gpus, i) == i) && since < to &&
            series_knows(busy, since)) {
            sum += (double)(series_at(busy, to) - series_at(busy, since)) / (double)(to - since);
            count++;
        }
    }
    return count ? sum / count : -1;
}

static struct policy_sample take_sample(struct job_control *job_control, int64_t now)
{
    const struct pmu_counts before = job_control->counts;
    const struct pmu_counts *after = &job_control->counts;
    struct policy_sample sample = {now + job_control->wall_offset, -1, -1, -1, -1, -1, -1};

    pmu_read(job_control->pmu, now, &job_control->counts);
    if (!job_control->stepped_at)
        return sample;
    sample.cycles = gain(&before, after, PMU_CYCLES);
    sample.instructions = gain(&before, after, PMU_INSTRUCTIONS);
    sample.cache_misses = gain(&before, after, PMU_CACHE_MISSES);
    sample.flops = gain(&before, after, PMU_FLOPS);
    if (before.running_us >= 0 && after->running_us >= 0)
        sample.running_us = after->running_us - before.running_us;
    sample.gpu_busy = gpu_busy(job_control, job_control->stepped_at, now);
    return sample;
}

static int64_t thread_cpu_ns(void)
{
    struct timespec used;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000 * SECOND + used.tv_nsec;
}

static bool integrates_power(const struct ledger *ledger)
{
    for (int i = 0; i < ledger->meter_count; i++) {
        const struct point *last = series_last(&ledger->meters[i].energy);

        if (last && last->integrated)
            return true;
    }
    return false;
}

static void note_settled(struct job_control *job_control, int64_t now)
{
    job_control->settles_at = NEVER;
    if (job_control->due - now >= SHORTEST_SETTLED)
        series_add(&job_control->boundaries, now,
                   job_control->stepped_at + job_control->wall_offset, false);
}

void job_control_step(struct job_control *job_control, int64_t now, int64_t wall_offset)
{
    struct errmsg err;

    if (job_control_due(job_control) == NEVER)
        return;
    if (job_control->policy && wall_offset != job_control->wall_offset)
        interrupt(job_control);
    if (now >= job_control->settles_at)
        note_settled(job_control, now);
    if (now < job_control->due)
        return;

    int64_t began = thread_cpu_ns();

    job_control->wall_offset = wall_offset;
    if (!job_control->policy) {
        job_control->setup.start = now + wall_offset;
        job_control->policy = policy_create(&job_control->setup);
        if (job_control->deadline != NEVER)
            policy_set_deadline(job_control->policy, job_control->deadline);
    }

    struct policy_sample sample = take_sample(job_control, now);
    struct policy_order order = policy_update(job_control->policy, &sample);

    series_add(&job_control->boundaries, now, sample.at, !job_control->stepped_at);
    job_control->stepped_at = now;
    job_control->due = order.next_at == NEVER ? NEVER : order.next_at - wall_offset;
    job_control->settles_at = order.khz != job_control->khz && integrates_power(job_control->ledger)
                                  ? now + SETTLING
                                  : NEVER;
    if (!job_control->setup.dry_run && cpufreq_set(job_control->cpufreq, order.khz, &err) < 0) {
        log_error("%s", err.text);
        job_control_stop(job_control, "the kernel refused a change of frequency", false);
    }
    if (job_control->khz && mono_us() - now > LONGEST_STEP)
        policy_note_overstay(job_control->policy, job_control->khz,
                             (double)(mono_us() - now) / SECOND);
    job_control->khz = order.khz;
    job_control->cpu_ns += thread_cpu_ns() - began;
}

int64_t job_control_boundary(const struct job_control *job_control)
{
    return series_next_point(&job_control->boundaries, job_control->booked_until);
}

void job_control_note_closed(struct job_control *job_control)
{
    int64_t at = job_control_boundary(job_control);

    if (at > job_control->ledger->closed)
        return;

    const struct point *boundary = series_before(&job_control->boundaries, at);
    const struct tally *total = &job_control->job->total;
    const struct tally *before = &job_control->booked;
    int64_t slot_us = boundary->value - job_control->booked_wall;
    int64_t measured_us = at - job_control->booked_until;

    /* A model of load knows nothing of frequency, and a gap would pass for a saving. */
    if (!boundary->after_gap && slot_us > 0 && total->estimated_uj == before->estimated_uj &&
        total->covered_us - before->covered_us == measured_us)
        policy_note_energy(job_control->policy, job_control->booked_wall, boundary->value,
                           (double)(tally_total(total) - tally_total(before)) /
                               (double)measured_us * (double)slot_us / 1e6);
    job_control->booked_until = at;
    job_control->booked_wall = boundary->value;
    job_control->booked = *total;
    series_forget(&job_control->boundaries, at);
}

json_t *job_control_evidence(const struct job_control *job_control)
{
    json_t *evidence = job_control->policy ? policy_evidence(job_control->policy) : json_object();

    if (job_control->reason.text[0]) {
        jset_text(evidence, "reason", job_control->reason.text);
        jset_text(evidence, "stopped_by", job_control->reason.text);
    }
    json_object_set_new(evidence, "cpu_s", json_real((double)job_control->cpu_ns / 1e9));
    return evidence;
}

json_t *job_control_take_log(struct job_control *job_control)
{
    return job_control->policy ? policy_take_log(job_control->policy) : json_array();
}
