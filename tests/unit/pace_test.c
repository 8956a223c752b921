/* When a node counts as steady enough to be sampled less often. */
#include "tests/unit/ledger_node.h"

#include "accounting/node/pace.h"

#define OLD (36 * MINUTE)

static struct pace pace;
static struct ledger_step *steps[2];
static double watts = 200;
static double cores[2] = {1, 3};
static double gpu_busy = 0.9;
static bool is_counted = true;

static void take_sample(void)
{
    int64_t time = pace.is_sparse ? SPARSE_PERIOD : SECOND;
    struct series *energy = &ledger->meters[0].energy;

    now += time;
    if (is_counted)
        series_add(energy, now, series_at(energy, NEVER) + (int64_t)(watts * (double)time), false);
    for (int i = 0; i < 2 && steps[i]; i++)
        ledger_note_cpu(steps[i], now,
                        series_at(&steps[i]->cpu, NEVER) + (int64_t)(cores[i] * (double)time));
    ledger_note_gpu(&ledger->gpus[0], now, gpu_busy);
    pace_follow(&pace, ledger, now);
}

/* How long it takes until samples are sparse, or NEVER if an hour is not enough. */
static int64_t time_to_slow_down(void)
{
    for (int64_t began = now; now - began < HOUR;) {
        take_sample();
        if (pace.is_sparse)
            return now - began;
    }
    return NEVER;
}

static void open_with_jobs(int count)
{
    one_package(50);
    add_gpu(-1, 1, -1);
    for (int i = 0; i < count; i++)
        steps[i] = ledger_start_step(ledger, job_on(i ? "4-7" : "0-3", ""), now, true);
}

START_TEST(a_job_must_be_old_and_an_empty_node_long_empty)
{
    open_with_jobs(_i);
    ck_assert_int_eq(time_to_slow_down(), _i ? 35 * MINUTE : 5 * MINUTE);
}

START_TEST(the_first_sample_after_a_change_ends_the_sparse_ones)
{
    open_with_jobs(2);
    ck_assert_int_lt(time_to_slow_down(), OLD);
    if (_i == 0) {
        watts *= 1.06;
    } else if (_i == 1) {
        watts *= 0.94;
    } else if (_i == 2) {
        cores[0] = 3;
        cores[1] = 1;
    } else {
        gpu_busy = 0.7;
    }
    take_sample();
    ck_assert(!pace.is_sparse);
    ck_assert_int_eq(time_to_slow_down(), 2 * MINUTE + SECOND);
}

START_TEST(a_small_change_keeps_samples_sparse_but_is_not_passed_over)
{
    open_with_jobs(2);
    ck_assert_int_lt(time_to_slow_down(), OLD);
    ck_assert(!pace.is_unchanged);
    watts *= 1.003;
    take_sample();
    ck_assert(pace.is_unchanged);
    if (_i == 0)
        watts *= 1.005;
    else if (_i == 1)
        cores[1] *= 0.995;
    else
        gpu_busy = 0.89;
    take_sample();
    ck_assert(pace.is_sparse && !pace.is_unchanged);
    take_sample();
    ck_assert(pace.is_unchanged);
}

START_TEST(noise_is_no_change_but_a_slow_climb_is)
{
    open_with_jobs(1);
    ck_assert_int_lt(time_to_slow_down(), OLD);
    for (int i = 0; i < 100; i++) {
        watts = i % 2 ? 193 : 207;
        take_sample();
        ck_assert(pace.is_sparse);
    }
    for (int climb = 0; pace.is_sparse; climb++) {
        ck_assert_int_lt(climb, 14);
        watts = 200 + climb;
        take_sample();
    }
}

START_TEST(a_job_whose_power_changes_every_minute_is_never_sparse)
{
    open_with_jobs(1);
    for (int second = 0; second < 7200; second++) {
        watts = second / 60 % 2 ? 200 : 230;
        take_sample();
        ck_assert(!pace.is_sparse);
    }
}

START_TEST(some_jobs_and_meters_need_dense_samples)
{
    open_with_jobs(2);
    ck_assert_int_lt(time_to_slow_down(), OLD);

    struct ledger_job *job = TAILQ_FIRST(&ledger->jobs);
    struct meter *meter = ledger->meters;

    if (_i == 0) {
        job->interval = SECOND;
    } else if (_i == 1) {
        ledger_pause_job(ledger, job, now, true);
    } else if (_i == 2) {
        is_counted = false;
    } else if (_i == 3) {
        meter->doubt.reason[0] = '?';
    } else {
        meter->info.ceiling_w = 400;
        meter->info.range_uj = 400 * 15 * SECOND;
    }
    ck_assert_int_eq(time_to_slow_down(), NEVER);
}

START_TEST(a_meter_that_tells_only_power_needs_dense_samples)
{
    open_with_jobs(0);
    for (; now < START + HOUR; now += SECOND) {
        series_add_integrated(&ledger->meters[0].energy, now, 100 * now);
        pace_follow(&pace, ledger, now);
        ck_assert(!pace.is_sparse);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_job_must_be_old_and_an_empty_node_long_empty, 0, 3);
    tcase_add_loop_test(tests, the_first_sample_after_a_change_ends_the_sparse_ones, 0, 4);
    tcase_add_loop_test(tests, a_small_change_keeps_samples_sparse_but_is_not_passed_over, 0, 3);
    tcase_add_test(tests, noise_is_no_change_but_a_slow_climb_is);
    tcase_add_test(tests, a_job_whose_power_changes_every_minute_is_never_sparse);
    tcase_add_loop_test(tests, some_jobs_and_meters_need_dense_samples, 0, 5);
    tcase_add_test(tests, a_meter_that_tells_only_power_needs_dense_samples);
}
