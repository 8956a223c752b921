#include "accounting/collector/inbox.h"

#include "common/clock.h"
#include "common/util.h"

#include <limits.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

void inbox_open(struct inbox *inbox, const char *run_dir, const char *spool_dir)
{
    char path[PATH_MAX];

    format_into(path, sizeof path, "%s/inbox", run_dir);
    *inbox = (struct inbox){run_dir, spool_dir, json_object(),
                            inotify_init1(IN_NONBLOCK | IN_CLOEXEC), false};
    if (inbox->watch_fd >= 0 && inotify_add_watch(inbox->watch_fd, path, IN_MOVED_TO) < 0) {
        close(inbox->watch_fd);
        inbox->watch_fd = -1;
    }
}

struct reader {
    const char *dir;
    const char *folder;
    json_t *seen; /* if not NULL, the files that it names are skipped and the others added */
    bool skips_this_boot;
    inbox_fn *take;
    void *context;
    int taken;
};

static void read_event(void *context, const char *name)
{
    static struct hook_event hook;
    struct reader *reader = context;

    if (json_object_get(reader->seen, name) ||
        hook_event_load(&hook, reader->dir, reader->folder, name) < 0)
        return;

    struct job_event event = job_event_decode(&hook);

    if (reader->skips_this_boot && event.boot && strcmp(event.boot, boot_id()) == 0)
        return;
    event.is_replay = strcmp(reader->folder, "jobs") == 0;
    reader->take(reader->context, &event);
    if (reader->seen)
        jset_bool(reader->seen, name, true);
    reader->taken++;
}

static int visit(const char *run_dir, const char *folder, json_t *seen, inbox_fn *take,
                 void *context)
{
    struct reader reader = {run_dir, folder, seen, false, take, context, 0};

    rundir_list(run_dir, folder, read_event, &reader);
    return reader.taken;
}

void inbox_take_copies(struct inbox *inbox, inbox_fn *take, void *context)
{
    struct reader reader = {inbox->spool_dir, "inbox", inbox->taken, true, take, context, 0};

    rundir_list(inbox->spool_dir, "inbox", read_event, &reader);
}

void inbox_look(struct inbox *inbox)
{
    char notices[4096];

    while (inbox->watch_fd >= 0 && read(inbox->watch_fd, notices, sizeof notices) > 0)
        inbox->is_drained = false;
}

int inbox_take(struct inbox *inbox, inbox_fn *take, void *context)
{
    if (inbox->is_drained)
        return 0;
    inbox->is_drained = inbox->watch_fd >= 0;
    return visit(inbox->run_dir, "inbox", inbox->taken, take, context);
}

void inbox_release(struct inbox *inbox)
{
    char path[PATH_MAX];
    const char *name;
    const json_t *value;

    json_object_foreach (inbox->taken, name, value) {
        format_into(path, sizeof path, "%s/inbox/%s", inbox->spool_dir, name);
        unlink(path);
        format_into(path, sizeof path, "%s/inbox/%s", inbox->run_dir, name);
        unlink(path);
    }
    json_object_clear(inbox->taken);
}

static void note_time(void *oldest, const struct job_event *event)
{
    *(int64_t *)oldest = MIN(*(int64_t *)oldest, event->at ? event->at : NEVER);
}

int64_t inbox_oldest(const struct inbox *inbox)
{
    int64_t oldest = NEVER;

    visit(inbox->run_dir, "inbox", NULL, note_time, &oldest);
    return oldest;
}

void inbox_running_jobs(const struct inbox *inbox, inbox_fn *take, void *context)
{
    visit(inbox->run_dir, "jobs", NULL, take, context);
}
