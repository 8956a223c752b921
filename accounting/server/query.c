/* query.c - answer questions from the database, each as the uid that munge vouches for */
#include "accounting/server/database.h"
#include "accounting/server/schema.h"
#include "accounting/server/server.h"

#include "common/clock.h"
#include "common/slurm/site.h"
#include "common/text.h"
#include "common/util.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { QUERY_THREADS = 3 * FAIR_QUEUE_AT_ONCE };

static const struct request_type requests[] = {
    {"jobs", "SELECT sjoule_data.list_jobs($1)", FROM_ANYONE},
    {"job_fields", "SELECT sjoule_data.list_fields($1)", FROM_ANYONE},
    {"summary", "SELECT sjoule_data.summarise($1)", FROM_ANYONE},
    {"dvfs", "SELECT sjoule_data.list_dvfs($1)", FROM_ANYONE},
    {"decisions", "SELECT sjoule_data.list_decisions($1)", FROM_ANYONE},
    {"ghosts", "SELECT sjoule_data.list_ghosts($1)", FROM_ANYONE},
    {"live_head", "SELECT sjoule_data.describe_live($1)", FROM_ANYONE},
    {"live_jobs", "SELECT sjoule_data.list_live_jobs($1)", FROM_ANYONE},
    {"live_nodes", "SELECT sjoule_data.list_live_nodes($1)", FROM_ANYONE},
    {"nodes", "SELECT sjoule_data.list_nodes($1)", FROM_ADMINS},
    {"permit", "SELECT sjoule_data.permit($1)", FROM_COLLECTORS},
    {"erasures", "SELECT sjoule_data.list_erasures($1)", FROM_COLLECTORS},
    {"repeat_erasures", "SELECT sjoule_data.repeat_erasures($1)", FROM_COLLECTORS},
    {"gpu_control", "SELECT sjoule_data.note_gpu_control($1)", FROM_COLLECTORS},
    {"power_share", "SELECT sjoule_data.note_power_claim($1)", FROM_COLLECTORS},
    {"power_limit", "SELECT sjoule_data.describe_power_limit($1)", FROM_ADMINS},
    {"order_power_limit", "SELECT sjoule_data.order_power_limit($1)", FROM_ADMINS},
    {"status", "SELECT sjoule_data.health($1)", FROM_ANYONE},
    {"hello", "SELECT sjoule_data.recall_node($1) UNION ALL SELECT sjoule_data.recall_models($1)",
     FROM_COLLECTORS},
    {"phase_runs", "SELECT sjoule_data.list_phase_runs($1)", FROM_ANYONE},
    {"phases", "SELECT sjoule_data.list_phases($1)", FROM_ANYONE},
    {"phase_spans", "SELECT sjoule_data.list_phase_spans($1)", FROM_ANYONE},
    {"timeline", "SELECT sjoule_data.list_timeline($1)", FROM_ANYONE},
    {"power", "SELECT sjoule_data.draw_power($1)", FROM_ANYONE},
    {"node_types", "SELECT sjoule_data.list_node_types($1)", FROM_ADMINS},
    {"runtime_rows", "SELECT sjoule_data.list_runtime_rows($1)", FROM_ADMINS},
    {"power_rows", "SELECT sjoule_data.list_power_rows($1)", FROM_ADMINS},
    {"install_model", "SELECT sjoule_data.install_model($1)", FROM_ADMINS},
    {"steps", "SELECT sjoule_data.list_steps($1)", FROM_ANYONE},
    {"names", "SELECT sjoule_data.list_names($1)", FROM_ANYONE},
    {"eff", "SELECT sjoule_data.explain_job($1)", FROM_ANYONE},
    {"forecast", "SELECT sjoule_data.forecast_history($1)", FROM_ANYONE},
    {"forecast_rates", "SELECT sjoule_data.forecast_rates($1)", FROM_ANYONE},
    {"footprint",
     "SELECT sjoule_data.footprint($1) UNION ALL SELECT sjoule_data.find_job_allowances($1)",
     FROM_ANYONE},
    {"report", "SELECT sjoule_data.report($1)", FROM_ANYONE},
    {"job_set", "SELECT sjoule_data.describe_job_set($1)", FROM_ANYONE},
    {"methods", "SELECT sjoule_data.describe_methods($1)", FROM_ANYONE},
    {"tag", "SELECT sjoule_data.tag_jobs($1)", FROM_ANYONE},
    {"waste", "SELECT sjoule_data.list_waste($1)", FROM_ANYONE},
    {"trend", "SELECT sjoule_data.list_trend($1)", FROM_ANYONE},
    {"bill", "SELECT sjoule_data.list_bill($1)", FROM_ANYONE},
    {"site", "SELECT sjoule_data.describe_site($1)", FROM_ANYONE},
    {"peak", "SELECT sjoule_data.describe_peak($1)", FROM_ANYONE},
    {"viewer", "SELECT sjoule_data.describe_viewer($1)", FROM_ANYONE},
    {"history", "SELECT sjoule_data.list_history($1)", FROM_ANYONE},
    {"tariffs", "SELECT sjoule_data.list_tariffs($1)", FROM_ANYONE},
    {"upload", "SELECT sjoule_data.upload($1)", FROM_FEEDS},
    {"feed_state", "SELECT sjoule_data.feed_state($1)", FROM_FEEDS},
    {"load_feed", "SELECT sjoule_data.load_feed($1)", FROM_FEEDS},
    {"load_tariffs", "SELECT sjoule_data.load_tariffs($1)", FROM_ADMINS},
    {"load_accounts", "SELECT sjoule_data.load_accounts($1)", FROM_ADMINS},
    {"close_month", "SELECT sjoule_data.close_month($1)", FROM_ADMINS},
    {"allowances", "SELECT sjoule_data.list_allowances($1)", FROM_ANYONE},
    {"change_allowance", "SELECT sjoule_data.change_allowance($1)", FROM_ADMINS},
    {"allowance_actions", "SELECT sjoule_data.list_allowance_actions($1)", FROM_ADMINS},
    {"allowance_warnings", "SELECT sjoule_data.list_allowance_warnings($1)", FROM_ADMINS},
    {"check_allowances", "SELECT sjoule_data.check_allowances($1)", FROM_ADMINS},
    {"monthly_mails", "SELECT sjoule_data.list_monthly_mails($1)", FROM_ADMINS},
    {"note_mail", "SELECT sjoule_data.note_monthly_mail($1)", FROM_ADMINS},
    {"check_tariffs", "SELECT sjoule_data.check_tariffs($1)", FROM_ADMINS},
    {"missing", "SELECT sjoule_data.find_missing($1)", FROM_ADMINS},
    {"import", "SELECT sjoule_data.import_jobs($1)", FROM_ADMINS},
    {"import_long", "SELECT sjoule_data.import_long_job($1)", FROM_ADMINS},
    {"divide_imports", "SELECT sjoule_data.divide_imports($1)", FROM_ADMINS},
};

const struct request_type *query_find(const char *type)
{
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        if (strcmp(type, requests[i].type) == 0)
            return &requests[i];
    }
    return NULL;
}

static bool is_admin(const struct server *server, uid_t uid)
{
    return uid == 0 || uid == server->slurm_uid ||
           (server->has_admin_group && user_in_group(uid, server->admin_gid));
}

/* Whatever the sender put under these names is replaced. */
static void put_caller(const struct call *call, bool trusted)
{
    struct passwd entry;
    struct passwd *found = NULL;
    char room[4096];

    getpwuid_r(call->uid, &entry, room, sizeof room, &found);
    json_object_del(call->request, "caller_name");
    jset_text(call->request, "caller_name", found ? found->pw_name : NULL);
    jset_int(call->request, "caller_uid", call->uid);
    jset_bool(call->request, "caller_is_admin", trusted);
    jset_text(call->request, "action_limit", call->server->config.action_limit);
}

/* This is answered even when the database is not, so that `sjoule doctor` can tell which it is. */
static void put_status(const struct server *server, json_t *reply)
{
    jset_text(reply, "server_version", PACKAGE_VERSION);
    jset_int(reply, "wanted_schema", schema_version);
    jset_int(reply, "time_us", wall_us());
    jset_int(reply, "collector_uid", server->collector_uid);
}

static void answer(struct database *database, struct call *call)
{
    const struct request_type *query = query_find(jget_text(call->request, "type"));
    bool is_status = strcmp(query->type, "status") == 0;
    bool trusted = query->sender == FROM_COLLECTORS || is_admin(call->server, call->uid) ||
                   (query->sender == FROM_FEEDS && call->uid == geteuid());
    bool all = trusted || !call->server->config.private_jobs;

    if (query->sender != FROM_ANYONE && !trusted) {
        call_refuse(call, "only root, SlurmUser and the members of AdminGroup may do this");
        return;
    }
    if (strcmp(query->type, "tag") == 0 && text_tag_fault(jget_text(call->request, "tag"))) {
        call_refuse(call, "a tag is 1 to 64 bytes of printable UTF-8");
        return;
    }
    if (strcmp(query->type, "power_share") == 0) {
        power_share_answer(database, query->sql, call);
        return;
    }
    put_caller(call, trusted);
    rows_settle_length(call);

    char *request = json_dumps(call->request, JSON_PLAIN);
    json_t *reply = json_object();
    char viewer[16] = "all";
    struct errmsg err;

    if (!all)
        format_into(viewer, sizeof viewer, "%u", (unsigned)call->uid);
    /* A load of tariffs can price years of energy anew. */
    database->timeout = strncmp(query->type, "load_", 5) == 0 ? "10min" : "50s";

    PGresult *result =
        database_run(database, viewer, query->sql, 1, (const char *const[]){request}, &err);

    if (result)
        rows_put(call, result, reply);
    else
        jset_text(reply, is_status ? "database_fault" : "error", err.text);
    if (is_status)
        put_status(call->server, reply);
    jset_bool(reply, "sees_all", all);
    PQclear(result);
    free(request);
    call_answer(call, reply);
}

static void *run(void *argument)
{
    struct server *server = argument;
    struct database database = {.config = &server->config};

    for (;;) {
        int64_t sender;

        answer(&database, fair_queue_take(server->to_query, &sender));
        fair_queue_done(server->to_query, sender);
    }
    return NULL;
}

void query_start(struct server *server)
{
    for (int i = 0; i < QUERY_THREADS; i++)
        thread_start(run, server);
}
