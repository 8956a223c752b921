/* state.h - what the simulator leaves in its tree for the stand-in libraries and its clients */
#ifndef SIM_STATE_H
#define SIM_STATE_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* Takes "load GRES_BITS BUSY CORES [lock]" or "fault PATTERN KIND", and answers CONTROL_DONE or why
 * not. A load lasts as long as its connection. So does "work CPU_BITS MEMORY_SHARE", after which
 * the answer to "progress" goes on with the seconds of work done, the seconds taken and the joules
 * saved. */
#define CONTROL_SOCKET "control"
#define CONTROL_DONE "done"

/* A double: the CPU time, in microseconds, that the node's load has used. */
#define CPU_STATE "state/cpu"
/* A struct cores_state, on a node whose CPUs have clocks. */
#define CORES_STATE "state/cores"
/* The groups of events that the node's processes have open. perf_order.c keeps it. */
#define PERF_STATE "state/perf"
/* A struct nvidia_state for each NVML index. */
#define NVIDIA_STATE "state/nvml"
/* Likewise. The library removes the first to unlock the clocks, and keeps the second itself. */
#define NVIDIA_LOCK "state/locked"
#define NVIDIA_LIMIT "state/limit"
/* A test makes this file to take persistence mode from a GPU. */
#define NVIDIA_UNPERSISTENT "state/unpersistent"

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

/* A MIG instance, or the whole of a GPU that has none. */
struct nvidia_part {
    unsigned slices;
    double busy_us;
    unsigned user_count;
    uint32_t users[MOST_USERS];
    double user_busy[MOST_USERS];
};

struct nvidia_state {
    enum fault fault;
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
    unsigned busy_pct;
    bool is_locked;
    bool is_awake; /* its core clock is high */
    bool locks_memory;
};

#endif
