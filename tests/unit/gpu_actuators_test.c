/* Taking back a simulated GPU's locked clocks and power cap. */
#include "tests/unit/machine.h"

#include "controller/actuators/gpu.h"
#include "controller/actuators/journal.h"
#include "controller/actuators/limits.h"

static struct errmsg err;

START_TEST(a_reset_of_the_clocks_fails_if_either_lock_stays)
{
    enum { NOT_SUPPORTED = 3, NO_PERMISSION = 4 };
    static const int cases[][3] = {
        {0, NOT_SUPPORTED, 0}, {NO_PERMISSION, 0, -1}, {0, NO_PERMISSION, -1}};
    struct mock_device *gpu = add_nvidia("NVIDIA H100", 0);
    char target[TARGET_SIZE];

    gpu->core_reset_error = cases[_i][0];
    gpu->memory_reset_error = cases[_i][1];
    gpu_target(target, &actuator_gpu_clocks, "GPU-0", machine_config()->nvml_library);
    ck_assert_int_eq(actuator_set(target, GPU_CLOCKS_UNLOCKED, &err), cases[_i][2]);
}

START_TEST(lifting_a_cap_leaves_a_later_owner_s_limit)
{
    struct mock_device *gpu = add_nvidia("NVIDIA H100", 0);
    struct limits *limits = limits_create(scratch_path("run"), "gpu-gpu0");
    char target[TARGET_SIZE];
    int original;

    gpu->limit_mw = 700000;
    gpu_target(target, &actuator_gpu_power, "GPU-0", machine_config()->nvml_library);
    ck_assert(limits_add(limits, target, &original, &err) == 0 &&
              limits_set(limits, 200000, &err) == 0);
    if (_i)
        gpu->limit_mw = 450000;
    ck_assert_int_eq(journal_restore(scratch_path("run"), "gpu-gpu0", &err), 0);
    ck_assert_int_eq(gpu->limit_mw, _i ? 450000 : 700000);
    ck_assert(!journal_exists(scratch_path("run"), "gpu-gpu0"));
    limits_destroy(limits);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_reset_of_the_clocks_fails_if_either_lock_stays, 0, 3);
    tcase_add_loop_test(tests, lifting_a_cap_leaves_a_later_owner_s_limit, 0, 2);
}
