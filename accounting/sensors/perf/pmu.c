#include "accounting/sensors/perf/pmu.h"

#include "accounting/sensors/perf/pmu_state.h"
#include "accounting/sensors/sysfs.h"
#include "common/clock.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The kernel rotates groups every few milliseconds, so one that waits this long does not fit. */
#define LONGEST_WAIT (150 * MILLISECOND)

enum { LOWEST_MHZ = 200 };

static void close_sets(struct pmu *pmu)
{
    pmu_turns_close(pmu);
    while (pmu->steady_sets > 0)
        pmu_set_close(pmu, &pmu->steady[--pmu->steady_sets]);
}

/* The steady terms go in one group if they fit. Otherwise they go in several, among which the
 * kernel shares the time. Cycles and instructions always stay together, so that their ratio is
 * exact. Returns 0, or -1 with errno. */
static int open_sets(struct pmu *pmu)
{
    if (pmu->steady_terms > 0) {
        pmu->steady_sets = 1;
        if (pmu_set_add(pmu, pmu->steady, CYCLES_TERM) < 0 ||
            pmu_set_add(pmu, pmu->steady, INSTRUCTIONS_TERM) < 0) {
            int cause = errno;

            close_sets(pmu);
            errno = cause;
            return -1;
        }
        pmu->steady_sets =
            pmu_sets_fill(pmu, pmu->steady, 1, INSTRUCTIONS_TERM + 1, pmu->steady_terms, pmu->room);
    }
    pmu_turns_open(pmu, pmu->steady_sets > 1 ? 0 : pmu->room - pmu_set_counters(pmu, pmu->steady));
    return 0;
}

static int steady_terms_for(const struct pmu *pmu, enum pmu_need need)
{
    if (need == PMU_NEED_NOTHING)
        return 0;
    return need == PMU_NEED_PROGRESS ? pmu->main_terms : INSTRUCTIONS_TERM + 1;
}

static void read_idle(struct pmu *pmu)
{
    memcpy(pmu->idle_before_us, pmu->idle_us, (size_t)pmu->cpu_count * sizeof *pmu->idle_us);
    pmu->knows_idle =
        pmu->knows_idle && processor_idle_us(pmu->root_fd, pmu->cpus, pmu->cpu_count, pmu->idle_us);
}

static const char *explain(int cause)
{
    if (cause == EACCES || cause == EPERM)
        return "the performance counters need more privileges";
    if (cause == EMFILE || cause == ENFILE)
        return "too few file descriptors for the performance counters";
    if (cause == EBUSY)
        return "another tool holds the performance counters";
    return "this node has no performance counters";
}

struct pmu *pmu_open(const struct pmu_target *target, struct errmsg *err)
{
    int cgroup_fd = target->cgroup ? open(target->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

    if (target->cpu_count < 1 || (target->cgroup && cgroup_fd < 0)) {
        errmsg_set(err, "the job's %s",
                   target->cpu_count < 1 ? "CPUs are not known" : "cgroup is gone");
        if (cgroup_fd >= 0)
            close(cgroup_fd);
        return NULL;
    }

    struct pmu *pmu = xcalloc(1, sizeof *pmu);
    size_t cpus = (size_t)target->cpu_count;
    struct processor processor;

    pmu->root_fd = fcntl(target->root_fd, F_DUPFD_CLOEXEC, 0);
    pmu->cgroup_fd = cgroup_fd;
    pmu->cpu_count = target->cpu_count;
    pmu->cpus = memcpy(xcalloc(cpus, sizeof *pmu->cpus), target->cpus, cpus * sizeof *pmu->cpus);
    pmu->idle_us = xcalloc(cpus, sizeof *pmu->idle_us);
    pmu->idle_before_us = xcalloc(cpus, sizeof *pmu->idle_us);

    processor_describe(target->root_fd, &processor);
    pmu_table_for(&processor, &pmu->table);
    while (pmu->table.terms[pmu->main_terms].event <= PMU_FLOPS)
        pmu->main_terms++;
    pmu->steady_terms = steady_terms_for(pmu, target->need);
    /* The watchdog holds a counter, and is on unless it is known to be off. */
    pmu->counters = pmu->table.counters -
                    !sysfs_text_is(target->root_fd, "proc/sys/kernel", "nmi_watchdog", "0");
    pmu->room = pmu->counters;
    if (open_sets(pmu) < 0) {
        errmsg_set(err, "%s", explain(errno));
        pmu_close(pmu);
        return NULL;
    }
    pmu->knows_idle = cgroup_fd < 0;
    read_idle(pmu);
    return pmu;
}

struct pmu *pmu_open_on(int root_fd, const struct idset *cpus, const char *cgroup,
                        enum pmu_need need, struct errmsg *err)
{
    int list[IDSET_SIZE];
    struct pmu_target target = {root_fd, cgroup, list, 0, need};

    IDSET_EACH (cpu, cpus)
        list[target.cpu_count++] = cpu;
    return pmu_open(&target, err);
}

void pmu_close(struct pmu *pmu)
{
    close_sets(pmu);
    if (pmu->cgroup_fd >= 0)
        close(pmu->cgroup_fd);
    if (pmu->root_fd >= 0)
        close(pmu->root_fd);
    free(pmu->cpus);
    free(pmu->idle_us);
    free(pmu->idle_before_us);
    free(pmu);
}

int pmu_follow(struct pmu *pmu, const char *cgroup)
{
    int fd = open(cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        return -1;
    close_sets(pmu);
    close(pmu->cgroup_fd);
    pmu->cgroup_fd = fd;
    return open_sets(pmu);
}

/* A cgroup's counters are enabled only while it runs, but a CPU's also while it idles. Idle time
 * comes in ticks: taking it away is exact for a busy CPU, and the cycles bound an idle one. */
static void add_running_time(struct pmu *pmu, int index, const struct pmu_gain *gain)
{
    double busy_us = gain->enabled_us;

    if (gain->is_starved) {
        pmu->idle_us[index] = pmu->idle_before_us[index];
        return;
    }
    if (pmu->knows_idle) {
        busy_us -= (double)(pmu->idle_us[index] - pmu->idle_before_us[index]);
        busy_us = MIN(MAX(busy_us, 0.0), gain->values[CYCLES_TERM] / LOWEST_MHZ);
    }
    pmu->running_us += busy_us;
}

struct reading {
    bool is_whole; /* no more than a tenth of the time is still to be scaled for */
    bool is_stuck;
    double values[PMU_GROUP_SIZE];
};

static struct reading read_set(struct pmu *pmu, struct pmu_set *set)
{
    struct reading reading = {0};
    double enabled_us = 0, starved_us = 0;

    for (int i = 0; set->size > 0 && i < pmu->cpu_count; i++) {
        struct pmu_gain gain;

        pmu_group_read(&set->groups[i], &gain);
        enabled_us += gain.enabled_us;
        starved_us += gain.is_starved ? gain.enabled_us : 0;
        reading.is_stuck |= gain.is_starved && gain.enabled_us >= LONGEST_WAIT;
        for (int member = 0; member < set->size; member++)
            reading.values[member] += gain.values[member];
        if (set == pmu->steady)
            add_running_time(pmu, i, &gain);
    }
    reading.is_whole = starved_us <= enabled_us / 10;
    return reading;
}

/* Returns whether a group is stuck that could be smaller. */
static bool read_steady(struct pmu *pmu)
{
    bool is_stuck = false;

    for (int term = 0; term < pmu->steady_terms; term++)
        pmu->totals[term].is_known = false;
    for (EACH_OF(set, pmu->steady, pmu->steady_sets)) {
        struct reading reading = read_set(pmu, set);

        for (int i = 0; i < set->size; i++) {
            pmu->totals[set->terms[i]].value += reading.values[i];
            pmu->totals[set->terms[i]].is_known = reading.is_whole;
        }
        is_stuck |= reading.is_stuck && set->size > (set == pmu->steady ? 2 : 1);
    }
    return is_stuck;
}

/* What is not known keeps its last value, so that callers' differences lose nothing. */
static void tell(struct pmu *pmu)
{
    for (int event = 0; event < PMU_EVENT_COUNT; event++) {
        int terms = 0, known = 0;
        double sum = 0;

        for (int i = 0; i < pmu->table.count; i++) {
            if ((int)pmu->table.terms[i].event != event)
                continue;
            pmu->told.is_sampled[event] = i >= pmu->steady_terms;
            terms++;
            known += pmu->totals[i].is_known;
            sum += pmu->table.terms[i].weight * pmu->totals[i].value;
        }
        pmu->told.known[event] = terms > 0 && known == terms;
        if (pmu->told.known[event])
            pmu->told.value[event] = sum;
    }
    if (pmu->steady_terms == 0 || (pmu->cgroup_fd < 0 && !pmu->knows_idle))
        pmu->told.running_us = -1;
    else if (pmu->told.known[PMU_CYCLES])
        pmu->told.running_us = pmu->running_us;
}

static void reopen(struct pmu *pmu)
{
    close_sets(pmu);
    open_sets(pmu); /* after a failure, nothing is known */
    read_idle(pmu);
}

void pmu_read(struct pmu *pmu, int64_t now, struct pmu_counts *counts)
{
    read_idle(pmu);

    bool is_stuck = read_steady(pmu);

    pmu_turns_extend(pmu, now);
    pmu->was_read = true;
    tell(pmu);
    /* Something holds more counters than was reckoned with. */
    if (is_stuck) {
        pmu->room /= 2;
        reopen(pmu);
    }
    *counts = pmu->told;
}

void pmu_set_need(struct pmu *pmu, enum pmu_need need, int64_t now)
{
    struct pmu_counts counts;

    if (steady_terms_for(pmu, need) == pmu->steady_terms)
        return;
    pmu_read(pmu, now, &counts);
    pmu->steady_terms = steady_terms_for(pmu, need);
    pmu->room = pmu->counters;
    pmu_turns_rebase(pmu, now);
    reopen(pmu);
}
