/* timer.c - the benchmark's clocks:
 *   bench-timer cpu PID                       its CPU seconds
 *   bench-timer pairs N REST \; OURS \; PEER  each command's median seconds over N runs in turn,
 *                                             with REST before each; and the ratio's standard error
 *   bench-timer reads N FILE                  how evenly another process reads the file
 *   bench-timer count MS FILE...              detaches, and has the files count 100 W each,
 *                                             also for the time in $BENCH_SKIPPED: see hurry.c */
#include "common/clock.h"
#include "common/file.h"
#include "common/spawn.h"
#include "common/util.h"

#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static _Noreturn void die(const char *why)
{
    fprintf(stderr, "bench-timer: %s failed\n", why);
    exit(EXIT_FAILURE);
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double quantile(double *values, int count, double share)
{
    qsort(values, (size_t)count, sizeof *values, compare);
    return values[lround(share * (count - 1))];
}

static void show_cpu(pid_t pid)
{
    struct timespec used;
    clockid_t clock;

    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) < 0)
        die("reading the process's clock");
    printf("%ld.%09ld\n", used.tv_sec, used.tv_nsec);
}

static double time_command(char **command)
{
    int64_t start = mono_us();
    pid_t pid = spawn((const char *const *)command, NULL, -1, STDERR_FILENO);
    int status;

    if (pid < 0 || waitpid(pid, &status, 0) < 0 || status != 0)
        die(command[0]);
    return (double)(mono_us() - start) / SECOND;
}

static void time_pairs(int count, char **words)
{
    char **commands[3] = {words};
    double *times = xcalloc(3 * (size_t)count, sizeof *times);
    double *of[3] = {times, times + count, times + count + count}; /* the first has the ratios */

    for (int found = 1; found < 3; words++) {
        if (!*words)
            die("finding three commands");
        if (strcmp(*words, ";") == 0) {
            *words = NULL;
            commands[found++] = words + 1;
        }
    }
    /* The first pair only warms the caches. Which of the two goes first alternates. */
    for (int pair = -1; pair < count; pair++) {
        for (int turn = 0; turn < 2; turn++) {
            int which = 1 + (pair + 2 + turn) % 2;

            time_command(commands[0]);
            of[which][MAX(pair, 0)] = time_command(commands[which]);
        }
        of[0][MAX(pair, 0)] = of[1][MAX(pair, 0)] / of[2][MAX(pair, 0)];
    }
    /* For a median, that is 0.93 of the quartiles' distance over the root of the count. */
    printf("%.6f %.6f %.3f\n", quantile(of[1], count, 0.5), quantile(of[2], count, 0.5),
           0.93 * (quantile(of[0], count, 0.75) - quantile(of[0], count, 0.25)) / sqrt(count));
    free(times);
}

static void time_reads(int count, const char *path)
{
    int fd = inotify_init();
    double *gaps = xcalloc((size_t)count, sizeof *gaps);
    struct inotify_event event;
    int64_t last = 0;

    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1});
    if (inotify_add_watch(fd, path, IN_ACCESS) < 0)
        die(path);
    for (int i = -1; i < count; i++) {
        if (read(fd, &event, sizeof event) < 0)
            die(path);

        int64_t now = mono_us();

        gaps[MAX(i, 0)] = (double)(now - last);
        last = now;
    }
    printf(
        "%.0f us between reads at the median, %.0f to %.0f us for 98%% of them, %.0f us at most\n",
        quantile(gaps, count, 0.5), quantile(gaps, count, 0.01), quantile(gaps, count, 0.99),
        quantile(gaps, count, 1));
    free(gaps);
}

/* In place and always as wide, so that a file may be kept open as one in sysfs may. It ends when
 * the files are removed. */
static void keep_counting(int64_t period, char **paths)
{
    int64_t start = mono_us();
    const char *skipped = getenv("BENCH_SKIPPED");
    char text[32];

    if (daemon(true, false) < 0)
        die("detaching");
    for (;; sleep_us(period)) {
        int64_t skipped_us =
            skipped && file_read(skipped, text, sizeof text) > 0 ? strtoll(text, NULL, 10) : 0;

        format_into(text, sizeof text, "%014ld\n",
                    (100000000000 + 100 * (mono_us() + skipped_us - start)) % 26214332885000);
        for (char **path = paths; *path; path++) {
            int fd = open(*path, O_WRONLY);

            if (fd < 0 || write(fd, text, strlen(text)) < 0)
                return;
            close(fd);
        }
    }
}

int main(int argc, char **argv)
{
    int number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;

    if (number < 1)
        die("reading the arguments");
    if (strcmp(argv[1], "cpu") == 0)
        show_cpu(number);
    else if (strcmp(argv[1], "pairs") == 0)
        time_pairs(number, argv + 3);
    else if (strcmp(argv[1], "reads") == 0)
        time_reads(number, argv[3]);
    else
        keep_counting(number * MILLISECOND, argv + 3);
    return EXIT_SUCCESS;
}
