/* change_points.h - find where the signals of a row of samples change. docs/phases.md has the
 * method. */
#ifndef SJOULE_CHANGE_POINTS_H
#define SJOULE_CHANGE_POINTS_H

#include "accounting/phases/segment.h"

/* Returns the number of segments, and stores the first cell of each and then `count` in `starts`.
 * Cells may be single samples, whose noise this sets, or many that are known to be alike. */
size_t find_change_points(struct segment *cells, size_t count, size_t *starts);

/* Levels spikes, and sets each single sample's noise as if it had no memory. Returns the number of
 * samples for which the sensor usually holds a value. */
size_t noise_judge(struct segment *cells, size_t count, enum signal signal);

/* Filtered or drifting noise does not average out so fast. If what the segments leave unexplained
 * shows that, this raises the samples' noise and returns true. Segment i begins at starts[i], and
 * starts[segments] is the number of cells. */
bool noise_allow_for_memory(struct segment *cells, const size_t *starts, size_t segments,
                            enum signal signal, size_t hold);

#endif
