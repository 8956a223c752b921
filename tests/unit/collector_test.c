/* The collector's parts that keep state: the spool, the inbox, and its questions to Slurm. */
#include "tests/unit/events.h"
#include "tests/unit/support.h"

#include "accounting/collector/inbox.h"
#include "accounting/collector/records.h"
#include "accounting/collector/spool.h"
#include "accounting/ghost/ghosts.h"
#include "accounting/node/job_lookup.h"
#include "common/protocol/wire.h"

#include <glob.h>
#include <limits.h>
#include <sqlite3.h>
#include <sys/stat.h>

static struct errmsg err;
static struct hook_event event;
static struct jobs jobs;

static json_t *parse(const char *text)
{
    return json_loads(text, 0, NULL);
}

START_TEST(the_spool_keeps_records_until_they_are_removed)
{
    struct spool *spool = spool_open(scratch_path("spool"), true, &err);
    int64_t last;

    ck_assert_int_eq(spool_commit(spool, parse("{\"n\":1}"), NULL, parse("[[1],[2],[3]]"), &err),
                     0);
    spool_close(spool);
    spool = spool_open(scratch_path("spool"), true, &err);
    ck_assert_int_eq(jget_int(spool_state(spool, NULL), "n"), 1);
    ck_assert(json_equal(spool_next(spool, 0, 8, &last, &err), parse("[[1],[2]]")));
    ck_assert_int_eq(spool_remove_through(spool, last, &err), 0);
    ck_assert(json_equal(spool_next(spool, 0, 1, &last, &err), parse("[[3]]")));
}

START_TEST(a_damaged_spool_is_set_aside)
{
    glob_t kept;

    write_file("spool/spool.db", "%0200d", 7);
    ck_assert_ptr_nonnull(spool_open(scratch_path("spool"), true, &err));
    ck_assert_int_eq(glob(scratch_path("spool/spool.db.damaged-*"), 0, NULL, &kept), 0);
    globfree(&kept);
}

START_TEST(a_newer_spool_is_left_alone)
{
    sqlite3 *db;

    mkdir(scratch_path("spool"), 0700);
    sqlite3_open(scratch_path("spool/spool.db"), &db);
    sqlite3_exec(db, "PRAGMA user_version = 99", NULL, NULL, NULL);
    sqlite3_close(db);
    ck_assert_ptr_null(spool_open(scratch_path("spool"), true, &err));
    assert_contains(err.text, "from a newer sjoule");
}

static void note_job(void *seen, const struct job_event *taken)
{
    *(int64_t *)seen = *(int64_t *)seen * 10 + taken->identity.job_id;
}

START_TEST(events_are_taken_in_order_and_once_across_a_crash)
{
    const char *run_dir = xstrdup(scratch_path("run"));
    struct inbox first;
    struct inbox second;
    int64_t seen = 0;

    rundir_create(run_dir, &err);
    inbox_open(&first, run_dir, "/nonexistent");
    hook_event_init(&event, "job_end", 2, 1000);
    rundir_post(run_dir, &event, &err);
    hook_event_init(&event, "job_end", 1, 999);
    rundir_post(run_dir, &event, &err);
    inbox_take(&first, note_job, &seen);

    /* The state was committed, and the collector died before it removed the files. */
    hook_event_init(&event, "job_end", 3, 1001);
    rundir_post(run_dir, &event, &err);
    inbox_open(&second, run_dir, "/nonexistent");
    json_object_update(second.taken, first.taken);
    inbox_take(&second, note_job, &seen);
    ck_assert_int_eq(seen, 123);
    inbox_release(&second);
    ck_assert_int_eq(inbox_oldest(&second), NEVER);
}

static struct job *start_job(uint32_t id, int node_index)
{
    const struct meter_info model = {.component = COMPONENT_OTHER, .parent = -1, .estimated = true};

    if (!jobs.ledger)
        jobs_init(&jobs, ledger_create(&model, 1, 0));
    hook_event_init(&event, "job_start", id, SECOND);
    hook_event_put(&event, "boot", boot_id(), 64);
    hook_event_put_int(&event, "part", id);
    hook_event_put_int(&event, "uid", 7);
    hook_event_put_int(&event, "node_index", node_index);
    apply_event(&jobs, &event);
    return jobs_find(&jobs, id);
}

static struct slurm_question *next_question(int64_t now)
{
    static struct slurm_question question;

    return job_lookup_next(&jobs, now, &question) ? &question : NULL;
}

static struct job *answer(struct slurm_question *question, const char *text, int64_t now)
{
    ck_assert_ptr_nonnull(question);
    question->answer = parse(text);
    return job_lookup_answered(&jobs, question, now);
}

START_TEST(only_the_first_two_nodes_ask_slurmctld)
{
    struct job *job = start_job(1, _i);
    struct slurm_question *question = next_question(SECOND);

    ck_assert_int_eq(question != NULL, _i == 0);
    if (question)
        answer(question, "{\"found\":true,\"uid\":7}", SECOND);
    job_end(&jobs, job, 2 * SECOND);
    ck_assert_int_eq(next_question(2 * SECOND) != NULL, _i <= 1);
}

START_TEST(an_answer_from_before_the_end_is_not_the_last)
{
    struct job *job = start_job(1, 0);
    struct slurm_question *question = next_question(SECOND);

    job_end(&jobs, job, 2 * SECOND);
    answer(question, "{\"found\":true,\"uid\":7}", 2 * SECOND);
    ck_assert_ptr_nonnull(next_question(2 * SECOND));
}

START_TEST(a_job_whose_epilog_never_ran_is_found_out)
{
    struct job *job = start_job(1, 5);
    int64_t now = 2 * MINUTE;

    ck_assert_ptr_null(answer(next_question(now), "{\"found\":true,\"uid\":7}", now));
    ck_assert_ptr_null(next_question(now + MINUTE));
    now += HOUR;
    ck_assert_ptr_eq(answer(next_question(now), "{\"found\":false}", now), job);
}

START_TEST(a_crowded_node_gets_records_that_munge_can_carry)
{
    struct record_source source = {.cluster = "c", .node = "n", .stream = 1};
    json_t *records = json_array();
    const json_t *record;
    size_t index;
    size_t count = 0;
    char comment[1025];

    memset(comment, 1, sizeof comment - 1); /* six bytes each in JSON */
    comment[sizeof comment - 1] = '\0';
    for (uint32_t id = 1; id <= 256; id++)
        start_job(id, 0)->facts.comment = comment;
    records_cut(&source, &jobs, records);
    json_array_foreach (records, index, record) {
        ck_assert_uint_le(json_dumpb(record, NULL, 0, JSON_PLAIN), WIRE_BUDGET);
        count += json_array_size(json_object_get(record, "jobs"));
    }
    ck_assert_uint_eq(count, 256);
}

START_TEST(a_job_whose_gpu_draws_the_power_of_a_load_is_not_idle)
{
    static struct node node = {.config = {.idle_gpu_action = "cancel", .idle_gpu_time = MINUTE}};
    static const struct meter_info gpu = {.name = "gpu0", .component = COMPONENT_GPU, .parent = -1};
    struct loop loop = {.node = &node};
    struct job_event start = job_event_new(JOB_START, SECOND);

    node.ledger = ledger_create(&gpu, 1, 0);
    node.ledger->gpu_count = 1;
    loop_open(&loop, &system_clock, (const struct module *const[]){&ghost_module, NULL}, NULL);
    start.boot = (char *)boot_id();
    idset_parse(&start.gpus, "0");
    loop_take_event(&loop, &start);

    struct ghosts *ghosts = loop.jobs.modules.states[0];
    struct ledger_job *job = TAILQ_FIRST(&node.ledger->jobs);

    job->gpus_idle_us = HOUR;
    gpus_add(ghosts, "gpu0")->energy.watch.episodes[ANOMALY_DESYNC].state =
        _i ? EPISODE_OPEN : EPISODE_SETTLING;
    idle_jobs_act(ghosts);
    ck_assert_ptr_null(ghosts->job_run);

    /* Its idle time counts from when that ends. */
    TAILQ_FIRST(&ghosts->gpus)->energy.watch.episodes[ANOMALY_DESYNC].state = EPISODE_NONE;
    job->gpus_idle_us += MINUTE - SECOND;
    idle_jobs_act(ghosts);
    ck_assert_ptr_null(ghosts->job_run);
}

static void start_step(uint32_t job_id, int64_t step, const char *gpus)
{
    hook_event_init(&event, "step_start", job_id, SECOND);
    hook_event_put_int(&event, "step", step);
    hook_event_put(&event, "gpus", gpus, 64);
    apply_event(&jobs, &event);
}

START_TEST(steps_complete_the_prologs_list_of_gpus)
{
    struct job *job = start_job(1, 0);

    idset_parse(&job->held->gpus, "2");
    jobs.ledger->shape = (struct node_shape){.cores = 1, .threads = 1, .sockets = 1, .gpus = 4};
    start_step(1, STEP_BATCH, "0,2");
    start_step(1, 0, "3");
    start_step(1, 1, NULL);
    ck_assert_uint_eq(job->held->gpus.words[0], 1U << 0 | 1U << 2 | 1U << 3);

    /* Where Slurm has no GPUs, the variable is whatever the user made it. */
    jobs.ledger->shape.gpus = 0;
    job = start_job(2, 0);
    start_step(2, STEP_BATCH, "1");
    ck_assert_int_eq(idset_count(&job->held->gpus), 0);
}

START_TEST(slurmctld_tells_a_jobs_shards)
{
    struct job *job = start_job(1, 0);

    idset_parse(&job->held->gpus, "0,1");
    answer(next_question(SECOND), "{\"found\":true,\"uid\":7,\"gpu_parts\":6}", SECOND);
    ck_assert_uint_eq(job->held->gpu_weight, 3);
}

static void recover(void *context, const struct job_event *copy)
{
    jobs_recover(context, copy);
}

static void post_copy(const char *type, uint32_t id, const char *boot, int64_t wall)
{
    char run_dir[PATH_MAX];

    format_into(run_dir, sizeof run_dir, "%s", scratch_path("lost"));
    rundir_create(run_dir, &err);
    hook_event_init(&event, type, id, wall);
    hook_event_put(&event, "boot", boot, 64);
    hook_event_put_int(&event, "wall", wall);
    if (strcmp(type, "job_start") == 0)
        hook_event_put_int(&event, "part", id);
    ck_assert_int_eq(rundir_post_with_copy(run_dir, scratch_path("spool"), &event, &err), 0);
}

START_TEST(jobs_that_a_reboot_took_from_the_inbox_go_on_record_once)
{
    struct record_source source = {.cluster = "c", .node = "n", .stream = 1};
    json_t *records = json_array();
    struct inbox inbox;

    start_job(9, 0);
    jobs_clear(&jobs);
    post_copy("job_start", 1, "the last one", 100);
    post_copy("job_start", 2, "the last one", 150);
    post_copy("job_end", 1, "the last one", 200);
    post_copy("job_start", 3, boot_id(), 300); /* its original is about to come */
    inbox_open(&inbox, xstrdup(scratch_path("run")), xstrdup(scratch_path("spool")));
    for (int i = 0; i < 2; i++) {
        inbox_take_copies(&inbox, recover, &jobs);
        inbox_release(&inbox);
    }
    records_cut(&source, &jobs, records);

    const json_t *items = json_object_get(json_array_get(records, 0), "jobs");

    ck_assert_uint_eq(json_array_size(items), 2);
    ck_assert_int_eq(jget_int(json_array_get(items, 0), "until_us"), 200);
    ck_assert(!jget_bool(json_array_get(items, 0), "lost"));
    ck_assert(!jhas(json_array_get(items, 0), "used"));
    ck_assert(jget_bool(json_array_get(items, 1), "lost"));
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_spool_keeps_records_until_they_are_removed);
    tcase_add_test(tests, a_damaged_spool_is_set_aside);
    tcase_add_test(tests, a_newer_spool_is_left_alone);
    tcase_add_test(tests, events_are_taken_in_order_and_once_across_a_crash);
    tcase_add_loop_test(tests, only_the_first_two_nodes_ask_slurmctld, 0, 3);
    tcase_add_test(tests, an_answer_from_before_the_end_is_not_the_last);
    tcase_add_test(tests, a_job_whose_epilog_never_ran_is_found_out);
    tcase_add_test(tests, a_crowded_node_gets_records_that_munge_can_carry);
    tcase_add_loop_test(tests, a_job_whose_gpu_draws_the_power_of_a_load_is_not_idle, 0, 2);
    tcase_add_test(tests, steps_complete_the_prologs_list_of_gpus);
    tcase_add_test(tests, slurmctld_tells_a_jobs_shards);
    tcase_add_test(tests, jobs_that_a_reboot_took_from_the_inbox_go_on_record_once);
}
