/* process_use.h - ask an NVIDIA GPU which processes did its work. That can block. */
#ifndef SJOULE_GPU_PROCESS_USE_H
#define SJOULE_GPU_PROCESS_USE_H

#include "accounting/sensors/sensor.h"

#include <sys/types.h>

enum { MOST_PROCESS_USES = 256 };

struct process_uses {
    /* A process can be there more than once. The figures are good only as weights. */
    struct process_use {
        pid_t pid;
        unsigned percent;
    } items[MOST_PROCESS_USES];
    size_t count;
};

/* Since a Unix time in microseconds. There are none if the GPU does not tell. */
void gpu_process_uses(const struct sensor *sensor, int64_t since, struct process_uses *out);

#endif
