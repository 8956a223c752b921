#include "accounting/sensors/perf/pmu.h"

#include "accounting/sensors/perf/pmu_group.h"
#include "accounting/sensors/sysfs.h"
#include "common/clock.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TURN (2 * SECOND)
/* The kernel rotates groups every few milliseconds, so one that waits this long does not fit. */
#define LONGEST_WAIT (150 * MILLISECOND)

enum { CYCLES_TERM, INSTRUCTIONS_TERM };
enum { LOWEST_MHZ = 200 };

/* The same group on every CPU. */
struct set {
    int size;
    int terms[PMU_GROUP_SIZE];
    struct pmu_group *groups;
};

struct total {
    bool is_refused; /* by the kernel */
    bool is_known;
    double value;
    double per_cycle; /* in its last turn, if it takes turns */
    double cycles;    /* the job's, up to which `value` reaches */
};

struct pmu {
    int root_fd, cgroup_fd;
    int *cpus, cpu_count;
    struct pmu_table table;
    struct total totals[PMU_MOST_TERMS];
    int room; /* general counters that one group may take */

    int steady_terms; /* these come first in the table, and the rest take turns */
    struct set steady[PMU_MOST_TERMS];
    int steady_sets;

    struct set visitor;
    int spare, next_term;
    int64_t turn_ends;
    double turn_cycles, turn_values[PMU_GROUP_SIZE];

    int64_t *idle_us, *idle_before_us;
    bool knows_idle;
    double running_us;
    struct pmu_counts told;
};

static void close_set(const struct pmu *pmu, struct set *set)
{
    for (int i = 0; set->groups && i < pmu->cpu_count; i++)
        pmu_group_close(&set->groups[i]);
    free(set->groups);
    *set = (struct set){0};
}

/* On every CPU or on none. Returns 0, or -1 with errno. */
static int add_term(struct pmu *pmu, struct set *set, int term)
{
    if (!set->groups)
        set->groups = xcalloc((size_t)pmu->cpu_count, sizeof *set->groups);
    for (int i = 0; i < pmu->cpu_count; i++) {
        if (pmu_group_add(&set->groups[i], &pmu->table.terms[term], pmu->cgroup_fd, pmu->cpus[i]) ==
            0)
            continue;

        int cause = errno;

        while (i-- > 0)
            close(set->groups[i].fds[--set->groups[i].size]);
        errno = cause;
        return -1;
    }
    set->terms[set->size++] = term;
    return 0;
}

static bool has_room(const struct pmu *pmu, const struct set *set, int term, int room)
{
    for (int i = 0; i < set->size; i++)
        room -= pmu->table.terms[set->terms[i]].counters;
    return set->size < PMU_GROUP_SIZE && pmu->table.terms[term].counters <= room;
}

/* The other terms of its event are of no use without it. */
static void refuse(struct pmu *pmu, int term)
{
    for (int i = 0; i < pmu->table.count; i++)
        pmu->totals[i].is_refused |= pmu->table.terms[i].event == pmu->table.terms[term].event;
}

static void close_sets(struct pmu *pmu)
{
    close_set(pmu, &pmu->visitor);
    while (pmu->steady_sets > 0)
        close_set(pmu, &pmu->steady[--pmu->steady_sets]);
}

/* In one group if they fit. Otherwise in several, among which the kernel shares the time. Cycles
 * and instructions always stay together, so that their ratio is exact. */
static int open_steady(struct pmu *pmu)
{
    struct set *set = pmu->steady;

    pmu->steady_sets = 1;
    if (add_term(pmu, set, CYCLES_TERM) < 0 || add_term(pmu, set, INSTRUCTIONS_TERM) < 0)
        return -1;
    for (int term = INSTRUCTIONS_TERM + 1; term < pmu->steady_terms; term++) {
        if (pmu->totals[term].is_refused ||
            (has_room(pmu, set, term, pmu->room) && add_term(pmu, set, term) == 0))
            continue;
        if (add_term(pmu, set + 1, term) == 0) {
            set = &pmu->steady[pmu->steady_sets++];
        } else {
            close_set(pmu, set + 1);
            refuse(pmu, term);
        }
    }
    pmu->spare = pmu->steady_sets == 1 ? pmu->room : 0;
    for (int i = 0; i < set->size; i++)
        pmu->spare -= pmu->table.terms[set->terms[i]].counters;
    return 0;
}

/* A set is open only in its turn, which saves a descriptor for each other event on each CPU. */
static void start_turn(struct pmu *pmu, int64_t now)
{
    int choices = pmu->table.count - pmu->steady_terms;

    close_set(pmu, &pmu->visitor);
    pmu->turn_ends = now + TURN;
    pmu->turn_cycles = pmu->totals[CYCLES_TERM].value;
    memset(pmu->turn_values, 0, sizeof pmu->turn_values);
    for (int tried = 0; tried < choices; tried++) {
        int term = pmu->steady_terms + pmu->next_term;

        if (!has_room(pmu, &pmu->visitor, term, pmu->spare))
            break;
        if (!pmu->totals[term].is_refused && add_term(pmu, &pmu->visitor, term) < 0) {
            /* It may only be that it does not go with these others. */
            if (pmu->visitor.size > 0)
                break;
            refuse(pmu, term);
        }
        pmu->next_term = (pmu->next_term + 1) % choices;
    }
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
    while (pmu->table.terms[pmu->steady_terms].event <= PMU_FLOPS)
        pmu->steady_terms++;
    /* The watchdog holds a counter, and is on unless it is known to be off. */
    pmu->room = pmu->table.counters -
                !sysfs_text_is(target->root_fd, "proc/sys/kernel", "nmi_watchdog", "0");
    if (open_steady(pmu) < 0) {
        errmsg_set(err, "%s", explain(errno));
        pmu_close(pmu);
        return NULL;
    }
    pmu->knows_idle = cgroup_fd < 0;
    read_idle(pmu);
    return pmu;
}

struct pmu *pmu_open_on(int root_fd, const struct idset *cpus, const char *cgroup,
                        struct errmsg *err)
{
    int list[IDSET_SIZE];
    struct pmu_target target = {root_fd, cgroup, list, 0};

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
    pmu->turn_ends = 0;
    if (open_steady(pmu) == 0)
        return 0;
    close_sets(pmu);
    pmu->spare = 0;
    return -1;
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

static struct reading read_set(struct pmu *pmu, struct set *set)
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

/* Outside its turns, an event is taken to keep the rate for each cycle of its last turn. Its first
 * turn also stands for the time before. */
static void read_visitor(struct pmu *pmu)
{
    struct reading reading = read_set(pmu, &pmu->visitor);
    double cycles = pmu->totals[CYCLES_TERM].value;

    for (int i = 0; i < pmu->visitor.size; i++) {
        struct total *total = &pmu->totals[pmu->visitor.terms[i]];

        pmu->turn_values[i] += reading.values[i];
        if (reading.is_whole && cycles > pmu->turn_cycles) {
            total->per_cycle = pmu->turn_values[i] / (cycles - pmu->turn_cycles);
            total->is_known = true;
        }
    }
    for (int term = pmu->steady_terms; term < pmu->table.count; term++) {
        struct total *total = &pmu->totals[term];

        if (total->is_known) {
            total->value += total->per_cycle * (cycles - total->cycles);
            total->cycles = cycles;
        }
    }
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
            terms++;
            known += pmu->totals[i].is_known;
            sum += pmu->table.terms[i].weight * pmu->totals[i].value;
        }
        pmu->told.known[event] = terms > 0 && known == terms;
        if (pmu->told.known[event])
            pmu->told.value[event] = sum;
    }
    if (pmu->cgroup_fd < 0 && !pmu->knows_idle)
        pmu->told.running_us = -1;
    else if (pmu->told.known[PMU_CYCLES])
        pmu->told.running_us = pmu->running_us;
}

/* Something holds more counters than was reckoned with. */
static void use_smaller_groups(struct pmu *pmu)
{
    close_sets(pmu);
    pmu->room /= 2;
    if (open_steady(pmu) < 0) {
        close_sets(pmu);
        pmu->spare = 0;
    }
    read_idle(pmu);
}

void pmu_read(struct pmu *pmu, int64_t now, struct pmu_counts *counts)
{
    read_idle(pmu);

    bool is_stuck = read_steady(pmu);

    read_visitor(pmu);
    tell(pmu);
    if (is_stuck)
        use_smaller_groups(pmu);
    else if (now >= pmu->turn_ends)
        start_turn(pmu, now);
    *counts = pmu->told;
}
