/* perf_order.h - which groups of events get a CPU's counters, among all processes of a node.
 *
 * The order is that of the kernel's perf_event_context_sched_in(). Groups of one rank take turns
 * when they do not all fit, but a rank never gives way to a later one. */
#ifndef SIM_PERF_ORDER_H
#define SIM_PERF_ORDER_H

#include <stdbool.h>
#include <sys/types.h>

enum rank { CPU_PINNED, TASK_PINNED, CPU_FLEXIBLE, TASK_FLEXIBLE, RANKS };

struct demand {
    enum rank rank;
    int cpu;
    int counters; /* that the group takes; 0 while it is disabled */
    int room;     /* that its CPU has */
};

/* A group's time on the counters so far, and the time that has passed. */
struct standing {
    double on_us, at_us;
    double share; /* from now on */
};

/* For the group whose leader is `fd` in this process. With NULL it is gone. */
struct standing order_set(int fd, const struct demand *demand);
struct standing order_get(int fd);
bool order_has(pid_t owner, int fd);

#endif
