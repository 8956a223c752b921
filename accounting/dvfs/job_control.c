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

struct governor {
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

struct pmu *governor_open_counters(int root_fd, const struct idset *cpus, const char *cgroup,
                                   struct errmsg *err)
{
    int list[IDSET_SIZE];
    struct pmu_target target = {root_fd, cgroup, list, 0};

    IDSET_EACH (cpu, cpus)
        list[target.cpu_count++] = cpu;
    return pmu_open(&target, err);
}

struct governor *governor_open(const struct governor_setup *setup, struct errmsg *err)
{
    struct policy_setup policy = {
        .keep = setup->keep, .nodes = setup->nodes, .seed = setup->seed, .dry_run = setup->dry_run};
    struct cpufreq *cpufreq =
        cpufreq_open(setup->config, setup->cpus, setup->memory, setup->journal, &policy, err);

    if (!cpufreq)
        return NULL;

    struct governor *governor = xcalloc(1, sizeof *governor);

    *governor = (struct governor){.ledger = setup->ledger,
                                  .job = setup->job,
                                  .pmu = setup->pmu,
                                  .cpufreq = cpufreq,
                                  .setup = policy,
                                  .deadline = NEVER,
                                  .settles_at = NEVER};
    return governor;
}

void governor_close(struct governor *governor)
{
    if (!governor)
        return;
    governor_stop(governor, NULL, false);
    if (governor->policy)
        policy_destroy(governor->policy);
    cpufreq_close(governor->cpufreq);
    series_clear(&governor->boundaries);
    free(governor);
}

int64_t governor_due(const struct governor *governor)
{
    return governor->held || governor->stopped ? NEVER : MIN(governor->due, governor->settles_at);
}

static void return_to_full_speed(struct governor *governor)
{
    struct errmsg err;

    if (cpufreq_restore(governor->cpufreq, &err) < 0)
        log_error("restoring CPU frequencies: %s", err.text);
}

static void interrupt(struct governor *governor)
{
    return_to_full_speed(governor);
    if (governor->policy)
        policy_interrupt(governor->policy);
    governor->khz = 0;
    governor->stepped_at = 0;
    governor->due = 0;
    governor->settles_at = NEVER;
}

void governor_hold(struct governor *governor, bool held)
{
    if (held && !governor->held && !governor->stopped)
        interrupt(governor);
    governor->held = held;
}

void governor_set_deadline(struct governor *governor, int64_t unix_us)
{
    if (governor->policy && unix_us != governor->deadline)
        policy_set_deadline(governor->policy, unix_us);
    governor->deadline = unix_us;
}

void governor_stop(struct governor *governor, const char *reason, bool give_way)
{
    if (governor->stopped)
        return;
    governor->stopped = true;
    if (reason)
        errmsg_set(&governor->reason, "%s", reason);
    if (give_way)
        cpufreq_give_way(governor->cpufreq);
    else
        return_to_full_speed(governor);
}

static double gain(const struct pmu_counts *before, const struct pmu_counts *after,
                   enum pmu_event event)
{
    return before->known[event] && after->known[event] ? after->value[event] - before->value[event]
                                                       : -1;
}

static double gpu_busy(const struct governor *governor, int64_t from, int64_t to)
{
    const struct ledger *ledger = governor->ledger;
    bool holds_all = idset_count(&governor->job->gpus) == 0 && ledger->shape.gpus == 0;
    double sum = 0;
    int count = 0;

    for (int i = 0; i < ledger->gpu_count; i++) {
        const struct series *busy = &ledger->gpus[i].busy;
        int64_t since = MAX(from, ledger->closed);

        if ((holds_all || idset_next(&governor->job->gpus, i) == i) && since < to &&
            series_knows(busy, since)) {
            sum += (double)(series_at(busy, to) - series_at(busy, since)) / (double)(to - since);
            count++;
        }
    }
    return count ? sum / count : -1;
}

static struct policy_sample take_sample(struct governor *governor, int64_t now)
{
    const struct pmu_counts before = governor->counts;
    const struct pmu_counts *after = &governor->counts;
    struct policy_sample sample = {now + governor->wall_offset, -1, -1, -1, -1, -1, -1};

    pmu_read(governor->pmu, now, &governor->counts);
    if (!governor->stepped_at)
        return sample;
    sample.cycles = gain(&before, after, PMU_CYCLES);
    sample.instructions = gain(&before, after, PMU_INSTRUCTIONS);
    sample.cache_misses = gain(&before, after, PMU_CACHE_MISSES);
    sample.flops = gain(&before, after, PMU_FLOPS);
    if (before.running_us >= 0 && after->running_us >= 0)
        sample.running_us = after->running_us - before.running_us;
    sample.gpu_busy = gpu_busy(governor, governor->stepped_at, now);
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

static void note_settled(struct governor *governor, int64_t now)
{
    governor->settles_at = NEVER;
    if (governor->due - now >= SHORTEST_SETTLED)
        series_add(&governor->boundaries, now, governor->stepped_at + governor->wall_offset, false);
}

void governor_step(struct governor *governor, int64_t now, int64_t wall_offset)
{
    struct errmsg err;

    if (governor_due(governor) == NEVER)
        return;
    if (governor->policy && wall_offset != governor->wall_offset)
        interrupt(governor);
    if (now >= governor->settles_at)
        note_settled(governor, now);
    if (now < governor->due)
        return;

    int64_t began = thread_cpu_ns();

    governor->wall_offset = wall_offset;
    if (!governor->policy) {
        governor->setup.start = now + wall_offset;
        governor->policy = policy_create(&governor->setup);
        if (governor->deadline != NEVER)
            policy_set_deadline(governor->policy, governor->deadline);
    }

    struct policy_sample sample = take_sample(governor, now);
    struct policy_order order = policy_update(governor->policy, &sample);

    series_add(&governor->boundaries, now, sample.at, !governor->stepped_at);
    governor->stepped_at = now;
    governor->due = order.next_at == NEVER ? NEVER : order.next_at - wall_offset;
    governor->settles_at =
        order.khz != governor->khz && integrates_power(governor->ledger) ? now + SETTLING : NEVER;
    if (!governor->setup.dry_run && cpufreq_set(governor->cpufreq, order.khz, &err) < 0) {
        log_error("%s", err.text);
        governor_stop(governor, "the kernel refused a change of frequency", false);
    }
    if (governor->khz && mono_us() - now > LONGEST_STEP)
        policy_note_overstay(governor->policy, governor->khz, (double)(mono_us() - now) / SECOND);
    governor->khz = order.khz;
    governor->cpu_ns += thread_cpu_ns() - began;
}

int64_t governor_boundary(const struct governor *governor)
{
    return series_next_point(&governor->boundaries, governor->booked_until);
}

void governor_note_closed(struct governor *governor)
{
    int64_t at = governor_boundary(governor);

    if (at > governor->ledger->closed)
        return;

    const struct point *boundary = series_before(&governor->boundaries, at);
    const struct tally *total = &governor->job->total;
    const struct tally *before = &governor->booked;
    int64_t slot_us = boundary->value - governor->booked_wall;
    int64_t measured_us = at - governor->booked_until;

    /* A model of load knows nothing of frequency, and a gap would pass for a saving. */
    if (!boundary->after_gap && slot_us > 0 && total->estimated_uj == before->estimated_uj &&
        total->covered_us - before->covered_us == measured_us)
        policy_note_energy(governor->policy, governor->booked_wall, boundary->value,
                           (double)(tally_total(total) - tally_total(before)) /
                               (double)measured_us * (double)slot_us / 1e6);
    governor->booked_until = at;
    governor->booked_wall = boundary->value;
    governor->booked = *total;
    series_forget(&governor->boundaries, at);
}

json_t *governor_evidence(const struct governor *governor)
{
    json_t *evidence = governor->policy ? policy_evidence(governor->policy) : json_object();

    if (governor->reason.text[0]) {
        jset_text(evidence, "reason", governor->reason.text);
        jset_text(evidence, "stopped_by", governor->reason.text);
    }
    json_object_set_new(evidence, "cpu_s", json_real((double)governor->cpu_ns / 1e9));
    return evidence;
}

json_t *governor_take_log(struct governor *governor)
{
    return governor->policy ? policy_take_log(governor->policy) : json_array();
}
