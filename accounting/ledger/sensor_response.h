/* sensor_response.h - how a sensor answers a load that goes on and off. No I/O, and no clock. */
#ifndef SJOULE_SENSOR_RESPONSE_H
#define SJOULE_SENSOR_RESPONSE_H

#include "accounting/ledger/series.h"
#include "accounting/ledger/updates.h"

/* When the load went on, off, on and so forth. A last "on" only ends the phase before it. */
struct marks {
    int64_t *at;
    size_t count;
};

void marks_add(struct marks *marks, int64_t at);

enum verdict {
    RESPONSE_MEASURED,
    RESPONSE_NO_READINGS, /* none cover a phase with the load and one without */
    RESPONSE_ALIASED,     /* the phases are too short for its updates */
    RESPONSE_FLAT,        /* it does not follow the load */
    RESPONSE_UNSETTLED,   /* it is still moving when a phase ends */
};

/* In seconds and watts. What is not known is NAN. */
struct response {
    enum verdict verdict;
    struct update_interval update;
    double delay_s; /* until a change begins to show */
    double lag_s;   /* the shift that puts its energy in the right phase: delay and filter */
    double rise_s;  /* from 10% to 90% of the step */
    double fall_s;
    double shortest_phase_s; /* without a measured response, the least that its updates allow */
    double idle_w;
    double loaded_w;
};

/* `energy` is what counter_update() made of the readings, on the marks' clock. */
struct response characterize(const struct series *energy, struct update_interval update,
                             const struct marks *marks);

#endif
