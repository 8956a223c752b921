/* doctor_server.c - is there a way from this machine to the database? */
#include "accounting/cli/doctor/doctor.h"

#include "common/clock.h"
#include "common/parse.h"
#include "common/protocol/client.h"
#include "common/protocol/wire.h"
#include "common/slurm/site.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SERVER_TIMEOUT (10 * SECOND)
#define WORST_SKEW_S 2.0

static bool check_munge(struct exam *exam)
{
    json_auto_t *message = json_object();
    json_auto_t *opened = NULL;
    struct frame frame;
    struct errmsg err;
    uid_t sender;

    if (wire_seal(&exam->config, message, geteuid(), &frame, &err) == 0) {
        opened = wire_open(&exam->config, frame.bytes + WIRE_HEADER, &sender, &err);
        free(frame.bytes);
    }
    if (opened) {
        finding(exam, "munge", VERDICT_OK, "credentials encode and decode");
    } else {
        finding(exam, "munge", VERDICT_FAIL, "%s", err.text);
        mend(exam,
             "start munged, which sjoule needs even if Slurm does not; if its socket is "
             "elsewhere, set MungeSocket in %s",
             exam->config.path);
    }
    return opened != NULL;
}

static void check_schema(struct exam *exam, const json_t *reply)
{
    const json_t *health = json_array_get(json_object_get(reply, "rows"), 0);
    int schema = (int)jget_int(health, "schema");

    if (!health) {
        finding(exam, "schema", VERDICT_FAIL, "%s", text_or(reply, "database_fault", "no answer"));
        mend(exam,
             "on the server, start PostgreSQL, run %s once as its superuser, and check "
             "Database in sjoule.conf",
             PKGDATADIR "/setup.sql");
    } else if (schema != jget_int(reply, "wanted_schema")) {
        finding(exam, "schema", VERDICT_FAIL,
                "the database has version %d and this sjouledbd "
                "knows %d",
                schema, (int)jget_int(reply, "wanted_schema"));
        mend(exam, "upgrade sjouledbd and restart it");
    } else if (jget_int(health, "refused") > 0) {
        finding(exam, "schema", VERDICT_WARN, "%d records could not be stored",
                (int)jget_int(health, "refused"));
        mend(exam, "read the reasons in the view sjoule.refused_records");
    } else if (!jget_bool(health, "reader_role")) {
        finding(exam, "schema", VERDICT_WARN, "there is no read-only role for admins' SQL");
        mend(exam, "CREATE ROLE sjoule_reader, and restart sjouledbd");
    } else {
        finding(exam, "schema", VERDICT_OK, "version %d", schema);
    }
}

static void check_clock(struct exam *exam, const json_t *reply, int64_t sent, int64_t received)
{
    int64_t theirs = jget_int(reply, "time_us");
    /* The server read its clock somewhere between the two. */
    double skew_s = (double)(theirs - MAX(sent, MIN(theirs, received))) / SECOND;

    if (fabs(skew_s) <= WORST_SKEW_S) {
        finding(exam, "clock", VERDICT_OK, "within %.0f s of the server's", WORST_SKEW_S);
        return;
    }
    finding(exam, "clock", VERDICT_FAIL,
            "%.0f s %s the server's, so energy lands at the wrong time", fabs(skew_s),
            skew_s > 0 ? "behind" : "ahead of");
    mend(exam, "run chrony or another time service on both machines");
}

static void explain_silence(struct exam *exam, const struct errmsg *err)
{
    bool skewed = strstr(err->text, "clocks differ");

    finding(exam, skewed ? "clock" : "server", VERDICT_FAIL, "%s", err->text);
    if (skewed)
        mend(exam, "run chrony or another time service on both machines");
    else if (strstr(err->text, "ServerUser"))
        mend(exam, "set ServerUser in %s to the uid that sjouledbd runs as", exam->config.path);
    else if (strstr(err->text, "munge keys"))
        mend(exam, "give this machine and the server the same munge.key");
    else
        mend(exam, "start sjouledbd there, open its port in the firewall, or correct Server in %s",
             exam->config.path);
}

static void check_one_server(struct exam *exam, const char *server)
{
    struct config config = exam->config;
    struct errmsg err;
    uid_t collector_uid;

    config_set(&config, "Server", server, &err);

    int64_t sent = wall_us();
    json_auto_t *reply = ask_server(&config, "status", json_object(), SERVER_TIMEOUT, &err);

    if (!reply) {
        explain_silence(exam, &err);
        return;
    }
    finding(exam, "server", VERDICT_OK, "sjouledbd %s at %s", text_or(reply, "server_version", ""),
            server);
    if (user_lookup(config.collector_user, &collector_uid, &err) < 0 ||
        collector_uid != jget_int(reply, "collector_uid")) {
        finding(exam, "server", VERDICT_FAIL,
                "it takes records only from uid %u, which is not "
                "CollectorUser here",
                (unsigned)jget_int(reply, "collector_uid"));
        mend(exam, "give CollectorUser the same value on every machine");
    }
    check_schema(exam, reply);
    check_clock(exam, reply, sent, wall_us());
}

void check_server(struct exam *exam)
{
    const char *servers = exam->config.server;
    char server[CONFIG_NAME];

    if (!check_munge(exam)) {
        finding(exam, "server", VERDICT_NOTE, "it cannot be asked without munge");
        return;
    }
    while (list_next(&servers, server, sizeof server))
        check_one_server(exam, server);
}
