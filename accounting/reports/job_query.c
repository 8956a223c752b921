/* job_query.c - what the server is asked for a list of jobs, with sacct's defaults */
#include "accounting/reports/job_list.h"

#include "accounting/reports/selection.h"
#include "common/util.h"

static int settle_window(struct listing *listing, struct errmsg *err)
{
    bool by_state = jhas(listing->filter, "states");
    char since[FIGURE_SIZE];
    char until[FIGURE_SIZE];
    time_t midnight;

    parse_time("today", listing->now, &midnight, err);
    if (listing->since < 0)
        listing->since = listing->selectors ? 0 : by_state ? listing->now : midnight;
    if (listing->until < 0 && by_state && listing->since > 0)
        listing->until = listing->since;

    /* Nodes' clocks may be ahead of this machine's, so the present sets no end. */
    bool open = listing->until < 0;

    if (open)
        listing->until = listing->now;
    show_time(since, listing->since);
    show_time(until, listing->until);
    if (listing->until < listing->since)
        return errmsg_set(err, "the end time, %s, is before the start time, %s; see -S and -E",
                          until, since);
    if (listing->verbose)
        fprintf(listing->output.notes, "sjoule: jobs %s in the window from %s to %s\n",
                by_state ? "in these states" : "eligible", since, until);
    listing->until += listing->until == listing->since || listing->until == listing->now;
    listing->until = open ? INT64_MAX : listing->until;
    jset_int(listing->filter, "since_s", listing->since);
    if (!open)
        jset_int(listing->filter, "until_s", listing->until);
    return 0;
}

static void settle_jobs(struct listing *listing)
{
    json_t *filter = listing->filter;
    json_auto_t *ids = json_array();
    json_auto_t *tasks = json_array();

    listing->selectors = json_incref(json_object_get(filter, "jobs"));
    json_object_del(filter, "jobs");
    for (EACH_ITEM(selector, listing->selectors)) {
        size_t count = json_array_size(ids);

        if (jhas(selector, "sluid"))
            filter_ask(filter, "sluids", jget_text(selector, "sluid"));
        else if (count == 0 || jget_int(selector, "id") != jat_int(ids, count - 1))
            json_array_append(ids, json_object_get(selector, "id"));
        json_array_append(tasks, json_object_get(selector, "task"));
    }
    if (listing->selectors)
        json_object_set(filter, "job_ids", ids);
    if (listing->selectors && json_array_size(tasks) == json_array_size(listing->selectors))
        json_object_set(filter, "tasks", tasks);
    if (listing->all_users) {
        json_object_del(filter, "users");
        json_object_del(filter, "uids");
    } else if (!jhas(filter, "users") && !listing->selectors && !jhas(filter, "nodes") &&
               listing->caller != 0) {
        jset_pack(filter, "uids", "[I]", (json_int_t)listing->caller);
    }
    if (listing->limit_min[0] || listing->limit_min[1])
        jset_pack(filter, "limit_min", "[II]", (json_int_t)listing->limit_min[0],
                  (json_int_t)listing->limit_min[listing->limit_min[1] > 0]);
}

int job_list_settle(struct listing *listing, struct errmsg *err)
{
    settle_jobs(listing);
    columns_ask(&listing->columns, listing->filter);
    columns_ask(&listing->keys, listing->filter);
    if (jhas(listing->filter, "nodes") || jhas(listing->filter, "sluids"))
        filter_ask(listing->filter, "cells", "owner");
    if (jhas(listing->filter, "sluids"))
        filter_ask(listing->filter, "cells", "sluids");
    if (jhas(listing->filter, "nodes") && jget_bool(listing->filter, "steps"))
        filter_ask(listing->filter, "more", "steps");
    return settle_window(listing, err) < 0 ? BAD_REQUEST : 0;
}
