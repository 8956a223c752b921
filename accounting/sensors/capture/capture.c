#include "accounting/sensors/capture/capture.h"

#include "accounting/sensors/capture/anonymize.h"
#include "accounting/sensors/sysfs.h"
#include "common/blocking_call.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_PATIENCE (2 * SECOND)
#define NVML_PATIENCE (20 * SECOND)
#define CHANNELS "name,power[0-9]*_*,energy[0-9]*_*"
#define CARD "sys/class/drm/card{?,??,???}/device/"

enum { LARGEST_FILE = 4 << 20 }; /* /proc/cpuinfo of a very large machine */

/* All that a back end may look at. Links become folders. */
static const char *const patterns[] = {
    "proc/cpuinfo",
    "sys/class/powercap/*/{name,energy_uj,max_energy_range_uj}",
    "sys/cray/pm_counters/*",
    HWMON_CLASS "/*/{" CHANNELS "}",
    HWMON_CLASS "/*/device/{uevent,drm/*," CHANNELS "}",
    ACPI_METERS "/*:*/{" CHANNELS "}",
    CARD "{vendor,device,uevent,gpu_metrics,gpu_busy_percent,current_*_partition,drm/*}",
    CARD "power/runtime_status",
    CARD "hwmon/*/{" CHANNELS "}",
    "sys/devices/system/node/node*/cpulist",
    "sys/devices/system/cpu/cpu*/topology/physical_package_id",
};

/* Something to get from where a read can hang. */
struct fetch {
    struct blocking_call *call;
    char subject[PATH_MAX];
    glob_t matches;
    char *bytes;
    size_t size;
    int failure;
};

struct capture {
    const char *folder;
    bool is_anonymous;
    FILE *missing;
    int saved;
};

static void fetch_matches(void *argument)
{
    struct fetch *fetch = argument;

    glob(fetch->subject, GLOB_BRACE | GLOB_MARK, NULL, &fetch->matches);
}

static void fetch_file(void *argument)
{
    struct fetch *fetch = argument;

    fetch->bytes = xrealloc(NULL, LARGEST_FILE, 1);

    ssize_t size = file_read(fetch->subject, fetch->bytes, LARGEST_FILE);

    fetch->failure = size < 0 ? errno : 0;
    fetch->size = (size_t)MAX(size, 0);
}

static void fetch_nvml(void *argument)
{
    struct fetch *fetch = argument;
    FILE *text = open_memstream(&fetch->bytes, &fetch->size);

    if (!text) {
        fetch->failure = errno;
        return;
    }
    nvml_report(fetch->subject, text);
    fclose(text);
}

static void discard(void *argument)
{
    struct fetch *fetch = argument;

    if (fetch->matches.gl_pathv)
        globfree(&fetch->matches);
    free(fetch->bytes);
    free(fetch);
}

/* The caller releases the result's blocking call. NULL, with a note, if it failed or took too long.
 */
static struct fetch *get(struct capture *capture, void (*work)(void *), const char *subject,
                         int64_t patience)
{
    struct fetch *fetch = xcalloc(1, sizeof *fetch);

    format_into(fetch->subject, sizeof fetch->subject, "%s", subject);
    fetch->call = blocking_call_create(subject, work, discard, fetch);
    blocking_call_start(fetch->call);

    bool ended = blocking_call_wait(fetch->call, mono_us() + patience);

    if (ended && !fetch->failure)
        return fetch;
    fprintf(capture->missing, "%s: %s\n", subject,
            ended ? strerror(fetch->failure) : "it does not answer");
    blocking_call_release(fetch->call);
    return NULL;
}

/* Makes each folder that a slash follows. A failure shows when a file is written there. */
static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
}

static int save(struct capture *capture, const char *name, const char *bytes, size_t size,
                struct errmsg *err)
{
    char path[PATH_MAX];

    format_into(path, sizeof path, "%s/%s", capture->folder, name);
    make_folders(path);
    if (!bytes)
        return 0;

    AUTO_FREE char *clean = capture->is_anonymous ? anonymize_file(name, bytes, &size) : NULL;
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(clean ? clean : bytes, 1, size, file) == size;

    if (!file || fclose(file) != 0 || !written)
        return errmsg_set(err, "cannot write %s: %s", path, strerror(errno));
    capture->saved++;
    return 0;
}

static int copy(struct capture *capture, void (*work)(void *), const char *subject,
                const char *name, struct errmsg *err)
{
    struct fetch *fetch =
        get(capture, work, subject, work == fetch_nvml ? NVML_PATIENCE : FILE_PATIENCE);

    if (!fetch)
        return 0;

    int result = save(capture, name, fetch->bytes, fetch->size, err);

    blocking_call_release(fetch->call);
    return result;
}

static int copy_matches(struct capture *capture, const char *root, const char *pattern,
                        struct errmsg *err)
{
    char whole[PATH_MAX] = "";
    size_t length = 0;
    int result = 0;

    /* The root's name is no pattern. */
    for (const char *at = root; *at; at++) {
        if (strchr("\\*?[]{},", *at))
            whole[length++] = '\\';
        whole[length++] = *at;
    }
    format_into(whole + length, sizeof whole - length, "/%s", pattern);

    struct fetch *fetch = get(capture, fetch_matches, whole, FILE_PATIENCE);

    if (!fetch)
        return 0;
    for (size_t i = 0; i < fetch->matches.gl_pathc && result == 0; i++) {
        const char *path = fetch->matches.gl_pathv[i];
        const char *name = path + strlen(root) + 1;

        result = path[strlen(path) - 1] == '/' ? save(capture, name, NULL, 0, err)
                                               : copy(capture, fetch_file, path, name, err);
    }
    blocking_call_release(fetch->call);
    return result;
}

static int copy_all(struct capture *capture, const struct config *config, struct errmsg *err)
{
    char root[CONFIG_TEXT];

    format_into(root, sizeof root, "%s", config->sys_root);
    for (size_t length = strlen(root); length > 0 && root[length - 1] == '/';)
        root[--length] = '\0';
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (copy_matches(capture, root, patterns[i], err) < 0)
            return -1;
    }
    return copy(capture, fetch_nvml, config->nvml_library, "nvml.txt", err);
}

int capture_make_folder(const char *folder, struct errmsg *err)
{
    char name[NAME_MAX + 1];

    if (mkdir(folder, 0755) < 0 && errno != EEXIST)
        return errmsg_set(err, "cannot create %s: %s", folder, strerror(errno));
    if (sysfs_first(AT_FDCWD, folder, ".", "*", name, sizeof name))
        return errmsg_set(err, "%s is not empty; name a new folder", folder);
    if (access(folder, W_OK) < 0)
        return errmsg_set(err, "cannot write to %s: %s", folder, strerror(errno));
    return 0;
}

int sensors_capture(const struct config *config, const char *folder, bool is_anonymous,
                    struct errmsg *err)
{
    struct capture capture = {.folder = folder, .is_anonymous = is_anonymous};
    AUTO_FREE char *missing = NULL;
    size_t size = 0;

    if (access(config->sys_root, X_OK) < 0)
        return errmsg_set(err, "cannot open SysRoot %s: %s", config->sys_root, strerror(errno));
    if (capture_make_folder(folder, err) < 0)
        return -1;
    capture.missing = open_memstream(&missing, &size);
    if (!capture.missing)
        return errmsg_set(err, "cannot capture: %s", strerror(errno));

    int result = copy_all(&capture, config, err);

    fclose(capture.missing);
    if (result == 0 && size > 0)
        result = save(&capture, "missing.txt", missing, size, err);
    return result < 0 ? -1 : capture.saved;
}
