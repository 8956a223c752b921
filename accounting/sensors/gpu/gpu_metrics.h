/* gpu_metrics.h - decode amdgpu's binary table, versions 1.3 to 1.9 */
#ifndef SJOULE_GPU_METRICS_H
#define SJOULE_GPU_METRICS_H

#include "common/errmsg.h"
#include "common/meter_info.h"

#include <stddef.h>

enum { GPU_METRICS_ROOM = 8192 };

/* Fills in what the table has, which for the second die of a card is only the activity.
 * Version 1.9 does not say how many partitions the card has, so the caller does.
 * Fails with errno ENOTSUP for a version that it does not know, and EBADMSG for a damaged table. */
int gpu_metrics_decode(const unsigned char *table, size_t size, int partitions,
                       struct reading *reading, struct errmsg *err);

/* Whether the table's energy field is a counter of 64 bits on this PCI device. */
bool gpu_metrics_counts_energy(const unsigned char *table, size_t size, unsigned device);

/* Whether this is the table of a GPU inside a desktop or laptop processor. */
bool gpu_metrics_is_integrated(const unsigned char *table, size_t size);

#endif
