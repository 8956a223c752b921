/* Meters that hang, vanish, fail or come late. All figures are simulated. A hang here lasts until
 * the test ends it, so a test that gets past one shows that nothing waited for it. */
#include "tests/unit/machine.h"

#include "accounting/ledger/snapshot.h"
#include "accounting/sensors/search.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SECOND_ZONE "sys/class/powercap/intel-rapl:1"

static bool has_meters(const char *wanted)
{
    return strcmp(meters(), wanted) == 0;
}

static void put_packages(unsigned long long first_j, unsigned long long second_j)
{
    put_zone("intel-rapl:0", "package-0", 1 + first_j * 1000000);
    put_zone("intel-rapl:1", "package-1", 1 + second_j * 1000000);
}

START_TEST(a_counter_that_fails_is_logged_once_and_bridged_when_it_returns)
{
    put_packages(0, 0);
    open_machine();
    if (_i == 0)
        put(SECOND_ZONE, "energy_uj", "garbage");
    else
        unlink(scratch_path(SECOND_ZONE "/energy_uj"));
    if (_i == 1)
        mkfifo(scratch_path(SECOND_ZONE "/energy_uj"), 0600);
    if (_i == 2)
        unlink(scratch_path(SECOND_ZONE "/name"));
    put_zone("intel-rapl:0", "package-0", 30000001);

    /* A new search must not shrink the node. */
    node->search_at = 0;
    for (int round = 0; round < 20; round++)
        read_all();
    ck_assert_str_eq(meters(), "package-0 package-1");
    ck_assert(source_named("package-1")->failing);
    ck_assert_double_eq(gained_j("package-0"), 30);
    ck_assert_uint_eq(meter_named("package-1")->energy.count, 1);
    ck_assert_int_eq(logged("error: package-1"), 1);

    put_packages(30, 70);
    read_all();
    ck_assert_double_eq(gained_j("package-1"), 70);
    ck_assert_int_eq(logged("package-1: works again"), 1);
}

START_TEST(a_counter_file_that_is_replaced_is_followed)
{
    put_packages(0, 0);
    open_machine();
    ck_assert_int_eq(rename(scratch_path(SECOND_ZONE "/energy_uj"), scratch_path("old")), 0);
    put_packages(0, 70);
    read_all();
    ck_assert_double_eq(gained_j("package-1"), 70);
}

START_TEST(a_meter_that_keeps_failing_does_not_fill_the_log)
{
    put_packages(0, 0);
    open_machine();
    for (unsigned round = 1; round <= 10; round++) {
        put(SECOND_ZONE, "energy_uj", "garbage");
        read_all();
        put_packages(round, round);
        read_all();
    }
    ck_assert_int_eq(logged("error"), 2);
    ck_assert_double_eq(gained_j("package-1"), 10);
}

START_TEST(a_hung_gpu_file_or_bmc_costs_only_its_own_figure)
{
    struct mock_device *hung = add_nvidia("NVIDIA H100", 0);
    struct mock_device *healthy = add_nvidia("NVIDIA H100", 1);
    struct bmc *bmc = add_bmc("dev/ipmi0", 500);

    fuse_mount = SECOND_ZONE;
    put_packages(0, 0);
    open_machine();
    /* The usual allowances would only make the test slow. */
    node->hung_after = 500 * MILLISECOND;
    sensor_named("ipmi")->info.update_us = 0;
    hung->hangs = bmc->hangs = true;
    stuck_file = SECOND_ZONE;
    READ_UNTIL(stuck_reads > 0 && hung->hung_calls > 0);
    healthy->millijoules += 200000;
    put_zone("intel-rapl:0", "package-0", 30000001);
    READ_UNTIL(logged("does not answer") == 3);
    ck_assert_double_eq(gained_j("gpu1"), 200);
    ck_assert_double_eq(gained_j("package-0"), 30);
    ck_assert_uint_eq(meter_named("gpu0")->energy.count, 1);

    hung->millijoules += 900000;
    put_packages(30, 70);
    hung->hangs = bmc->hangs = false;
    stuck_file = NULL;
    READ_UNTIL(logged("works again") == 3);
    ck_assert_double_eq(gained_j("gpu0"), 900);
    ck_assert_double_eq(gained_j("package-1"), 70);
    ck_assert_int_eq(logged("error"), 3);
}

START_TEST(a_lost_gpu_keeps_its_place)
{
    add_nvidia("NVIDIA H100", 0)->error = 15;
    add_nvidia("NVIDIA H100", 1);
    open_machine();
    ck_assert_str_eq(gpu_meters(), "gpu0 gpu1");
    ck_assert_int_eq(logged("gpu0: NVML cannot reach the GPU: GPU is lost"), 1);
    ck_assert_uint_eq(meter_named("gpu0")->energy.count, 0);

    nvml()->gpus[0].error = 0;
    node->search_at = 0;
    READ_UNTIL(strcmp(node->ledger->gpus[0].name, "GPU-0") == 0 && source_named("gpu0")->read_at);
}

START_TEST(a_slow_driver_holds_nothing_up_and_is_measured_in_the_end)
{
    struct mock_device *gpu = add_nvidia("NVIDIA H100", 0);
    char library[CONFIG_TEXT];

    put_packages(0, 0);
    open_machine();
    floor_suggest(&meter_named("gpu0")->floor, 71);

    json_t *saved = snapshot_ledger(node->ledger);

    nvml()->init_hangs = true;
    /* Another spelling of its path, so that the library is initialised again. */
    format_into(library, sizeof library, "/%s", machine_config()->nvml_library);
    configure("NvmlLibrary", library);
    start_machine();
    node_remember(node, saved);
    json_decref(saved);

    const struct ledger *ledger = node->ledger;

    READ_UNTIL(has_meters("package-0 package-1 nvml") && source_named("package-0")->read_at);
    put_packages(30, 0);
    READ_UNTIL(gained_j("package-0") == 30);
    gpu->millijoules += 50000;
    nvml()->init_hangs = false;
    READ_UNTIL(has_meters("package-0 package-1 gpu0") && source_named("gpu0")->read_at);
    ck_assert_ptr_eq(node->ledger, ledger);
    ck_assert_str_eq(gpu_meters(), "gpu0");
    ck_assert_double_eq(gained_j("package-0"), 30);
    ck_assert_double_eq(gained_j("gpu0"), 50);
    ck_assert_double_eq(meter_named("gpu0")->floor.watts, 71);
    ck_assert_int_eq(logged("error"), 0);
}

START_TEST(a_driver_that_fails_to_start_is_tried_again)
{
    add_nvidia("NVIDIA H100", 0);
    nvml()->init_error = _i ? 18 : 9;
    open_machine();
    ck_assert_str_eq(meters(), "estimate");
    /* A node without GPUs has no driver loaded, and that is no fault. */
    ck_assert_int_eq(sensor_named("nvml")->faulty, _i);
    nvml()->init_error = 0;
    node->search_at = 0;
    READ_UNTIL(has_meters("gpu0"));
}

START_TEST(a_card_that_appears_before_another_does_not_take_its_past)
{
    put_amd_card(0, "0000:83:00.0", 0x740f);
    put_amd_table(0, 40, 100, 0);
    open_machine();
    put_amd_table(0, 40, 125, 0);
    read_all();
    put_amd_table(1, 40, 300, 0);
    put_amd_card(1, "0000:03:00.0", 0x740f);
    node->search_at = 0;
    READ_UNTIL(has_meters("amdgpu0 amdgpu1"));
    read_all();
    ck_assert_double_eq(gained_j("amdgpu0"), 0);
    ck_assert_double_eq(gained_j("amdgpu1"), 25);
}

START_TEST(what_hangs_from_the_start_hides_no_other_meter)
{
    add_bmc("dev/ipmi0", 500)->hangs = true;
    put_packages(0, 0);
    stuck_file = fuse_mount = SECOND_ZONE;
    put("etc", "slurm.conf", "ClusterName=test");
    ck_assert_int_eq(mkfifo(scratch_path("etc/gres.conf"), 0600), 0);
    start_machine();
    READ_UNTIL(has_meters("package-0 package-1") && source_named("package-0")->read_at);

    /* One read is the first search's and one the sampler's. Further searches add none. */
    for (int round = 0; round < 20; round++) {
        int64_t read_at = source_named("package-0")->read_at;

        node->search_at = 0;
        READ_UNTIL(source_named("package-0")->read_at > read_at);
    }
    READ_UNTIL(stuck_reads >= 2);
    ck_assert_int_eq(stuck_reads, 2);

    add_bmc("dev/ipmi0", 500)->hangs = false;
    READ_UNTIL(has_meters("ipmi package-0<ipmi package-1<ipmi"));
    node_close(node);
}

START_TEST(a_root_that_answers_late_still_describes_the_processor)
{
    put("proc", "version", "%s", "");
    ck_assert_int_eq(mkfifo(scratch_path("proc/cpuinfo"), 0600), 0);
    if (fork() == 0) {
        FILE *cpuinfo = fopen(scratch_path("proc/cpuinfo"), "w");

        unlink(scratch_path("proc/cpuinfo"));
        sleep_us(600 * MILLISECOND);
        for (int cpu = 0; cpu < 77; cpu++)
            fprintf(cpuinfo, "processor\t: %d\n", cpu);
        _exit(fclose(cpuinfo));
    }
    start_machine();
    ck_assert_int_eq(node->processor.cpus, 77);
}

static void find_kernel_counter(struct sensor_list *list, const struct config *config)
{
    (void)config;
    sensor_add(list, COMPONENT_CPU, 0, "events", "sys/kernel/uevent_seqnum");
}

/* Any number in the real sysfs can stand in for a counter, and one in /proc for a file system of
 * which nothing is known. */
START_TEST(only_plain_local_counters_are_read_without_a_thread)
{
    const struct sensor_ops ops = {.name = "test",
                                   .asks_firmware = _i == 2,
                                   .find = find_kernel_counter,
                                   .read = sensor_read_microjoules};
    int root_fd = open(_i == 1 ? scratch_path("") : "/", O_PATH);

    put("sys/kernel", "other", "7");
    ck_assert_int_eq(symlink("/proc/sys/kernel/pid_max", scratch_path("sys/kernel/uevent_seqnum")),
                     0);

    struct sensor_list *list = search_finish(search_start(&ops, machine_config(), root_fd), NEVER);

    ck_assert_int_eq(list->items[0].is_prompt, _i == 0);
    ck_assert_int_eq(list->items[0].first.error, 0);
    search_free(list);
}

void add_tests(TCase *tests)
{
    if (access("/sys/kernel/uevent_seqnum", R_OK) == 0)
        tcase_add_loop_test(tests, only_plain_local_counters_are_read_without_a_thread, 0, 3);
    tcase_add_loop_test(tests, a_counter_that_fails_is_logged_once_and_bridged_when_it_returns, 0,
                        3);
    tcase_add_test(tests, a_counter_file_that_is_replaced_is_followed);
    tcase_add_test(tests, a_meter_that_keeps_failing_does_not_fill_the_log);
    tcase_add_test(tests, a_hung_gpu_file_or_bmc_costs_only_its_own_figure);
    tcase_add_test(tests, a_lost_gpu_keeps_its_place);
    tcase_add_test(tests, a_slow_driver_holds_nothing_up_and_is_measured_in_the_end);
    tcase_add_loop_test(tests, a_driver_that_fails_to_start_is_tried_again, 0, 2);
    tcase_add_test(tests, a_card_that_appears_before_another_does_not_take_its_past);
    tcase_add_test(tests, what_hangs_from_the_start_hides_no_other_meter);
    tcase_add_test(tests, a_root_that_answers_late_still_describes_the_processor);
}
