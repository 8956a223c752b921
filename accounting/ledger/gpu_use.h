/* gpu_use.h - whose processes did a GPU's work, as far as its driver tells */
#ifndef SJOULE_GPU_USE_H
#define SJOULE_GPU_USE_H

#include <stddef.h>
#include <stdint.h>

/* In place of a job's label: a process that can be no job's, and one that may be any job's. */
enum { USE_OF_NOBODY = -1, USE_OF_ANYBODY = -2 };

/* One step's part of the work between two times. The parts of such a window add up to 1. */
struct gpu_use {
    int64_t from;
    int64_t to;
    int64_t job; /* these two are labels */
    int64_t step;
    double share;
};

/* All zeros is the empty list. */
struct gpu_uses {
    struct gpu_use *items;
    size_t count;
};

/* Windows come in order. */
void gpu_uses_add(struct gpu_uses *uses, const struct gpu_use *use);
/* A view of the window that speaks for this time. It is empty if none does. */
struct gpu_uses gpu_uses_at(const struct gpu_uses *uses, int64_t at);
/* Drops what no question about `at` or later needs. */
void gpu_uses_forget(struct gpu_uses *uses, int64_t at);

/* The part of a job in a window, or with `step` that of one of its steps. */
double gpu_uses_share(const struct gpu_uses *window, int64_t job, const int64_t *step);

#endif
