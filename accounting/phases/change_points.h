/* change_points.h - find where the signals of a row of samples change. docs/phases.md has the
 * method. */
#ifndef SJOULE_CHANGE_POINTS_H
#define SJOULE_CHANGE_POINTS_H

#include "accounting/phases/segment.h"

/* Returns the number of segments, and stores the first cell of each and then `count` in `starts`.
 * Cells may be single samples, whose noise this sets, or many that are known to be alike. */
size_t find_change_points(struct segment *cells, size_t count, size_t *starts);

#endif
