/* window.h - the last two seconds or so that the ledger has booked to a node or a job */
#ifndef SJOULE_LIVE_WINDOW_H
#define SJOULE_LIVE_WINDOW_H

#include "accounting/ledger/ledger.h"

struct slice {
    struct tally used;
    struct gpu_tally *gpus; /* of which only the energies, span_us, told_us and busy_us count */
};

/* The slice that is being filled, and the two before it. All zeros is an empty window. */
struct window {
    struct slice filling;
    struct slice full[2];
    int gpu_count;
};

void window_clear(struct window *window);
/* A GPU's tally in the slice that is being filled. */
struct gpu_tally *window_gpu(struct window *window, int index);
/* A slice that stands alone is long enough to be the whole window. */
void window_close_slice(struct window *window, bool stands_alone);

/* How long the full slices last. */
int64_t window_span(const struct window *window);
/* Whether that is at least a second. Nothing shorter is ever told, because it could show a user
 * what a neighbour computes. */
bool window_is_ready(const struct window *window);
/* NAN unless it is ready, and every meter had readings. */
double window_watts(const struct window *window);
/* Adds power_w, source and scope if they are known, and gpus as [index, watts, busy_pct, source]
 * for each that is in the set. */
void window_describe(const struct window *window, const struct idset *gpus, json_t *reading);

#endif
