/* cause.h - what holds a GPU up, and which job left it so. docs/ghost.md gives the rules.
 * No I/O and no clock. All that it remembers is in the GPU's case, which outlasts a restart. */
#ifndef SJOULE_GHOST_CAUSE_H
#define SJOULE_GHOST_CAUSE_H

#include "accounting/ghost/detector.h"

/* A job that holds or held the GPU. */
struct tenant {
    int64_t part;
    int64_t job_id;
    int64_t uid;
    int64_t from;
    int64_t until; /* the present, while it runs */
};

void cause_note_tenant(json_t *gpu_case, const struct tenant *tenant);
/* `found` is from gpu_inspect(). */
void cause_note_inspection(json_t *gpu_case, json_t *found, int64_t now, int64_t settle);
/* For a GPU that has no job, no ghost and, by the last inspection, no cause. */
void cause_note_rest(json_t *gpu_case);
/* In each round of a ghost's episode, its last included. */
void cause_note_ghost(json_t *gpu_case, const json_t *episode_facts, const struct gpu_watch *watch);

/* By the last inspection: "process", "core clocks", "memory clocks" or NULL. */
const char *cause_found(const json_t *gpu_case);

/* These two set or remove an episode's "part" and "job_id". The first goes by time alone. The
 * second, once a ghost has a cause, knows better. */
void blame_by_time(json_t *episode_facts, const json_t *gpu_case, const struct gpu_watch *watch,
                   enum anomaly_kind kind);
void blame_by_cause(json_t *episode_facts, json_t *gpu_case, const struct episode *episode,
                    int64_t settle);

#endif
