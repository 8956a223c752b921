#include "common/protocol/rundir.h"

#include "common/file.h"
#include "common/parse.h"
#include "common/util.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define DROP_MARK "-dropped"

/* Each waiting event takes a page of the node's memory. Steps give way before jobs do. */
enum { MOST_FOR_STEPS = 20000, MOST_FOR_JOBS = 30000, LEAST_DIRENT = 16 };

void hook_event_init(struct hook_event *event, const char *type, uint32_t job_id, int64_t at)
{
    event->length = 0;
    hook_event_put(event, "type", type, strlen(type));
    hook_event_put_int(event, "job_id", job_id);
    hook_event_put_int(event, "at", at);
}

void hook_event_put(struct hook_event *event, const char *key, const char *value, size_t most)
{
    char *end = event->bytes + event->length;

    if (value && event->length < EVENT_SIZE - 1 &&
        format_into(end, EVENT_SIZE - 1 - event->length, "%s=%.*s", key, (int)most, value))
        event->length += strlen(end) + 1;
}

void hook_event_put_int(struct hook_event *event, const char *key, int64_t value)
{
    char text[24];

    format_into(text, sizeof text, "%" PRId64, value);
    hook_event_put(event, key, text, sizeof text);
}

void hook_event_append(struct hook_event *event, const struct hook_event *other)
{
    if (event->length + other->length < EVENT_SIZE) {
        memcpy(event->bytes + event->length, other->bytes, other->length);
        event->length += other->length;
    }
}

const char *hook_event_get(const struct hook_event *event, const char *key)
{
    size_t length = strlen(key);

    for (size_t at = 0; at < event->length; at += strlen(event->bytes + at) + 1) {
        const char *pair = event->bytes + at;

        if (strncmp(pair, key, length) == 0 && pair[length] == '=')
            return pair + length + 1;
    }
    return NULL;
}

int64_t hook_event_int(const struct hook_event *event, const char *key, int64_t fallback)
{
    const char *text = hook_event_get(event, key);
    uint64_t size;

    if (!text || !parse_u64(text + (text[0] == '-'), &size) || size > INT64_MAX)
        return fallback;
    return text[0] == '-' ? -(int64_t)size : (int64_t)size;
}

int hook_event_load(struct hook_event *event, const char *run_dir, const char *folder,
                    const char *name)
{
    ssize_t length =
        file_read(PATH_OF("%s/%s/%s", run_dir, folder, name), event->bytes, EVENT_SIZE);

    event->length = length < 0 ? 0 : (size_t)length;
    if (length == 0 && strstr(name, DROP_MARK))
        hook_event_init(event, "dropped", 0, strtoll(name, NULL, 10));
    return length < 0 ? -1 : 0;
}

static int is_published(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

int rundir_list(const char *run_dir, const char *folder,
                void (*visit)(void *context, const char *name), void *context)
{
    struct dirent **entries;

    int count = scandir(PATH_OF("%s/%s", run_dir, folder), &entries, is_published, alphasort);

    if (count < 0)
        return -1;
    for (int i = 0; i < count; i++) {
        visit(context, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return 0;
}

const char *boot_id(void)
{
    static char id[sizeof "01234567-89ab-cdef-0123-456789abcdef"];

    if (!id[0])
        file_read("/proc/sys/kernel/random/boot_id", id, sizeof id);
    return id;
}

int rundir_create(const char *run_dir, struct errmsg *err)
{
    const char *const folders[] = {"inbox", "jobs", "marks"};

    if (dir_make_private(run_dir, 0755, err) < 0)
        return errmsg_prefix(err, "RunDir");
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        if (dir_make_private(PATH_OF("%s/%s", run_dir, folders[i]),
                             strcmp(folders[i], "marks") == 0 ? 0711 : 0700, err) < 0)
            return errmsg_prefix(err, "RunDir");
    }
    return 0;
}

static bool is_full(const char *inbox, int most)
{
    struct stat status;
    int count = 0;

    /* A directory's size rules out a full inbox without reading it. */
    if (stat(inbox, &status) < 0 || status.st_size < (off_t)most * LEAST_DIRENT)
        return false;

    DIR *dir = opendir(inbox);

    if (!dir)
        return false;
    while (count < most && readdir(dir))
        count++;
    closedir(dir);
    return count == most;
}

static void name_event(const struct hook_event *event, char *name, size_t size)
{
    format_into(name, size, "%019" PRId64 "-%d", hook_event_int(event, "at", 0), getpid());
}

/* The end of what was posted always has room, since only so many jobs and steps can be running. */
static int room_for(const struct hook_event *event)
{
    const char *type = hook_event_get(event, "type");

    if (strstr(type, "_end") && !hook_event_get(event, "dropped") &&
        !hook_event_get(event, "forgotten_at"))
        return INT_MAX;
    return hook_event_get(event, "step") ? MOST_FOR_STEPS : MOST_FOR_JOBS;
}

static int put_in_inbox(const char *dir, const struct hook_event *event, struct errmsg *err)
{
    const struct path inbox = format_path("%s/inbox", dir);
    char name[64];

    if (is_full(inbox.text, room_for(event)))
        return errmsg_set(err, "%d events wait in %s and sjouled takes none; run sjoule doctor",
                          room_for(event), inbox.text);
    name_event(event, name, sizeof name);
    return file_publish(inbox.text, name, event->bytes, event->length, err);
}

int rundir_post(const char *run_dir, const struct hook_event *event, struct errmsg *err)
{
    int64_t at = hook_event_int(event, "at", 0);
    struct errmsg ignored; /* the first fault is the one to tell */

    if (put_in_inbox(run_dir, event, err) == 0)
        return 0;
    /* An empty file takes no page, so it fits even a full file system. */
    file_publish(PATH_OF("%s/inbox", run_dir),
                 PATH_OF("%019" PRId64 DROP_MARK, at - at % RUNDIR_DROP_SPAN), "", 0, &ignored);
    return -1;
}

void rundir_note_dropped(const char *run_dir, struct hook_event *start)
{
    struct errmsg ignored; /* then it is only not taken up later */

    hook_event_put_int(start, "dropped", 1);
    rundir_remember(run_dir, start, &ignored);
}

/* The collector removes the copy with the original, so the copy must be there first. */
int rundir_post_with_copy(const char *run_dir, const char *spool_dir,
                          const struct hook_event *event, struct errmsg *err)
{
    char path[PATH_MAX];
    char name[64];

    format_into(path, sizeof path, "%s/inbox", spool_dir);
    if (dir_make_private(spool_dir, 0700, err) == 0 && dir_make_private(path, 0700, err) == 0)
        put_in_inbox(spool_dir, event, err);
    if (rundir_post(run_dir, event, err) == 0)
        return 0;
    name_event(event, name, sizeof name);
    format_into(path, sizeof path, "%s/inbox/%s", spool_dir, name);
    unlink(path);
    return -1;
}

bool rundir_read_link(const char *run_dir, const char *name, char *target, size_t size)
{
    ssize_t length = readlink(PATH_OF("%s/%s", run_dir, name), target, size - 1);

    target[MAX(length, 0)] = '\0';
    return length > 0;
}

int rundir_link(const char *run_dir, const char *name, const char *target)
{
    char path[PATH_MAX];

    if (rundir_read_link(run_dir, name, path, sizeof path) && strcmp(path, target) == 0)
        return 0;
    format_into(path, sizeof path, "%s/%s", run_dir, name);
    unlink(path);
    return symlink(target, path) < 0 && errno != EEXIST ? -1 : 0;
}

int rundir_remember(const char *run_dir, const struct hook_event *start, struct errmsg *err)
{
    const char *step = hook_event_get(start, "step");

    return file_publish(
        PATH_OF("%s/jobs", run_dir),
        PATH_OF("%s%s%s", hook_event_get(start, "job_id"), step ? "." : "", step ? step : ""),
        start->bytes, start->length, err);
}

bool rundir_recall_job(const char *run_dir, uint32_t job_id, struct hook_event *start)
{
    return hook_event_load(start, run_dir, "jobs", PATH_OF("%" PRIu32, job_id)) == 0;
}

static void remove_files_of(const char *run_dir, const char *folder, uint32_t job_id)
{
    char id[16];

    format_into(id, sizeof id, "%" PRIu32, job_id);

    DIR *dir = opendir(PATH_OF("%s/%s", run_dir, folder));
    int dir_fd = dir ? dirfd(dir) : -1;

    for (const struct dirent *entry; dir_fd >= 0 && (entry = readdir(dir));) {
        if (strcspn(entry->d_name, ".") == strlen(id) &&
            strncmp(entry->d_name, id, strlen(id)) == 0)
            unlinkat(dir_fd, entry->d_name, 0);
    }
    if (dir)
        closedir(dir);
}

void rundir_forget_job(const char *run_dir, uint32_t job_id)
{
    remove_files_of(run_dir, "jobs", job_id);
    remove_files_of(run_dir, "marks", job_id);
    unlink(PATH_OF("%s/" RUNDIR_GPU_FREQ "/%" PRIu32, run_dir, job_id));
}

void rundir_marks_path(char *out, size_t size, const char *run_dir, uint32_t job_id, int64_t part)
{
    format_into(out, size, "%s/marks/%" PRIu32 ".%" PRIx64, run_dir, job_id, (uint64_t)part);
}

int rundir_make_marks(const char *run_dir, const struct hook_event *start, struct errmsg *err)
{
    char path[PATH_MAX];

    rundir_marks_path(path, sizeof path, run_dir, (uint32_t)hook_event_int(start, "job_id", 0),
                      hook_event_int(start, "part", 0));
    if (mkfifo(path, 0600) < 0 ||
        chown(path, (uid_t)hook_event_int(start, "uid", 0), (gid_t)-1) < 0)
        return errmsg_set(err, "cannot make %s: %s", path, strerror(errno));
    return 0;
}

int rundir_open_marks(const char *run_dir, uint32_t job_id, int64_t part)
{
    char path[PATH_MAX];

    rundir_marks_path(path, sizeof path, run_dir, job_id, part);
    return open(path, O_RDWR | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
}

void rundir_forget_step(const char *run_dir, uint32_t job_id, int64_t step)
{
    unlink(PATH_OF("%s/jobs/%" PRIu32 ".%" PRId64, run_dir, job_id, step));
}

void rundir_set_ready(const char *run_dir, bool ready)
{
    struct errmsg ignored; /* without it, a prolog only waits a little longer */

    if (ready)
        file_publish(run_dir, "ready", "", 0, &ignored);
    else
        unlink(PATH_OF("%s/ready", run_dir));
}

bool rundir_is_ready(const char *run_dir)
{
    return access(PATH_OF("%s/ready", run_dir), F_OK) == 0;
}

static int open_socket(const char *run_dir, bool listening)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const struct sockaddr *generic = (const struct sockaddr *)&address;
    int dir_fd = open(run_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (dir_fd < 0)
        return -1;
    /* A socket's address is short, so a long RunDir is reached through its descriptor. */
    if (!format_into(address.sun_path, sizeof address.sun_path, "%s/socket", run_dir))
        format_into(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/socket", dir_fd);

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool ready = fd >= 0;

    if (ready && listening) {
        unlinkat(dir_fd, "socket", 0);
        /* Nobody can connect before listen(), so the mode is in place in time. */
        ready = bind(fd, generic, sizeof address) == 0 &&
                fchmodat(dir_fd, "socket", 0600, 0) == 0 && listen(fd, SOMAXCONN) == 0;
    } else if (ready) {
        ready = connect(fd, generic, sizeof address) == 0;
    }

    int saved = errno;

    if (!ready && fd >= 0)
        close(fd);
    close(dir_fd);
    errno = saved;
    return ready ? fd : -1;
}

int rundir_listen(const char *run_dir)
{
    return open_socket(run_dir, true);
}

int rundir_connect(const char *run_dir)
{
    return open_socket(run_dir, false);
}

bool rundir_has_listener(const char *run_dir)
{
    int fd = rundir_connect(run_dir);

    if (fd < 0)
        return errno == EAGAIN;
    close(fd);
    return true;
}
