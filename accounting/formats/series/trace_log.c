#include "accounting/formats/series/trace_log.h"

#include "accounting/formats/cells.h"
#include "accounting/formats/datetime.h"
#include "accounting/formats/number.h"
#include "common/clock.h"
#include "common/util.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TIME_NAMES "time,t,elapsed,elapsedtime,unix,unixtime,epoch,timestamp,datetime"
/* Unix time passed this in 1973, and no log is that long. */
#define LEAST_UNIX_S 1e8
#define LATEST_TIME_S 1e11

enum {
    TIME,
    DATE,
    POWER,
    POWER_AVERAGE,
    POWER_INSTANT,
    ENERGY,
    NVML_ENERGY,
    GFLOPS,
    IPC,
    MPKI,
    UTILISATION,
    HOST,
    DEVICE,
    INDEX,
    MODEL,
    COLUMN_COUNT
};
enum { OPENING_ROWS = 48, MOST_IN_TURN = 16, BURST_RATIO = 4 };

static const struct csv_unit percentages[] = {{"pct", 1}, {"percent", 1}, {NULL, 0}};

static const struct csv_column known_columns[COLUMN_COUNT] = {
    [TIME] = {TIME_NAMES, csv_seconds},
    [DATE] = {"date", NULL},
    [POWER] = {"power,powerdraw,watts", csv_watts},
    [POWER_AVERAGE] = {"powerdrawaverage", csv_watts},
    [POWER_INSTANT] = {"powerdrawinstant", csv_watts},
    [ENERGY] = {"energy,totalenergy,joules", csv_joules},
    [NVML_ENERGY] = {"totalenergyconsumption", csv_joules},
    [GFLOPS] = {"gflops", NULL},
    [IPC] = {"ipc", NULL},
    [MPKI] = {"mpki", NULL},
    [UTILISATION] = {"util,utilpct,utilizationgpu,utilization,utilisation,gpuutil", percentages},
    [HOST] = {"host,hostname,node", NULL},
    [DEVICE] = {"device,gpu", NULL},
    [INDEX] = {"index,gpuindex,gpuid,uuid,gpuuuid,pcibusid,gpubusid,serial,gpuserial", NULL},
    [MODEL] = {"name,gpuname", NULL},
};

struct time_column {
    struct datetime_column dates;
    enum time_base base;
    double scale; /* for numbers without a unit; 0 before the first */
    bool assumed_seconds;
};

struct device {
    char name[TRACE_NAME];
    int64_t last_at;
    long last_line;
    long second_line;
    int rows; /* up to OPENING_ROWS */
    int64_t opening[OPENING_ROWS];
};

struct trace_log {
    struct csv *csv;
    struct csv_column columns[COLUMN_COUNT];
    char power_name[TRACE_NAME];
    struct time_column time;
    struct trace_remarks remarks;
    struct device *devices;
    int device_count;
    int latest; /* the device of the last row */
    int turns;
    long rows;
    bool holds_row; /* the first, which was read to get past a title */
};

/* A Unix time shows its unit by its size. */
static int choose_scale(struct time_column *column, const char *text, double value,
                        struct errmsg *err)
{
    column->scale = 1;
    while (value * column->scale >= LATEST_TIME_S)
        column->scale /= 1000;
    column->assumed_seconds = value < LEAST_UNIX_S;
    if (value > 36526 && value < 73051)
        return errmsg_set(err,
                          "\"%.40s\" may be seconds or a spreadsheet's date; name the column "
                          "time_s, or save the dates as text",
                          text);
    return 0;
}

/* Returns 1 with the row's time, 0 if it has words or nothing there, or -1. */
static int read_time(struct csv *csv, struct time_column *column, const char *date, int64_t *at,
                     struct errmsg *err)
{
    const char *text = csv_text(csv, TIME);
    char joined[2 * TRACE_NAME];
    struct number number;
    double value;

    if (datetime_like(text) || (*date && !*text)) {
        bool apart = *date && *text && strspn(text, "0123456789") == strcspn(text, ":");

        if (apart)
            format_into(joined, sizeof joined, "%s %s", date, text);
        if (datetime_parse(&column->dates, apart ? joined : *text ? text : date, at, err) < 0)
            return isdigit((unsigned char)*text) ? csv_cause(csv, csv_line(csv), err) : 0;
        column->base = column->dates.guessed ? TIME_ELAPSED
                       : column->dates.zoned ? TIME_UNIX
                                             : TIME_LOCAL;
        return 1;
    }
    if (!number_scan(text, &number))
        return 0;
    if (csv_number(csv, TIME, &value, err) < 0)
        return -1;
    if (!csv_has_unit(csv, TIME) && !*number.rest) {
        if (column->scale == 0 && choose_scale(column, text, value, err) < 0)
            return csv_cause(csv, csv_line(csv), err);
        value *= column->scale;
    }
    if (fabs(value) >= LATEST_TIME_S || column->dates.started)
        return csv_fail(csv, err, "the time \"%.40s\" %s", text,
                        column->dates.started ? "is a number, unlike those before it"
                                              : "is too large for its unit");
    column->base = value >= LEAST_UNIX_S ? TIME_UNIX : TIME_ELAPSED;
    *at = llround(value * 1e6);
    return 1;
}

/* Whether the rest of a title is its unit, as in gpu_mw or "Board (kW)". */
static bool is_unit(const char *rest)
{
    return *rest == '[' || (!isalnum((unsigned char)*rest) && cell_unit(rest, csv_watts));
}

/* The name leaves the unit out, so that the header's counts. */
static void choose_power_column(struct trace_log *log, const char *title)
{
    size_t length = 0;

    for (; *title && !is_unit(title) && length < sizeof log->power_name - 1; title++) {
        if (isalnum((unsigned char)*title))
            log->power_name[length++] = (char)tolower((unsigned char)*title);
    }
    log->columns[POWER].names = log->power_name;
    log->columns[POWER_AVERAGE].names = log->columns[POWER_INSTANT].names = "";
    log->columns[ENERGY].names = log->columns[NVML_ENERGY].names = "";
}

static const char *lacking_column(const struct csv *csv)
{
    if (!csv_has(csv, TIME) && !csv_has(csv, DATE))
        return "time: time_s, or nvidia-smi's timestamp";
    for (int column = POWER; column <= NVML_ENERGY; column++) {
        if (csv_has(csv, column))
            return NULL;
    }
    return "power or energy: power_w, energy_j, nvidia-smi's power.draw, or that of --power";
}

/* A title can pass for a header, as the logger's command line does. So one that lacks a column is
 * refused only if no other comes before the first row. */
static int check_header(struct trace_log *log, struct errmsg *err)
{
    long line = csv_line(log->csv);
    const char *lacking = lacking_column(log->csv);
    int got = lacking ? csv_next(log->csv, err) : 0;

    log->holds_row = got > 0;
    if (!lacking_column(log->csv))
        return MIN(got, 0);
    return csv_fail_at(log->csv, line, err, "the header has no column for %s", lacking);
}

struct trace_log *trace_log_open(const char *path, const struct trace_options *options,
                                 struct errmsg *err)
{
    struct trace_log *log = xcalloc(1, sizeof *log);
    const struct csv_layout layout = {
        .columns = log->columns,
        .count = COLUMN_COUNT,
        .least = 2,
        .wanted = options->power ? "a time, and the column that --power names"
                                 : "time_s with power_w or energy_j, or nvidia-smi's timestamp "
                                   "with power.draw (--columns names the columns of a log without "
                                   "a header)",
        .header = options->columns,
        .decimal_mark = options->decimal_mark,
    };

    memcpy(log->columns, known_columns, sizeof known_columns);
    if (options->power)
        choose_power_column(log, options->power);
    log->turns = options->turns;
    log->csv = csv_open(path, &layout, err);
    if (log->csv && check_header(log, err) == 0)
        return log;
    trace_log_close(log);
    return NULL;
}

void trace_log_close(struct trace_log *log)
{
    if (!log)
        return;
    csv_close(log->csv);
    free(log->devices);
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
    bool unique = csv_has(log->csv, INDEX) && !csv_has(log->csv, DEVICE);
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
    const char *host = csv_text(log->csv, HOST);
    const char *own = "";
    char turn[16];

    for (int column = DEVICE; column <= MODEL && !*own; column++)
        own = csv_text(log->csv, column);
    if (log->turns > 1) {
        format_into(turn, sizeof turn, "%ld", log->rows % log->turns);
        own = turn;
    }
    format_into(name, TRACE_NAME, "%s%s%s", host, *host && *own ? ":" : "",
                *host || *own ? own : "device");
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
    log->devices[log->latest] = (struct device){.last_at = INT64_MIN};
    memcpy(log->devices[log->latest].name, name, sizeof name);
    return &log->devices[log->latest];
}

static int place_row(struct trace_log *log, struct trace_row *row, struct errmsg *err)
{
    struct device *device = find_device(log, err);
    long line = csv_line(log->csv);

    if (!device)
        return csv_cause(log->csv, line, err);
    if (row->values.at < device->last_at)
        return csv_fail_at(
            log->csv, line, err,
            "the time is %.6g s before that of line %ld; sort the rows, or split the "
            "log where its clock was set back",
            (double)(device->last_at - row->values.at) / 1e6, device->last_line);
    device->last_at = row->values.at;
    device->last_line = line;
    if (device->rows == 1)
        device->second_line = line;
    if (device->rows < OPENING_ROWS)
        device->opening[device->rows++] = row->values.at;
    row->device = log->latest;
    row->name = device->name;
    row->model = csv_text(log->csv, MODEL);
    row->base = log->time.base;
    log->rows++;
    return 1;
}

/* NVML counts millijoules, and a logger that keeps its name may or may not have converted them. */
static int read_energy(struct csv *csv, double *joules, struct errmsg *err)
{
    struct number number;

    if (csv_has(csv, ENERGY))
        return csv_number(csv, ENERGY, joules, err);
    if (csv_has_unit(csv, NVML_ENERGY) || !number_scan(csv_text(csv, NVML_ENERGY), &number) ||
        *number.rest)
        return csv_number(csv, NVML_ENERGY, joules, err);
    return csv_fail(csv, err,
                    "total_energy_consumption may be joules or NVML's millijoules; add [J] or [mJ] "
                    "to its title");
}

/* Returns 1, 0 for a line of words, or -1. */
static int read_row(struct trace_log *log, struct trace_row *row, struct errmsg *err)
{
    struct recorded *values = &row->values;

    *values = (struct recorded){
        .watts = NAN, .joules = NAN, .gflops = NAN, .busy = NAN, .ipc = NAN, .mpki = NAN};

    int got = read_time(log->csv, &log->time, csv_text(log->csv, DATE), &values->at, err);

    if (got <= 0)
        return got;
    for (int column = POWER; column <= POWER_INSTANT && isnan(values->watts); column++) {
        if (csv_number(log->csv, column, &values->watts, err) < 0)
            return -1;
    }
    if (read_energy(log->csv, &values->joules, err) < 0 ||
        csv_number(log->csv, GFLOPS, &values->gflops, err) < 0 ||
        csv_number(log->csv, IPC, &values->ipc, err) < 0 ||
        csv_number(log->csv, MPKI, &values->mpki, err) < 0 ||
        csv_number(log->csv, UTILISATION, &values->busy, err) < 0)
        return -1;
    values->busy /= 100;
    return place_row(log, row, err);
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
    int got;

    while ((got = log->holds_row ? 1 : csv_next(log->csv, err)) > 0) {
        log->holds_row = false;
        got = read_row(log, row, err);
        if (got > 0 || (got < 0 && !(csv_row_unfinished(log->csv) && log->rows > 0)))
            return got;
        if (got < 0)
            log->remarks.cut = true;
        else if (log->remarks.text_rows++ == 0)
            log->remarks.first_text_row = csv_line(log->csv);
    }
    return got < 0 ? -1 : check_whole(log, err);
}

struct trace_remarks trace_log_remarks(const struct trace_log *log)
{
    struct trace_remarks remarks = log->remarks;

    remarks.cut |= csv_was_cut(log->csv);
    remarks.assumed_seconds = log->time.assumed_seconds;
    return remarks;
}

static int read_marks(struct csv *csv, struct marks *marks, struct time_column *column,
                      struct errmsg *err)
{
    int64_t at = 0;
    int got;

    while ((got = csv_next(csv, err)) > 0 && (got = read_time(csv, column, "", &at, err)) >= 0) {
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
    const struct csv_layout layout = {
        .columns = known_columns,
        .count = 1,
        .least = 1,
        .wanted = "timestamp or time_s",
        .header = "timestamp",
    };
    struct time_column column = {0};
    struct csv *csv = csv_open(path, &layout, err);
    int status = csv ? read_marks(csv, marks, &column, err) : -1;

    *base = column.base;
    csv_close(csv);
    return status;
}
