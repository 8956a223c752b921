/* compare.c - sjoule compare: jobs side by side */
#include "accounting/cli/commands.h"

#include "accounting/reports/compare_report.h"
#include "common/util.h"

#include <stdlib.h>

enum { AUTO = OPTION_OWN };

static const struct argp_option options[] = {
    {"auto", AUTO, .doc = "by automatic phase, even if both have named ones"},
    {"allusers", 'a', .doc = "a tag takes in other users' jobs too"},
    {0},
};

static const struct syntax syntax = {
    .forms = "A B",
    .help = "Split the difference in energy into the part due to runtime and the part due to "
            "power: overall, by component and by phase. A and B are each a job, or a tag that "
            "jobs got with --energy-tag. Write tag:NAME for a tag that looks like a job.",
    .options = options,
    .shared = WITH_JSON | WITH_HTML | WITH_CLUSTER,
};

int compare_main(int argc, char **argv)
{
    const struct command_line line = read_command_line(&syntax, argc, argv, NULL);
    struct errmsg err;

    if (line.count != 2)
        return usage_error(argv[0], "give two jobs or tags%s",
                           line.output.form == FORM_HTML ? ", and any file as --html=FILE" : "");

    const struct compare_request request = {
        .output = line.output,
        .names = {line.operands[0], line.operands[1]},
        .cluster = line.given['M'],
        .automatic = line.given[AUTO],
        .all_users = line.given['a'],
    };

    return compare_report(&request, &err) < 0 ? fail(&err) : EXIT_SUCCESS;
}
