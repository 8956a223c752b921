#include "accounting/phases/gauges.h"

#include "accounting/phases/work.h"
#include "accounting/sensors/gpu/nvml_pipes.h"
#include "common/parse.h"
#include "common/util.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

void io_gauge_open(struct io_gauge *gauge, int root_fd, const char *cgroup)
{
    char path[PATH_MAX] = "proc/pressure/io";

    if (cgroup)
        format_into(path, sizeof path, "%s/io.pressure", cgroup);
    *gauge = (struct io_gauge){.fd = openat(root_fd, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
}

void io_gauge_close(struct io_gauge *gauge)
{
    if (gauge->fd >= 0)
        close(gauge->fd);
    gauge->fd = -1;
}

void io_gauge_read(struct io_gauge *gauge, struct job_phases *job_phases, int64_t now)
{
    char text[128] = "";
    uint64_t waited_us;

    if (gauge->fd < 0 || now - gauge->read_at < SECOND / 2)
        return;

    const char *total =
        pread(gauge->fd, text, sizeof text - 1, 0) > 0 ? strstr(text, "total=") : NULL;

    if (!total || !scan_u64(&(const char *){total + strlen("total=")}, &waited_us)) {
        io_gauge_close(gauge);
        return;
    }
    job_phases_note(job_phases, GAUGE_IO_US, now,
                    gauge->read_at ? (double)waited_us - (double)gauge->waited_us : NAN);
    gauge->read_at = now;
    gauge->waited_us = (int64_t)waited_us;
}

void gauges_note_counts(struct job_phases *job_phases, int64_t now, const struct pmu_counts *before,
                        const struct pmu_counts *after, bool is_its_own)
{
    static const enum pmu_event events[] = {
        [GAUGE_CYCLES] = PMU_CYCLES,       [GAUGE_INSTRUCTIONS] = PMU_INSTRUCTIONS,
        [GAUGE_MISSES] = PMU_CACHE_MISSES, [GAUGE_FLOPS] = PMU_FLOPS,
        [GAUGE_FP64] = PMU_FLOPS_DOUBLE,   [GAUGE_FP32] = PMU_FLOPS_SINGLE,
    };

    for (enum gauge gauge = 0; gauge < COUNT_OF(events); gauge++) {
        enum pmu_event event = events[gauge];

        /* One that is not known catches up later. */
        if (after->known[event])
            job_phases_note(job_phases, gauge, now,
                            is_its_own ? after->value[event] - before->value[event] : NAN);
    }
    job_phases_note(job_phases, GAUGE_SAMPLING, now, after->is_sampled[PMU_FLOPS] ? 1e12 : 0);
}

void gauges_want_pipes(const struct node *node, const struct ledger_job *job)
{
    for (int i = 0; i < node->order.count; i++) {
        const struct gpu_device *device = node->order.gpus[i];

        if (device && !device->is_instance && (!job || work_may_use_gpu(node->ledger, job, i)))
            nvml_pipes_want(&node->sensors.items[device->sensor], job != NULL);
    }
}
