/* Shares stay right when a meter is silent or wrong, and when a GPU has several holders. */
#include "tests/unit/ledger_node.h"

#include "accounting/ledger/snapshot.h"
#include "accounting/node/gres_conf.h"

#include <stdlib.h>

/* A node's meter around a CPU and two GPUs, which idle at 80, 70 and 70 W beside 40 W of others. */
static void open_whole_node(bool knows_floors)
{
    open_node((struct meter_info[]){METER(OTHER, -1, -1), METER(CPU, -1, 0), METER(GPU, 0, 0),
                                    METER(GPU, 1, 0)},
              4, knows_floors ? WATTS(260, 80, 70, 70) : WATTS(0));
    ledger->shape.gpus = 2;
    ledger->estimate.most_host_w = 2000;
    add_gpu(2, 1, SILENT);
    add_gpu(3, 1, SILENT);
}

static void end(struct ledger_job *job)
{
    ledger_end_job(ledger, job, now);
    close_up(now);
}

static double joules_with_late(const struct ledger_job *job)
{
    return (double)(total(job) + tally_total(&job->late)) / 1e6;
}

static void note_use(int gpu, int64_t job, int64_t step, double share)
{
    gpu_uses_add(&ledger->gpus[gpu].uses, &(struct gpu_use){now, now + HOUR, job, step, share});
}

START_TEST(a_silent_gpu_inside_the_nodes_meter_is_its_holders)
{
    open_whole_node(_i);

    struct ledger_job *gpu_job = job_on("0-3", "0");
    struct ledger_job *neighbour = job_on("4-7", NULL);

    step_on(neighbour, NULL, 0.1);
    pass(10, WATTS(760, 80, -570, 70));
    end(gpu_job);
    ck_assert_double_eq_tol((double)gpu_job->tally.uj[COMPONENT_GPU] / 1e6, 5700, _i ? 1 : 101);
    ck_assert_str_eq(tally_source(&gpu_job->tally), "estimated");
    ck_assert_double_eq_tol((double)total(neighbour) / 1e6, 600, _i ? 1 : 60);
    ck_assert_int_eq(neighbour->tally.uj[COMPONENT_GPU], 0);
    assert_joules(metered_uj(), 7600);
}

START_TEST(so_is_a_gpu_that_never_had_a_meter)
{
    open_node((struct meter_info[]){METER(OTHER, -1, -1), METER(CPU, -1, 0)}, 2, WATTS(400, 80));

    struct ledger_job *gpu_job = job_on("0-3", "0");
    struct ledger_job *neighbour = job_on("4-7", NULL);

    step_on(neighbour, NULL, 1);
    pass(10, WATTS(930, 110));
    assert_joules(total(neighbour), 10 * (200 + 30));
    assert_joules(total(gpu_job), 10 * (200 + 500));
}

START_TEST(a_gpu_with_no_figure_is_unknown_beside_others_that_have_one)
{
    open_node((struct meter_info[]){METER(GPU, 0, -1), METER(GPU, 1, -1)}, 2, WATTS(70, 70));

    struct ledger_job *job = job_on("0", "0");

    pass(10, WATTS(-500, 70));
    end(job);
    ck_assert_uint_eq(job->tally.known, 0);
}

START_TEST(a_silent_cpu_inside_a_module_is_not_charged_to_the_gpus_holder)
{
    open_node((struct meter_info[]){METER(GPU, 0, -1), METER(CPU, 0, 0)}, 2, WATTS(120, 50));
    add_gpu(0, 1, 0);

    struct ledger_job *computes = job_on("0-3", NULL);
    struct ledger_job *holds_gpu = job_on("4-7", "0");

    step_on(computes, NULL, 4);
    pass(10, WATTS(200, -130));
    end(holds_gpu);
    assert_joules(total(holds_gpu), 1050);
    ck_assert_str_eq(tally_source(&computes->tally), "estimated");
}

START_TEST(a_step_without_a_gpu_gets_no_gpu_energy)
{
    open_node((struct meter_info[]){METER(GPU, 0, -1)}, 1, WATTS(70));
    add_gpu(0, 1, 1);

    struct ledger_job *job = job_on("0-3", "0");
    struct ledger_step *step = step_on(job, "0", 1);

    pass(6, WATTS(700));
    ck_assert_int_eq(tally_total(&step->tally), 0);
    assert_joules(tally_total(&job->rest), 4200);
}

START_TEST(a_step_that_only_watches_a_gpu_pays_none_of_its_work)
{
    open_node((struct meter_info[]){METER(GPU, 0, -1)}, 1, WATTS(70));
    add_gpu(0, 1, 1);

    struct ledger_job *job = job_on("0-3", "0");
    struct ledger_step *works = step_on(job, "0", 1);
    struct ledger_step *watches = step_on(job, "0", 0);

    works->gpus = watches->gpus = job->gpus;
    note_use(0, job->label, works->label, 1);
    pass(1, WATTS(700));
    assert_joules(tally_total(&watches->tally), 35);
}

enum { BY_USE, BY_SIZE, BY_MPS_SERVER };

START_TEST(shards_pay_the_baseline_by_size_and_the_rest_by_use)
{
    open_node((struct meter_info[]){METER(GPU, 0, -1)}, 1, WATTS(80));
    add_gpu(0, 1, 1);
    ledger->shape.gpu_parts = 32;

    struct ledger_job *works = job_on("0", "0");
    struct ledger_job *sleeps = job_on("1", "0");

    works->gpu_weight = 3;
    sleeps->gpu_weight = 1;
    if (_i != BY_SIZE)
        note_use(0, _i == BY_USE ? works->label : USE_OF_ANYBODY, 0, 1);
    pass(1, WATTS(480));
    assert_joules(total(sleeps), 10 + (_i == BY_USE ? 0 : 100));
    assert_joules(ledger->tally.idle_uj, 40);
    ck_assert_int_eq(sleeps->gpu_tallies[0].busy_us, 0);
    ck_assert_int_eq(sleeps->gpu_tallies[0].told_us, _i == BY_USE ? SECOND : 0);
}

START_TEST(gres_conf_can_give_each_gpu_its_own_number_of_shards)
{
    static struct gres_conf conf;

    write_file("gres.conf", "Name=gpu File=/dev/nvidia[0-3]\n"
                            "Name=shard Count=16 File=/dev/nvidia[0-1]\n"
                            "name=SHARD count=2 file=/dev/nvidia3\n");
    gres_conf_read(write_file("slurm.conf", "NodeName=n1 Gres=gpu:4,shard:18\n"), "n1", &conf);
    ck_assert_int_eq(gres_conf_parts(&conf, "nvidia1"), 8);
    ck_assert_int_eq(gres_conf_parts(&conf, "nvidia2"), 0);
    ck_assert_int_eq(gres_conf_parts(&conf, "nvidia3"), 2);
}

START_TEST(the_work_of_a_process_that_was_left_behind_is_not_the_holders)
{
    open_node((struct meter_info[]){METER(GPU, 0, -1)}, 1, WATTS(70));
    add_gpu(0, 1, 1);

    struct ledger_job *job = job_on("0", "0");

    note_use(0, USE_OF_NOBODY, 0, 1);
    pass(1, WATTS(700));
    assert_joules(total(job), 70);
    ck_assert_int_eq(job->gpu_tallies[0].busy_us, 0);
}

START_TEST(the_last_jobs_utilisation_is_not_the_next_ones)
{
    open_node((struct meter_info[]){METER(GPU, 0, -1)}, 1, WATTS(70));
    add_gpu(0, 1, SILENT);
    for (int second = 0; second < 12; second++)
        ledger_note_gpu(&ledger->gpus[0], now + second * SECOND,
                        second <= 2   ? 1
                        : second == 3 ? 0.2
                                      : 0);

    struct ledger_job *first = job_on("0", "0");

    pass(2, WATTS(700));
    end(first);

    struct ledger_job *second = job_on("0", "0");

    pass(8, WATTS(70));
    ck_assert_int_eq(first->gpu_tallies[0].busy_us, 2 * SECOND);
    ck_assert_int_eq(second->gpu_tallies[0].busy_us, 0);
    ck_assert_int_eq(second->gpu_tallies[0].told_us, 7 * SECOND);
}

START_TEST(a_counter_that_returns_after_minutes_pays_its_holder)
{
    open_node((struct meter_info[]){METER(CPU, 0, -1), METER(GPU, 0, -1)}, 2, WATTS(80, 70));
    add_gpu(1, 1, SILENT);

    struct ledger_job *job = job_on("0-3", "0");
    struct ledger_job *neighbour = job_on("4-7", NULL);
    struct ledger_step *step = step_on(job, "0", 0);

    step->gpus = job->gpus;
    pass(4, WATTS(80, 700));
    pass(600, WATTS(80, -700));
    pass(6, WATTS(80, 700));
    ck_assert_double_eq_tol(joules_with_late(job), 610 * (700 + 40), 1e-3);
    ck_assert_double_eq_tol(joules_with_late(neighbour), 610 * 40, 1e-3);
    ck_assert_int_eq(job->late.estimated_uj + job->late.shared_uj, 0);
    ck_assert_int_eq(neighbour->tally.covered_us + neighbour->late.covered_us, 610 * SECOND);
    ck_assert_int_eq(late_of(CLAIM_OF_STEP, job->label, step->label).uj[COMPONENT_GPU],
                     tally_total(&job->late));
    ck_assert_int_eq(late_of(CLAIM_OF_GPU, job->label, 0).uj[COMPONENT_GPU],
                     tally_total(&job->late));
    ck_assert_int_eq(ledger->tally.idle_uj, 0);
}

START_TEST(it_also_pays_a_job_that_has_ended_and_not_the_sleeper_after_it)
{
    one_package(80);

    struct ledger_job *busy = job_on("0-7", NULL);

    step_on(busy, NULL, 8);
    pass(20, WATTS(-300));
    /* While a collector is down, it books nothing. */
    if (_i)
        end(busy);
    else
        ledger_end_job(ledger, busy, now);

    struct ledger_job *sleeper = job_on("0-3", NULL);

    pass(20, WATTS(-80));
    pass(2, WATTS(80));
    ck_assert_double_eq_tol(joules_with_late(busy), 6000, 30);
    ck_assert_double_eq_tol(joules_with_late(sleeper), 22 * 40, 15);
    ck_assert_str_eq(tally_source(&busy->late), "estimated");
    assert_joules(metered_uj(), 6000 + 22 * 80);
}

/* A job's timeline keeps one page for each id. */
START_TEST(gaps_that_began_together_keep_apart_when_a_restart_reorders_the_meters)
{
    open_node((struct meter_info[]){METER(GPU, 0, -1), METER(GPU, 1, -1)}, 2, WATTS(70, 70));
    job_on("0", "0-1");
    pass(4, WATTS(100, 100));
    pass(100, WATTS(-100, -100));
    pass(100, WATTS(100, -100));
    ck_assert_uint_gt(ledger->late_count, 0);

    json_auto_t *saved = snapshot_ledger(ledger);
    const struct meter first = ledger->meters[0];
    size_t count = ledger->late_count;

    ledger->last_gap_id = jget_int(saved, "last_gap_id");
    ledger->meters[0] = ledger->meters[1];
    ledger->meters[1] = first;
    pass(10, WATTS(100, 100));
    ck_assert_uint_gt(ledger->late_count, count);
    ck_assert_int_ne(ledger->late[count].gap_id, ledger->late[0].gap_id);
}

START_TEST(nested_counters_that_return_together_keep_their_own_holders)
{
    open_whole_node(true);

    struct ledger_job *gpu_job = job_on("0-3", "0");
    struct ledger_job *neighbour = job_on("4-7", NULL);

    step_on(neighbour, NULL, 4);
    pass(100, WATTS(-860, -180, -570, -70));
    pass(2, WATTS(860, 180, 570, 70));
    ck_assert_double_eq_tol(joules_with_late(gpu_job), 102 * (60 + 570), 1e-3);
    ck_assert_double_eq_tol(joules_with_late(neighbour), 102 * (60 + 100), 1e-3);
    assert_joules(metered_uj(), 102 * 860);
}

START_TEST(a_node_meter_that_cannot_be_right_gives_way_to_its_parts)
{
    open_whole_node(true);

    struct ledger_job *job = job_on("0-7", "0-1");

    pass(40, WATTS(_i ? 20 : 50260, 80, 70, 70));
    assert_joules(total(job), 40 * 220);
    ck_assert_str_eq(tally_scope(&job->tally), "parts");
    ck_assert_str_eq(tally_source(&job->tally), _i ? "estimated" : "measured");
    assert_contains(job->doubt,
                    _i ? "20 W, but the meters inside it show 220 W" : "50260 W, where");

    pass(10, WATTS(260, 80, 70, 70));
    ck_assert_ptr_null(doubt_of_node(ledger));
    ck_assert_double_eq_tol((double)metered_uj() / 1e6, 40 * 220 + 10 * 260, 3 * 40);
}

START_TEST(a_slow_node_meter_is_not_doubted_when_the_load_steps_up)
{
    open_whole_node(true);
    pass(5, WATTS(260, 80, 70, 70));
    pass(10, WATTS(260, 300, 700, 700));
    pass(5, WATTS(1740, 300, 700, 700));
    assert_joules(metered_uj(), 15 * 260 + 5 * 1740);
}

START_TEST(an_only_meter_that_is_far_too_high_gives_way_to_the_estimate)
{
    open_node((struct meter_info[]){METER(OTHER, -1, -1)}, 1, WATTS(0));
    ledger->shape.gpus = 0;
    ledger->estimate.most_host_w = 2000;

    struct ledger_job *job = job_on("0-7", NULL);

    pass(10, WATTS(50000));
    assert_joules(total(job), 1000);
    ck_assert_str_eq(tally_source(&job->tally), "estimated");
}

START_TEST(the_cooling_of_a_gpus_work_is_not_charged_to_a_cpu_job)
{
    open_whole_node(true);

    struct ledger_job *gpu_job = job_on("0-3", "0");
    struct ledger_job *neighbour = job_on("4-7", NULL);

    step_on(neighbour, NULL, 4);
    pass(100, WATTS(260 + 1.15 * (40 + 600), 120, 670, 70));
    ck_assert_double_eq_tol((double)total(neighbour) / 1e6, 100 * (60 + 1.15 * 40), 1);
    ck_assert_double_eq_tol((double)total(gpu_job) / 1e6, 100 * (130 + 1.15 * 600), 1);
}

START_TEST(a_gpu_that_shows_more_than_its_node_is_the_one_that_is_doubted)
{
    open_whole_node(true);

    struct ledger_job *job = job_on("0-7", "0-1");

    pass(40, WATTS(260, 80, 2070, 70));
    assert_joules(total(job), 40 * 260);
    assert_contains(job->doubt, "shows 2070 W");
}

START_TEST(a_power_reading_that_is_stuck_does_not_overrule_its_counter)
{
    struct agreement agreement = {.disagrees = false};
    struct series energy = {0};

    for (int64_t second = 0; second < 200; second++) {
        series_add(&energy, second * SECOND, (200 * second + 500 * MAX(second - 10, 0)) * SECOND,
                   false);
        agreement_note(&agreement, &energy, 200, true);
        ck_assert(!agreement.disagrees);
    }
    series_clear(&energy);
}

enum { CREEPS, AGREES, BURSTS };

START_TEST(a_counter_that_disagrees_with_its_power_gives_way_to_that)
{
    struct meter_info gpu = METER(GPU, 0, -1);
    const double counter_w[] = {[CREEPS] = 30, [AGREES] = 310, [BURSTS] = 500};

    gpu.ceiling_w = 2000;
    open_node(&gpu, 1, WATTS(0));
    series_clear(&ledger->meters[0].energy);

    struct ledger_job *job = job_on("0-7", NULL);

    for (int second = 0; second <= 23; second++, now += SECOND) {
        ledger_note_reading(&ledger->meters[0],
                            &(struct reading){.has_energy = true,
                                              .raw_uj = (uint64_t)(counter_w[_i] * second * 1e6),
                                              .has_power = true,
                                              .watts = 300},
                            now, _i != BURSTS);
        ledger_note_sample(ledger, now);
        ledger_advance(ledger, &(struct closing){.now = now, .until = now - 3 * SECOND});
    }
    assert_joules(total(job), 20 * (_i == CREEPS ? 300 : counter_w[_i]));
    ck_assert_str_eq(tally_source(&job->tally), _i == CREEPS ? "estimated" : "measured");
    ck_assert_int_eq(job->doubt[0] != '\0', _i == CREEPS);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_silent_gpu_inside_the_nodes_meter_is_its_holders, 0, 2);
    tcase_add_test(tests, so_is_a_gpu_that_never_had_a_meter);
    tcase_add_test(tests, a_gpu_with_no_figure_is_unknown_beside_others_that_have_one);
    tcase_add_test(tests, a_silent_cpu_inside_a_module_is_not_charged_to_the_gpus_holder);
    tcase_add_test(tests, a_step_without_a_gpu_gets_no_gpu_energy);
    tcase_add_test(tests, a_step_that_only_watches_a_gpu_pays_none_of_its_work);
    tcase_add_loop_test(tests, shards_pay_the_baseline_by_size_and_the_rest_by_use, 0, 3);
    tcase_add_test(tests, gres_conf_can_give_each_gpu_its_own_number_of_shards);
    tcase_add_test(tests, the_work_of_a_process_that_was_left_behind_is_not_the_holders);
    tcase_add_test(tests, the_last_jobs_utilisation_is_not_the_next_ones);
    tcase_add_test(tests, a_counter_that_returns_after_minutes_pays_its_holder);
    tcase_add_loop_test(tests, it_also_pays_a_job_that_has_ended_and_not_the_sleeper_after_it, 0,
                        2);
    tcase_add_test(tests, gaps_that_began_together_keep_apart_when_a_restart_reorders_the_meters);
    tcase_add_test(tests, nested_counters_that_return_together_keep_their_own_holders);
    tcase_add_loop_test(tests, a_node_meter_that_cannot_be_right_gives_way_to_its_parts, 0, 2);
    tcase_add_test(tests, the_cooling_of_a_gpus_work_is_not_charged_to_a_cpu_job);
    tcase_add_test(tests, a_gpu_that_shows_more_than_its_node_is_the_one_that_is_doubted);
    tcase_add_test(tests, a_power_reading_that_is_stuck_does_not_overrule_its_counter);
    tcase_add_test(tests, a_slow_node_meter_is_not_doubted_when_the_load_steps_up);
    tcase_add_test(tests, an_only_meter_that_is_far_too_high_gives_way_to_the_estimate);
    tcase_add_loop_test(tests, a_counter_that_disagrees_with_its_power_gives_way_to_that, 0, 3);
}
