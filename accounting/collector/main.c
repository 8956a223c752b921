/* main.c - sjouled, the collector on each compute node */
#include "accounting/collector/placement.h"
#include "accounting/collector/release.h"
#include "accounting/collector/supervisor.h"

#include "accounting/sensors/process/cgroup.h"
#include "common/slurm/helper.h"
#include "common/slurm/site.h"
#include "common/util.h"
#include "controller/actuators/journal.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] =
    "Usage: sjouled [OPTION]...\n"
    "Measure this node's energy and divide it among its Slurm jobs.\n\n"
    "  -f, --config FILE   read FILE in place of sjoule.conf\n"
    "  -d, --daemon        detach, and leave Slurm's cgroups, unless one is running\n"
    "      --replace       end a running collector, and take its place\n"
    "  -N, --node NAME     this node's name in Slurm (default: its short host name)\n"
    "      --cluster NAME  the cluster's name (default: ClusterName)\n"
    "      --sysroot DIR   look for meters under DIR/sys\n"
    "      --restore[=JOB] put back the CPU frequencies that control changed, and exit\n"
    "      --release-gpus  let go of NVIDIA's GPUs, for a reset or a MIG change\n"
    "      --resume-gpus   take them up again, which happens anyway after 10 minutes\n"
    "  -h, --help          show this text\n"
    "  -V, --version       show the version\n";

struct arguments {
    const char *config;
    const char *node;
    const char *cluster;
    const char *sysroot;
    bool daemon;
    bool replace;
    bool restore;
    int (*command)(const struct config *config, struct errmsg *err); /* in place of collecting */
    const char *job;
};

/* A bad line in the configuration must not leave CPUs slow. */
static int restore(const struct arguments *arguments, struct errmsg *err)
{
    static struct config config;

    if (config_load(&config, arguments->config, arguments->node, err) < 0)
        fprintf(stderr, "sjouled: %s\n", err->text);
    if (arguments->job)
        return journal_restore(config.run_dir, arguments->job, err);
    return journal_restore_all(config.run_dir) ? errmsg_set(err, "some settings are not restored")
                                               : 0;
}

/* A Slurm that does not run as root makes no cgroups, so any that show are another cluster's. */
static int leave_callers_cgroups(struct errmsg *err)
{
    char membership[8192];

    return geteuid() == 0 && file_read("/proc/self/cgroup", membership, sizeof membership) > 0
               ? leave_slurm_cgroups(MOUNT_TABLE, membership, err)
               : 0;
}

static int start(const struct arguments *arguments, struct errmsg *err)
{
    static struct config config;
    char cluster[CONFIG_NAME];
    char path[PATH_MAX];

    if (config_load_as_slurmd(&config, arguments->config, arguments->node, err) < 0 ||
        (arguments->cluster && config_set(&config, "ClusterName", arguments->cluster, err) < 0) ||
        (arguments->sysroot && config_set_path(&config, "SysRoot", arguments->sysroot, err) < 0))
        return -1;
    if (arguments->command)
        return arguments->command(&config, err);
    if (!cluster_name(&config, cluster, sizeof cluster))
        return errmsg_set(err, "no slurm.conf names the cluster; set ClusterName in %s",
                          config.path);
    if (realpath(config.path, path))
        format_into(config.path, sizeof config.path, "%s", path);
    if (arguments->daemon && leave_callers_cgroups(err) < 0)
        return -1;
    slurm_helper_init(config.run_dir);
    umask(022);
    if (chdir("/") < 0)
        return errmsg_set(err, "cannot change to the root directory");
    format_into(path, sizeof path, "%s", config.sys_root);
    return supervise(&config, cluster, arguments->sysroot ? path : NULL, arguments->daemon,
                     arguments->replace, err);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'f'},  {"daemon", no_argument, NULL, 'd'},
        {"replace", no_argument, NULL, 'R'},       {"node", required_argument, NULL, 'N'},
        {"cluster", required_argument, NULL, 'c'}, {"sysroot", required_argument, NULL, 's'},
        {"release-gpus", no_argument, NULL, 'g'},  {"resume-gpus", no_argument, NULL, 'G'},
        {"help", no_argument, NULL, 'h'},          {"version", no_argument, NULL, 'V'},
        {"restore", optional_argument, NULL, 'r'}, {0},
    };
    struct arguments arguments = {0};
    struct errmsg err;
    int option;

    while ((option = getopt_long(argc, argv, "f:dN:hV", options, NULL)) != -1) {
        switch (option) {
        case 'f':
            arguments.config = optarg;
            break;
        case 'd':
            arguments.daemon = true;
            break;
        case 'R':
            arguments.replace = true;
            break;
        case 'r':
            arguments.restore = true;
            arguments.job = optarg;
            break;
        case 'g':
        case 'G':
            arguments.command = option == 'g' ? release_gpus : resume_gpus;
            break;
        case 'N':
            arguments.node = optarg;
            break;
        case 'c':
            arguments.cluster = optarg;
            break;
        case 's':
            arguments.sysroot = optarg;
            break;
        case 'h':
        case 'V':
            fputs(option == 'h' ? usage : "sjouled " PACKAGE_VERSION "\n", stdout);
            return EXIT_SUCCESS;
        default:
            return usage_error("sjouled", NULL);
        }
    }
    if (optind < argc)
        return usage_error("sjouled", "unexpected argument \"%s\"", argv[optind]);
    if (arguments.job && arguments.job[strspn(arguments.job, "0123456789")])
        return usage_error("sjouled", "--restore takes a job's plain number");
    if ((arguments.restore ? restore : start)(&arguments, &err) < 0) {
        fprintf(stderr, "sjouled: %s\n", err.text);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
