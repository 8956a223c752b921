/* updates.h - how often a sensor shows a new value, from any number of reads in fixed memory */
#ifndef SJOULE_UPDATES_H
#define SJOULE_UPDATES_H

#include <stdbool.h>
#include <stdint.h>

enum { UPDATE_BINS_PER_OCTAVE = 12, UPDATE_BINS = 36 * UPDATE_BINS_PER_OCTAVE };

/* All zeros has seen no read. */
struct updates {
    int64_t reads;
    int64_t changes;
    double value;
    int64_t read_at;
    int64_t changed_at;
    /* The times between changes, by their logarithm. */
    struct {
        int64_t count;
        int64_t time;
        int64_t poll; /* the time between the two reads around each change */
    } bins[UPDATE_BINS];
};

struct update_interval {
    double seconds; /* NAN if the value changed too seldom to tell */
    bool at_most;   /* values change from one read to the next, so the sensor may be faster */
};

void updates_note(struct updates *updates, int64_t at, double value);
struct update_interval updates_interval(const struct updates *updates);

#endif
