#include "accounting/formats/series/trace_log.h"

#include "accounting/formats/label.h"
#include "accounting/formats/number.h"
#include "accounting/formats/series/log_time.h"
#include "common/clock.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A card draws more than its limit for a moment, but never this many times as much. */
#define MOST_OVER_LIMIT 2

enum { OPENING_ROWS = 48, MOST_IN_TURN = 16, BURST_RATIO = 4 };
enum { MOST_HELD_ROWS = 5000000, MOST_TEXT_ROWS = 100000 };

struct device {
    char name[TRACE_NAME];
    char model[TRACE_NAME];
    int number; /* in the order in which they are given out, or -1 */
    long read_rows;
    int64_t first_at;
    int64_t last_at;
    long last_line;
    long second_line;
    int rows; /* up to OPENING_ROWS */
    int64_t opening[OPENING_ROWS];
};

struct read_row {
    struct recorded values;
    long line;
    int device;
};

struct trace_log {
    struct time_series *series;
    struct csv *csv;
    struct time_column time;
    struct trace_remarks remarks;
    struct device *devices;
    int device_count;
    int numbered;
    int latest; /* the device of the last row */
    int turns;
    int64_t interval;
    long rows;
    bool has_sums; /* a row for each CPU follows the row for all */
    bool ended;

    /* The rows up to the first that shows which way time runs; or all, if the newest is first. */
    struct read_row *held;
    size_t held_count;
    size_t given;
};

static bool has_time(const struct csv *csv)
{
    return csv_has(csv, MEANS_TIME) || csv_has(csv, MEANS_DATE);
}

/* A title can pass for a header, as the logger's command line does. So a header is checked only
 * when no other has come before the next row. */
static int check_header(struct trace_log *log, struct errmsg *err)
{
    struct time_series *series = log->series;
    const struct title *read = NULL;

    series->new_header = false;
    for (enum meaning meaning = MEANS_TIME; meaning <= MEANS_DRIVER_ENERGY; meaning++) {
        bool is_power =
            meaning >= MEANS_POWER && meaning <= MEANS_POWER_INSTANT && !series->request.power;

        if (time_series_check_rivals(series, meaning,
                                     is_power ? "choose one with --power" : "rename or remove one",
                                     err) < 0)
            return -1;
        if (!read && meaning >= MEANS_POWER)
            read = time_series_title(series, meaning);
    }
    if (!has_time(log->csv) && !log->interval)
        return csv_fail_at(log->csv, series->header_line, err,
                           "the header has no column for time: time_s, or nvidia-smi's timestamp; "
                           "if the log has none, give the time between its rows with --interval");
    if (!read)
        return csv_fail_at(log->csv, series->header_line, err,
                           "the header has no column for power or energy: power_w, energy_j, "
                           "nvidia-smi's power.draw, or that of --power");
    if (read->traits & TITLE_VENDOR) {
        format_into(log->remarks.power_title, sizeof log->remarks.power_title, "%s", read->text);
        log->remarks.power_unit = read->unit ? read->unit->name : "W";
    }
    log->has_sums = strcmp(csv_text(log->csv, MEANS_CPU), "-") == 0;
    log_time_enter_zone(series, &log->time);
    return 0;
}

struct trace_log *trace_log_open(const char *path, const struct trace_options *options,
                                 struct errmsg *err)
{
    const struct series_request request = {
        .kind = SERIES_OF_POWER,
        .one_is_enough = options->interval > 0,
        .wanted = options->power ? "a time, and the column that --power names"
                                 : "time_s with power_w or energy_j, or nvidia-smi's timestamp "
                                   "with power.draw (--columns names the columns of a log without "
                                   "a header)",
        .header = options->columns,
        .decimal_mark = options->decimal_mark,
        .power = options->power,
    };
    struct time_series *series = time_series_open(path, &request, err);

    if (!series)
        return NULL;

    struct trace_log *log = xcalloc(1, sizeof *log);

    log->series = series;
    log->csv = series->csv;
    log->turns = options->turns;
    log->interval = options->interval;
    return log;
}

void trace_log_close(struct trace_log *log)
{
    if (!log)
        return;
    zone_leave(&log->time.zone, log->time.zone_before);
    time_series_close(log->series);
    free(log->devices);
    free(log->held);
    free(log);
}

/* The number of rows in each burst, if all of a device's first rows come in bursts; else 0. */
static int burst_size(const struct device *device)
{
    for (int size = 2; size <= MOST_IN_TURN && size < device->rows; size++) {
        for (int phase = 0; phase < (device->rows >= 3 * size ? size : 1); phase++) {
            int64_t inside = 0;
            int64_t between = NEVER;

            for (int i = 1; i < device->rows; i++) {
                int64_t time = device->opening[i] - device->opening[i - 1];

                if (i % size == phase)
                    between = MIN(between, time);
                else
                    inside = MAX(inside, time);
            }
            /* One pause may be an outage, unless the rows around it have the very same time. */
            if (between > BURST_RATIO * inside && (inside == 0 || device->rows >= 3 * size))
                return size;
        }
    }
    return 0;
}

static int check_one_device(const struct trace_log *log, const struct device *device,
                            struct errmsg *err)
{
    /* A device column may hold the model's name, which several share. */
    bool unique = csv_has(log->csv, MEANS_INDEX) && !csv_has(log->csv, MEANS_DEVICE);
    int size = unique || log->turns ? 0 : burst_size(device);

    if (size == 0)
        return 0;
    return csv_fail_at(log->csv, device->second_line, err,
                       "the rows come %d at a time, and no column tells their devices apart; log "
                       "index too, or give --devices=%d (or --devices=1 if there is only one)",
                       size, size);
}

static void name_device(const struct trace_log *log, char name[TRACE_NAME])
{
    const char *host = csv_text(log->csv, MEANS_HOST);
    const char *own = "";
    char turn[16];

    if (log->has_sums)
        host = "";
    for (int column = MEANS_DEVICE; column <= MEANS_MODEL && !*own; column++)
        own = csv_text(log->csv, column);
    if (log->turns > 1) {
        format_into(turn, sizeof turn, "%ld", log->rows % log->turns);
        own = turn;
    }
    format_into(name, TRACE_NAME, "%s%s%s", host, *host && *own ? ":" : "",
                *host || *own ? own : "device");

    AUTO_FREE char *composed = label_in_form(name, LABEL_COMPOSED);

    format_into(name, TRACE_NAME, "%s", composed);
}

static struct device *find_device(struct trace_log *log, struct errmsg *err)
{
    char name[TRACE_NAME];

    name_device(log, name);
    for (int i = 0; i < log->device_count; i++) {
        int index = (log->latest + i) % log->device_count;

        if (strcmp(log->devices[index].name, name) == 0) {
            log->latest = index;
            return &log->devices[index];
        }
    }
    if (log->device_count == MOST_TRACE_DEVICES)
        return errmsg_null(err,
                           "\"%.40s\" makes more than %d devices; is that column a row number?",
                           name, MOST_TRACE_DEVICES);
    log->devices = xgrow(log->devices, (size_t)log->device_count, sizeof *log->devices);
    log->latest = log->device_count++;
    log->devices[log->latest] = (struct device){.number = -1, .last_at = INT64_MIN};
    memcpy(log->devices[log->latest].name, name, sizeof name);
    format_into(log->devices[log->latest].model, TRACE_NAME, "%s", csv_text(log->csv, MEANS_MODEL));
    return &log->devices[log->latest];
}

static int give_row(struct trace_log *log, const struct read_row *read, struct trace_row *row,
                    struct errmsg *err)
{
    struct device *device = &log->devices[read->device];

    if (read->values.at < device->last_at)
        return csv_fail_at(
            log->csv, read->line, err,
            "the time is %.6g s before that of line %ld; sort the rows, or split the "
            "log where its clock was set back",
            (double)(device->last_at - read->values.at) / 1e6, device->last_line);
    device->last_at = read->values.at;
    device->last_line = read->line;
    if (device->rows == 1)
        device->second_line = read->line;
    if (device->rows < OPENING_ROWS)
        device->opening[device->rows++] = read->values.at;
    if (device->number < 0)
        device->number = log->numbered++;
    *row = (struct trace_row){device->number, device->name, device->model, log->time.base,
                              read->values};
    return 1;
}

static bool is_from_amd(const struct time_series *series)
{
    for (EACH_OF(title, series->titles, series->width)) {
        if (title->traits & TITLE_AMD)
            return true;
    }
    return false;
}

/* NVML counts millijoules, and a logger that keeps its name may or may not have converted them.
 * amd-smi has joules under the same name. */
static int read_energy(const struct time_series *series, double *joules, struct errmsg *err)
{
    struct csv *csv = series->csv;
    struct number number;

    if (csv_has(csv, MEANS_ENERGY))
        return csv_number(csv, MEANS_ENERGY, joules, err);
    if (csv_has_unit(csv, MEANS_DRIVER_ENERGY) ||
        !number_scan(csv_text(csv, MEANS_DRIVER_ENERGY), &number) || *number.rest ||
        is_from_amd(series))
        return csv_number(csv, MEANS_DRIVER_ENERGY, joules, err);
    return csv_fail(csv, err,
                    "total_energy_consumption may be joules or NVML's millijoules; add [J] or [mJ] "
                    "to its title");
}

/* The limit says nothing of a column that is not the card's own power. */
static void drop_over_limit(struct trace_log *log, double *watts)
{
    const struct title *power = time_series_title(log->series, MEANS_POWER);
    struct errmsg ignored;
    double limit = 0;

    for (int column = MEANS_LIMIT; column <= MEANS_ENFORCED_LIMIT; column++) {
        double value;

        if (csv_number(log->csv, column, &value, &ignored) > 0)
            limit = MAX(limit, value);
    }
    if (limit <= 0 || !(*watts > MOST_OVER_LIMIT * limit) || (power && power->traits & TITLE_PART))
        return;
    if (log->remarks.over_limit++ == 0)
        log->remarks.first_over_limit = csv_line(log->csv);
    *watts = NAN;
}

/* Returns 1, 0 for a line of words, or -1. */
static int read_row(struct trace_log *log, struct read_row *row, struct errmsg *err)
{
    struct recorded *values = &row->values;
    bool timed = has_time(log->csv);

    *values = (struct recorded){
        .watts = NAN, .joules = NAN, .gflops = NAN, .busy = NAN, .ipc = NAN, .mpki = NAN};
    row->line = csv_line(log->csv);

    int got = timed ? log_time_read(log->series, &log->time, &values->at, err)
                    : log->series->width == 1 || *csv_cell(log->csv, 1);

    if (got <= 0)
        return got;
    for (int column = MEANS_POWER; column <= MEANS_POWER_INSTANT && isnan(values->watts);
         column++) {
        if (csv_number(log->csv, column, &values->watts, err) < 0)
            return -1;
    }
    if (read_energy(log->series, &values->joules, err) < 0 ||
        csv_number(log->csv, MEANS_GFLOPS, &values->gflops, err) < 0 ||
        csv_number(log->csv, MEANS_IPC, &values->ipc, err) < 0 ||
        csv_number(log->csv, MEANS_MPKI, &values->mpki, err) < 0 ||
        csv_number(log->csv, MEANS_UTILISATION, &values->busy, err) < 0)
        return -1;
    values->busy /= 100;
    drop_over_limit(log, &values->watts);

    struct device *device = find_device(log, err);

    if (!device)
        return csv_cause(log->csv, row->line, err);
    if (!timed)
        values->at = device->read_rows * log->interval;
    if (device->read_rows++ == 0)
        device->first_at = values->at;
    row->device = log->latest;
    log->rows++;
    return 1;
}

/* Whether the row is for one CPU or one partition of a GPU, whose power an earlier row has. */
static bool is_part(const struct trace_log *log)
{
    const char *partition = csv_text(log->csv, MEANS_PARTITION);

    return (log->has_sums && strcmp(csv_text(log->csv, MEANS_CPU), "-") != 0) ||
           (*partition >= '1' && *partition <= '9');
}

/* Returns 1 with the file's next row, 0 at its end, or -1. */
static int next_in_file(struct trace_log *log, struct read_row *row, struct errmsg *err)
{
    while (!log->ended) {
        int got = csv_next(log->csv, err);

        if (log->series->new_header && (got > 0 || !log->rows) && check_header(log, err) < 0)
            return -1;
        log->ended = got == 0;
        if (got <= 0)
            return got;
        if (is_part(log))
            continue;
        got = read_row(log, row, err);
        if (got > 0 || (got < 0 && !(csv_row_unfinished(log->csv) && log->rows > 0)))
            return got;
        if (got < 0)
            log->remarks.cut = true;
        else if (log->remarks.text_rows++ == 0)
            log->remarks.first_text_row = csv_line(log->csv);
        if (!log->rows && log->remarks.text_rows > MOST_TEXT_ROWS)
            log->ended = true;
    }
    return 0;
}

/* The devices of one time come in the order of their names. */
static int oldest_first(const void *a, const void *b, void *context)
{
    const struct device *devices = context;
    const struct read_row *first = a;
    const struct read_row *second = b;

    if (first->values.at != second->values.at)
        return first->values.at < second->values.at ? -1 : 1;
    if (first->device != second->device)
        return strverscmp(devices[first->device].name, devices[second->device].name);
    return (first->line < second->line) - (first->line > second->line);
}

static int check_newest_first(struct trace_log *log, const struct read_row *row, struct errmsg *err)
{
    struct device *device = &log->devices[row->device];

    if (row->values.at > device->first_at)
        return csv_fail_at(log->csv, row->line, err,
                           "the log began with its newest row, but here the time goes forward; "
                           "sort the rows");
    device->first_at = row->values.at;
    return log->held_count < MOST_HELD_ROWS
               ? 0
               : csv_fail_at(log->csv, row->line, err,
                             "a log with its newest row first may have %d rows; sort them",
                             MOST_HELD_ROWS);
}

static int hold_opening(struct trace_log *log, struct errmsg *err)
{
    bool newest_first = false;
    struct read_row row;
    int got;

    while ((got = next_in_file(log, &row, err)) > 0) {
        int64_t since = row.values.at - log->devices[row.device].first_at;

        newest_first |= since < 0;
        if (newest_first && check_newest_first(log, &row, err) < 0)
            return -1;
        log->held = xgrow(log->held, log->held_count, sizeof *log->held);
        log->held[log->held_count++] = row;
        if (!newest_first && (since > 0 || log->held_count > 2 * MOST_TRACE_DEVICES))
            break;
    }
    if (newest_first)
        qsort_r(log->held, log->held_count, sizeof *log->held, oldest_first, log->devices);
    return MIN(got, 0);
}

static int check_whole(const struct trace_log *log, struct errmsg *err)
{
    for (int i = 0; i < log->device_count; i++) {
        if (check_one_device(log, &log->devices[i], err) < 0)
            return -1;
    }
    if (log->rows > 0)
        return 0;
    return csv_fail_at(log->csv, log->remarks.first_text_row, err,
                       log->remarks.text_rows ? "no row has a time that can be read"
                                              : "there are no rows below the header");
}

int trace_log_next(struct trace_log *log, struct trace_row *row, struct errmsg *err)
{
    struct read_row read;

    if (!log->held && hold_opening(log, err) < 0)
        return -1;
    if (log->held && log->given < log->held_count)
        return give_row(log, &log->held[log->given++], row, err);

    int got = next_in_file(log, &read, err);

    if (got > 0)
        return give_row(log, &read, row, err);
    return got < 0 ? -1 : check_whole(log, err);
}

struct trace_remarks trace_log_remarks(const struct trace_log *log)
{
    struct trace_remarks remarks = log->remarks;

    remarks.cut |= csv_was_cut(log->csv);
    remarks.clocks_changed = log->time.clocks_changed;
    remarks.assumed_seconds = log->time.assumed_seconds;
    return remarks;
}

static int read_marks(struct time_series *series, struct marks *marks, struct time_column *column,
                      struct errmsg *err)
{
    struct csv *csv = series->csv;
    int64_t at = 0;
    int got;

    log_time_enter_zone(series, column);
    while ((got = csv_next(csv, err)) > 0 && (got = log_time_read(series, column, &at, err)) >= 0) {
        if (got == 0 || (marks->count > 0 && at == marks->at[marks->count - 1]))
            continue;
        if (marks->count > 0 && at < marks->at[marks->count - 1])
            return csv_fail(csv, err, "the mark is earlier than the one before it");
        marks_add(marks, at);
    }
    if (got < 0 || marks->count >= 2)
        return got;
    return csv_fail_at(csv, 0, err,
                       "two marks are the least: when the load went on, and when it went off");
}

int trace_read_marks(const char *path, struct marks *marks, enum time_base *base,
                     struct errmsg *err)
{
    const struct series_request request = {
        .kind = SERIES_OF_POWER,
        .one_is_enough = true,
        .wanted = "timestamp or time_s",
        .header = "timestamp",
    };
    struct time_column column = {0};
    struct time_series *series = time_series_open(path, &request, err);
    int status = series ? read_marks(series, marks, &column, err) : -1;

    *base = column.base;
    zone_leave(&column.zone, column.zone_before);
    time_series_close(series);
    return status;
}
