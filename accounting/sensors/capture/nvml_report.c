/* nvml_report.c - all that sjoule can learn from NVML, as text for a bug report */
#include "accounting/sensors/capture/capture.h"

#include "common/nvml_library.h"
#include "common/util.h"

enum { MOST_PROCESSES = 256, MOST_SLOTS = 64 };

/* Begins a line, and returns whether the value may follow. Otherwise the line says why not. */
static bool begin(FILE *out, const char *key, int result)
{
    fprintf(out, "  %-18s ", key);
    if (result != NVML_OK)
        fprintf(out, "(NVML error %d)\n", result);
    return result == NVML_OK;
}

static void report_text(FILE *out, const char *key, int (*get)(void *, char *, unsigned),
                        void *device)
{
    char text[NVML_TEXT + 1] = "";

    if (begin(out, key, get ? get(device, text, NVML_TEXT) : NVML_FUNCTION_NOT_FOUND))
        fprintf(out, "%s\n", text);
}

static void report_number(FILE *out, const char *key, int (*get)(void *, unsigned *), void *device)
{
    unsigned number = 0;

    if (begin(out, key, get ? get(device, &number) : NVML_FUNCTION_NOT_FOUND))
        fprintf(out, "%u\n", number);
}

static void report_instances(FILE *out, const struct nvml *nvml, void *device)
{
    struct nvml_attributes attributes = {0};
    void *instance = NULL;
    unsigned slots = 0;

    NVML_CALL(nvml, mig_slots, device, &slots);
    for (unsigned slot = 0; slot < MIN(slots, (unsigned)MOST_SLOTS); slot++) {
        if (NVML_CALL(nvml, mig_device, device, slot, &instance) != NVML_OK)
            continue;
        fprintf(out, " MIG instance %u\n", slot);
        report_text(out, "uuid", nvml->uuid, instance);
        report_text(out, "name", nvml->name, instance);
        report_number(out, "gpu_instance", nvml->gpu_instance, instance);
        report_number(out, "compute_instance", nvml->compute_instance, instance);
        if (begin(out, "slices", NVML_CALL(nvml, attributes, instance, &attributes)))
            fprintf(out, "%u of %u\n", attributes.compute_slices, attributes.gpu_slices);
    }
}

static void report_gpu(FILE *out, const struct nvml *nvml, void *device)
{
    struct nvml_process processes[MOST_PROCESSES];
    struct nvml_utilization utilization = {0};
    struct nvml_pci pci = {0};
    unsigned long long millijoules = 0;
    unsigned count = MOST_PROCESSES;
    double watts = 0;

    report_text(out, "uuid", nvml->uuid, device);
    report_text(out, "name", nvml->name, device);
    report_number(out, "minor", nvml->minor_number, device);
    if (begin(out, "pci", NVML_CALL(nvml, pci, device, &pci)))
        fprintf(out, "%.*s\n", (int)sizeof pci.id, pci.id);
    if (begin(out, "energy_mj", NVML_CALL(nvml, energy, device, &millijoules)))
        fprintf(out, "%llu\n", millijoules);
    report_number(out, "power_mw", nvml->power, device);
    if (begin(out, "gpu_power_w", nvml_watts(nvml, device, NVML_SCOPE_GPU, &watts)))
        fprintf(out, "%.3f\n", watts);
    if (begin(out, "module_power_w", nvml_watts(nvml, device, NVML_SCOPE_MODULE, &watts)))
        fprintf(out, "%.3f\n", watts);
    if (begin(out, "utilization_pct", NVML_CALL(nvml, utilization, device, &utilization)))
        fprintf(out, "%u\n", utilization.gpu_percent);
    if (begin(out, "processes", nvml_processes(nvml, device, processes, &count)))
        fprintf(out, "%u\n", count);
    for (unsigned i = 0; i < count; i++)
        fprintf(out, "    pid %u, %llu bytes\n", processes[i].pid, processes[i].memory_bytes);
    report_instances(out, nvml, device);
}

void nvml_report(const char *library, FILE *out)
{
    struct errmsg err;
    const struct nvml *nvml = nvml_open(library, &err);
    char version[NVML_TEXT + 1] = "";
    unsigned count = 0;

    fprintf(out, "%s\n", nvml ? library : err.text);
    if (!nvml)
        return;
    if (begin(out, "driver", NVML_CALL(nvml, driver_version, version, NVML_TEXT)))
        fprintf(out, "%s\n", version);
    if (begin(out, "gpus", NVML_CALL(nvml, count, &count)))
        fprintf(out, "%u\n", count);
    for (unsigned i = 0; i < count; i++) {
        void *device = NULL;
        int result = NVML_CALL(nvml, device, i, &device);

        fprintf(out, "GPU %u\n", i);
        if (result == NVML_OK)
            report_gpu(out, nvml, device);
        else
            begin(out, "handle", result);
    }
}
