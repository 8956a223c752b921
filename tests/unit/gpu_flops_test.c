/* FLOPs from the activity of an NVIDIA GPU's pipes. All figures are simulated. */
#include "tests/unit/machine.h"

#include "accounting/sensors/gpu/nvml_pipes.h"
#include "accounting/sensors/search.h"

static struct reading reading;
static struct errmsg err;

/* The tensor pipes are half full of FP64 work, which shows as DFMA, as DMMA, as both, or not at
 * all. */
START_TEST(fp64_tensor_work_is_never_taken_for_16_bit_work)
{
    struct mock_device *gpu = add_nvidia("NVIDIA H100", 0);
    struct sensor sensor;

    gpu->pipe_percent[5] = 50;
    gpu->pipe_percent[6] = _i % 2 ? 50 : 0;
    gpu->pipe_percent[8] = _i / 2 ? 50 : -1;
    open_machine();
    sensor = *sensor_named("gpu0");
    nvml_pipes_want(&sensor, true);
    for (int i = 0; i < 2; i++) {
        sleep_us(i * 250 * MILLISECOND); /* NVML's least span */
        ck_assert_int_eq(sensor.ops->read(&sensor, &reading, &err), 0);
    }
    ck_assert_double_eq(reading.pipes.flops[PRECISION_16], 0);
    ck_assert_int_eq(reading.pipes.lacks_flops, _i == 0);
    ck_assert_double_eq(reading.pipes.pipes, 0.5);
    ck_assert_double_eq_tol(
        reading.pipes.flops[PRECISION_64],
        (_i > 0) * 0.5 * 256 * 1000 * (double)(reading.pipes.at - reading.pipes.since), 1);
}

START_TEST(a_search_for_meters_takes_no_time_from_the_count_of_flops)
{
    struct sensor sensor;

    add_nvidia("NVIDIA H100", 0)->pipe_percent[5] = 50;
    open_machine();
    sensor = *sensor_named("gpu0");
    nvml_pipes_want(&sensor, true);
    ck_assert_int_eq(sensor.ops->read(&sensor, &reading, &err), 0);

    int64_t counted_until = reading.pipes.at;

    sleep_us(250 * MILLISECOND); /* NVML's least span */
    search_free(search_finish(search_start(&sensor_nvml, machine_config(), sensor.root_fd), NEVER));
    ck_assert_int_eq(sensor.ops->read(&sensor, &reading, &err), 0);
    ck_assert_int_gt(counted_until, 0);
    ck_assert_int_eq(reading.pipes.since, counted_until);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, fp64_tensor_work_is_never_taken_for_16_bit_work, 0, 4);
    tcase_add_test(tests, a_search_for_meters_takes_no_time_from_the_count_of_flops);
}
