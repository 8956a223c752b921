/* The ghost watch on simulated GPUs: no false alarm, and no ghost that teaches its own floor. */
#include "tests/unit/support.h"

#include "accounting/ghost/detector.h"

#include <math.h>
#include <stdlib.h>

#define WEEK (7 * 24 * HOUR)

enum { GPUS_A_ROUND = 25 };

static struct gpu_watch watch;
static int64_t now;

static double uniform(double least, double most)
{
    return least + (most - least) * (double)random_between(0, 1000000) / 1e6;
}

static void begin(double table_w)
{
    watch = (struct gpu_watch){.settle = DEFAULT_SETTLE, .floors_w = {[FLOOR_TABLE] = table_w}};
    now = 0;
}

static void look(int64_t time, double watts, double busy, bool allocated)
{
    gpu_watch_look(&watch, &(struct gpu_look){now, now + time, watts, busy, allocated, 0, false});
    now += time;
}

static void idle(int seconds, double watts)
{
    for (; seconds > 0; seconds--)
        look(SECOND, watts, 0, false);
}

static enum episode_state state_of(enum anomaly_kind kind)
{
    return watch.episodes[kind].state;
}

/* Units differ by up to 20%. Each drifts 6% with the day and the room, has 2% of noise, and after
 * a job falls from full power over some seconds and stays 12% warm for minutes. */
static void run_healthy_gpu(int number)
{
    double unit_w = 72 * uniform(0.8, 1.2);
    double phase = uniform(0, 2 * M_PI);
    double drift = 0;

    begin(number % 4 ? 72 : 0);
    while (now < WEEK) {
        int64_t released = now;
        int64_t until = now + random_between(5 * SECOND, 4 * HOUR);

        for (int looks = 0; now < until; looks++) {
            double age_s = (double)(now - released) / SECOND;

            if (looks % 32 == 0)
                drift = 0.06 * sin(phase + 2 * M_PI * (double)now / (24.0 * HOUR));

            double cooling = age_s > 1800 ? 0 : 0.12 * exp(-age_s / 300) + 8 * exp(-age_s / 4);

            look(age_s < 90 ? SECOND : 15 * SECOND,
                 unit_w * (1 + drift + cooling + uniform(-0.02, 0.02)), number % 7 ? 0 : -1, false);
            if (state_of(ANOMALY_GHOST) >= EPISODE_OPEN || state_of(ANOMALY_DESYNC) >= EPISODE_OPEN)
                ck_abort_msg("GPU %d raised an alarm at %.0f s", number, (double)now / SECOND);
        }
        look(SECOND, 700, 0, true); /* utilisation lags */
        look(random_between(MINUTE, 6 * HOUR), 700, 1, true);
    }
}

START_TEST(a_week_of_healthy_gpus_raises_no_alarm)
{
    random_seed((uint64_t)_i + 1);
    for (int number = 0; number < GPUS_A_ROUND; number++)
        run_healthy_gpu(_i * GPUS_A_ROUND + number);
}

START_TEST(an_h100_at_seventy_watts_is_healthy_and_at_122_is_not)
{
    begin(gpu_table_floor("NVIDIA H100 80GB HBM3"));
    idle(600, 70);
    ck_assert_int_eq(state_of(ANOMALY_GHOST), EPISODE_NONE);
    idle(59, 122);
    ck_assert_int_eq(state_of(ANOMALY_GHOST), EPISODE_SETTLING);
    idle(41, 122);
    ck_assert_int_eq(state_of(ANOMALY_GHOST), EPISODE_OPEN);
    ck_assert_int_eq(watch.episodes[ANOMALY_GHOST].start, 600 * SECOND);
    ck_assert_int_eq(watch.episodes[ANOMALY_GHOST].excess_uj, 52 * 100 * SECOND);
    look(SECOND, 700, 1, true);
    ck_assert_int_eq(watch.episodes[ANOMALY_GHOST].ending, ENDED_BY_JOB);
    ck_assert_double_eq(gpu_table_floor("NVIDIA GH200 480GB"), 0);
}

START_TEST(a_weak_ghost_above_a_borrowed_floor_takes_longer_and_is_dated_back)
{
    begin(54);
    idle(299, 80);
    ck_assert_int_eq(state_of(ANOMALY_GHOST), EPISODE_SETTLING);
    idle(1, 80);
    ck_assert_int_eq(state_of(ANOMALY_GHOST), EPISODE_OPEN);
    ck_assert_int_eq(watch.episodes[ANOMALY_GHOST].excess_uj, 26 * 300 * SECOND);
}

START_TEST(a_ghost_since_boot_teaches_nothing)
{
    enum floor_source source;

    /* Not with a table, nor while something is known to hold it up. */
    begin(72);
    idle(3600, 122);
    ck_assert_int_eq(state_of(ANOMALY_GHOST), EPISODE_OPEN);
    ck_assert(!watch.own.known);
    begin(0);
    watch.suspect = true;
    idle(3600, 122);
    ck_assert_double_eq(gpu_watch_floor(&watch, &source), 0);

    /* With nothing to go by it does, until the fleet knows better. */
    watch.suspect = false;
    idle(600, 122);
    watch.floors_w[FLOOR_FLEET] = 72;
    idle(61, 122);
    ck_assert_int_eq(state_of(ANOMALY_GHOST), EPISODE_OPEN);
    ck_assert_int_eq(watch.episodes[ANOMALY_GHOST].floor_source, FLOOR_FLEET);
}

START_TEST(lasting_load_power_without_utilisation_is_desync_and_no_ghost)
{
    begin(72);
    for (int second = 0; second < 61; second++)
        look(SECOND, 600, 0, _i);
    ck_assert_int_eq(state_of(ANOMALY_DESYNC), EPISODE_OPEN);
    ck_assert_int_eq(state_of(ANOMALY_GHOST), EPISODE_NONE);
}

START_TEST(a_gpu_without_utilisation_is_judged_by_power)
{
    begin(72);
    for (int second = 0; second < 61; second++)
        look(SECOND, 600, -1, false);
    ck_assert_int_eq(state_of(ANOMALY_GHOST), EPISODE_OPEN);
    ck_assert_int_eq(state_of(ANOMALY_DESYNC), EPISODE_NONE);
}

START_TEST(an_unreadable_gpu_gains_no_energy_and_ends_as_that)
{
    begin(72);
    idle(100, 122);
    for (int minute = 0; minute < 62; minute++)
        look(MINUTE, -1, -1, false);
    ck_assert_int_eq(watch.episodes[ANOMALY_GHOST].ending, ENDED_UNREADABLE);
    ck_assert_int_eq(watch.episodes[ANOMALY_GHOST].excess_uj, 50 * 100 * SECOND);
}

static int64_t excess_j(void)
{
    return watch.episodes[ANOMALY_GHOST].excess_uj / SECOND;
}

START_TEST(an_a100_sxm_at_147_watts_after_a_load_is_a_ghost)
{
    begin(gpu_table_floor("NVIDIA A100-SXM4-80GB"));
    look(10 * MINUTE, 390, 1, false);
    idle(660, 147);
    ck_assert_int_eq(state_of(ANOMALY_GHOST), EPISODE_OPEN);
    ck_assert_int_eq(excess_j(), (147 - 62) * 660);
    ck_assert(!watch.own.known);
}

START_TEST(the_table_goes_by_whole_words)
{
    ck_assert_double_eq(gpu_table_floor("nvidia_a100-sxm4-40gb"), 53);
    ck_assert_double_eq(gpu_table_floor("NVIDIA A40"), 30);
    ck_assert_double_eq(gpu_table_floor("NVIDIA RTX A4000"), 0);
    ck_assert_double_eq(gpu_table_floor("amdgpu:7408"), 93);
    ck_assert_double_eq(gpu_table_floor("AMD Instinct MI300X"), 150);
    ck_assert_double_eq(gpu_table_floor("AMD Instinct MI300A"), 0);
}

START_TEST(a_ghost_goes_on_under_a_job_until_that_uses_the_gpu)
{
    begin(72);
    idle(100, 122);
    look(10 * SECOND, 122, 0, true);
    ck_assert_int_eq(excess_j(), 50 * 110);
    watch.opened_at = now;
    watch.cause_since = _i ? SECOND : 0;
    look(10 * SECOND, 122, 0, true);
    look(HOUR - SECOND, 700, 1, true);
    ck_assert_int_eq(excess_j(), 50 * 110);
    ck_assert_int_eq(state_of(ANOMALY_GHOST), _i ? EPISODE_OPEN : EPISODE_ENDED);
    watch.opened_at = 0;
    look(10 * SECOND, 122, 0, true);
    ck_assert_int_eq(excess_j(), 50 * (_i ? 120 : 110));
}

START_TEST(a_job_that_raises_its_own_gpu_is_no_ghost)
{
    begin(72);
    idle(100, 72);
    look(10 * MINUTE, 122, 0, true);
    ck_assert_int_eq(state_of(ANOMALY_GHOST), EPISODE_NONE);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_week_of_healthy_gpus_raises_no_alarm, 0,
                        getenv("SJOULE_FULL") ? 1000 / GPUS_A_ROUND : 1);
    tcase_add_test(tests, a_weak_ghost_above_a_borrowed_floor_takes_longer_and_is_dated_back);
    tcase_add_test(tests, an_h100_at_seventy_watts_is_healthy_and_at_122_is_not);
    tcase_add_test(tests, an_a100_sxm_at_147_watts_after_a_load_is_a_ghost);
    tcase_add_test(tests, the_table_goes_by_whole_words);
    tcase_add_loop_test(tests, a_ghost_goes_on_under_a_job_until_that_uses_the_gpu, 0, 2);
    tcase_add_test(tests, a_job_that_raises_its_own_gpu_is_no_ghost);
    tcase_add_test(tests, a_ghost_since_boot_teaches_nothing);
    tcase_add_loop_test(tests, lasting_load_power_without_utilisation_is_desync_and_no_ghost, 0, 2);
    tcase_add_test(tests, a_gpu_without_utilisation_is_judged_by_power);
    tcase_add_test(tests, an_unreadable_gpu_gains_no_energy_and_ends_as_that);
}
