/* state.h - what the simulator leaves in its tree for the stand-in libraries and its clients */
#ifndef SIM_STATE_H
#define SIM_STATE_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* It answers CONTROL_DONE and any figures, or else why not. The requests are:
 *
 *   load GRES_BITS BUSY CORES [lock] [memory] [hidden]   lasts as long as its connection
 *   work CPU_BITS GRES_BITS MEMORY HOST PIPE NOISE       likewise
 *   progress SECONDS     lets the work go that far. The figures are the seconds of work done and
 * the seconds taken; the node's joules as used and at full speed; and the GPUs'. set GRES_BITS
 * SETTING FIRST SECOND                   the figure is 0 or an errno write FILE TEXT likewise fault
 * PATTERN KIND */
#define CONTROL_SOCKET "control"
#define CONTROL_DONE "done"

enum { LONGEST_MESSAGE = 256 };
enum gpu_setting {
    SET_LOCKED, /* the least and the most MHz */
    SET_UNLOCKED,
    SET_MEMORY_LOCKED, /* 1 or 0 */
    SET_APPLICATION_CLOCK,
    SET_POWER_LIMIT, /* in watts */
};

#define AMD_LEVEL_FILE "power_dpm_force_performance_level"
#define AMD_RANGE_FILE "pp_od_clk_voltage"
#define AMD_CAP_FILE "power1_cap"
/* It exists on a node that has those files. */
#define AMD_STATE "state/amdgpu"

/* A double: the CPU time, in microseconds, that the node's load has used. */
#define CPU_STATE "state/cpu"
/* A struct cores_state, on a node whose CPUs have clocks. */
#define CORES_STATE "state/cores"
/* The groups of events that the node's processes have open. perf_order.c keeps it. */
#define PERF_STATE "state/perf"
/* A struct nvidia_state for each NVML index. */
#define NVIDIA_STATE "state/nvml"
/* Likewise. The first exists while a clock is locked, and a test may remove it to unlock. The
 * second holds the power limit in mW, once one has been set. */
#define NVIDIA_LOCK "state/locked"
#define NVIDIA_LIMIT "state/limit"
/* A test makes this file to take persistence mode from a GPU. */
#define NVIDIA_UNPERSISTENT "state/unpersistent"
/* A test makes this file to have a GPU round its power limit down, to a multiple of 7 W. */
#define NVIDIA_COARSE "state/coarse"
/* A test makes this file to have a read of the energy counter take 4 ms, as a real H100's does. It
 * grows by a byte with each read. */
#define NVIDIA_SLOW "state/slow"
/* A struct dcgm_state, and with each NVML index a struct dcgm_history. */
#define DCGM_STATE "state/dcgm"
/* The stand-in for DCGM logs "watch nvmlN" and "unwatch nvmlN" here. */
#define DCGM_LOG "dcgm-watches"

enum fault { FAULT_NONE, FAULT_VANISH, FAULT_FREEZE, FAULT_GARBAGE, FAULT_HANG, FAULT_RESET };

enum { MOST_INSTANCES = 7, MOST_USERS = 8 };

enum { MOST_CPUS = 64, MOST_COUNTERS = 16 };
enum tally { BUSY_US, CYCLES, INSTRUCTIONS, MISSES, TALLIES };

/* The totals are as of `at`, and grow at these rates until the file changes. */
struct cores_state {
    int64_t at;
    int counters; /* the events that a CPU can count at once */
    bool has_vanished;
    int cpu_count;
    struct core_state {
        double total[TALLIES];
        double per_us[TALLIES];
    } cores[MOST_CPUS];
};

/* Shares of time, except for the clock. */
enum gpu_activity {
    GPU_BUSY,
    GPU_MEMORY,
    GPU_FP64,
    GPU_FP32,
    GPU_FP16,
    GPU_TENSOR_16,
    GPU_TENSOR_64,
    GPU_MHZ,
    GPU_ACTIVITIES
};

struct gpu_model {
    char name[32];
    int least_mhz, most_mhz;
    double step_mhz;
    int idle_mhz, memory_mhz;
    int least_w, most_w; /* of its power limit */
    unsigned pci_id, cores;
    unsigned architecture; /* as NVML numbers them */
};

enum { VOLTA = 5, AMPERE = 7, HOPPER = 9 };

/* The highest clock that it has, up to this one. */
static inline int supported_mhz(const struct gpu_model *model, int mhz)
{
    int steps = (int)((mhz + 0.5 - model->least_mhz) / model->step_mhz);

    if (mhz >= model->most_mhz)
        return model->most_mhz;
    return model->least_mhz + (steps > 0 ? (int)(steps * model->step_mhz) : 0);
}

/* A MIG instance, or the whole of a GPU that has none. */
struct nvidia_part {
    unsigned slices;
    double activity_us[GPU_ACTIVITIES]; /* sums over time */
    unsigned user_count;
    uint32_t users[MOST_USERS];
    double user_busy[MOST_USERS];
};

/* In place of the reasons for a clock, where the driver does not tell them. */
#define REASONS_HIDDEN 0x80000000U

struct nvidia_state {
    enum fault fault;
    struct gpu_model model;
    int gres; /* of its first part */
    unsigned minor;
    bool is_module; /* a GH200 */
    bool has_mig;
    unsigned part_count;
    struct nvidia_part parts[MOST_INSTANCES];

    int64_t at;
    int64_t wall_us;
    uint64_t energy_mj;
    unsigned mean_mw[2]; /* of the GPU, and of the module */
    unsigned instant_mw[2];
    unsigned busy_pct, memory_pct;
    struct nvidia_clocks {
        int mhz, memory_mhz, application_mhz;
        unsigned reasons; /* NVML's, for a clock below the top */
    } clocks;
};

enum { DCGM_MOMENTS = 64 };

struct dcgm_state {
    enum fault fault;          /* frozen is paused for a profiler */
    int starts;                /* a connection does not outlast its engine */
    int64_t exporter_until_us; /* the date until which another client has it profile */
};

struct dcgm_history {
    unsigned architecture;
    struct dcgm_moment {
        int64_t wall_us;
        bool is_paused;
        double activity_us[GPU_ACTIVITIES];
    } moments[DCGM_MOMENTS];
};

#endif
