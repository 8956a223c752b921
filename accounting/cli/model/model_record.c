/* model_record.c - record this node's power under the built-in loads, as a file to fit */
#include "accounting/cli/model/model.h"

#include "accounting/cli/shared/options.h"
#include "accounting/node/measure.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define READ_PERIOD (50 * MILLISECOND)
/* The share of each stage that is not recorded, since meters lag behind a change. */
#define SETTLING 0.2

static const double levels[] = {0, 0.1, 0.25, 0.5, 0.75, 1};

struct recorder {
    struct node *node;
    struct loads *loads;
    FILE *out;
    int stat_fd; /* the root under which the load is read */
    int64_t row_length;
    int rows;
    int missed;
};

static int64_t read_until(struct node *node, int64_t until)
{
    int64_t now;

    while ((now = node_read_meters(node)) < until)
        sleep_us(MIN(READ_PERIOD, until - now));
    return now;
}

static void put_cell(FILE *out, double value, int decimals)
{
    fputc(',', out);
    if (!isnan(value))
        fprintf(out, "%.*f", decimals, value);
}

static void record_row(struct recorder *recorder, const char *workload, int64_t until)
{
    struct node *node = recorder->node;
    struct power_mark power;
    struct load_mark from;
    struct load_mark to;
    struct os_load load;

    power_mark_take(&power, node);
    load_mark_take(&from, recorder->stat_fd, node->processor.cpus, mono_us());
    load_mark_take(&to, recorder->stat_fd, node->processor.cpus, read_until(node, until));

    double watts = host_power_since(node, &power);

    if (!load_between(&from, &to, &load) || isnan(watts)) {
        recorder->missed++;
        return;
    }
    fputs(workload, recorder->out);
    put_cell(recorder->out, (double)wall_us() / SECOND, 3);
    put_cell(recorder->out, 100 * load.user, 2);
    put_cell(recorder->out, 100 * load.system, 2);
    put_cell(recorder->out, 100 * load.iowait, 2);
    put_cell(recorder->out, load.ctx_per_s, 0);
    put_cell(recorder->out, load.clock_ghz, 4);
    put_cell(recorder->out, watts, 2);
    fprintf(recorder->out, ",%s\n", host_power_scope(node));
    recorder->rows++;
}

/* Each row is flushed, so that a recording that is interrupted can still be fitted. */
static int record_stages(struct recorder *recorder, int64_t duration)
{
    int64_t stage = duration / (int64_t)(LOAD_KINDS * COUNT_OF(levels));
    int64_t settling = (int64_t)(SETTLING * (double)stage);
    int64_t rows = MAX((stage - settling) / recorder->row_length, 1);
    int64_t start = mono_us();

    fputs("workload,time_s,user_pct,system_pct,iowait_pct,ctx_per_s,clock_ghz,power_w,scope\n",
          recorder->out);
    for (int kind = 0; kind < LOAD_KINDS; kind++) {
        fprintf(stderr, "sjoule: load %d of %d: %s\n", kind + 1, LOAD_KINDS, load_kind_name(kind));
        for (size_t level = 0; level < COUNT_OF(levels); level++, start += stage) {
            loads_set(recorder->loads, kind, levels[level]);
            read_until(recorder->node, start + settling);
            for (int64_t row = 1; row <= rows; row++) {
                record_row(recorder, load_kind_name(kind),
                           start + settling + (stage - settling) * row / rows);
                if (fflush(recorder->out) != 0)
                    return -1;
            }
        }
    }
    return 0;
}

static void report(const struct recorder *recorder, const struct model_options *options, int cpus)
{
    json_auto_t *summary =
        json_pack("{si si ss si}", "rows", recorder->rows, "missed_rows", recorder->missed, "scope",
                  host_power_scope(recorder->node), "loaded_cpus", cpus);

    if (options->json) {
        print_json_line(stdout, summary);
    } else {
        printf("Recorded %d rows of %s power; the meters missed %d more.\n"
               "sjoule model power fit makes a model of them.\n",
               recorder->rows, jtext_is(summary, "scope", "node") ? "whole-node" : "CPU and memory",
               recorder->missed);
    }
    if (cpus < recorder->node->processor.cpus)
        fprintf(stderr,
                "sjoule: only %d of the %d CPUs could be loaded, so peak power was not "
                "seen\n",
                cpus, recorder->node->processor.cpus);
}

static int record(struct recorder *recorder, const struct model_options *options,
                  struct errmsg *err)
{
    recorder->loads = loads_start(options->output, err);
    if (!recorder->loads)
        return -1;
    recorder->out = fopen(options->output, "we");

    int result = recorder->out ? record_stages(recorder, options->duration) : -1;
    int cpus = loads_cpus(recorder->loads);

    if ((recorder->out && fclose(recorder->out) != 0) || result < 0)
        result = errmsg_set(err, "cannot write %s: %s", options->output, strerror(errno));
    else if (recorder->rows == 0)
        result = errmsg_set(err, "the meters gave no reading in any row; try a longer --duration");
    loads_stop(recorder->loads);
    if (result == 0)
        report(recorder, options, cpus);
    return result;
}

int model_record(const struct model_options *options)
{
    struct recorder recorder = {.row_length = SECOND};
    double watts[MOST_METERS];
    struct os_counts counts;
    struct config config;
    struct errmsg err;

    if (local_config(&config, options->config_path, NULL, options->sys_root, &err) < 0 ||
        !(recorder.node = measure_open_node(&config, &err)))
        return fail(&err);

    const struct ledger *ledger = recorder.node->ledger;
    int machine_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    int result;

    recorder.stat_fd = os_counts_read(recorder.node->sensors.root_fd, &counts)
                           ? recorder.node->sensors.root_fd
                           : machine_fd;
    measure_power(recorder.node, watts);
    for (int i = 0; i < ledger->meter_count; i++)
        recorder.row_length = MAX(recorder.row_length, 2 * ledger->meters[i].info.update_us);
    if (isnan(host_power_of(recorder.node, watts)))
        result = errmsg_set(&err, "no working meter here shows the host's power apart from its "
                                  "GPUs; see sjoule sensors");
    else
        result = record(&recorder, options, &err);
    close(machine_fd);
    node_close(recorder.node);
    return result < 0 ? fail(&err) : EXIT_SUCCESS;
}
