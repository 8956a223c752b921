#include "accounting/collector/records.h"

#include "accounting/ledger/snapshot.h"
#include "common/protocol/wire.h"
#include "common/util.h"

#include <string.h>

/* A record is closed once it is this full. One more item, a node list included, still fits. */
enum { FULL_RECORD = WIRE_BUDGET / 2 };
/* A job that is sampled fast would otherwise swell the state between checkpoints. */
enum { MOST_WAITING_PAGES = 64 };

struct cutter {
    struct record_source *source;
    const struct ledger *ledger;
    int64_t quarter;
    json_t *out;
    json_t *record;
    size_t size;
};

static json_t *open_record(struct cutter *cutter)
{
    if (cutter->record && cutter->size < FULL_RECORD)
        return cutter->record;
    cutter->record = json_object();
    cutter->size = 0;
    jset_int(cutter->record, "stream", cutter->source->stream);
    jset_int(cutter->record, "seq", ++cutter->source->last_seq);
    jset_text(cutter->record, "cluster", cutter->source->cluster);
    jset_text(cutter->record, "node", cutter->source->node);
    jset_int(cutter->record, "quarter_s", cutter->quarter);
    if (cutter->source->until_us) {
        jset_int(cutter->record, "since_us", cutter->source->since_us);
        jset_int(cutter->record, "until_us", cutter->source->until_us);
    }
    json_array_append_new(cutter->out, cutter->record);
    return cutter->record;
}

static void add(struct cutter *cutter, const char *list, const struct job *job, json_t *item)
{
    json_t *record = open_record(cutter);

    if (job)
        jset_int(item, "part", job->identity.part);
    if (!json_object_get(record, list))
        json_object_set_new(record, list, json_array());
    cutter->size += json_dumpb(item, NULL, 0, JSON_PLAIN);
    json_array_append_new(json_object_get(record, list), item);
}

static void add_lists(struct cutter *cutter, const struct job *job, json_t *lists)
{
    const char *name;
    const json_t *list;
    json_t *item;
    size_t index;

    json_object_foreach (lists, name, list) {
        json_array_foreach (list, index, item)
            add(cutter, name, job, json_incref(item));
    }
}

static struct job_span span_of(const struct cutter *cutter, const struct job *job, int64_t start,
                               int64_t end)
{
    int64_t until = MAX(start, MIN(end, cutter->ledger->closed));

    return (struct job_span){start + job->wall_offset, until + job->wall_offset,
                             end <= cutter->ledger->closed, job->span.lost};
}

static json_t *take_tally(struct tally *tally)
{
    json_t *taken = tally_save(tally, json_object());

    *tally = (struct tally){0};
    return taken;
}

static void cut_steps(struct cutter *cutter, struct job *job)
{
    struct ledger_job *held = job->held;

    for (EACH_LINKED(step, &job->steps)) {
        struct job_span span = span_of(cutter, job, step->held->start, step->held->end);

        if (!held->unbilled && (span.ended || !tally_is_empty(&step->held->tally))) {
            json_t *item = struct_save(job_span_members, &span, step_facts_json(step));

            json_object_set_new(item, "used", take_tally(&step->held->tally));
            add(cutter, "steps", job, item);
        }
    }
    if (!tally_is_empty(&held->rest))
        add(cutter, "steps", job,
            json_pack("{sI so}", "step", (json_int_t)job->rest_step, "used",
                      take_tally(&held->rest)));
}

static void cut_timeline(struct cutter *cutter, struct job *job)
{
    json_t *pages = timeline_save(&job->held->timeline);
    json_t *page;
    size_t index;

    json_array_foreach (pages, index, page) {
        jset_int(page, "adopted_at", job->adopted_at);
        add(cutter, "pages", job, json_incref(page));
    }
    json_decref(pages);
    timeline_forget(&job->held->timeline);
}

static void cut_gpus(struct cutter *cutter, struct job *job)
{
    json_t *gpus = snapshot_gpu_tallies(job->held);
    json_t *gpu;
    size_t index;

    json_array_foreach (gpus, index, gpu) {
        int number = (int)jget_int(gpu, "index");
        const char *name = cutter->ledger->gpus[number].name;

        jset_bool(gpu, "allocated", idset_next(&job->held->gpus, number) == number);
        jset_text(gpu, "name", name[0] ? name : NULL);
        add(cutter, "gpus", job, json_incref(gpu));
    }
    json_decref(gpus);
    memset(job->held->gpu_tallies, 0, sizeof job->held->gpu_tallies);
}

static void cut_job(struct cutter *cutter, struct jobs *jobs, struct job *job)
{
    struct ledger_job *held = job->held;
    bool booked = held && !tally_is_empty(&held->tally);
    bool ending = held && held->end <= cutter->ledger->closed;

    job->is_saved = false;
    /* The span stays with the job, for an answer that comes after the job has left. */
    if (held)
        job->span = span_of(cutter, job, held->start, held->end);
    if (!(held && held->unbilled) && (booked || ending || job->facts_changed || job->slurm)) {
        json_t *item = job_identity_json(job);

        if (booked)
            json_object_set_new(item, "used", take_tally(&held->tally));
        if (held)
            jset_bool(item, "paused", ledger_job_paused(held, NEVER));
        if (held && held->timeline.finest_us)
            jset_int(item, "interval_us", held->timeline.finest_us);
        if (job->facts_changed || ending)
            json_object_set_new(item, "facts", job_facts_json(job));
        if (job->slurm)
            json_object_set(item, "slurm", job->slurm);
        if (booked && held->doubt[0]) {
            jset_text(item, "doubt", held->doubt);
            held->doubt[0] = '\0';
        }
        add(cutter, "jobs", job, item);
    }
    json_decref(job->slurm);
    job->slurm = NULL;
    job->facts_changed = false;
    if (held)
        cut_steps(cutter, job);
    if (booked)
        cut_timeline(cutter, job);
    if (booked || (ending && !held->unbilled)) {
        json_t *lists = json_object();

        job_record(jobs, job, lists);
        add_lists(cutter, job, lists);
        json_decref(lists);
    }
    if (booked)
        cut_gpus(cutter, job);
}

void records_cut(struct record_source *source, struct jobs *jobs, json_t *out)
{
    struct ledger *ledger = jobs->ledger;
    struct cutter cutter = {
        .source = source, .ledger = ledger, .quarter = ledger->quarter, .out = out};
    const struct modules *modules = &jobs->modules;
    json_t *news[MOST_MODULES] = {0};

    source->until_us = ledger->closed + ledger->wall_offset;
    source->since_us = source->until_us - ledger->tally.span_us;
    for (int i = 0; i < modules->count; i++) {
        news[i] = json_object();
        if (modules->tables[i]->record_ends)
            modules->tables[i]->record_ends(modules->states[i], news[i]);
        if (modules->tables[i]->record)
            modules->tables[i]->record(modules->states[i], news[i]);
    }
    for (EACH_LINKED(job, &jobs->all))
        cut_job(&cutter, jobs, job);
    if (ledger->tally.span_us > 0) {
        json_t *record = open_record(&cutter);

        json_object_set_new(record, "ledger", snapshot_node_tally(&ledger->tally));
        json_object_set_new(record, "floors", snapshot_floors(ledger));
        jset_text(record, "version", PACKAGE_VERSION);
        ledger->tally = (struct node_tally){0};
    }
    source->since_us = source->until_us;
    if (ledger->late_count > 0)
        records_cut_late(source, ledger, out);
    /* A module's news may move energy that this cut books, so it comes in a later record. */
    for (int i = 0; i < modules->count; i++) {
        records_append(source, ledger, news[i], out);
        json_decref(news[i]);
    }
}

static bool has_long_timeline(const struct job *job)
{
    return job->held && job->held->timeline.count > MOST_WAITING_PAGES;
}

static bool has_news(const struct ledger *ledger, const struct job *job)
{
    if (!job->held || job->held->end <= ledger->closed || job->facts_changed || job->slurm ||
        has_long_timeline(job))
        return true;
    for (EACH_LINKED(step, &job->steps)) {
        if (step->held->end <= ledger->closed)
            return true;
    }
    return false;
}

bool records_cut_news(struct record_source *source, struct jobs *jobs, json_t *out)
{
    struct ledger *ledger = jobs->ledger;
    struct cutter cutter = {
        .source = source, .ledger = ledger, .quarter = ledger->quarter, .out = out};
    struct node_tally node = {0};
    bool leaves_some = false;

    for (EACH_LINKED(job, &jobs->all))
        leaves_some |= !has_news(ledger, job);
    if (!leaves_some || ledger->late_count > 0)
        return false;

    json_auto_t *ends = json_object();

    CALL_MODULES(&jobs->modules, record_ends, ends);
    for (EACH_LINKED(job, &jobs->all)) {
        if (!has_news(ledger, job))
            continue;
        if (job->held) {
            node.metered_uj += tally_total(&job->held->tally);
            node.estimated_uj += job->held->tally.estimated_uj;
        }
        cut_job(&cutter, jobs, job);
    }
    /* The node's time and the rest of its energy stay, so the quarter-hour's end still cuts. */
    node.estimated_uj = MIN(node.estimated_uj, ledger->tally.estimated_uj);
    ledger->tally.metered_uj -= node.metered_uj;
    ledger->tally.estimated_uj -= node.estimated_uj;
    if (node.metered_uj > 0)
        json_object_set_new(open_record(&cutter), "ledger", snapshot_node_tally(&node));
    records_append(source, ledger, ends, out);
    return true;
}

void records_append(struct record_source *source, const struct ledger *ledger, json_t *lists,
                    json_t *out)
{
    struct cutter cutter = {
        .source = source, .ledger = ledger, .quarter = ledger->quarter, .out = out};

    add_lists(&cutter, NULL, lists);
}

void records_append_to_quarter(struct record_source *source, int64_t quarter,
                               const struct node_tally *node, json_t *lists, json_t *out)
{
    struct cutter cutter = {.source = source, .quarter = quarter, .out = out};

    add_lists(&cutter, NULL, lists);
    if (node->metered_uj > 0 || node->covered_us > 0)
        json_object_set_new(open_record(&cutter), "ledger", snapshot_node_tally(node));
}

bool records_have_news(const struct jobs *jobs)
{
    if (jobs->ledger->late_count > 0)
        return true;
    for (EACH_LINKED(job, &jobs->all)) {
        if (has_long_timeline(job))
            return true;
        /* A job that is about to end will take its news along. One that lacks its restart count
         * waits, since the server groups nodes by their first records. */
        if (((job->facts_changed && !job->lacks_facts) || job->slurm) &&
            (!job->held || job_is_running(job)))
            return true;
    }
    return false;
}
