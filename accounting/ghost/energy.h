/* energy.h - the ledger's side of the ghost watch: what energy is to move from idle to ghost */
#ifndef SJOULE_GHOST_ENERGY_H
#define SJOULE_GHOST_ENERGY_H

#include "accounting/ghost/detector.h"

struct ledger;
struct holding;
struct nesting;

/* A spell settles within 75 minutes, so it touches six at most before it is handed on. */
enum { HAUNT_QUARTERS = 8 };

struct haunt {
    struct gpu_watch watch; /* nothing is watched until the owner sets its `settle` */

    /* The ghost's energy that is still booked as idle. The owner empties it once the spell is open.
     */
    struct {
        int64_t quarter;
        int64_t uj;
    } moves[HAUNT_QUARTERS];
    size_t move_count;
};

/* For each interval that is booked. */
void haunt_look(struct ledger *ledger, const struct holding *holding, const struct nesting *nesting,
                int64_t from, int64_t to);

/* An array of {quarter_s, uj}. */
json_t *haunt_moves(const struct haunt *haunt);
json_t *haunt_save(const struct haunt *haunt);
void haunt_restore(struct haunt *haunt, const json_t *saved);

#endif
