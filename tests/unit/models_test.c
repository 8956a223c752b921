/* The statistics, a job's use of its cores, and the estimate on a node. */
#include "tests/unit/support.h"

#include "accounting/formats/training.h"
#include "accounting/models/calibration.h"
#include "accounting/models/core_use.h"
#include "accounting/models/stats.h"
#include "accounting/node/model_file.h"

#include <math.h>
#include <stdlib.h>

/* Hollander and Wolfe (1973), the depression scores, as in R's help for wilcox.test. */
START_TEST(wilcoxon_and_hodges_lehmann_match_hollander_and_wolfe)
{
    const double first[] = {1.83, 0.50, 1.62, 2.48, 1.68, 1.88, 1.55, 3.06, 1.30};
    const double second[] = {0.878, 0.647, 0.598, 2.05, 1.06, 1.29, 1.06, 3.14, 1.29};
    double differences[COUNT_OF(first)];

    for (size_t i = 0; i < COUNT_OF(first); i++)
        differences[i] = second[i] - first[i];

    struct signed_ranks ranks = stats_signed_ranks(differences, COUNT_OF(first));

    ck_assert_double_eq(ranks.positive_sum, 5);
    ck_assert_double_eq_tol(ranks.p_below, 0.01953, 5e-6);
    ck_assert_double_eq_tol(ranks.hodges_lehmann, -0.46, 1e-9);
}

/* Darwin's maize, as in SciPy's manual for scipy.stats.wilcoxon. */
START_TEST(wilcoxon_matches_darwins_maize)
{
    const double heights[] = {6, 8, 14, 16, 23, 24, 28, 29, 41, -48, 49, 56, 60, -67, 75};
    struct signed_ranks ranks = stats_signed_ranks(heights, COUNT_OF(heights));

    ck_assert_double_eq(ranks.positive_sum, 96);
    ck_assert_double_eq_tol(ranks.p_two_sided, 0.041259765625, 1e-12);
    ck_assert_uint_eq(ranks.below, 2);
}

/* SciPy 1.10 gives this p with method="approx" and correction=True. */
START_TEST(wilcoxon_handles_many_pairs_with_ties_and_zeros)
{
    double differences[80];

    for (int i = 0; i < 80; i++)
        differences[i] = i * 7 % 23 - 13;
    ck_assert_double_eq_tol(stats_signed_ranks(differences, 80).p_below, 0.004052591962, 1e-9);
    ck_assert_double_eq(stats_signed_ranks((double[]){0, 0}, 2).p_below, 1);
}

/* The example in Wikipedia's article on the Holm-Bonferroni method, which tests at 0.05. */
START_TEST(holm_rejects_the_first_and_the_fourth)
{
    double p[] = {0.01, 0.03, 0.04, 0.005};
    const double adjusted[] = {0.03, 0.06, 0.06, 0.02};

    stats_holm(p, 4);
    for (int i = 0; i < 4; i++)
        ck_assert_double_eq_tol(p[i], adjusted[i], 1e-12);
}

/* Efron and Tibshirani's mice. A resample's median is the least value with a chance of 0.010, and
 * the second with 0.098, so the interval runs from the second to the sixth. */
START_TEST(the_bootstrap_of_a_median_matches_its_exact_distribution)
{
    const double days[] = {94, 197, 16, 38, 99, 141, 23};
    struct interval median;

    stats_bootstrap(days, (int[]){0, 1, 2, 3, 4, 5, 6}, 7, 7, (double[]){0.5}, &median, 1);
    ck_assert(median.value == 94 && median.low == 23 && median.high == 141);
}

/* Ten seconds of a job with two cores. Each thread runs and queues for these shares of the time. */
static struct core_use watch(int threads, double run, double queued, const char *cpus, bool blocked)
{
    struct core_use usage = {0};

    for (int at = SECOND; at <= 10 * SECOND; at += SECOND) {
        struct thread_look *looks = xcalloc((size_t)threads, sizeof *looks);

        for (int i = 0; i < threads; i++) {
            looks[i] = (struct thread_look){threads - i, llround(run * at), llround(queued * at),
                                            blocked, "solver"};
            idset_parse(&looks[i].allowed, cpus);
        }
        core_use_look(&usage, at, llround(threads * run * at), 2, looks, (size_t)threads);
    }
    free(usage.threads);
    return usage;
}

#define assert_seconds(us, seconds) ck_assert_double_eq_tol((us) / 1e6, seconds, 0.001)

START_TEST(the_busiest_core_tells_sleep_from_imbalance)
{
    struct core_use asleep = watch(2, 0.5, 0, "0-1", false);
    struct core_use serial = watch(1, 1, 0, "0-1", false);

    assert_seconds(asleep.cpu_us, 10);
    assert_seconds(serial.cpu_us, 10);
    assert_seconds(asleep.busiest_us, 5);
    assert_seconds(serial.busiest_us, 10);
    assert_seconds(asleep.blocked_us, 0);
    assert_seconds(watch(2, 0.1, 0, "0-1", true).blocked_us, 10);
    ck_assert_str_eq(core_use_main_app(&serial)->name, "solver");
}

START_TEST(queueing_counts_only_if_other_work_is_the_cause)
{
    assert_seconds(watch(2, 0.25, 0.75, "0-1", false).queued_us, 15);
    assert_seconds(watch(8, 0.25, 0.75, "0-1", false).queued_us, 0);
    assert_seconds(watch(2, 0.5, 0.5, "0", false).queued_us, 0);
}

START_TEST(processes_that_came_and_went_unseen_count_as_serial)
{
    struct core_use usage = {0};
    struct core_use restored;

    core_use_look(&usage, 4 * SECOND, 4 * SECOND, 2, NULL, 0);

    json_t *saved = core_use_save(&usage, json_object());

    core_use_restore(&restored, saved);
    core_use_look(&restored, 8 * SECOND, 4 * SECOND, 2, NULL, 0);
    assert_seconds(restored.busiest_us, 4);
    json_decref(saved);
}

/* 100 W idle, 200 W more at full load, and 50 W more if all CPUs wait for I/O. */
static json_t *model_of(double idle_w)
{
    struct power_model model = {
        .simple = {idle_w, 200}, .idle_w = idle_w, .peak_w = 400, .error = 0.05};

    model.weights[TERM_ONE] = idle_w;
    model.weights[TERM_U] = 200;
    model.weights[TERM_IOWAIT] = 50;
    return model_seal(power_model_save(&model), "power");
}

static struct node *open_machine(int cpus, bool is_virtual, const char *key, const char *value)
{
    char info[4096] = "";
    struct config config;
    struct errmsg err;

    for (int i = 0; i < cpus; i++)
        format_into(info + strlen(info), sizeof info - strlen(info),
                    "processor\t: %d\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 143\n"
                    "model name\t: Intel(R)  Xeon(R) %s\nflags\t\t: fpu%s\n\n",
                    i, is_virtual ? "Processor" : "Gold @ 2.50GHz",
                    is_virtual ? " hypervisor" : "");
    write_file("root/proc/cpuinfo", "%s", info);
    config_init(&config, "n1");
    ck_assert_int_eq(config_set(&config, "SysRoot", scratch_path("root"), &err), 0);
    ck_assert_int_eq(config_set(&config, "Sensors", "none", &err), 0);
    ck_assert(!key || config_set(&config, key, value, &err) == 0);

    struct node *node = node_open(&config, 0, &err);

    /* A starved machine may not describe the processor in time. */
    if (node && node->processor.family == 6 && node->processor.model == 143 &&
        node->processor.cpus == cpus) {
        estimator_collect(node, NEVER);
        return node;
    }
    ck_assert_msg(node, "%s", err.text);
    node_close(node);
    return NULL;
}

static struct node *machine(int cpus, bool is_virtual, const char *key, const char *value)
{
    struct node *node;

    while (!(node = open_machine(cpus, is_virtual, key, value)))
        continue;
    return node;
}

START_TEST(the_prior_goes_by_tdp_where_the_kernel_tells_it)
{
    struct node *node = machine(8, false, NULL, NULL);
    char type[NODE_TYPE_SIZE];

    ck_assert_int_eq(node->estimator.basis, BASIS_SIZE);
    ck_assert_str_eq(calibration_node_type(node, type), "Intel Xeon Gold @ 2.50GHz, 8 CPUs");
    ck_assert_int_eq(node->limits.peak_khz, 2500000);
    node_close(node);

    write_file("root/sys/class/powercap/intel-rapl:0/name", "package-0\n");
    write_file("root/sys/class/powercap/intel-rapl:0/constraint_0_max_power_uw", "200000000\n");
    node = machine(8, false, NULL, NULL);
    ck_assert_int_eq(node->estimator.basis, BASIS_TDP);
    ck_assert_double_eq_tol(node->ledger->load_watts[LOAD_STEPS], 210, 1e-9);
    ck_assert_double_eq_tol(node->ledger->load_watts[0], 42, 1e-9);
    ck_assert(!node->ledger->estimate.fills_gaps);
    node_close(node);

    node = machine(8, false, "EstimatePower", "tdp:400");
    ck_assert_double_eq_tol(node->ledger->load_watts[LOAD_STEPS], 420, 1e-9);
    node_close(node);
}

static void put_model(double idle_w)
{
    json_t *model = model_of(idle_w);
    struct errmsg err;

    ck_assert_int_eq(model_write(scratch_path("model.json"), model, &err), 0);
    json_decref(model);
}

static double idle_after_reading_again(struct node *node)
{
    estimator_read_again(node);
    estimator_collect(node, NEVER);
    return node->ledger->load_watts[0];
}

START_TEST(a_damaged_model_is_refused_and_the_last_one_stays)
{
    put_model(100);

    struct node *node = machine(4, true, "PowerModel", scratch_path("model.json"));
    json_t *changed = model_of(100);
    struct errmsg err;

    ck_assert_int_eq(node->estimator.basis, BASIS_FILE);
    write_file("model.json", "{\"sjoule_model\": \"power\", \"weig");
    ck_assert_double_eq(idle_after_reading_again(node), 100);
    assert_contains(node->estimator.fault.text, "damaged");

    jset_int(changed, "idle_w", 160);
    ck_assert_int_eq(model_write(scratch_path("model.json"), changed, &err), 0);
    ck_assert_double_eq(idle_after_reading_again(node), 100);
    assert_contains(node->estimator.fault.text, "checksum");

    put_model(120);
    ck_assert_double_eq(idle_after_reading_again(node), 120);
    ck_assert(!node->estimator.failing);
    json_decref(changed);
    node_close(node);
}

START_TEST(a_calibrated_node_books_what_the_system_shows)
{
    put_model(100);

    struct node *node = machine(4, true, "PowerModel", scratch_path("model.json"));
    struct ledger *ledger = node->ledger;

    ledger->closed = SECOND;
    write_file("root/proc/stat", "cpu  100 0 100 100 100 0 0 0 0 0\nctxt 10\n");
    estimator_sample(node, SECOND);
    /* 20% user, 10% system and 40% iowait. */
    write_file("root/proc/stat", "cpu  250 50 180 400 500 10 10 0 0 0\nctxt 20\n");
    estimator_sample(node, 3 * SECOND);
    ledger_note_sample(ledger, 3 * SECOND);
    ledger_advance(ledger, &(struct closing){.now = 3 * SECOND, .until = NEVER});
    ck_assert_double_eq_tol(ledger->tally.estimated_uj / 1e6, 2 * (100 + 60 + 20), 1e-3);
    node_close(node);
}

START_TEST(a_virtual_machine_takes_a_slice_of_its_hosts_model)
{
    json_t *rows = json_pack("[{} {so ss ss si} {so ss ss si}]", "power_model", model_of(50),
                             "node_type", "AMD EPYC, 16 CPUs", "processor", "AMD 25/1", "cpus", 16,
                             "power_model", model_of(100), "node_type", "Intel Xeon Max, 16 CPUs",
                             "processor", "Intel 6/143", "cpus", 16);
    struct node *guest = machine(4, true, NULL, NULL);
    struct node *other_host = machine(8, false, NULL, NULL);

    calibration_take_models(guest, rows);
    calibration_take_models(other_host, rows);
    ck_assert_int_eq(guest->estimator.basis, BASIS_TWINS);
    ck_assert_double_eq(guest->ledger->load_watts[0], 25);
    ck_assert_double_eq(guest->ledger->load_watts[LOAD_STEPS], 75);
    ck_assert_int_eq(other_host->estimator.basis, BASIS_SIZE);
    json_decref(rows);
    node_close(guest);
    node_close(other_host);
}

START_TEST(a_meter_far_from_the_estimate_is_doubted)
{
    struct node *node = machine(8, false, "EstimatePower", "idle:100,peak:300");
    struct errmsg why;

    ck_assert(!estimator_doubts(node, 280, 1, &why));
    ck_assert(!estimator_doubts(node, 100, NAN, &why));
    ck_assert(!estimator_doubts(node, NAN, 1, &why));
    ck_assert(!estimator_doubts(node, 120, 1, &why)); /* at a low clock */
    ck_assert(estimator_doubts(node, 100, 1, &why));
    ck_assert(estimator_doubts(node, 3000, NAN, &why));
    assert_contains(why.text, "3000 W for the host, where 50 to 600 W is plausible");
    node_close(node);
}

/* Release 1 named a counter by its title's ASCII letters, which differ between Unicode's forms. */
START_TEST(a_counter_is_found_whichever_form_its_title_had_in_the_fit)
{
    static struct runtime_model model = {
        .feature_count = 2, .features = {{"d_fauts", "cycles"}, {"de_fauts", "cycles"}}};
    const struct training_file file = {
        .path = write_file("jobs.csv", "cores,peak_ghz,cycles,d%sfauts\n1,2,9e9,5\n",
                           _i ? "\xc3\xa9" : "e\xcc\x81")};
    struct runtime_table table;
    struct errmsg err;

    ck_assert_int_eq(runtime_table_read(&file, &table, &err), 0);
    ck_assert_ptr_null(runtime_bind(&model, &table));
    ck_assert_int_eq(model.features[0].of_column, model.features[1].of_column);
    runtime_table_clear(&table);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_counter_is_found_whichever_form_its_title_had_in_the_fit, 0, 2);
    tcase_add_test(tests, wilcoxon_and_hodges_lehmann_match_hollander_and_wolfe);
    tcase_add_test(tests, wilcoxon_matches_darwins_maize);
    tcase_add_test(tests, wilcoxon_handles_many_pairs_with_ties_and_zeros);
    tcase_add_test(tests, holm_rejects_the_first_and_the_fourth);
    tcase_add_test(tests, the_bootstrap_of_a_median_matches_its_exact_distribution);
    tcase_add_test(tests, the_busiest_core_tells_sleep_from_imbalance);
    tcase_add_test(tests, queueing_counts_only_if_other_work_is_the_cause);
    tcase_add_test(tests, processes_that_came_and_went_unseen_count_as_serial);
    tcase_add_test(tests, the_prior_goes_by_tdp_where_the_kernel_tells_it);
    tcase_add_test(tests, a_damaged_model_is_refused_and_the_last_one_stays);
    tcase_add_test(tests, a_calibrated_node_books_what_the_system_shows);
    tcase_add_test(tests, a_virtual_machine_takes_a_slice_of_its_hosts_model);
    tcase_add_test(tests, a_meter_far_from_the_estimate_is_doubted);
}
