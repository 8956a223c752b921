/* Simulated sensors on loads whose true power is known. */
#include "tests/unit/support.h"

#include "accounting/ledger/counter.h"
#include "accounting/ledger/sensor_response.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MS MILLISECOND
#define START (10 * SECOND)
#define END (70 * SECOND)

enum { IDLE_W = 90, PEAK_W = 560, SEEDS = 10 };

struct sensor {
    int64_t update;
    int64_t poll;
    int64_t filter; /* its power reading is the mean over this long */
    int64_t delay;
    int64_t step_uj;
    bool stamps;
    bool counts;
    int64_t phase; /* of its updates */
};

static const struct meter_info meter = {.ceiling_w = PEAK_W, .range_uj = 8000000000};
static struct series truth;
static struct series rebuilt;
static struct counter counter;

static void begin(int seed)
{
    random_seed((uint64_t)seed + 1);
    series_clear(&truth);
    series_clear(&rebuilt);
    counter = (struct counter){0};
    series_add(&truth, 0, 0, true);
}

static void draw(int64_t watts, int64_t time)
{
    const struct point last = *series_last(&truth);

    series_add(&truth, last.at + time, last.value + watts * time, false);
}

/* Heights and lengths at random; the lengths are even on a logarithmic scale. */
static void draw_bursts(int64_t shortest, int64_t longest)
{
    for (int i = 0; series_last(&truth)->at <= END + SECOND; i++) {
        double place = (double)random_between(0, 1000) / 1000;

        draw(i % 2 && random_chance(70) ? IDLE_W : random_between(IDLE_W, PEAK_W),
             (int64_t)((double)shortest * pow((double)longest / (double)shortest, place)));
    }
}

static int64_t energy_at(const struct series *series, int64_t at)
{
    struct series near = *series;

    while (near.count > 2) {
        size_t half = near.count / 2;

        if (near.points[half].at <= at) {
            near.points += half;
            near.count -= half;
        } else {
            near.count = half + 1;
        }
    }
    return series_at(&near, at);
}

static double power_over(const struct series *series, int64_t from, int64_t to)
{
    return (double)(energy_at(series, to) - energy_at(series, from)) / (double)(to - from);
}

static struct reading read_sensor(const struct sensor *sensor, int64_t at)
{
    int64_t updated = at - (at + sensor->phase) % sensor->update;
    int64_t seen = updated - sensor->delay;
    int64_t uj = energy_at(&truth, seen);

    return (struct reading){
        .has_energy = sensor->counts,
        .raw_uj = (uint64_t)(uj - uj % sensor->step_uj) % meter.range_uj,
        .has_power = true,
        /* Real readings differ in their last digit. */
        .watts = power_over(&truth, seen - sensor->filter, seen) +
                 (double)(updated / sensor->update % 7) / 100,
        .stamp_us = sensor->stamps ? 777 * HOUR + updated + updated / 20000 : 0,
    };
}

static int64_t next_read(const struct sensor *sensor, int64_t at)
{
    return at + sensor->poll + random_between(0, sensor->poll / 5) +
           (random_chance(1) ? 3 * sensor->poll : 0);
}

static const struct {
    struct sensor sensor;
    int64_t shortest;
    int64_t longest;
} bursty[] = {
    {{1 * MS, 1 * MS, 100 * MS, 0, 15, true, true}, 5 * MS, 500 * MS},
    {{20 * MS, 7 * MS, 250 * MS, 0, 1000, false, true}, 20 * MS, SECOND},
    {{100 * MS, 10 * MS, SECOND, 0, 1000, false, true}, 100 * MS, 3 * SECOND},
    {{104 * MS, 50 * MS, SECOND, 0, 1000000, true, true}, 100 * MS, 3 * SECOND},
};

START_TEST(bursts_have_a_third_of_the_filtered_error)
{
    struct sensor sensor = bursty[_i].sensor;
    double worst = 0;

    for (int seed = 0; seed < SEEDS; seed++) {
        double filtered_error = 0;
        double rebuilt_error = 0;

        begin(seed);
        draw_bursts(bursty[_i].shortest, bursty[_i].longest);
        sensor.phase = random_between(0, sensor.update);
        for (int64_t at = START - SECOND; at < END + SECOND; at = next_read(&sensor, at)) {
            struct reading reading = read_sensor(&sensor, at);

            counter_update(&counter, &meter, &reading, at, &rebuilt);
        }
        for (int64_t at = START; at < END; at += 3 * MS + 1) {
            double watts = power_over(&truth, at, at + 100);

            filtered_error += fabs(read_sensor(&sensor, at).watts - watts);
            rebuilt_error += fabs(power_over(&rebuilt, at, at + 100) - watts);
        }
        worst = MAX(worst, rebuilt_error / filtered_error);
    }
    printf("simulated bursts, update %d ms: error ratio at most %.3f\n", (int)(sensor.update / MS),
           worst);
    fflush(stdout);
    ck_assert_double_le(worst, 1.0 / 3);
}

enum fault { NONE, FROZEN, GARBAGE, SILENT, RESET, NO_COUNTER, NO_POWER, STAMP_JUMP, FAULT_COUNT };

struct faulty {
    enum fault fault;
    int64_t until;
    struct reading good;
    uint64_t epoch;
    int64_t stamp_shift;
};

static struct reading spoil(struct faulty *state, struct reading reading, int64_t at)
{
    if (at >= state->until) {
        state->fault = state->fault ? NONE : (enum fault)random_between(1, FAULT_COUNT - 1);
        state->until = at + (state->fault == GARBAGE ? 1 : random_between(0, 7 * SECOND));
        state->epoch += state->fault == RESET;
        if (state->fault == STAMP_JUMP)
            state->stamp_shift = random_between(-HOUR, HOUR);
    }
    reading.epoch = state->epoch;
    reading.raw_uj = (reading.raw_uj + state->epoch * 1234567890) % meter.range_uj;
    reading.stamp_us += reading.stamp_us ? state->stamp_shift : 0;
    if (state->fault == FROZEN) {
        reading.raw_uj = state->good.raw_uj;
        reading.stamp_us = state->good.stamp_us;
    }
    state->good = reading;
    if (state->fault == GARBAGE)
        return (struct reading){.has_energy = true,
                                .raw_uj = UINT64_MAX,
                                .epoch = state->epoch,
                                .has_power = true,
                                .watts = 65535,
                                .stamp_us = INT64_MAX};
    reading.has_energy &= state->fault != SILENT && state->fault != NO_COUNTER;
    reading.has_power &= state->fault != SILENT && state->fault != NO_POWER;
    return reading;
}

static void restart(struct counter *restarted)
{
    json_t *saved = counter_save(restarted);
    char *text = json_dumps(saved, JSON_PLAIN);
    json_t *loaded = json_loads(text, 0, NULL);

    memset(restarted, 0xff, sizeof *restarted);
    counter_restore(restarted, loaded);
    json_decref(loaded);
    json_decref(saved);
    free(text);
}

/* The load is steady, so that a stretch that is counted twice or as nothing must show. */
START_TEST(faults_neither_add_energy_nor_hide_it)
{
    static const int64_t polls[] = {20 * MS, 70 * MS, SECOND};
    struct sensor sensor = {100 * MS, polls[_i % 3], 100 * MS, 0, 1, _i % 2, _i % 7 > 0};
    struct faulty state = {.until = START + 2 * SECOND};
    struct counter restarted = {0};
    struct series resumed = {0};
    int64_t covered = 0;

    begin(_i);
    draw(300, 3 * END);
    for (int64_t at = START; at < 2 * END; at = next_read(&sensor, at)) {
        struct reading reading = spoil(&state, read_sensor(&sensor, at), at);

        counter_update(&counter, &meter, &reading, at, &rebuilt);
        counter_update(&restarted, &meter, &reading, at, &resumed);
        if (random_chance(2))
            restart(&restarted);
        if (series_last(&rebuilt)->at > at)
            ck_abort_msg("a point lies after its read");
    }
    ck_assert_uint_eq(resumed.count, rebuilt.count);
    for (size_t i = 1; i < rebuilt.count; i++) {
        const struct point *to = &rebuilt.points[i];

        if (to->at <= to[-1].at || to->value < to[-1].value ||
            (to->after_gap && to->value != to[-1].value))
            ck_abort_msg("point %zu does not follow the one before", i);
        if (to->at != resumed.points[i].at || to->value != resumed.points[i].value)
            ck_abort_msg("a restart changed point %zu", i);
        covered += to->after_gap ? 0 : to->at - to[-1].at;
    }
    ck_assert_int_gt(covered, (2 * END - START) / 2);
    ck_assert_double_eq_tol((double)series_last(&rebuilt)->value / (double)covered, 300, 3);
    series_clear(&resumed);
}

static struct response respond(const struct sensor *sensor, int64_t phase, int64_t loaded_w)
{
    struct updates *updates = xcalloc(1, sizeof *updates);
    struct marks marks = {0};

    draw(IDLE_W, START);
    while (series_last(&truth)->at < END - 3 * phase || marks.count % 2) {
        marks_add(&marks, series_last(&truth)->at);
        draw(marks.count % 2 ? loaded_w : IDLE_W, phase + random_between(0, phase / 25));
    }
    draw(IDLE_W, END);
    for (int64_t at = START - SECOND; at < END; at = next_read(sensor, at)) {
        struct reading reading = read_sensor(sensor, at);

        updates_note(updates, at, sensor->counts ? (double)reading.raw_uj : reading.watts);
        counter_update(&counter, &meter, &reading, at, &rebuilt);
    }

    struct response response = characterize(&rebuilt, updates_interval(updates), &marks);

    free(marks.at);
    free(updates);
    return response;
}

START_TEST(a_counters_delay_is_found)
{
    const struct sensor sensor = {100 * MS, 5 * MS, SECOND, _i / 2 * 130 * MS, 1000, _i % 2, true};

    begin(_i);

    struct response response = respond(&sensor, 3 * SECOND, PEAK_W);

    ck_assert_int_eq(response.verdict, RESPONSE_MEASURED);
    ck_assert_double_eq_tol(response.update.seconds, 0.1, 0.002);
    ck_assert_double_eq_tol(response.lag_s, (double)sensor.delay / 1e6, 0.01);
    ck_assert_double_eq_tol(response.delay_s, (double)sensor.delay / 1e6, 0.025);
    ck_assert_double_eq_tol(response.shortest_phase_s, 0.2, 0.01);
    ck_assert_double_eq_tol(response.idle_w, IDLE_W, 1);
    ck_assert_double_eq_tol(response.loaded_w, PEAK_W, 1);
}

/* Cray's counters: whole joules, ten times a second. The edges meet them at every point. */
START_TEST(two_short_cycles_give_a_coarse_counter_s_levels)
{
    int64_t times[] = {START, START + 1205 * MS, START + 2415 * MS, START + 3620 * MS,
                       START + 4865 * MS};
    const struct marks marks = {times, COUNT_OF(times)};
    const struct sensor sensor = {100 * MS, MS,   100 * MS, _i % 2 * 200 * MS,
                                  1000000,  true, true,     _i / 2 * 5 * MS};

    begin(_i);
    for (size_t i = 0; i < marks.count; i++)
        draw(i % 2 ? PEAK_W + 3 : IDLE_W + 3, times[i] - series_last(&truth)->at);
    for (int64_t at = START - SECOND; at < times[marks.count - 1]; at = next_read(&sensor, at)) {
        struct reading reading = read_sensor(&sensor, at);

        counter_update(&counter, &meter, &reading, at, &rebuilt);
    }

    struct response response = characterize(&rebuilt, (struct update_interval){0.1, false}, &marks);

    ck_assert_int_eq(response.verdict, RESPONSE_MEASURED);
    /* One joule in the 0.4 s that are left after the slowest edge. */
    ck_assert_double_eq_tol(response.idle_w, IDLE_W + 3, 2.5);
    ck_assert_double_eq_tol(response.loaded_w, PEAK_W + 3, 2.5);
}

/* A mean over F rises in 0.8 F and lags by F / 2, and each value is held for one update. */
START_TEST(a_filter_is_found)
{
    const struct sensor sensor = {50 * MS, 5 * MS, (1 + _i) * 400 * MS, 200 * MS, 1};
    double filter_s = (double)sensor.filter / 1e6;

    begin(_i);

    struct response response = respond(&sensor, 4 * SECOND, PEAK_W);

    ck_assert_int_eq(response.verdict, RESPONSE_MEASURED);
    ck_assert_double_eq_tol(response.rise_s, 0.8 * filter_s, 0.04);
    ck_assert_double_eq_tol(response.fall_s, 0.8 * filter_s, 0.04);
    ck_assert_double_eq_tol(response.lag_s, 0.2 + filter_s / 2 + 0.025, 0.015);
    ck_assert_double_eq_tol(response.delay_s, 0.2 + filter_s / 10 + 0.025, 0.025);
    ck_assert_double_eq_tol(response.shortest_phase_s, 0.8 * filter_s, 0.04);
}

static const struct {
    int64_t filter;
    int64_t phase;
    int64_t loaded_w;
    enum verdict verdict;
} unmeasurable[] = {
    {25 * MS, 52 * MS, PEAK_W, RESPONSE_ALIASED},
    {25 * MS, 2 * SECOND, IDLE_W, RESPONSE_FLAT},
    {1800 * MS, 2 * SECOND, PEAK_W, RESPONSE_UNSETTLED},
};

START_TEST(no_figure_is_given_that_the_load_cannot_show)
{
    const struct sensor sensor = {100 * MS, 10 * MS, unmeasurable[_i].filter, 0, 1};

    begin(_i);

    struct response response = respond(&sensor, unmeasurable[_i].phase, unmeasurable[_i].loaded_w);

    ck_assert_int_eq(response.verdict, unmeasurable[_i].verdict);
    ck_assert(isnan(response.delay_s) && isnan(response.lag_s) && isnan(response.rise_s));
}

START_TEST(noise_does_not_pass_for_a_response)
{
    int64_t times[] = {START, START + SECOND, START + 2 * SECOND, START + 3 * SECOND};
    const struct marks marks = {times, COUNT_OF(times)};
    int followed = 0;

    for (int seed = 0; seed < 200; seed++) {
        begin(seed);
        while (series_last(&truth)->at < START + 5 * SECOND)
            draw(random_between(200, 400), 20 * MS);
        followed += characterize(&truth, (struct update_interval){0.02, false}, &marks).verdict !=
                    RESPONSE_FLAT;
    }
    ck_assert_int_le(followed, 2);
}

static const struct {
    int64_t update;
    int64_t poll;
    int repeat_pct; /* of the updates, which leave the value as it was */
    double seconds;
    bool at_most;
} rhythms[] = {
    {100 * MS, 1 * MS, 0, 0.1, false},    {100 * MS, 13 * MS, 50, 0.1, false},
    {104 * MS, 40 * MS, 0, 0.104, false}, {100 * MS, 65 * MS, 0, 0.1, false},
    {SECOND, 100 * MS, 20, 1, false},     {1 * MS, 50 * MS, 0, 0.05, true},
    {50 * MS, 50 * MS, 70, 0.05, true},
};

START_TEST(the_update_interval_is_found)
{
    static struct updates updates;
    int64_t due = 0;
    double value = 0;

    begin(_i);
    for (int64_t at = 0; at < END; at += rhythms[_i].poll) {
        for (; due <= at; due += rhythms[_i].update)
            value += !random_chance(rhythms[_i].repeat_pct);
        updates_note(&updates, at + random_between(0, rhythms[_i].poll / 10), value);
    }
    ck_assert_double_eq_tol(updates_interval(&updates).seconds / rhythms[_i].seconds, 1, 0.03);
    ck_assert_int_eq(updates_interval(&updates).at_most, rhythms[_i].at_most);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, bursts_have_a_third_of_the_filtered_error, 0, COUNT_OF(bursty));
    tcase_add_loop_test(tests, faults_neither_add_energy_nor_hide_it, 0, 84);
    tcase_add_loop_test(tests, a_counters_delay_is_found, 0, 6);
    tcase_add_loop_test(tests, two_short_cycles_give_a_coarse_counter_s_levels, 0, 40);
    tcase_add_loop_test(tests, a_filter_is_found, 0, 3);
    tcase_add_loop_test(tests, no_figure_is_given_that_the_load_cannot_show, 0,
                        COUNT_OF(unmeasurable));
    tcase_add_test(tests, noise_does_not_pass_for_a_response);
    tcase_add_loop_test(tests, the_update_interval_is_found, 0, COUNT_OF(rhythms));
}
