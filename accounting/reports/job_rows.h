/* job_rows.h - a job and its steps, as list_jobs() in sql/code/jobs/listing.sql sends them */
#ifndef SJOULE_JOB_ROWS_H
#define SJOULE_JOB_ROWS_H

#include "common/json.h"

enum cell {
    CELL_RUN,
    CELL_JOB_ID,
    CELL_ARRAY_JOB,
    CELL_ARRAY_TASK,
    CELL_HET_JOB,
    CELL_HET_OFFSET,
    CELL_NAME,
    CELL_STATE,
    CELL_STATUS,
    CELL_NNODES,
    CELL_NCPUS,
    CELL_START,
    CELL_END,
    CELL_SLURM_ELAPSED,
    CELL_SUSPENDED,
    CELL_MEASURED_S,
    CELL_ENERGY,
    CELL_SOURCE,
    CELL_OWNER, /* these two hold the lists below, if the filter's "cells" asks for them */
    CELL_PARTS,
    CELL_MORE,
    CELL_ESTIMATED, /* in joules */
    CELL_DOUBT,
    CELL_NOW, /* a list, for a job that is running */

    CELL_CLUSTER,
    CELL_UID,
    CELL_USER,
    CELL_GID,
    CELL_ACCOUNT,
    CELL_PARTITION,
    CELL_QOS,
    CELL_RESTARTS,
    CELL_SUBMIT,
    CELL_ELIGIBLE,
    CELL_LIMIT,
    CELL_TAG,
    CELL_COMMENT,
    CELL_NODELIST,
    CELL_SLUIDS,   /* with blanks between them, if "cells" also has "sluids" */
    CELL_REQ_CPUS, /* if it has "request" */

    CELL_CPU,
    CELL_MEM,
    CELL_GPU,
    CELL_OTHER,
    CELL_SCOPE,
    CELL_COVERAGE,

    CELL_ENERGY_AGE,
    CELL_POWER,
    CELL_POWER_AGE,
    CELL_POWER_SOURCE,

    CELL_STEP, /* its number */
    CELL_COUNT
};

enum { MOST_FIELDS = 96 };

struct row {
    const char *cell[CELL_COUNT]; /* NULL is unknown */
    json_t *more;
    char **fields;       /* MOST_FIELDS of them, in a listing as JSON */
    const char *step_id; /* NULL in a job's own row */

    /* In whole seconds, as sacct has them. An end of 0 is none yet. */
    int64_t start;
    int64_t end;
    int64_t elapsed;
};

/* All zeros is none. */
struct job_rows {
    struct row job;
    struct row *steps;
    size_t count;
    bool unfinished; /* the server has further steps */
    bool hidden;     /* only some of its steps were asked for */

    char **texts;
    size_t text_count;
};

/* Both return false if the text is malformed. */
bool job_rows_parse(struct job_rows *rows, const char *line, int64_t now);
bool job_rows_add_steps(struct job_rows *rows, const char *lines, int64_t now);
void job_rows_clear(struct job_rows *rows);

/* Drops the steps for which `keep` is false. */
void job_rows_keep(struct job_rows *rows, bool (*keep)(const struct row *, const void *),
                   const void *context);
/* As sacct -T: cuts the row's times to a window. */
void row_truncate(struct row *row, int64_t since, int64_t until);

/* 0 if unknown. */
int64_t row_whole(const struct row *row, enum cell cell);

#endif
