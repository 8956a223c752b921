#include "accounting/sensors/gpu/inspect.h"

#include "common/nvml_library.h"
#include "accounting/sensors/process/process.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/parse.h"
#include "common/util.h"

#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_PROCESSES = 128, CLOCK_SM = 1, CLOCK_MEMORY = 2 };

static int reach(const struct sensor *sensor, void **device, struct errmsg *err)
{
    const struct nvml *nvml = sensor->handle;

    if (sensor->ops != &sensor_nvml || !nvml)
        return errmsg_set(err, "only NVIDIA's GPUs can be told to");

    int result = NVML_CALL(nvml, device, sensor->index, device);

    return result == NVML_OK ? 0 : nvml_failed(nvml, result, "reach the GPU", err);
}

static void describe_process(unsigned pid, json_t *out)
{
    char path[40];
    char text[4096];
    struct passwd entry;
    struct passwd *found = NULL;

    jset_int(out, "pid", pid);
    format_into(path, sizeof path, "/proc/%u/comm", pid);

    ssize_t length = file_read(path, text, sizeof text);

    if (length > 0) {
        text[length - 1] = '\0';
        jset_text(out, "command", text);
    }
    format_into(path, sizeof path, "/proc/%u/status", pid);
    file_read(path, text, sizeof text);

    /* The kernel escapes line ends in the name above it. */
    const char *line = strstr(text, "\nUid:");

    if (!line)
        return;

    uid_t uid = (uid_t)strtoul(line + strlen("\nUid:"), NULL, 10);

    jset_int(out, "uid", uid);
    getpwuid_r(uid, &entry, text, sizeof text, &found);
    jset_text(out, "user_name", found ? entry.pw_name : NULL);
}

/* The oldest has held the GPU up for longest. */
static void describe_oldest(const struct nvml_process *processes, unsigned count, json_t *out)
{
    struct process oldest = {.pid = (pid_t)processes[0].pid, .born = NEVER};
    struct process other;

    for (unsigned i = 0; i < count; i++) {
        if (process_read((pid_t)processes[i].pid, &other) && other.born < oldest.born)
            oldest = other;
    }
    describe_process((unsigned)oldest.pid, out);
    /* The kernel rounds down to a tick, which could be before the start of its job. */
    if (oldest.born != NEVER)
        jset_int(out, "born", (oldest.born + 1) * (SECOND / sysconf(_SC_CLK_TCK)));
}

json_t *gpu_inspect(const struct sensor *sensor)
{
    const struct nvml *nvml = sensor->handle;
    struct nvml_process processes[MOST_PROCESSES];
    unsigned count = MOST_PROCESSES;
    json_t *out = json_object();
    struct errmsg ignored;
    void *device = NULL;
    unsigned mhz = 0;

    if (reach(sensor, &device, &ignored) < 0)
        return out;
    if (nvml_processes(nvml, device, processes, &count) == NVML_OK)
        jset_int(out, "processes", count);
    if (count > 0)
        describe_oldest(processes, count, out);
    if (NVML_CALL(nvml, clock, device, CLOCK_SM, &mhz) == NVML_OK)
        jset_int(out, "sm_mhz", mhz);
    if (NVML_CALL(nvml, max_clock, device, CLOCK_SM, &mhz) == NVML_OK)
        jset_int(out, "sm_max_mhz", mhz);
    if (NVML_CALL(nvml, clock, device, CLOCK_MEMORY, &mhz) == NVML_OK)
        jset_int(out, "mem_mhz", mhz);
    return out;
}

int gpu_reset_clocks(const struct sensor *sensor, struct errmsg *err)
{
    const struct nvml *nvml = sensor->handle;
    void *device = NULL;

    if (reach(sensor, &device, err) < 0)
        return -1;

    /* Not every model can lock its memory clock. */
    int memory = NVML_CALL(nvml, reset_memory_clocks, device);
    int core = NVML_CALL(nvml, reset_core_clocks, device);

    return core == NVML_OK || memory == NVML_OK ? 0
                                                : nvml_failed(nvml, core, "reset the clocks", err);
}

int gpu_power_limits(const struct sensor *sensor, unsigned *present_mw, unsigned *least_mw,
                     struct errmsg *err)
{
    const struct nvml *nvml = sensor->handle;
    void *device = NULL;
    unsigned most_mw;

    if (reach(sensor, &device, err) < 0)
        return -1;

    int result = NVML_CALL(nvml, power_limit, device, present_mw);

    if (result == NVML_OK)
        result = NVML_CALL(nvml, power_limit_range, device, least_mw, &most_mw);
    return result == NVML_OK ? 0 : nvml_failed(nvml, result, "read the power limit", err);
}

int gpu_set_power_limit(const struct sensor *sensor, unsigned milliwatts, struct errmsg *err)
{
    const struct nvml *nvml = sensor->handle;
    void *device = NULL;

    if (reach(sensor, &device, err) < 0)
        return -1;

    int result = NVML_CALL(nvml, set_power_limit, device, milliwatts);

    return result == NVML_OK ? 0 : nvml_failed(nvml, result, "set the power limit", err);
}

bool gpus_are_released(const char *run_dir)
{
    char path[PATH_MAX];
    char text[32];
    const char *cursor = text;
    uint64_t since;

    format_into(path, sizeof path, "%s/" RELEASE_FILE, run_dir);
    return file_read(path, text, sizeof text) > 0 && scan_u64(&cursor, &since) &&
           mono_us() >= (int64_t)since && mono_us() - (int64_t)since < RELEASE_TIME;
}
