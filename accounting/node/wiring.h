/* wiring.h - for node.c: make the ledger match what the survey has found, and read all sources */
#ifndef SJOULE_WIRING_H
#define SJOULE_WIRING_H

#include "accounting/node/node.h"

/* Lists the sensors anew, and lays out the ledger's meters and GPUs. A meter that was there before
 * keeps its readings and its floor. */
void wiring_update(struct node *node);

/* Reads the sources, and returns the moment. Every meter that answers in time has passed it. */
int64_t sampling_read(struct node *node, bool is_sparing);

#endif
