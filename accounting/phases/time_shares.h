/* time_shares.h - whose each moment of a job was, until its energy is known and can be given to
 * them. Marks come seconds before that. If they come thickly, slices grow longer and each has
 * several owners, so memory is bounded and each phase's time stays right. */
#ifndef SJOULE_TIME_SHARES_H
#define SJOULE_TIME_SHARES_H

#include "accounting/phases/totals.h"

/* One name's part of a slice. Those of one slice follow each other. */
struct claim {
    int64_t from;
    int64_t to;
    int64_t ns;
    int name;
    bool is_edge; /* a mark began the slice */
};

struct time_shares {
    struct claim *claims;
    size_t count;
    int64_t open_from; /* the time from here on is in the names' `open_us` */
    bool open_is_edge;

    json_t *spans; /* the last can still grow */
    int64_t span_count;
};

void time_shares_init(struct time_shares *shares, int64_t start);
void time_shares_clear(struct time_shares *shares);

/* Ends the open slice. For an edge, it may be left open if it is short. */
void time_shares_close(struct time_shares *shares, struct phase_totals *names, int64_t at,
                       bool is_edge);
/* The first edge after that time, or NEVER. */
int64_t time_shares_next_edge(const struct time_shares *shares, int64_t after);
/* Divides the usage of the time that follows the last, which closed slices must cover. `blur_us` is
 * the time between the readings at `from`. */
void time_shares_book(struct time_shares *shares, struct phase_totals *names,
                      const struct segment *time, int64_t blur_us);

/* An array with the columns of part_spans. A span replaces an earlier copy of itself. */
json_t *time_shares_take_spans(struct time_shares *shares, int64_t wall_offset);

json_t *time_shares_save(const struct time_shares *shares);
void time_shares_restore(struct time_shares *shares, const json_t *saved);

#endif
