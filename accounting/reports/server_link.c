#include "accounting/reports/server_link.h"

#include "common/blocking_call.h"
#include "common/clock.h"
#include "common/protocol/client.h"
#include "common/protocol/wire.h"
#include "common/slurm/site.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>

int link_open(struct link *link, struct errmsg *err)
{
    link->local_only = true;
    link->sees_all = false;
    if (config_load(&link->config, NULL, NULL, err) < 0)
        return -1;
    if (!cluster_name(&link->config, link->cluster, sizeof link->cluster))
        link->cluster[0] = '\0';
    return 0;
}

void link_choose_clusters(struct link *link, json_t *filter)
{
    link->local_only = !jhas(filter, "clusters");
    if (jget_bool(filter, "all_clusters"))
        json_object_del(filter, "clusters");
    else if (link->local_only && link->cluster[0])
        jset_pack(filter, "clusters", "[s]", link->cluster);
}

int link_choose_cluster(struct link *link, const char *chosen, struct errmsg *err)
{
    if (chosen)
        format_into(link->cluster, sizeof link->cluster, "%s", chosen);
    for (char *at = link->cluster; *at; at++) {
        if (*at <= ' ' || *at > '~' || *at == ',')
            return errmsg_set(err, "give -M the name of one cluster");
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    }
    return link->cluster[0] ? 0
                            : errmsg_set(err, "this cluster's name is not known; give it with -M");
}

int link_open_to(struct link *link, const char *cluster, struct errmsg *err)
{
    return link_open(link, err) < 0 ? -1 : cluster ? link_choose_cluster(link, cluster, err) : 0;
}

static json_t *ask(struct link *link, const char *type, json_t *request, struct errmsg *err)
{
    /* A little longer than the server allows the query. */
    int64_t patience = strncmp(type, "load_", 5) == 0 ? 11 * MINUTE : MINUTE;
    json_t *reply = ask_server(&link->config, type, request, patience, err);

    if (reply)
        link->sees_all = jget_bool(reply, "sees_all");
    return reply;
}

json_t *link_ask(struct link *link, const char *type, json_t *request, struct errmsg *err)
{
    json_auto_t *reply = ask(link, type, request, err);
    json_t *row = json_array_get(json_object_get(reply, "rows"), 0);

    if (!jget_text(row, "refused"))
        return !reply ? NULL : row ? json_incref(row) : json_null();
    return errmsg_null(err, "%s", jget_text(row, "refused"));
}

struct link_task {
    struct blocking_call *call;
    struct link link;
    link_work *work;
    json_t *input;
    json_t *result;
    struct errmsg err;
};

static void run_task(void *data)
{
    struct link_task *task = data;

    task->result = task->work(&task->link, task->input, &task->err);
    json_decref(task->input);
}

struct link_task *link_task_start(const struct link *link, link_work *work, json_t *input)
{
    struct link_task *task = xcalloc(1, sizeof *task);

    *task = (struct link_task){.link = *link, .work = work, .input = input};
    task->call = blocking_call_create("sjouledbd", run_task, free, task);
    blocking_call_start(task->call);
    return task;
}

json_t *link_task_finish(struct link_task *task, struct errmsg *err)
{
    while (!blocking_call_wait(task->call, NEVER))
        continue;

    json_t *result = task->result;

    if (!result)
        *err = task->err;
    blocking_call_release(task->call);
    return result;
}

json_t *link_ask_rows(struct link *link, const char *type, json_t *request, struct errmsg *err)
{
    json_auto_t *reply = ask(link, type, request, err);

    return reply ? json_incref(jlist(reply, "rows")) : NULL;
}

json_t *link_fetch(struct link *link, const char *type, const json_t *filter, struct errmsg *err)
{
    json_auto_t *request = json_deep_copy(filter);
    json_auto_t *all = json_array();

    for (bool more = true; more;) {
        json_auto_t *reply = ask(link, type, json_copy(request), err);
        const json_t *rows = json_object_get(reply, "rows");

        if (!reply)
            return NULL;
        for (EACH_ITEM(row, rows)) {
            json_object_set(request, "after", json_object_get(row, "place"));
            json_object_del(row, "place");
            json_array_append(all, row);
        }
        more = jget_bool(reply, "more") && json_array_size(rows) > 0;
    }
    return json_incref(all);
}

json_t *link_upload(struct link *link, const char *type, json_t *request, const json_t *rows,
                    struct errmsg *err)
{
    json_int_t upload = random_id();
    int parts = 0;

    for (size_t sent = 0; sent < json_array_size(rows);) {
        json_t *part = json_array();

        for (size_t size = 0; sent < json_array_size(rows) && size < WIRE_BUDGET; sent++) {
            size += json_dumpb(json_array_get(rows, sent), NULL, 0, JSON_PLAIN) + 1;
            json_array_append(part, json_array_get(rows, sent));
        }

        json_auto_t *reply =
            link_ask(link, "upload",
                     json_pack("{sI si so}", "upload", upload, "part", parts++, "rows", part), err);

        if (!reply) {
            json_decref(request);
            return NULL;
        }
    }
    jset_int(request, "upload", upload);
    jset_int(request, "parts", parts);
    return link_ask(link, type, request, err);
}

json_t *fetch_pages(const char *type, const json_t *filter, struct errmsg *err)
{
    struct link link;

    if (link_open(&link, err) < 0)
        return NULL;

    json_auto_t *request = json_deep_copy(filter);

    jset_text(request, "cluster", link.cluster[0] ? link.cluster : NULL);

    return link_fetch(&link, type, request, err);
}
