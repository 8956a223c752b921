/* counter.h - turn a meter that wraps, resets, sticks and lags into a total that only grows */
#ifndef SJOULE_COUNTER_H
#define SJOULE_COUNTER_H

#include "accounting/ledger/series.h"
#include "accounting/ledger/timing.h"
#include "common/meter_info.h"

/* A moment, and how far the integral of power had come by then. */
struct counter_moment {
    int64_t at;
    int64_t stretch; /* of unbroken power readings; 0 if there was none */
    int64_t integral_uj;
};

struct counter_mark {
    bool set;
    uint64_t raw_uj;
    uint64_t epoch;
    int64_t stamp;
    struct counter_moment moment;
};

/* Power is integrated all the time, so that it can stand in from where a counter stopped. */
struct power_integral {
    struct counter_moment last;
    int64_t microwatts;
    int64_t since;   /* the start of the stretch */
    int64_t spacing; /* the longest recent time between readings */
};

/* All zeros is a meter that has not been read. */
struct counter {
    struct counter_mark trusted;
    struct counter_mark doubted; /* did not follow from `trusted`; the next reading decides */
    struct counter_moment end;   /* of the series, before the delay is taken off */
    struct power_integral power;
    struct sensor_clock clock;
    struct cadence cadence;
    int64_t microwatts; /* over the counter's last interval */
    int64_t stalls;     /* reads since the counter last added to the series */
    int64_t owed_uj;    /* offset that the gains so far were too small to pay */
    bool integrating;   /* there is no counter, or it is stale, and power stands in */

    /* Power readings further apart than this leave a gap. An owner that knows may set it; 0 goes
     * by the recent spacing. */
    int64_t longest_silence;
};

/* Takes what a read gave at host time `at`, and extends `energy` in microjoules. Each point lies
 * where the sensor took its value, less the meter's delay, and never after `at`.
 *  - A repeated value says nothing, so it makes no false zero and no spike after it.
 *  - One impossible value is skipped, and the counter bridges it.
 *  - Where the counter is absent, stale or reset, or was silent long enough to hide a whole wrap,
 *    integrated power stands in. No interval has some of both.
 *  - What neither covers is a gap. 0 W is a dead meter, not a reading, and so is a counter
 *    that stood still for long and gained next to nothing.
 *  - The age of the first value after a gap or a pause shows only later, so that point may move. */
void counter_update(struct counter *counter, const struct meter_info *meter,
                    const struct reading *reading, int64_t at, struct series *energy);

/* The longest time between readings that cannot hide a wrap, or NEVER. */
int64_t counter_safe_gap(const struct meter_info *meter);

json_t *counter_save(const struct counter *counter);
/* Anything but what counter_save() gave makes a meter that has not been read. */
void counter_restore(struct counter *counter, const json_t *saved);

#endif
