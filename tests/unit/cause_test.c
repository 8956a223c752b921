/* Which job a ghost is blamed on. Times are in seconds, and the settle time is a minute. */
#include "tests/unit/support.h"

#include "accounting/ghost/cause.h"

#define NOBODY ABSENT

enum { ANN = 1001, BOB = 1002 };

static struct gpu_history gpu;
static struct gpu_watch watch = {.settle = MINUTE, .floors_w = {[FLOOR_CONFIGURED] = 70}};

static void held(int64_t job_id, int64_t uid, int64_t from, int64_t until)
{
    cause_note_tenant(&gpu,
                      &(struct tenant){{job_id + 500, job_id}, uid, from * SECOND, until * SECOND});
}

static json_t *clocks(int mhz)
{
    return json_pack("{si si si}", "processes", 0, "sm_mhz", mhz, "sm_max_mhz", 1980);
}

static json_t *process(int uid, int64_t born)
{
    return json_pack("{si si si sI}", "processes", 1, "pid", 77, "uid", uid, "born",
                     (json_int_t)born * SECOND);
}

/* Nothing that decides the blame may be lost when the collector restarts. */
static void restart(void)
{
    json_t *saved = gpu_history_save(&gpu);

    gpu_history_restore(&gpu, saved);
    json_decref(saved);
}

static void inspect(int64_t at, json_t *members)
{
    struct gpu_inspection found = gpu_inspection_empty();

    restart();
    struct_load(gpu_inspection_members, &found, members);
    cause_note_inspection(&gpu, &found, at * SECOND, MINUTE);
    json_decref(members);
}

/* For a ghost that begins then and lasts the settle time. */
static int64_t blamed(int64_t start)
{
    struct episode *episode = &watch.episodes[ANOMALY_GHOST];

    restart();
    *episode = (struct episode){
        .start = start * SECOND, .left_by = start * SECOND, .until = start * SECOND + MINUTE};

    struct blamed_job job = cause_found(&gpu) ? blame_by_cause(&gpu, episode, MINUTE)
                                              : blame_by_time(&gpu, &watch, ANOMALY_GHOST);

    ck_assert_int_eq(job.part, job.job_id == ABSENT ? ABSENT : job.job_id + 500);
    return job.job_id;
}

/* A ghost that has been blamed on this job lasts until the next one takes the GPU. */
static void interrupt(int64_t job_id, const char *cause, int64_t at)
{
    struct episode *episode = &watch.episodes[ANOMALY_GHOST];

    episode->until = at * SECOND;
    episode->state = EPISODE_ENDED;
    episode->ending = ENDED_BY_JOB;
    cause_note_ghost(&gpu, &watch, (struct blamed_job){job_id + 500, job_id}, cause_by_name(cause));
    episode_clear(episode);
}

START_TEST(without_a_cause_it_is_the_job_just_before)
{
    held(1, ANN, 100, 200);
    held(2, BOB, 200, 300);
    held(3, ANN, 360, 370); /* it takes the GPU while the ledger is still at the ghost */
    ck_assert_int_eq(blamed(300), 2);
    ck_assert_int_eq(blamed(431), NOBODY);
}

START_TEST(a_process_belongs_to_the_job_that_it_began_in)
{
    held(1, ANN, 100, 200);
    held(2, ANN, 200, 300);
    inspect(300, process(ANN, _i ? 250 : 150));
    ck_assert_int_eq(blamed(300), _i ? 2 : 1);
    ck_assert_int_eq(blamed(5000), _i ? 2 : 1);
}

START_TEST(a_process_keeps_its_job_through_many_later_ones)
{
    held(1, ANN, 100, 200);
    inspect(200, process(ANN, 150));
    for (int job = 2; job < 100; job++)
        held(job, ANN, 199 + job, 200 + job);
    inspect(299, process(ANN, 150));
    ck_assert_int_eq(blamed(299), 1);
    ck_assert_uint_lt(gpu.tenant_count, 20);

    inspect(400, process(ANN, 390)); /* another, with the same pid */
    ck_assert_int_eq(blamed(400), NOBODY);
}

START_TEST(a_process_is_no_job_of_another_user)
{
    held(1, ANN, 100, 200);
    held(2, BOB, 110, 210); /* on another MIG instance */
    inspect(210, process(ANN, 150));
    ck_assert_int_eq(blamed(210), 1);
    inspect(220, process(0, 160));
    ck_assert_int_eq(blamed(210), NOBODY);
}

START_TEST(a_process_from_before_the_job_is_not_its)
{
    held(1, ANN, 100, 200);
    inspect(200, process(ANN, 50));
    ck_assert_int_eq(blamed(200), NOBODY);
}

START_TEST(clocks_that_never_fell_are_the_last_jobs_however_late_the_ghost)
{
    held(1, ANN, 100, 200);
    inspect(200, clocks(345));
    held(2, BOB, 300, 400);
    for (int at = 400; at < 900; at += 10)
        inspect(at, clocks(1980));
    ck_assert_int_eq(blamed(800), 2);

    held(3, ANN, 900, 1000);
    inspect(1000, clocks(1980));
    ck_assert_int_eq(blamed(1000), 2);
}

START_TEST(clocks_locked_long_after_a_job_are_not_its)
{
    held(1, ANN, 100, 200);
    for (int at = 200; at < 900; at += 10)
        inspect(at, clocks(at == 200 || at > 800 ? 1980 : 345));
    ck_assert_int_eq(blamed(805), NOBODY);
}

START_TEST(clocks_stay_their_jobs_though_a_later_process_hides_them)
{
    held(1, ANN, 100, 200);
    inspect(200, clocks(1980));
    ck_assert_int_eq(blamed(200), 1);
    held(2, BOB, 300, 400);
    inspect(400, process(BOB, 310)); /* it is slow to exit */
    inspect(410, clocks(1980));
    ck_assert_int_eq(blamed(400), 1);
}

START_TEST(clocks_that_show_when_a_process_has_gone_are_not_the_next_jobs)
{
    held(1, ANN, 100, 200);
    inspect(200, process(ANN, 150));
    ck_assert_int_eq(blamed(200), 1);
    inspect(300, process(ANN, 150));
    inspect(310, clocks(1980));
    if (!_i) /* until then, they could still be falling */
        inspect(320, clocks(1980));
    interrupt(1, "process", 320);
    held(2, BOB, 400, 500);
    inspect(500, clocks(1980));
    ck_assert_int_eq(blamed(500), _i ? NOBODY : 1);
}

START_TEST(clocks_that_are_high_at_a_jobs_end_are_not_the_next_jobs)
{
    held(1, ANN, 100, 200);
    inspect(200, clocks(1980));
    held(2, BOB, 201, 209);
    for (int at = 202; at < 210; at++)
        inspect(at, clocks(_i && at == 203 ? 345 : 1980));
    ck_assert_int_eq(cause_known_since(&gpu), (_i ? 204 : 200) * SECOND);
    ck_assert_int_eq(blamed(209), _i ? 2 : 1);
}

START_TEST(a_ghost_without_a_cause_stays_its_jobs_until_the_power_falls)
{
    held(1, ANN, 100, 200);
    ck_assert_int_eq(blamed(200), 1);
    interrupt(1, NULL, 300);
    held(2, BOB, 300, 400);
    gpu_watch_look(
        &watch, &(struct gpu_look){350 * SECOND, 351 * SECOND, _i ? 72 : 120, 0, true, 0, false});
    ck_assert_int_eq(blamed(400), _i ? 2 : 1);
}

START_TEST(the_idle_memory_clock_is_the_lowest_seen_at_rest)
{
    static const int seen_mhz[] = {6251, 405, 500, 6251};

    held(1, ANN, 100, 200);
    for (size_t i = 0; i < COUNT_OF(seen_mhz); i++) {
        inspect(200 + (int64_t)i, json_pack("{si}", "mem_mhz", seen_mhz[i]));
        if (!cause_found(&gpu))
            cause_note_rest(&gpu);
    }
    ck_assert_pstr_eq(cause_names[cause_found(&gpu)], "memory clocks");
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, without_a_cause_it_is_the_job_just_before);
    tcase_add_loop_test(tests, a_process_belongs_to_the_job_that_it_began_in, 0, 2);
    tcase_add_test(tests, a_process_keeps_its_job_through_many_later_ones);
    tcase_add_test(tests, a_process_is_no_job_of_another_user);
    tcase_add_test(tests, a_process_from_before_the_job_is_not_its);
    tcase_add_test(tests, clocks_that_never_fell_are_the_last_jobs_however_late_the_ghost);
    tcase_add_test(tests, clocks_locked_long_after_a_job_are_not_its);
    tcase_add_test(tests, clocks_stay_their_jobs_though_a_later_process_hides_them);
    tcase_add_loop_test(tests, clocks_that_show_when_a_process_has_gone_are_not_the_next_jobs, 0,
                        2);
    tcase_add_loop_test(tests, a_ghost_without_a_cause_stays_its_jobs_until_the_power_falls, 0, 2);
    tcase_add_loop_test(tests, clocks_that_are_high_at_a_jobs_end_are_not_the_next_jobs, 0, 2);
    tcase_add_test(tests, the_idle_memory_clock_is_the_lowest_seen_at_rest);
}
