/* accounts.c - sjoule accounts: copy sacctmgr's tree now */
#include "accounting/cli/accounts.h"

#include "accounting/cli/commands.h"
#include "accounting/reports/output.h"
#include "common/slurm/sacctmgr.h"
#include "common/util.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: sjoule accounts [OPTION]... sync\n"
    "Copy the tree of accounts and their coordinators from sacctmgr. The server does\n"
    "this for its own cluster every ten minutes, unless SyncAccounts=no.\n\n"
    "  -M, --cluster NAME  of another cluster\n"
    "      --json          print the counts as JSON\n"
    "  -h, --help          show this text\n";

json_t *accounts_sync(struct link *link, struct errmsg *err)
{
    json_t *rows = read_accounts(link->cluster, err);
    json_t *counts = rows ? link_upload(link, "load_accounts",
                                        json_pack("{ss}", "cluster", link->cluster), rows, err)
                          : NULL;

    json_decref(rows);
    return counts;
}

int accounts_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"cluster", required_argument, NULL, 'M'},
        {"json", no_argument, NULL, OUTPUT_JSON},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const char *cluster = NULL;
    bool json = false;
    struct errmsg err;
    struct link link;
    json_t *counts;
    int option;

    while ((option = getopt_long(argc, argv, "hM:", options, NULL)) != -1) {
        if (option == '?')
            return usage_error(argv[0], NULL);
        if (option == 'h') {
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        }
        cluster = option == 'M' ? optarg : cluster;
        json |= option == OUTPUT_JSON;
    }
    if (optind + 1 != argc || strcmp(argv[optind], "sync") != 0)
        return usage_error(argv[0], "give sync; for their energy, see sjoule report --by account");
    if (link_open(&link, &err) < 0 || link_choose_cluster(&link, cluster, &err) < 0 ||
        !(counts = accounts_sync(&link, &err)))
        return fail(&err);

    double accounts = jget_number(counts, "accounts");
    double coordinators = jget_number(counts, "coordinators");

    if (json)
        output_json(counts);
    else
        printf("Cluster %s has %.0f account%s and %.0f coordinator%s\n", link.cluster, accounts,
               plural(accounts), coordinators, plural(coordinators));
    json_decref(counts);
    return EXIT_SUCCESS;
}
