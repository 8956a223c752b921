/* Where steps and the collector are among cgroups. The trees are laid out as Slurm's source does.
 */
#include "tests/unit/support.h"

#include "accounting/collector/placement.h"
#include "accounting/sensors/process/activity.h"
#include "common/slurm/conf.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* Slurm 26.05 names a job's group by its SLUID. */
#define JOB "/system.slice/slurmstepd.scope/s5K1KKYAYG5D00"

static char mounts[PATH_MAX];
static struct step_cgroup cgroup;

/* Not in /sys/fs/cgroup, as with CgroupMountpoint. */
static void mount_hierarchies(void)
{
    char root[PATH_MAX];

    format_into(root, sizeof root, "%s", scratch_path("cg"));
    format_into(mounts, sizeof mounts, "%s",
                write_file("mounts",
                           "none /nonexistent cgroup2 rw 0 0\n"
                           "none %1$s/two cgroup2 rw 0 0\n"
                           "none %1$s/cpuset cgroup rw,cpuset 0 0\n"
                           "none %1$s/cpu cgroup rw,cpu,cpuacct 0 0\n"
                           "none %1$s/freezer cgroup rw,freezer 0 0\n",
                           root));
}

static void locate(const char *lines, bool is_extern, bool freezes)
{
    mount_hierarchies();
    cgroup_locate(mounts, &(struct step_membership){lines, is_extern, freezes}, &cgroup);
}

static void add_pid(pid_t pid, void *sum)
{
    *(int *)sum += pid;
}

START_TEST(on_v2_slurmstepd_leads_to_a_step_that_has_no_task)
{
    int64_t cpu_us = 0;

    write_file("cg/two" JOB "/cpuset.cpus", "1\n");
    write_file("cg/two" JOB "/step_extern/cpu.stat", "usage_usec 1234\nuser_usec 1\n");
    write_file("cg/two" JOB "/step_extern/user/cgroup.events", "populated 0\nfrozen 1\n");
    locate("0::" JOB "/step_extern/slurm\n", true, true);
    ck_assert(cgroup_cpu_time(&cgroup, &cpu_us));
    ck_assert_int_eq(cpu_us, 1234);
    ck_assert(cgroup_is_frozen(&cgroup));
    assert_contains(cgroup.cpus, JOB "/cpuset.cpus");
    ck_assert_int_ne(cgroup.job_inode, 0);

    /* Only proctrack/cgroup freezes it. */
    locate("0::" JOB "/step_extern/slurm\n", true, false);
    ck_assert_str_eq(cgroup.freezer, "");
}

START_TEST(a_group_that_holds_every_job_is_no_step)
{
    write_file("cg/two/slurmd.service/cpu.stat", "usage_usec 9\n");
    locate("0::/slurmd.service\n", _i, true);
    ck_assert_str_eq(cgroup.usage, "");
    ck_assert(!cgroup_list(&cgroup, add_pid, &(int){0}));
}

START_TEST(on_v1_the_extern_step_is_below_slurmstepds_freezer)
{
    write_file("cg/freezer/slurm/uid_7/job_5/step_extern/freezer.state", "FROZEN\n");
    write_file("cg/cpuset/slurm/uid_7/job_5/cpuset.cpus", "0\n");
    write_file("cg/cpuset/slurm/uid_7/job_5/step_extern/cpuset.cpus", "0\n");
    locate(
        "3:freezer:/slurm/uid_7/job_5\n2:cpu,cpuacct:/\n1:cpuset:/slurm/uid_7/job_5/step_extern\n",
        true, true);
    ck_assert(cgroup_is_frozen(&cgroup));
    assert_contains(cgroup.cpus, "/job_5/cpuset.cpus");

    /* Any other step must not take the extern step's for its own. */
    locate("3:freezer:/slurm/uid_7/job_5\n", false, true);
    ck_assert_str_eq(cgroup.freezer, "");
}

START_TEST(on_v2_a_steps_processes_are_in_its_leaves)
{
    int sum = 0;

    write_file("cg/two" JOB "/step_0/slurm/cgroup.procs", "1000\n");
    write_file("cg/two" JOB "/step_0/user/cgroup.procs", "%s", "");
    write_file("cg/two" JOB "/step_0/user/task_0/cgroup.procs", "1\n2\n");
    write_file("cg/two" JOB "/step_0/user/task_special/cgroup.procs", "40\n");
    locate("0::" JOB "/step_0/slurm\n", false, true);
    ck_assert(cgroup_list(&cgroup, add_pid, &sum));
    ck_assert_int_eq(sum, 43);
}

START_TEST(memory_that_a_job_gives_back_shows_in_its_limit)
{
    struct process_table table = {0};
    struct activity_probe probe;

    /* AllowedRAMSpace makes the limit larger than the allocation. */
    write_file("cg/two" JOB "/memory.max", "%d\n", 1200 << 20);
    write_file("cg/two" JOB "/step_batch/cpu.stat", "usage_usec 1\n");
    activity_open(&probe, &(struct step_origin){.daemon = getpid(), .mem_mb = 1000});
    locate("0::" JOB "/step_batch/slurm\n", false, true);
    probe.cgroup = cgroup;
    probe.first_limit = cgroup_memory_limit(&cgroup);
    activity_read(&probe, &table, SECOND);
    ck_assert_int_eq(probe.shrunk_mem_mb, 0);
    write_file("cg/two" JOB "/memory.max", "%d\n", 300 << 20);
    activity_read(&probe, &table, HOUR);
    ck_assert_int_eq(probe.shrunk_mem_mb, 250);
}

static long first_number(const char *relative)
{
    char text[32] = "";

    file_read(scratch_path(relative), text, sizeof text);
    return strtol(text, NULL, 10);
}

START_TEST(the_collector_leaves_slurms_groups_and_no_others)
{
    const char *const lists[] = {"cg/two/sjouled/cgroup.procs", "cg/freezer/cgroup.procs",
                                 "cg/cpu/cgroup.procs"};
    struct errmsg err;

    mount_hierarchies();
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        write_file(lists[i], "%s", "");
    ck_assert_int_eq(leave_slurm_cgroups(mounts,
                                         "3:freezer:/slurm/uid_7/job_5\n2:cpu,cpuacct:/user.slice\n"
                                         "0::/system.slice/slurmd.service/slurmd\n",
                                         &err),
                     0);
    ck_assert_int_eq(first_number(lists[0]), getpid());
    ck_assert_int_eq(first_number(lists[1]), getpid());
    ck_assert_int_eq(first_number(lists[2]), 0);

    ck_assert_int_eq(
        leave_slurm_cgroups(mounts, "1:devices:/slurm/uid_7/job_5/step_extern\n", &err), -1);
    assert_contains(err.text, "cannot leave Slurm's cgroup /slurm/uid_7/job_5/step_extern");
}

START_TEST(the_collector_stays_in_its_own_hierarchy_where_the_hosts_is_mounted_too)
{
    char root[PATH_MAX];
    struct errmsg err;

    format_into(root, sizeof root, "%s", scratch_path("cg"));
    write_file("cg/host/cgroup.procs", "%s", "");
    write_file("cg/own/slurmd.service/cgroup.procs", "%s", "");
    write_file("cg/own/sjouled/cgroup.procs", "%s", "");

    const char *table =
        write_file("mounts", "none %1$s/host cgroup2 rw 0 0\nnone %1$s/own cgroup2 rw 0 0\n", root);

    ck_assert_int_eq(leave_slurm_cgroups(table, "0::/slurmd.service\n", &err), 0);
    ck_assert_int_eq(first_number("cg/own/sjouled/cgroup.procs"), getpid());
    ck_assert_int_lt(access(scratch_path("cg/host/sjouled"), F_OK), 0);
}

START_TEST(settings_are_found_through_includes)
{
    char value[64];

    write_file("etc/north/users.conf", "slurmuser = slurm # the usual\n");
    write_file("etc/name.conf", "MailProg=/bin/true ClusterName=north\n");
    setenv(
        "SLURM_CONF",
        write_file("etc/slurm.conf", "#SlurmUser=x\nInclude name.conf\ninclude %%c/users.conf\n"),
        1);
    ck_assert(slurm_conf_value("ClusterName", value, sizeof value));
    ck_assert_str_eq(value, "north");
    ck_assert(slurm_conf_value("SlurmUser", value, sizeof value));
    ck_assert_str_eq(value, "slurm");
    ck_assert(!slurm_conf_value("PlugStackConfig", value, sizeof value));
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, on_v2_slurmstepd_leads_to_a_step_that_has_no_task);
    tcase_add_loop_test(tests, a_group_that_holds_every_job_is_no_step, 0, 2);
    tcase_add_test(tests, on_v1_the_extern_step_is_below_slurmstepds_freezer);
    tcase_add_test(tests, on_v2_a_steps_processes_are_in_its_leaves);
    tcase_add_test(tests, memory_that_a_job_gives_back_shows_in_its_limit);
    tcase_add_test(tests, the_collector_leaves_slurms_groups_and_no_others);
    tcase_add_test(tests, the_collector_stays_in_its_own_hierarchy_where_the_hosts_is_mounted_too);
    tcase_add_test(tests, settings_are_found_through_includes);
}
