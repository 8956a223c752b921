/* pmu_test.c - performance counters, against a stand-in for the kernel's side of them */
#undef _FORTIFY_SOURCE /* which defines read() itself */

#include "support.h"

#include "accounting/sensors/perf/pmu.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define INTEL(model) "vendor_id : GenuineIntel\ncpu family : 6\nmodel : " #model "\n"
#define AMD(family, model) \
    "vendor_id : AuthenticAMD\ncpu family : " #family "\nmodel : " #model "\n"
#define ARM(maker, part) "CPU implementer : " #maker "\nCPU part : " #part "\n"
#define SMT "processor : 0\nprocessor : 1\ncpu cores : 1\n"

enum { MHZ = 2476 };

/* Each descriptor is a socket, whose peer shows when it is closed. */
static struct group {
    int fd, peer, size;
    int counters; /* Zen's FLOPs take two */
    bool is_enabled;
    bool is_raw[16];
    double per_cycle[16], values[16], enabled_ns, running_ns;
} groups[64];
static int group_count;

static struct {
    int refusal;     /* errno for every event */
    int largest;     /* group that opens */
    int largest_run; /* group that gets on the counters */
    double share;    /* of the time that it does */
    double busy;     /* share of the time */
    double raw;      /* how much of their usual rate the raw events have */
    bool saw_cgroup, saw_raw;
} kernel = {.largest = 16, .largest_run = 16, .share = 1, .busy = 1, .raw = 1};

/* For each number of counters, how long sjoule held that many on a CPU. */
static int64_t held_us[32];
static enum pmu_need need = PMU_NEED_PROGRESS;

static int64_t now = SECOND;
static double idle_ticks;
static struct pmu_counts counts;
static struct errmsg err;

static double rate_of(const struct perf_event_attr *attr)
{
    static const double generic[] = {1, 1.5, 0.01, 0.003, 0.2, 0.004};

    kernel.saw_raw |= attr->type == PERF_TYPE_RAW;
    if (attr->type == PERF_TYPE_HARDWARE)
        return attr->config < COUNT_OF(generic) ? generic[attr->config] : -1;
    /* Zen 4's code differs from the others', so that a mix-up shows. */
    return attr->config == 0x1f03 ? 0.25 : 0.125;
}

static bool is_open(const struct group *group)
{
    return poll(&(struct pollfd){.fd = group->peer}, 1, 0) == 0;
}

static struct group *free_group(void)
{
    for (EACH_OF(group, groups, group_count)) {
        if (is_open(group))
            continue;
        close(group->peer);
        *group = groups[--group_count];
        break;
    }
    groups[group_count] = (struct group){0};
    return &groups[group_count];
}

static struct group *group_of(int fd)
{
    for (EACH_OF(group, groups, group_count)) {
        if (group->fd == fd && is_open(group))
            return group;
    }
    return NULL;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's name is reserved */
long syscall(long number, ...)
{
    va_list args;
    int ends[2];

    errno = kernel.refusal ? kernel.refusal : ENOSYS;
    if (number != SYS_perf_event_open || kernel.refusal)
        return -1;
    va_start(args, number);

    const struct perf_event_attr *attr = va_arg(args, const struct perf_event_attr *);
    long pid = va_arg(args, long), cpu = va_arg(args, long), leader = va_arg(args, long);
    unsigned long flags = va_arg(args, unsigned long);
    struct group *group = leader >= 0 ? group_of((int)leader) : free_group();

    va_end(args);
    ck_assert(!attr->pinned && !attr->exclusive && flags & PERF_FLAG_FD_CLOEXEC);
    ck_assert(cpu == 2 || cpu == 5);
    kernel.saw_cgroup = flags & PERF_FLAG_PID_CGROUP;
    ck_assert_int_eq(pid >= 0, kernel.saw_cgroup);
    errno = rate_of(attr) < 0 ? ENOENT : EINVAL;
    if (rate_of(attr) < 0 || group->size == kernel.largest)
        return -1;
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends), 0);
    if (leader < 0)
        *group = (struct group){.fd = ends[0], .peer = ends[1], .is_enabled = !attr->disabled};
    else
        close(ends[1]);
    group_count += group == groups + group_count;
    group->counters += attr->type == PERF_TYPE_RAW && (attr->config & 0xff) == 3 ? 2 : 1;
    group->is_raw[group->size] = attr->type == PERF_TYPE_RAW;
    group->per_cycle[group->size++] = rate_of(attr);
    return ends[0];
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
ssize_t read(int fd, void *out, size_t size)
{
    const struct group *group = group_of(fd);

    if (!group)
        return readv(fd, &(struct iovec){out, size}, 1);

    uint64_t words[19] = {(uint64_t)group->size, (uint64_t)group->enabled_ns,
                          (uint64_t)group->running_ns};

    for (int i = 0; i < group->size; i++)
        words[3 + i] = (uint64_t)group->values[i];
    size = MIN(size, (size_t)(3 + group->size) * sizeof *words);
    memcpy(out, words, size);
    return (ssize_t)size;
}

int ioctl(int fd, unsigned long request, ...)
{
    group_of(fd)->is_enabled = request == PERF_EVENT_IOC_ENABLE;
    return 0;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static int events_open(void)
{
    int events = 0;

    for (int i = 0; i < group_count; i++)
        events += is_open(&groups[i]) ? groups[i].size : 0;
    return events;
}

static void write_stat(void)
{
    write_file("proc/stat",
               "cpu  9 9 9 9 9\ncpu2 1 0 1 %.0f 0\ncpu3 1 0 1 7 0\ncpu5 1 0 1 0 %.0f\n", idle_ticks,
               idle_ticks);
}

static void count_for(int64_t time)
{
    int held = 0;

    for (EACH_OF(group, groups, group_count)) {
        double running_ns =
            group->size <= kernel.largest_run ? (double)time * 1e3 * kernel.share : 0;

        if (!group->is_enabled || !is_open(group))
            continue;
        held += group->counters;
        group->enabled_ns += (double)time * 1e3;
        group->running_ns += running_ns;
        for (int i = 0; i < group->size; i++)
            group->values[i] += running_ns / 1e3 * kernel.busy * MHZ * group->per_cycle[i] *
                                (group->is_raw[i] ? kernel.raw : 1);
    }
    held_us[held / 2] += time;
    idle_ticks += (double)time / SECOND * (1 - kernel.busy) * (double)sysconf(_SC_CLK_TCK);
    now += time;
}

static void take_turns_for(struct pmu *pmu, int64_t time)
{
    for (int64_t end = now + time; now < end;)
        count_for(MIN(pmu_take_turns(pmu, now), end) - now);
}

static void run(struct pmu *pmu, int seconds)
{
    take_turns_for(pmu, seconds * SECOND);
    write_stat();
    pmu_read(pmu, now, &counts);
}

/* The share of the time in which it held more counters than this. */
static double share_above(int counters)
{
    int64_t above = 0, all = 0;

    for (int i = 0; i < (int)COUNT_OF(held_us); i++) {
        above += i > counters ? held_us[i] : 0;
        all += held_us[i];
    }
    return (double)above / (double)all;
}

static struct pmu *open_on(const char *cpuinfo, const char *cgroup)
{
    write_file("proc/cpuinfo", "%s", cpuinfo);

    struct pmu_target target = {open(scratch_path("."), O_RDONLY), cgroup, (int[]){2, 5}, 2, need};
    struct pmu *pmu = pmu_open(&target, &err);

    close(target.root_fd);
    return pmu;
}

static struct pmu *open_cpus(const char *cpuinfo)
{
    write_stat();
    return open_on(cpuinfo, NULL);
}

#define assert_per_cycle(event, rate) \
    do { \
        ck_assert(counts.known[event]); \
        ck_assert_double_eq_tol(counts.value[event] / counts.value[PMU_CYCLES], rate, 1e-6); \
    } while (0)

START_TEST(half_the_time_on_the_counters_is_not_half_the_clock)
{
    struct pmu *pmu = open_cpus(AMD(25, 1));

    kernel.share = 0.5;
    run(pmu, 1);
    ck_assert_double_eq(groups[0].values[0], 1238000000);
    ck_assert_double_eq(counts.value[PMU_CYCLES], 2 * 2476e6);
    ck_assert_double_eq(counts.running_us, 2e6);

    /* Scaling the totals instead of their differences would be wrong here. */
    kernel.share = 1;
    kernel.busy = 0.25;
    run(pmu, 1);
    ck_assert_double_eq(counts.value[PMU_CYCLES], 2.5 * 2476e6);
    ck_assert_double_eq(counts.value[PMU_CYCLES] / counts.running_us, MHZ);
    pmu_close(pmu);
    ck_assert_int_eq(events_open(), 0);
}
END_TEST

static const struct {
    const char *cpuinfo;
    double flops; /* for each cycle */
    int groups;
} processors[] = {
    {INTEL(85) SMT, 31 * 0.125, 2},
    {INTEL(85), 31 * 0.125, 1},
    {INTEL(143) SMT, 31 * 0.125, 1},
    {AMD(23, 49), 0.125, 1},
    {AMD(25, 1), 0.125, 1},
    {AMD(25, 17), 0.25, 1},
    {AMD(26, 2), 0.125, 1},
    {ARM(0x41, 0xd4f), 2 * 0.125, 1},
    {ARM(0x46, 0x001), 5 * 0.125, 1},
    {INTEL(63), 0, 1},
    {AMD(23, 1), 0, 1},
    {ARM(0x41, 0xd0c), 0, 1},
};

START_TEST(flops_follow_the_processor)
{
    struct pmu *pmu = open_cpus(processors[_i].cpuinfo);

    ck_assert_int_eq(group_count, 2 * processors[_i].groups);
    run(pmu, 1);
    assert_per_cycle(PMU_INSTRUCTIONS, 1.5);
    if (processors[_i].flops > 0)
        assert_per_cycle(PMU_FLOPS, processors[_i].flops);
    else
        ck_assert(!counts.known[PMU_FLOPS] && !kernel.saw_raw);
    pmu_close(pmu);
}
END_TEST

START_TEST(a_group_that_is_too_large_is_split)
{
    *(_i ? &kernel.largest : &kernel.largest_run) = 2;

    struct pmu *pmu = open_cpus(INTEL(143));

    run(pmu, 1);
    ck_assert_int_eq(counts.known[PMU_CYCLES], _i);
    for (int i = 0; i < 4; i++)
        run(pmu, 1);

    const struct pmu_counts before = counts;

    run(pmu, 1);
    ck_assert(counts.known[PMU_CYCLES] && counts.known[PMU_FLOPS]);
    ck_assert_double_eq(counts.value[PMU_CYCLES] - before.value[PMU_CYCLES], 2 * 2476e6);
    ck_assert_double_eq(counts.value[PMU_FLOPS] - before.value[PMU_FLOPS], 2 * 2476e6 * 31 / 8);
    pmu_close(pmu);
}
END_TEST

START_TEST(time_off_the_counters_is_not_time_without_work)
{
    kernel.largest = 2;

    struct pmu *pmu = open_cpus(AMD(23, 1));

    run(pmu, 1);
    kernel.share = 0;
    run(pmu, 1);
    ck_assert(!counts.known[PMU_CYCLES]);
    kernel.share = 1;
    run(pmu, 1);
    ck_assert(counts.known[PMU_CYCLES]);
    ck_assert_double_eq(counts.value[PMU_CYCLES], 6 * 2476e6);
    ck_assert_double_eq(counts.running_us, 6e6);
    pmu_close(pmu);
}
END_TEST

START_TEST(further_events_take_turns_and_are_scaled_to_the_whole_time)
{
    struct pmu *pmu = open_cpus(INTEL(143));

    for (int i = 0; i < 40; i++) {
        const struct pmu_counts before = counts;

        run(pmu, 1);
        /* Two fixed counters, and the seven general ones that the watchdog leaves. */
        ck_assert_double_eq(share_above(9), 0);
        for (int event = 0; event < PMU_EVENT_COUNT; event++)
            ck_assert_double_ge(counts.value[event], before.value[event]);
    }
    ck_assert_double_eq(counts.value[PMU_CYCLES], 80 * 2476e6);
    assert_per_cycle(PMU_BRANCHES, 0.2);
    assert_per_cycle(PMU_BRANCH_MISSES, 0.004);
    assert_per_cycle(PMU_STALLED_CYCLES, 0.125);
    assert_per_cycle(PMU_FLOPS_DOUBLE, 15 * 0.125);
    assert_per_cycle(PMU_FLOPS_SINGLE, 29 * 0.125);
    pmu_close(pmu);
}
END_TEST

/* With the counters that the watchdog leaves, fixed ones included. */
static const struct {
    const char *cpuinfo;
    int counters;
    double flops;
} shared[] = {
    {AMD(25, 1), 5, 0.125},
    {INTEL(143) SMT, 9, 31 * 0.125},
    {INTEL(85) SMT, 5, 31 * 0.125},
    {ARM(0x41, 0xd4f), 6, 2 * 0.125},
};

START_TEST(a_job_holds_two_counters_and_samples_the_other_events)
{
    need = PMU_NEED_CYCLES;

    struct pmu *pmu = open_cpus(shared[_i].cpuinfo);

    for (int i = 0; i < 60; i++)
        run(pmu, 1);
    ck_assert_double_lt(share_above(2), 0.1);
    ck_assert_double_eq(share_above(shared[_i].counters - 1), 0);
    ck_assert(!counts.is_sampled[PMU_INSTRUCTIONS] && counts.is_sampled[PMU_FLOPS]);
    assert_per_cycle(PMU_FLOPS, shared[_i].flops);
    assert_per_cycle(PMU_BRANCHES, 0.2);
    pmu_close(pmu);
    ck_assert_int_eq(events_open(), 0);
}
END_TEST

START_TEST(beside_a_profiler_it_holds_none_and_the_totals_go_on)
{
    struct pmu *pmu = open_cpus(shared[_i].cpuinfo);

    run(pmu, 5);
    pmu_set_need(pmu, PMU_NEED_NOTHING, now);
    memset(held_us, 0, sizeof held_us);
    for (int i = 0; i < 60; i++)
        run(pmu, 1);
    ck_assert_double_lt(share_above(0), 0.1);
    ck_assert(counts.is_sampled[PMU_CYCLES] && counts.running_us < 0);
    pmu_set_need(pmu, PMU_NEED_PROGRESS, now);
    run(pmu, 5);
    ck_assert(!counts.is_sampled[PMU_CYCLES] && !counts.is_sampled[PMU_FLOPS]);
    ck_assert_double_eq_tol(counts.value[PMU_CYCLES] / (2 * 2476e6), 70, 1e-3);
    assert_per_cycle(PMU_FLOPS, shared[_i].flops);
    pmu_close(pmu);
}
END_TEST

/* The job computes for a quarter of each second. In the first case it then rests, and in the second
 * it spins. */
START_TEST(sampled_flops_hold_for_a_job_that_computes_in_bursts)
{
    enum { SECONDS = 1800 };

    need = PMU_NEED_CYCLES;

    struct pmu *pmu = open_on(AMD(25, 1), "/");

    for (int i = 0; i < SECONDS; i++) {
        kernel.busy = kernel.raw = 1;
        take_turns_for(pmu, SECOND / 4);
        kernel.busy = _i ? 1 : 0.002;
        kernel.raw = 0;
        take_turns_for(pmu, 3 * SECOND / 4);
        pmu_read(pmu, now, &counts);
    }
    ck_assert_double_eq_tol(counts.value[PMU_FLOPS] / (SECONDS * 2 * 2476e6 / 4 * 0.125), 1, 0.1);
    pmu_close(pmu);
}
END_TEST

START_TEST(zen_has_a_spare_counter_only_without_the_watchdog)
{
    write_file("proc/sys/kernel/nmi_watchdog", "%d\n", _i);

    struct pmu *pmu = open_cpus(AMD(25, 1));

    for (int i = 0; i < 12; i++)
        run(pmu, 1);
    ck_assert_int_eq(counts.known[PMU_BRANCHES], !_i);
    ck_assert(!counts.known[PMU_STALLED_CYCLES]);
    pmu_close(pmu);
}
END_TEST

START_TEST(only_a_cgroup_has_a_running_time_without_proc_stat)
{
    struct pmu *pmu = open_on(AMD(25, 1), _i ? "/" : NULL);

    run(pmu, 1);
    ck_assert_int_eq(kernel.saw_cgroup, _i);
    ck_assert_double_eq(counts.running_us, _i ? 2e6 : -1);
    pmu_close(pmu);
}
END_TEST

START_TEST(a_refusal_is_explained)
{
    ck_assert(!open_on(INTEL(143), "/no/such/cgroup"));
    assert_contains(err.text, "cgroup");
    kernel.refusal = ENOENT;
    ck_assert(!open_cpus(INTEL(143)));
    ck_assert_str_eq(err.text, "this node has no performance counters");
    kernel.refusal = EACCES;
    ck_assert(!open_cpus(INTEL(143)));
    assert_contains(err.text, "privileges");
    kernel.refusal = 0;
    kernel.largest = 1;
    ck_assert(!open_cpus(INTEL(143)));
    ck_assert_int_eq(events_open(), 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, half_the_time_on_the_counters_is_not_half_the_clock);
    tcase_add_loop_test(tests, flops_follow_the_processor, 0, COUNT_OF(processors));
    tcase_add_loop_test(tests, a_group_that_is_too_large_is_split, 0, 2);
    tcase_add_test(tests, time_off_the_counters_is_not_time_without_work);
    tcase_add_test(tests, further_events_take_turns_and_are_scaled_to_the_whole_time);
    tcase_add_loop_test(tests, a_job_holds_two_counters_and_samples_the_other_events, 0,
                        COUNT_OF(shared));
    tcase_add_loop_test(tests, beside_a_profiler_it_holds_none_and_the_totals_go_on, 0,
                        COUNT_OF(shared));
    tcase_add_loop_test(tests, sampled_flops_hold_for_a_job_that_computes_in_bursts, 0, 2);
    tcase_add_loop_test(tests, zen_has_a_spare_counter_only_without_the_watchdog, 0, 2);
    tcase_add_loop_test(tests, only_a_cgroup_has_a_running_time_without_proc_stat, 0, 2);
    tcase_add_test(tests, a_refusal_is_explained);
}
