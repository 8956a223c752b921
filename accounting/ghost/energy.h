/* energy.h - watch a GPU's booked intervals, and tell what energy is to move from idle to ghost */
#ifndef SJOULE_GHOST_ENERGY_H
#define SJOULE_GHOST_ENERGY_H

#include "accounting/ghost/detector.h"
#include "accounting/ledger/ledger.h"

/* An episode settles within 75 minutes, so it touches six at most before it is handed on. */
enum { GHOST_ENERGY_QUARTERS = 8 };

struct ghost_energy {
    struct gpu_watch watch; /* nothing is watched until the owner sets its `settle` */

    /* The ghost's energy that is still booked as idle. The owner empties it once the episode is
     * open.
     */
    struct {
        int64_t quarter;
        int64_t uj;
    } moves[GHOST_ENERGY_QUARTERS];
    size_t move_count;
    double level_w; /* its power, as last known over a long enough time */
};

/* For each interval that is booked. Returns the ghost's energy in it, which is to be booked as
 * idle.
 */
int64_t ghost_energy_look(struct ghost_energy *energy, const struct ledger *ledger, int index,
                          const struct booked_interval *interval);

/* An array of {quarter_s, uj}. */
json_t *ghost_energy_moves(const struct ghost_energy *energy);
json_t *ghost_energy_save(const struct ghost_energy *energy);
void ghost_energy_restore(struct ghost_energy *energy, const json_t *saved);

#endif
