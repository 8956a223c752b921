/* dvfs.c - sjoule dvfs: what frequency control did for a job */
#include "accounting/cli/commands.h"

#include "accounting/reports/dvfs_report.h"

#include <stdlib.h>

enum { LOG = OPTION_OWN };

static const struct argp_option options[] = {
    {"log", LOG, .doc = "its decisions, as CSV"},
    {0},
};

static const struct syntax syntax = {
    .forms = "JOB",
    .help = "Show what frequency control cost and saved a job. JOB is its plain number."
            "\vThe JSON has all of the evidence, with each node's curves; or the log.",
    .options = options,
    .shared = WITH_JSON,
};

int dvfs_main(int argc, char **argv)
{
    const struct command_line line = read_command_line(&syntax, argc, argv, NULL);
    const struct dvfs_query query = {line.output, plain_job_operand(argv[0], &line),
                                     line.given[LOG]};
    struct errmsg err;

    return dvfs_report(&query, &err) < 0 ? fail(&err) : EXIT_SUCCESS;
}
