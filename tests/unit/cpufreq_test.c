/* Which CPUs may be steered, what is restored, and what a job may ask. The trees are made up. */
#include "tests/unit/events.h"
#include "tests/unit/support.h"

#include "accounting/dvfs/module.h"
#include "common/file.h"
#include "common/protocol/dvfs_request.h"
#include "controller/actuators/cpufreq.h"
#include "controller/actuators/journal.h"
#include "controller/policy/evidence.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static struct config config;
static struct cpufreq_memory memory;
static struct policy_setup setup;
static struct errmsg err;

static const char *policy_file(int policy, const char *file)
{
    static char path[128];

    format_into(path, sizeof path, "sys/devices/system/cpu/cpufreq/policy%d/%s", policy, file);
    return path;
}

static void add_policy(int policy, const char *cpus, int most_khz, const char *table)
{
    write_file(policy_file(policy, "affected_cpus"), "%s \n", cpus);
    write_file(policy_file(policy, "scaling_min_freq"), "1500000\n");
    write_file(policy_file(policy, "scaling_max_freq"), "%d\n", most_khz);
    if (table)
        write_file(policy_file(policy, "scaling_available_frequencies"), "%s \n", table);
}

static long limit_of(int policy)
{
    char text[32];

    file_read(scratch_path(policy_file(policy, "scaling_max_freq")), text, sizeof text);
    return strtol(text, NULL, 10);
}

static void set_limit(int policy, int khz)
{
    write_file(policy_file(policy, "scaling_max_freq"), "%d\n", khz);
}

static struct limits *take(const char *list)
{
    struct idset cpus;

    config_init(&config, "n1");
    config_set(&config, "SysRoot", scratch_path(""), &err);
    config_set(&config, "RunDir", scratch_path("run"), &err);
    idset_parse(&cpus, list);
    return cpufreq_open(&config, &cpus, &memory, "7", &setup, &err);
}

START_TEST(states_come_from_the_table_with_turbo_as_the_reference)
{
    add_policy(0, "0", _i ? 3300000 : 2401000, "2401000 2400000 2000000 1500000 1200000");
    limits_destroy(take("0"));
    ck_assert_int_eq(setup.state_count, 4);
    ck_assert_int_eq(setup.khz[0], 1500000);
    ck_assert_int_eq(setup.khz[2], 2400000);
    ck_assert_int_eq(setup.khz[3], limit_of(0));
}

START_TEST(a_driver_without_a_table_gets_steps)
{
    add_policy(0, "0", 1850000, NULL);
    limits_destroy(take("0"));
    ck_assert_int_eq(setup.state_count, 5);
    ck_assert_int_eq(setup.khz[3], 1800000);
    ck_assert_int_eq(setup.khz[4], 1850000);
}

START_TEST(only_whole_policies_and_whole_cores_are_taken)
{
    ck_assert_ptr_null(take("0"));
    assert_contains(err.text, "no cpufreq");
    add_policy(0, "0 1", 3000000, NULL);
    add_policy(2, "2", 3000000, NULL);
    write_file("sys/devices/system/cpu/cpu2/topology/thread_siblings_list", "2,3\n");
    ck_assert_ptr_null(take("0"));
    assert_contains(err.text, "share a clock");
    ck_assert_ptr_null(take("2"));
    assert_contains(err.text, "only some threads");

    struct limits *cpufreq = take("0-1");

    ck_assert_int_eq(limits_set(cpufreq, 2000000, &err), 0);
    ck_assert_int_eq(limit_of(0), 2000000);
    ck_assert_int_eq(limit_of(2), 3000000);
    ck_assert_int_eq(limits_restore(cpufreq, &err), 0);
    ck_assert_int_eq(limit_of(0), 3000000);
    ck_assert(!dir_has_files(config.run_dir, "cpufreq"));
    limits_destroy(cpufreq);
}

START_TEST(a_throttled_limit_is_not_taken_for_the_original)
{
    add_policy(0, "0", 3000000, NULL);
    cpufreq_remember(scratch_path(""), &memory);
    add_policy(0, "0", 2200000, NULL);
    ck_assert_ptr_null(take("0"));
    ck_assert_int_eq(errno, EAGAIN);
}

START_TEST(nothing_is_written_without_a_journal)
{
    add_policy(0, "0", 3000000, NULL);
    write_file("run", "not a folder");

    struct limits *cpufreq = take("0");

    ck_assert_int_eq(limits_set(cpufreq, 2000000, &err), -1);
    ck_assert_int_eq(limit_of(0), 3000000);
    limits_destroy(cpufreq);
}

START_TEST(after_a_crash_one_failed_restore_does_not_stop_the_others)
{
    for (int policy = 0; policy < 3; policy++)
        add_policy(policy, (char[]){(char)('0' + policy), 0}, 3000000, NULL);

    struct limits *cpufreq = take("0-2");

    limits_set(cpufreq, 2000000, &err);
    limits_destroy(cpufreq);
    unlink(scratch_path(policy_file(1, "scaling_max_freq")));
    ck_assert_int_eq(journal_restore_all(config.run_dir), 1);
    ck_assert_int_eq(limit_of(0) + limit_of(2), 6000000);

    write_file(policy_file(1, "scaling_max_freq"), "2000000\n");
    ck_assert_int_eq(journal_restore_all(config.run_dir), 0);
    ck_assert_int_eq(limit_of(1), 3000000);
}

START_TEST(another_controllers_setting_is_left_until_it_ends)
{
    add_policy(0, "0", 3000000, NULL);
    add_policy(1, "1", 3000000, NULL);

    struct limits *cpufreq = take("0-1");

    limits_set(cpufreq, 2000000, &err);
    write_file(policy_file(1, "scaling_max_freq"), "1700000\n");
    limits_give_way(cpufreq);
    ck_assert_int_eq(limit_of(0), 3000000);
    ck_assert_int_eq(limit_of(1), 1700000);
    set_limit(1, 2000000); /* what Slurm found, and puts back */
    ck_assert_int_eq(journal_restore(config.run_dir, "7", &err), 0);
    ck_assert_int_eq(limit_of(1), 3000000);
    limits_destroy(cpufreq);
}

START_TEST(a_journal_that_was_restored_under_a_running_job_is_written_again)
{
    add_policy(0, "0", 3000000, NULL);

    struct limits *cpufreq = take("0");

    limits_set(cpufreq, 2000000, &err);
    ck_assert_int_eq(journal_restore(config.run_dir, "7", &err), 0);
    ck_assert_int_eq(limits_set(cpufreq, 1800000, &err), 0);
    limits_destroy(cpufreq);
    ck_assert_int_eq(journal_restore_all(config.run_dir), 0);
    ck_assert_int_eq(limit_of(0), 3000000);
}

START_TEST(a_cap_that_slurm_puts_back_is_lifted_though_the_collector_restarted)
{
    add_policy(0, "0", 3000000, NULL);

    struct limits *cpufreq = take("0");

    limits_set(cpufreq, 2000000, &err);
    write_file("run/jobs/7", "running");
    write_file(policy_file(0, "scaling_max_freq"), "1700000\n");
    limits_give_way(cpufreq);
    limits_destroy(cpufreq);
    ck_assert_int_eq(journal_restore_all(config.run_dir), 0);
    ck_assert_int_eq(limit_of(0), 1700000);

    write_file(policy_file(0, "scaling_max_freq"), "2000000\n");
    unlink(scratch_path("run/jobs/7"));
    ck_assert_int_eq(journal_restore_all(config.run_dir), 0);
    ck_assert_int_eq(limit_of(0), 3000000);
    ck_assert(!dir_has_files(config.run_dir, "cpufreq"));
}

/* Two CPUs of job 7, held at 2 GHz. */
static struct limits *hold_two(void)
{
    add_policy(0, "0", 3000000, NULL);
    add_policy(1, "1", 3000000, NULL);

    struct limits *cpufreq = take("0-1");

    ck_assert_int_eq(limits_set(cpufreq, 2000000, &err), 0);
    return cpufreq;
}

START_TEST(no_way_of_restoring_overrides_a_later_owner)
{
    struct limits *cpufreq = hold_two();
    int theirs = _i % 2 ? 2500000 : 1700000;

    set_limit(1, theirs);
    if (_i / 2 == 0)
        ck_assert_int_eq(limits_restore(cpufreq, &err), 0);
    else if (_i / 2 == 1)
        ck_assert_int_eq(journal_restore(config.run_dir, "7", &err), 0);
    else
        ck_assert_int_eq(journal_restore_all(config.run_dir), 0);
    ck_assert_int_eq(limit_of(0), 3000000);
    ck_assert_int_eq(limit_of(1), theirs);
    ck_assert(!journal_limits_cpus(config.run_dir));
    ck_assert_int_eq(limit_of(1), theirs);
    limits_destroy(cpufreq);
}

START_TEST(a_change_of_frequency_does_not_override_one_either)
{
    struct limits *cpufreq = hold_two();

    set_limit(1, 1700000);
    ck_assert_int_eq(limits_set(cpufreq, 2200000, &err), -1);
    ck_assert_int_eq(errno, EBUSY);
    ck_assert_int_eq(limit_of(1), 1700000);
    limits_destroy(cpufreq);
}

START_TEST(a_cap_that_a_throttle_hid_is_lifted_when_it_shows)
{
    limits_destroy(hold_two());
    set_limit(1, 1500000);
    ck_assert_int_eq(journal_restore(config.run_dir, "7", &err), 0);
    journal_review_masked(config.run_dir);
    ck_assert_int_eq(limit_of(1), 1500000);
    set_limit(1, 2000000);
    journal_review_masked(config.run_dir);
    ck_assert_int_eq(limit_of(1), 3000000);
    ck_assert(!dir_has_files(config.run_dir, "masked"));
}

START_TEST(a_write_that_the_kernel_has_yet_to_apply_is_ours)
{
    struct limits *cpufreq = hold_two();

    ck_assert_int_eq(limits_set(cpufreq, 1800000, &err), 0);
    set_limit(1, 2000000);
    limits_give_way(cpufreq);
    ck_assert_int_eq(limit_of(1), 3000000);
    limits_destroy(cpufreq);
}

static const struct {
    const char *request;
    int khz;
} steps[] = {{"2000000", 2000000},     {"1500000-2000000:OnDemand", 2000000},
             {"Low-Medium", 2000000},  {"Low", 3000000},
             {"Performance", 3000000}, {"High", 3000000},
             {"2600000", 3000000}};

START_TEST(a_step_that_asks_for_our_own_cap_keeps_it_until_it_ends)
{
    static struct hook_event start;

    limits_destroy(hold_two());
    write_file("run/jobs/7", "running");
    hook_event_init(&start, "step_start", 7, SECOND);
    hook_event_put_int(&start, "step", 0);
    hook_event_put_int(&start, "cpu_freq", 1);
    hook_event_put(&start, "cpu_freq_request", steps[_i].request, 64);
    ck_assert_int_eq(rundir_remember(config.run_dir, &start, &err), 0);
    ck_assert_int_eq(journal_restore_all(config.run_dir), 0);
    ck_assert_int_eq(limit_of(0), steps[_i].khz);
    rundir_forget_step(config.run_dir, 7, 0);
    ck_assert_int_eq(journal_restore(config.run_dir, "7", &err), 0);
    ck_assert_int_eq(limit_of(0), 3000000);
}

START_TEST(cores_whose_limits_differ_a_little_each_keep_their_own)
{
    add_policy(0, "0", 3366000, NULL);
    add_policy(1, "1", 3483000, NULL);
    add_policy(2, "2", 2400000, NULL);
    ck_assert_ptr_null(take("0-2"));
    assert_contains(err.text, "very different");

    struct limits *cpufreq = take("0-1");

    ck_assert_int_eq(setup.khz[setup.state_count - 2], 3300000);
    ck_assert_int_eq(limits_set(cpufreq, 3300000, &err), 0);
    ck_assert(limit_of(0) == 3300000 && limit_of(1) == 3300000);
    ck_assert_int_eq(limits_set(cpufreq, setup.khz[setup.state_count - 1], &err), 0);
    ck_assert(limit_of(0) == 3366000 && limit_of(1) == 3483000);
    limits_destroy(cpufreq);
}

START_TEST(a_minimum_at_the_hardware_s_maximum_is_no_floor)
{
    add_policy(0, "0", 3000000, NULL);
    write_file(policy_file(0, "scaling_min_freq"), "3000000\n");
    write_file(policy_file(0, "cpuinfo_min_freq"), "800000\n");
    write_file(policy_file(0, "cpuinfo_max_freq"), "3500000\n");
    ck_assert_ptr_null(take("0"));
    assert_contains(err.text, "scaling_min_freq");
    write_file(policy_file(0, "cpuinfo_max_freq"), "3000000\n");
    limits_destroy(take("0"));
    ck_assert_int_eq(setup.khz[0], 800000);
}

static const struct {
    const char *flag; /* NULL: not given */
    const char *comment;
    const char *partition;
    enum dvfs_mode mode;
    double keep;
} requests[] = {
    {"", NULL, "main", DVFS_ON, 0.98},
    {"95%", NULL, "main", DVFS_ON, 0.95},
    {"0.5", NULL, "main", DVFS_ON, 0.9},
    {"0.5", NULL, "free", DVFS_ON, 0.5},
    {"dry-run", NULL, "main", DVFS_DRY_RUN, 0.98},
    {NULL, "ECHO=1,COLLECT_OVERHEAD=1", "main", DVFS_ON, 0.98},
    {NULL, "NOECHO=1 ECHO=10", "main", DVFS_UNSAID, 0.9},
    {"off", "ECHO=1", "green", DVFS_OFF, 0.98},
    {NULL, NULL, "green", DVFS_ON, 0.99},
};

START_TEST(flag_comment_and_site_decide_in_that_order)
{
    struct dvfs_request request = {0};

    config_init(&config, "n1");
    ck_assert_int_eq(config_set(&config, "DvfsDefault", "green:99%", &err), 0);
    ck_assert_int_eq(config_set(&config, "DvfsLowest", "free:0.5,ALL:0.9", &err), 0);
    ck_assert(!requests[_i].flag || dvfs_parse(requests[_i].flag, &request));
    dvfs_read_comment(requests[_i].comment, &request);
    dvfs_apply_site(&config, requests[_i].partition, &request);
    ck_assert_int_eq(request.mode, requests[_i].mode);
    ck_assert_double_eq_tol(request.keep, requests[_i].keep, 1e-9);
}

START_TEST(a_share_outside_half_to_all_is_refused)
{
    static const char *const bad[] = {"0.49", "1.01", "98", "2%", "0,98", "-0.9", "nan", "0.9x"};
    struct dvfs_request request = {0};

    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_msg(!dvfs_parse(bad[i], &request), "%s", bad[i]);
    ck_assert_int_eq(config_set(&config, "DvfsDefault", "0.98", &err), -1);
}

static struct grid grid_of(uint32_t id, const char *het_job_id)
{
    static const struct meter_info model = {.component = COMPONENT_OTHER, .parent = -1};
    static struct hook_event start;
    static struct jobs jobs;

    if (!jobs.ledger)
        jobs_init(&jobs, ledger_create(&model, 1, 0));
    hook_event_init(&start, "job_start", id, SECOND);
    hook_event_put(&start, "boot", boot_id(), 64);
    hook_event_put_int(&start, "part", id);
    hook_event_put_int(&start, "nnodes", 1);
    hook_event_put(&start, "het_job_id", het_job_id, 16);
    apply_event(&jobs, &start);
    return dvfs_grid(jobs_find(&jobs, id));
}

START_TEST(the_components_of_a_heterogeneous_job_keep_in_step)
{
    struct grid first = grid_of(7, "7");
    struct grid second = grid_of(8, "7");
    struct grid plain = grid_of(9, NULL);

    ck_assert_uint_eq(second.seed, first.seed);
    ck_assert(first.nodes > 1 && second.nodes > 1);
    ck_assert_uint_ne(plain.seed, first.seed);
    ck_assert_int_eq(plain.nodes, 1);
}

START_TEST(restarts_add_time_and_nodes_do_not)
{
    json_t *one = json_loads("{\"lost_s\": 2, \"saved_j\": 5, \"applied\": true,"
                             " \"time_at\": [{\"khz\": 1, \"seconds\": 3}]}",
                             0, NULL);
    json_t *sum = json_object();

    evidence_append(sum, one);
    evidence_append(sum, one);
    evidence_join(sum, one);
    ck_assert_double_eq(jget_number(sum, "lost_s"), 4);
    ck_assert_double_eq(jget_number(sum, "saved_j"), 15);
    ck_assert_double_eq(jget_number(json_array_get(json_object_get(sum, "time_at"), 0), "seconds"),
                        6);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, states_come_from_the_table_with_turbo_as_the_reference, 0, 2);
    tcase_add_test(tests, a_driver_without_a_table_gets_steps);
    tcase_add_test(tests, only_whole_policies_and_whole_cores_are_taken);
    tcase_add_test(tests, a_throttled_limit_is_not_taken_for_the_original);
    tcase_add_test(tests, nothing_is_written_without_a_journal);
    tcase_add_test(tests, after_a_crash_one_failed_restore_does_not_stop_the_others);
    tcase_add_test(tests, another_controllers_setting_is_left_until_it_ends);
    tcase_add_test(tests, a_journal_that_was_restored_under_a_running_job_is_written_again);
    tcase_add_test(tests, a_cap_that_slurm_puts_back_is_lifted_though_the_collector_restarted);
    tcase_add_loop_test(tests, no_way_of_restoring_overrides_a_later_owner, 0, 6);
    tcase_add_test(tests, a_change_of_frequency_does_not_override_one_either);
    tcase_add_test(tests, a_cap_that_a_throttle_hid_is_lifted_when_it_shows);
    tcase_add_test(tests, a_write_that_the_kernel_has_yet_to_apply_is_ours);
    tcase_add_loop_test(tests, a_step_that_asks_for_our_own_cap_keeps_it_until_it_ends, 0,
                        COUNT_OF(steps));
    tcase_add_test(tests, cores_whose_limits_differ_a_little_each_keep_their_own);
    tcase_add_test(tests, a_minimum_at_the_hardware_s_maximum_is_no_floor);
    tcase_add_loop_test(tests, flag_comment_and_site_decide_in_that_order, 0, COUNT_OF(requests));
    tcase_add_test(tests, a_share_outside_half_to_all_is_refused);
    tcase_add_test(tests, the_components_of_a_heterogeneous_job_keep_in_step);
    tcase_add_test(tests, restarts_add_time_and_nodes_do_not);
}
