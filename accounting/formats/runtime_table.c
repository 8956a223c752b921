/* runtime_table.c - read jobs' counters and times */
#include "accounting/formats/training.h"

#include "accounting/formats/label.h"
#include "accounting/formats/number.h"
#include "accounting/models/runtime_fit.h"
#include "common/parse.h"
#include "common/util.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Runs of one job with different counters do the same work, to within this share. */
#define SAME_WORK 0.1
/* Inside these, no ratio of two figures overflows. */
#define LEAST_FIGURE 1e-9
#define MOST_COUNT 1e30
#define MOST_CORES 1e8
#define MOST_GHZ 10
/* A few cells that are no numbers do not make a column one of words. */
#define MOST_WORDS_SHARE 0.1

enum { CORES, PEAK, CYCLES, INSTRUCTIONS, TIME, APP, JOB, COLUMNS };

static const struct csv_column columns[COLUMNS] = {
    [CORES] = {"cores,ncores,ncpus,cpus", NULL},
    [PEAK] = {"peak,peakclock,peakfreq", csv_gigahertz},
    [CYCLES] = {"cycles,cpucycles", NULL},
    [INSTRUCTIONS] = {"instructions", NULL},
    [TIME] = {"time,runtime,elapsed,duration", csv_seconds},
    [APP] = {"app,application,workload", NULL},
    [JOB] = {"job,jobid,config,configuration", NULL},
};

/* A column with one of these words in its title may give the elapsed time away, or is a label. */
static const char not_counters[] =
    "start,end,s,sec,secs,ms,us,ns,min,h,rate,hz,mhz,ghz,mips,bw,gbs,gbps,mbs,mbps,j,kwh,w,eta,eff,"
    "tsc,idle,id,set,run,rep,repeat,index,unnamed,date";
/* These count within a word too, as in sacct's ElapsedRaw and ConsumedEnergy. */
static const char *const not_in_counters[] = {
    "time",   "elapsed", "duration",  "wall",       "second",  "persec",
    "clock",  "energy",  "joule",     "power",      "watt",    "util",
    "effici", "gflops",  "bandwidth", "throughput", "speedup",
};

struct reader {
    const struct training_file *file;
    struct runtime_table *table;
    struct csv *csv;
    struct training_column rules[APP];
    int column_of[MOST_FIGURES];
    size_t words[MOST_FIGURES]; /* cells that are no numbers */
    json_t *apps;
    json_t *ids;
    size_t *job; /* the first row of each row's job */
    size_t room;
};

/* "L2 Misses" becomes l2_misses. */
static void name_figure(const char *title, enum label_form form, char name[FIGURE_NAME])
{
    AUTO_FREE char *text = label_in_form(title, form);
    size_t length = 0;

    for (const char *at = text; *at && length < FIGURE_NAME - 1; at++) {
        if (isascii(*at) && isalnum((unsigned char)*at))
            name[length++] = (char)tolower((unsigned char)*at);
        else if (length > 0 && name[length - 1] != '_')
            name[length++] = '_';
    }
    name[length - (length > 0 && name[length - 1] == '_')] = '\0';
}

static bool may_be_counter(const char *name)
{
    char word[FIGURE_NAME];

    for (size_t i = 0; i < COUNT_OF(not_in_counters); i++) {
        if (strstr(name, not_in_counters[i]))
            return false;
    }
    for (const char *at = name; *at; at += strspn(at, "_")) {
        format_into(word, sizeof word, "%.*s", (int)strcspn(at, "_"), at);
        if (list_contains(not_counters, word))
            return false;
        at += strlen(word);
    }
    return true;
}

/* Counters are kept by name, so that the order of a file's columns does not change its model. */
static void add_counter(struct reader *reader, const char name[FIGURE_NAME], int column)
{
    struct runtime_table *table = reader->table;
    int place = table->width++;

    for (; place > FIRST_COUNTER && strcmp(table->names[place - 1], name) > 0; place--) {
        memcpy(table->names[place], table->names[place - 1], FIGURE_NAME);
        reader->column_of[place] = reader->column_of[place - 1];
    }
    memcpy(table->names[place], name, FIGURE_NAME);
    reader->column_of[place] = column;
}

static void find_counters(struct reader *reader)
{
    static const char *const first[FIRST_COUNTER] = {"one", "cores", "ideal_s", "cycles",
                                                     "instructions"};
    struct runtime_table *table = reader->table;
    int count = csv_add_other_columns(reader->csv);

    for (; table->width < FIRST_COUNTER; table->width++)
        format_into(table->names[table->width], FIGURE_NAME, "%s", first[table->width]);
    for (int column = COLUMNS; column < count; column++) {
        const char *why = NULL;
        char name[FIGURE_NAME];

        name_figure(csv_other_title(reader->csv, column), LABEL_COMPOSED, name);
        if (table->width == MOST_FIGURES)
            why = "there are too many";
        for (int i = 0; i < table->width; i++)
            why = strcmp(table->names[i], name) == 0 ? "another has its name" : why;
        if (!may_be_counter(name))
            why = "it is no counter, or it may depend on the elapsed time";
        if (!why)
            add_counter(reader, name, column);
        else if (reader->file->to_fit)
            add_note(reader->file->notes, "The column %s is not used: %s.", name, why);
    }
    for (int i = FIRST_COUNTER; i < table->width; i++)
        name_figure(csv_other_title(reader->csv, reader->column_of[i]), LABEL_DECOMPOSED,
                    table->other_names[i]);
}

static void make_room(struct reader *reader)
{
    struct runtime_table *table = reader->table;

    if (table->count < reader->room)
        return;
    reader->room = MAX((size_t)1024, reader->room + reader->room / 2);
    table->figures = xrealloc(table->figures, reader->room, (size_t)table->width * sizeof(double));
    table->time_s = xrealloc(table->time_s, reader->room, sizeof *table->time_s);
    table->app = xrealloc(table->app, reader->room, sizeof *table->app);
    reader->job = xrealloc(reader->job, reader->room, sizeof *reader->job);
}

static int read_counters(struct reader *reader, double *figures, struct errmsg *err)
{
    for (int i = FIRST_COUNTER; i < reader->table->width; i++) {
        const char *text = csv_text(reader->csv, reader->column_of[i]);
        const struct training_column rule = {reader->table->names[i], false, MOST_COUNT, NULL};
        struct number number;

        figures[i] = NAN;
        /* perf prints "<not counted>". */
        if (number_is_absent(text) || *text == '<')
            continue;
        if (!number_scan(text, &number) || *number.rest) {
            reader->words[i]++;
            continue;
        }

        int result = training_value(reader->csv, reader->column_of[i], &rule, &figures[i], err);

        if (result < 0)
            return result;
    }
    return 0;
}

/* Without ids, a row goes on the job above it if it has the same application, cores and work,
 * and a counter that the job lacks so far in place of one that it has. */
static bool goes_on(const struct runtime_table *table, size_t first, size_t row)
{
    const double *figures = runtime_figures(table, row);
    const double *start = runtime_figures(table, first);
    bool adds = false;
    bool lacks = false;

    if (table->app[row] != table->app[first] || figures[FIGURE_CORES] != start[FIGURE_CORES] ||
        fabs(figures[FIGURE_CYCLES] / start[FIGURE_CYCLES] - 1) > SAME_WORK)
        return false;
    for (int i = FIGURE_INSTRUCTIONS; i < table->width; i++) {
        bool had = false;

        for (size_t earlier = first; earlier < row; earlier++)
            had |= !isnan(runtime_figures(table, earlier)[i]);
        adds |= !had && !isnan(figures[i]);
        lacks |= had && isnan(figures[i]);
    }
    return adds && lacks;
}

static size_t find_job(struct reader *reader, size_t row)
{
    const struct runtime_table *table = reader->table;
    AUTO_FREE char *id = label_in_form(csv_text(reader->csv, JOB), LABEL_COMPOSED);
    char key[200];

    if (!*id)
        return row > 0 && reader->job[row - 1] + MOST_FIGURES > row &&
                       goes_on(table, reader->job[row - 1], row)
                   ? reader->job[row - 1]
                   : row;
    format_into(key, sizeof key, "%d %g %s", table->app[row],
                runtime_figures(table, row)[FIGURE_CORES], id);
    if (!json_object_get(reader->ids, key))
        json_object_set_new_nocheck(reader->ids, key, json_integer((json_int_t)row));
    return (size_t)jget_int(reader->ids, key);
}

static int read_row(void *context, struct errmsg *err)
{
    struct reader *reader = context;
    struct runtime_table *table = reader->table;
    double values[APP] = {0};

    make_room(reader);

    double *figures = runtime_figures(table, table->count);

    int result = 0;

    for (int i = 0; i < (reader->file->to_fit ? APP : TIME) && result == 0; i++) {
        if (*csv_text(reader->csv, i) != '<')
            result = training_value(reader->csv, i, &reader->rules[i], &values[i], err);
        values[i] = values[i] >= LEAST_FIGURE ? values[i] : NAN;
    }
    result = result < 0 ? result : read_counters(reader, figures, err);
    if (result < 0 && (reader->file->to_fit || result != BAD_ROW))
        return result;
    for (int i = 0; i < APP && result == BAD_ROW; i++)
        values[i] = NAN;
    for (int i = 0; i < table->width && result == BAD_ROW; i++)
        figures[i] = NAN;
    figures[FIGURE_ONE] = 1;
    figures[FIGURE_CORES] = values[CORES];
    figures[FIGURE_IDEAL_S] = values[CYCLES] / (values[CORES] * values[PEAK] * 1e9);
    figures[FIGURE_CYCLES] = values[CYCLES];
    figures[FIGURE_INSTRUCTIONS] = values[INSTRUCTIONS];
    table->time_s[table->count] = values[TIME];
    table->app[table->count] = training_number_of(reader->apps, csv_text(reader->csv, APP));
    reader->job[table->count] = result == 0 ? find_job(reader, table->count) : table->count;
    table->count++;
    return result;
}

/* Gives a job's rows the median of a column: all of them, or those that have no value. */
static void merge_column(double *column, size_t stride, const size_t *next, size_t first, bool all,
                         double *scratch)
{
    size_t known = 0;
    size_t row = first;

    do {
        scratch[known] = column[row * stride];
        known += isnan(scratch[known]) ? 0 : 1;
    } while ((row = next[row]));

    double median = stats_quantile(scratch, known, 0.5);

    row = first;
    do {
        if (all || isnan(column[row * stride]))
            column[row * stride] = median;
    } while ((row = next[row]));
}

static void merge_jobs(const struct reader *reader)
{
    const struct runtime_table *table = reader->table;
    AUTO_FREE size_t *next = xcalloc(table->count, sizeof *next); /* of the same job, or 0 */
    AUTO_FREE double *scratch = xcalloc(table->count, sizeof *scratch);
    size_t merged = 0;

    for (size_t row = table->count; row-- > 0;) {
        size_t first = reader->job[row];

        if (first != row) {
            next[row] = next[first];
            next[first] = row;
            merged++;
        } else if (next[row]) {
            for (int i = 0; i < table->width; i++)
                merge_column(&table->figures[i], (size_t)table->width, next, row,
                             reader->file->to_fit, scratch);
            merge_column(table->time_s, 1, next, row, true, scratch);
        }
    }
    if (merged > 0 && reader->file->to_fit)
        add_note(reader->file->notes, "%zu rows are merged into %zu jobs.", table->count,
                 table->count - merged);
}

static void drop_column(const struct reader *reader, int column, const char *why)
{
    const struct runtime_table *table = reader->table;

    add_note(reader->file->notes, "The column %s is not used: %s.", table->names[column], why);
    for (size_t row = 0; row < table->count; row++)
        runtime_figures(table, row)[column] = NAN;
}

static void drop_leaking_columns(const struct reader *reader)
{
    for (int i = FIRST_COUNTER; i < reader->table->width; i++) {
        if (leak_shows_time(reader->table, i))
            drop_column(reader, i, "its values give the elapsed time away");
    }
}

static void drop_wordy_columns(const struct reader *reader)
{
    for (int i = FIRST_COUNTER; reader->file->to_fit && i < reader->table->width; i++) {
        if ((double)reader->words[i] > MOST_WORDS_SHARE * (double)reader->table->count)
            drop_column(reader, i, "not all of it is counts");
        else if (reader->words[i] > 0)
            add_note(reader->file->notes,
                     "Cells of %s that are no numbers: %zu. They count as missing.",
                     reader->table->names[i], reader->words[i]);
    }
}

/* Keeps one row for each job that has all that a fit needs, and numbers their applications. */
static void keep_whole_jobs(const struct reader *reader)
{
    struct runtime_table *table = reader->table;
    AUTO_FREE int *number = xcalloc((size_t)table->apps, sizeof *number);
    size_t kept = 0;
    size_t lacking = 0;
    size_t too_fast = 0;

    table->apps = 0;
    for (size_t row = 0; row < table->count; row++) {
        double efficiency = runtime_figures(table, row)[FIGURE_IDEAL_S] / table->time_s[row];
        int *app = &number[table->app[row]];

        if (reader->job[row] != row)
            continue;
        if (!(efficiency >= LEAST_FIGURE && efficiency <= 1 / LEAST_FIGURE)) {
            lacking++;
            continue;
        }
        too_fast += efficiency > 1.1;
        *app = *app ? *app : ++table->apps;
        memmove(runtime_figures(table, kept), runtime_figures(table, row),
                (size_t)table->width * sizeof(double));
        table->time_s[kept] = table->time_s[row];
        table->app[kept++] = *app - 1;
    }
    table->count = kept;
    if (lacking > 0)
        add_note(reader->file->notes,
                 "Jobs with no usable cores, clock, cycles or time: %zu. They are left out.",
                 lacking);
    if (too_fast > 0)
        add_note(reader->file->notes,
                 "Jobs with more cycles than their cores can run in their time: %zu. Check "
                 "cores and peak_ghz.",
                 too_fast);
}

static int read_rows(struct reader *reader, struct errmsg *err)
{
    find_counters(reader);
    make_room(reader);
    if (training_read_rows(reader->file, reader->csv, APP, read_row, reader, err) < 0)
        return -1;
    reader->table->apps = (int)json_object_size(reader->apps);
    drop_wordy_columns(reader);
    merge_jobs(reader);
    if (reader->file->to_fit) {
        keep_whole_jobs(reader);
        drop_leaking_columns(reader);
    }
    return 0;
}

int runtime_table_read(const struct training_file *file, struct runtime_table *table,
                       struct errmsg *err)
{
    const struct csv_layout layout = {
        .columns = columns,
        .count = COLUMNS,
        .least = 2,
        .wanted = "app, cores, peak_ghz, cycles, instructions and time_s",
        .decimal_mark = file->decimal_mark,
        .whole = true,
    };
    struct reader reader = {
        .file = file,
        .table = table,
        .csv = csv_open(file->path, &layout, err),
        .rules = {{"cores", true, MOST_CORES, NULL},
                  {"peak_ghz", true, MOST_GHZ, csv_gigahertz},
                  {"cycles", true, MOST_COUNT, NULL},
                  {"instructions", false, MOST_COUNT, NULL},
                  {"time_s", file->to_fit, 1e10, csv_seconds}},
    };
    int result = -1;

    *table = (struct runtime_table){0};
    if (!reader.csv)
        return -1;
    reader.apps = json_object();
    reader.ids = json_object();
    if (training_check_header(reader.csv, reader.rules, APP, layout.wanted, err) == 0)
        result = read_rows(&reader, err);
    if (result < 0)
        runtime_table_clear(table);
    json_decref(reader.apps);
    json_decref(reader.ids);
    free(reader.job);
    csv_close(reader.csv);
    return result;
}

void runtime_table_clear(struct runtime_table *table)
{
    free(table->figures);
    free(table->time_s);
    free(table->app);
    *table = (struct runtime_table){0};
}
