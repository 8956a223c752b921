/* pmu_set.c - pack events into groups that fit the counters, and open each on every CPU */
#include "accounting/sensors/perf/pmu_state.h"

#include "common/util.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

int pmu_set_add(struct pmu *pmu, struct pmu_set *set, int term)
{
    if (!set->groups)
        set->groups = xcalloc((size_t)pmu->cpu_count, sizeof *set->groups);
    for (int i = 0; i < pmu->cpu_count; i++) {
        struct pmu_group *group = &set->groups[i];

        group->waits = term >= pmu->steady_terms;
        if (pmu_group_add(group, &pmu->table.terms[term], pmu->cgroup_fd, pmu->cpus[i]) == 0)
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

void pmu_set_close(const struct pmu *pmu, struct pmu_set *set)
{
    for (int i = 0; set->groups && i < pmu->cpu_count; i++)
        pmu_group_close(&set->groups[i]);
    free(set->groups);
    *set = (struct pmu_set){0};
}

int pmu_set_counters(const struct pmu *pmu, const struct pmu_set *set)
{
    int counters = 0;

    for (int i = 0; i < set->size; i++)
        counters += pmu->table.terms[set->terms[i]].counters;
    return counters;
}

bool pmu_set_has_room(const struct pmu *pmu, const struct pmu_set *set, int term, int room)
{
    return set->size < PMU_GROUP_SIZE &&
           pmu_set_counters(pmu, set) + pmu->table.terms[term].counters <= room;
}

int pmu_sets_fill(struct pmu *pmu, struct pmu_set *sets, int count, int first, int end, int room)
{
    for (int term = first; term < end; term++) {
        if (pmu->totals[term].is_refused ||
            (count > 0 && pmu_set_has_room(pmu, &sets[count - 1], term, room) &&
             pmu_set_add(pmu, &sets[count - 1], term) == 0))
            continue;
        if (pmu_set_add(pmu, &sets[count], term) == 0) {
            count++;
        } else {
            pmu_set_close(pmu, &sets[count]);
            pmu_refuse(pmu, term);
        }
    }
    return count;
}

void pmu_refuse(struct pmu *pmu, int term)
{
    for (int i = 0; i < pmu->table.count; i++)
        pmu->totals[i].is_refused |= pmu->table.terms[i].event == pmu->table.terms[term].event;
}
