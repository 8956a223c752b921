#include "accounting/formats/sacct_values.h"

#include "accounting/formats/cells.h"
#include "accounting/formats/number.h"
#include "accounting/formats/sacct_time.h"
#include "common/parse.h"
#include "common/slurm/sluid.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_TEXT = 1024, LONGEST_NODELIST = 20000, LONGEST_RUN_S = 5 * 366 * 86400 };

static int blame_row(const struct sacct_file *file, struct errmsg *err)
{
    return sacct_rows_cause(file->rows, sacct_rows_line(file->rows), err);
}

int sacct_refuse(const struct sacct_file *file, int column, const char *wanted, struct errmsg *err)
{
    errmsg_set(err, "\"%.40s\" is not %s", cell(file, column), wanted);
    return blame_row(file, err);
}

void sacct_note(const struct sacct_file *file, const char *key, const char *fmt, ...)
{
    char text[256];
    va_list args;

    va_start(args, fmt);
    vsnprintf(text, sizeof text, fmt, args);
    va_end(args);
    if (!jhas(file->job, key))
        jset_text(file->job, key, text);
}

static void put_text(const struct sacct_file *file, json_t *row, const char *key, int column)
{
    if (column == NAME || column == COMMENT ? sacct_rows_in_doubt(file->rows, column)
                                            : is_cut(file, column)) {
        sacct_note(file, "unsure",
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
        return sacct_refuse(file, column, "a number", err);

    double count = *number.rest ? round(number.value * 1024) : number.value;

    if (count < 0 || number.in_doubt || count != floor(count) ||
        count > (column == UID || column == GID ? UINT32_MAX : 1e8))
        return sacct_refuse(file, column, "a whole number of a likely size", err);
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

enum job_stage sacct_stage_of(const json_t *row)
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
        return sacct_refuse(file, ELAPSED, "an elapsed time", err);
    if (!started || strncmp(cell(file, NODELIST), "None assigned", 13) == 0)
        return 0;
    if (!has_column(file, END) && elapsed >= 0 && sacct_stage_of(row) == STAGE_ENDED) {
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
        return sacct_refuse(file, END, "within five years after Start", err);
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
        return sacct_refuse(file, ENERGY, "a number of joules", err);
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
        return sacct_refuse(file, ENERGY, "in a unit that is understood", err);
    if (joules != 0 && isfinite(joules))
        jset_real(row, "energy_j", round(joules));
    return 0;
}

int sacct_put_common(struct sacct_file *file, json_t *row, struct errmsg *err)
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

/* From a list such as cpu=8,gres/gpu:a100=2,gres/gpu=2,node=1. A site may count only by type. */
static void put_gpus(const struct sacct_file *file, json_t *job)
{
    const char *list = cell(file, TRES);
    uint64_t of_types = 0;
    uint64_t all = 0;
    uint64_t count;
    char item[128];

    if (sacct_rows_in_doubt(file->rows, TRES))
        sacct_note(
            file, "unsure",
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

int sacct_put_owner(struct sacct_file *file, json_t *job, struct errmsg *err)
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

int sacct_put_sluids(const struct sacct_file *file, json_t *job, struct errmsg *err)
{
    char shown[SLUID_LENGTH + 1];

    for (int column = ORIGINAL_SLUID; column <= SLUID; column++) {
        const char *text = cell(file, column);
        uint64_t sluid = 0;

        if (is_cut(file, column))
            continue;
        if (text[0] && (!scan_sluid(&text, &sluid) || text[0]))
            return sacct_refuse(file, column, "a SLUID, which is an s and 13 letters or digits",
                                err);
        if (sluid)
            json_array_append_new(jlist(job, "sluids"), json_string(show_sluid(shown, sluid)));
    }
    return 0;
}
