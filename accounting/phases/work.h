/* work.h - the FLOPs of a job's steps on one node, and how much of its busy time they speak for */
#ifndef SJOULE_WORK_H
#define SJOULE_WORK_H

#include "accounting/ledger/ledger.h"

/* The label of work that is no step's. */
#define NO_STEP INT64_MIN

/* The columns of part_work. */
enum work_figure {
    WORK_CPU_FLOPS,
    WORK_GPU_FLOPS,
    WORK_FP64, /* and then the other precisions, in their order */
    WORK_FP32,
    WORK_FP16,
    WORK_CPU_US,
    WORK_CPU_BLIND_US,
    WORK_GPU_US,
    WORK_GPU_BLIND_US,
    WORK_DECLARED,
    WORK_CPU_SAMPLED_US, /* the part of WORK_CPU_US whose FLOPs were sampled */
    WORK_FIGURES
};

struct work {
    double of[WORK_FIGURES];
    char precision[8]; /* as declared, "mixed", or empty */
};

struct step_work {
    int64_t label;
    struct work work;
};

/* All zeros is the empty book. */
struct work_book {
    struct step_work *steps;
    size_t count;
    bool knows_some;
};

void work_book_clear(struct work_book *book);

/* Adds CPU work to the steps by their CPU time, and each GPU's to the steps that hold it. Returns
 * the FLOPs of both. Stores the busy share of the job's busiest GPU, or NAN. */
double work_book_interval(struct work_book *book, const struct ledger *ledger,
                          const struct ledger_job *job, int64_t from, int64_t to,
                          const struct work *cpu, double *gpu_busy);
/* Takes any text as the precision. */
void work_book_declare(struct work_book *book, const struct ledger_job *job, int64_t step,
                       double flops, const char *precision);

/* An array of gains, by step. It is empty until some FLOPs are known. */
json_t *work_book_take(struct work_book *book, const struct ledger_job *job, int64_t rest_step);
json_t *work_book_save(const struct work_book *book);
void work_book_restore(struct work_book *book, const json_t *saved);

/* Of such an array: its FLOPs, and counted, estimated, declared or NULL, by the rules of
 * flops_source() in work_views.sql. */
const char *work_source(const json_t *gains, int64_t elapsed_us, double *flops);

/* Whether a GPU can be doing the job's work. */
bool work_may_use_gpu(const struct ledger *ledger, const struct ledger_job *job, int index);
/* A total's gain, or NAN. One that was read a moment ago is taken to have stood still since. */
double gain_between(const struct series *series, int64_t from, int64_t to);

#endif
