/* slurm_client.h - a thread that puts questions to slurmctld, through the sjoule-slurm program */
#ifndef SJOULE_SLURM_CLIENT_H
#define SJOULE_SLURM_CLIENT_H

#include "common/json.h"
#include "common/queue.h"

struct asker;

/* Each question comes back on `news`, with an "answer" member unless asking failed. */
struct asker *asker_start(struct queue *news);

/* {"node": NAME}, or {"job_id": ID, "restart": COUNT} and any other members. Steals it. */
void asker_ask(struct asker *asker, json_t *question);

#endif
