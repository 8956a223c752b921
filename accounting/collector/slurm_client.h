/* slurm_client.h - a thread that puts questions to slurmctld, through the sjoule-slurm program */
#ifndef SJOULE_SLURM_CLIENT_H
#define SJOULE_SLURM_CLIENT_H

#include "common/json.h"
#include "common/queue.h"

struct slurm_client;

/* Each question comes back on `news`, with an "answer" member unless asking failed. */
struct slurm_client *slurm_client_start(struct queue *news);

/* {"node": NAME}, or {"job_id": ID, "restart": COUNT} and any other members. Steals it. */
void slurm_client_ask(struct slurm_client *slurm_client, json_t *question);

#endif
