/* account_sync.c - follow sacctmgr's tree of accounts and its coordinators */
#include "accounting/server/database.h"
#include "accounting/server/server.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/slurm/sacctmgr.h"
#include "common/slurm/site.h"
#include "common/util.h"

#include <stdlib.h>

#define RETRY_PAUSE (30 * SECOND)

static int synchronise(struct database *database, const char *cluster, struct errmsg *err)
{
    json_t *rows = read_accounts(cluster, err);
    char *text = rows ? json_dumps(rows, JSON_PLAIN) : NULL;
    PGresult *result =
        text ? database_run(database, "all", "SELECT sjoule_data.store_accounts($1, $2)", 2,
                            (const char *const[]){cluster, text}, err)
             : NULL;
    bool stored = result != NULL;

    PQclear(result);
    free(text);
    json_decref(rows);
    return stored ? 0 : -1;
}

static void *run(void *argument)
{
    const struct server *server = argument;
    struct database database = {.config = &server->config, .timeout = "50s"};
    char cluster[CONFIG_NAME];
    bool failing = false;
    struct errmsg err;

    while (cluster_name(&server->config, cluster, sizeof cluster)) {
        bool good = synchronise(&database, cluster, &err) == 0;

        log_fault(&failing, "reading the accounts", good ? NULL : err.text);
        sleep_us(good ? 10 * MINUTE : RETRY_PAUSE);
    }
    return NULL;
}

void account_sync_start(struct server *server)
{
    if (server->config.sync_accounts && slurmdbd_is_used())
        thread_start(run, server);
}
