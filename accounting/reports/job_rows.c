#include "accounting/reports/job_rows.h"

#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const enum cell step_cells[] = {
    CELL_STEP, CELL_NAME,       CELL_STATE,  CELL_STATUS, CELL_NNODES, CELL_NCPUS,     CELL_START,
    CELL_END,  CELL_MEASURED_S, CELL_ENERGY, CELL_SOURCE, CELL_MORE,   CELL_ESTIMATED,
};

/* Splits PostgreSQL's text of a row in place. Returns what follows it, or NULL. */
static char *split_record(char *at, char **cells, size_t most)
{
    if (*at++ != '(')
        return NULL;
    for (size_t count = 0;; count++) {
        char *cell = at;
        char *out = at;
        bool quoted = false;

        for (; *at && (quoted || (*at != ',' && *at != ')')); at++) {
            if ((*at == '\\' && at[1]) || (quoted && *at == '"' && at[1] == '"'))
                *out++ = *++at;
            else if (*at == '"')
                quoted = !quoted;
            else
                *out++ = *at;
        }

        char end = *at;

        *out = '\0';
        if (count < most)
            cells[count] = at == cell ? NULL : cell;
        if (end != ',')
            return end ? at + 1 : NULL;
        at++;
    }
}

int64_t row_whole(const struct row *row, enum cell cell)
{
    return row->cell[cell] ? strtoll(row->cell[cell], NULL, 10) : 0;
}

static void set_times(struct row *row, int64_t now)
{
    double measured_s = row->cell[CELL_MEASURED_S] ? strtod(row->cell[CELL_MEASURED_S], NULL) : 0;

    row->start = row_whole(row, CELL_START);
    row->end = row_whole(row, CELL_END);
    row->elapsed = llround(measured_s);
    if (row->cell[CELL_SLURM_ELAPSED])
        row->elapsed = row_whole(row, CELL_SLURM_ELAPSED);
    else if (row->end && (double)(row->end - row->start) - measured_s < 1)
        row->elapsed = row->end - row->start; /* it was never suspended */
    else if (!row->end && row->start && strcmp(row->cell[CELL_STATE], "RUNNING") == 0)
        row->elapsed = MAX(now - row->start - row_whole(row, CELL_SUSPENDED), (int64_t)0);
    if (row->cell[CELL_MORE])
        row->more = json_loads(row->cell[CELL_MORE], 0, NULL);
}

static void complete_step(struct row *step, const struct row *job, int64_t now)
{
    static const char *const names[] = {"extern", "interactive", "batch"};
    int64_t number = row_whole(step, CELL_STEP);

    step->step_id = number < 0 && number >= -3 ? names[-number - 1] : step->cell[CELL_STEP];
    if (!step->cell[CELL_NAME])
        step->cell[CELL_NAME] = step->step_id;
    if (!step->cell[CELL_STATE])
        step->cell[CELL_STATE] = "COMPLETED";
    if (!step->cell[CELL_SOURCE] && step->cell[CELL_ENERGY])
        step->cell[CELL_SOURCE] = job->cell[CELL_SOURCE];
    step->cell[CELL_SUSPENDED] = job->cell[CELL_SUSPENDED];
    set_times(step, now);
    if (!step->start) {
        step->start = job->start;
        step->end = job->end;
        step->elapsed = number < 0 ? job->elapsed : step->elapsed;
    }
}

static char *own_copy(struct job_rows *rows, const char *text)
{
    rows->texts = xrealloc(rows->texts, rows->text_count + 1, sizeof *rows->texts);
    return rows->texts[rows->text_count++] = xstrdup(text);
}

static char *take_fields(struct row *row, char *at)
{
    if (*at != ':')
        return at;
    row->fields = xcalloc(MOST_FIELDS, sizeof *row->fields);
    return split_record(at + 1, row->fields, MOST_FIELDS);
}

static void row_clear(struct row *row)
{
    json_decref(row->more);
    free(row->fields);
}

static bool take_steps(struct job_rows *rows, char *at, int64_t now)
{
    while (*at == '.') {
        char *cells[COUNT_OF(step_cells)] = {0};

        at = split_record(at + 1, cells, COUNT_OF(cells));
        if (!at || !cells[0])
            return false;
        rows->steps = xgrow(rows->steps, rows->count, sizeof *rows->steps);

        struct row *step = &rows->steps[rows->count++];

        *step = (struct row){0};
        for (size_t i = 0; i < COUNT_OF(cells); i++)
            step->cell[step_cells[i]] = cells[i];
        complete_step(step, &rows->job, now);
        if (!(at = take_fields(step, at)))
            return false;
    }
    rows->unfinished = *at == '+' && rows->count > 0;
    return !at[rows->unfinished];
}

bool job_rows_add_steps(struct job_rows *rows, const char *lines, int64_t now)
{
    return lines && take_steps(rows, own_copy(rows, lines), now);
}

bool job_rows_parse(struct job_rows *rows, const char *line, int64_t now)
{
    char *cells[CELL_COUNT] = {0};
    char *rest = line ? split_record(own_copy(rows, line), cells, CELL_CLUSTER) : NULL;

    if (!rest || !cells[CELL_RUN] || !cells[CELL_JOB_ID] || !cells[CELL_STATE] ||
        (cells[CELL_OWNER] &&
         !split_record(cells[CELL_OWNER], cells + CELL_CLUSTER, CELL_CPU - CELL_CLUSTER)) ||
        (cells[CELL_PARTS] &&
         !split_record(cells[CELL_PARTS], cells + CELL_CPU, CELL_ENERGY_AGE - CELL_CPU)) ||
        (cells[CELL_NOW] &&
         !split_record(cells[CELL_NOW], cells + CELL_ENERGY_AGE, CELL_STEP - CELL_ENERGY_AGE)))
        return false;
    for (size_t i = 0; i < CELL_COUNT; i++)
        rows->job.cell[i] = cells[i];
    set_times(&rows->job, now);
    rest = take_fields(&rows->job, rest);
    return rest && take_steps(rows, rest, now);
}

void job_rows_keep(struct job_rows *rows, bool (*keep)(const struct row *, const void *),
                   const void *context)
{
    size_t kept = 0;

    for (size_t i = 0; i < rows->count; i++) {
        if (keep(&rows->steps[i], context))
            rows->steps[kept++] = rows->steps[i];
        else
            row_clear(&rows->steps[i]);
    }
    rows->count = kept;
}

void row_truncate(struct row *row, int64_t since, int64_t until)
{
    int64_t start = MAX(row->start, since);
    int64_t end = row->end ? MIN(row->end, until) : until;

    if (start == row->start && end == row->end)
        return;
    /* When it was suspended is not known, so that counts only as far as it must. */
    row->elapsed = MIN(row->elapsed, MAX(end - start, (int64_t)0));
    row->start = MIN(start, end);
    row->end = end;
}

void job_rows_clear(struct job_rows *rows)
{
    row_clear(&rows->job);
    for (size_t i = 0; i < rows->count; i++)
        row_clear(&rows->steps[i]);
    for (size_t i = 0; i < rows->text_count; i++)
        free(rows->texts[i]);
    free(rows->texts);
    free(rows->steps);
    *rows = (struct job_rows){0};
}
