/* The verdicts of `sjoule doctor --accept`, on records whose truth is known. */
#include "tests/unit/support.h"

#include "accounting/cli/doctor/accept_judge.h"
#include "accounting/sensors/capture/anonymize.h"

#include <math.h>
#include <stdlib.h>

#define PHASE (30 * SECOND)
#define POLL (100 * MILLISECOND)

/* Watts at idle and under load. Zeros leave the counter or the power reading out. */
struct made_meter {
    const char *name;
    const char *measures;
    const char *inside;
    double counted[PHASE_COUNT];
    double read[PHASE_COUNT];
    int64_t range_uj;
    int64_t stops_at, resets_at;
    double swing_w; /* of the power reading, which changes only each third of a phase */
};

static json_t *record;
static json_t *report;

static json_t *window(json_int_t start, double cpu_busy)
{
    return json_pack("{sI sI sI sf}", "start_us", start, "from_us", start + PHASE / 3, "to_us",
                     start + PHASE, "cpu_busy", cpu_busy);
}

static void begin(void)
{
    json_decref(record);
    record = json_pack("{so so s[] sb}", "idle", window(0, 0), "loaded", window(PHASE, 1), "meters",
                       "wants_meters", true);
}

/* Each meter is a back end of its own. */
static json_t *add(struct made_meter made)
{
    json_t *readings = json_array();
    json_t *meter = json_pack("{ss ss ss ss? sI sf so}", "name", made.name, "back_end", made.name,
                              "measures", made.measures, "inside", made.inside, "range_uj",
                              (json_int_t)made.range_uj, "ceiling_w", 2000.0, "readings", readings);
    int64_t uj = 5000000000;

    for (int64_t at = 0; at <= 2 * PHASE; at += POLL) {
        int phase = at > PHASE;
        double watts = made.read[phase] + (at / (PHASE / 3) % 2 ? made.swing_w : -made.swing_w);

        if (!made.stops_at || at < made.stops_at)
            uj += llround(made.counted[phase] * POLL);
        if (made.resets_at && at == made.resets_at)
            uj = 0;
        json_array_append_new(readings,
                              json_pack("[I o o i i]", (json_int_t)at,
                                        made.counted[0] > 0
                                            ? json_integer(made.range_uj ? uj % made.range_uj : uj)
                                            : json_null(),
                                        made.read[0] > 0 ? json_real(watts) : json_null(), 0, 0));
    }
    json_array_append_new(json_object_get(record, "meters"), meter);
    return meter;
}

static const json_t *finding(const char *back_end, const char *name)
{
    const json_t *found, *check;
    size_t i, k;

    json_decref(report);
    report = accept_judge(record);
    json_array_foreach (json_object_get(report, "back_ends"), i, found) {
        json_array_foreach (json_object_get(found, "checks"), k, check) {
            if (jtext_is(found, "name", back_end) && jtext_is(check, "check", name))
                return check;
        }
    }
    return NULL;
}

static void expect(const char *back_end, const char *name, const char *status)
{
    const json_t *check = finding(back_end, name);

    ck_assert_msg(jtext_is(check, "status", status), "%s of %s is %s, not %s: %s", name, back_end,
                  text_or(check, "status", "?"), status, text_or(check, "message", "?"));
}

static const struct {
    double idle_w, loaded_w, swing_w;
    const char *status;
} counters[] = {
    {200, 600, 0, "pass"}, {209, 572, 0, "pass"},   {200, 640, 0, "fail"},
    {185, 600, 0, "fail"}, {0.01, 0.03, 0, "fail"}, {200, 600, 100, "not_checked"},
};

START_TEST(a_counter_is_held_to_its_power_reading)
{
    begin();
    add((struct made_meter){"m",
                            "cpu",
                            NULL,
                            {counters[_i].idle_w, counters[_i].loaded_w},
                            {200, 600},
                            .swing_w = counters[_i].swing_w});
    expect("m", "power", counters[_i].status);
}

START_TEST(a_wrap_is_no_fault_and_a_meter_alone_is_only_partly_checked)
{
    begin();
    add((struct made_meter){"m", "cpu", NULL, {100, 300}, .range_uj = 3000000000});
    expect("m", "readings", "pass");
    expect("m", "comparison", "not_checked");

    const json_t *meter = json_array_get(json_object_get(report, "meters"), 0);

    ck_assert_double_eq(jget_number(json_object_get(meter, "idle"), "counter_w"), 100);
    ck_assert_double_eq(jget_number(json_object_get(meter, "loaded"), "counter_w"), 300);
    ck_assert(jtext_is(json_array_get(json_object_get(report, "back_ends"), 0), "verdict",
                       "partly_checked"));
    ck_assert(jget_bool(report, "ok"));
}

START_TEST(a_power_reading_does_not_hide_a_counter_that_stops_or_is_reset)
{
    static const int64_t stops[] = {1, 55 * SECOND, 0};

    begin();
    add((struct made_meter){"m",
                            "cpu",
                            NULL,
                            {100, 300},
                            {100, 300},
                            .stops_at = stops[_i],
                            .resets_at = stops[_i] ? 0 : 45 * SECOND});
    expect("m", "readings", "fail");
    ck_assert(!jget_bool(report, "ok"));
}

static const struct {
    double node[PHASE_COUNT];
    const char *status;
} wholes[] = {
    {{300, 750}, "pass"},  {{145, 440}, "pass"}, /* within the tolerance */
    {{130, 750}, "fail"},                        /* below its parts */
    {{500, 650}, "fail"},                        /* misses half of what they add */
    {{300, 1300}, "fail"},                       /* or they miss most of what it does */
};

START_TEST(parts_are_held_to_the_meter_around_them)
{
    begin();
    add((struct made_meter){"bmc", "node", .read = {wholes[_i].node[0], wholes[_i].node[1]}});
    add((struct made_meter){"package", "cpu", "bmc", {120, 400}});
    add((struct made_meter){"dram", "memory", "bmc", {30, 50}});
    expect("bmc", "nesting", wholes[_i].status);
    expect("package", "nesting", wholes[_i].status);
}

START_TEST(a_module_may_rise_without_its_socket)
{
    begin();
    add((struct made_meter){"module", "gpu", NULL, {150, 900}});
    add((struct made_meter){"grace", "cpu", "module", .read = {55, 150}});
    expect("module", "nesting", "pass");
}

START_TEST(a_configured_offset_comes_off_the_counter_and_the_reading)
{
    begin();
    add((struct made_meter){"node", "node", NULL, {150, 450}});

    json_t *part = add((struct made_meter){"m", "cpu", "node", {200, 500}, {200, 500}});

    expect("m", "nesting", "fail");
    jset_int(part, "offset_w", 100);
    expect("m", "nesting", "pass");
    expect("m", "power", "pass");
}

START_TEST(a_flat_meter_fails_only_if_its_device_was_loaded)
{
    begin();
    add((struct made_meter){"cpu", "cpu", .read = {100, 101}});

    json_t *gpu = add((struct made_meter){"gpu", "gpu", .read = {70, 70}});

    expect("cpu", "load", "fail");
    expect("gpu", "load", "not_checked");
    json_object_set_new(record, "idle", window(0, 0.9));
    jset_int(gpu, "idle_gpu_busy", 0);
    jset_int(gpu, "loaded_gpu_busy", 1);
    expect("cpu", "load", "not_checked");
    expect("gpu", "load", "fail");
}

START_TEST(a_gpu_that_tells_no_activity_needs_a_command_to_count_as_loaded)
{
    begin();
    add((struct made_meter){"gpu", "gpu", NULL, {150, 300}});
    expect("gpu", "load", "not_checked");
    jset_bool(record, "command", true);
    expect("gpu", "load", "pass");
}

START_TEST(a_slow_meter_is_not_judged_by_a_short_test)
{
    begin();
    jset_int(add((struct made_meter){"acpi", "node", .read = {100, 100}}), "update_us",
             30 * SECOND);
    expect("acpi", "readings", "not_checked");
    ck_assert_ptr_null(finding("acpi", "load"));
    ck_assert(!jget_bool(report, "ok"));
}

static const struct {
    double limit, low, high, took_ms;
    const char *obeys, *timing;
} clocks[] = {
    {2000, 2000, 3000, 12, "pass", "pass"}, {2000, 1900, 2900, 80, "pass", "fail"},
    {2000, 3000, 3000, 0, "fail", NULL},    {2000, 1200, 3000, 0, "fail", NULL},
    {2000, 2000, 2000, 0, "fail", NULL},    {2900, 2900, 3000, 0, "not_checked", NULL},
};

START_TEST(a_clock_must_follow_its_limit_in_time)
{
    json_t *changes = json_array();
    double old = 3000;
    char wanted[64];

    begin();
    for (int i = 0; i < 6; i++) {
        double new = i % 2 ? clocks[_i].high : clocks[_i].low;
        double took_ms = i == 2 ? 240 : clocks[_i].took_ms; /* one stall does not decide */

        json_array_append_new(changes,
                              json_pack("{si sf sf}", "early_us", 250000, "early_mhz",
                                        new + (old - new) * took_ms / 250, "late_mhz", new));
        old = new;
    }
    json_object_set_new(record, "clock",
                        json_pack("{si sf so}", "full_mhz", 3000, "limit_mhz", clocks[_i].limit,
                                  "changes", changes));
    expect("cpufreq", "limit", clocks[_i].obeys);
    if (!clocks[_i].timing) {
        ck_assert_ptr_null(finding("cpufreq", "timing"));
        return;
    }
    expect("cpufreq", "timing", clocks[_i].timing);
    format_into(wanted, sizeof wanted, "%.0f ms down and %.0f ms up", clocks[_i].took_ms,
                clocks[_i].took_ms);
    assert_contains(text_or(finding("cpufreq", "timing"), "message", "?"), wanted);
}

static const struct {
    double alone, beside;
    const char *status;
} shares[] = {{1, 0.25, "pass"}, {1, 0, "fail"}, {1, 0.05, "fail"}, {0, 0, "not_checked"}};

START_TEST(the_user_s_worst_event_decides)
{
    begin();
    json_object_set_new(record, "perf",
                        json_pack("{sb s[{sf sf} {sf sf} {sn sn}]}", "wanted", true, "events",
                                  "alone", shares[_i].alone, "beside", 1.0, "alone",
                                  shares[_i].alone, "beside", shares[_i].beside, "alone",
                                  "beside"));
    expect("pmu", "perf_stat", shares[_i].status);
    expect("pmu", "counters", "fail");
}

START_TEST(a_record_with_nothing_usable_never_passes)
{
    static const char *const records[] = {
        "{}",
        "{\"wants_meters\": true}",
        "{\"meters\": [1, {\"inside\": \"?\", \"readings\": [[], 7, [9e99, -1, 1e308]]}],"
        " \"unused\": [null], \"clock\": {\"changes\": [3]}, \"perf\": {\"wanted\": true}}",
        "{\"idle\": {\"to_us\": 9223372036854775807}, \"meters\": [{\"delay_us\": -1,"
        " \"readings\": [[5, 1, null, 0, 9223372036854775807], [-9223372036854775807, -1]]}]}",
    };

    record = json_loads(records[_i], 0, NULL);
    ck_assert_ptr_nonnull(record);
    report = accept_judge(record);
    ck_assert(!jget_bool(report, "ok"));
    ck_assert_int_eq(jget_int(json_object_get(report, "totals"), "pass"), 0);
}

START_TEST(only_the_kernel_s_paths_stay_in_a_message)
{
    char text[] = "/home/J Doe/lib.so: no such file\n"
                  "cannot write /dev/shm/n7/sys/a: I/O error; /sys/class/x does not answer";

    anonymize_paths(text);
    ck_assert_str_eq(text,
                     "?: no such file\ncannot write ?: I/O error; /sys/class/x does not answer");
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_counter_is_held_to_its_power_reading, 0, COUNT_OF(counters));
    tcase_add_test(tests, a_wrap_is_no_fault_and_a_meter_alone_is_only_partly_checked);
    tcase_add_loop_test(tests, a_power_reading_does_not_hide_a_counter_that_stops_or_is_reset, 0,
                        3);
    tcase_add_loop_test(tests, parts_are_held_to_the_meter_around_them, 0, COUNT_OF(wholes));
    tcase_add_test(tests, a_module_may_rise_without_its_socket);
    tcase_add_test(tests, a_configured_offset_comes_off_the_counter_and_the_reading);
    tcase_add_test(tests, a_flat_meter_fails_only_if_its_device_was_loaded);
    tcase_add_test(tests, a_gpu_that_tells_no_activity_needs_a_command_to_count_as_loaded);
    tcase_add_test(tests, a_slow_meter_is_not_judged_by_a_short_test);
    tcase_add_loop_test(tests, a_clock_must_follow_its_limit_in_time, 0, COUNT_OF(clocks));
    tcase_add_loop_test(tests, the_user_s_worst_event_decides, 0, COUNT_OF(shares));
    tcase_add_loop_test(tests, a_record_with_nothing_usable_never_passes, 0, 4);
    tcase_add_test(tests, only_the_kernel_s_paths_stay_in_a_message);
}
