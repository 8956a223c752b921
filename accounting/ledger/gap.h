/* gap.h - time that was booked without a meter, and who gets the energy once its counter shows it
 */
#ifndef SJOULE_GAP_H
#define SJOULE_GAP_H

#include "accounting/ledger/tally.h"

struct division;
struct ledger;

enum claimant { CLAIM_OF_IDLE, CLAIM_OF_JOB, CLAIM_OF_STEP, CLAIM_OF_GPU };

/* What one party held and did in a gap. A job's steps and its GPUs each add up to the job. */
struct gap_claim {
    enum claimant kind;
    int64_t job;  /* its label */
    int64_t item; /* a step's label, or a GPU's index */
    int64_t from;
    int64_t to;
    int64_t held_us; /* its weights for the baseline and for the rest */
    int64_t busy_us;
    int64_t span_us;
    int64_t uncovered_us;
    int64_t job_start; /* these two lay out the job's timeline */
    int64_t finest_us;
};

/* All zeros is no gap. */
struct gap {
    bool is_open;    /* a closed one has claims only while it waits for the meter around it */
    bool was_filled; /* an estimate has stood in for the meter */
    int64_t from;
    int64_t start_at; /* the meter's last total before that */
    int64_t start_uj;
    int64_t time_us;     /* how much of the time since has been booked without it */
    int64_t stood_in_uj; /* what was booked in its place, as for the meters inside it */
    int64_t wall_offset;
    struct gap_claim *claims;
    size_t count;
};

/* A claim's share of a gap that has been bridged. The ledger's owner hands it on. */
struct late_share {
    struct gap_claim claim;
    struct tally used;
    int64_t wall_offset;
    int64_t gap_id; /* above 0, and different for each gap of this node and boot */
};

void gap_clear(struct gap *gap);
/* Adds an interval whose weights are in `division`. It lacked `uncovered_us` for this meter. */
void gap_note(struct gap *gap, struct division *division, int64_t uncovered_us);
/* The sum of the claims' activity. */
int64_t gap_busy_us(const struct gap *gap);
/* Divides what a meter's counter has revealed into the ledger's late shares, and clears its gap. */
void gap_settle(struct ledger *ledger, int meter, int64_t uj, bool is_exact);

json_t *gap_save(const struct gap *gap);
void gap_restore(struct gap *gap, const json_t *saved);
json_t *late_shares_save(const struct ledger *ledger);
void late_shares_restore(struct ledger *ledger, const json_t *saved);

#endif
