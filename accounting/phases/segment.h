/* segment.h - a span of time with its energy, and the mean of each signal in it */
#ifndef SJOULE_SEGMENT_H
#define SJOULE_SEGMENT_H

#include "accounting/ledger/tally.h"

enum signal {
    SIGNAL_POWER,
    SIGNAL_IPC,
    SIGNAL_MPKI,
    SIGNAL_GPU, /* the busy share, from 0 to 1 */
    SIGNAL_CPU, /* busy cores, up to 1 */
    SIGNAL_IO,  /* 1 while it moves data */
    SIGNAL_COUNT
};

/* All zeros is none. */
struct usage {
    int64_t uj[COMPONENT_COUNT];
    unsigned known; /* as in a tally */
    int64_t covered_us;
    double flops;
    int64_t blind_uj; /* in a trace: the energy that has no figure of work beside it */
};

/* Sums over samples. */
struct level {
    double weight; /* the samples that had this signal */
    double sum;
    double noise; /* variance */
};

struct segment {
    int64_t from;
    int64_t to;
    struct usage used;
    double samples; /* 1 for a single sample, whose noise is still to be judged */
    struct level levels[SIGNAL_COUNT];
};

void usage_add(struct usage *sum, const struct usage *more);
int64_t usage_total(const struct usage *usage);
/* What `now` has beyond `before`, with no FLOPs. */
struct usage usage_since(const struct tally *now, const struct usage *before);
/* The part of it between two points of a whole. Parts that join up add up exactly. */
struct usage usage_part(const struct usage *usage, int64_t since, int64_t until, int64_t whole);
/* As members of `object`, which is returned. Unknown components are left out. */
json_t *usage_save(const struct usage *usage, json_t *object);
struct usage usage_restore(const json_t *object);

/* Appends one that follows it. */
void segment_extend(struct segment *segment, const struct segment *next);
double segment_mean(const struct segment *segment, enum signal signal); /* or NAN */
json_t *segment_save(const struct segment *segment);
struct segment segment_restore(const json_t *saved);

/* The least difference between two levels of a signal that is worth a phase. */
double signal_relevance(enum signal signal, double a, double b);

#endif
