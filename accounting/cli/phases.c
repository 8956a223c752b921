/* phases.c - sjoule phases: a job's phases */
#include "accounting/cli/commands.h"

#include "accounting/reports/phase_report.h"
#include "common/util.h"

#include <stdlib.h>

enum { AUTO = OPTION_OWN };

static const struct argp_option options[] = {
    {"auto", AUTO, .doc = "the automatic phases, even if it has named ones"},
    {0},
};

static const struct syntax syntax = {
    .forms = "JOB",
    .help = "Show a job's power over time, and the time and energy of each of its phases: "
            "those that it named (see sjoule mark), or else those found in its signals.",
    .options = options,
    .shared = WITH_JSON | WITH_CLUSTER,
};

int phases_main(int argc, char **argv)
{
    const struct command_line line = read_command_line(&syntax, argc, argv, NULL);
    const struct phase_request request = {line.output, line.operands[0], line.given['M'],
                                          line.given[AUTO]};
    struct errmsg err;

    if (line.count != 1 || !names_a_job(request.job))
        return usage_error(argv[0], "give one job, such as 123, 123_4 or 123+1");
    return phase_report(&request, &err) < 0 ? fail(&err) : EXIT_SUCCESS;
}
