#include "accounting/ledger/snapshot.h"

#include "common/util.h"

static void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

json_t *snapshot_node_tally(const struct node_tally *tally)
{
    json_t *saved = json_object();

    jset_int(saved, "metered_uj", tally->metered_uj);
    jset_int(saved, "idle_uj", tally->idle_uj);
    jset_int(saved, "estimated_uj", tally->estimated_uj);
    jset_int(saved, "span_us", tally->span_us);
    jset_int(saved, "covered_us", tally->covered_us);
    return saved;
}

bool restore_shape(struct node_shape *shape, const json_t *saved)
{
    if (jget_int(saved, "cores") < 1 || jget_int(saved, "threads") < 1)
        return false;
    *shape = (struct node_shape){
        .cores = (int)jget_int(saved, "cores"),
        .reserved_cores = (int)jget_int(saved, "reserved_cores"),
        .threads = (int)jget_int(saved, "threads"),
        .sockets = (int)jget_int(saved, "sockets"),
        .gpus = (int)jget_int(saved, "gpus"),
        .mem_mb = jget_int(saved, "mem_mb"),
    };
    return true;
}

json_t *snapshot_floors(const struct ledger *ledger)
{
    json_t *saved = json_object();

    for (int i = 0; i < ledger->meter_count; i++) {
        const struct meter *meter = &ledger->meters[i];

        if (meter->floor.known && !meter->floor.configured)
            put(saved, meter->info.name, json_real(meter->floor.watts));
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
    const struct node_shape *shape = &ledger->shape;
    json_t *saved = json_object();
    json_t *meters = json_object();
    json_t *gpus = json_object();

    for (int i = 0; i < ledger->meter_count; i++) {
        const struct meter *meter = &ledger->meters[i];

        put(meters, meter->info.name,
            json_pack("{so so sI sI sI}", "counter", counter_save(&meter->counter), "energy",
                      series_save(&meter->energy), "booked_uj", (json_int_t)meter->booked_uj,
                      "gap_end", (json_int_t)meter->gap_end, "owed_uj",
                      (json_int_t)meter->owed_uj));
        if (meter->filled_uj > 0)
            jset_int(json_object_get(meters, meter->info.name), "filled_uj", meter->filled_uj);
        jset_int(json_object_get(meters, meter->info.name), "component", meter->info.component);
        jset_int(json_object_get(meters, meter->info.name), "unit", meter->info.unit);
    }
    put(saved, "meters", meters);
    for (int i = 0; i < ledger->gpu_count; i++)
        put(gpus, ledger->gpus[i].name, series_save(&ledger->gpus[i].busy));
    put(saved, "gpus", gpus);
    put(saved, "floors", snapshot_floors(ledger));
    put(saved, "shape",
        json_pack("{si si si si si sI}", "cores", shape->cores, "reserved_cores",
                  shape->reserved_cores, "threads", shape->threads, "sockets", shape->sockets,
                  "gpus", shape->gpus, "mem_mb", (json_int_t)shape->mem_mb));
    put(saved, "samples", series_save(&ledger->samples));
    put(saved, "tally", snapshot_node_tally(&ledger->tally));
    jset_int(saved, "closed", ledger->closed);
    jset_int(saved, "empty_since", ledger->empty_since);
    jset_int(saved, "quarter", ledger->quarter);
    return saved;
}

void restore_ledger(struct ledger *ledger, const json_t *saved)
{
    const json_t *tally = json_object_get(saved, "tally");

    for (int i = 0; i < ledger->meter_count; i++) {
        struct meter *meter = &ledger->meters[i];
        const json_t *item = json_object_get(json_object_get(saved, "meters"), meter->info.name);

        counter_restore(&meter->counter, json_object_get(item, "counter"));
        series_restore(&meter->energy, json_object_get(item, "energy"));
        meter->booked_uj = jget_int(item, "booked_uj");
        meter->gap_end = jget_int(item, "gap_end");
        meter->owed_uj = jget_int(item, "owed_uj");
        meter->filled_uj = jget_int(item, "filled_uj");
    }
    for (int i = 0; i < ledger->gpu_count; i++)
        series_restore(&ledger->gpus[i].busy,
                       json_object_get(json_object_get(saved, "gpus"), ledger->gpus[i].name));
    restore_floors(ledger, json_object_get(saved, "floors"));
    restore_shape(&ledger->shape, json_object_get(saved, "shape"));
    series_restore(&ledger->samples, json_object_get(saved, "samples"));
    ledger->tally = (struct node_tally){
        .metered_uj = jget_int(tally, "metered_uj"),
        .idle_uj = jget_int(tally, "idle_uj"),
        .estimated_uj = jget_int(tally, "estimated_uj"),
        .span_us = jget_int(tally, "span_us"),
        .covered_us = jget_int(tally, "covered_us"),
    };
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
                saved, json_pack("{si sI sI sI sI sI sI}", "index", i, "uj", (json_int_t)tally->uj,
                                 "shared_uj", (json_int_t)tally->shared_uj, "span_us",
                                 (json_int_t)tally->span_us, "told_us", (json_int_t)tally->told_us,
                                 "busy_us", (json_int_t)tally->busy_us, "idle_uj",
                                 (json_int_t)tally->idle_uj));
    }
    return saved;
}

static void restore_gpu_tallies(struct ledger_job *job, const json_t *saved)
{
    for (EACH_ITEM(item, saved))
        job->gpu_tallies[(size_t)jget_int(item, "index") % MOST_GPUS] = (struct gpu_tally){
            jget_int(item, "uj"),      jget_int(item, "shared_uj"), jget_int(item, "span_us"),
            jget_int(item, "told_us"), jget_int(item, "busy_us"),   jget_int(item, "idle_uj")};
}

json_t *snapshot_job(const struct ledger_job *job)
{
    json_t *saved =
        json_pack("{sI sI sb si sI}", "start", (json_int_t)job->start, "end", (json_int_t)job->end,
                  "unbilled", job->unbilled, "cpus", job->cpus, "mem_mb", (json_int_t)job->mem_mb);

    put(saved, "cores", idset_save(&job->cores));
    put(saved, "gpus", idset_save(&job->gpus));
    put(saved, "paused", series_save(&job->paused));
    put(saved, "cycles", series_save(&job->cycles));
    put(saved, "tally", tally_save(&job->tally, json_object()));
    put(saved, "rest", tally_save(&job->rest, json_object()));
    put(saved, "total", tally_save(&job->total, json_object()));
    put(saved, "timeline", timeline_save(&job->timeline));
    put(saved, "gpu_tallies", snapshot_gpu_tallies(job));
    jset_int(saved, "interval", job->interval);
    jset_int(saved, "label", job->label);
    jset_int(saved, "gpu_weight", job->gpu_weight);
    jset_int(saved, "gpus_idle_us", job->gpus_idle_us);
    jset_int(saved, "finest_us", job->timeline.finest_us);
    return saved;
}

struct ledger_job *restore_job(struct ledger *ledger, const json_t *saved)
{
    struct ledger_job *job = ledger_start_job(ledger, 0);

    job->start = jget_int(saved, "start");
    job->end = jget_int(saved, "end");
    job->unbilled = jget_bool(saved, "unbilled");
    job->cpus = (int)jget_int(saved, "cpus");
    job->mem_mb = jget_int(saved, "mem_mb");
    idset_parse(&job->cores, jget_text(saved, "cores"));
    idset_parse(&job->gpus, jget_text(saved, "gpus"));
    series_restore(&job->paused, json_object_get(saved, "paused"));
    series_restore(&job->cycles, json_object_get(saved, "cycles"));
    tally_restore(&job->tally, json_object_get(saved, "tally"));
    tally_restore(&job->rest, json_object_get(saved, "rest"));
    tally_restore(&job->total, json_object_get(saved, "total"));
    timeline_restore(&job->timeline, json_object_get(saved, "timeline"));
    restore_gpu_tallies(job, json_object_get(saved, "gpu_tallies"));
    job->interval = jget_int(saved, "interval");
    job->label = jget_int(saved, "label");
    job->gpu_weight = (unsigned)jget_int(saved, "gpu_weight");
    job->gpus_idle_us = jget_int(saved, "gpus_idle_us");
    job->timeline.finest_us = jget_int(saved, "finest_us");
    return job;
}

json_t *snapshot_step(const struct ledger_step *step)
{
    return json_pack("{sI sI sb so so so so}", "start", (json_int_t)step->start, "end",
                     (json_int_t)step->end, "numbered", step->numbered, "cores",
                     idset_save(&step->cores), "gpus", idset_save(&step->gpus), "cpu",
                     series_save(&step->cpu), "tally", tally_save(&step->tally, json_object()));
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
