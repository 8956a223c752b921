/* sweep.h - one workload, measured at several frequencies */
#ifndef SJOULE_SWEEP_H
#define SJOULE_SWEEP_H

#include "controller/policy/policy.h"

enum sweep_figure {
    SWEEP_TIME_S,
    SWEEP_ENERGY_J,
    SWEEP_INSTRUCTIONS,
    SWEEP_CYCLES,
    SWEEP_FLOPS,
    SWEEP_FIGURES
};

struct sweep_point {
    int khz;
    double mean[SWEEP_FIGURES]; /* over the runs that have the figure */
    int runs[SWEEP_FIGURES];
};

struct sweep {
    struct sweep_point points[MOST_STATES]; /* ascending; the last is the reference */
    int count;
};

/* The run time as a + b / f + c / f^2, by least squares. */
struct sweep_fit {
    double terms[3];    /* for f in GHz */
    double worst_error; /* as a share of the measured time */
};

/* A figure that the run lacks is NAN. Returns false if there is no room for a new frequency. */
bool sweep_add_run(struct sweep *sweep, int khz, const double figures[SWEEP_FIGURES]);
/* Whether every point has some of it. */
bool sweep_has(const struct sweep *sweep, enum sweep_figure figure);

/* As shares of the reference's time and energy. */
double sweep_slowdown(const struct sweep *sweep, int point);
double sweep_saving(const struct sweep *sweep, int point);
/* The point of least energy that keeps this share of the reference's throughput. */
int sweep_best(const struct sweep *sweep, double keep);

struct sweep_fit sweep_fit(const struct sweep *sweep);
double sweep_fit_time_s(const struct sweep_fit *fit, double ghz);

#endif
