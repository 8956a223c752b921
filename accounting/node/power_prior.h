/* power_prior.h - a node's power from its load and its processor, where nothing is calibrated */
#ifndef SJOULE_POWER_PRIOR_H
#define SJOULE_POWER_PRIOR_H

#include <stdbool.h>

enum { ESTIMATE_POINTS = 11 };

/* Nine in ten of the SPECpower figures are within these shares of the estimate: with a guessed
 * peak, and with idle and peak power known. */
#define ESTIMATE_PRIOR_ERROR 0.42
#define ESTIMATE_CURVE_ERROR 0.20

double estimate_peak_watts(int cores, int sockets, bool is_virtual);
/* From the sum of all sockets' TDP. */
double estimate_peak_from_tdp(double tdp_w);
double estimate_idle_watts(double peak_w);

/* Power at each tenth of full load. */
void estimate_curve(double idle_w, double peak_w, double watts[ESTIMATE_POINTS]);

#endif
