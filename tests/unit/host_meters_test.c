/* The meters of CPUs and of whole nodes, and which of them count. All figures are simulated. */
#include "tests/unit/machine.h"

#include <sys/stat.h>
#include <unistd.h>

#define HWMON "sys/class/hwmon/"
#define JOULE 1000000ULL

static const char *why_unused(const char *name)
{
    return sensor_named(name)->unused.text;
}

START_TEST(dram_is_not_counted_in_the_package_s_unit_or_range)
{
    put_zone("intel-rapl:0", "package-0", 1);
    put_zone("intel-rapl:0:0", "dram", 65712000000);
    put("sys/class/powercap/intel-rapl:0:0", "max_energy_range_uj", "65712999613");
    open_machine();
    /* A million counts of 15.3 microjoules, across the zone's own wrap. */
    put("sys/class/powercap/intel-rapl:0:0", "energy_uj", "%llu",
        65712000000 + 15300000 - 65712999613ULL);
    read_all();
    ck_assert_double_eq_tol(gained_j("dram-0"), 15.3, 1e-6);
}

static void put_laptop(unsigned long long seconds)
{
    put_zone("intel-rapl:0", "package-0", 1 + seconds * 3780000);
    put_zone("intel-rapl:0:0", "core", 1 + seconds * 840000);
    put_zone("intel-rapl:0:1", "uncore", 1 + seconds * 210000);
    put_zone("intel-rapl:1", "psys", 1 + seconds * 9610000);
    put_zone("intel-rapl-mmio:0", "package-0", 1 + seconds * 3930000);
}

START_TEST(overlapping_rapl_zones_are_not_summed)
{
    put_laptop(0);
    open_machine();
    put_laptop(1);
    read_all();
    ck_assert_str_eq(meters(), "package-0");
    ck_assert_double_eq_tol(total_j(), 3.78, 1e-6);
    assert_contains(why_unused("psys"), "overlaps");
    assert_contains(why_unused("uncore-0"), "contains it");
}

START_TEST(the_mmio_view_serves_where_it_is_the_only_one)
{
    put_zone("intel-rapl-mmio:0", "package-0", 7);
    open_machine();
    ck_assert_str_eq(meters(), "package-0");
}

START_TEST(dram_adds_to_its_package)
{
    put_zone("intel-rapl:0", "package-0", JOULE);
    put_zone("intel-rapl:0:0", "dram", JOULE);
    open_machine();
    put_zone("intel-rapl:0", "package-0", 101 * JOULE);
    put_zone("intel-rapl:0:0", "dram", 21 * JOULE);
    read_all();
    ck_assert_double_eq(total_j(), 120);
    ck_assert_double_eq(gained_j("package-0"), 100);
    ck_assert_int_eq(meter_named("dram-0")->info.component, COMPONENT_MEM);
}

START_TEST(one_core_of_an_epyc_does_not_stand_for_all)
{
    put_zone("intel-rapl:0", "package-0", JOULE);
    put_zone("intel-rapl:0:0", "core", JOULE);
    open_machine();
    put_zone("intel-rapl:0", "package-0", 201 * JOULE);
    put_zone("intel-rapl:0:0", "core", 3 * JOULE);
    read_all();
    ck_assert_double_eq(total_j(), 200);
}

START_TEST(dies_add_up_on_intel_and_repeat_on_amd)
{
    put("proc", "cpuinfo", "processor : 0\nvendor_id : %s", _i ? "GenuineIntel" : "AuthenticAMD");
    put_zone("intel-rapl:0", "package-0-die-0", 5);
    put_zone("intel-rapl:1", "package-0-die-1", 5);
    open_machine();
    ck_assert_str_eq(meters(), _i ? "package-0-die-0 package-0-die-1" : "package-0-die-0");
}

START_TEST(a_counter_that_only_root_may_read_is_unavailable_and_not_zero)
{
    bool is_root = geteuid() == 0;

    put_zone("intel-rapl:0", "package-0", 5);
    put("etc", "slurm.conf", "ClusterName=test");
    chmod(scratch_path("sys/class/powercap/intel-rapl:0/energy_uj"), 0);
    chmod(write_file("log", "%s", ""), 0666);
    chmod(scratch_path(""), 0755);
    ck_assert(!is_root || seteuid(65534) == 0);
    open_machine();
    ck_assert(!is_root || seteuid(0) == 0);
    ck_assert_str_eq(meters(), "estimate");
    ck_assert(sensor_named("package-0")->faulty);
    assert_contains(why_unused("package-0"), "permission denied");
    /* The one message is the owner's. */
    ck_assert_int_eq(logged("package-0"), 0);
}

START_TEST(a_zone_needs_no_constraint_files)
{
    put("sys/class/powercap/intel-rapl:0", "name", "package-0");
    put("sys/class/powercap/intel-rapl:0", "energy_uj", "1000000");
    open_machine();
    put("sys/class/powercap/intel-rapl:0", "energy_uj", "43000000");
    read_all();
    ck_assert_double_eq(total_j(), 42);
    ck_assert_int_eq(logged("error"), 0);
}

static void put_amd_energy(unsigned long long first_j, unsigned long long second_j)
{
    put(HWMON "hwmon2", "name", "amd_energy");
    put(HWMON "hwmon2", "energy1_label", "Ecore000");
    put(HWMON "hwmon2", "energy1_input", "77");
    put(HWMON "hwmon2", "energy129_label", "Esocket0");
    put(HWMON "hwmon2", "energy129_input", "%llu", first_j * JOULE);
    put(HWMON "hwmon2", "energy130_label", "Esocket1");
    put(HWMON "hwmon2", "energy130_input", "%llu", second_j * JOULE);
}

static void put_hsmp(void)
{
    put(HWMON "hwmon9", "name", "amd_hsmp_hwmon");
    put(HWMON "hwmon9", "power1_input", "91500000");
    put(HWMON "hwmon10", "name", "amd_hsmp_hwmon");
    put(HWMON "hwmon10", "power1_input", "203000000");
}

/* With four NUMA nodes to a socket, the second begins at CPU 16, in socket 0. */
static void put_numa_nodes(void)
{
    put("sys/devices/system/node/node1", "cpulist", "16-31");
    put("sys/devices/system/cpu/cpu16/topology", "physical_package_id", "0");
}

START_TEST(amd_energy_counts_each_socket_and_no_core)
{
    put_numa_nodes();
    put_hsmp();
    put_amd_energy(900000, 700000);
    open_machine();
    put_amd_energy(900090, 700200);
    read_all();
    ck_assert_str_eq(meters(), "socket-0 socket-1");
    ck_assert_double_eq(gained_j("socket-0"), 90);
    ck_assert_double_eq(gained_j("socket-1"), 200);
    ck_assert_int_eq(meter_named("socket-1")->info.unit, 1);
    assert_contains(why_unused("hsmp-0"), "amd_energy measures the same");
}

START_TEST(zenergy_is_read_like_amd_energy)
{
    put_amd_energy(900000, 700000);
    put(HWMON "hwmon2", "name", "zenergy");
    open_machine();
    put(HWMON "hwmon2", "energy130_input", "%llu", 700200ULL * JOULE);
    read_all();
    ck_assert_str_eq(meters(), "socket-0 socket-1");
    ck_assert_double_eq(gained_j("socket-1"), 200);
}

START_TEST(a_meter_outside_the_hwmon_class_is_found_and_one_in_both_counts_once)
{
    const char *device = "sys/bus/acpi/drivers/power_meter/ACPI000D:01";

    put(device, "name", "power_meter");
    put(device, "power1_average", "275000000");
    put(HWMON "hwmon0", "name", "coretemp");
    if (_i == 1)
        put_power_meter("hwmon3/device", "", 275);
    if (_i == 2)
        put(device, "power1_oem_info", "Grace Power Socket 0");
    open_machine();
    ck_assert_str_eq(meters(), _i == 2 ? "grace-0" : "acpi0");
    ck_assert_double_eq(source_named(meters())->reading.watts, 275);
}

START_TEST(a_driver_that_reads_both_sockets_in_one_package_gives_way)
{
    put_numa_nodes();
    put_hsmp();
    put_amd_energy(900000, 900001);
    open_machine();
    ck_assert_str_eq(meters(), "hsmp-0 hsmp-1");
    ck_assert_double_eq(source_named("hsmp-0")->reading.watts, 91.5);
    ck_assert_double_eq(source_named("hsmp-1")->reading.watts, 203);
    assert_contains(why_unused("socket-1"), "takes NUMA nodes for sockets");
}

static const struct {
    const char *sensors, *meters;
} choices[] = {
    {"auto", "node cpu<node dram-0<node"},
    {"ipmi,acpi,powercap,amd_energy", "ipmi package-0<ipmi dram-0<ipmi"},
    {"acpi, amd_hsmp, amd_energy", "acpi0 socket-0<acpi0 socket-1<acpi0"},
    {"amd_hsmp", "hsmp-0 hsmp-1"},
    {"none", "estimate"},
};

START_TEST(each_component_has_the_best_of_the_chosen_back_ends)
{
    put_cray("energy", "5 J");
    put_cray("cpu_energy", "5 J");
    add_bmc("dev/ipmi0", 400);
    put_power_meter("hwmon0", "", 400);
    put_zone("intel-rapl:0", "package-0", 5);
    put_zone("intel-rapl:0:0", "dram", 5);
    put_amd_energy(900000, 700000);
    put_hsmp();
    configure("Sensors", choices[_i].sensors);
    open_machine();
    ck_assert_str_eq(meters(), choices[_i].meters);
}

START_TEST(an_old_cray_has_only_the_node_and_pads_its_files)
{
    char padded[4096] = "598732067 J\n";

    put_bytes("sys/cray/pm_counters/energy", padded, sizeof padded);
    put_cray("power", "85 W");
    put_zone("intel-rapl:0", "package-0", 5);
    open_machine();
    ck_assert_str_eq(meters(), "node package-0<node");

    const struct reading *reading = &source_named("node")->reading;

    ck_assert_uint_eq(reading->raw_uj, 598732067 * JOULE);
    ck_assert(reading->has_power && reading->watts == 85 && reading->stamp_us == 0);
}

START_TEST(cray_s_files_may_be_numbered_or_not_and_may_lack_energy)
{
    put_cray("energy", "9 J");
    put_cray("cpu0_energy", "1 J");
    put_cray("cpu1_energy", "1 J");
    put_cray("cpu_energy", "2 J");
    put_cray("accel_power", "77 W 1784929200356706 us");
    open_machine();
    ck_assert_str_eq(meters(), "node cpu0<node cpu1<node accel<node");

    const struct reading *reading = &source_named("accel")->reading;

    ck_assert(!reading->has_energy && reading->has_power && reading->watts == 77);
    ck_assert_int_eq(reading->stamp_us, 1784929200356706);
}

START_TEST(a_cray_counter_that_starts_anew_makes_no_jump)
{
    put_cray("energy", "100 J");
    put_cray("startup", "1");
    open_machine();
    put_cray("energy", "150 J");
    read_all();
    put_cray("startup", "2");
    put_cray("energy", "900 J");
    read_all();
    put_cray("energy", "910 J");
    read_all();
    ck_assert_double_eq(total_j(), 60);
}

START_TEST(delays_and_offsets_reach_their_meters)
{
    put_cray("accel0_energy", "1 J");
    put_cray("accel1_energy", "1 J");
    configure("SensorDelay", "accel1:250ms, other:1");
    configure("SensorOffset", "accel0:30 W,accel1:-2.5");
    open_machine();
    ck_assert_int_eq(meter_named("accel0")->info.delay_us, 0);
    ck_assert_int_eq(meter_named("accel1")->info.delay_us, 250 * MILLISECOND);
    ck_assert_double_eq(meter_named("accel0")->info.offset_w, 30);
    ck_assert_double_eq(meter_named("accel1")->info.offset_w, -2.5);
}

static const char *const bad_settings[][2] = {
    {"SensorDelay", "gpu0"},    {"SensorDelay", "gpu0:1h"},     {"SensorDelay", ":5ms"},
    {"SensorOffset", "gpu0:-"}, {"IdlePower", "gpu0:-5"},       {"EstimatePower", "idle:-5"},
    {"GpuOrder", "0,1,2,3"},    {"NvmlLibrary", "lib/nvml.so"}, {"Sensors", "nvidia"},
};

START_TEST(a_bad_sensor_setting_is_refused)
{
    struct errmsg err;

    ck_assert_int_eq(config_set(machine_config(), bad_settings[_i][0], bad_settings[_i][1], &err),
                     -1);
    assert_contains(err.text, " must be ");
}

START_TEST(the_acpi_meter_is_found_in_either_place_and_may_be_slow)
{
    put_power_meter(_i ? "hwmon3/device" : "hwmon3", "Dell", 412);
    put(_i ? HWMON "hwmon3/device" : HWMON "hwmon3", "power1_average_interval", "4000");
    open_machine();
    ck_assert_double_eq(source_named("acpi0")->reading.watts, 412);
    ck_assert_int_eq(meter_named("acpi0")->info.update_us, 4 * SECOND);
    ck_assert_int_eq(meter_named("acpi0")->info.delay_us, 2 * SECOND);
    ck_assert_int_eq(meter_named("acpi0")->info.component, COMPONENT_OTHER);
}

START_TEST(an_acpi_meter_that_cannot_be_the_node_s_is_not_used)
{
    static const char *const reasons[] = {"reads 0 W", "mean over 300 s", "has 2 power meters"};

    put_zone("intel-rapl:0", "package-0", 5);
    put_power_meter("hwmon0", "", _i == 0 ? 0 : 300);
    if (_i == 1)
        put(HWMON "hwmon0", "power1_average_interval", "300000");
    if (_i == 2)
        put_power_meter("hwmon1", "", 310);
    open_machine();
    ck_assert_str_eq(meters(), "package-0");
    assert_contains(why_unused("acpi0"), reasons[_i]);
}

START_TEST(grace_counts_its_sockets_and_not_their_rails)
{
    put_power_meter("hwmon1/device", "Grace Power Socket 1", 130);
    put_power_meter("hwmon2/device", "CPU Power Socket 1", 90);
    put_power_meter("hwmon3/device", "Grace Power Socket 0", 120);
    put_power_meter("hwmon4/device", "SysIO Power Socket 0", 3);
    put_power_meter("hwmon5/device", "DRAM Power Socket 0", 9);
    open_machine();
    ck_assert_str_eq(meters(), "grace-0 grace-1");
    ck_assert_double_eq(source_named("grace-1")->reading.watts, 130);
    assert_contains(why_unused("hwmon5"), "is not known");
}

START_TEST(the_bmc_is_found_under_any_of_its_names)
{
    static const char *const devices[] = {"dev/ipmi0", "dev/ipmi/0", "dev/ipmidev/0"};

    add_bmc(devices[_i], 1234);
    open_machine();
    ck_assert_double_eq(source_named("ipmi")->reading.watts, 1234);
    ck_assert_int_gt(meter_named("ipmi")->info.update_us, SECOND);
}

START_TEST(a_bmc_that_does_not_measure_leaves_the_parts)
{
    static const char *const reasons[] = {"no DCMI power", "not measuring", "not measuring",
                                          "code 0xc3"};
    struct bmc *bmc = add_bmc("dev/ipmi0", _i == 2 ? 0 : 300);

    bmc->completion_code = _i == 0 ? 0xc1 : _i == 3 ? 0xc3 : 0;
    bmc->is_idle = _i == 1;
    put_zone("intel-rapl:0", "package-0", 5);
    open_machine();
    ck_assert_str_eq(meters(), "package-0");
    assert_contains(why_unused("ipmi"), reasons[_i]);
    ck_assert_int_eq(sensor_named("ipmi")->faulty, _i == 3);
}

START_TEST(an_older_openbmc_measures_without_saying_so)
{
    struct bmc *bmc = add_bmc("dev/ipmi0", 319);

    bmc->is_idle = true;
    if (_i == 0) {
        bmc->mean_watts = 319;
    } else {
        open_machine();
        ck_assert_str_eq(meters(), "estimate");
        bmc->watts = 360;
    }
    open_machine();
    ck_assert_double_eq(source_named("ipmi")->reading.watts, bmc->watts);
}

START_TEST(a_cray_accelerator_that_reads_nothing_is_no_meter)
{
    put_cray("energy", "9 J");
    put_cray("accel_energy", "0 J 1784929200356706 us");
    put_cray("accel_power", "0 W 1784929200356706 us");
    open_machine();
    ck_assert_str_eq(meters(), "node");
    ck_assert(!sensor_named("accel")->faulty);
}

START_TEST(vera_counts_its_sockets_and_nothing_that_poses_as_power)
{
    put_power_meter("hwmon1/device", "Total Power in uW socket 0", 150);
    put_power_meter("hwmon2/device", "CPU Rail Power in uW socket 0", 70);
    put_power_meter("hwmon3/device", "Total CPU Energy In uJ socket 0", 1);
    put_power_meter("hwmon4/device", "Chipthrot DDR Throttle (samples x1000) socket 0", 1);
    put_power_meter("hwmon5/device", "Total Input Power in uW socket 0", 155);
    put_power_meter("hwmon6/device", "Total Power in uW socket 1", 160);
    open_machine();
    ck_assert_str_eq(meters(), "grace-0 grace-1");
    ck_assert_double_eq(source_named("grace-0")->reading.watts, 150);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, dram_is_not_counted_in_the_package_s_unit_or_range);
    tcase_add_test(tests, overlapping_rapl_zones_are_not_summed);
    tcase_add_test(tests, the_mmio_view_serves_where_it_is_the_only_one);
    tcase_add_test(tests, dram_adds_to_its_package);
    tcase_add_test(tests, one_core_of_an_epyc_does_not_stand_for_all);
    tcase_add_loop_test(tests, dies_add_up_on_intel_and_repeat_on_amd, 0, 2);
    tcase_add_test(tests, a_counter_that_only_root_may_read_is_unavailable_and_not_zero);
    tcase_add_test(tests, a_zone_needs_no_constraint_files);
    tcase_add_test(tests, amd_energy_counts_each_socket_and_no_core);
    tcase_add_test(tests, zenergy_is_read_like_amd_energy);
    tcase_add_loop_test(tests, a_meter_outside_the_hwmon_class_is_found_and_one_in_both_counts_once,
                        0, 3);
    tcase_add_test(tests, a_driver_that_reads_both_sockets_in_one_package_gives_way);
    tcase_add_loop_test(tests, each_component_has_the_best_of_the_chosen_back_ends, 0,
                        COUNT_OF(choices));
    tcase_add_test(tests, an_old_cray_has_only_the_node_and_pads_its_files);
    tcase_add_test(tests, cray_s_files_may_be_numbered_or_not_and_may_lack_energy);
    tcase_add_test(tests, a_cray_counter_that_starts_anew_makes_no_jump);
    tcase_add_test(tests, delays_and_offsets_reach_their_meters);
    tcase_add_loop_test(tests, a_bad_sensor_setting_is_refused, 0, COUNT_OF(bad_settings));
    tcase_add_loop_test(tests, the_acpi_meter_is_found_in_either_place_and_may_be_slow, 0, 2);
    tcase_add_loop_test(tests, an_acpi_meter_that_cannot_be_the_node_s_is_not_used, 0, 3);
    tcase_add_loop_test(tests, an_older_openbmc_measures_without_saying_so, 0, 2);
    tcase_add_test(tests, a_cray_accelerator_that_reads_nothing_is_no_meter);
    tcase_add_test(tests, vera_counts_its_sockets_and_nothing_that_poses_as_power);
    tcase_add_test(tests, grace_counts_its_sockets_and_not_their_rails);
    tcase_add_loop_test(tests, the_bmc_is_found_under_any_of_its_names, 0, 3);
    tcase_add_loop_test(tests, a_bmc_that_does_not_measure_leaves_the_parts, 0, 4);
}
