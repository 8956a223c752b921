#include "tests/property/mix.h"

#include "accounting/collector/records.h"
#include "accounting/ledger/snapshot.h"
#include "accounting/node/power_prior.h"
#include "tests/unit/events.h"
#include "tests/unit/support.h"

#include <stdlib.h>

enum { CORES = 16, GPUS = 4, TURNS = 300, MOST_STEPS = 3 };
enum hardware { RAPL, CRAY, NO_METER };

#define START (1000 * SECOND)

struct mix {
    enum hardware hardware;
    struct meter_info meters[MOST_METERS];
    int meter_count;
    int64_t true_uj[MOST_METERS];
    int64_t silent_until[MOST_METERS];

    struct jobs jobs;
    struct record_source source;
    struct mix_result result;
    json_t *copies; /* of jobs, as the spool has them; NULL when the next commit is whole */
    int64_t now;
    int64_t wall_offset;
    uint32_t next_job_id;
    int next_step;
};

static struct hook_event event;

static void add_meter(struct mix *mix, const char *kind, enum component component, int unit)
{
    struct meter_info *meter = &mix->meters[mix->meter_count];

    *meter = (struct meter_info){
        .component = component,
        .parent = mix->hardware == CRAY && mix->meter_count > 0 ? 0 : -1,
        .unit = unit,
        .range_uj = mix->hardware == RAPL ? UINT64_C(65532610987) : 0,
        .ceiling_w = mix->hardware == RAPL ? 400 : 10000,
        .estimated = mix->hardware == NO_METER,
    };
    format_into(meter->name, sizeof meter->name, "%s%d", kind, mix->meter_count++);
}

static void choose_hardware(struct mix *mix)
{
    if (mix->hardware != RAPL)
        add_meter(mix, "node", COMPONENT_OTHER, -1);
    for (int unit = 0; mix->hardware != NO_METER && unit < 2; unit++) {
        add_meter(mix, "cpu", COMPONENT_CPU, unit);
        add_meter(mix, "memory", COMPONENT_MEM, unit);
        if (mix->hardware == CRAY)
            add_meter(mix, "card", COMPONENT_GPU, unit);
    }
}

static struct ledger *new_ledger(const struct mix *mix)
{
    struct ledger *ledger = ledger_create(mix->meters, mix->meter_count, START);

    ledger->shape = (struct node_shape){
        .cores = CORES, .threads = 1, .sockets = 2, .gpus = GPUS, .mem_mb = 64000};
    estimate_curve(100, 500, ledger->load_watts);
    for (; mix->hardware == CRAY && ledger->gpu_count < GPUS; ledger->gpu_count++) {
        struct ledger_gpu *gpu = &ledger->gpus[ledger->gpu_count];

        format_into(gpu->name, sizeof gpu->name, "die%d", ledger->gpu_count);
        gpu->meter = 3 + ledger->gpu_count / 2 * 3;
        gpu->slice = 0.5;
    }
    return ledger;
}

static void put_range(const char *key, int count)
{
    int64_t low = random_between(0, count - 1);
    char list[32];

    format_into(list, sizeof list, "%d-%d", (int)low, (int)random_between(low, count - 1));
    hook_event_put(&event, key, list, sizeof list);
}

static void begin_event(const struct mix *mix, const char *type, const struct job *job)
{
    hook_event_init(&event, type, (uint32_t)job->identity.job_id, mix->now);
}

static void start_job(struct mix *mix)
{
    bool unbilled = random_chance(10);

    hook_event_init(&event, "job_start", ++mix->next_job_id, mix->now);
    hook_event_put(&event, "boot", boot_id(), 64);
    hook_event_put_int(&event, "wall", mix->now + mix->wall_offset);
    hook_event_put_int(&event, "part", mix->next_job_id);
    hook_event_put_int(&event, "uid", random_between(61001, 61002));
    hook_event_put_int(&event, "nodes_hash", 1);
    hook_event_put_int(&event, "nnodes", 1);
    hook_event_put_int(&event, "cpus", random_chance(20) ? CORES : random_between(1, CORES));
    hook_event_put_int(&event, "interval_us", random_chance(10) ? 100 * MILLISECOND : 0);
    hook_event_put_int(&event, "unbilled", unbilled);
    if (random_chance(50))
        put_range("gpus", GPUS);
    apply_event(&mix->jobs, &event);
    mix->result.jobs += !unbilled;
}

static void start_step(struct mix *mix, const struct job *job)
{
    begin_event(mix, "step_start", job);
    hook_event_put_int(&event, "step",
                       job->rest_step == STEP_EXTERN && random_chance(50) ? STEP_BATCH
                                                                          : mix->next_step++);
    hook_event_put_int(&event, "mem_mb", random_chance(50) ? 0 : random_between(1, 64000));
    if (idset_count(&job->held->cores) == 0)
        put_range("job_cores", CORES);
    if (random_chance(80))
        put_range("cores", CORES);
    if (random_chance(30))
        put_range("gpus", GPUS);
    apply_event(&mix->jobs, &event);
}

static void end_job(struct mix *mix, const struct job *job)
{
    begin_event(mix, "job_end", job);
    apply_event(&mix->jobs, &event);
}

static void stir_job(struct mix *mix, struct job *job, int64_t time)
{
    const struct step *step;
    int steps = 0;

    TAILQ_FOREACH (step, &job->steps, link) {
        if (step->held->end != NEVER)
            continue;
        steps++;
        ledger_note_cpu(step->held, mix->now,
                        series_at(&step->held->cpu, NEVER) +
                            (random_chance(30) ? 0 : random_between(0, 4 * time)));
        if (random_chance(8)) {
            begin_event(mix, "step_end", job);
            hook_event_put_int(&event, "step", step->facts.step);
            apply_event(&mix->jobs, &event);
        }
    }
    if (steps < MOST_STEPS && random_chance(15))
        start_step(mix, job);
    if (random_chance(4)) {
        job->is_saved = false;
        ledger_pause_job(mix->jobs.ledger, job->held, mix->now - random_between(0, 3 * SECOND),
                         !ledger_job_paused(job->held, NEVER));
    }
    if (random_chance(5))
        end_job(mix, job);
}

static void burn(struct mix *mix, int64_t time)
{
    for (int i = 0; i < mix->meter_count; i++) {
        int64_t uj = random_between(20, 300) * time;

        mix->true_uj[i] += uj;
        if (mix->meters[i].parent >= 0)
            mix->true_uj[mix->meters[i].parent] += uj;
    }
}

static void sample(struct mix *mix, bool faults)
{
    struct ledger *ledger = mix->jobs.ledger;

    for (int i = 0; mix->hardware != NO_METER && i < mix->meter_count; i++) {
        struct meter *meter = &ledger->meters[i];
        uint64_t raw_uj = UINT64_C(65000000000) + (uint64_t)mix->true_uj[i];
        const struct reading reading = {
            .has_energy = true,
            .raw_uj = meter->info.range_uj ? raw_uj % meter->info.range_uj : raw_uj,
        };

        if (faults && mix->now < mix->silent_until[i])
            continue;
        counter_update(&meter->counter, &meter->info, &reading, mix->now, &meter->energy);
        if (random_between(0, 199) == 0)
            mix->silent_until[i] = mix->now + random_between(SECOND, 90 * SECOND);
    }
    for (int i = 0; i < ledger->gpu_count; i++)
        ledger_note_gpu(&ledger->gpus[i], mix->now, (double)random_between(0, 2) / 2);
    ledger_note_sample(ledger, mix->now);
}

static void cut(struct mix *mix)
{
    records_cut(&mix->source, &mix->jobs, mix->result.records);
    jobs_release_ended(&mix->jobs);
}

static void cut_news(struct mix *mix)
{
    if (records_cut_news(&mix->source, &mix->jobs, mix->result.records))
        jobs_release_ended(&mix->jobs);
}

static void book(struct mix *mix, int64_t until)
{
    const struct closing closing = {
        .now = mix->now,
        .until = until,
        .urgent = mix->jobs.latest_end,
        .wall_offset = mix->wall_offset,
    };

    while (ledger_advance(mix->jobs.ledger, &closing) == ADVANCE_NEW_QUARTER)
        cut(mix);
}

static void forget_all(struct mix *mix)
{
    jobs_clear(&mix->jobs);
    ledger_destroy(mix->jobs.ledger);
}

/* Returns the state. The first commit is whole. */
static json_t *commit(struct mix *mix)
{
    json_t *jobs = jobs_save(&mix->jobs, mix->copies);

    if (!mix->copies)
        mix->copies = json_deep_copy(json_object_get(jobs, "all"));
    else
        jobs_complete_saved(jobs, mix->copies);
    for (EACH_LINKED(job, &mix->jobs.all))
        job->is_saved = true;
    return json_pack("[oo]", snapshot_ledger(mix->jobs.ledger), jobs);
}

static void forget_copies(struct mix *mix)
{
    json_decref(mix->copies);
    mix->copies = NULL;
}

/* The next collector has only the text that the last one committed. */
static void restart(struct mix *mix)
{
    json_t *state = commit(mix);
    char *text = json_dumps(state, JSON_PLAIN);

    forget_copies(mix);
    json_decref(state);
    forget_all(mix);
    state = json_loads(text, 0, NULL);
    jobs_init(&mix->jobs, new_ledger(mix));
    restore_ledger(mix->jobs.ledger, json_array_get(state, 0));
    jobs_restore(&mix->jobs, json_array_get(state, 1));
    json_decref(state);
    free(text);
}

static void turn(struct mix *mix)
{
    int64_t time = random_between(1, random_chance(50) ? 50 * MILLISECOND : 8 * SECOND);
    struct job *job;

    mix->now += time;
    burn(mix, time);
    TAILQ_FOREACH (job, &mix->jobs.all, link) {
        if (job_is_running(job))
            stir_job(mix, job, time);
        else
            job->ask_at = NEVER; /* there is no slurmctld */
    }
    if (random_chance(12))
        start_job(mix);
    if (random_chance(90))
        sample(mix, true);
    if (random_between(0, 299) == 0)
        mix->wall_offset += random_between(-HOUR, HOUR);
    book(mix, mix->now - 3 * SECOND);
    if (random_chance(15))
        cut(mix);
    else if (random_chance(20))
        cut_news(mix);
    if (random_chance(10))
        json_decref(commit(mix));
    if (random_chance(2))
        restart(mix);
}

struct mix_result mix_run(int seed)
{
    char node[24];
    struct mix mix = {
        .hardware = (enum hardware)(seed % 3),
        .source = {.cluster = "mix", .node = node, .stream = seed},
        .result = {.records = json_array()},
        .now = START,
        .next_job_id = (uint32_t)seed * 1000,
    };
    struct job *job;

    random_seed((uint64_t)seed);
    format_into(node, sizeof node, "node%d", seed);
    mix.wall_offset = 1790000000 * SECOND + random_between(0, HOUR);
    choose_hardware(&mix);
    jobs_init(&mix.jobs, new_ledger(&mix));
    sample(&mix, false);
    for (int i = 0; i < TURNS; i++)
        turn(&mix);

    TAILQ_FOREACH (job, &mix.jobs.all, link) {
        if (job_is_running(job))
            end_job(&mix, job);
    }
    mix.now += SECOND;
    burn(&mix, SECOND);
    sample(&mix, false);
    book(&mix, NEVER);
    cut(&mix);
    forget_copies(&mix);
    forget_all(&mix);

    for (int i = 0; i < mix.meter_count; i++)
        mix.result.true_uj += mix.meters[i].parent < 0 ? mix.true_uj[i] : 0;
    if (mix.hardware == NO_METER)
        mix.result.true_uj = -1;
    return mix.result;
}
