/* Named phases through the real counter, ledger and phases, in simulated time. */
#include "tests/unit/support.h"

#include "accounting/phases/job_phases.h"
#include "accounting/phases/marked.h"

#include <math.h>
#include <stdio.h>

enum { JOBS = 40, MOST_LEVELS = 64, METERS = 2 };

#define START (100 * SECOND)
#define HINDSIGHT (2500 * MILLISECOND)

struct sensor_model {
    int64_t update;
    int64_t delay;
};

static const struct sensor_model models[] = {
    {100 * MILLISECOND, 0},
    {100 * MILLISECOND, 60 * MILLISECOND},
    {100 * MILLISECOND, 700 * MILLISECOND},
    {20 * MILLISECOND, 0},
    {20 * MILLISECOND, 150 * MILLISECOND},
};

struct world {
    struct sensor_model model;
    int64_t offset; /* of the sensor's updates */
    int64_t edges[MOST_LEVELS];
    double watts[MOST_LEVELS]; /* from each edge on */
    int levels;
    bool is_broken;

    struct ledger *ledger;
    struct ledger_job *job;
    struct job_phases *job_phases;
    int64_t now;
    int64_t sampled_at;
    int samples;
    json_t *totals;   /* by name */
    json_t *segments; /* by from_us, as the server keeps them */
};

static double true_uj(const struct world *world, int64_t until)
{
    double uj = 0;

    for (int i = 0; i < world->levels && world->edges[i] < until; i++)
        uj += world->watts[i] *
              (double)(MIN(until, i + 1 < world->levels ? world->edges[i + 1] : NEVER) -
                       world->edges[i]);
    return uj;
}

static void set_power(struct world *world, double watts)
{
    world->edges[world->levels] = world->levels ? world->now : 0;
    world->watts[world->levels++] = watts;
}

static void add_number(json_t *sum, const char *key, double more)
{
    json_object_set_new(sum, key, json_real(jget_number(sum, key) + more));
}

static void cut(struct world *world)
{
    static const char *const keys[] = {"time_us", "calls", "dropped", "declared", "work"};
    json_t *lists = job_phases_take(world->job_phases, 0, -1);
    json_t *item;
    size_t index;
    char key[32];

    json_array_foreach (json_object_get(lists, "phases"), index, item) {
        if (!jhas(world->totals, jget_text(item, "name")))
            json_object_set_new(world->totals, jget_text(item, "name"), json_object());

        json_t *sum = json_object_get(world->totals, jget_text(item, "name"));

        for (size_t i = 0; i < COUNT_OF(keys); i++)
            add_number(sum, keys[i], jget_number(item, keys[i]));
        for (int i = 0; i < COMPONENT_COUNT; i++)
            add_number(sum, component_keys[i],
                       jget_number(json_object_get(item, "used"), component_keys[i]));
        jset_int(sum, "resolution_us",
                 MAX(jget_int(sum, "resolution_us"), jget_int(item, "resolution_us")));
    }
    json_array_foreach (json_object_get(lists, "stretches"), index, item) {
        format_into(key, sizeof key, "%lld", (long long)jget_int(item, "from_us"));
        json_object_set(world->segments, key, json_object_get(item, "list"));
    }
    json_decref(lists);
}

static void sample(struct world *world)
{
    int64_t shown = (world->now - world->offset) / world->model.update * world->model.update +
                    world->offset - world->model.delay;
    struct closing closing = {.now = world->now, .until = world->now - HINDSIGHT};

    for (int i = 0; i < METERS && !world->is_broken; i++) {
        struct meter *meter = &world->ledger->meters[i];
        const struct reading reading = {
            .has_energy = true, .raw_uj = (uint64_t)(true_uj(world, shown) * (i ? 0.2 : 0.8))};

        counter_update(&meter->counter, &meter->info, &reading, world->now, &meter->energy);
    }
    ledger_note_sample(world->ledger, world->now);
    world->sampled_at = world->now;
    world->samples++;
    while (ledger_advance(world->ledger, &closing) == ADVANCE_NEW_QUARTER)
        world->ledger->tally = (struct node_tally){0};
}

/* As the collector samples: each second, and when a mark wants it, but a little late. */
static void pass(struct world *world, int64_t time)
{
    int64_t until = world->now + time;

    for (;;) {
        int64_t due =
            MIN(world->sampled_at + SECOND,
                world->job_phases ? job_phases_sample_due(world->job_phases, world->sampled_at)
                                  : NEVER);

        due = MAX(due, world->now) + random_between(50, 1000);
        if (due > until)
            break;
        world->now = due;
        sample(world);
    }
    world->now = until;
}

static void begin(struct world *world, struct sensor_model model, uint64_t seed)
{
    const struct meter_info meters[METERS] = {
        {.name = "cpu",
         .component = COMPONENT_CPU,
         .parent = -1,
         .unit = -1,
         .ceiling_w = 2000,
         .delay_us = model.delay},
        {.name = "mem",
         .component = COMPONENT_MEM,
         .parent = -1,
         .unit = -1,
         .ceiling_w = 2000,
         .delay_us = model.delay},
    };

    random_seed(seed + 1);
    *world = (struct world){.model = model,
                            .offset = random_between(0, model.update),
                            .now = START - 5 * SECOND,
                            .totals = json_object(),
                            .segments = json_object()};
    world->ledger = ledger_create(meters, METERS, world->now);
    set_power(world, 100);
    pass(world, 5 * SECOND);
    world->job = ledger_start_job(world->ledger, world->now);
    world->job->cpus = 1;
    world->job_phases = job_phases_create(world->ledger, world->job, 0, NULL);
}

static void mark_with(struct world *world, struct mark mark, const char *text)
{
    mark.at += world->now;
    format_into(mark.text, sizeof mark.text, "%s", text);
    job_phases_mark(world->job_phases, &mark);
}

static void mark(struct world *world, enum mark_kind kind, uint32_t process, const char *text)
{
    mark_with(world,
              (struct mark){
                  .kind = (uint16_t)kind, .process = process, .step = kind == MARK_SCRIPT ? -3 : 0},
              text);
}

static double figure(const struct world *world, const char *name, const char *key)
{
    return jget_number(json_object_get(world->totals, name), key);
}

static double named_uj(const struct world *world, const char *name)
{
    return figure(world, name, "cpu_uj") + figure(world, name, "mem_uj");
}

/* Ends the job, and holds both kinds of phase to its totals. */
static void finish(struct world *world)
{
    const struct tally *total = &world->job->total;
    const char *name;
    const json_t *item;
    const json_t *phase;
    size_t index;

    ledger_end_job(world->ledger, world->job, world->now);
    world->is_broken = false;
    pass(world, 5 * SECOND);
    ck_assert_int_ge(world->ledger->closed, world->job->end);
    cut(world);
    for (int i = 0; i <= COMPONENT_COUNT; i++) {
        bool is_time = i == COMPONENT_COUNT;
        int64_t named = 0, found = 0;

        json_object_foreach (world->totals, name, item)
            named += (int64_t)jget_number(item, is_time ? "time_us" : component_keys[i]);
        json_object_foreach (world->segments, name, item) {
            json_array_foreach (item, index, phase)
                found += is_time ? jget_int(phase, "end_us") - jget_int(phase, "start_us")
                                 : jget_int(phase, component_keys[i]);
        }
        ck_assert_int_eq(named, is_time ? total->span_us : total->uj[i]);
        ck_assert_int_eq(found, is_time ? total->span_us : total->uj[i]);
    }
    ck_assert_int_gt(tally_total(total), 0);
    job_phases_destroy(world->job_phases);
    ledger_destroy(world->ledger);
}

static void restart(struct world *world)
{
    json_t *saved = job_phases_save(world->job_phases);
    char *text = json_dumps(saved, JSON_PLAIN);

    json_decref(saved);
    saved = json_loads(text, 0, NULL);
    job_phases_destroy(world->job_phases);
    world->job_phases = job_phases_create(world->ledger, world->job, 0, saved);
    json_decref(saved);
    free(text);
}

static void act_at_random(struct world *world)
{
    static const char *const texts[] = {"",   "/a",        "/a/b",  "/c",
                                        "//", "/\xff\x1b", "d/e/f", "/(unmarked)"};
    const char *text = texts[random_between(0, COUNT_OF(texts) - 1)];
    int32_t step = (int32_t)random_between(-3, 2);
    int64_t choice = random_between(0, 99);

    if (choice < 80)
        mark_with(world,
                  (struct mark){.kind = (uint16_t)random_between(0, MARK_KINDS),
                                .step = step,
                                .process = (uint32_t)random_between(0, 3),
                                .thread = (uint32_t)random_between(0, 2),
                                .at = random_chance(10) ? -random_between(0, 9 * SECOND) : 0,
                                .amount = random_chance(10) ? NAN : 5},
                  text);
    else if (choice < 84)
        job_phases_begin_step(world->job_phases, world->now, step, text);
    else if (choice < 88)
        job_phases_end_step(world->job_phases, world->now, step);
    else if (choice < 91)
        cut(world);
    else if (choice < 94)
        restart(world);
    else if (choice < 96)
        job_phases_set_shared(world->job_phases, world->now, random_chance(40));
    else if (choice < 97)
        world->is_broken = random_chance(30);
    else if (world->levels < MOST_LEVELS)
        set_power(world, (double)random_between(50, 900));
}

START_TEST(phases_add_up_to_the_job_exactly)
{
    static const int64_t longest_waits[] = {50, 20 * MILLISECOND, 3 * SECOND};
    struct world world;

    for (int job = 0; job < JOBS; job++) {
        begin(&world, models[job % COUNT_OF(models)], (uint64_t)job);
        mark(&world, MARK_ENTER, 0, "/first");
        for (int64_t i = random_between(1, 800); i > 0; i--) {
            pass(&world, random_between(1, longest_waits[random_between(0, job % 3)]));
            act_at_random(&world);
        }
        finish(&world);
        json_decref(world.totals);
        json_decref(world.segments);
    }
}

/* Phases of 10 to 80 updates, half of them under 15, from 100 to 600 W. Returns their number.
 * Marks before them can spend the readings that the job had saved up. */
static int play_irregular_job(struct world *world, bool is_spent)
{
    int count = (int)random_between(2, 20);
    char name[16];

    for (int i = 0; is_spent && i < 2000; i++) {
        mark(world, MARK_ENTER, 0, "/0");
        pass(world, 10 * MILLISECOND);
    }
    pass(world, random_between(0, 3 * SECOND));
    for (int i = 1; i <= count + 1; i++) {
        format_into(name, sizeof name, "/%d", i);
        set_power(world, (double)random_between(100, 600));
        mark(world, MARK_ENTER, 0, name);
        pass(world, random_between(10 * world->model.update,
                                   (random_chance(50) ? 15 : 80) * world->model.update));
    }
    return count;
}

START_TEST(a_named_phase_of_ten_updates_gets_its_true_energy)
{
    double worst = 0, most_error = 0;
    int phases = 0;
    struct world world;
    char name[16];

    for (int job = 0; job < JOBS; job++) {
        begin(&world, models[_i], 1000 * (uint64_t)_i + (uint64_t)job);

        int count = play_irregular_job(&world, world.model.update > 20 * MILLISECOND && job % 2);

        finish(&world);
        for (int i = 1; i <= count; i++, phases++) {
            double truth = true_uj(&world, world.edges[i + 1]) - true_uj(&world, world.edges[i]);
            double steps_w = fabs(world.watts[i] - world.watts[i - 1]) +
                             fabs(world.watts[i + 1] - world.watts[i]);

            format_into(name, sizeof name, "%d", i);

            double error = fabs(named_uj(&world, name) - truth);

            worst = MAX(worst, error / (0.02 * truth + steps_w * (double)world.model.update / 2));
            most_error = MAX(most_error, error / truth);
            ck_assert_int_eq(figure(&world, name, "time_us"), world.edges[i + 1] - world.edges[i]);
            ck_assert_int_le(2 * figure(&world, name, "resolution_us"),
                             figure(&world, name, "time_us"));
        }
    }
    printf("update %3d ms, delay %3d ms: %d phases, the worst %.1f%% off, and at most %.0f%% of "
           "its allowance (simulated)\n",
           (int)(models[_i].update / MILLISECOND), (int)(models[_i].delay / MILLISECOND), phases,
           100 * most_error, 100 * worst);
    fflush(stdout);
    ck_assert_double_le(worst, 1);
}

static bool has_boundary_near(const struct world *world, int64_t at)
{
    const char *key;
    const json_t *list;
    const json_t *phase;
    size_t index;

    json_object_foreach (world->segments, key, list) {
        json_array_foreach (list, index, phase) {
            if (llabs(jget_int(phase, "start_us") - at) <= 2 * SECOND)
                return true;
        }
    }
    return false;
}

/* Uncorrected, this delay alone would put each boundary three samples late. */
START_TEST(automatic_boundaries_are_corrected_for_a_sensors_delay)
{
    int all = 0, found = 0;
    struct world world;

    for (int job = 0; job < JOBS; job++) {
        begin(&world, (struct sensor_model){100 * MILLISECOND, 3 * SECOND}, (uint64_t)job);
        mark(&world, MARK_ENTER, 0, "/all");
        pass(&world, 15 * SECOND);
        for (int64_t i = random_between(2, 16); i > 0; i--) {
            double last = world.watts[world.levels - 1], watts = last;

            while (fabs(watts - last) <= 0.2 * MAX(watts, last))
                watts = (double)random_between(100, 600);
            set_power(&world, watts);
            pass(&world, random_between(10 * SECOND, 80 * SECOND));
            if (random_chance(30))
                cut(&world);
        }
        finish(&world);
        for (int i = 1; i < world.levels; i++, all++)
            found += has_boundary_near(&world, world.edges[i]);
    }
    printf("delay 3 s: %d of %d boundaries found (simulated)\n", found, all);
    fflush(stdout);
    ck_assert_int_ge(10 * found, 9 * all);
}

START_TEST(a_phase_shorter_than_its_sensor_resolves_says_so)
{
    struct world world;

    begin(&world, models[0], 1);
    pass(&world, SECOND);
    mark(&world, MARK_ENTER, 0, "/blink");
    pass(&world, 30 * MILLISECOND);
    mark(&world, MARK_RETURN, 0, "");
    pass(&world, SECOND);
    finish(&world);
    ck_assert_int_eq(figure(&world, "blink", "time_us"), 30 * MILLISECOND);
    ck_assert_int_ge(figure(&world, "blink", "resolution_us"), 80 * MILLISECOND);
}

START_TEST(beside_another_user_no_phase_resolves_a_neighbours_power)
{
    struct world world;

    begin(&world, models[3], 1);
    job_phases_set_shared(world.job_phases, world.now, true);
    for (int i = 0; i < 60; i++) {
        set_power(&world, i % 2 ? 500 : 100);
        mark(&world, MARK_ENTER, 0, i % 2 ? "/odd" : "/even");
        pass(&world, 100 * MILLISECOND);
        sample(&world); /* as frequency control would */
    }
    ck_assert_int_le(world.samples, 66);
    finish(&world);
    ck_assert_double_eq_tol(named_uj(&world, "odd") / named_uj(&world, "even"), 1, 0.1);
    ck_assert_int_eq(figure(&world, "odd", "resolution_us"), SECOND);
}

START_TEST(ranks_share_each_moment_and_a_step_ends_what_they_leave_open)
{
    struct world world;

    begin(&world, models[0], 1);
    mark(&world, MARK_SCRIPT, 0, "run");
    pass(&world, SECOND);
    for (uint32_t rank = 0; rank < 4; rank++)
        mark(&world, MARK_ENTER, rank, rank ? "/solve" : "/write");
    pass(&world, 4 * SECOND);
    mark(&world, MARK_PROCESS_END, 0, "");
    mark_with(&world, (struct mark){.kind = MARK_FLOPS, .process = 1, .amount = 7}, "FP64");
    pass(&world, 2 * SECOND);
    job_phases_end_step(world.job_phases, world.now, 0);
    pass(&world, SECOND);
    finish(&world);
    ck_assert_double_eq_tol(figure(&world, "run/write", "time_us"), SECOND, 20);
    ck_assert_double_eq_tol(figure(&world, "run/solve", "time_us"), 5 * SECOND, 20);
    ck_assert_double_eq_tol(figure(&world, "run", "time_us"), 2 * SECOND, 20);
    ck_assert_double_eq(figure(&world, "run/solve", "declared"), 7);
}

START_TEST(a_million_short_phases_become_totals_by_name)
{
    struct world world;
    size_t largest = 0;

    begin(&world, models[0], 1);
    for (int i = 0; i < 1000000; i++) {
        mark(&world, MARK_ENTER, 0, i % 2 ? "/long" : "/short");
        world.now += i % 2 ? 300 : 100;
        if (i % 10 == 9 && MIN(job_phases_sample_due(world.job_phases, world.sampled_at),
                               world.sampled_at + SECOND) <= world.now)
            sample(&world);
        if (i % 50000 == 0) {
            json_t *saved = job_phases_save(world.job_phases);

            largest = MAX(largest, json_dumpb(saved, NULL, 0, JSON_PLAIN));
            json_decref(saved);
        }
    }
    /* What it had saved up, and 50 a second. */
    ck_assert_int_le(world.samples, 5000 + 50 * 200 + 10);
    finish(&world);
    ck_assert_uint_le(largest, 128 * 1024);
    ck_assert_uint_eq(json_object_size(world.totals), 3);
    ck_assert_int_eq(figure(&world, "long", "calls"), 500000);
    ck_assert_double_eq_tol(figure(&world, "long", "time_us"), 150 * SECOND, 0.001 * 150 * SECOND);
    ck_assert_double_eq_tol(named_uj(&world, "long") / named_uj(&world, "short"), 3, 0.01);
}

START_TEST(names_and_threads_are_bounded)
{
    struct world world;
    char name[32];

    begin(&world, models[0], 1);
    for (uint32_t i = 0; i < 5000; i++) {
        format_into(name, sizeof name, "/name %u", i);
        mark(&world, MARK_ENTER, i, name);
        pass(&world, 100);
    }
    finish(&world);
    ck_assert_uint_eq(json_object_size(world.totals), MOST_NAMES + 2);
    ck_assert_int_eq(figure(&world, "(other)", "calls"), MOST_THREADS - MOST_NAMES);
    ck_assert_int_eq(figure(&world, "", "dropped"), 5000 - MOST_THREADS);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, phases_add_up_to_the_job_exactly);
    tcase_add_loop_test(tests, a_named_phase_of_ten_updates_gets_its_true_energy, 0,
                        COUNT_OF(models));
    tcase_add_test(tests, automatic_boundaries_are_corrected_for_a_sensors_delay);
    tcase_add_test(tests, a_phase_shorter_than_its_sensor_resolves_says_so);
    tcase_add_test(tests, beside_another_user_no_phase_resolves_a_neighbours_power);
    tcase_add_test(tests, ranks_share_each_moment_and_a_step_ends_what_they_leave_open);
    tcase_add_test(tests, a_million_short_phases_become_totals_by_name);
    tcase_add_test(tests, names_and_threads_are_bounded);
}
