/* apportion.h - split an integer by weights, with nothing lost to rounding */
#ifndef SJOULE_APPORTION_H
#define SJOULE_APPORTION_H

#include <stddef.h>
#include <stdint.h>

/* Adds to each shares[i] its part of amount. The parts add up to amount, and a weight of 0 gets 0.
 * If no weight is positive, the last share gets it all. */
void apportion(int64_t amount, const double *weights, size_t count, int64_t *shares);

#endif
