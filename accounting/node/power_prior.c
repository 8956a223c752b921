/* The constants come from the 212 single-node SPECpower_ssj2008 results for hardware of 2017 to
 * 2022. docs/models.md gives their error. */
#include "accounting/node/power_prior.h"

#include <math.h>

/* A least-squares line through log(wall watts per socket) against log(cores per socket). */
#define SOCKET_WATTS 33.0
#define CORE_EXPONENT 0.52
/* A virtual machine is taken for a slice of a host with sockets of this size. */
#define HOST_CORES 32
/* The median of peak wall power over total TDP. */
#define PEAK_PER_TDP 1.05

/* The median share of peak power. */
static const double share_of_peak[ESTIMATE_POINTS] = {0.200, 0.325, 0.376, 0.422, 0.470, 0.529,
                                                      0.595, 0.669, 0.774, 0.893, 1.000};

static double socket_watts(double cores)
{
    return SOCKET_WATTS * pow(cores, CORE_EXPONENT);
}

double estimate_peak_watts(int cores, int sockets, bool is_virtual)
{
    if (is_virtual)
        return cores * socket_watts(HOST_CORES) / HOST_CORES;
    return sockets * socket_watts((double)cores / sockets);
}

double estimate_peak_from_tdp(double tdp_w)
{
    return PEAK_PER_TDP * tdp_w;
}

double estimate_idle_watts(double peak_w)
{
    return share_of_peak[0] * peak_w;
}

void estimate_curve(double idle_w, double peak_w, double watts[ESTIMATE_POINTS])
{
    for (int i = 0; i < ESTIMATE_POINTS; i++) {
        double rise = (share_of_peak[i] - share_of_peak[0]) / (1 - share_of_peak[0]);

        watts[i] = idle_w + fmax(peak_w - idle_w, 0) * rise;
    }
}
