#include "accounting/formats/sacct_file.h"

#include "accounting/formats/sacct_values.h"
#include "common/parse.h"

#include <ctype.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct sacct_file *sacct_file_open(const char *path, char decimal_mark, struct errmsg *err)
{
    struct sacct_rows *rows = sacct_rows_open(path, err);

    if (!rows)
        return NULL;

    struct sacct_file *file = xcalloc(1, sizeof *file);

    file->rows = rows;
    file->decimal_mark = decimal_mark;
    file->steps_seen = json_object();
    file->resized = json_object();
    return file;
}

void sacct_file_close(struct sacct_file *file)
{
    if (!file)
        return;
    sacct_rows_close(file->rows);
    json_decref(file->job);
    json_decref(file->steps_seen);
    json_decref(file->resized);
    free(file);
}

void sacct_file_set_order(struct sacct_file *file, enum sacct_date_order order)
{
    file->order = order;
}

bool sacct_file_has_local_times(const struct sacct_file *file)
{
    return file->has_local_times;
}

/* The first column up to `last` that is in doubt and that a bill rests on, or -1. */
static int first_in_doubt(const struct sacct_file *file, int last)
{
    for (int column = 0; column <= last; column++) {
        if (column != NAME && column != COMMENT && column != TRES &&
            sacct_rows_in_doubt(file->rows, column))
            return column;
    }
    return -1;
}

static bool put_id(const char *text, json_t *job)
{
    uint64_t number;
    uint64_t place = 0;

    if (!scan_u64(&text, &number) || number > UINT32_MAX)
        return false;

    char mark = *text;

    if (mark == '_' && text[1] == '[')
        return true; /* tasks that never started */
    if (mark && (!strchr("_+", mark) || !parse_u64(text + 1, &place) || place > INT32_MAX))
        return false;
    jset_int(job, "job_id", (int64_t)(mark == '+' ? number + place : number));
    if (mark) {
        jset_int(job, mark == '_' ? "array_job_id" : "het_job_id", (int64_t)number);
        jset_int(job, mark == '_' ? "array_task_id" : "het_job_offset", (int64_t)place);
    }
    return true;
}

static void leave_out_doubted(const struct sacct_file *file, int column)
{
    char span[48] = "";

    if (sacct_rows_last_line(file->rows) > sacct_rows_line(file->rows))
        format_into(span, sizeof span, ", which ends on line %ld,",
                    sacct_rows_last_line(file->rows));
    sacct_note(
        file, "left_out",
        "the row%s can be read in two ways that differ in %s; run sacct with a --delimiter that "
        "no job's text holds",
        span, title_of(file, column));
}

static void leave_out_cut(const struct sacct_file *file, int column)
{
    sacct_note(file, "left_out", "sacct has cut its %s to \"%.40s\"; run sacct with -P",
               title_of(file, column), cell(file, column));
}

/* Two names may start alike, so nobody is billed by a part of one. */
static void check_cut_names(const struct sacct_file *file, json_t *job)
{
    const struct passwd *user =
        is_cut(file, USER) && jhas(job, "uid") ? getpwuid((uid_t)jget_int(job, "uid")) : NULL;

    if (user && strncmp(user->pw_name, cell(file, USER), strlen(cell(file, USER)) - 1) == 0)
        jset_text(job, "user_name", user->pw_name);
    else if (is_cut(file, USER))
        leave_out_cut(file, USER);
    if (is_cut(file, ACCOUNT))
        leave_out_cut(file, ACCOUNT);
    if (is_cut(file, CLUSTER))
        jset_text(job, "cut_cluster", cell(file, CLUSTER));
}

static int read_job(struct sacct_file *file, int id_column, json_t *job, struct errmsg *err)
{
    int doubted = first_in_doubt(file, COLUMNS - 1);
    uint64_t raw;

    jset_int(job, "line", sacct_rows_line(file->rows));
    json_object_set_new(job, "steps", json_array());
    json_object_clear(file->steps_seen);
    jset_text(job, "id", cell(file, id_column)[0] ? cell(file, id_column) : "unknown");
    if (doubted >= 0) {
        leave_out_doubted(file, doubted);
        return 0;
    }
    if (is_cut(file, id_column) && !strchr(cell(file, id_column), '[')) {
        leave_out_cut(file, id_column);
        return 0;
    }
    if (!put_id(cell(file, id_column), job))
        return sacct_refuse(file, id_column, "a job's id", err);
    if (!jhas(job, "job_id"))
        return 0;
    if (parse_u64(cell(file, RAW_ID), &raw) && raw <= UINT32_MAX) {
        jset_int(job, "job_id", (int64_t)raw);
        jset_bool(job, "raw_id", true);
    }
    if (sacct_put_common(file, job, err) < 0 || sacct_put_owner(file, job, err) < 0 ||
        sacct_put_sluids(file, job, err) < 0)
        return -1;
    /* Times may be only foreseen, or be the edges of sacct -T's window. */
    if (sacct_stage_of(job) == STAGE_NOT_STARTED)
        json_object_del(job, "start_s");
    if (sacct_stage_of(job) != STAGE_ENDED)
        json_object_del(job, "end_s");
    if (jhas(job, "start_s") && !jhas(job, "nnodes"))
        return sacct_refuse(file, NNODES, "a number of nodes", err);
    if (jhas(job, "end_s"))
        check_cut_names(file, job);
    if (jhas(job, "start_s") && !cell(file, USER)[0] && !jhas(job, "uid"))
        return sacct_refuse(file, USER, "a user", err);
    if (jget_int(job, "nnodes") == 0)
        json_object_del(job, "start_s");
    return 0;
}

/* Fixed-width output cuts these names, as in "bat+". A het step's number has "+N" after it. */
static bool parse_step(const char *text, int64_t *step)
{
    static const char *const names[] = {"extern", "interactive", "batch"};
    size_t length = strcspn(text, "+");
    uint64_t number;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        *step = -1 - (int64_t)i;
        if (length > 0 && strncasecmp(text, names[i], length) == 0)
            return true;
    }
    if (!scan_u64(&text, &number) || number > UINT32_MAX)
        return false;
    *step = (int64_t)number;
    return !*text || *text == '+';
}

/* A job's own row has all of its energy, if it has any. */
static void leave_out_step(const struct sacct_file *file, const char *why)
{
    bool needed =
        jhas(file->job, "end_s") && !jhas(file->job, "energy_j") &&
        (sacct_rows_in_doubt(file->rows, ENERGY) || strpbrk(cell(file, ENERGY), "123456789"));

    sacct_note(file, needed ? "left_out" : "unsure", "its step on line %ld %s, %s",
               sacct_rows_line(file->rows), why,
               needed ? "and the job's own row has no energy" : "so that step is left out");
}

/* The digits of a step's number may go on, but the first letter of a name tells it. */
static bool names_step(const struct sacct_file *file, int column)
{
    const char *dot = strchr(cell(file, column), '.');

    return dot && (!is_cut(file, column) || isalpha((unsigned char)dot[1]));
}

static bool is_of_job(const struct sacct_file *file, int column, const char *owner)
{
    const char *id = cell(file, column);

    return owner && strcspn(id, ".") == strlen(owner) && strncmp(owner, id, strlen(owner)) == 0;
}

static int read_step(struct sacct_file *file, struct errmsg *err)
{
    json_t *steps = json_object_get(file->job, "steps");
    int id_column = names_step(file, ID) || !names_step(file, RAW_ID) ? ID : RAW_ID;
    const char *id = cell(file, id_column);
    size_t length = strcspn(id, ".");
    int64_t number;
    char key[32];

    if (jhas(file->job, "left_out"))
        return 0;
    if (file->job && (first_in_doubt(file, ENERGY) >= 0 || !names_step(file, id_column))) {
        leave_out_step(file, first_in_doubt(file, ENERGY) >= 0 ? "can be read in two ways"
                                                               : "has an id that sacct cut short");
        return 0;
    }
    format_into(key, sizeof key, "%" PRId64, jget_int(file->job, "job_id"));
    if (!file->job ||
        !(is_of_job(file, id_column, jget_text(file->job, "id")) || is_of_job(file, RAW_ID, key)))
        return sacct_refuse(file, has_column(file, ID) ? ID : RAW_ID,
                            "below its job's row, as sacct prints a step", err);
    if (!parse_step(id + length + 1, &number))
        return sacct_refuse(file, id_column, "a step's id", err);
    if (json_array_size(steps) == MOST_IMPORTED_STEPS)
        return sacct_refuse(file, id_column,
                            "among the first 100000 steps of its job; use sacct -X", err);
    format_into(key, sizeof key, "%" PRId64, number);
    if (jhas(file->steps_seen, key))
        return 0;
    jset_bool(file->steps_seen, key, true);

    json_t *step = json_pack("{sI}", "step", (json_int_t)number);

    json_array_append_new(steps, step);
    return sacct_put_common(file, step, err);
}

/* Where the id is cut before its dot, only the lack of a user tells a step. */
static bool is_step(const struct sacct_file *file, int id_column)
{
    return strchr(cell(file, ID), '.') || strchr(cell(file, RAW_ID), '.') ||
           (is_cut(file, id_column) && !cell(file, USER)[0] && !cell(file, UID)[0]);
}

/* A job's row, with the steps below it. */
static int next_row(struct sacct_file *file, json_t **job, struct errmsg *err)
{
    int got = 0;

    *job = NULL;
    while (!*job && (got = sacct_rows_next(file->rows, err)) > 0) {
        int id_column =
            !has_column(file, ID) || (is_cut(file, ID) && has_column(file, RAW_ID)) ? RAW_ID : ID;

        if (is_step(file, id_column)) {
            got = read_step(file, err);
        } else {
            *job = file->job;
            file->job = json_object();
            got = read_job(file, id_column, file->job, err);
        }
        if (got < 0)
            break;
    }
    if (got < 0) {
        json_decref(*job);
        *job = NULL;
        return -1;
    }
    if (!*job) {
        *job = file->job;
        file->job = NULL;
        file->at_end = true;
    }
    return *job != NULL;
}

int sacct_file_next(struct sacct_file *file, json_t **job, struct errmsg *err)
{
    for (*job = NULL; !*job && !file->at_end;) {
        if (next_row(file, job, err) < 0)
            return -1;
        if (*job && !jhas(*job, "left_out"))
            *job = sacct_join_resized(file->resized, *job);
    }

    void *unfinished = *job ? NULL : json_object_iter(file->resized);

    if (unfinished) {
        *job = json_incref(json_object_iter_value(unfinished));
        json_object_del(file->resized, json_object_iter_key(unfinished));
    }
    return *job != NULL;
}
