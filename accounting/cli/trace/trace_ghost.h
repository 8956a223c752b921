/* trace_ghost.h - the ghost watch over one device's rows of a log */
#ifndef SJOULE_TRACE_GHOST_H
#define SJOULE_TRACE_GHOST_H

#include "accounting/formats/recording.h"
#include "accounting/ghost/detector.h"

/* Looks in a row that show work, or idle power at one level. */
struct stretch {
    struct gpu_look mean;
    long looks;
};

struct trace_ghost {
    struct gpu_watch watch;
    struct recorded last;
    json_t *anomalies; /* [{kind, start_s, end_s, excess_j, excess_w, floor_w}] */
    long left_out;     /* beyond the most that are kept */

    /* Where the floor has to be learnt, the log in brief, since its end may show a lower one. */
    bool is_unknown_model;
    bool looks_back;
    struct stretch *stretches;
    size_t stretch_count;
    size_t since_work; /* the first stretch after the last of work */
};

/* `floor_w` is NAN unless the user gave one. Either name may tell the model. */
void trace_ghost_init(struct trace_ghost *ghost, const char *name, const char *model,
                      double floor_w, int64_t settle);
void trace_ghost_add(struct trace_ghost *ghost, const struct recorded *row);
void trace_ghost_finish(struct trace_ghost *ghost);
/* NAN if none is known. */
double trace_ghost_floor(const struct trace_ghost *ghost);
/* "configured", "table", "learnt", or "unconfirmed" for one that only the log speaks for; or NULL.
 */
const char *trace_ghost_floor_source(const struct trace_ghost *ghost);
void trace_ghost_print(const struct trace_ghost *ghost);
void trace_ghost_release(struct trace_ghost *ghost);

#endif
