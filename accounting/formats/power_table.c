/* power_table.c - read load against power */
#include "accounting/formats/training.h"

#include "accounting/formats/datetime.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Rows further apart than this many usual steps are not one series. */
#define LONGEST_STEPS 3
/* Samplers that divide ticks by the wall clock show a little over 100%. */
#define OVERFULL_PCT 110
#define MOST_CTX_PER_S 1e9
#define MOST_GHZ 10
#define MOST_WATTS 5e5
/* One glitch of a meter would decide a least-squares fit. */
#define USUAL_SHARE 0.98
#define SPIKE_FACTOR 5
#define STRAY_FACTOR 2
#define LIKE_LOAD 0.1

enum { USER, SYSTEM, IOWAIT, CTX, CLOCK, POWER, TIME, WORKLOAD, SCOPE, COLUMNS };
enum { NEIGHBOURS = 10, LEAST_NEIGHBOURS = 5 };
enum { IDLE }; /* the number of the workload of that name */

static const struct csv_unit percent[] = {{"pct", 1}, {"percent", 1}, {"", 1}, {0}};

static const struct csv_column columns[COLUMNS] = {
    [USER] = {"user,usr", percent},
    [SYSTEM] = {"system,sys", percent},
    [IOWAIT] = {"iowait", percent},
    [CTX] = {"ctxpers,ctxs,ctx,cswchs,contextswitches", NULL},
    [CLOCK] = {"clock,freq,frequency", csv_gigahertz},
    [POWER] = {"power,watts", csv_watts},
    [TIME] = {"time,timestamp", csv_seconds},
    [WORKLOAD] = {"workload,app,application", NULL},
    [SCOPE] = {"scope", NULL},
};

struct reader {
    const struct training_file *file;
    struct power_table *table;
    struct csv *csv;
    struct training_column rules[TIME];
    struct datetime_column dates;
    json_t *workloads;
    double *times;
    size_t room;
    size_t user_alone;
    size_t lacking;
    long first_lacking;
};

static int read_time(struct reader *reader, double *time_s, struct errmsg *err)
{
    const char *text = csv_text(reader->csv, TIME);
    int64_t us;

    *time_s = NAN;
    if (!datetime_like(text))
        return MIN(bad_rows_number(reader->csv, TIME, csv_seconds, time_s, err), 0);
    if (datetime_parse(&reader->dates, text, &us, err) < 0)
        return BAD_ROW;
    *time_s = (double)us / 1e6;
    return 0;
}

static void make_room(struct reader *reader)
{
    struct power_table *table = reader->table;

    if (table->count < reader->room)
        return;
    reader->room = MAX((size_t)1024, 2 * reader->room);
    table->rows = xrealloc(table->rows, reader->room, sizeof *table->rows);
    table->watts = xrealloc(table->watts, reader->room, sizeof *table->watts);
    table->workload = xrealloc(table->workload, reader->room, sizeof *table->workload);
    reader->times = xrealloc(reader->times, reader->room, sizeof *reader->times);
}

static int read_values(struct reader *reader, double values[TIME], double *time_s,
                       struct errmsg *err)
{
    int result = read_time(reader, time_s, err);

    for (int i = 0; i < (reader->file->to_fit ? TIME : POWER) && result == 0; i++)
        result = training_value(reader->csv, i, &reader->rules[i], &values[i], err);
    if (result < 0 || !(values[USER] + values[SYSTEM] > OVERFULL_PCT))
        return result;
    errmsg_set(err, "user_pct and system_pct add up to %g, but 100 is all CPUs busy",
               values[USER] + values[SYSTEM]);
    return BAD_ROW;
}

static int read_row(void *context, struct errmsg *err)
{
    struct reader *reader = context;
    struct power_table *table = reader->table;
    bool to_fit = reader->file->to_fit;
    double values[TIME] = {0};

    make_room(reader);

    int result = read_values(reader, values, &reader->times[table->count], err);

    if (result < 0 && (to_fit || result != BAD_ROW))
        return result;
    for (int i = 0; i < TIME && result == BAD_ROW; i++)
        values[i] = NAN;
    /* 0 W is a dead meter. */
    if (result == 0 &&
        (isnan(values[USER]) || (to_fit && (isnan(values[SYSTEM]) || !(values[POWER] > 0))))) {
        if (reader->lacking++ == 0)
            reader->first_lacking = csv_line(reader->csv);
        if (to_fit)
            return 0;
    }
    reader->user_alone += !isnan(values[USER]) && isnan(values[SYSTEM]);
    power_terms(&(struct os_load){values[USER] / 100, values[SYSTEM] / 100, values[IOWAIT] / 100,
                                  values[CTX], values[CLOCK]},
                table->rows[table->count].terms);
    table->watts[table->count] = values[POWER];
    table->workload[table->count++] =
        training_number_of(reader->workloads, csv_text(reader->csv, WORKLOAD));
    table->parts_only |= strcasecmp(csv_text(reader->csv, SCOPE), "parts") == 0;
    return result;
}

static int by_workload_and_load(const void *a, const void *b, void *context)
{
    const struct power_table *table = context;
    size_t first = *(const size_t *)a;
    size_t second = *(const size_t *)b;
    int order = ascending(&table->rows[first].terms[TERM_U], &table->rows[second].terms[TERM_U]);

    if (table->workload[first] != table->workload[second])
        return table->workload[first] - table->workload[second];
    return order ? order : (first > second) - (first < second);
}

/* The median power of the workload's rows at about the load of order[place], or NAN if few are. */
static double watts_at_like_load(const struct power_table *table, const size_t *order, size_t place)
{
    size_t row = order[place];
    double watts[2 * NEIGHBOURS + 1];
    size_t count = 0;

    for (size_t i = place - MIN(place, (size_t)NEIGHBOURS);
         i <= place + NEIGHBOURS && i < table->count; i++) {
        double apart = table->rows[order[i]].terms[TERM_U] - table->rows[row].terms[TERM_U];

        if (table->workload[order[i]] == table->workload[row] && fabs(apart) <= LIKE_LOAD)
            watts[count++] = table->watts[order[i]];
    }
    return count >= LEAST_NEIGHBOURS ? stats_quantile(watts, count, 0.5) : NAN;
}

/* Sets to NAN the power that neither the log's usual range nor the row's load accounts for. */
static size_t blank_strays(struct power_table *table, double low_w, double high_w)
{
    AUTO_FREE size_t *order = xcalloc(table->count, sizeof *order);
    AUTO_FREE size_t *strays = xcalloc(table->count, sizeof *strays);
    size_t count = 0;

    for (size_t i = 0; i < table->count; i++)
        order[i] = i;
    qsort_r(order, table->count, sizeof *order, by_workload_and_load, table);
    for (size_t i = 0; i < table->count; i++) {
        double watts = table->watts[order[i]];
        bool high = watts > STRAY_FACTOR * high_w && watts <= SPIKE_FACTOR * high_w;
        bool low = watts < low_w / STRAY_FACTOR;
        double like_w = high || low ? watts_at_like_load(table, order, i) : NAN;

        if (high ? watts > STRAY_FACTOR * like_w : watts < like_w / STRAY_FACTOR)
            strays[count++] = order[i];
    }
    for (size_t i = 0; i < count; i++)
        table->watts[strays[i]] = NAN;
    return count;
}

static void drop_spikes(const struct reader *reader)
{
    struct power_table *table = reader->table;
    AUTO_FREE double *sorted = xcalloc(table->count, sizeof *sorted);

    memcpy(sorted, table->watts, table->count * sizeof *sorted);
    qsort(sorted, table->count, sizeof *sorted, ascending);

    size_t usual = (size_t)(USUAL_SHARE * (double)(table->count - 1));
    double most_w = SPIKE_FACTOR * sorted[usual];
    size_t strays = blank_strays(table, sorted[table->count - 1 - usual], sorted[usual]);
    size_t kept = 0;

    for (size_t i = 0; i < table->count; i++) {
        if (!(table->watts[i] <= most_w))
            continue;
        table->rows[kept] = table->rows[i];
        table->watts[kept] = table->watts[i];
        reader->times[kept] = reader->times[i];
        table->workload[kept++] = table->workload[i];
    }
    if (kept + strays < table->count)
        add_note(reader->file->notes,
                 "Rows of over %.0f W, far above all others: %zu. They are left out.", most_w,
                 table->count - kept - strays);
    if (strays > 0)
        add_note(reader->file->notes,
                 "Rows whose power is far from that of others at their load: %zu. They are left "
                 "out.",
                 strays);
    table->count = kept;
}

/* Numbers the workloads that have rows. Idling is none of them: it is never unseen, and busy rows
 * alone cannot predict it. So its rows are dealt out among the others. */
static void number_workloads(const struct reader *reader)
{
    struct power_table *table = reader->table;
    AUTO_FREE int *number = xcalloc(json_object_size(reader->workloads), sizeof *number);
    size_t dealt = 0;

    for (size_t i = 0; i < table->count; i++) {
        if (table->workload[i] != IDLE && !number[table->workload[i]])
            number[table->workload[i]] = ++table->workloads;
    }
    table->workloads = MAX(table->workloads, 1);
    for (size_t i = 0; i < table->count; i++)
        table->workload[i] = table->workload[i] == IDLE ? (int)(dealt++ % (size_t)table->workloads)
                                                        : number[table->workload[i]] - 1;
    if (dealt > 0 && reader->file->to_fit)
        add_note(reader->file->notes,
                 "Rows of the workload idle: %zu. They are scored among the others.", dealt);
}

static void find_series(struct power_table *table, const double *times)
{
    AUTO_FREE double *steps = xcalloc(table->count, sizeof *steps);
    size_t count = 0;

    for (size_t i = 1; i < table->count; i++) {
        if (times[i] > times[i - 1])
            steps[count++] = times[i] - times[i - 1];
    }
    table->step_s = count ? stats_quantile(steps, count, 0.5) : 0;
    for (size_t i = 0; i < table->count; i++) {
        bool follows = i > 0 && table->workload[i] == table->workload[i - 1] &&
                       times[i] > times[i - 1] &&
                       times[i] - times[i - 1] <= LONGEST_STEPS * table->step_s;

        table->rows[i].depth = follows ? table->rows[i - 1].depth + 1 : 0;
    }
}

static int read_rows(struct reader *reader, struct errmsg *err)
{
    const struct training_file *file = reader->file;

    if (training_read_rows(file, reader->csv, WORKLOAD, read_row, reader, err) < 0)
        return -1;
    if (reader->lacking > 0)
        add_note(file->notes, "Rows with no %s: %zu, the first on line %ld. They %s.",
                 file->to_fit ? "load or no power" : "user_pct", reader->lacking,
                 reader->first_lacking, file->to_fit ? "are left out" : "get no prediction");
    if (reader->user_alone > 0)
        add_note(file->notes, "Rows with no system_pct: %zu. Their load is user_pct alone.",
                 reader->user_alone);
    return 0;
}

int power_table_read(const struct training_file *file, struct power_table *table,
                     struct errmsg *err)
{
    const struct csv_layout layout = {
        .columns = columns,
        .count = COLUMNS,
        .least = 2,
        .wanted = "workload, time_s, user_pct, system_pct, iowait_pct, ctx_per_s and power_w",
        .decimal_mark = file->decimal_mark,
        .whole = !file->to_fit, /* each row gets its line, even a short last one */
    };
    struct reader reader = {
        .file = file,
        .table = table,
        .csv = csv_open(file->path, &layout, err),
        .rules = {{"user_pct", true, OVERFULL_PCT, percent},
                  {"system_pct", true, OVERFULL_PCT, percent},
                  {"iowait_pct", false, OVERFULL_PCT, percent},
                  {"ctx_per_s", false, MOST_CTX_PER_S, NULL},
                  {"clock_ghz", false, MOST_GHZ, csv_gigahertz},
                  {"power_w", file->to_fit, MOST_WATTS, csv_watts}},
    };
    int result = -1;

    *table = (struct power_table){0};
    if (!reader.csv)
        return -1;
    reader.workloads = json_pack("{si}", "idle", IDLE);
    if (training_check_header(reader.csv, reader.rules, TIME, layout.wanted, err) == 0)
        result = read_rows(&reader, err);
    if (result == 0 && file->to_fit && reader.times && table->count > 0)
        drop_spikes(&reader);
    if (result == 0 && reader.times) {
        find_series(table, reader.times);
        number_workloads(&reader);
    }
    if (result < 0)
        power_table_clear(table);
    json_decref(reader.workloads);
    free(reader.times);
    csv_close(reader.csv);
    return result;
}

void power_table_clear(struct power_table *table)
{
    free(table->rows);
    free(table->watts);
    free(table->workload);
    *table = (struct power_table){0};
}
