/* ghost.c - sjoule ghost: GPUs that draw power while idle */
#include "accounting/cli/commands.h"

#include "accounting/reports/ghost_report.h"
#include "accounting/reports/selection.h"
#include "common/parse.h"
#include "common/slurm/hostlist.h"
#include "common/util.h"

#include <stdlib.h>

enum { OPEN = OPTION_OWN, BY };
enum { DEFAULT_SPAN_S = 7 * 86400 };

static const struct argp_option options[] = {
    {"starttime", 'S', "TIME", .doc = "episodes since TIME (default: now-7days)"},
    {"nodelist", 'N', "LIST", .doc = "on these nodes"},
    {"user", 'u', "LIST", .doc = "left by these users' jobs"},
    {"open", OPEN, .doc = "only those that go on"},
    {"by", BY, "KEY", .doc = "sums by node, user or cause"},
    {0},
};

static int take_option(void *filter, int key, const char *value, struct errmsg *err)
{
    time_t since;
    long hosts;

    switch (key) {
    case 'S':
        if (parse_time(value, time(NULL), &since, err) < 0)
            return -1;
        jset_int(filter, "since_s", since);
        return 0;
    case 'N':
        hostlist_find(value, "", &hosts);
        return hosts ? 0 : errmsg_set(err, "\"%s\" is not a list of nodes", value);
    case 'u':
        return select_users(filter, value, err);
    case BY:
        return list_contains("node,user,cause", value)
                   ? 0
                   : errmsg_set(err, "--by takes node, user or cause, not \"%s\"", value);
    case OPEN:
        jset_bool(filter, "open", true);
        return 0;
    default:
        return 0;
    }
}

static const struct syntax syntax = {
    .help = "List GPUs that draw power while idle. Users see those that their own jobs left.",
    .options = options,
    .shared = WITH_JSON | WITH_RECORDS,
    .take = take_option,
};

int ghost_main(int argc, char **argv)
{
    json_auto_t *filter = json_pack("{sI}", "since_s", (json_int_t)time(NULL) - DEFAULT_SPAN_S);
    const struct command_line line = read_command_line(&syntax, argc, argv, filter);
    const struct ghost_request request = {line.output, filter, line.given['N'], line.given[BY]};
    struct errmsg err;

    if (line.count > 0)
        return usage_error(argv[0], "unexpected argument \"%s\"", line.operands[0]);
    return ghost_report(&request, &err) < 0 ? fail(&err) : EXIT_SUCCESS;
}
