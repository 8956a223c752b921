/* The meters of GPUs and APUs, and what they contain. All figures are simulated. */
#include "tests/unit/machine.h"

#include "accounting/sensors/capture/capture.h"
#include "common/file.h"

#include <unistd.h>

#define HWMON "sys/class/hwmon/"

enum { MI210 = 0x740f, MI250X = 0x7408, MI300A = 0x74a0, MI300X = 0x74a1 };

static struct reading reading;
static struct errmsg err;

static void put_mi250x_cards(unsigned long long seconds)
{
    static const unsigned watts[] = {89, 0, 93, 0, 88, 0, 88, 0};
    char address[16];

    for (int die = 0; die < 8; die++) {
        /* The kernel's numbers run against the bus order. */
        format_into(address, sizeof address, "0000:%x:00.0", 0xc1 + 4 * die);
        put_amd_card(7 - die, address, MI250X);
        put_amd_table(7 - die, watts[die], watts[die] * (1000 + seconds), 10 * (unsigned)die);
    }
}

START_TEST(the_odd_die_of_an_mi250x_shares_its_card_s_meter)
{
    put_mi250x_cards(0);
    open_machine();
    put_mi250x_cards(1);
    read_all();
    ck_assert_double_eq(total_j(), 358);
    ck_assert_double_eq(gained_j("amdgpu0"), 89);
    ck_assert_str_eq(gpu_meters(),
                     "amdgpu0 amdgpu0 amdgpu2 amdgpu2 amdgpu4 amdgpu4 amdgpu6 amdgpu6");
    ck_assert_str_eq(node->ledger->gpus[1].name, "0000:c5:00.0");
    ck_assert_double_eq(node->ledger->gpus[1].slice, 0.5);
    ck_assert_double_eq_tol(gpu_busy(2), 0.2, 0.01);
    ck_assert_double_eq_tol(gpu_busy(3), 0.3, 0.01);
    ck_assert_int_eq(logged("error"), 0);
}

START_TEST(a_die_whose_partner_is_gone_takes_no_other_card_s_meter)
{
    put_mi250x_cards(0);
    unlink(scratch_path("sys/class/drm/card7/device/vendor"));
    open_machine();
    ck_assert_str_eq(gpu_meters(), "- amdgpu1 amdgpu1 amdgpu3 amdgpu3 amdgpu5 amdgpu5");
}

static void put_cray_node(int accelerators)
{
    char file[32];

    put_cray("energy", "9 J");
    put_cray("cpu_energy", "1 J");
    put_cray("memory_energy", "1 J");
    for (int i = 0; i < accelerators; i++) {
        format_into(file, sizeof file, "accel%d_energy", i);
        put_cray(file, "1 J");
    }
}

START_TEST(cray_measures_the_cards_and_the_dies_still_tell_their_activity)
{
    put_cray_node(4);
    put_mi250x_cards(0);
    open_machine();
    ck_assert_str_eq(meters(),
                     "node cpu<node memory<node accel0<node accel1<node accel2<node accel3<node");
    ck_assert_str_eq(gpu_meters(), "accel0 accel0 accel1 accel1 accel2 accel2 accel3 accel3");
    ck_assert_double_eq_tol(gpu_busy(6), 0.6, 0.01);
    ck_assert_double_eq_tol(gpu_busy(7), 0.7, 0.01);
}

START_TEST(cray_accelerators_that_match_no_cards_give_way)
{
    put_cray_node(1);
    add_nvidia("NVIDIA A100", 0);
    add_nvidia("NVIDIA A100", 1);
    open_machine();
    ck_assert_str_eq(meters(), "node cpu<node memory<node gpu0<node gpu1<node");
    assert_contains(sensor_named("accel0")->unused.text, "cannot be matched");
}

START_TEST(nothing_is_added_to_an_mi300a_socket)
{
    put_amd_card(0, "0000:02:00.0", MI300A);
    put_amd_table(0, 300, 5000, 0);
    put_zone("intel-rapl:0", "package-0", 5);
    if (_i)
        put_cray_node(1);
    open_machine();
    ck_assert_str_eq(meters(), _i ? "node accel0<node" : "amdgpu0");
    ck_assert(meter_named(_i ? "accel0" : "amdgpu0")->info.has_cores);
    assert_contains(sensor_named(_i ? "cpu" : "package-0")->unused.text, "APU");
}

START_TEST(partitions_without_activity_of_their_own_go_by_slices)
{
    put(put_amd_card(0, "0000:02:00.0", _i ? MI300A : MI300X), "current_compute_partition", "CPX");
    put_amd_table(0, 300, 5000, 50);
    open_machine();
    ck_assert_int_eq(node->ledger->gpu_count, _i ? 6 : 8);
    ck_assert_double_eq(node->ledger->gpus[5].slice, _i ? 1.0 / 6 : 1.0 / 8);
    ck_assert_uint_eq(node->ledger->gpus[0].busy.count, 0);
}

START_TEST(a_laptop_s_graphics_are_inside_its_package)
{
    put(put_amd_card(0, "0000:05:00.0", 0x1638), "hwmon/hwmon1/power1_input", "12000000");
    put_bytes("sys/class/drm/card0/device/gpu_metrics", "\x80\0\2\2", 4);
    put_zone("intel-rapl:0", "package-0", 5);
    open_machine();
    ck_assert_str_eq(meters(), "package-0");
}

static void put_intel_cards(unsigned long long joules)
{
    put(HWMON "hwmon1", "name", "xe");
    put(HWMON "hwmon1", "device/uevent", "PCI_SLOT_NAME=0000:9a:00.0");
    put(HWMON "hwmon1", "energy1_input", "%llu", 1 + 3000000 * joules);
    put(HWMON "hwmon1", "energy2_input", "%llu", 1 + 2000000 * joules);
    put(HWMON "hwmon2", "name", "i915");
    put(HWMON "hwmon2", "device/uevent", "PCI_SLOT_NAME=0000:18:00.0");
    put(HWMON "hwmon2", "energy1_input", "%llu", 1 + 1000000 * joules);
    put(HWMON "hwmon3", "name", "i915_gt0");
    put(HWMON "hwmon3", "energy1_input", "%llu", 1 + 400000 * joules);
}

START_TEST(intel_cards_count_and_their_tiles_do_not)
{
    put_intel_cards(0);
    open_machine();
    put_intel_cards(100);
    read_all();
    ck_assert_str_eq(meters(), "intelgpu0 intelgpu1");
    ck_assert_double_eq(gained_j("intelgpu0"), 100);
    ck_assert_double_eq(gained_j("intelgpu1"), 300);
}

START_TEST(gpus_alone_are_measured_and_the_cpu_is_not_estimated)
{
    struct mock_device *gpu = add_nvidia("NVIDIA H100", 0);

    gpu->mean_mw = 300000;
    gpu->instant_mw = 650500;
    gpu->busy_percent = 75;
    open_machine();
    gpu->millijoules += 432100;
    read_all();
    ck_assert_str_eq(meters(), "gpu0");
    ck_assert_double_eq(total_j(), 432.1);
    ck_assert_double_eq(source_named("gpu0")->reading.watts, 650.5);
    ck_assert(!meter_named("gpu0")->info.has_cores);
    ck_assert_double_eq_tol(gpu_busy(0), 0.75, 0.01);
}

START_TEST(a_card_without_a_counter_to_trust_gives_its_power)
{
    static const char *const names[] = {"Tesla P100", "NVIDIA GB200", "NVIDIA Graphics Device"};
    struct mock_device *gpu = add_nvidia(names[_i], 0);

    gpu->millijoules = _i ? 5000 : 0;
    gpu->module_mw = _i ? 900000 : 0;
    gpu->mean_mw = 31000;
    open_machine();
    reading = source_named("gpu0")->reading;
    ck_assert(!reading.has_energy && reading.has_power && reading.watts == 31);
    READ_UNTIL(gained_j("gpu0") > 0);
}

static void put_grace_hopper(void)
{
    put_power_meter("hwmon1/device", "Module Power Socket 0", 600);
    put_power_meter("hwmon2/device", "Grace Power Socket 0", 120);
    put_power_meter("hwmon3/device", "CPU Power Socket 0", 80);
}

START_TEST(a_gh200_s_counter_already_contains_grace)
{
    struct mock_device *gpu = add_nvidia("NVIDIA GH200 480GB", 0);

    gpu->mean_mw = gpu->instant_mw = 450000;
    gpu->module_mw = _i ? 600000 : 0;
    put_grace_hopper();
    open_machine();
    gpu->millijoules += 600000;
    read_all();
    ck_assert_str_eq(meters(), "gpu0 grace-0<gpu0");
    ck_assert_double_eq(total_j(), 600);
    ck_assert(!meter_named("gpu0")->info.has_cores);
    /* The GPU's own power must never stand in for the module's counter. */
    reading = source_named("gpu0")->reading;
    ck_assert(_i ? reading.has_power && reading.watts == 600 : !reading.has_power);
}

START_TEST(either_of_a_gh200_s_sources_serves_alone)
{
    add_nvidia("NVIDIA GH200 480GB", 0);
    put_grace_hopper();
    add_bmc("dev/ipmi0", 900);
    configure("Sensors", "grace,ipmi");
    open_machine();
    ck_assert_str_eq(meters(), "ipmi module-0<ipmi grace-0<module-0");
    configure("Sensors", "nvml");
    open_machine();
    ck_assert(meter_named("gpu0")->info.has_cores);
}

START_TEST(mig_instances_make_up_their_card_by_slices)
{
    add_nvidia("NVIDIA H100", 0);
    add_instance(0, 2, 3);
    add_instance(0, 9, 1);
    open_machine();
    ck_assert_str_eq(gpu_meters(), "gpu0 gpu0");
    ck_assert_str_eq(node->ledger->gpus[1].name, "MIG-0-9");
    ck_assert_double_eq(node->ledger->gpus[0].slice, 0.75);
    ck_assert_double_eq(node->ledger->gpus[1].slice, 0.25);
    ck_assert_uint_eq(node->ledger->gpus[0].busy.count, 0);
}

START_TEST(only_an_mi200_s_table_of_version_3_has_a_counter)
{
    static const unsigned models[] = {MI210, 0x738c /* MI100 */, 0x744c /* RX 7900 */};

    put_amd_card(0, "0000:03:00.0", models[_i]);
    put_amd_table(0, 200, 7, 50);
    open_machine();
    reading = source_named("amdgpu0")->reading;
    ck_assert_int_eq(reading.has_energy, models[_i] == MI210);
    ck_assert(reading.has_power && reading.watts == 200);
}

START_TEST(a_radeon_that_is_powered_off_is_idle_and_no_fault)
{
    const char *card = put_amd_card(0, "0000:03:00.0", 0x744c);

    /* A folder in its place makes the read fail. */
    put(card, "gpu_metrics/refused", "%s", "");
    put(card, "power/runtime_status", "suspended");
    open_machine();
    ck_assert(!source_named("amdgpu0")->failing);
    ck_assert_double_eq(gpu_busy(0), 0);
    ck_assert(series_last(&meter_named("amdgpu0")->energy)->integrated);
    ck_assert_double_lt(gained_j("amdgpu0"), 1);
    put(card, "power/runtime_status", "active");
    READ_UNTIL(source_named("amdgpu0")->failing);
}

START_TEST(cray_s_order_is_not_assumed_for_nvidia_s_gpus)
{
    put_cray_node(2);
    add_nvidia("NVIDIA A100", 0);
    add_nvidia("NVIDIA A100", 1);
    open_machine();
    ck_assert_str_eq(meters(), "node cpu<node memory<node gpu0<node gpu1<node");
}

START_TEST(an_intel_card_s_counter_bridges_no_gap_that_could_hide_a_wrap)
{
    struct counter counter = {0};
    struct series energy = {0};

    put_intel_cards(0);
    open_machine();
    /* Ten minutes at 600 W, less the wrap that nobody saw. */
    for (int i = 0; i < 3; i++) {
        uint64_t joules = i ? 360000 - 262144 + 600 * (unsigned)i : 5;

        counter_update(&counter, &meter_named("intelgpu0")->info,
                       &(struct reading){.has_energy = true, .raw_uj = joules * 1000000},
                       i ? 11 * MINUTE + i * SECOND : MINUTE, &energy);
    }
    ck_assert(!series_knows(&energy, 5 * MINUTE));
    series_clear(&energy);
}

START_TEST(a_known_model_has_its_delay_unless_another_is_set)
{
    add_nvidia("NVIDIA A100-SXM4-80GB", 0);
    add_nvidia("NVIDIA A100-SXM4-80GB", 1);
    add_nvidia("NVIDIA RTX A1000", 2);
    configure("SensorDelay", "gpu1:0");
    open_machine();
    ck_assert_int_eq(meter_named("gpu0")->info.delay_us, 64 * MILLISECOND);
    ck_assert_int_eq(meter_named("gpu1")->info.delay_us + meter_named("gpu2")->info.delay_us, 0);
    configure("SensorDelay", "ALL:5ms");
    open_machine();
    ck_assert_int_eq(meter_named("gpu0")->info.delay_us, 5 * MILLISECOND);
}

START_TEST(gpus_that_the_driver_has_and_nvml_cannot_reach_are_a_fault)
{
    nvml()->init_error = 9;
    if (_i)
        put("sys/bus/pci/drivers/nvidia/0000:c1:00.0", "vendor", "0x10de");
    open_machine();
    ck_assert_int_eq(sensor_named("nvml")->faulty, _i);
}

static const char *capture(const char *file)
{
    static char text[8192];

    ck_assert_msg(sensors_capture(machine_config(), scratch_path("saved"), false, &err) > 0, "%s",
                  err.text);
    file_read(scratch_path(file), text, sizeof text);
    return text;
}

START_TEST(a_gpu_s_processes_survive_a_driver_with_wider_records)
{
    struct mock_device *gpu = add_nvidia("NVIDIA A100", 3);

    gpu->pids[0] = 4242;
    gpu->pids[1] = 5353;

    const char *report = capture("saved/nvml.txt");

    assert_contains(report, "pid 4242, 1000 bytes\n    pid 5353, 2000 bytes\n");
    assert_contains(report, "energy_mj          5000000\n");
}

START_TEST(a_capture_reads_as_the_machine_did)
{
    static struct sensor_list original;

    put_cray_node(0);
    put_mi250x_cards(0);
    put_intel_cards(7);
    put_grace_hopper();
    put_zone("intel-rapl:0", "package-0", 5);
    open_machine();
    original = node->sensors;
    ck_assert_int_eq(symlink("nowhere", scratch_path("sys/cray/pm_counters/power_cap")), 0);
    assert_contains(capture("saved/missing.txt"), "power_cap: No such file");

    configure("SysRoot", scratch_path("saved"));
    open_machine();
    ck_assert_int_eq(node->sensors.count, original.count);
    for (int i = 0; i < original.count; i++) {
        const struct sensor *copy = sensor_named(original.items[i].info.name);

        ck_assert_str_eq(copy->unused.text, original.items[i].unused.text);
        ck_assert_uint_eq(copy->first.reading.raw_uj, original.items[i].first.reading.raw_uj);
        ck_assert_double_eq(copy->first.reading.watts, original.items[i].first.reading.watts);
    }
    ck_assert_str_eq(node->sensors.gpus[1].file, "renderD134");
    ck_assert_int_eq(sensors_capture(machine_config(), scratch_path("saved"), false, &err), -1);
    assert_contains(err.text, "is not empty");
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_odd_die_of_an_mi250x_shares_its_card_s_meter);
    tcase_add_test(tests, a_die_whose_partner_is_gone_takes_no_other_card_s_meter);
    tcase_add_test(tests, cray_measures_the_cards_and_the_dies_still_tell_their_activity);
    tcase_add_test(tests, cray_accelerators_that_match_no_cards_give_way);
    tcase_add_loop_test(tests, nothing_is_added_to_an_mi300a_socket, 0, 2);
    tcase_add_loop_test(tests, partitions_without_activity_of_their_own_go_by_slices, 0, 2);
    tcase_add_test(tests, a_laptop_s_graphics_are_inside_its_package);
    tcase_add_test(tests, intel_cards_count_and_their_tiles_do_not);
    tcase_add_test(tests, gpus_alone_are_measured_and_the_cpu_is_not_estimated);
    tcase_add_loop_test(tests, a_card_without_a_counter_to_trust_gives_its_power, 0, 3);
    tcase_add_loop_test(tests, a_gh200_s_counter_already_contains_grace, 0, 2);
    tcase_add_test(tests, either_of_a_gh200_s_sources_serves_alone);
    tcase_add_test(tests, mig_instances_make_up_their_card_by_slices);
    tcase_add_loop_test(tests, only_an_mi200_s_table_of_version_3_has_a_counter, 0, 3);
    tcase_add_test(tests, a_radeon_that_is_powered_off_is_idle_and_no_fault);
    tcase_add_test(tests, cray_s_order_is_not_assumed_for_nvidia_s_gpus);
    tcase_add_test(tests, an_intel_card_s_counter_bridges_no_gap_that_could_hide_a_wrap);
    tcase_add_test(tests, a_known_model_has_its_delay_unless_another_is_set);
    tcase_add_loop_test(tests, gpus_that_the_driver_has_and_nvml_cannot_reach_are_a_fault, 0, 2);
    tcase_add_test(tests, a_gpu_s_processes_survive_a_driver_with_wider_records);
    tcase_add_test(tests, a_capture_reads_as_the_machine_did);
}
