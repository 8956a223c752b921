/* gpu_users.h - trace the work of each busy GPU to the steps whose processes did it */
#ifndef SJOULE_GPU_USERS_H
#define SJOULE_GPU_USERS_H

#include "accounting/node/jobs.h"
#include "accounting/node/node.h"

struct gpu_users;

struct gpu_users *gpu_users_create(void);
/* Never waits. */
void gpu_users_destroy(struct gpu_users *users);
/* After each read of the meters. It notes what it finds in the ledger's GPUs. */
void gpu_users_sample(struct gpu_users *users, struct jobs *jobs, const struct node *node,
                      int64_t now);

#endif
