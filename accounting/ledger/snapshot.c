#include "accounting/ledger/snapshot.h"

#include "common/json_struct.h"
#include "common/util.h"

static const struct struct_member shape_members[] = {
    MEMBERS(node_shape, cores, reserved_cores, threads, sockets, gpus, gpu_parts, mem_mb), {0}};
static const struct struct_member node_tally_members[] = {
    MEMBERS(node_tally, metered_uj, idle_uj, estimated_uj, span_us, covered_us), {0}};
static const struct struct_member gpu_tally_members[] = {
    MEMBERS(gpu_tally, uj, shared_uj, estimated_uj, span_us, told_us, busy_us, idle_uj),
    MEMBERS(gpu_tally, activity_us, memory_us, pipes_us),
    {0}};
static const struct struct_member job_members[] = {
    MEMBERS(ledger_job, start, end, unbilled, cpus, mem_mb),
    MEMBERS(ledger_job, interval, label, gpu_weight, gpus_idle_us, gpus_told_from, doubt),
    MEMBER_AS(ledger_job, timeline.finest_us, "finest_us"),
    {0}};

static const struct struct_member check_members[] = {
    MEMBER_AS(meter, agreement.disagrees, "disagrees"),
    MEMBER_AS(meter, agreement.has_agreed, "has_agreed"),
    MEMBER_AS(meter, agreement.counter_w, "counter_w"),
    MEMBER_AS(meter, agreement.reading_w, "reading_w"),
    MEMBER_AS(meter, doubt.until, "doubted_until"),
    MEMBER_AS(meter, doubt.reason, "doubt"),
    {0}};

json_t *snapshot_node_tally(const struct node_tally *tally)
{
    return struct_save(node_tally_members, tally, json_object());
}

bool restore_shape(struct node_shape *shape, const json_t *saved)
{
    if (jget_int(saved, "cores") < 1 || jget_int(saved, "threads") < 1)
        return false;
    *shape = (struct node_shape){0};
    struct_load(shape_members, shape, saved);
    return true;
}

json_t *snapshot_floors(const struct ledger *ledger)
{
    json_t *saved = json_object();

    for (EACH_OF(meter, ledger->meters, ledger->meter_count)) {
        if (meter->floor.known && !meter->floor.configured)
            jset_real(saved, meter->info.name, meter->floor.watts);
    }
    return saved;
}

void restore_floors(struct ledger *ledger, const json_t *saved)
{
    for (int i = 0; i < ledger->meter_count; i++)
        floor_suggest(&ledger->meters[i].floor, jget_number(saved, ledger->meters[i].info.name));
}

json_t *snapshot_ledger(const struct ledger *ledger)
{
    json_t *saved = json_object();
    json_t *meters = json_object();
    json_t *gpus = json_object();

    for (EACH_OF(meter, ledger->meters, ledger->meter_count)) {
        json_t *item =
            json_pack("{so so sI sI sI}", "counter", counter_save(&meter->counter), "energy",
                      series_save(&meter->energy), "booked_uj", (json_int_t)meter->booked_uj,
                      "gap_end", (json_int_t)meter->gap_end, "owed_uj", (json_int_t)meter->owed_uj);

        if (meter->filled_uj > 0)
            jset_int(item, "filled_uj", meter->filled_uj);
        if (meter->gap.count > 0)
            json_object_set_new(item, "gap", gap_save(&meter->gap));
        if (meter->agreement.disagrees)
            json_object_set_new(item, "microwatts", series_save(&meter->microwatts));
        jset_int(item, "component", meter->info.component);
        jset_int(item, "unit", meter->info.unit);
        json_object_set_new(meters, meter->info.name,
                            struct_save_nonzero(check_members, meter, item));
    }
    json_object_set_new(saved, "meters", meters);
    for (int i = 0; i < ledger->gpu_count; i++)
        json_object_set_new(gpus, ledger->gpus[i].name, series_save(&ledger->gpus[i].busy));
    json_object_set_new(saved, "gpus", gpus);
    json_object_set_new(saved, "floors", snapshot_floors(ledger));
    json_object_set_new(saved, "shape", struct_save(shape_members, &ledger->shape, json_object()));
    json_object_set_new(saved, "samples", series_save(&ledger->samples));
    json_object_set_new(saved, "tally", snapshot_node_tally(&ledger->tally));
    json_object_set_new(saved, "late", late_shares_save(ledger));
    jset_int(saved, "last_gap_id", ledger->last_gap_id);
    jset_int(saved, "closed", ledger->closed);
    jset_int(saved, "empty_since", ledger->empty_since);
    jset_int(saved, "quarter", ledger->quarter);
    return saved;
}

void restore_ledger(struct ledger *ledger, const json_t *saved)
{
    for (EACH_OF(meter, ledger->meters, ledger->meter_count)) {
        const json_t *item = json_object_get(json_object_get(saved, "meters"), meter->info.name);

        counter_restore(&meter->counter, json_object_get(item, "counter"));
        series_restore(&meter->energy, json_object_get(item, "energy"));
        meter->booked_uj = jget_int(item, "booked_uj");
        meter->gap_end = jget_int(item, "gap_end");
        meter->owed_uj = jget_int(item, "owed_uj");
        meter->filled_uj = jget_int(item, "filled_uj");
        gap_restore(&meter->gap, json_object_get(item, "gap"));
        series_restore(&meter->microwatts, json_object_get(item, "microwatts"));
        struct_load(check_members, meter, item);
    }
    for (int i = 0; i < ledger->gpu_count; i++)
        series_restore(&ledger->gpus[i].busy,
                       json_object_get(json_object_get(saved, "gpus"), ledger->gpus[i].name));
    restore_floors(ledger, json_object_get(saved, "floors"));
    restore_shape(&ledger->shape, json_object_get(saved, "shape"));
    series_restore(&ledger->samples, json_object_get(saved, "samples"));
    ledger->tally = (struct node_tally){0};
    struct_load(node_tally_members, &ledger->tally, json_object_get(saved, "tally"));
    late_shares_restore(ledger, json_object_get(saved, "late"));
    ledger->last_gap_id = jget_int(saved, "last_gap_id");
    ledger->closed = jget_int(saved, "closed");
    ledger->empty_since = jget_int(saved, "empty_since");
    ledger->quarter = jget_int(saved, "quarter");
}

json_t *snapshot_gpu_tallies(const struct ledger_job *job)
{
    json_t *saved = json_array();

    for (int i = 0; i < MOST_GPUS; i++) {
        const struct gpu_tally *tally = &job->gpu_tallies[i];

        if (tally->span_us > 0)
            json_array_append_new(
                saved, struct_save(gpu_tally_members, tally, json_pack("{si}", "index", i)));
    }
    return saved;
}

void restore_gpu_tallies(struct ledger_job *job, const json_t *saved)
{
    for (EACH_ITEM(item, saved))
        struct_load(gpu_tally_members,
                    &job->gpu_tallies[(size_t)jget_int(item, "index") % MOST_GPUS], item);
}

json_t *snapshot_job(const struct ledger_job *job)
{
    json_t *saved = struct_save(job_members, job, json_object());

    json_object_set_new(saved, "cores", idset_save(&job->cores));
    json_object_set_new(saved, "gpus", idset_save(&job->gpus));
    json_object_set_new(saved, "paused", series_save(&job->paused));
    json_object_set_new(saved, "cycles", series_save(&job->cycles));
    json_object_set_new(saved, "tally", tally_save_briefly(&job->tally));
    json_object_set_new(saved, "rest", tally_save_briefly(&job->rest));
    json_object_set_new(saved, "total", tally_save_briefly(&job->total));
    if (job->late.known)
        json_object_set_new(saved, "late", tally_save_briefly(&job->late));
    json_object_set_new(saved, "timeline", timeline_save(&job->timeline));
    json_object_set_new(saved, "gpu_tallies", snapshot_gpu_tallies(job));
    return saved;
}

struct ledger_job *restore_job(struct ledger *ledger, const json_t *saved)
{
    struct ledger_job *job = ledger_start_job(ledger, 0);

    idset_parse(&job->cores, jget_text(saved, "cores"));
    idset_parse(&job->gpus, jget_text(saved, "gpus"));
    series_restore(&job->paused, json_object_get(saved, "paused"));
    series_restore(&job->cycles, json_object_get(saved, "cycles"));
    tally_restore(&job->tally, json_object_get(saved, "tally"));
    tally_restore(&job->rest, json_object_get(saved, "rest"));
    tally_restore(&job->total, json_object_get(saved, "total"));
    tally_restore(&job->late, json_object_get(saved, "late"));
    timeline_restore(&job->timeline, json_object_get(saved, "timeline"));
    restore_gpu_tallies(job, json_object_get(saved, "gpu_tallies"));
    struct_load(job_members, job, saved);
    return job;
}

json_t *snapshot_step(const struct ledger_step *step)
{
    return json_pack("{sI sI sb so so so so}", "start", (json_int_t)step->start, "end",
                     (json_int_t)step->end, "numbered", step->numbered, "cores",
                     idset_save(&step->cores), "gpus", idset_save(&step->gpus), "cpu",
                     series_save(&step->cpu), "tally", tally_save_briefly(&step->tally));
}

struct ledger_step *restore_step(struct ledger *ledger, struct ledger_job *job, const json_t *saved)
{
    struct ledger_step *step = ledger_start_step(ledger, job, 0, jget_bool(saved, "numbered"));

    step->start = jget_int(saved, "start");
    step->end = jget_int(saved, "end");
    idset_parse(&step->cores, jget_text(saved, "cores"));
    idset_parse(&step->gpus, jget_text(saved, "gpus"));
    series_restore(&step->cpu, json_object_get(saved, "cpu"));
    tally_restore(&step->tally, json_object_get(saved, "tally"));
    return step;
}
