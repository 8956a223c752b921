/* truth.c - what each device really draws. Power is constant between two moments. */
#include "sim.h"

#include <string.h>

enum { MOMENTS = 8192 };

struct moment {
    int64_t at;
    double uj[MOST_DEVICES];
    double busy_us[MOST_DEVICES];
};

static struct moment history[MOMENTS];
static size_t moments;
static double cpu_us;
static double dynamic_uj;

devices add_device(const char *stem, int unit, double idle_w, double per_core_w)
{
    struct device *device = &node.devices[node.device_count];

    *device = (struct device){.idle_w = idle_w, .per_core_w = per_core_w, .gres = -1};
    snprintf(device->name, sizeof device->name, "%s", unit < 0 ? stem : text("%s%d", stem, unit));
    return 1U << node.device_count++;
}

devices add_gpu(int gres, const char *files, double idle_w, double peak_w)
{
    struct device *device = &node.devices[node.device_count];
    devices added = add_device("gpu", gres, idle_w, 0);

    device->busy_w = peak_w - idle_w;
    device->gres = gres;
    snprintf(device->files, sizeof device->files, "%s", files);
    /* Slurm only looks at them. */
    for (size_t length; (length = strcspn(files, ",")); files += length + (files[length] == ','))
        put_link(text("%.*s", (int)length, files), "/dev/null");
    return added;
}

static const struct moment *moment_ago(size_t steps)
{
    return &history[(moments - 1 - steps) % MOMENTS];
}

/* What an open context, or a locked clock, costs an idle H100. */
enum { PARKED_W = 50 };

void truth_advance(int64_t now, int64_t job_cpu_us)
{
    struct moment next = moments ? *moment_ago(0) : (struct moment){.at = now};
    double time = (double)(now - next.at);
    double core_us = (double)job_cpu_us + node.extra_cores * time;

    for (int i = 0; i < node.device_count; i++) {
        const struct device *device = &node.devices[i];
        double more_uj = device->per_core_w * core_us + device->busy_w * device->busy * time;

        if (device->has_context || device->has_locked_clocks)
            more_uj += PARKED_W * (1 - device->busy) * time;
        next.uj[i] += device->idle_w * time + more_uj;
        next.busy_us[i] += device->hides_work ? 0 : device->busy * time;
        dynamic_uj += more_uj;
    }
    cpu_us += core_us;
    next.at = now;
    history[moments++ % MOMENTS] = next;
}

static double sum_over(devices set, const struct moment *moment, bool of_busy)
{
    double sum = 0;

    for (int i = 0; i < node.device_count; i++) {
        if (set >> i & 1)
            sum += of_busy ? moment->busy_us[i] : moment->uj[i];
    }
    return sum;
}

static double idle_watts(devices set)
{
    double sum = 0;

    for (int i = 0; i < node.device_count; i++)
        sum += set >> i & 1 ? node.devices[i].idle_w : 0;
    return sum;
}

static double total_at(devices set, int64_t at, bool of_busy)
{
    size_t steps = 0;

    while (moment_ago(steps)->at > at && steps + 1 < moments && steps + 1 < MOMENTS)
        steps++;

    const struct moment *before = moment_ago(steps);
    double total = sum_over(set, before, of_busy);

    /* Before its history, the node was idle. */
    if (before->at > at)
        return total - (of_busy ? 0 : idle_watts(set) * (double)(before->at - at));
    if (steps == 0)
        return total;

    const struct moment *after = moment_ago(steps - 1);

    return total + (sum_over(set, after, of_busy) - total) * (double)(at - before->at) /
                       (double)(after->at - before->at);
}

double true_uj(devices set, int64_t at)
{
    return total_at(set, at, false);
}

double true_watts(devices set, int64_t at, int64_t window)
{
    return (true_uj(set, at) - true_uj(set, at - window)) / (double)window;
}

double true_busy_us(devices set, int64_t at)
{
    return total_at(set, at, true);
}

double true_cpu_us(void)
{
    return cpu_us;
}

void truth_log(FILE *out, int64_t wall_us)
{
    const struct moment *now = moment_ago(0);

    fprintf(out, "%.6f %.6f %.6f", (double)wall_us / 1e6, sum_over(~0U, now, false) / 1e6,
            dynamic_uj / 1e6);
    for (int i = 0; i < node.device_count; i++)
        fprintf(out, " %s=%.6f", node.devices[i].name, now->uj[i] / 1e6);
    fputc('\n', out);
}
