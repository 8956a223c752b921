/* runtime.h - a job's time from its cycles: ideal time / efficiency + overhead.
 * The ideal time is cycles / (cores x peak clock). Nothing here sees a job's real time. */
#ifndef SJOULE_RUNTIME_H
#define SJOULE_RUNTIME_H

#include "accounting/models/forest.h"
#include "common/errmsg.h"

enum { FIGURE_NAME = 48, MOST_FIGURES = 48 };

/* A job's figures begin with these, and go on with its other counters. */
enum {
    FIGURE_ONE,
    FIGURE_CORES,
    FIGURE_IDEAL_S,
    FIGURE_CYCLES,
    FIGURE_INSTRUCTIONS,
    FIRST_COUNTER
};

struct runtime_table {
    size_t count;
    int width;
    char names[MOST_FIGURES][FIGURE_NAME];
    /* From the titles' decomposed Unicode form, which a model of release 1 may have. */
    char other_names[MOST_FIGURES][FIGURE_NAME];
    double *figures; /* `width` for each job; NAN is unknown */
    double *time_s;
    int *app; /* from 0 up to `apps` */
    int apps;
};

/* A ratio of two figures. model_store.sql works them out by their names too. */
struct feature {
    char of[FIGURE_NAME];
    char per[FIGURE_NAME];
    double typical; /* stands in where it is unknown */
    int of_column;  /* in the table at hand, or -1 */
    int per_column;
};

enum runtime_method { METHOD_CONSTANT, METHOD_OVERHEAD, METHOD_FOREST, RUNTIME_METHODS };

extern const char *const runtime_method_names[RUNTIME_METHODS];

struct runtime_model {
    enum runtime_method method;
    double efficiency; /* where there is no forest */
    double overhead_s;
    double low; /* nine jobs in ten take between these multiples of the prediction */
    double high;
    struct feature features[MOST_FEATURES];
    int feature_count;
    struct forest forest; /* gives the logarithm of the efficiency */
};

static inline double *runtime_figures(const struct runtime_table *table, size_t job)
{
    return &table->figures[job * (size_t)table->width];
}

/* NAN if the job lacks one of the two figures. */
double feature_value(const struct feature *feature, const double *figures);
/* Finds the features' columns in a table. Returns the name of a figure that it lacks, or NULL. */
const char *runtime_bind(struct runtime_model *model, const struct runtime_table *table);
/* Stores each feature, or its typical value. Returns how many were unknown. */
int runtime_features(const struct runtime_model *model, const double *figures, double *features);
double runtime_predict(const struct runtime_model *model, double ideal_s, const double *features);

/* Not yet sealed. */
json_t *runtime_model_save(const struct runtime_model *model);
/* Checks the seal too. The caller clears the forest. */
int runtime_model_restore(struct runtime_model *model, const json_t *body, struct errmsg *err);

#endif
