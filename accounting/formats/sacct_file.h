/* sacct_file.h - the output of sacct, a job at a time */
#ifndef SJOULE_SACCT_FILE_H
#define SJOULE_SACCT_FILE_H

#include "common/errmsg.h"
#include "common/json.h"

/* What every sacct has, apart from JobName. */
#define SACCT_FIELDS \
    "JobID,JobIDRaw,Cluster,User,UID,GID,Account,Partition,QOS,State,ExitCode,Submit,Eligible," \
    "Start,End,ElapsedRaw,TimelimitRaw,NNodes,NCPUS,ReqCPUS,AllocTRES,NodeList,ConsumedEnergyRaw"
/* The first two are from Slurm 24.11, and the last from 26.05. */
#define SACCT_NEWER_FIELDS "Restarts,SLUID,OriginalSLUID"

enum { MOST_IMPORTED_STEPS = 100000 };

enum sacct_date_order { SACCT_ORDER_UNKNOWN, SACCT_DAY_FIRST, SACCT_MONTH_FIRST };

struct sacct_file;

/* "-" is stdin. Times without a zone are local. Every error names the file and the line.
 * `decimal_mark` is as in csv.h. */
struct sacct_file *sacct_file_open(const char *path, char decimal_mark, struct errmsg *err);
void sacct_file_close(struct sacct_file *file);
/* For dates such as 01/02/2026. Without it, the file's other dates must settle the order. */
void sacct_file_set_order(struct sacct_file *file, enum sacct_date_order order);
/* Whether a time so far has been read in the local zone. */
bool sacct_file_has_local_times(const struct sacct_file *file);

/* Returns 1 with a job for the caller to release, 0 at the end, or -1.
 *
 * A job has id (as sacct shows it), line, job_id, nnodes and steps, and what the file gives of:
 * raw_id (true if job_id is JobIDRaw), array_job_id, array_task_id, het_job_id, het_job_offset,
 * cluster, user_name, uid, gid, account, partition, qos, name, comment, nodelist, ncpus, req_cpus,
 * gpus, restart, sluids, limit_min, state, status, submit_s, eligible_s, start_s, end_s, elapsed_s
 * and energy_j. A step has step (-3 is batch, -2 interactive, -1 extern) and those of its own row.
 * A job that never started has no start_s, and one that runs no end_s. Energy is as sacct had it,
 * and absent if that was 0.
 *
 * A job that must not be stored has left_out, with the reason, and may lack all but id and line.
 * One that lacks a step or a text that could not be read has unsure, with the reason. One whose
 * cluster's name was cut has that as cut_cluster, with its '+'.
 *
 * A resized job comes once, with its last row. It also has resizes_s, a list of times; node_s,
 * the node-seconds that it held; and sizes, with each row's nodelist, ncpus, start_s and end_s.
 * One whose last row is missing comes late. */
int sacct_file_next(struct sacct_file *file, json_t **job, struct errmsg *err);

/* sacct_resize.c. Steals a job's row, with its steps. A job that goes on in a later row waits for
 * it in the object `waiting`. Returns a job to which no more will be added, or NULL. */
json_t *sacct_join_resized(json_t *waiting, json_t *row);
bool sacct_lacks_last_row(const json_t *job);

/* sacct_energy.c. Each of sacct's rows has all the energy of the nodes that it touches. This gives
 * the job its energy once, and its steps shares that add up to it. Energy outside the given watts
 * for each node is removed, and "doubt" says why. */
void sacct_settle_energy(json_t *job, double least_w, double most_w);

#endif
