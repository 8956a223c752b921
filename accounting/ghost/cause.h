/* cause.h - what holds a GPU up, and which job left it so. docs/ghost.md gives the rules.
 * No I/O and no clock. */
#ifndef SJOULE_GHOST_CAUSE_H
#define SJOULE_GHOST_CAUSE_H

#include "accounting/ghost/detector.h"
#include "accounting/sensors/gpu/inspect.h"

enum cause { CAUSE_NONE, CAUSE_PROCESS, CAUSE_CORE_CLOCKS, CAUSE_MEMORY_CLOCKS, CAUSE_COUNT };

extern const char *const cause_names[CAUSE_COUNT];
enum cause cause_by_name(const char *name);

/* Both are ABSENT for no job. */
struct blamed_job {
    int64_t part;
    int64_t job_id;
};

extern const struct struct_member blamed_job_members[];

/* A job that holds or held the GPU. */
struct tenant {
    struct blamed_job job;
    int64_t uid;
    int64_t from;
    int64_t until; /* the present, while it runs */
};

/* The job that a cause was traced to. */
struct culprit {
    bool is_named;
    struct blamed_job job;
    int64_t pid;
    int64_t born;
};

/* Twice a MIG GPU's instances. A process is traced to its job at the first pause between jobs. */
enum { MOST_TENANTS = 14 };

/* All zeros is a GPU with no past. */
struct gpu_history {
    struct tenant tenants[MOST_TENANTS];
    size_t tenant_count;

    bool is_inspected; /* since a job last left it */
    struct gpu_inspection found;
    int64_t found_at;
    enum cause last_cause;
    int64_t cause_since; /* the last inspection without any cause, and the first with that one */
    int64_t cause_from;
    int64_t caused_by;    /* the job that is behind that cause had come before this time */
    int64_t awake_since;  /* the first with high clocks since the last without any cause; or 0 */
    int64_t idle_mem_mhz; /* 0 until it was seen at rest */
    struct culprit culprits[CAUSE_COUNT];

    /* The last ghost, if it had no cause and a job took the GPU from it. */
    int64_t interrupted_at; /* or 0 */
    struct blamed_job interrupted;
};

void cause_note_tenant(struct gpu_history *history, const struct tenant *tenant);
/* `at` is the time that it speaks of: a job's end, if it followed that at once. */
void cause_note_inspection(struct gpu_history *history, const struct gpu_inspection *found,
                           int64_t at, int64_t settle);
/* For a GPU that has no ghost and, by the last inspection, no cause. */
void cause_note_rest(struct gpu_history *history);
/* In each round of a ghost's episode, its last included, with that episode's job and cause. */
void cause_note_ghost(struct gpu_history *history, const struct gpu_watch *watch,
                      struct blamed_job job, enum cause cause);

/* By the last inspection. */
enum cause cause_found(const struct gpu_history *history);
/* Since when a process or locked clocks are known to have held it up, or 0. */
int64_t cause_known_since(const struct gpu_history *history);

/* The first goes by time alone. The second, once a ghost has a cause, knows better. */
struct blamed_job blame_by_time(const struct gpu_history *history, const struct gpu_watch *watch,
                                enum anomaly_kind kind);
struct blamed_job blame_by_cause(struct gpu_history *history, const struct episode *episode,
                                 int64_t settle);

/* As members of the GPU's object in the saved state. */
json_t *gpu_history_save(const struct gpu_history *history);
void gpu_history_restore(struct gpu_history *history, const json_t *saved);

#endif
