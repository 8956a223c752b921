/* dropped_events.c - what the collector does when the plugin has found no room for events */
#include "accounting/collector/collector.h"

#include "common/log.h"
#include "common/util.h"

#define DOUBT "starts of jobs or steps were dropped, so its share of the node may be wrong"

void dropped_events_note(struct dropped_events *dropped, const struct job_event *event)
{
    dropped->since = dropped->until ? MIN(dropped->since, event->at) : event->at;
    dropped->until = MAX(dropped->until, event->at + RUNDIR_DROP_SPAN);
    dropped->is_news = true;
}

static void take_up(void *loop, const struct job_event *start)
{
    if (start->dropped && !jobs_have_start(&((struct loop *)loop)->jobs, start))
        loop_take_event(loop, start);
}

static void report(struct collector *collector)
{
    const struct dropped_events *dropped = &collector->dropped;
    int64_t offset = collector->clock->follow_wall(collector->loop.wall_offset);
    json_int_t since = dropped->since + offset;
    json_int_t until = dropped->until + offset;
    json_auto_t *lists = json_pack("{s[{sI sI}]}", "dropped", "since_us", since, "until_us", until);

    log_error("the plugin has dropped events, so some jobs or steps are not accounted");
    records_append(&collector->source, collector->loop.node->ledger, lists, collector->unspooled);
}

void dropped_events_follow(struct collector *collector)
{
    struct dropped_events *dropped = &collector->dropped;
    struct loop *loop = &collector->loop;

    if (!dropped->until)
        return;

    /* Until then, further drops need leave no new sign. */
    int64_t now = loop_now(loop);
    bool is_over = now >= dropped->until;

    if (dropped->is_news)
        report(collector);
    if (is_over || now >= dropped->look_at) {
        inbox_running_jobs(&collector->inbox, take_up, loop);
        dropped->look_at = now + SECOND / 2;
    }
    for (EACH_LINKED(job, &loop->jobs.all)) {
        struct ledger_job *held = job->held;

        if (held && held->start < dropped->until && held->end > dropped->since &&
            !ledger_job_fills_node(loop->node->ledger, held)) {
            format_into(held->doubt, sizeof held->doubt, DOUBT);
            job->is_saved = false;
        }
    }
    dropped->is_news = false;
    dropped->until = is_over ? 0 : dropped->until;
}
