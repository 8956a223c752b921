/* noise.h - how much a signal varies where nothing changes, judged from samples that have steps */
#ifndef SJOULE_NOISE_H
#define SJOULE_NOISE_H

#include "accounting/phases/segment.h"

/* Levels spikes, and sets each single sample's noise as if it had no memory. Returns the number of
 * samples for which the sensor usually holds a value. */
size_t noise_judge(struct segment *cells, size_t count, enum signal signal);

/* Filtered or drifting noise does not average out so fast. If what the segments leave unexplained
 * shows that, this raises the samples' noise and returns true. Segment i begins at starts[i], and
 * starts[segments] is the number of cells. */
bool noise_allow_for_memory(struct segment *cells, const size_t *starts, size_t segments,
                            enum signal signal, size_t hold);

#endif
