/* load.c - sjoule-sim-load: keep a job's simulated GPUs busy, at no cost to the real machine */
#include "client.h"

#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MOST_GPUS = 32 };

static const char usage[] =
    "Usage: sjoule-sim-load [OPTION]... SECONDS\n"
    "Put load on the simulated node in $SJOULE_SIM.\n\n"
    "  --gpus LIST   these GPUs, as 0,2 (default: those that Slurm gave this step or job)\n"
    "  --busy SHARE  how busy they are, from 0 to 1 (default 1)\n"
    "  --lock        lock their clocks, which outlasts this process\n"
    "  --lock-memory lock only their memory's clock\n"
    "  --hidden      their utilisation reads zero all the while\n"
    "  --cores N     also keep N simulated cores busy\n";

static unsigned long bits_of(const char *list)
{
    unsigned long bits = 0;

    for (char *end; list && *list; list = end + (*end == ',')) {
        unsigned long gpu = strtoul(list, &end, 10);

        if (end == list || gpu >= MOST_GPUS)
            errx(EXIT_USAGE, "\"%s\" is not a list of GPUs", list);
        bits |= 1UL << gpu;
    }
    return bits;
}

/* A scenario's cgroups are plain files, which no kernel keeps up. */
static void join_cgroup(void)
{
    const char *cgroup = getenv("SJOULE_SIM_CGROUP");
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/user/cgroup.procs", cgroup ? cgroup : "");

    FILE *members = cgroup ? fopen(path, "ae") : NULL;

    if (members) {
        fprintf(members, "%d\n", getpid());
        fclose(members);
    }
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"gpus", required_argument, NULL, 'g'},
        {"busy", required_argument, NULL, 'b'},
        {"lock", no_argument, NULL, 'l'},
        {"lock-memory", no_argument, NULL, 'm'},
        {"hidden", no_argument, NULL, 'h'},
        {"cores", required_argument, NULL, 'c'},
        {0},
    };
    /* In a step, SLURM_JOB_GPUS is the batch node's. A batch script may have a step id too. */
    const char *gpus = getenv(getenv("SLURM_STEP_NODELIST") ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS");
    double busy = 1;
    double cores = 0;
    const char *lock = "";
    const char *hidden = "";
    char request[96];
    int option;

    while ((option = getopt_long(argc, argv, "", options, NULL)) != -1 && option != '?') {
        if (option == 'g')
            gpus = optarg;
        else if (option == 'l' || option == 'm')
            lock = option == 'l' ? " lock" : " lock memory";
        else if (option == 'h')
            hidden = " hidden";
        else
            *(option == 'b' ? &busy : &cores) = number_of(optarg);
    }
    if (option == '?' || optind + 1 != argc) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }

    double seconds = number_of(argv[optind]);
    struct timespec left = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};

    if (!bits_of(gpus) && cores == 0)
        errx(EXIT_FAILURE, "Slurm gave this job no GPU: ask it for one, or give --gpus or --cores");
    snprintf(request, sizeof request, "load %lu %g %g%s%s", bits_of(gpus), busy, cores, lock,
             hidden);
    join_cgroup();
    sim_request(request);
    return nanosleep(&left, NULL) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
