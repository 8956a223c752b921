/* detector.h - find a GPU that draws power for nothing. docs/ghost.md gives the rules.
 * No I/O and no clock: the collector and `sjoule trace` feed it alike. */
#ifndef SJOULE_GHOST_DETECTOR_H
#define SJOULE_GHOST_DETECTOR_H

#include "accounting/ledger/floor.h"
#include "common/clock.h"
#include "common/json.h"

#define DEFAULT_SETTLE MINUTE

enum anomaly_kind {
    ANOMALY_GHOST,  /* above its floor, though no job is using it */
    ANOMALY_DESYNC, /* at the power of a load, while utilisation reads zero */
    ANOMALY_KINDS,
};

/* Best first. */
enum floor_source { FLOOR_CONFIGURED, FLOOR_LEARNT, FLOOR_FLEET, FLOOR_TABLE, FLOOR_UNKNOWN };

extern const char *const anomaly_names[ANOMALY_KINDS];
extern const char *const floor_source_names[FLOOR_UNKNOWN];

enum episode_state {
    EPISODE_NONE,
    EPISODE_SETTLING, /* above the floor, but not yet for long enough */
    EPISODE_OPEN,
    EPISODE_ENDED, /* the owner takes it and calls episode_clear(); until then no other begins */
};

enum ending {
    ENDED_BY_ITSELF,
    ENDED_BY_JOB,
    ENDED_BY_WORK,
    ENDED_UNREADABLE,
    ENDED_BY_OTHER_CAUSE
};

struct episode {
    enum episode_state state;
    enum ending ending;
    int64_t start;
    int64_t until;   /* the last time that it was seen to hold */
    int64_t left_by; /* the job that left the GPU so had come before this time */
    int64_t excess_uj;
    int64_t counted_us;
    double floor_w;
    enum floor_source floor_source;
    double last_w;
};

/* One look at a GPU: the mean over an interval, or a single reading with from == to. */
struct gpu_look {
    int64_t from;
    int64_t to;
    double watts; /* negative: unreadable */
    double busy;  /* from 0 to 1; negative where the GPU does not tell */
    bool allocated;
    double level_w; /* where so short an interval's watts are mostly noise, a longer mean; else 0 */
    bool is_early;  /* the next sample came late, so its watts may be those of a later job */
};

/* All zeros, with `settle` set, is a GPU of which nothing is known. */
struct gpu_watch {
    int64_t settle;
    bool counts_gaps;               /* the time between two looks has the mean of their excess */
    double floors_w[FLOOR_UNKNOWN]; /* 0 where there is none; the learnt one is `own`'s */
    bool suspect;                   /* something holds it up, so that it must not teach its floor */
    int64_t cause_since; /* a process or locked clocks are known to be there since then; or 0 */
    int64_t opened_at; /* when its youngest process began; 0 for none, NEVER if it does not tell */

    int64_t taken_at;  /* when jobs began to hold it without a break */
    int64_t used_at;   /* when it last worked or was open, unless it has been at its floor since */
    bool is_inherited; /* it was above its floor when it was taken, and has not been used since */
    struct floor own;
    int64_t idle_from; /* it has been idle, long enough to have cooled, since this time */
    int64_t looked_at;
    int64_t low_at; /* when it was last within the margin of its floor, allocated or not */
    struct episode episodes[ANOMALY_KINDS];
};

/* The idle power of a model of GPU from a shipped table, or 0. Any spelling of its name will do. */
double gpu_table_floor(const char *model);

/* 0 if there is none. */
double gpu_watch_floor(const struct gpu_watch *watch, enum floor_source *source);
/* Whether its floor is one that it has learnt, and that no other is there to check. */
bool gpu_watch_floor_is_unchecked(const struct gpu_watch *watch);
void gpu_watch_look(struct gpu_watch *watch, const struct gpu_look *look);
void episode_clear(struct episode *episode);

json_t *gpu_watch_save(const struct gpu_watch *watch);
void gpu_watch_restore(struct gpu_watch *watch, const json_t *saved);

#endif
