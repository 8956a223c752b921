#include "accounting/sensors/gpu/inspect.h"

#include "accounting/sensors/process/process.h"
#include "common/clock.h"
#include "common/nvml_library.h"
#include "common/parse.h"
#include "common/util.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PROCESSES = 128, CLOCK_SM = 1, CLOCK_MEMORY = 2 };

const struct struct_member gpu_inspection_members[] = {
    MEMBERS(gpu_inspection, processes, sm_mhz, sm_max_mhz, mem_mhz, pid, born, uid, user_name),
    MEMBERS(gpu_inspection, command, last_born),
    {0}};

struct gpu_inspection gpu_inspection_empty(void)
{
    struct gpu_inspection empty = {0};

    struct_clear(gpu_inspection_members, &empty);
    return empty;
}

static void describe_process(unsigned pid, struct gpu_inspection *out)
{
    char text[4096];
    struct passwd entry;
    struct passwd *found = NULL;

    out->pid = pid;

    ssize_t length = file_read(PATH_OF("/proc/%u/comm", pid), text, sizeof text);

    if (length > 0) {
        text[length - 1] = '\0';
        format_into(out->command, sizeof out->command, "%s", text);
    }
    file_read(PATH_OF("/proc/%u/status", pid), text, sizeof text);

    /* The kernel escapes line ends in the name above it. */
    const char *line = strstr(text, "\nUid:");

    if (!line)
        return;

    uid_t uid = (uid_t)strtoul(line + strlen("\nUid:"), NULL, 10);

    out->uid = uid;
    getpwuid_r(uid, &entry, text, sizeof text, &found);
    format_into(out->user_name, sizeof out->user_name, "%s", found ? entry.pw_name : "");
}

/* The oldest has held the GPU up for longest. */
static void describe_processes(const pid_t *pids, int count, struct gpu_inspection *out)
{
    struct process oldest = {.born = NEVER};
    struct process other;

    /* A driver may list a process for a moment after its end. */
    out->processes = 0;
    for (int i = 0; i < count; i++) {
        if (!process_read(pids[i], &other))
            continue;
        out->processes++;
        oldest = other.born < oldest.born ? other : oldest;
        out->last_born = MAX(out->last_born, process_born_us(&other));
    }
    if (out->processes == 0)
        return;
    describe_process((unsigned)oldest.pid, out);
    out->born = process_born_us(&oldest);
}

struct gpu_inspection gpu_inspect(const struct sensor *sensor, const uint64_t dies[MOST_DIES])
{
    const struct nvml *nvml = sensor->handle;
    struct nvml_process processes[MOST_PROCESSES];
    pid_t pids[MOST_PROCESSES] = {0};
    unsigned count = MOST_PROCESSES;
    struct gpu_inspection out = gpu_inspection_empty();
    int amd_count = sensor->ops == &sensor_amdgpu
                        ? kfd_processes(sensor->root_fd, dies, pids, MOST_PROCESSES)
                        : -1;
    void *device = NULL;
    unsigned mhz = 0;

    if (amd_count >= 0)
        describe_processes(pids, amd_count, &out);
    if (sensor->ops != &sensor_nvml || !nvml ||
        NVML_CALL(nvml, device, sensor->index, &device) != NVML_OK)
        return out;
    if (nvml_processes(nvml, device, processes, &count) == NVML_OK) {
        for (unsigned i = 0; i < count; i++)
            pids[i] = (pid_t)processes[i].pid;
        describe_processes(pids, (int)count, &out);
    }
    if (NVML_CALL(nvml, clock, device, CLOCK_SM, &mhz) == NVML_OK)
        out.sm_mhz = mhz;
    if (NVML_CALL(nvml, max_clock, device, CLOCK_SM, &mhz) == NVML_OK)
        out.sm_max_mhz = mhz;
    if (NVML_CALL(nvml, clock, device, CLOCK_MEMORY, &mhz) == NVML_OK)
        out.mem_mhz = mhz;
    return out;
}

bool gpus_are_released(const char *run_dir)
{
    char text[32];
    const char *cursor = text;
    uint64_t since;

    return file_read(PATH_OF("%s/" RELEASE_FILE, run_dir), text, sizeof text) > 0 &&
           scan_u64(&cursor, &since) && mono_us() >= (int64_t)since &&
           mono_us() - (int64_t)since < RELEASE_TIME;
}
