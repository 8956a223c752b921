/* recording.h - one device's rows of a log, summed up as they come, in bounded memory */
#ifndef SJOULE_RECORDING_H
#define SJOULE_RECORDING_H

#include "accounting/ledger/sensor_response.h"

/* One row. What it lacks is NAN. */
struct recorded {
    int64_t at;
    double watts;
    double joules; /* cumulative */
    double gflops;
    double busy; /* utilisation, from 0 to 1 */
    double ipc;
    double mpki;
};

/* In seconds, joules and watts. What is not known is NAN. */
struct recording_summary {
    double duration_s;
    double energy_j;
    double coverage_pct;
    double counted_s;    /* covered by the counter */
    double integrated_s; /* covered by power readings */
    double mean_w;       /* over the time that is covered */
    double peak_w;       /* the highest reading, or a counter's highest second */
    double gflop_per_j;
    struct update_interval update;
    int64_t gaps;
    int64_t stalls;     /* short pauses of the logger, bridged by the readings around them */
    double bridged_s;   /* their time, which is a part of integrated_s */
    double estimated_j; /* their energy, which is a part of energy_j */
    int64_t counter_falls;
    bool too_large;      /* over a gigawatt-hour, and so not summed to the end */
    bool not_cumulative; /* the counter falls too often to be one */
};

struct recording;

/* With marks, which must outlive it, it also keeps the readings between them. */
struct recording *recording_create(const struct marks *marks);
void recording_destroy(struct recording *recording);

/* Times may be negative, but must not fall. Of the rows with one time, the first counts. */
void recording_add(struct recording *recording, const struct recorded *values);
/* Once, after the last row. */
struct recording_summary recording_finish(struct recording *recording);
/* Once, after that: as auto_phases_finish(), with all energy as other_uj. */
json_t *recording_phases(struct recording *recording);
/* After recording_finish(), if there are marks. */
struct response recording_response(const struct recording *recording);

#endif
