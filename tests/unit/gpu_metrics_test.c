/* AMD's gpu_metrics table, and what serves in its place. All figures are simulated. */
#include "tests/unit/machine.h"

#include "accounting/sensors/gpu/gpu_metrics.h"

enum { MI210 = 0x740f, MI300A = 0x74a0, MI300X = 0x74a1 };

static unsigned char table[4096];
static struct reading reading;
static struct errmsg err;

static const struct version {
    unsigned number;
    size_t size, power, activity, energy, clock, stamp, partitions, records, stride;
} versions[] = {
    {3, 120, 22, 16, 24, 32, 96, 0, 0, 0},         {4, 288, 10, 12, 24, 32, 232, 0, 0, 0},
    {5, 360, 10, 12, 88, 96, 304, 0, 0, 0},        {6, 1664, 10, 12, 16, 24, 256, 306, 312, 168},
    {7, 2208, 10, 12, 24, 32, 288, 338, 344, 232}, {8, 3872, 10, 12, 24, 32, 288, 338, 344, 440},
};

static void make_table(const struct version *version)
{
    memset(table, 0xff, sizeof table);
    poke(table, 0, 4, version->size | 1 << 16 | version->number << 24);
    poke(table, version->power, 2, 550);
    poke(table, version->activity, 2, 64);
    /* Ten years at 550 W, which overflows if it is multiplied before it is divided. */
    poke(table, version->energy, 8, (UINT64_C(173000000000) << 16) + 32768);
    poke(table, version->clock, 8, 999999999);
    poke(table, version->stamp, 8, 123456700);
}

/* Each of two partitions has three dies. */
static void partition_table(const struct version *version)
{
    poke(table, version->partitions, 2, 2);
    for (size_t die = 0; die < 3; die++) {
        poke(table, version->records + 4 * die, 4, 10 * die);
        poke(table, version->records + version->stride + 4 * die, 4, 90);
    }
}

static void assert_decoded(size_t size)
{
    ck_assert_msg(gpu_metrics_decode(table, size, 2, &reading, &err) == 0, "%s", err.text);
    ck_assert(reading.has_energy && reading.has_power);
    ck_assert_uint_eq(reading.raw_uj, UINT64_C(173000000000500000));
    ck_assert_double_eq(reading.watts, 550);
    ck_assert_int_eq(reading.stamp_us, 1234567);
}

static void assert_partitions(void)
{
    ck_assert_int_eq(reading.busy_count, 2);
    ck_assert_double_eq_tol(reading.busy[0], 0.1, 1e-9);
    ck_assert_double_eq_tol(reading.busy[1], 0.9, 1e-9);
}

START_TEST(each_fixed_version_of_the_table_is_decoded)
{
    make_table(&versions[_i]);
    assert_decoded(versions[_i].size);
    ck_assert(reading.busy_count == 1 && reading.busy[0] == 0.64);
    if (versions[_i].partitions) {
        partition_table(&versions[_i]);
        assert_decoded(versions[_i].size);
        assert_partitions();
    }
    ck_assert_int_eq(gpu_metrics_decode(table, versions[_i].stamp + 7, 2, &reading, &err), -1);
}

static size_t add_entry(size_t at, uint64_t id, uint64_t type, size_t count, const uint64_t *values)
{
    size_t width = (size_t)1 << type / 2;

    poke(table, at, 8, count | id << 10 | type << 20 | 5 << 24);
    for (size_t i = 0; i < count; i++)
        poke(table, at + 8 + i * width, width, values[i]);
    table[4]++;
    return at + 8 + count * width;
}

/* As on an MI300, it has no entry 38 for the number of partitions. */
static size_t make_tagged_table(void)
{
    size_t at = 8;

    poke(table, 0, 8, 1 << 16 | 9 << 24);
    at = add_entry(at, 900, 0, 3, (uint64_t[]){1, 2, 3});
    at = add_entry(at, 40, 4, 8, (uint64_t[]){0, 10, 20, 90, 90, 90, UINT32_MAX, UINT32_MAX});
    at = add_entry(at, 3, 4, 1, (uint64_t[]){550});
    at = add_entry(at, 4, 2, 1, (uint64_t[]){64});
    at = add_entry(at, 7, 6, 1, (uint64_t[]){(UINT64_C(173000000000) << 16) + 32768});
    at = add_entry(at, 8, 6, 1, (uint64_t[]){999999999});
    return add_entry(at, 32, 6, 1, (uint64_t[]){123456700});
}

START_TEST(a_table_that_describes_itself_is_decoded_by_its_tags)
{
    size_t size = make_tagged_table();

    assert_decoded(size);
    assert_partitions();
    while (size-- > 0)
        ck_assert_int_eq(gpu_metrics_decode(table, size, 2, &reading, &err), -1);
}

START_TEST(a_damaged_table_gives_an_error_or_sane_activity)
{
    random_seed(1);
    for (int round = 0; round < 20000; round++) {
        size_t size = make_tagged_table();

        for (int i = 0; i < 3; i++)
            table[random_between(3, (int64_t)size - 1)] = (unsigned char)random_between(0, 255);

        bool sane = gpu_metrics_decode(table, size, 2, &reading, &err) < 0 ||
                    reading.busy_count <= MOST_PARTITIONS;

        for (int i = 0; i < reading.busy_count && sane; i++)
            sane = reading.busy[i] >= 0 && reading.busy[i] <= 1;
        if (!sane)
            ck_abort_msg("round %d", round);
    }
}

START_TEST(an_unknown_table_is_refused_and_hwmon_serves)
{
    const char *card = put_amd_card(0, "0000:03:00.0", MI300X);

    make_table(&versions[5]);
    table[3] = _i ? 10 : 2;
    put_bytes("sys/class/drm/card0/device/gpu_metrics", table, sizeof table);
    open_machine();
    ck_assert_str_eq(meters(), "estimate");
    assert_contains(sensor_named("amdgpu0")->unused.text, "not 1.3 to 1.9");

    put(card, "hwmon/hwmon5/power1_input", "141000000");
    put(card, "gpu_busy_percent", "40");
    open_machine();
    reading = source_named("amdgpu0")->reading;
    ck_assert(!reading.has_energy && reading.has_power && reading.watts == 141);
    ck_assert_double_eq_tol(gpu_busy(0), 0.4, 0.01);
}

START_TEST(amd_power_is_whichever_of_the_two_fields_exists)
{
    put(put_amd_card(0, "0000:03:00.0", MI300X), "hwmon/hwmon1/power1_input", "141000000");
    put(put_amd_card(1, "0000:04:00.0", MI210), "hwmon/hwmon2/power1_average", "42000000");
    open_machine();
    ck_assert_double_eq(source_named("amdgpu0")->reading.watts, 141);
    ck_assert_double_eq(source_named("amdgpu1")->reading.watts, 42);
}

START_TEST(a_cached_table_falls_back_to_its_power)
{
    put_amd_card(0, "0000:03:00.0", MI210);
    make_table(&versions[0]);
    poke(table, 24, 8, 8152136);
    poke(table, 96, 8, 3824190842400799);
    put_bytes("sys/class/drm/card0/device/gpu_metrics", table, 120);
    open_machine();

    struct counter counter = {0};
    struct series energy = {0};

    /* What the back end gives, on a clock of the test's own. */
    for (int64_t at = MINUTE; at <= MINUTE + 10 * SECOND; at += SECOND) {
        read_all();
        counter_update(&counter, &meter_named("amdgpu0")->info, &source_named("amdgpu0")->reading,
                       at, &energy);
    }
    ck_assert(series_last(&energy)->integrated);
    ck_assert_double_eq_tol((double)series_last(&energy)->value / 1e6, 5500, 1);
    series_clear(&energy);
}

START_TEST(partitions_share_one_meter_and_tell_their_own_activity)
{
    put(put_amd_card(0, "0000:02:00.0", MI300A), "current_compute_partition", "DPX");
    put("sys/class/drm/card1/device", "uevent", "MODALIAS=platform:amdgpu_xcp_0");
    make_table(&versions[4]);
    partition_table(&versions[4]);
    put_bytes("sys/class/drm/card0/device/gpu_metrics", table,
              _i ? make_tagged_table() : versions[4].size);
    put("etc", "gres.conf", "Name=gpu File=/dev/dri/renderD129\nName=gpu File=/dev/dri/renderD128");
    open_machine();
    ck_assert_str_eq(meters(), "amdgpu0");
    ck_assert_str_eq(node->ledger->gpus[0].name, "0000:02:00.0/1");
    ck_assert_double_eq(node->ledger->gpus[0].slice, 0.5);
    ck_assert_double_eq_tol(gpu_busy(0), 0.9, 0.01);
    ck_assert_double_eq_tol(gpu_busy(1), 0.1, 0.01);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_fixed_version_of_the_table_is_decoded, 0, COUNT_OF(versions));
    tcase_add_test(tests, a_table_that_describes_itself_is_decoded_by_its_tags);
    tcase_add_test(tests, a_damaged_table_gives_an_error_or_sane_activity);
    tcase_add_loop_test(tests, an_unknown_table_is_refused_and_hwmon_serves, 0, 2);
    tcase_add_test(tests, amd_power_is_whichever_of_the_two_fields_exists);
    tcase_add_test(tests, a_cached_table_falls_back_to_its_power);
    tcase_add_loop_test(tests, partitions_share_one_meter_and_tell_their_own_activity, 0, 2);
}
