/* power_model.h - a calibrated model of a node's power, from what its operating system shows */
#ifndef SJOULE_POWER_MODEL_H
#define SJOULE_POWER_MODEL_H

#include "common/errmsg.h"
#include "common/json.h"

/* Over some interval. The first three are shares of all CPUs' time. NAN is unknown. */
struct os_load {
    double user;
    double system;
    double iowait;
    double ctx_per_s;
    double clock_ghz;
};

/* u is user + system. The first three make the simple model. */
enum power_term {
    TERM_ONE,
    TERM_U,
    TERM_ROOT_U,
    TERM_U_SQUARED,
    TERM_CLOCK, /* u times the clock squared */
    TERM_USER,  /* this and the next three are the ones that are delayed */
    TERM_SYSTEM,
    TERM_IOWAIT,
    TERM_LOG_CTX,
    POWER_TERMS,
};

enum {
    SIMPLE_TERMS = TERM_ROOT_U + 1,
    DELAYED_TERMS = POWER_TERMS - TERM_USER,
    DELAYS = 25, /* the first is the present */
    LONGEST_TAU = 8,
    POWER_INPUTS = POWER_TERMS + DELAYED_TERMS * (DELAYS - 1),
    POWER_HISTORY = LONGEST_TAU * (DELAYS - 1) + 1,
};

struct power_row {
    double terms[POWER_TERMS];
    size_t depth; /* how many rows before it belong to the same unbroken series */
};

struct power_model {
    double weights[POWER_INPUTS];
    double simple[SIMPLE_TERMS]; /* stands in when an input is unknown */
    int tau;                     /* rows between delays, or 0 for no delays */
    double step_s;               /* the time between rows */
    double idle_w;
    double peak_w;
    double error;    /* nine workloads in ten get their energy within this share */
    bool parts_only; /* it was fitted to CPU and memory meters, not to the whole node */
};

void power_terms(const struct os_load *load, double terms[POWER_TERMS]);
/* Stores the row's terms and then the delayed ones, from the rows that precede it in memory.
 * Returns their number. */
int power_inputs(const struct power_row *row, int tau, double inputs[POWER_INPUTS]);

/* Between idle and peak power; NAN only if the row has no u. */
double power_predict(const struct power_model *model, const struct power_row *row);
double power_simple(const struct power_model *model, double u);

/* Not yet sealed. */
json_t *power_model_save(const struct power_model *model);
/* Checks the seal too. A failure leaves *model as it was. */
int power_model_restore(struct power_model *model, const json_t *body, struct errmsg *err);

#endif
