/* When the collector takes its turns and commits, and what its modules are told. */
#include "tests/unit/simulated_collector.h"

#include "accounting/node/measure.h"
#include "common/file.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void start(const char *sample_interval, const char *checkpoint_interval)
{
    configure("Sensors", "none");
    configure("SampleInterval", sample_interval);
    configure("CheckpointInterval", checkpoint_interval);
    prepare_collector();
    open_collector();
    run_for(2 * SECOND, NULL);
}

START_TEST(a_checkpoint_does_not_wait_for_the_next_sample)
{
    start("30s", "3s");
    ck_assert_int_le(take_turn(), simulated_now + 3 * SECOND);
}

START_TEST(a_second_question_to_slurmctld_does_not_wait_for_the_next_sample)
{
    start("30s", "1m");
    post_event(new_event("job_start", 1));
    run_for(SECOND / 2, NULL);

    const struct job *job = jobs_find(&collector.loop.jobs, 1);

    while (job->failed_asks == 0) {
        sleep_us(MILLISECOND);
        take_turn();
    }
    ck_assert_int_le(take_turn(), simulated_now + SECOND);
}

START_TEST(a_burst_of_events_is_committed_together)
{
    int commits = 0;

    start("1s", "1m");
    for (uint32_t id = 1; id <= 200; id++) {
        int64_t version = spool_number("PRAGMA data_version");

        post_event(new_event("job_start", id));
        run_for(MILLISECOND, NULL);
        commits += spool_number("PRAGMA data_version") != version;
    }
    ck_assert_int_le(commits, 3);
    run_for(SECOND / 5, NULL);
    ck_assert(!dir_has_files(machine_config()->run_dir, "inbox"));

    const json_t *saved = json_object_get(spool_state(collector.spool, NULL), "jobs");

    ck_assert_uint_eq(json_array_size(json_object_get(saved, "all")), 200);
}

START_TEST(a_jobs_events_neither_save_nor_report_its_neighbours)
{
    start("1s", "1m");
    for (uint32_t id = 1; id <= 20; id++) {
        struct hook_event *event = new_event("job_start", id);

        hook_event_put_int(event, "node_index", 2); /* so that it asks slurmctld nothing */
        post_event(event);
        run_for(MILLISECOND, NULL);
    }
    run_for(65 * SECOND, NULL);

    int64_t last = spool_number("SELECT max(id) FROM records");

    post_event(new_event("job_end", 7));
    run_for(10 * SECOND, NULL);
    ck_assert_int_eq(
        spool_number("SELECT json_group_array(json_extract(value, '$.job_id')) = '[7]' "
                     "FROM records, json_each(body, '$.jobs') WHERE records.id > %lld",
                     (long long)last),
        1);
    ck_assert_int_eq(spool_number("SELECT group_concat(part) = '-1,7' FROM changes"), 1);
    run_for(MINUTE, NULL);
    ck_assert_int_eq(spool_number("SELECT count(*) FROM changes"), 0);
}

/* The lock is held on this thread, so a turn that waited for it could only fail. */
START_TEST(sampling_goes_on_while_another_handle_writes_the_spool)
{
    start("1s", "1m");
    ck_assert_int_eq(sqlite3_exec(spool_db(), "BEGIN IMMEDIATE", NULL, NULL, NULL), SQLITE_OK);
    post_event(new_event("job_start", 1));
    run_for(SECOND, NULL);
    ck_assert_int_ge(collector.loop.sampled_at, simulated_now - SECOND);
    ck_assert(dir_has_files(machine_config()->run_dir, "inbox"));
    ck_assert_int_eq(logged("writing the spool"), 0);
    run_for(2 * SECOND, NULL);
    ck_assert_int_eq(logged("writing the spool"), 1);

    sqlite3_exec(spool_db(), "COMMIT", NULL, NULL, NULL);
    run_for(3 * SECOND, NULL);
    ck_assert(!dir_has_files(machine_config()->run_dir, "inbox"));
    ck_assert_int_eq(spool_number("SELECT count(*) FROM records, json_each(body, '$.jobs')"), 1);
}

START_TEST(a_live_a_replayed_and_a_recovered_start_all_name_the_node)
{
    struct hook_event *event = new_event("job_start", 1);
    struct errmsg err;

    configure("Sensors", "none");
    prepare_collector();
    hook_event_put(event, "node", "slurm-name", 64);
    hook_event_put(event, "cluster", "slurm-cluster", 64);
    if (_i == 0) {
        post_event(event);
    } else if (_i == 1) {
        ck_assert_int_eq(rundir_remember(machine_config()->run_dir, event, &err), 0);
    } else {
        *(char *)hook_event_get(event, "boot") = 'X';
        mkdir(scratch_path("spool/inbox"), 0700);
        ck_assert_int_eq(rundir_post(machine_config()->spool_dir, event, &err), 0);
    }
    simulated_now += MINUTE;
    open_collector();
    run_for(2 * MINUTE, NULL);
    ck_assert_int_gt(spool_number("SELECT count(*) FROM records, json_each(body, '$.jobs')"), 0);
    ck_assert_int_eq(
        spool_number(
            "SELECT count(*) FROM records WHERE json_extract(body, '$.node') <> 'slurm-name' "
            "OR json_extract(body, '$.cluster') <> 'slurm-cluster'"),
        0);
}

/* A feature that the node has never heard of: it lists the kinds of each job's events. */
static int own_slot;

static void *open_listing(struct loop *loop, int slot, const json_t *saved)
{
    (void)saved;
    own_slot = slot;
    return loop;
}

static void *open_job(void *state, struct job *job, const json_t *saved)
{
    (void)state;
    (void)saved;
    ck_assert_int_eq(job->identity.job_id, getpid());
    return json_array();
}

static void note_event(void *state, const struct job_event *event, struct job *job,
                       struct step *step)
{
    (void)state;
    (void)step;
    ck_assert_int_eq(event->identity.job_id, getpid());
    json_array_append_new(job->module_data[own_slot], json_integer(event->kind));
}

static void record_job(void *state, struct job *job, json_t *lists)
{
    (void)state;
    json_object_set_new(lists, "kinds", job->module_data[own_slot]);
}

START_TEST(a_new_module_runs_in_a_commands_loop_unless_it_needs_the_server)
{
    const struct module listing = {.needs_server = _i,
                                   .open = open_listing,
                                   .open_job = open_job,
                                   .event = note_event,
                                   .record_job = record_job};
    json_t *kinds = json_pack("[iii]", JOB_START, STEP_START, JOB_END);
    json_t *lists = json_object();
    struct measure measure;
    struct tally used;

    configure("Sensors", "none");
    open_machine();
    measure_start(&measure, node, (const struct module *const[]){&listing, NULL}, 0, NULL);
    measure_end(&measure, &used, lists);
    ck_assert_int_eq(json_equal(json_object_get(lists, "kinds"), kinds), !_i);
    ck_assert_int_gt(used.span_us, 0);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_checkpoint_does_not_wait_for_the_next_sample);
    tcase_add_test(tests, a_second_question_to_slurmctld_does_not_wait_for_the_next_sample);
    tcase_add_test(tests, a_burst_of_events_is_committed_together);
    tcase_add_test(tests, a_jobs_events_neither_save_nor_report_its_neighbours);
    tcase_add_test(tests, sampling_goes_on_while_another_handle_writes_the_spool);
    tcase_add_loop_test(tests, a_live_a_replayed_and_a_recovered_start_all_name_the_node, 0, 3);
    tcase_add_loop_test(tests, a_new_module_runs_in_a_commands_loop_unless_it_needs_the_server, 0,
                        2);
}
