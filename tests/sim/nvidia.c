/* nvidia.c - the state of each NVIDIA GPU, for the stand-in NVML library to show */
#include "sim.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "libnvidia-ml.so.1"

/* An H100's instant power is a mean over a quarter of the time between its updates. */
enum { UPDATE_US = 100 * MS, INSTANT_US = 25 * MS, MEAN_US = 1000 * MS };

static struct nvidia_state states[MOST_DEVICES];

static unsigned milliwatts(const struct sensor *sensor, devices set, int64_t window)
{
    double watts = true_watts(set, sensor->shown.at - sensor->delay_us, window);

    return (unsigned)((watts + sensor->offset_w) * 1000 + 0.5);
}

static void follow_clocks(const struct sensor *sensor, struct nvidia_state *state)
{
    bool was_reset = state->is_locked && access(text(NVIDIA_LOCK "%d", sensor->unit), F_OK) < 0;
    bool locked = false;

    state->is_awake = state->locks_memory = false;
    for (int i = 0; i < node.device_count; i++) {
        struct device *device = &node.devices[i];

        if (!(sensor->gpus >> i & 1))
            continue;
        device->has_locked_clocks &= !was_reset;
        locked |= device->has_locked_clocks;
        state->locks_memory |= device->has_locked_clocks && device->locks_memory;
        state->is_awake |= (device->has_locked_clocks && !device->locks_memory) ||
                           device->has_context || device->busy > 0;
    }
    /* Not by put_text(), which may be held back past the next look. */
    if (locked && !state->is_locked)
        put_link(text(NVIDIA_LOCK "%d", sensor->unit), "/dev/null");
    state->is_locked = locked;
}

static void publish(const struct sensor *sensor)
{
    struct nvidia_state *state = &states[sensor->unit];
    struct nvidia_part *part = state->parts;

    follow_clocks(sensor, state);
    state->fault = sensor->fault;
    if (state->at != sensor->shown.at) {
        state->at = sensor->shown.at;
        state->wall_us = sensor->shown.wall_us;
        state->energy_mj = sensor->shown.uj / 1000;
        state->busy_pct = (unsigned)(100 * sensor->shown.busy + 0.5);
        for (int scope = 0; scope < 2; scope++) {
            devices set = scope ? sensor->covers : sensor->gpus;

            state->mean_mw[scope] = milliwatts(sensor, set, sensor->filter_us);
            state->instant_mw[scope] = milliwatts(sensor, set, INSTANT_US);
        }
        for (int i = 0; i < node.device_count; i++) {
            if (sensor->gpus >> i & 1) {
                part->busy_us = true_busy_us(1U << i, state->at);
                part->user_count = control_users(1U << i, part->users, part->user_busy, MOST_USERS);
                part++;
            }
        }
    }
    put_bytes(text(NVIDIA_STATE "%d", sensor->unit), state, sizeof *state);
}

void add_nvidia(int index, int minor, devices covers, devices gpus, const unsigned *slices)
{
    struct sensor *sensor = add_sensor("nvml", index, covers, UPDATE_US, publish);
    struct nvidia_state *state = &states[index];

    sensor->gpus = gpus;
    sensor->filter_us = MEAN_US;
    sensor->start_uj = 1e13; /* past 2^32 mJ */
    state->minor = (unsigned)minor;
    state->is_module = covers != gpus;
    state->has_mig = slices != NULL;
    state->part_count = (unsigned)__builtin_popcount(gpus);
    for (unsigned i = 0; i < state->part_count; i++)
        state->parts[i].slices = slices ? slices[i] : MOST_INSTANCES;
}

void add_nvml_library(void)
{
    char program[PATH_MAX] = "";

    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        die("/proc/self/exe");
    put_link("lib/" LIBRARY,
             text("%.*s/" LIBRARY, (int)(strrchr(program, '/') - program), program));
}
