/* kfd.h - the processes that compute on an AMD GPU, as the driver's /sys/class/kfd lists them */
#ifndef SJOULE_GPU_KFD_H
#define SJOULE_GPU_KFD_H

#include <stdint.h>
#include <sys/types.h>

enum { MOST_DIES = 2 };

/* Stores the processes that have memory or a queue on any partition of these PCI devices, and
 * returns their number. An address of 0 is no device. Returns -1 if the driver knows none of them.
 */
int kfd_processes(int root_fd, const uint64_t dies[MOST_DIES], pid_t *pids, int room);

#endif
