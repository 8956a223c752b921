/* pmu_events.h - which hardware events make up each count, on each processor */
#ifndef SJOULE_PMU_EVENTS_H
#define SJOULE_PMU_EVENTS_H

#include "accounting/sensors/perf/pmu.h"
#include "accounting/sensors/processor.h"

enum { PMU_MOST_TERMS = 24 };

/* A count is the weighted sum of its terms. */
struct pmu_term {
    enum pmu_event event;
    uint32_t type;
    uint64_t config;
    int weight;
    int counters; /* general ones that it takes: none if it has a fixed counter */
};

/* The terms are in the order of their events, so cycles and instructions come first. */
struct pmu_table {
    int counters; /* general ones, for each hardware thread */
    int count;
    struct pmu_term terms[PMU_MOST_TERMS];
};

void pmu_table_for(const struct processor *processor, struct pmu_table *table);

#endif
