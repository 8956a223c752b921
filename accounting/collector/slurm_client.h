/* slurm_client.h - a thread that puts questions to slurmctld, through the sjoule-slurm program */
#ifndef SJOULE_SLURM_CLIENT_H
#define SJOULE_SLURM_CLIENT_H

#include "accounting/node/job_lookup.h"
#include "common/queue.h"

struct slurm_client;

/* A copy of each question comes back on `answers`, and is then the caller's to free. */
struct slurm_client *slurm_client_start(struct queue *answers);
void slurm_client_ask(struct slurm_client *client, const struct slurm_question *question);

#endif
