/* doubt.h - find the meters whose readings cannot be right. docs/attribution.md gives the rules. */
#ifndef SJOULE_DOUBT_H
#define SJOULE_DOUBT_H

#include <stdbool.h>
#include <stdint.h>

struct ledger;

enum { DOUBT_SIZE = 160 };

/* All zeros is a meter that is trusted. */
struct doubt {
    bool is_unusable;        /* its readings are left out */
    bool is_below_parts;     /* so one of those may be the wrong one */
    char reason[DOUBT_SIZE]; /* empty unless it is doubted in some way */
    int64_t until;

    /* The least that the meters inside it have shown in this half minute, and in the one before. */
    double parts_w[2];
    int64_t parts_since;
};

/* Judges each meter by its readings from this time on, so that a wrong one is never booked. */
void doubt_meters(struct ledger *ledger, int64_t from);
/* What a node's GPUs can add to the power of its host: fans, switches and losses in the supply, and
 * all of a GPU that has no meter. */
double doubt_gpu_allowance_w(const struct ledger *ledger);
/* The reason for the first meter that is doubted, or NULL. */
const char *doubt_of_node(const struct ledger *ledger);

#endif
