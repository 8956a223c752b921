/* ledger.h - who used a node's energy. For every interval, in integer microjoules:
 *
 *     metered = the jobs' shares + idle
 *
 * The ledger does no I/O and reads no clock. Its owner adds readings to the meters' series, notes
 * when jobs and steps begin and end, and calls ledger_advance(). Until then an interval is open,
 * and news about it still counts. All times are microseconds on one clock that never steps.
 * docs/attribution.md gives the rules. */
#ifndef SJOULE_LEDGER_H
#define SJOULE_LEDGER_H

#include "accounting/ledger/agreement.h"
#include "accounting/ledger/counter.h"
#include "accounting/ledger/doubt.h"
#include "accounting/ledger/floor.h"
#include "accounting/ledger/gap.h"
#include "accounting/ledger/gap_fill.h"
#include "accounting/ledger/gpu_use.h"
#include "accounting/ledger/tally.h"
#include "accounting/ledger/timeline.h"
#include "common/clock.h"
#include "common/idset.h"

#include <sys/queue.h>

#define QUARTER_HOUR (15 * MINUTE)
/* A GPU's utilisation is a mean over up to a second, and is shown a moment late. */
#define UTILISATION_LAG (1200 * MILLISECOND)

enum { LOAD_STEPS = 10, MOST_GPUS = 64 };

/* The node as Slurm sees it. Slurm numbers cores socket by socket. */
struct node_shape {
    int cores;
    int reserved_cores; /* that no job can have */
    int threads;        /* Slurm's CPUs for each core */
    int sockets;        /* 0 if not known */
    int gpus;
    int gpu_parts;  /* the shards or MPS units of all its GPUs */
    int64_t mem_mb; /* 0 if not known */
};

struct meter {
    struct meter_info info;
    struct counter counter;
    struct series energy;
    struct series microwatts; /* the power readings beside its counter */
    struct agreement agreement;
    struct doubt doubt;
    struct floor floor;
    struct gap_fill gap_fill;
    struct gap gap;
    int64_t booked_uj; /* the value of `energy` up to which all is in the ledger */
    int64_t gap_end;   /* of the last gap that the ledger has passed */
    int64_t owed_uj;   /* shown by this meter, but not yet by the one that contains it */
    int64_t filled_uj; /* estimated for it and those inside it, since it fell silent */
};

/* The time for which a GPU told its activity, and in that the time of its memory and its pipes. */
enum activity_kind { ACTIVITY_TOLD, ACTIVITY_MEMORY, ACTIVITY_PIPES, ACTIVITY_COUNT };

/* One of Slurm's GPUs: a card, a die, a MIG instance or a partition. Several can share a meter. */
struct ledger_gpu {
    char name[96];      /* its UUID or PCI address, for reports */
    int meter;          /* the index of the meter that covers it, or -1 */
    double slice;       /* its share of what that meter covers, from 0 to 1 */
    struct series busy; /* time with work on it; empty if the hardware does not tell */
    struct series mflop[PRECISION_COUNT];
    struct series activity[ACTIVITY_COUNT];
    struct gpu_uses uses;
    int parts;         /* its shards or MPS units; 0 for an even share of the node's */
    int64_t worked_at; /* the end of the last booked interval with work on it */
};

struct ledger_step {
    int64_t start;
    int64_t end;        /* NEVER while it runs */
    int64_t label;      /* the owner's number for it */
    bool numbered;      /* started by srun; the others hold no cores of their own */
    struct idset cores; /* empty: the job's */
    struct idset gpus;
    struct series cpu; /* CPU time */
    struct tally tally;
    TAILQ_ENTRY(ledger_step) link;
};

/* A job's energy on one of its GPUs. */
struct gpu_tally {
    int64_t uj;
    int64_t shared_uj;
    int64_t estimated_uj;
    int64_t span_us;
    int64_t told_us; /* in which the job's own activity on it is known */
    int64_t busy_us;
    int64_t idle_uj;     /* drawn while it did nothing */
    int64_t activity_us; /* in which it told the next two */
    int64_t memory_us;
    int64_t pipes_us;
};

struct allocation;
struct nesting;

/* An interval that is being booked: who held what in it, and each meter's energy. */
struct booked_interval {
    int64_t from;
    int64_t to;
    const struct allocation *allocation;
    const struct nesting *nesting;
};

/* Has intervals end where it needs, and hears of each once it is in the tallies. It is the first
 * member of its owner's struct, and any of its functions may be NULL. */
struct ledger_follower {
    int64_t (*next_cut)(const struct ledger_follower *follower, int64_t after);
    /* Before a meter's energy is divided: returns how much of it no job has caused. */
    int64_t (*withhold)(struct ledger_follower *follower, const struct booked_interval *interval,
                        int meter);
    void (*booked)(struct ledger_follower *follower, const struct booked_interval *interval);
    LIST_ENTRY(ledger_follower) link;
};

struct ledger_job {
    int64_t start;
    int64_t end;
    int64_t label;      /* the owner's name for it */
    int64_t rest_label; /* and for the step that gets its rest */
    bool unbilled;      /* it holds resources, but its share is booked as idle */
    int cpus;           /* counts until `cores` is known */
    struct idset cores;
    struct idset gpus;
    unsigned gpu_weight;  /* its shards or MPS units on each of its GPUs; 0 if not known */
    int64_t mem_mb;       /* 0: in proportion to its cores */
    int64_t interval;     /* how often it asked to be sampled, or 0 */
    struct series cycles; /* in thousands; where all jobs have them, they stand for CPU time */
    struct series paused; /* 1 from a suspension on, 0 from a resumption */

    /* tally = rest + the steps' tallies. The owner empties them as it hands them on. */
    struct tally tally;
    struct tally rest;
    struct gpu_tally gpu_tallies[MOST_GPUS];
    int64_t gpus_idle_us;   /* how long all of its GPUs have now been idle */
    int64_t gpus_told_from; /* until then, their utilisation may be that of an earlier job */
    struct tally total;     /* since the start, without `late` */
    struct tally late;      /* its late shares so far */
    double recent_w;        /* what its work has lately added to the meters inside the node's */
    char doubt[DOUBT_SIZE]; /* why a meter that it used was doubted; the owner empties it too */
    struct timeline timeline;

    TAILQ_HEAD(, ledger_step) steps;
    TAILQ_ENTRY(ledger_job) link;
};

struct node_tally {
    int64_t metered_uj;
    int64_t idle_uj;
    int64_t estimated_uj;
    int64_t span_us;
    int64_t covered_us;
};

/* What is known of the model behind `load_watts`. */
struct ledger_estimate {
    double error;       /* nine workloads in ten get their energy within this share */
    bool fills_gaps;    /* it is calibrated, and so may stand in for a meter that has failed */
    bool parts_only;    /* it is of the CPUs and memory, not of the whole node */
    int threads;        /* if over 1, its full load is this many busy threads on each core */
    struct series uj;   /* its figure from the system's own load, which is used where it is known */
    bool learns_meters; /* a meter's own past may stand in for it too */

    double most_host_w;     /* no host of this size draws more; 0 if not known */
    char doubt[DOUBT_SIZE]; /* how the host's meters are far from the model, or empty */
    bool outranks_meters;   /* in that case the model is used in their place */
};

struct ledger {
    struct node_shape shape;
    /* Power at each tenth of full load. It gives an estimated meter its watts, and its shape stands
     * in for a floor that is not yet known. */
    double load_watts[LOAD_STEPS + 1];
    struct ledger_estimate estimate;
    struct meter *meters;
    int meter_count;
    /* By GRES index, as in SLURM_JOB_GPUS. If the owner lists none, Slurm's GPUs are laid evenly
     * over the GPU meters in order. */
    struct ledger_gpu gpus[MOST_GPUS];
    int gpu_count;

    int64_t closed;      /* all before this time is booked */
    double recent_w;     /* as a job's, for the whole node */
    int64_t empty_since; /* when the last job left */
    struct series samples;
    int64_t quarter;     /* Unix time of the quarter-hour that all tallies belong to */
    int64_t wall_offset; /* that of the last closing */
    struct node_tally tally;
    struct late_share
        *late; /* they are in no tally; the owner hands them on and empties the list */
    size_t late_count;
    int64_t last_gap_id;
    TAILQ_HEAD(, ledger_job) jobs;
    LIST_HEAD(, ledger_follower) followers; /* each adds and removes itself */
};

struct ledger *ledger_create(const struct meter_info *meters, int count, int64_t start);
void ledger_destroy(struct ledger *ledger);

/* A time that is already closed becomes the first open one, here and in the next calls. */
struct ledger_job *ledger_start_job(struct ledger *ledger, int64_t at);
struct ledger_step *ledger_start_step(struct ledger *ledger, struct ledger_job *job, int64_t at,
                                      bool numbered);
void ledger_end_step(struct ledger *ledger, struct ledger_step *step, int64_t at);
/* Ends its steps too. */
void ledger_end_job(struct ledger *ledger, struct ledger_job *job, int64_t at);
void ledger_pause_job(struct ledger *ledger, struct ledger_job *job, int64_t at, bool paused);
bool ledger_job_paused(const struct ledger_job *job, int64_t at);

/* Notes a step's CPU time since its start. A figure that falls is taken as unchanged. */
void ledger_note_cpu(struct ledger_step *step, int64_t at, int64_t cpu_us);
/* Notes what a read of a meter gave. `is_steady` is as for agreement_note(). */
void ledger_note_reading(struct meter *meter, const struct reading *reading, int64_t at,
                         bool is_steady);
/* Notes the share of time, from 0 to 1, that a GPU was busy since the last such note. */
void ledger_note_gpu(struct ledger_gpu *gpu, int64_t at, double busy);
/* For a GPU that tells only the share of time in which its memory is busy. Call it before
 * ledger_note_gpu(). */
void ledger_note_gpu_memory(struct ledger_gpu *gpu, int64_t at, double busy);
void ledger_note_pipes(struct ledger_gpu *gpu, const struct pipe_reading *pipes);
/* Says that meters and CPU times were read at this time. No later interval closes. */
void ledger_note_sample(struct ledger *ledger, int64_t at);

/* For a job or step that ended by ledger->closed and whose tallies were handed on. */
void ledger_remove_step(struct ledger_job *job, struct ledger_step *step);
void ledger_remove_job(struct ledger *ledger, struct ledger_job *job);

/* The cores that a job holds. Until its first step, only the number of its CPUs is known. */
double ledger_job_cores(const struct ledger *ledger, const struct ledger_job *job);
bool ledger_job_fills_node(const struct ledger *ledger, const struct ledger_job *job);

/* The shortest interval that a running job asks for and may have, or NEVER. Below a second, that
 * takes a job that has had the node to itself from its start. */
int64_t ledger_wanted_interval(const struct ledger *ledger);

/* The number of different units below `unit` among a component's meters. Sockets and accelerators
 * need not be numbered without holes. */
int ledger_units_below(const struct ledger *ledger, enum component component, int unit);

/* Whether two running jobs hold one core, as they do just after Slurm suspends one of them. */
bool ledger_cores_overlap(const struct ledger *ledger);

struct closing {
    int64_t now;
    int64_t until;       /* close up to here, but give a silent meter a minute to bridge its gap */
    int64_t urgent;      /* close up to here, waiting only for meters that are alive */
    int64_t wall_offset; /* Unix time minus the ledger's time */
    bool force;          /* wait for no meter */
};

enum advance {
    ADVANCE_DONE,
    ADVANCE_NEW_QUARTER, /* hand on and empty all tallies, then call again */
};

enum advance ledger_advance(struct ledger *ledger, const struct closing *closing);

#endif
