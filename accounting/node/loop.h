/* loop.h - the one loop of sjouled and `sjoule run`: take events, sample, book, and call the
 * modules.
 *
 * The loop never sleeps. Its owner calls loop_turn() when that has said to, after an event, and
 * after loop_wake(). All times are the node's clock's. */
#ifndef SJOULE_LOOP_H
#define SJOULE_LOOP_H

#include "accounting/node/jobs.h"
#include "accounting/node/node.h"
#include "accounting/node/pace.h"

/* /proc/stat counts in ticks, and shorter intervals would show those and not the load. */
#define LOCAL_WATCH_PERIOD (250 * MILLISECOND)

struct loop {
    /* The owner sets these before loop_open(), and may change all but the first two. */
    struct node *node;
    bool is_local; /* it measures the whole machine for a command, with no Slurm and no server */
    bool is_of_last_boot; /* it is open only to put an earlier boot's state on record */
    const char *cluster;
    int64_t period;       /* between samples, unless a job or a meter needs less */
    bool period_is_fixed; /* no module may ask for extra samples that it can do without */
    bool may_be_sparse;   /* a steady node is sampled less often than `period` */
    /* Must hand on and empty the node's tally. */
    void (*at_quarter_hour)(void *owner);
    void *owner;
    int64_t book_at;    /* the next booking is not put off past this time */
    int64_t asked_for;  /* someone waits for the ledger to close up to here */
    int64_t hold_until; /* nothing is booked before this time */

    /* Modules set these, and the owner resets them when it has acted. */
    int64_t save_at;
    bool has_news; /* for the server, that should not wait for a checkpoint */

    bool has_events; /* that are not yet saved */

    struct jobs jobs;
    struct gpu_users *gpu_users;
    int wake_fd; /* when it is readable, the owner calls loop_wake() */
    int64_t wall_offset;
    int64_t sampled_at;
    int64_t sample_at;
    int64_t hastened_at;
    int64_t booked_at;
    struct pace pace;
    int64_t sparse_until;   /* NEVER while samples are sparse, and then the time of the next one */
    int64_t sparse_through; /* how far the last sparse sample lets the ledger be booked */
};

/* `modules` ends with NULL. `saved` is what loop_save() gave, or NULL. */
void loop_open(struct loop *loop, const struct clock *clock, const struct module *const *modules,
               const json_t *saved);
/* `changed` is as for jobs_save(). */
json_t *loop_save(const struct loop *loop, json_t *changed);
/* What that gave is stored. */
void loop_note_saved(struct loop *loop, bool was_whole);
/* Has the modules put the hardware back, and books up to a last sample. */
void loop_stop(struct loop *loop);
/* Leaves the node to its owner. */
void loop_close(struct loop *loop);

int64_t loop_now(const struct loop *loop);
void loop_take_event(struct loop *loop, const struct job_event *event);
/* Asks for a sample at once, at the boundary of a job or else of a step. */
void loop_hasten(struct loop *loop, bool for_a_job);
/* Does whatever is due, and returns when the next thing is. */
int64_t loop_turn(struct loop *loop);
/* Books as `closing` says, whatever is due. */
void loop_book(struct loop *loop, const struct closing *closing);

/* For a module: sets *is_ready, once, before the turn that follows the descriptor's being readable.
 */
void loop_watch(struct loop *loop, int fd, bool *is_ready);
void loop_wake(struct loop *loop);

#endif
