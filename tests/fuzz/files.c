/* files.c - the readers of files, and of times. Each refuses with a cause, or gives sane values. */
#include "tests/fuzz/fuzz.h"

#include "accounting/formats/datetime.h"
#include "accounting/formats/job_table.h"
#include "accounting/formats/sbatch_flags.h"
#include "accounting/formats/series/tariff_file.h"
#include "accounting/formats/series/trace_log.h"
#include "accounting/formats/sweep_file.h"
#include "accounting/reports/selection.h"
#include "accounting/sensors/gpu/gpu_metrics.h"
#include "common/config.h"
#include "common/parse.h"
#include "common/protocol/dvfs_request.h"

#include <math.h>
#include <string.h>

void fuzz_config(const struct input *input)
{
    static struct config config;
    struct dvfs_request request = {0};
    struct address address;
    struct errmsg err = {""};
    const char *path = input_as_file(input);
    double watts;
    int64_t us;

    if (config_load_with(&config, path, "n1", 0, NULL, &err) < 0)
        REQUIRE(strstr(err.text, path));
    /* The plugin goes on with what was read before a bad line. */
    REQUIRE(config.sample_interval >= 0 && config.checkpoint_interval > 0);
    REQUIRE(!config_watts(config.idle_power, "package-0", &watts) || isfinite(watts));
    config_time(config.sensor_delay, "package-0", &us);
    address_parse(config.listen, &address);
    dvfs_apply_site(&config, "debug", &request);
    REQUIRE(request.mode <= DVFS_OFF || (request.keep >= 0.5 && request.keep <= 1));
}

static void read_trace(const char *path)
{
    struct errmsg err = {""};
    struct trace_log *log = trace_log_open(path, &(struct trace_options){0}, &err);
    struct trace_row row;
    int got = -1;

    while (log && (got = trace_log_next(log, &row, &err)) > 0)
        REQUIRE(row.device >= 0 && row.device < MOST_TRACE_DEVICES &&
                strlen(row.name) < TRACE_NAME);
    REQUIRE(got == 0 || err.text[0]);
    if (log)
        trace_log_close(log);
}

static void check_forecast(void *context, size_t job, const struct forecast *forecast)
{
    const struct likely *watts = &forecast->of[NODE_WATTS];

    (void)context, (void)job;
    REQUIRE(watts->low <= watts->value && watts->value <= watts->high);
}

static void read_jobs(const char *path)
{
    json_auto_t *notes = json_array();
    json_auto_t *flags = json_object();
    struct sbatch_request request;
    struct job_table table = {0};
    struct errmsg err = {""};

    if (job_table_read(&(struct training_file){.path = path, .notes = notes}, &table, &err) == 0)
        replay_jobs(table.jobs, table.count, NULL, check_forecast, NULL);
    job_table_clear(&table);
    if (sbatch_read_script(path, flags, notes, &err) == 0 &&
        sbatch_request_of(flags, &request, &err) == 0)
        REQUIRE(request.nodes >= 0 && request.cpus > 0 && request.limit_s >= 0);
}

void fuzz_csv(const struct input *input)
{
    static struct sweep sweep;
    struct sweep_remarks remarks;
    struct marks marks = {0};
    struct errmsg err = {""};
    enum time_base base;
    const char *path = input_as_file(input);

    read_trace(path);
    read_jobs(path);
    REQUIRE(sweep_file_read(path, &(struct sweep_choice){0}, &sweep, &remarks, &err) == 0 ||
            err.text[0]);
    err.text[0] = 0;
    REQUIRE(trace_read_marks(path, &marks, &base, &err) == 0 || err.text[0]);
    free(marks.at);
}

/* The server takes only periods of whole quarter-hours. */
void fuzz_tariffs(const struct input *input)
{
    static const struct tariff_options choices[] = {
        {.currency = "EUR"},
        {.currency = "AUD", .decimal_mark = ',', .dates = "day-first", .first_hour = "1"},
        {.currency = "EUR", .columns = {"2"}, .units = {"EUR/MWh"}, .zone = "EDT"},
    };
    struct errmsg err = {""};

    use_time_zone("Europe/Berlin");

    /* Half of the inputs get no option. */
    size_t choice = input->size % 2 ? 0 : 1 + input->size / 2 % 2;
    json_auto_t *file = tariff_file_read(input_as_file(input), &choices[choice], &err);

    REQUIRE(file ? json_array_size(json_object_get(file, "rows")) > 0 : err.text[0]);
    for (EACH_ITEM(row, json_object_get(file, "rows"))) {
        REQUIRE(jhas(row, "price") + jhas(row, "pue") + jhas(row, "intensity") == 1);
        REQUIRE(!jhas(row, "until_s") || jget_int(row, "until_s") > jget_int(row, "from_s"));
        REQUIRE(jhas(row, "dated") ||
                (jget_int(row, "from_s") % 900 == 0 && jget_int(row, "until_s") % 900 == 0));
    }
}

void fuzz_gpu_metrics(const struct input *input)
{
    struct reading reading = {0};
    struct errmsg err = {""};

    gpu_metrics_is_integrated(input->bytes, input->size);
    REQUIRE(gpu_metrics_decode(input->bytes, input->size, 2, &reading, &err) == 0 || err.text[0]);
}

void fuzz_times(const struct input *input)
{
    struct datetime_column column = {0};
    struct errmsg err = {""};
    json_t *filter = json_object();
    time_t moment;
    int64_t us;

    REQUIRE(parse_time(input->text, 1700000000, &moment, &err) == 0 || err.text[0]);
    REQUIRE(!parse_duration(input->text, &us) || us >= 0);
    datetime_like(input->text);
    datetime_parse_zone(input->text, &us);
    datetime_parse(&column, "01/02/2024 23:59:59", &us, &err);
    err.text[0] = 0;
    REQUIRE(datetime_parse(&column, input->text, &us, &err) == 0 || err.text[0]);
    err.text[0] = 0;
    REQUIRE(select_jobs(filter, input->text, &err) == 0 || err.text[0]);
    json_decref(filter);
}
