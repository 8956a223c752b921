/* export.c - sjoule export: a job's timelines and phases, for other tools */
#include "accounting/cli/commands.h"

#include "accounting/reports/export_report.h"
#include "common/util.h"

static const struct argp_option options[] = {
    {"format", 'f', "NAME", .doc = "csv (default), json, perfetto or otf2"},
    {"table", 't', "NAME", .doc = "for csv: timeline (default), phases, auto_phases or spans"},
    {"output", 'o', "PATH",
     .doc = "write there, not to standard output; otf2 makes this folder (default: sjoule-JOB)"},
    {0},
};

static int take_format(void *format, int key, const char *value, struct errmsg *err)
{
    (void)err;
    if (key == 'f' || key == OPTION_JSON)
        *(const char **)format = key == 'f' ? value : "json";
    return 0;
}

static const struct syntax syntax = {
    .forms = "JOB",
    .help = "Write a job's timelines and phases. Times count from its start.",
    .options = options,
    .shared = WITH_JSON | WITH_CLUSTER,
    .take = take_format,
};

int export_main(int argc, char **argv)
{
    const char *format = "csv";
    const struct command_line line = read_command_line(&syntax, argc, argv, &format);
    const struct export_request request = {
        .out = stdout,
        .path = line.given['o'],
        .job = line.operands[0],
        .cluster = line.given['M'],
        .format = format,
        .table = line.given['t'],
    };
    struct errmsg err;

    if (line.count != 1 || !names_a_job(request.job))
        return usage_error(argv[0], "give one job, such as 123, 123_4 or 123+1");
    return report_status(argv[0], export_report(&request, &err), &err);
}
