/* dvfs.c - sjoule dvfs: what frequency control did for a job */
#include "accounting/cli/commands.h"

#include "accounting/reports/dvfs_report.h"
#include "accounting/reports/server_link.h"
#include "common/util.h"

#include <stdlib.h>

enum { LOG = OPTION_OWN };

static const struct argp_option options[] = {
    {"log", LOG, .doc = "its decisions, as CSV"},
    {0},
};

static const struct syntax syntax = {
    .forms = "JOB",
    .help = "Show what frequency control cost and saved a job. JOB is 123, 123_4 or 123+1."
            "\vThe JSON has all of the evidence, with each node's curves; or the log.",
    .options = options,
    .shared = WITH_JSON | WITH_CLUSTER,
};

int dvfs_main(int argc, char **argv)
{
    const struct command_line line = read_command_line(&syntax, argc, argv, NULL);
    const struct dvfs_query query = {line.output, line.operands[0], line.given['M'],
                                     line.given[LOG]};
    struct errmsg err;

    if (line.count != 1 || !names_a_job(query.job))
        return usage_error(argv[0], "give one job, such as 123, 123_4 or 123+1");
    return dvfs_report(&query, &err) < 0 ? fail(&err) : EXIT_SUCCESS;
}
