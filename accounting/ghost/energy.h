/* energy.h - the ledger's side of the ghost watch: what energy is to move from idle to ghost */
#ifndef SJOULE_GHOST_ENERGY_H
#define SJOULE_GHOST_ENERGY_H

#include "accounting/ghost/detector.h"

struct ledger;
struct allocation;
struct nesting;

/* A spell settles within 75 minutes, so it touches six at most before it is handed on. */
enum { GHOST_ENERGY_QUARTERS = 8 };

struct ghost_energy {
    struct gpu_watch watch; /* nothing is watched until the owner sets its `settle` */

    /* The ghost's energy that is still booked as idle. The owner empties it once the spell is open.
     */
    struct {
        int64_t quarter;
        int64_t uj;
    } moves[GHOST_ENERGY_QUARTERS];
    size_t move_count;
};

/* For each interval that is booked. */
void ghost_energy_look(struct ledger *ledger, const struct allocation *allocation,
                       const struct nesting *nesting, int64_t from, int64_t to);

/* An array of {quarter_s, uj}. */
json_t *ghost_energy_moves(const struct ghost_energy *ghost_energy);
json_t *ghost_energy_save(const struct ghost_energy *ghost_energy);
void ghost_energy_restore(struct ghost_energy *ghost_energy, const json_t *saved);

#endif
