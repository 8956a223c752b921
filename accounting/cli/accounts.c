/* accounts.c - copy sacctmgr's tree to the server */
/* accounts.c - sjoule accounts: copy sacctmgr's tree now */
#include "accounting/cli/commands.h"

#include "common/slurm/sacctmgr.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>

static const struct syntax syntax = {
    .forms = "sync",
    .help = "Copy the tree of accounts and their coordinators from sacctmgr. The server does "
            "this for its own cluster every ten minutes, unless SyncAccounts=no.",
    .shared = WITH_JSON | WITH_CLUSTER,
};

json_t *accounts_sync(struct link *link, struct errmsg *err)
{
    json_auto_t *rows = read_accounts(link->cluster, err);

    return rows ? link_upload(link, "load_accounts", json_pack("{ss}", "cluster", link->cluster),
                              rows, err)
                : NULL;
}

int accounts_main(int argc, char **argv)
{
    const struct command_line line = read_command_line(&syntax, argc, argv, NULL);
    struct errmsg err;
    struct link link;
    json_auto_t *counts = NULL;

    if (line.count != 1 || strcmp(line.operands[0], "sync") != 0)
        return usage_error(argv[0], "give sync; for their energy, see sjoule report --by account");
    if (link_open(&link, &err) < 0 || link_choose_cluster(&link, line.given['M'], &err) < 0 ||
        !(counts = accounts_sync(&link, &err)))
        return fail(&err);

    double accounts = jget_number(counts, "accounts");
    double coordinators = jget_number(counts, "coordinators");

    if (line.given[OPTION_JSON])
        print_json_line(stdout, counts);
    else
        printf("Cluster %s has %.0f account%s and %.0f coordinator%s\n", link.cluster, accounts,
               plural(accounts), coordinators, plural(coordinators));
    return EXIT_SUCCESS;
}
