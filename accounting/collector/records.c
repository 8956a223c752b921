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
    jset_int(cutter->record, "quarter_s", cutter->ledger->quarter);
    json_array_append_new(cutter->out, cutter->record);
    return cutter->record;
}

static void add(struct cutter *cutter, const char *list, const struct job *job, json_t *item)
{
    json_t *record = open_record(cutter);

    if (job)
        jset_int(item, "part", jget_int(job->identity, "part"));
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

static void put_span(const struct cutter *cutter, const struct job *job, int64_t start, int64_t end,
                     json_t *item)
{
    int64_t until = MAX(start, MIN(end, cutter->ledger->closed));

    jset_int(item, "start_us", start + job->wall_offset);
    jset_int(item, "until_us", until + job->wall_offset);
    jset_bool(item, "ended", end <= cutter->ledger->closed);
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

    for (struct step *step = TAILQ_FIRST(&job->steps), *next; step; step = next) {
        bool ended = step->held->end <= cutter->ledger->closed;

        next = TAILQ_NEXT(step, link);
        if (!held->unbilled && (ended || !tally_is_empty(&step->held->tally))) {
            json_t *item = json_copy(step->facts);

            put_span(cutter, job, step->held->start, step->held->end, item);
            json_object_set_new(item, "used", take_tally(&step->held->tally));
            add(cutter, "steps", job, item);
        }
        if (ended)
            job_remove_step(job, step);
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
        const char *name = cutter->ledger->gpus[jget_int(gpu, "index")].name;

        jset_text(gpu, "name", name[0] ? name : NULL);
        add(cutter, "gpus", job, json_incref(gpu));
    }
    json_decref(gpus);
    memset(job->held->gpu_tallies, 0, sizeof job->held->gpu_tallies);
}

static void cut_steering(struct cutter *cutter, struct job *job)
{
    struct steering *steering = &job->steering;
    json_t *report = steering_report(steering);
    json_t *log = steering->job_control ? job_control_take_log(steering->job_control) : NULL;
    json_t *decision;
    size_t index;

    if (report)
        add(cutter, "dvfs", job, report);
    json_array_foreach (log, index, decision)
        add(cutter, "decisions", job, json_incref(decision));
    json_decref(log);
    if (json_object_size(steering->counted) > 0) {
        add(cutter, "counters", job, json_pack("{so}", "counted", steering->counted));
        steering->counted = json_object();
    }
}

static void cut_phases(struct cutter *cutter, struct job *job)
{
    json_t *lists = tracking_take(job);

    add_lists(cutter, job, lists);
    json_decref(lists);
}

static void cut_job(struct cutter *cutter, struct job *job)
{
    struct ledger_job *held = job->held;
    bool booked = held && !tally_is_empty(&held->tally);
    bool ending = held && held->end <= cutter->ledger->closed;

    /* The span stays in the identity, for an answer that comes after the job has left. */
    if (held)
        put_span(cutter, job, held->start, held->end, job->identity);
    if (!(held && held->unbilled) && (booked || ending || job->facts_changed || job->slurm)) {
        json_t *item = json_copy(job->identity);

        if (booked)
            json_object_set_new(item, "used", take_tally(&held->tally));
        if (held)
            jset_bool(item, "paused", ledger_job_paused(held, NEVER));
        if (held && held->timeline.finest_us)
            jset_int(item, "interval_us", held->timeline.finest_us);
        if (job->facts_changed || ending)
            json_object_set_new(item, "facts", json_copy(job->facts));
        if (job->slurm)
            json_object_set(item, "slurm", job->slurm);
        add(cutter, "jobs", job, item);
    }
    json_decref(job->slurm);
    job->slurm = NULL;
    job->facts_changed = false;
    if (held)
        cut_steps(cutter, job);
    if (booked) {
        cut_gpus(cutter, job);
        cut_timeline(cutter, job);
    }
    if (booked || (ending && !held->unbilled)) {
        cut_steering(cutter, job);
        cut_phases(cutter, job);
    }
}

void records_cut(struct record_source *source, struct jobs *jobs, json_t *out)
{
    struct ledger *ledger = jobs->ledger;
    struct cutter cutter = {.source = source, .ledger = ledger, .out = out};

    for (struct job *job = TAILQ_FIRST(&jobs->all), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        cut_job(&cutter, job);
        if (job->held && job->held->end <= ledger->closed)
            job_release(jobs, job);
        if (!job->held && !job->asking && job->ask_at == NEVER)
            jobs_remove(jobs, job);
    }
    if (ledger->tally.span_us > 0) {
        json_t *record = open_record(&cutter);

        json_object_set_new(record, "ledger", snapshot_node_tally(&ledger->tally));
        json_object_set_new(record, "floors", snapshot_floors(ledger));
        jset_text(record, "version", PACKAGE_VERSION);
        ledger->tally = (struct node_tally){0};
    }
}

void records_append(struct record_source *source, const struct ledger *ledger, json_t *lists,
                    json_t *out)
{
    struct cutter cutter = {.source = source, .ledger = ledger, .out = out};

    add_lists(&cutter, NULL, lists);
}

bool records_have_news(const struct jobs *jobs)
{
    const struct job *job;

    TAILQ_FOREACH (job, &jobs->all, link) {
        if (job->held && job->held->timeline.count > MOST_WAITING_PAGES)
            return true;
        /* A job that is about to end will take its news along. One that lacks its restart count
         * waits, since the server groups nodes by their first records. */
        if (((job->facts_changed && !job->lacks_facts) || job->slurm) &&
            (!job->held || job_is_running(job)))
            return true;
    }
    return false;
}
