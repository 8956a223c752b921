/* tally.h - the energy and time booked to one job or step, and where the figures came from */
#ifndef SJOULE_TALLY_H
#define SJOULE_TALLY_H

#include "common/json.h"
#include "common/meter_info.h"

/* All zeros is the empty tally. */
struct tally {
    int64_t uj[COMPONENT_COUNT];
    unsigned known; /* a bit for each component that had a reading; the others are not 0 J */

    /* Portions of the total. What is neither shared nor estimated is measured. */
    int64_t shared_uj;
    int64_t estimated_uj;
    int64_t parts_uj;      /* booked while no whole-node figure was to be had */
    int64_t integrated_uj; /* from power readings, where a counter was lacking or stale */

    int64_t span_us;
    int64_t covered_us;
    int64_t suspended_us;
};

/* "cpu_uj" and so on. */
extern const char *const component_keys[COMPONENT_COUNT];

void tally_add(struct tally *sum, const struct tally *more);
int64_t tally_total(const struct tally *tally);
bool tally_is_empty(const struct tally *tally);

/* The weakest source that makes up over 1% of the total, and likewise the scope. NULL if nothing
 * is known. sql/code/common/tally.sql has the same rules. */
const char *tally_source(const struct tally *tally);
const char *tally_scope(const struct tally *tally);

/* As members of `object`, which is returned. Unknown components are left out. */
json_t *tally_save(const struct tally *tally, json_t *object);
/* Only for tally_restore(), which needs no zeros. */
json_t *tally_save_briefly(const struct tally *tally);
void tally_restore(struct tally *tally, const json_t *object);

#endif
