/* sim.h - a node with known true power, and the sensors that watch it. See docs/sandbox.md.
 *
 * The simulator shares no code with sjoule, so that a mistake in a reader cannot cancel out. It
 * uses only libc, so that the sandbox can build it beside any installation. It works in the
 * folder that stands for "/". Times are microseconds on CLOCK_MONOTONIC. */
#ifndef SIM_H
#define SIM_H

#include "state.h"

#include <stdio.h>

#define PRINTF_LIKE(fmt, first) __attribute__((format(printf, fmt, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { MOST_DEVICES = 16, MOST_SENSORS = 32, MS = 1000 };

/* A set of devices, with a bit for each. */
typedef uint32_t devices;

/* Something that draws power. Devices do not overlap, so they add up to the node. */
struct device {
    char name[16];
    double idle_w;
    double per_core_w; /* more for each busy CPU core */
    double busy_w;     /* more while it is a fully busy GPU */
    int gres;          /* its number in SLURM_JOB_GPUS, or -1 */
    char files[96];    /* its device files, with commas between */
    double busy;       /* from 0 to 1 */
    bool has_context;  /* a process holds it and runs nothing */
    bool has_locked_clocks;
    bool locks_memory; /* it is the memory's clock that is locked, and not the cores' */
    bool hides_work;   /* its utilisation reads zero */
};

/* What a sensor shows until its next update. */
struct sample {
    int64_t at;
    int64_t wall_us;
    uint64_t uj;
    double watts; /* filtered */
    double busy;  /* likewise */
};

struct sensor {
    char name[24];
    char path[96];
    void (*publish)(const struct sensor *sensor);
    devices covers;
    devices gpus; /* whose activity it shows */
    int unit;

    int64_t update_us;
    int64_t delay_us;
    int64_t filter_us; /* power and activity are means over this long */
    double offset_w;
    double gain;       /* of its counter alone */
    uint64_t range_uj; /* 0 if it does not wrap */
    double start_uj;   /* what it showed when the simulation began */

    enum fault fault;
    int64_t due;
    struct sample shown;
};

struct node {
    struct device devices[MOST_DEVICES];
    int device_count;
    struct sensor sensors[MOST_SENSORS];
    int sensor_count;
    int cpu_count;      /* 0 unless they have clocks */
    double extra_cores; /* busy only in the simulation */
    int64_t scan_us;    /* between searches for new tasks */
    int64_t start;
};

extern struct node node;

/* profiles.c */
struct design {
    const char *profile;
    double idle_w;
    double per_core_w;
    int cpus;
    int counters;      /* 0: as many as its processor has */
    bool gres_by_nvml; /* as with AutoDetect; plain File= lines give the order of the files */
};

bool profile_build(const struct design *design);
void profile_list(FILE *out);

/* truth.c. The questions reach back a few thousand updates. */
devices add_device(const char *stem, int unit, double idle_w, double per_core_w);
devices add_gpu(int gres, const char *files, double idle_w, double peak_w);
void truth_advance(int64_t now, int64_t job_cpu_us);
void truth_log(FILE *out, int64_t wall_us);
double true_uj(devices set, int64_t at);
double true_watts(devices set, int64_t at, int64_t window);
double true_busy_us(devices set, int64_t at);
double true_cpu_us(void);

/* sensor.c */
struct sensor *add_sensor(const char *stem, int unit, devices covers, int64_t update_us,
                          void (*publish)(const struct sensor *));
/* Takes "PATTERN:key=value,...". False if that is malformed or names no sensor. */
bool sensors_tune(const char *text);
/* Updates those that are due, and returns the time of the next update. */
int64_t sensors_update(int64_t now, int64_t wall_us);
bool sensors_break(const char *pattern, const char *kind, int64_t now);
/* Write the file at the sensor's path + suffix, or what its fault makes of that. */
void show_bytes(const struct sensor *sensor, const char *suffix, const void *data, size_t size);
void show(const struct sensor *sensor, const char *suffix, const char *fmt, ...) PRINTF_LIKE(3, 4);

/* hosts.c */
enum processor { XEON, EPYC_TRENTO, MI300A_CORES, GRACE, VIRTUAL_XEON };

void add_processor(enum processor kind);
/* One socket of it, with only this many cores. */
void add_cut_processor(enum processor kind, int cores);
struct sensor *add_rapl(const char *zone, const char *kind, int socket, devices covers,
                        uint64_t range_uj);
struct sensor *add_cray(const char *stem, int unit, devices covers);
void add_power_meter(const char *name, const char *label, devices covers);

/* amd.c. A second die covers nothing. */
enum amd_model { MI250X, MI300A };

void add_amd(enum amd_model model, int index, devices covers, devices gpus);

/* nvidia.c. `slices` is for each of `gpus` in turn if they are MIG instances, else NULL. */
void add_nvidia(int index, int minor, devices covers, devices gpus, const unsigned *slices);
/* Every node has it, as in a shared image. It finds the tree from the path that it is loaded by. */
void add_nvml_library(void);

/* cpufreq.c. Each change of a limit is logged: Unix time, policy, the limit and the clock in kHz.
 */
#define LIMIT_LOG "limits"

enum cpufreq_driver { ACPI_CPUFREQ, INTEL_PSTATE, AMD_PSTATE, CPPC };

void add_cpufreq(enum cpufreq_driver kind, int cpus);
/* A descriptor that is readable once a limit may have changed, or -1. */
int cpufreq_watcher(void);
void cpufreq_follow(int64_t wall_us);
int cpufreq_khz(int cpu);
int cpufreq_full_khz(void);
bool cpufreq_break(const char *kind);

/* cores.c */
struct work {
    uint64_t cpus;
    double memory; /* the share of its time at the full clock that does not depend on the clock */
    int64_t heard_at, booked_at;
    double pace;  /* 1 at the full clock */
    double cores; /* its power, in busy cores at the full clock */
    double done_us, took_us, core_us;
};

void add_counters(int counters);
bool counters_break(const char *kind);
/* Each step of the simulation is an advance, a run of every work, and a publication. */
void cores_advance(int64_t now);
/* Returns its `cores`. */
double cores_run(struct work *work);
void cores_publish(void);
/* The answer to "progress". The saving is net of its CPUs' share of idle power in the time lost. */
void work_report(struct work *work, char *answer, size_t size);

/* tasks.c: the CPU time that the node's jobs have used since the last call. */
int64_t tasks_cpu_us(const char *name, int64_t now);

/* control.c */
void control_listen(void);
/* Returns at the deadline, or sooner if a client has something to say. */
void control_wait(int64_t deadline);
/* Carries out what clients have asked. The sensors are then updated, and the clients told. */
void control_take(int64_t now);
/* Sets the node's load to that of all its clients. */
void control_add_up(void);
void control_confirm(void);
/* Stores the processes that have these GPUs open, and returns their number. `busy` may be NULL. */
unsigned control_users(devices gpus, uint32_t *pids, double *busy, unsigned room);

/* kfd.c */
void add_kfd_node(int index, const char *address);
void kfd_publish(int index, devices gpus);

/* tree.c. While tree_is_dry, nothing is written. */
extern bool tree_is_dry;

_Noreturn void die(const char *what);
int64_t now_us(clockid_t clock);
/* A reader sees the old contents or the new, as in sysfs. */
void put_bytes(const char *file, const void *data, size_t size);
void put_text(const char *file, const char *fmt, ...) PRINTF_LIKE(2, 3);
/* Between these two, the files that are put are only noted. The last version of each is written. */
void tree_hold_back(void);
void tree_catch_up(void);
void put_link(const char *file, const char *target);
void put_fifo(const char *file);
void remove_file(const char *file);
/* The result lasts for the next seven calls. */
const char *text(const char *fmt, ...) PRINTF_LIKE(1, 2);

#endif
