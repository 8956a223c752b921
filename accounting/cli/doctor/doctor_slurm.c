/* doctor_slurm.c - is Slurm set up to run the plugin? */
#include "accounting/cli/doctor/doctor.h"

#include "accounting/render/document.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/parse.h"
#include "common/slurm/conf.h"
#include "common/spawn.h"
#include "common/text.h"
#include "common/util.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define SLURM_TIMEOUT (15 * SECOND)

enum { OUTPUT_SIZE = 128 * 1024, LARGEST_PLUGIN = 16 * 1024 * 1024 };

/* The value of a "Key   = value" line of `scontrol show config`; empty if it is unset. */
static const char *setting(const char *shown, const char *key, char *value, size_t size)
{
    const char *line = strstr(shown, SAY("\n%s ", key));
    const char *start = line ? strstr(line, "= ") : NULL;

    value[0] = '\0';
    if (start && strncmp(start, "= (null)", strlen("= (null)")) != 0)
        format_into(value, size, "%.*s", (int)strcspn(start + 2, "\n"), start + 2);
    return value;
}

/* Slurm looks for a bare name in PluginDir. */
static void resolve_plugin(const char *shown, char *plugin, size_t size)
{
    char dirs[PATH_MAX];
    char path[PATH_MAX];
    char *rest = dirs;

    setting(shown, "PluginDir", dirs, sizeof dirs);
    for (const char *dir; plugin[0] != '/' && (dir = strsep(&rest, ":"));) {
        if (format_into(path, sizeof path, "%s/%s", dir, plugin) && access(path, F_OK) == 0)
            format_into(plugin, size, "%s", path);
    }
}

static void check_release(struct exam *exam, const char *plugin, const char *slurm_version)
{
    AUTO_FREE char *bytes = xcalloc(LARGEST_PLUGIN, 1);
    ssize_t size = file_read(plugin, bytes, LARGEST_PLUGIN);
    const char *mark =
        size > 0 ? memmem(bytes, (size_t)size, SJOULE_PLUGIN_MARK, strlen(SJOULE_PLUGIN_MARK))
                 : NULL;
    const char *release = mark ? mark + strlen(SJOULE_PLUGIN_MARK) : "";

    if (!mark) {
        finding(exam, "plugin", VERDICT_FAIL, "%s: %s", plugin,
                size < 0 ? strerror(errno) : "this is not sjoule's plugin");
        mend(exam, "install sjoule on this machine, and give the plugin's path: %s", PLUGIN_PATH);
    } else if (slurm_version[0] && strncmp(slurm_version, release, strlen(release)) != 0) {
        finding(exam, "plugin", VERDICT_FAIL,
                "%s was built for Slurm %.8s, and Slurm %s will not "
                "load it",
                plugin, release, slurm_version);
        mend(exam, "build sjoule again, with ./configure --with-slurm=PREFIX of this Slurm");
    } else {
        finding(exam, "plugin", VERDICT_OK, "%s, built for Slurm %.8s", plugin, release);
    }
}

static bool same_file(const char *a, const char *b)
{
    char real_a[PATH_MAX];
    char real_b[PATH_MAX];

    return realpath(a, real_a) && realpath(b, real_b) && strcmp(real_a, real_b) == 0;
}

static void check_plugin(struct exam *exam, const char *shown)
{
    struct stack_entry entry = {.conf = SYSCONFDIR "/sjoule.conf"};
    char stack[PATH_MAX];
    char name[PATH_MAX];
    char version[128];
    struct errmsg err;

    plugstack_path(setting(shown, "PlugStackConfig", name, sizeof name), stack, sizeof stack);
    plugstack_read(stack, &entry);
    if (entry.count != 1) {
        finding(exam, "plugin", VERDICT_FAIL, "%s names sjoule.so %s", stack,
                entry.count ? "more than once" : "nowhere, so no job is accounted");
        mend(exam, "give it this line, once, on every machine, and restart slurmd: optional %s",
             PLUGIN_PATH);
        return;
    }
    /* The local release counts: during an upgrade, slurmctld is ahead. */
    spawn_capture((const char *const[]){"scontrol", "--version", NULL}, SLURM_TIMEOUT, version,
                  sizeof version, &err);
    version[strcspn(version, "\n")] = '\0';
    resolve_plugin(shown, entry.plugin, sizeof entry.plugin);
    check_release(exam, entry.plugin, version + strcspn(version, "0123456789"));
    if (entry.required) {
        finding(exam, "plugin", VERDICT_WARN,
                "it is \"required\", so no job will start if a Slurm "
                "upgrade leaves it behind");
        mend(exam, "make it \"optional\" in %s", entry.file);
    }
    if (strcmp(entry.conf, exam->config.path) != 0 && !same_file(entry.conf, exam->config.path)) {
        finding(exam, "plugin", access(entry.conf, F_OK) == 0 ? VERDICT_WARN : VERDICT_FAIL,
                "it reads %s, not the file checked here", entry.conf);
        mend(exam, "end its line in %s with conf=%s", entry.file, exam->config.path);
    }
}

static void check_prolog(struct exam *exam, const char *shown)
{
    char flags[256];
    char tracker[64];
    bool cgroups = strstr(setting(shown, "ProctrackType", tracker, sizeof tracker), "cgroup");

    setting(shown, "PrologFlags", flags, sizeof flags);
    if (!list_contains(flags, "Alloc") && !list_contains(flags, "Contain")) {
        finding(exam, "prolog", VERDICT_FAIL,
                "PrologFlags has neither Contain nor Alloc, so a "
                "job's other nodes count only from their first srun");
        mend(exam, "add PrologFlags=%s to slurm.conf, and restart slurmctld and slurmd",
             cgroups ? "Contain" : "Alloc");
    } else if (cgroups && !list_contains(flags, "Contain")) {
        finding(exam, "prolog", VERDICT_WARN,
                "without Contain, a job's cores and its suspension "
                "are not known on a node where it runs no step");
        mend(exam, "add Contain to PrologFlags in slurm.conf");
    } else {
        finding(exam, "prolog", VERDICT_OK, "PrologFlags=%s", flags);
    }
}

/* Each job then gets these folders anew, and its steps would leave their events in its own. */
static void check_private_folders(struct exam *exam, const char *shown)
{
    char folders[CONFIG_TEXT] = "/tmp,/dev/shm";
    const char *rest = folders;
    char kind[64];
    char folder[CONFIG_TEXT];

    if (!setting(shown, "NamespaceType", kind, sizeof kind)[0])
        setting(shown, "JobContainerType", kind, sizeof kind);
    if (!strstr(kind, "/tmpfs") && !strstr(kind, "/linux"))
        return;
    slurm_file_value("job_container.conf", "Dirs", folders, sizeof folders);
    while (list_next(&rest, folder, sizeof folder)) {
        if (strlen(folder) <= 1 || !path_is_within(exam->config.run_dir, folder))
            continue;
        finding(exam, "prolog", VERDICT_FAIL,
                "%s gives each job a %s of its own, so its steps cannot reach RunDir, %s", kind,
                folder, exam->config.run_dir);
        mend(exam, "set RunDir to a folder under /run in %s", exam->config.path);
    }
}

static void check_names(struct exam *exam, const char *shown)
{
    const char *partitions = exam->config.partitions;
    char name[CONFIG_NAME];
    char output[4096];
    struct errmsg err;

    setting(shown, "ClusterName", name, sizeof name);
    if (exam->config.cluster_name[0] && strcasecmp(name, exam->config.cluster_name) != 0) {
        finding(exam, "cluster", VERDICT_FAIL,
                "jobs are stored under %s, but sjoule asks for those "
                "of %s",
                name, exam->config.cluster_name);
        mend(exam, "set ClusterName=%s in %s", name, exam->config.path);
    }
    if (partitions[0])
        finding(exam, "partitions", VERDICT_NOTE, "only jobs in %s are accounted", partitions);
    while (list_next(&partitions, name, sizeof name)) {
        if (spawn_capture((const char *const[]){"scontrol", "-a", "show", "partition", name, NULL},
                          SLURM_TIMEOUT, output, sizeof output, &err) < 0 &&
            strstr(output, "not found")) {
            finding(exam, "partitions", VERDICT_FAIL, "Slurm has no partition \"%s\"", name);
            mend(exam, "correct Partitions in %s; sinfo lists them", exam->config.path);
        }
    }
    spawn_capture((const char *const[]){"scontrol", "show", "node", exam->config.node, NULL},
                  SLURM_TIMEOUT, output, sizeof output, &err);
    exam->is_compute_node = !strstr(output, "not found");
}

void check_slurm(struct exam *exam)
{
    AUTO_FREE char *shown = xcalloc(OUTPUT_SIZE, 1);
    struct errmsg err;
    bool answered = spawn_capture((const char *const[]){"scontrol", "show", "config", NULL},
                                  SLURM_TIMEOUT, shown, OUTPUT_SIZE, &err) == 0;

    if (!answered) {
        finding(exam, "slurm", VERDICT_FAIL, "scontrol show config: %s", err.text);
        mend(exam, "put Slurm's commands in PATH, and see that scontrol ping finds slurmctld");
    }
    check_plugin(exam, shown);
    if (answered) {
        check_prolog(exam, shown);
        check_private_folders(exam, shown);
        check_names(exam, shown);
    }
}
