#include "accounting/sensors/gpu/process_use.h"

#include "common/nvml_library.h"
#include "common/util.h"

void gpu_process_uses(const struct sensor *sensor, int64_t since, struct process_uses *out)
{
    const struct nvml *nvml = sensor->handle;
    struct nvml_process_use samples[MOST_PROCESS_USES] = {0};
    unsigned count = MOST_PROCESS_USES;
    void *device = NULL;

    out->count = 0;
    if (sensor->ops != &sensor_nvml || !nvml ||
        NVML_CALL(nvml, device, sensor->index, &device) != NVML_OK ||
        NVML_CALL(nvml, process_use, device, samples, &count, (unsigned long long)since) != NVML_OK)
        return;
    /* Some drivers fill a sample with rubbish. */
    for (EACH_OF(sample, samples, MIN(count, (unsigned)MOST_PROCESS_USES))) {
        if ((pid_t)sample->pid > 0 && sample->sm_percent > 0 && sample->sm_percent <= 100)
            out->items[out->count++] = (struct process_use){(pid_t)sample->pid, sample->sm_percent};
    }
}
