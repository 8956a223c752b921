/* week.c - bench-week DIR: runs the collector for a week of simulated time, and prints its
 * anonymous resident bytes at the end of each day. DIR has sjoule.conf, and `meter`, a link to an
 * energy counter. One job lasts the week, and another begins every ten minutes. */
#include "accounting/collector/collector.h"
#include "common/file.h"
#include "common/log.h"
#include "common/slurm/helper.h"
#include "common/util.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define START HOUR
#define JOB_PERIOD (10 * MINUTE)

static _Atomic int64_t skipped_us;
static struct collector collector;
static struct config config;
static int meter_fd;

static int64_t now(void)
{
    return START + skipped_us;
}

static int64_t follow_wall(int64_t offset)
{
    return offset ? offset : wall_us() - now();
}

static void post(const char *type, int64_t job)
{
    static struct hook_event event;
    struct errmsg err;

    hook_event_init(&event, type, (uint32_t)job, now());
    hook_event_put(&event, "boot", boot_id(), 64);
    hook_event_put_int(&event, "wall", now() + collector.loop.wall_offset);
    hook_event_put_int(&event, "part", job);
    hook_event_put_int(&event, "uid", 1000);
    hook_event_put_int(&event, "nnodes", 1);
    if (strncmp(type, "step", strlen("step")) == 0) {
        hook_event_put_int(&event, "step", 0);
        hook_event_put_int(&event, "daemon", getpid());
    }
    if (rundir_post(config.run_dir, &event, &err) < 0)
        abort();
}

static void print_memory(void)
{
    char status[4096];

    file_read("/proc/self/status", status, sizeof status);
    printf("%ld\n", 1024 * strtol(strstr(status, "RssAnon:") + strlen("RssAnon:"), NULL, 10));
    fflush(stdout);
}

static bool passes(int64_t before, int64_t after, int64_t period, int64_t offset)
{
    return (before + period - offset) / period != (after + period - offset) / period;
}

static void live(int64_t before, int64_t after)
{
    static int64_t uj;
    int64_t job = 2 + after / JOB_PERIOD;
    char text[32];

    /* The power changes every few minutes, so that there are phases to find. */
    uj += (after - before) * (100 + after / (3 * MINUTE) % 7 * 40 + after / SECOND % 3);
    format_into(text, sizeof text, "%012lld\n", (long long)(uj % 262143328850));
    if (pwrite(meter_fd, text, strlen(text), 0) < 0)
        abort();
    if (before == 0)
        post("job_start", 1);
    if (passes(before, after, JOB_PERIOD, 5 * SECOND))
        post("job_start", job);
    if (passes(before, after, JOB_PERIOD, 10 * SECOND))
        post("step_start", job);
    if (passes(before, after, JOB_PERIOD, 20 * SECOND))
        post("step_end", job);
    if (passes(before, after, JOB_PERIOD, 9 * MINUTE))
        post("job_end", job);
    if (passes(before, after, DAY, 0))
        print_memory();
    if (after >= 7 * DAY)
        _exit(EXIT_SUCCESS);
}

static _Noreturn void run_for_a_week(void)
{
    for (;;) {
        inbox_look(&collector.inbox);

        int64_t delay = MAX(collector_turn(&collector) - now(), 1);
        int64_t before = atomic_fetch_add(&skipped_us, delay);

        live(before, before + delay);
    }
}

int main(int argc, char **argv)
{
    static const struct clock clock = {now, follow_wall};
    struct errmsg err = {"usage: bench-week DIR"};

    if (argc == 2 && chdir(argv[1]) == 0 && (meter_fd = open("meter", O_WRONLY)) >= 0 &&
        config_load(&config, "sjoule.conf", "n1", &err) == 0 &&
        log_open("sjouled", config.log_file, false, &err) == 0 &&
        rundir_create(config.run_dir, &err) == 0) {
        slurm_helper_init(config.run_dir);
        if (collector_open(&collector, &config, "week", &clock, &err) == 0)
            run_for_a_week();
    }
    fprintf(stderr, "bench-week: %s\n", err.text);
    return EXIT_FAILURE;
}
