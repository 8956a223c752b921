/* module.h - a feature, as the node's loop sees it: one table of functions over its own state.
 *
 * The loop calls the modules in the order of the list, always on its own thread, and none of these
 * functions may block. Only `open` is required. A module that needs each interval as it is booked
 * adds a ledger_follower in `open`. */
#ifndef SJOULE_MODULE_H
#define SJOULE_MODULE_H

#include "common/protocol/job_event.h"

struct job;
struct loop;
struct step;

/* What the modules want of the loop. Each lowers the times, or sets the flag, for its own needs. */
struct needs {
    int64_t sample_at;      /* read the meters by then */
    int64_t turn_at;        /* take a turn by then */
    int64_t unsettled_from; /* do not hurry to book what comes after this time */
    bool books_promptly;    /* book after every sample, and not every few seconds */
    bool samples_densely;   /* do not sample less often, however steady the node is */
};

struct module {
    bool needs_server; /* so it runs in sjouled, and not in `sjoule run` */

    /* Returns its state. `slot` is its place in each job's `module_data`. `saved` is the object
     * that `save` added to, or NULL; its keys are a stored format. */
    void *(*open)(struct loop *loop, int slot, const json_t *saved);
    void (*save)(void *state, json_t *saved);
    /* The collector is about to end, so hardware must be put back. This one may wait a second. */
    void (*stop)(void *state);
    void (*close)(void *state);

    /* The same for each job, while it is in the ledger. */
    void *(*open_job)(void *state, struct job *job, const json_t *saved);
    void (*save_job)(void *state, const struct job *job, json_t *saved);
    void (*close_job)(void *state, struct job *job);

    /* After an event has been applied. `step` is NULL for a job's event. A job's end also ends its
     * steps, which get no event of their own then. */
    void (*event)(void *state, const struct job_event *event, struct job *job, struct step *step);
    /* With the rows of the server's answer to "hello". */
    void (*greeting)(void *state, const json_t *rows);

    /* Each turn begins, then samples if that is due, and then books if that is. */
    void (*begin_turn)(void *state, int64_t now);
    void (*sampled)(void *state, int64_t now);
    void (*booked)(void *state, int64_t now);
    void (*due)(void *state, struct needs *needs);

    /* These add lists for the server to an object of arrays, and forget what they have added. The
     * first has the node's, and the second those of a job that has gained something or ended.
     * The job's GPU tallies and unrecorded counts are emptied after it. */
    void (*record)(void *state, json_t *lists);
    void (*record_job)(void *state, struct job *job, json_t *lists);
    /* The same for the jobs and steps that have ended, and leave after this. Unlike `record`, it is
     * also called when only the jobs that have news are recorded. */
    void (*record_ends)(void *state, json_t *lists);
    /* Adds to what the status socket tells of a running job. */
    void (*describe_job)(void *state, const struct job *job, json_t *answer);
    /* Adds a few words to a running job's live reading. It is called every few seconds. */
    void (*describe_now)(void *state, const struct job *job, json_t *reading);
};

/* All features, ending with NULL. The build makes it from the list in Makefile.am, and only the
 * programs refer to it. */
extern const struct module *const all_modules[];

enum { MOST_MODULES = 16 };

struct modules {
    const struct module *tables[MOST_MODULES];
    void *states[MOST_MODULES];
    int count;
};

#define CALL_MODULES(modules, function, ...) \
    for (int slot = 0; slot < (modules)->count; slot++) { \
        if ((modules)->tables[slot]->function) \
            (modules)->tables[slot]->function((modules)->states[slot], __VA_ARGS__); \
    }

#endif
