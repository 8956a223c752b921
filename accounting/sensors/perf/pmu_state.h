/* pmu_state.h - what the files behind pmu.h share */
#ifndef SJOULE_PMU_STATE_H
#define SJOULE_PMU_STATE_H

#include "accounting/sensors/perf/pmu_group.h"

enum { CYCLES_TERM, INSTRUCTIONS_TERM };

/* The same group on every CPU. */
struct pmu_set {
    int size;
    int terms[PMU_GROUP_SIZE];
    struct pmu_group *groups;
};

struct pmu_total {
    bool is_refused; /* by the kernel */
    bool is_known;
    double value;

    /* While it is sampled, it grows with a base: the job's cycles, or else the time. */
    bool has_rate;
    bool had_turn;
    double rate;
    double reached;   /* the base, up to which `value` reaches */
    double peak_pace; /* of the base in its recent turns, for each microsecond */
};

/* A round gives one turn to each of the lasting sets, and sometimes one to a visitor. */
struct pmu_turns {
    struct pmu_set lasting[PMU_MOST_TERMS];
    int lasting_sets;
    struct pmu_set visitor; /* open only in its turn, which saves many descriptors */
    int next_term;          /* among the visitors */
    int room;               /* general counters that a turn may take */

    struct pmu_set *current; /* or NULL */
    struct pmu_group *marks; /* copies of the steady groups, read when the turn began */
    int64_t began, due;
    double seen_base; /* at the last read */
    int64_t seen_at;
    int place; /* in the round */
    int rounds;
    int starved; /* rounds in a row in which some set was */
    bool was_starved;
    uint32_t chance;
};

struct pmu {
    int root_fd, cgroup_fd;
    int *cpus, cpu_count;
    struct pmu_table table;
    struct pmu_total totals[PMU_MOST_TERMS];
    int counters; /* general ones that the watchdog leaves */
    int room;     /* those that one group may take */

    /* The table has the steady terms, then the other main ones, and then the visitors. */
    int steady_terms, main_terms;
    struct pmu_set steady[PMU_MOST_TERMS];
    int steady_sets;
    struct pmu_turns turns;

    int64_t *idle_us, *idle_before_us;
    bool knows_idle;
    bool was_read;
    double running_us;
    struct pmu_counts told;
};

/* pmu_set.c */

/* On every CPU or on none. Returns 0, or -1 with errno. */
int pmu_set_add(struct pmu *pmu, struct pmu_set *set, int term);
void pmu_set_close(const struct pmu *pmu, struct pmu_set *set);
/* The general counters that it takes. */
int pmu_set_counters(const struct pmu *pmu, const struct pmu_set *set);
bool pmu_set_has_room(const struct pmu *pmu, const struct pmu_set *set, int term, int room);
/* Adds the terms from `first` up to `end` to the last of `count` sets, and to further ones where
 * they do not fit. Returns the new count. */
int pmu_sets_fill(struct pmu *pmu, struct pmu_set *sets, int count, int first, int end, int room);
/* The other terms of its event are of no use without it. */
void pmu_refuse(struct pmu *pmu, int term);

/* pmu_turns.c */

/* `spare` is the general counters that the steady sets leave. */
void pmu_turns_open(struct pmu *pmu, int spare);
void pmu_turns_close(struct pmu *pmu);
/* Forgets the rates, and has the sampled totals go on from now. */
void pmu_turns_rebase(struct pmu *pmu, int64_t now);
/* Brings the sampled totals up to the steady ones. */
void pmu_turns_extend(struct pmu *pmu, int64_t now);

#endif
