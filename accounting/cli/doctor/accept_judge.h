/* accept_judge.h - the verdicts on a trial's record. No I/O, and no clock.
 *
 * A record is JSON. Times are microseconds from its start, and what is not known is absent or null.
 *   idle, loaded  when each phase began, the window of it that counts, and the CPUs' busy share
 *   meters        each one's description, first fault, GPUs' busy share, and raw readings
 *   unused        the other sensors, with the reason
 *   clock         the mean clock in each half of each hold; the changes go down, up, down and so on
 *   perf          sjoule's own counts, and the share of time in which a user's events counted
 * It may come from a file, so nothing in it is trusted. */
#ifndef SJOULE_ACCEPT_JUDGE_H
#define SJOULE_ACCEPT_JUDGE_H

#include "common/errmsg.h"
#include "common/json.h"
#include "common/meter_info.h"

enum phase { PHASE_IDLE, PHASE_LOADED, PHASE_COUNT };
/* A reading is an array. */
enum { READING_AT, READING_UJ, READING_WATTS, READING_EPOCH, READING_STAMP };

/* The record's words. */
extern const char *const accept_components[COMPONENT_COUNT];
extern const struct accept_phase {
    const char *name;
    const char *gpu_busy;
} accept_phases[PHASE_COUNT];

/* Returns the report that `--json` prints. */
json_t *accept_judge(const json_t *record);

/* Prints that report as text. */
void accept_print(const json_t *report);

/* For the parts of the judge. */
enum outcome { OUTCOME_PASS, OUTCOME_NOT_CHECKED, OUTCOME_FAIL };

/* What a finding is about. */
struct topic {
    json_t *report;
    const char *back_end;
    const char *check;
    const char *meter; /* or NULL */
};

/* `fix` may be NULL. Meters of one back end with the same finding share it. */
void conclude(const struct topic *topic, enum outcome outcome, const char *fix, const char *fmt,
              ...) PRINTF_LIKE(4, 5);
/* A member of the record: NAN if it is absent. */
double recorded_figure(const json_t *object, const char *key);

void judge_meters(const json_t *record, json_t *report);
void judge_clock(const json_t *clock, json_t *report);
void judge_perf(const json_t *perf, json_t *report);

/* Watts, NAN if there are none, and how far sampling alone may have put them out. */
struct mean {
    double watts;
    double error_w;
};

struct level {
    struct mean counted;
    struct mean read;
    bool has_gap; /* the counter was reset, jumped or fell silent */
};

struct levels {
    bool has_counter;
    bool has_power;
    bool is_too_slow; /* for phases of this length */
    struct level phases[PHASE_COUNT];
};

void levels_find(const json_t *record, const json_t *meter, struct levels *levels);
/* The figure that sjoule would book. */
struct mean levels_mean(const struct levels *levels, enum phase phase);

#endif
