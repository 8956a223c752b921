/* sacct_values.h - the cells of sacct's present row, as the members of a job or a step.
 * Only sacct_file.c includes it, which joins the rows into jobs. */
#ifndef SJOULE_SACCT_VALUES_H
#define SJOULE_SACCT_VALUES_H

#include "accounting/formats/job_state.h"
#include "accounting/formats/sacct_file.h"
#include "accounting/formats/sacct_rows.h"
#include "common/util.h"

struct sacct_file {
    struct sacct_rows *rows;
    json_t *job; /* whose steps are being read */
    json_t *steps_seen;
    json_t *resized; /* jobs that go on in a later row */
    bool at_end;

    char decimal_mark; /* that the user gave, or 0 */
    enum sacct_date_order order;
    bool has_local_times;
};

static inline const char *cell(const struct sacct_file *file, int column)
{
    return sacct_rows_text(file->rows, column);
}

static inline bool has_column(const struct sacct_file *file, int column)
{
    return sacct_rows_layout(file->rows)->place[column] >= 0;
}

static inline const char *title_of(const struct sacct_file *file, int column)
{
    const struct sacct_layout *layout = sacct_rows_layout(file->rows);

    return layout->at[layout->place[column]].title;
}

static inline bool is_cut(const struct sacct_file *file, int column)
{
    return sacct_rows_is_cut(file->rows, column);
}

/* Says that the cell is not what is `wanted`, and returns -1. */
int sacct_refuse(const struct sacct_file *file, int column, const char *wanted, struct errmsg *err);
/* Gives the job its first finding of this kind. */
void sacct_note(const struct sacct_file *file, const char *key, const char *fmt, ...)
    PRINTF_LIKE(3, 4);
/* Where the state is missing or is a later Slurm's, the times alone decide. */
enum job_stage sacct_stage_of(const json_t *row);

/* What jobs and steps both have. */
int sacct_put_common(struct sacct_file *file, json_t *row, struct errmsg *err);
/* Whose job it is, and what it asked for. It needs the job's start. */
int sacct_put_owner(struct sacct_file *file, json_t *job, struct errmsg *err);
int sacct_put_sluids(const struct sacct_file *file, json_t *job, struct errmsg *err);

#endif
