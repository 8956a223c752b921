/* main.c - sjouledbd, which alone has access to the database */
#include "accounting/server/server.h"

#include "common/log.h"
#include "common/slurm/conf.h"
#include "common/slurm/site.h"
#include "common/util.h"

#include <errno.h>
#include <getopt.h>
#include <libpq-fe.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: sjouledbd [OPTION]...\n"
    "Store collectors' records in PostgreSQL, and answer users' queries.\n\n"
    "  -f, --config FILE  read FILE in place of sjoule.conf\n"
    "  -h, --help         show this text\n"
    "  -V, --version      show the version\n";

static int find_people(struct server *server, struct errmsg *err)
{
    struct config *config = &server->config;
    uid_t server_uid;

    if (user_lookup(config->server_user, &server_uid, err) < 0)
        return errmsg_prefix(err, "ServerUser");
    if (server_uid != geteuid())
        return errmsg_set(err, "it runs as uid %u, but clients trust only ServerUser, which is %s",
                          (unsigned)geteuid(), config->server_user);
    if (user_lookup(config->collector_user, &server->collector_uid, err) < 0)
        return errmsg_prefix(err, "CollectorUser");
    if ((config->slurm_user[0] ||
         slurm_conf_value("SlurmUser", config->slurm_user, sizeof config->slurm_user)) &&
        user_lookup(config->slurm_user, &server->slurm_uid, err) < 0)
        return errmsg_prefix(err, "SlurmUser");
    server->has_admin_group = config->admin_group[0];
    if (server->has_admin_group && group_lookup(config->admin_group, &server->admin_gid, err) < 0)
        return errmsg_prefix(err, "AdminGroup");
    return 0;
}

static int check_database(const char *conninfo, struct errmsg *err)
{
    char *complaint = NULL;
    PQconninfoOption *options = PQconninfoParse(conninfo, &complaint);

    if (!options)
        errmsg_set(err, "Database: %.*s", complaint ? (int)strcspn(complaint, "\n") : 0,
                   complaint ? complaint : "");
    PQfreemem(complaint);
    PQconninfoFree(options);
    return options ? 0 : -1;
}

int server_configure(struct server *server, const char *path, struct errmsg *err)
{
    if (config_load(&server->config, path, NULL, err) < 0)
        return -1;
    if (find_people(server, err) < 0 || check_database(server->config.database, err) < 0)
        return errmsg_prefix(err, "%s", server->config.path);
    return 0;
}

static int serve(const char *config_path, struct errmsg *err)
{
    static struct server server; /* its threads outlive this function */

    if (server_configure(&server, config_path, err) < 0)
        return -1;
    log_open("sjouledbd", "", false, err);

    /* Every node of a large job calls at once. */
    raise_file_limit();
    json_object_seed(0);
    server.to_auth = queue_create();
    server.to_ingest = queue_create();
    server.to_query = fair_queue_create();
    server.to_listener = queue_create();
    return listener_run(&server, err);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'f'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    const char *config_path = NULL;
    struct errmsg err;
    int option;

    while ((option = getopt_long(argc, argv, "f:hV", options, NULL)) != -1) {
        if (option == '?')
            return usage_error("sjouledbd", NULL);
        if (option != 'f') {
            fputs(option == 'h' ? usage : "sjouledbd " PACKAGE_VERSION "\n", stdout);
            return EXIT_SUCCESS;
        }
        config_path = optarg;
    }
    if (optind < argc)
        return usage_error("sjouledbd", "unexpected argument \"%s\"", argv[optind]);

    int result = serve(config_path, &err);

    /* It keeps no state, so a reload is a new start under the same pid. */
    if (result == LISTENER_RELOAD) {
        log_info("reloading");
        signal(SIGHUP, SIG_IGN);
        execvp(argv[0], argv);
        result = errmsg_set(&err, "cannot run %s again: %s", argv[0], strerror(errno));
    }
    if (result < 0) {
        fprintf(stderr, "sjouledbd: %s\n", err.text);
        return EXIT_FAILURE;
    }
    /* Exit handlers would pull libraries from under the threads. A batch in flight is sent again.
     */
    _exit(EXIT_SUCCESS);
}
