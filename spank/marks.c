/* marks.c - lead a job's processes to its pipe, and to no other job's */
#include "spank/plugin.h"

#include "accounting/marks/channel.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Scripts give out the low numbers themselves. */
enum { LOWEST_DESCRIPTOR = 200 };

static struct {
    int fd;
    int64_t step;
    char path[PATH_MAX];
} marks = {.fd = -1};

/* The note stays with this process, whose children find it by the path. */
static bool make_note(char *path, size_t size)
{
    int first = note_create();
    int fd = first < 0 ? -1 : fcntl(first, F_DUPFD, LOWEST_DESCRIPTOR);

    if (first >= 0)
        close(first);
    return fd >= 0 && format_into(path, size, "/proc/%d/fd/%d", getpid(), fd);
}

void marks_prepare_launch(void)
{
    struct mark_note note;
    char path[64];

    if (spank_context() == S_CTX_LOCAL && note_read(&note))
        setenv(MARKS_PHASE_VARIABLE, note.phase, 1);
    else if (strcmp(program_invocation_short_name, "salloc") == 0 && make_note(path, sizeof path))
        set_own_variables(MARKS_NAMES(MARKS_NOTE_VARIABLE), path);
}

/* While it is open here, marks wait in it for a collector that is being restarted. */
void marks_open(const struct config *config, const struct hook_event *start, int64_t step)
{
    uint32_t job_id = (uint32_t)hook_event_int(start, "job_id", 0);
    int64_t part = hook_event_int(start, "part", 0);

    rundir_marks_path(marks.path, sizeof marks.path, config->run_dir, job_id, part);
    marks.fd = rundir_open_marks(config->run_dir, job_id, part);
    marks.step = step;
}

/* A value of NULL unsets them. */
static void set_variables(spank_t spank, const char *const *names, const char *value)
{
    for (; *names; names++) {
        if (value)
            spank_setenv(spank, *names, value, 1);
        else
            spank_unsetenv(spank, *names);
    }
}

void marks_hand_over(spank_t spank)
{
    struct stat status;
    char text[64];

    /* sbatch and srun copy their caller's environment, and it may be another job's. */
    set_variables(spank, MARKS_NAMES(MARKS_PATH_VARIABLE), NULL);
    set_variables(spank, MARKS_NAMES(MARKS_FD_VARIABLE), NULL);
    set_variables(spank, MARKS_NAMES(MARKS_NOTE_VARIABLE), NULL);
    if (marks.step < 0)
        spank_unsetenv(spank, MARKS_PHASE_VARIABLE);
    if (marks.fd < 0 || fstat(marks.fd, &status) < 0)
        return;
    set_variables(spank, MARKS_NAMES(MARKS_PATH_VARIABLE), marks.path);
    format_into(text, sizeof text, "%d:%llu:%d", fcntl(marks.fd, F_DUPFD, LOWEST_DESCRIPTOR),
                (unsigned long long)status.st_ino, (int)marks.step);
    set_variables(spank, MARKS_NAMES(MARKS_FD_VARIABLE), text);
    if (marks.step < 0 && make_note(text, sizeof text))
        set_variables(spank, MARKS_NAMES(MARKS_NOTE_VARIABLE), text);
}
