/* Automatic phases on simulated signals: true boundaries are found, and noise makes none. */
#include "tests/unit/support.h"

#include "accounting/phases/automatic.h"

#include <math.h>
#include <stdio.h>

enum { JOBS = 60, MOST_PHASES = 40, COLLECTOR_WINDOW = 128, TRACE_WINDOW = 8192 };

struct sensor_model {
    const char *name;
    double noise;  /* a share of the level */
    double memory; /* of the noise */
    int filter;    /* samples that each value is the mean of */
    int hold;      /* samples that show each value */
    int spikes;    /* in a thousand samples */
    int64_t spacing;
};

static const struct sensor_model models[] = {
    {"clean", 0, 0, 1, 1, 0, SECOND},
    {"3% noise", 0.03, 0, 1, 1, 0, SECOND},
    {"6% noise", 0.06, 0, 1, 1, 0, SECOND},
    {"spikes", 0.02, 0, 1, 1, 10, SECOND},
    {"drifting", 0.03, 0.8, 1, 1, 0, SECOND},
    {"filtered", 0.03, 0, 5, 1, 0, 100 * MILLISECOND},
    {"held", 0.04, 0, 1, 5, 0, 20 * MILLISECOND},
};

struct simulation {
    const struct sensor_model *model;
    struct auto_phases auto_phases;
    int64_t samples;
    int64_t uj;
    double drift;
    double recent[8];
    double shown;
};

static double uniform(void)
{
    return (double)random_between(1, 1000000) / 1000001;
}

static double normal(void)
{
    return sqrt(-2 * log(uniform())) * cos(2 * M_PI * uniform());
}

static void play(struct simulation *sim, int64_t values, double watts, double ipc, double mpki)
{
    const struct sensor_model *model = sim->model;

    for (int64_t i = 0; i < values * model->hold; i++, sim->samples++) {
        if (i % model->hold == 0) {
            sim->drift = model->memory * sim->drift + sqrt(1 - pow(model->memory, 2)) * normal();
            memmove(sim->recent + 1, sim->recent, sizeof sim->recent - sizeof *sim->recent);
            sim->recent[0] = watts * (1 + model->noise * sim->drift) *
                             (random_between(0, 999) < model->spikes ? 1.8 : 1);
            sim->shown = 0;
            for (int k = 0; k < model->filter; k++)
                sim->shown += (sim->recent[k] ? sim->recent[k] : watts) / model->filter;
        }

        struct usage used = {.uj = {llround(sim->shown * (double)model->spacing)}, .known = 1};
        const double signals[SIGNAL_COUNT] = {sim->shown,
                                              ipc * (1 + model->noise * normal()),
                                              mpki * (1 + model->noise * normal()),
                                              NAN,
                                              NAN,
                                              NAN};

        sim->uj += used.uj[0];
        auto_phases_add(&sim->auto_phases, sim->samples * model->spacing,
                        (sim->samples + 1) * model->spacing, &used, signals);
    }
}

static json_t *finish(struct simulation *sim)
{
    json_t *phases = auto_phases_finish(&sim->auto_phases);
    const json_t *phase;
    size_t index;
    int64_t at = 0;

    json_array_foreach (phases, index, phase) {
        ck_assert_int_eq(jget_int(phase, "start_us"), at);
        at = jget_int(phase, "end_us");
        sim->uj -= jget_int(phase, "cpu_uj");
    }
    ck_assert_int_eq(at, sim->samples * sim->model->spacing);
    ck_assert_int_eq(sim->uj, 0);
    auto_phases_clear(&sim->auto_phases);
    return phases;
}

static struct simulation begin(int model, int job)
{
    struct simulation sim = {.model = &models[model]};

    random_seed(1000 * (uint64_t)model + (uint64_t)job + 1);
    auto_phases_init(&sim.auto_phases,
                     job % 2 && sim.model->hold == 1 ? COLLECTOR_WINDOW : TRACE_WINDOW);
    return sim;
}

/* Phases of 10 to 80 updates, from 100 to 600 W, each 20% or more from the last. */
START_TEST(nine_in_ten_boundaries_are_found_within_two_samples)
{
    int all = 0, found = 0, false_ones = 0;

    for (int job = 0; job < JOBS; job++) {
        struct simulation sim = begin(_i, job);
        int64_t edges[MOST_PHASES];
        int64_t update = sim.model->spacing * sim.model->hold;
        int count = (int)random_between(2, 16);
        double last = 0;

        for (int i = 0; i < count; i++) {
            double watts = last;

            while (fabs(watts - last) <= 0.2 * MAX(watts, last))
                watts = (double)random_between(100, 600);
            edges[i] = sim.samples * sim.model->spacing;
            play(&sim, random_between(10, 80), last = watts, NAN, NAN);
        }

        json_t *phases = finish(&sim);

        for (size_t k = 1; k < json_array_size(phases); k++) {
            bool is_true = false;

            for (int i = 1; i < count && !is_true; i++) {
                is_true =
                    llabs(jget_int(json_array_get(phases, k), "start_us") - edges[i]) <= 2 * update;
                edges[i] = is_true ? -HOUR : edges[i];
            }
            found += is_true;
            false_ones += !is_true;
        }
        all += count - 1;
        json_decref(phases);
    }
    printf("%-9s %d of %d boundaries found, %d false (simulated)\n", models[_i].name, found, all,
           false_ones);
    fflush(stdout);
    ck_assert_int_ge(10 * found, 9 * all);
    ck_assert_int_le(10 * false_ones, all);
}

START_TEST(a_steady_noisy_job_is_one_phase)
{
    int split = 0;

    for (int job = 0; job < JOBS; job++) {
        struct simulation sim = begin(_i, job);

        play(&sim, random_between(20, 1000), 300, job % 3 ? NAN : 1.5, job % 3 ? NAN : 8);

        json_t *phases = finish(&sim);

        split += json_array_size(phases) != 1;
        json_decref(phases);
    }
    ck_assert_msg(split == 0, "%s: %d of %d jobs were split", models[_i].name, split, JOBS);
}

START_TEST(counters_tell_phases_of_equal_power_apart_and_name_them)
{
    struct simulation sim = begin(1, 1);

    for (int i = 0; i < 20; i++)
        play(&sim, 30, 300, i % 2 ? 0.5 : 2.2, i % 2 ? 25 : 0.6);

    json_t *phases = finish(&sim);

    ck_assert_uint_eq(json_array_size(phases), 20);
    for (size_t i = 0; i < 20; i++) {
        ck_assert_str_eq(jget_text(json_array_get(phases, i), "name"),
                         i % 2 ? "memory" : "compute");
        ck_assert_int_eq(jget_int(json_array_get(phases, i), "start_us"), 30 * SECOND * (int64_t)i);
    }
}

START_TEST(a_sample_that_straddles_an_edge_makes_no_new_group)
{
    struct simulation sim = begin(1, 1);

    for (int i = 0; i < 6; i++) {
        play(&sim, 8, i % 2 ? 3000 : 400, NAN, NAN);
        play(&sim, i == 3, 1900, NAN, NAN);
    }

    json_t *phases = finish(&sim);

    ck_assert_uint_eq(json_array_size(phases), 6);
    for (size_t i = 0; i < 6; i++)
        ck_assert_str_eq(jget_text(json_array_get(phases, i), "name"),
                         i % 2 ? "phase 2" : "phase 1");
}

START_TEST(a_job_of_endless_phases_stays_bounded)
{
    struct simulation sim = begin(1, 1);

    for (int i = 0; i < 20000; i++)
        play(&sim, 5, i % 2 ? 100 : 400, NAN, NAN);
    ck_assert_uint_le(sim.auto_phases.room, COLLECTOR_WINDOW);
    ck_assert_uint_le(json_array_size(finish(&sim)), 1500);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, nine_in_ten_boundaries_are_found_within_two_samples, 0,
                        COUNT_OF(models));
    tcase_add_loop_test(tests, a_steady_noisy_job_is_one_phase, 0, COUNT_OF(models));
    tcase_add_test(tests, counters_tell_phases_of_equal_power_apart_and_name_them);
    tcase_add_test(tests, a_sample_that_straddles_an_edge_makes_no_new_group);
    tcase_add_test(tests, a_job_of_endless_phases_stays_bounded);
}
