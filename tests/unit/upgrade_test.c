/* The spools and the journal of tests/released/1, whose collectors were killed under a job with
 * frequency control and under a capped ghost. The meters that follow them are simulated. */
#include "tests/unit/simulated_collector.h"

#include "common/file.h"
#include "controller/actuators/journal.h"

#include <limits.h>
#include <stdlib.h>

static json_t *old_state;
static int64_t old_records;

/* Returns a released file's text, as if its node had been in the scratch folder. */
static const char *released(const char *name)
{
    static char text[65536];
    char path[PATH_MAX];

    format_into(path, sizeof path, "%s/1/%s", getenv("SJOULE_RELEASED"), name);
    ck_assert_int_gt(file_read(path, text, sizeof text / 2), 0);
    for (char *at; (at = strstr(text, "@ROOT@"));) {
        char *rest = xstrdup(at + strlen("@ROOT@"));

        format_into(at, sizeof text - (size_t)(at - text), "%s%s", machine_config()->sys_root,
                    rest);
        free(rest);
    }
    return text;
}

static json_t *member(json_t *object, const char *path)
{
    char *copy = xstrdup(path);

    for (const char *key = strtok(copy, "/"); key; key = strtok(NULL, "/"))
        object = json_is_array(object) ? json_array_get(object, strtoul(key, NULL, 10))
                                       : json_object_get(object, key);
    ck_assert_msg(object, "there is no %s", path);
    free(copy);
    return object;
}

static int64_t old_number(const char *path)
{
    return json_integer_value(member(old_state, path));
}

/* The clock goes on from two seconds after the last sample. */
static void load_spool(const char *node_name, bool same_boot)
{
    struct errmsg err;
    char text[256];

    prepare_collector();
    format_into(machine_config()->node, sizeof machine_config()->node, "%s", node_name);
    format_into(text, sizeof text, "spool-%s.sql", node_name);
    ck_assert_int_eq(sqlite3_exec(spool_db(), released(text), NULL, NULL, NULL), SQLITE_OK);
    format_into(text, sizeof text,
                "UPDATE state SET body = replace(body, json_extract(body, '$.boot'), '%s')",
                same_boot ? boot_id() : "another");
    ck_assert_int_eq(sqlite3_exec(spool_db(), text, NULL, NULL, NULL), SQLITE_OK);

    struct spool *spool = spool_open(machine_config()->spool_dir, false, &err);

    old_state = spool_state(spool, NULL);
    spool_close(spool);
    old_records = spool_number("SELECT max(id) FROM records");
    simulated_now = old_number("jobs/probed_at") + 2 * SECOND;
    simulated_wall_offset = old_number("wall_offset");
}

/* The sum of a figure over the items of a list, in the records that today's collector has cut. */
static int64_t new_sum(const char *list, const char *figure)
{
    return spool_number(
        "SELECT sum(json_extract(value, '$.%s')) FROM records, json_each(body, '$.%s') "
        "WHERE records.id > %lld",
        figure, list, (long long)old_records);
}

/* Every value that the old state has is in the new one. Zeros and empty lists say nothing. */
/* NOLINTNEXTLINE(misc-no-recursion): it walks a tree */
static void assert_kept(json_t *was, json_t *is, const char *path)
{
    char deeper[512];
    const char *key;
    json_t *value;
    size_t index;

    json_object_foreach (was, key, value) {
        format_into(deeper, sizeof deeper, "%s/%s", path, key);
        /* The lowest power limit is now read from the GPU when it is needed. */
        if (strcmp(key, "least_mw") != 0)
            assert_kept(value, json_object_get(is, key), deeper);
    }
    json_array_foreach (was, index, value) {
        format_into(deeper, sizeof deeper, "%s/%zu", path, index);
        assert_kept(value, json_array_get(is, index), deeper);
    }
    if (json_is_true(was) || json_string_length(was) > 0 || json_number_value(was) != 0)
        ck_assert_msg(json_equal(was, is), "%s is not kept", path);
}

static int64_t package_uj;

static void draw_150_w(int64_t passed)
{
    package_uj += 150 * passed;
    put_zone("intel-rapl:0", "package-0", (unsigned long long)package_uj);
}

static void open_cpu_node(bool same_boot)
{
    load_spool("n2", same_boot);
    package_uj = old_number("ledger/meters/package-0/counter/1");
    draw_150_w(2 * SECOND);
    open_collector();
}

static void draw_ghost(int64_t passed)
{
    for (int i = 0; i < 4; i++)
        nvml()->gpus[i].millijoules += (unsigned long long)((i == 3 ? 120 : 70) * passed / 1000);
}

static void open_gpu_node(void)
{
    load_spool("n1", true);
    put_zone("intel-rapl:0", "package-0", 1);
    put_zone("intel-rapl:0:0", "dram", 1);
    put_zone("intel-rapl:1", "package-1", 1);
    put_zone("intel-rapl:1:0", "dram", 1);
    for (unsigned i = 0; i < 4; i++) {
        struct mock_device *gpu = add_nvidia("NVIDIA H100 80GB HBM3", (i + 1) % 4);

        format_into(gpu->uuid, sizeof gpu->uuid, "GPU-5e0%u0000-0000-4000-8000-000000000000", i);
        gpu->limit_mw = i == 3 ? 200000 : 700000;
    }
    open_collector();
}

START_TEST(the_saved_state_opens_whole)
{
    if (_i)
        open_gpu_node();
    else
        open_cpu_node(true);
    ck_assert(state_commit(&collector));
    ck_assert_int_eq(spool_number("SELECT max(id) FROM records"), old_records);
    ck_assert_int_eq(logged("damaged"), 0);
    assert_kept(old_state, spool_state(collector.spool, NULL), "");
}

START_TEST(a_job_runs_on_with_its_energy_its_phase_and_its_evidence)
{
    open_cpu_node(true);

    int64_t closed = old_number("ledger/closed");
    int64_t end = simulated_now + 10 * SECOND;
    const json_t *points = member(old_state, "ledger/meters/package-0/energy");
    size_t last = json_array_size(points) - 3; /* a time, a value and flags */

    /* The job has the whole node: what the old collector had read and not booked, and all since. */
    int64_t unbooked_uj =
        jat_int(points, last + 1) - old_number("ledger/meters/package-0/booked_uj");
    int64_t wanted_uj = unbooked_uj + 150 * (end - jat_int(points, last));

    run_for(10 * SECOND, draw_150_w);
    post_event(new_event("job_end", 3));
    run_for(5 * SECOND, draw_150_w);

    ck_assert_int_eq(new_sum("jobs", "ended"), 1);
    ck_assert_int_eq(new_sum("jobs", "used.covered_us"), end - closed);
    /* The old counter's last update is dated within a tenth of a second. */
    ck_assert_double_eq_tol((double)new_sum("jobs", "used.cpu_uj"), (double)wanted_uj, 15e6);
    ck_assert_int_eq(new_sum("steps", "used.cpu_uj"), new_sum("jobs", "used.cpu_uj"));
    ck_assert_int_eq(new_sum("phases", "used.cpu_uj"), new_sum("jobs", "used.cpu_uj"));
    ck_assert_int_eq(
        spool_number(
            "SELECT count(*) FROM records, json_each(body, '$.phases') WHERE records.id > %lld "
            "AND json_extract(value, '$.used.cpu_uj') > 0 AND json_extract(value, '$.name') <> "
            "'solve'",
            (long long)old_records),
        0);
    ck_assert_int_eq(spool_number("SELECT count(*) FROM records, json_each(body, '$.jobs') WHERE "
                                  "json_extract(value, '$.ended') "
                                  "AND json_extract(value, '$.part') = %lld AND "
                                  "json_extract(value, '$.facts.tag') = 'kept'",
                                  (long long)old_number("jobs/all/0/identity/part")),
                     1);
    ck_assert_int_eq(
        spool_number(
            "SELECT min(json_extract(value, '$.saved_j')) FROM records, json_each(body, '$.dvfs') "
            "WHERE records.id > %lld",
            (long long)old_records),
        (int64_t)json_number_value(member(old_state, "jobs/all/0/steering/evidence/saved_j")));
    ck_assert_int_eq(new_sum("profiles", "whole"), 1);
}

START_TEST(after_a_reboot_the_job_ends_where_its_readings_do)
{
    open_cpu_node(false);
    run_for(2 * SECOND, draw_150_w);
    ck_assert_int_eq(new_sum("jobs", "lost"), 1);
    ck_assert_int_gt(new_sum("jobs", "used.cpu_uj"), 0);
    ck_assert_int_eq(new_sum("jobs", "until_us"),
                     old_number("jobs/probed_at") + old_number("jobs/all/0/wall_offset"));
}

START_TEST(a_ghost_stays_one_episode_and_its_cap_is_lifted_for_the_next_job)
{
    open_gpu_node();
    run_for(90 * SECOND, draw_ghost);
    ck_assert_int_eq(nvml()->gpus[3].limit_mw, 200000);

    struct hook_event *start = new_event("job_start", 9);

    hook_event_put(start, "gpus", "0-3", 8);
    post_event(start);
    while (nvml()->gpus[3].limit_mw != 700000)
        run_for(SECOND, draw_ghost);
    run_for(MINUTE, draw_ghost);
    ck_assert_int_eq(spool_number("SELECT count(DISTINCT json_extract(value, '$.id')) FROM "
                                  "records, json_each(body, '$.episodes')"),
                     1);
    ck_assert_int_eq(
        spool_number(
            "SELECT json_extract(value, '$.job_id') FROM records, json_each(body, '$.episodes') "
            "ORDER BY json_extract(value, '$.until_us') DESC"),
        2);
}

START_TEST(the_journal_is_restored)
{
    static const char *const limits[] = {"sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq",
                                         "sys/devices/system/cpu/cpufreq/policy1/scaling_max_freq"};
    char text[32];

    prepare_collector();
    write_file("run/cpufreq/3", "%s", released("journal-n2"));
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        write_file(limits[i], "2000000\n");
    ck_assert_int_eq(journal_restore_all(machine_config()->run_dir), 0);
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        file_read(scratch_path(limits[i]), text, sizeof text);
        ck_assert_str_eq(text, "3500000\n");
    }
    ck_assert(!journal_exists(machine_config()->run_dir, "3"));
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_saved_state_opens_whole, 0, 2);
    tcase_add_test(tests, a_job_runs_on_with_its_energy_its_phase_and_its_evidence);
    tcase_add_test(tests, after_a_reboot_the_job_ends_where_its_readings_do);
    tcase_add_test(tests, a_ghost_stays_one_episode_and_its_cap_is_lifted_for_the_next_job);
    tcase_add_test(tests, the_journal_is_restored);
}
