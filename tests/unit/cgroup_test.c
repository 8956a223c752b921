/* Steps are found and read in each of Slurm's cgroup layouts. */
#include "tests/unit/support.h"

#include "accounting/sensors/process/cgroup.h"
#include "common/file.h"

#include <stdlib.h>

static const struct {
    const char *root;
    const char *membership;
    const char *usage;
    int64_t per_us;
} captured[] = {
    {"fixtures/cgroup-ceems/v1/sys/fs/cgroup",
     "5:cpu,cpuacct:/slurm/uid_1000/job_1009248/step_0/task_0\n1:name=systemd:/\n0::/\n",
     "step_0/cpuacct.usage", 1000},
    {"fixtures/cgroup-ceems/v2/sys/fs/cgroup",
     "0::/system.slice/slurmstepd.scope/job_1009248/step_3/user/task_0\n", "step_3/cpu.stat", 1},
    {"fixtures/cgroup-ceems/v2-multi-slurmd/sys/fs/cgroup",
     "0::/system.slice/node0_slurmstepd.scope/job_2009248/step_3/user/task_0\n", "step_3/cpu.stat",
     1},
};

START_TEST(captured_trees_give_the_steps_cpu_time)
{
    struct step_cgroup cgroup;
    char text[256];
    int64_t cpu_us = 0;

    const char *mounts = write_file(
        "mounts", "none %1$s cgroup2 rw 0 0\nnone %1$s/cpu,cpuacct cgroup rw,cpu,cpuacct 0 0\n",
        shared_path(captured[_i].root));

    cgroup_locate(mounts, &(struct step_membership){captured[_i].membership, false, true}, &cgroup);
    assert_contains(cgroup.usage, captured[_i].usage);
    ck_assert(cgroup_cpu_time(&cgroup, &cpu_us));
    file_read(cgroup.usage, text, sizeof text);
    ck_assert_int_gt(cpu_us, 0);
    ck_assert_int_eq(cpu_us,
                     strtoll(text + strcspn(text, "0123456789"), NULL, 10) / captured[_i].per_us);
    ck_assert(!cgroup_is_frozen(&cgroup));
}

void add_tests(TCase *tests)
{
    need_shared();
    tcase_add_loop_test(tests, captured_trees_give_the_steps_cpu_time, 0, COUNT_OF(captured));
}
