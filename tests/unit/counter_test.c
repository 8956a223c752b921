/* From a meter's readings to a total that only grows. */
#include "tests/unit/support.h"

#include "accounting/ledger/counter.h"

#include <math.h>

#define JOULE INT64_C(1000000)
#define START (100 * SECOND)

static struct meter_info meter = {.ceiling_w = 500};
static struct counter counter;
static struct series energy;

static void feed(double seconds, struct reading reading)
{
    counter_update(&counter, &meter, &reading, START + llround(seconds * 1e6), &energy);
}

static struct reading joules(double value)
{
    return (struct reading){.has_energy = true, .raw_uj = (uint64_t)llround(value * 1e6)};
}

static struct reading watts(double value)
{
    return (struct reading){.has_power = true, .watts = value};
}

static struct reading both(double value, double power)
{
    struct reading reading = joules(value);

    reading.has_power = true;
    reading.watts = power;
    return reading;
}

static struct reading stamped(struct reading reading, double seconds)
{
    reading.stamp_us = llround(seconds * 1e6);
    return reading;
}

static int64_t total(void)
{
    return series_at(&energy, NEVER);
}

static bool known(double seconds)
{
    return series_knows(&energy, START + llround(seconds * 1e6));
}

static bool integrated(double seconds)
{
    return series_is_integrated(&energy, START + llround(seconds * 1e6));
}

static void assert_steady(size_t first, double power, double tolerance)
{
    ck_assert_uint_gt(energy.count, first + 1);
    for (const struct point *from = energy.points + first; from < series_last(&energy); from++) {
        ck_assert(!from[1].after_gap);
        ck_assert_double_eq_tol((double)(from[1].value - from->value) /
                                    (double)(from[1].at - from->at),
                                power, tolerance);
    }
}

START_TEST(a_wrap_is_added_at_the_meters_range)
{
    meter.range_uj = 262143328850;
    feed(0, joules(262143));
    feed(1, joules(0.671150));
    ck_assert_int_eq(total(), JOULE);
}

START_TEST(polling_sees_every_wrap_of_a_long_run)
{
    meter.range_uj = 262144 * JOULE;
    for (int second = 0; second <= 1795; second += 5)
        feed(second, joules(fmod(292955.0 * second / 1795, 262144)));
    ck_assert_int_eq(total(), 292955 * JOULE);
}

START_TEST(a_silence_that_could_hide_a_wrap_is_a_gap)
{
    meter.range_uj = 262144 * JOULE;
    feed(0, joules(0));
    feed(1795, joules(30811));
    feed(1796, joules(30911));
    ck_assert(!known(900));
    ck_assert_int_eq(total(), 100 * JOULE);
}

START_TEST(time_that_runs_back_adds_nothing)
{
    feed(1, watts(300));
    feed(0, watts(300));
    ck_assert_int_eq(total(), 0);
    feed(2, watts(300));
    ck_assert_int_eq(total(), 300 * JOULE);
}

START_TEST(power_rests_on_the_time_that_passed)
{
    feed(0, joules(5));
    feed(10, joules(1005));
    assert_steady(0, 100, 1e-9);
}

START_TEST(a_counter_bridges_a_stall_and_an_impossible_value)
{
    static const double values[] = {0, 100, 100, 100, 400, 9e9, 600, 3, 800};

    for (size_t i = 0; i < COUNT_OF(values); i++)
        feed((double)i, joules(values[i]));
    assert_steady(0, 100, 1e-9);
    ck_assert_int_eq(total(), 800 * JOULE);
}

START_TEST(a_reset_is_a_gap_unless_power_covers_it)
{
    static const double values[] = {5000, 5100, 30, 130, 230};

    for (size_t i = 0; i < COUNT_OF(values); i++)
        feed((double)i, _i ? both(values[i], 90) : joules(values[i]));
    ck_assert_int_eq(known(1.5), _i);
    ck_assert_int_eq(integrated(1.5), _i);
    ck_assert(!integrated(2.5));
    ck_assert_int_eq(total(), (300 + 90 * _i) * JOULE);
}

START_TEST(a_cached_table_falls_back_to_power)
{
    for (int second = 0; second <= 10; second++)
        feed(second, stamped(both(8.152136, 300), 3824190.8424));
    ck_assert(counter.integrating);
    ck_assert(integrated(0));
    ck_assert_int_eq(total(), 3000 * JOULE);
}

START_TEST(a_live_counter_is_not_mixed_with_power)
{
    for (int second = 0; second <= 5; second++)
        feed(second, both(187.0 * second / 5, 327.0 / 5));
    for (size_t i = 0; i < energy.count; i++)
        ck_assert(!energy.points[i].integrated);
    ck_assert_int_eq(total(), 187 * JOULE);
}

/* It comes back with what it missed, or goes on from where it stopped. */
START_TEST(a_stale_stretch_counts_once)
{
    for (int second = 0; second <= 20; second++) {
        int shown = second < 5 ? second : second < 12 ? 4 : second - 7 * _i;

        feed(second, both(100 * shown, 100));
    }
    assert_steady(0, 100, 1e-9);
    ck_assert(!integrated(3.5) && integrated(4.5) && integrated(11.5) && !integrated(12.5));
    ck_assert_int_eq(total(), 2000 * JOULE);
}

START_TEST(a_counter_that_slept_leaves_a_gap)
{
    for (int second = 0; second <= 70; second++)
        feed(second, joules(100 * (MIN(second, 5) + MAX(second - 65, 0))));
    ck_assert(known(4.5) && !known(5) && !known(64.5) && known(65));
    ck_assert_int_eq(total(), 1000 * JOULE);
}

START_TEST(a_dead_meter_is_unknown)
{
    const struct reading dead[] = {
        joules(7), both(0, 0), watts(0), watts(-5), watts(NAN), watts(65535), stamped(watts(80), 9),
        {0},
    };

    for (int second = 0; second < 30; second++)
        feed(second, dead[_i]);
    ck_assert_uint_le(energy.count, 1);
}

START_TEST(power_is_not_invented_across_an_outage)
{
    for (int second = 0; second <= 60; second++) {
        if (second <= 10 || second >= 50)
            feed(second, watts(second == 5 ? NAN : 100));
    }
    ck_assert(known(5) && !known(30) && known(50));
    ck_assert_int_eq(total(), 2000 * JOULE);
}

START_TEST(a_counter_bridges_an_outage_though_power_cannot)
{
    feed(0, both(0, 50));
    feed(1, both(100, 50));
    feed(40, both(9e9, 50));
    feed(41, both(4100, 50));
    assert_steady(0, 100, 1e-9);
}

START_TEST(delay_and_offset_are_taken_off)
{
    meter.delay_us = 250 * MILLISECOND;
    meter.offset_w = 30;
    for (int second = 0; second <= 4; second++)
        feed(second, _i ? watts(130) : joules(130 * second));
    assert_steady(0, 100, 1e-9);
    ck_assert_int_eq(series_last(&energy)->at, START + 3750 * MILLISECOND);
}

START_TEST(an_offset_never_makes_the_total_fall)
{
    meter.offset_w = 30;
    feed(0, joules(0));
    feed(1, joules(20));
    ck_assert_int_eq(total(), 0);
    feed(2, joules(70));
    ck_assert_int_eq(total(), 10 * JOULE);
}

/* The first read comes just before an update, when the value is at its oldest. */
START_TEST(a_fast_poll_makes_no_zero_and_no_spike)
{
    for (int ms = 97; ms < 3000; ms += 2) {
        double updated = floor(ms / 100.0) / 10;

        feed(ms / 1e3, stamped(joules(200 * updated), _i ? 1.7e9 + updated : 0));
    }
    assert_steady(0, 200, 0.5);
}

START_TEST(the_rhythm_places_updates_between_coarse_reads)
{
    for (int ms = 0; ms < 20000; ms += 37)
        feed(ms / 1e3, joules(200 * floor(ms / 104.0) * 0.104));
    /* The reads alone would give 187 W or 281 W. */
    assert_steady(40, 200, 10);
    ck_assert_int_lt(llabs(series_last(&energy)->at - START - total() / 200), 5 * MILLISECOND);
}

START_TEST(stamps_survive_a_late_host)
{
    for (int second = 0; second < 20; second++)
        feed(second + (second % 5 == 3 ? 0.8 : 0), stamped(joules(100 * second), 5 + second));
    assert_steady(0, 100, 0.05);
}

START_TEST(stamps_survive_a_clock_that_jumps)
{
    static const double jumps[] = {-4000, -0.9, 3600};

    for (int tick = 0; tick < 100; tick++) {
        double time = tick / 10.0;

        feed(time, stamped(joules(100 * time), 5000 + time + (tick >= 50 ? jumps[_i] : 0)));
    }
    assert_steady(0, 100, 0.05);
}

START_TEST(stamps_follow_a_clock_that_drifts)
{
    static const double rates[] = {1.0001, 0.9999, 1.01, 0.99};

    for (int tick = 0; tick <= 36000; tick++)
        feed(tick / 10.0, stamped(joules(10 * tick), 1 + tick / 10.0 * rates[_i]));
    ck_assert_int_le(series_last(&energy)->at, START + HOUR);
    ck_assert_int_ge(series_last(&energy)->at, START + HOUR - (_i == 3 ? 130 : 1) * MILLISECOND);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_wrap_is_added_at_the_meters_range);
    tcase_add_test(tests, polling_sees_every_wrap_of_a_long_run);
    tcase_add_test(tests, a_silence_that_could_hide_a_wrap_is_a_gap);
    tcase_add_test(tests, time_that_runs_back_adds_nothing);
    tcase_add_test(tests, power_rests_on_the_time_that_passed);
    tcase_add_test(tests, a_counter_bridges_a_stall_and_an_impossible_value);
    tcase_add_loop_test(tests, a_reset_is_a_gap_unless_power_covers_it, 0, 2);
    tcase_add_test(tests, a_cached_table_falls_back_to_power);
    tcase_add_test(tests, a_live_counter_is_not_mixed_with_power);
    tcase_add_loop_test(tests, a_stale_stretch_counts_once, 0, 2);
    tcase_add_test(tests, a_counter_that_slept_leaves_a_gap);
    tcase_add_loop_test(tests, a_dead_meter_is_unknown, 0, 8);
    tcase_add_test(tests, power_is_not_invented_across_an_outage);
    tcase_add_test(tests, a_counter_bridges_an_outage_though_power_cannot);
    tcase_add_loop_test(tests, delay_and_offset_are_taken_off, 0, 2);
    tcase_add_test(tests, an_offset_never_makes_the_total_fall);
    tcase_add_loop_test(tests, a_fast_poll_makes_no_zero_and_no_spike, 0, 2);
    tcase_add_test(tests, the_rhythm_places_updates_between_coarse_reads);
    tcase_add_test(tests, stamps_survive_a_late_host);
    tcase_add_loop_test(tests, stamps_survive_a_clock_that_jumps, 0, 3);
    tcase_add_loop_test(tests, stamps_follow_a_clock_that_drifts, 0, 4);
}
