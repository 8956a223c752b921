/* totals.h - the named phases of one job on one node, with what each has gained since it was last
 * handed on. A nested phase's name is its path, as in solve/halo. */
#ifndef SJOULE_PHASES_TOTALS_H
#define SJOULE_PHASES_TOTALS_H

#include "accounting/phases/segment.h"

enum { UNMARKED = 0, MOST_NAMES = 256, LONGEST_UNIT = 32 };

struct phase_gain {
    struct usage used;
    int64_t time_us;
    int64_t script_us;
    int64_t calls;
    int64_t dropped;
    double declared; /* FLOPs */
    double work;
    int64_t edges;   /* that `blur_us` is the sum over */
    int64_t blur_us; /* the time between the readings around an edge */
};

struct phase_name {
    char *text;
    int parent; /* UNMARKED at the top */
    char unit[LONGEST_UNIT];
    int64_t first_at; /* or NEVER */
    int markers;      /* the most threads that were within it at once */
    bool has_news;
    struct phase_gain gain;

    /* For marked.c. */
    int threads; /* that are in it, and in no phase inside it */
    int within;
    double open_us;
};

struct phase_totals {
    struct phase_name *items; /* a pointer into these is good until the next phase_totals_find() */
    int count;
    json_t *places; /* by path, as it was sent */
};

void phase_totals_init(struct phase_totals *names);
void phase_totals_clear(struct phase_totals *names);

/* Adds it, and those that it is inside, if they are new. Takes any bytes. A name that there is no
 * room for counts as "(other)". */
int phase_totals_find(struct phase_totals *names, const char *path);

/* An array with the columns of part_phases, of the names that have news. */
json_t *phase_totals_take(struct phase_totals *names, int64_t wall_offset);

json_t *phase_totals_save(const struct phase_totals *names);
void phase_totals_restore(struct phase_totals *names, const json_t *saved);

#endif
