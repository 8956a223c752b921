/* timing.h - when a sensor took the value that a later read shows */
#ifndef SJOULE_TIMING_H
#define SJOULE_TIMING_H

#include <stdint.h>

/* A sensor's own clock, aligned to the host's. All zeros has seen no stamp. */
struct sensor_clock {
    int64_t stamp;     /* the last one, or 0 */
    int64_t offset;    /* host time minus sensor time */
    int64_t read_at;   /* host time of the last read */
    int64_t late;      /* stamps in a row that seemed older than they can be */
    int64_t least_age; /* among those */
};

/* The host time of a stamp that was read at `at`, never later than that. The clock may have any
 * epoch, drift, and start anew. */
int64_t sensor_clock_place(struct sensor_clock *clock, int64_t stamp, int64_t at);

/* The rhythm of a sensor without stamps, learnt from the reads that repeat a value. */
struct cadence {
    int64_t read_at;
    int64_t repeats;    /* reads since the value changed */
    int64_t changed_at; /* the read that showed the last change */
    int64_t updated_at; /* the estimate for it */
    int64_t polls[3];   /* for the last changes, latest first: the time since the read before */
    int64_t period_ns;
    int64_t changes;    /* that the period rests on */
    int64_t unrepeated; /* changes in a row with no repeat between them */
    int64_t evidence;   /* changes that came after a repeat */
};

/* Notes a read that showed no change. */
void cadence_repeat(struct cadence *cadence, int64_t at);
/* Notes a read that showed a new value, and returns the likeliest time of the update. While every
 * read shows one, that is the read itself, less half of `update_us` if that is known. */
int64_t cadence_change(struct cadence *cadence, int64_t at, int64_t update_us);
/* The time between updates, or 0 unless reads come faster than they do. */
int64_t cadence_period(const struct cadence *cadence);

#endif
