#include "accounting/formats/sacct_file.h"

#include "accounting/formats/cells.h"
#include "accounting/formats/job_state.h"
#include "accounting/formats/number.h"
#include "accounting/formats/sacct_rows.h"
#include "accounting/formats/sacct_time.h"
#include "common/parse.h"
#include "common/slurm/sluid.h"
#include "common/util.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_TEXT = 1024, LONGEST_NODELIST = 20000, LONGEST_RUN_S = 5 * 366 * 86400 };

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

static const char *cell(const struct sacct_file *file, int column)
{
    return sacct_rows_text(file->rows, column);
}

static bool has_column(const struct sacct_file *file, int column)
{
    return sacct_rows_layout(file->rows)->place[column] >= 0;
}

static const char *title_of(const struct sacct_file *file, int column)
{
    const struct sacct_layout *layout = sacct_rows_layout(file->rows);

    return layout->at[layout->place[column]].title;
}

static bool is_cut(const struct sacct_file *file, int column)
{
    return sacct_rows_is_cut(file->rows, column);
}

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

static int blame_row(const struct sacct_file *file, struct errmsg *err)
{
    return sacct_rows_cause(file->rows, sacct_rows_line(file->rows), err);
}

static int refuse(const struct sacct_file *file, int column, const char *wanted, struct errmsg *err)
{
    errmsg_set(err, "\"%.40s\" is not %s", cell(file, column), wanted);
    return blame_row(file, err);
}

/* Gives the job its first finding of this kind. */
static void note(const struct sacct_file *file, const char *key, const char *fmt, ...)
    PRINTF_LIKE(3, 4);
static void note(const struct sacct_file *file, const char *key, const char *fmt, ...)
{
    char text[256];
    va_list args;

    va_start(args, fmt);
    vsnprintf(text, sizeof text, fmt, args);
    va_end(args);
    if (!jhas(file->job, key))
        jset_text(file->job, key, text);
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

static void put_text(const struct sacct_file *file, json_t *row, const char *key, int column)
{
    if (column == NAME || column == COMMENT ? sacct_rows_in_doubt(file->rows, column)
                                            : is_cut(file, column)) {
        note(file, "unsure",
             is_cut(file, column)
                 ? "sacct has cut its %s short, so that is left blank"
                 : "its %s cannot be told from the text next to it, so that is left blank",
             title_of(file, column));
        return;
    }

    char *text = strndup(cell(file, column), column == NODELIST ? LONGEST_NODELIST : LONGEST_TEXT);

    for (char *at = text; at && *at && column == CLUSTER; at++)
        *at = (char)tolower((unsigned char)*at);
    if (text && text[0])
        jset_text(row, key, text);
    free(text);
}

/* Counts of nodes and CPUs may be like 1.50K, of 1024. */
static int put_count(const struct sacct_file *file, json_t *row, const char *key, int column,
                     struct errmsg *err)
{
    struct number number;

    if (!cell(file, column)[0])
        return 0;
    if (!number_scan(cell(file, column), &number) || !strstr("K", number.rest))
        return refuse(file, column, "a number", err);

    double count = *number.rest ? round(number.value * 1024) : number.value;

    if (count < 0 || number.in_doubt || count != floor(count) ||
        count > (column == UID || column == GID ? UINT32_MAX : 1e8))
        return refuse(file, column, "a whole number of a likely size", err);
    jset_int(row, key, (int64_t)count);
    return 0;
}

/* Seconds, also as 3600.0 or 3.6E+03; MM:SS, HH:MM:SS or D-HH:MM:SS. */
static bool parse_elapsed(const char *text, int64_t *seconds)
{
    struct number number;
    uint64_t days = 0;
    uint64_t part;

    *seconds = 0;
    if (number_scan(text, &number) && !*number.rest) {
        if (number.in_doubt || !(number.value >= 0 && number.value <= UINT32_MAX))
            return false;
        *seconds = llround(number.value);
        return true;
    }
    if (strchr(text, '-') && (!scan_u64(&text, &days) || days > 10000 || *text++ != '-'))
        return false;
    for (int count = 0; count < 3 && scan_u64(&text, &part) && part <= UINT32_MAX; count++) {
        *seconds = 60 * *seconds + (int64_t)part;
        if (*text != ':') {
            *seconds += (int64_t)days * 86400;
            return !*text;
        }
        text++;
    }
    return false;
}

static bool learn_order(void *context, const char *text)
{
    struct sacct_file *file = context;

    file->order = sacct_time_order(text);
    return file->order != SACCT_ORDER_UNKNOWN;
}

/* Returns 1, or 0 if sacct had no such time. */
static int read_time(struct sacct_file *file, int column, struct moment *moment, struct errmsg *err)
{
    const char *text = cell(file, column);

    if (!text[0] || strcasecmp(text, "Unknown") == 0 || strcasecmp(text, "None") == 0)
        return 0;
    if (file->order == SACCT_ORDER_UNKNOWN && !learn_order(file, text) &&
        sacct_time_needs_order(text))
        sacct_rows_visit_times(file->rows, learn_order, file);

    int local = sacct_time_parse(text, file->order, moment, err);

    file->has_local_times |= local > 0;
    return local < 0 ? blame_row(file, err) : 1;
}

/* In the hour that comes twice, the readings that fit the elapsed time best are meant. */
static void put_span(json_t *row, struct moment start, struct moment end, int64_t elapsed)
{
    const int64_t readings[][2] = {
        {start.early, end.early}, {start.late, end.late}, {start.early, end.late}};
    size_t best = 0;

    for (size_t i = 1; i < COUNT_OF(readings); i++) {
        if (llabs(readings[i][1] - readings[i][0] - elapsed) <
                llabs(readings[best][1] - readings[best][0] - elapsed) ||
            readings[best][1] < readings[best][0])
            best = i;
    }
    jset_int(row, "start_s", readings[best][0]);
    jset_int(row, "end_s", readings[best][1]);
    jset_int(row, "elapsed_s", elapsed >= 0 ? elapsed : readings[best][1] - readings[best][0]);
}

/* Leaves out who cancelled it, and completes a name that a narrow column cut, as "OUT_OF_ME+". */
static void put_state(const struct sacct_file *file, json_t *row)
{
    const char *text = cell(file, STATE);
    size_t length = strcspn(text, " +");
    char name[32];

    format_into(name, sizeof name, "%.*s", (int)length, text);
    for (char *at = name; *at; at++)
        *at = (char)toupper((unsigned char)*at);

    const struct job_state *state =
        text[length] == '+' ? job_state_complete(text, length) : job_state_find(name);

    jset_text(row, "state", state ? state->name : name[0] ? name : NULL);
}

/* Where the state is missing or is a later Slurm's, the times alone decide. */
static enum job_stage stage_of(const json_t *row)
{
    const struct job_state *state =
        jhas(row, "state") ? job_state_find(jget_text(row, "state")) : NULL;

    return state ? state->stage : STAGE_ENDED;
}

static int put_times(struct sacct_file *file, json_t *row, struct errmsg *err)
{
    struct moment start;
    struct moment end;
    int64_t elapsed = -1;
    int started = read_time(file, START, &start, err);
    int ended = started < 0 ? -1 : read_time(file, END, &end, err);

    if (ended < 0)
        return -1;
    if (!number_is_absent(cell(file, ELAPSED)) && !parse_elapsed(cell(file, ELAPSED), &elapsed) &&
        strcmp(cell(file, ELAPSED), "INVALID") != 0)
        return refuse(file, ELAPSED, "an elapsed time", err);
    if (!started || strncmp(cell(file, NODELIST), "None assigned", 13) == 0)
        return 0;
    if (!has_column(file, END) && elapsed >= 0 && stage_of(row) == STAGE_ENDED) {
        end = (struct moment){start.early + elapsed, start.early + elapsed};
        ended = 1;
    }
    if (!ended) {
        jset_int(row, "start_s", start.early);
        return 0;
    }
    put_span(row, start, end, elapsed);

    int64_t span = jget_int(row, "end_s") - jget_int(row, "start_s");

    /* A node's clock that is behind gives such a step, and sacct keeps it. */
    if (span < 0 && span > -3600)
        put_span(row, start, start, 0);
    else if (span < 0 || span > LONGEST_RUN_S)
        return refuse(file, END, "within five years after Start", err);
    return 0;
}

/* sacct's own decimal mark is a point, and it groups no digits. Semicolons go with decimal commas.
 */
static int put_energy(const struct sacct_file *file, json_t *row, struct errmsg *err)
{
    const struct sacct_layout *layout = sacct_rows_layout(file->rows);
    const struct csv_unit *unit = layout->energy_unit;
    const char *text = cell(file, ENERGY);
    struct number number;

    if (number_is_absent(text))
        return 0;
    if (!number_scan(text, &number) ||
        (*number.rest && !(unit = cell_unit(number.rest, sacct_columns[ENERGY].units))))
        return refuse(file, ENERGY, "a number of joules", err);
    if (number.in_doubt && !file->decimal_mark &&
        (!unit || number.mark != (strcmp(layout->delimiter, ";") == 0 ? ',' : '.'))) {
        errmsg_set(err,
                   "in \"%.40s\" the '%c' may mark decimals or thousands; give --decimal=point or "
                   "--decimal=comma",
                   text, number.mark);
        return blame_row(file, err);
    }

    bool grouped = number.in_doubt && file->decimal_mark && file->decimal_mark != number.mark;
    double joules = number.value * (grouped ? 1000 : 1) * (unit ? unit->scale : 1);

    if (isnan(joules))
        return refuse(file, ENERGY, "in a unit that is understood", err);
    if (joules != 0 && isfinite(joules))
        jset_real(row, "energy_j", round(joules));
    return 0;
}

/* What jobs and steps both have. */
static int put_common(struct sacct_file *file, json_t *row, struct errmsg *err)
{
    const char *code = cell(file, EXIT_CODE);
    uint64_t status;
    uint64_t signal;

    put_state(file, row);
    if (put_energy(file, row, err) < 0 || put_count(file, row, "nnodes", NNODES, err) < 0 ||
        put_count(file, row, "ncpus", NCPUS, err) < 0 || put_times(file, row, err) < 0)
        return -1;
    put_text(file, row, "name", NAME);
    put_text(file, row, "nodelist", NODELIST);
    if (scan_u64(&code, &status) && *code++ == ':' && scan_u64(&code, &signal))
        jset_int(row, "status", (int64_t)((status & 255) << 8 | (signal & 127)));
    return 0;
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

/* From a list such as cpu=8,gres/gpu:a100=2,gres/gpu=2,node=1. A site may count only by type. */
static void put_gpus(const struct sacct_file *file, json_t *job)
{
    const char *list = cell(file, TRES);
    uint64_t of_types = 0;
    uint64_t all = 0;
    uint64_t count;
    char item[128];

    if (sacct_rows_in_doubt(file->rows, TRES))
        note(file, "unsure",
             "its AllocTRES cannot be told from the text next to it, so its GPUs are not known");
    if (!list[0] || list[strlen(list) - 1] == '+')
        return;
    while (list_next(&list, item, sizeof item)) {
        const char *value = strrchr(item, '=');

        if (!value || strncmp(item, "gres/gpu", 8) != 0 || !strchr(":=", item[8]))
            continue;
        if (!parse_u64(value + 1, &count) || count > INT32_MAX)
            return;
        *(item[8] == ':' ? &of_types : &all) += count;
    }
    jset_int(job, "gpus", (int64_t)MIN(MAX(all, of_types), (uint64_t)INT32_MAX));
}

static int put_owner(struct sacct_file *file, json_t *job, struct errmsg *err)
{
    static const char *const keys[] = {"cluster",   "user_name", "account",
                                       "partition", "qos",       "comment"};
    int64_t limit;
    int64_t waited;

    for (int column = CLUSTER; column <= COMMENT; column++) {
        if (column > ACCOUNT || !is_cut(file, column))
            put_text(file, job, keys[column - CLUSTER], column);
    }
    for (int column = SUBMIT; column <= ELIGIBLE; column++) {
        struct moment moment;
        int got = read_time(file, column, &moment, err);

        if (got < 0)
            return -1;
        if (got && moment.early <= jget_int(job, "start_s"))
            jset_int(job, column == SUBMIT ? "submit_s" : "eligible_s", moment.early);
    }
    if (!has_column(file, ELIGIBLE) && parse_elapsed(cell(file, PLANNED), &waited) &&
        waited < jget_int(job, "start_s"))
        jset_int(job, "eligible_s", jget_int(job, "start_s") - waited);
    if (parse_elapsed(cell(file, LIMIT_MIN), &limit))
        jset_int(job, "limit_min", limit);
    else if (parse_elapsed(cell(file, LIMIT), &limit))
        jset_int(job, "limit_min", limit / 60);
    else if (!strcmp(cell(file, LIMIT_MIN), "UNLIMITED") || !strcmp(cell(file, LIMIT), "UNLIMITED"))
        jset_int(job, "limit_min", -1);
    put_gpus(file, job);
    if (put_count(file, job, "uid", UID, err) < 0 || put_count(file, job, "gid", GID, err) < 0 ||
        put_count(file, job, "req_cpus", REQ_CPUS, err) < 0)
        return -1;
    return put_count(file, job, "restart", RESTARTS, err);
}

static int put_sluids(const struct sacct_file *file, json_t *job, struct errmsg *err)
{
    char shown[SLUID_LENGTH + 1];

    for (int column = ORIGINAL_SLUID; column <= SLUID; column++) {
        const char *text = cell(file, column);
        uint64_t sluid = 0;

        if (is_cut(file, column))
            continue;
        if (text[0] && (!scan_sluid(&text, &sluid) || text[0]))
            return refuse(file, column, "a SLUID, which is an s and 13 letters or digits", err);
        if (sluid)
            json_array_append_new(jlist(job, "sluids"), json_string(show_sluid(shown, sluid)));
    }
    return 0;
}

static void leave_out_doubted(const struct sacct_file *file, int column)
{
    char span[48] = "";

    if (sacct_rows_last_line(file->rows) > sacct_rows_line(file->rows))
        format_into(span, sizeof span, ", which ends on line %ld,",
                    sacct_rows_last_line(file->rows));
    note(file, "left_out",
         "the row%s can be read in two ways that differ in %s; run sacct with a --delimiter that "
         "no job's text holds",
         span, title_of(file, column));
}

static void leave_out_cut(const struct sacct_file *file, int column)
{
    note(file, "left_out", "sacct has cut its %s to \"%.40s\"; run sacct with -P",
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
        return refuse(file, id_column, "a job's id", err);
    if (!jhas(job, "job_id"))
        return 0;
    if (parse_u64(cell(file, RAW_ID), &raw) && raw <= UINT32_MAX) {
        jset_int(job, "job_id", (int64_t)raw);
        jset_bool(job, "raw_id", true);
    }
    if (put_common(file, job, err) < 0 || put_owner(file, job, err) < 0 ||
        put_sluids(file, job, err) < 0)
        return -1;
    /* Times may be only foreseen, or be the edges of sacct -T's window. */
    if (stage_of(job) == STAGE_NOT_STARTED)
        json_object_del(job, "start_s");
    if (stage_of(job) != STAGE_ENDED)
        json_object_del(job, "end_s");
    if (jhas(job, "start_s") && !jhas(job, "nnodes"))
        return refuse(file, NNODES, "a number of nodes", err);
    if (jhas(job, "end_s"))
        check_cut_names(file, job);
    if (jhas(job, "start_s") && !cell(file, USER)[0] && !jhas(job, "uid"))
        return refuse(file, USER, "a user", err);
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

    note(file, needed ? "left_out" : "unsure", "its step on line %ld %s, %s",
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
        return refuse(file, has_column(file, ID) ? ID : RAW_ID,
                      "below its job's row, as sacct prints a step", err);
    if (!parse_step(id + length + 1, &number))
        return refuse(file, id_column, "a step's id", err);
    if (json_array_size(steps) == MOST_IMPORTED_STEPS)
        return refuse(file, id_column, "among the first 100000 steps of its job; use sacct -X",
                      err);
    format_into(key, sizeof key, "%" PRId64, number);
    if (jhas(file->steps_seen, key))
        return 0;
    jset_bool(file->steps_seen, key, true);

    json_t *step = json_pack("{sI}", "step", (json_int_t)number);

    json_array_append_new(steps, step);
    return put_common(file, step, err);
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
