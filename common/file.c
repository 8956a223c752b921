#include "common/file.h"

#include "common/util.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

struct path format_path(const char *fmt, ...)
{
    struct path path;
    va_list args;

    va_start(args, fmt);
    vsnprintf(path.text, sizeof path.text, fmt, args);
    va_end(args);
    return path;
}

ssize_t file_read_at(int dir_fd, const char *path, char *out, size_t size)
{
    int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    size_t length = 0;
    ssize_t got = 0;

    out[0] = '\0';
    if (fd < 0)
        return -1;
    while (length < size - 1 && (got = read(fd, out + length, size - 1 - length)) > 0)
        length += (size_t)got;

    int saved = errno;

    close(fd);
    errno = saved;
    out[length] = '\0';
    return got < 0 ? -1 : (ssize_t)length;
}

ssize_t file_read(const char *path, char *out, size_t size)
{
    return file_read_at(AT_FDCWD, path, out, size);
}

int64_t file_size(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? status.st_size : 0;
}

struct disk_space disk_space_at(const char *path)
{
    /* ext4 counts up to this many as free, and keeps them even from root. */
    const fsblkcnt_t kept_blocks = 4096;
    struct statvfs disk;

    /* ramfs, and tmpfs without a size, report no blocks at all. */
    if (statvfs(path, &disk) < 0 || disk.f_blocks == 0)
        return (struct disk_space){.room = INT64_MAX};

    bool has_reserve = geteuid() == 0 && disk.f_bfree > disk.f_bavail + kept_blocks;
    fsblkcnt_t free_blocks = has_reserve ? disk.f_bfree - kept_blocks : disk.f_bavail;

    return (struct disk_space){.room =
                                   (int64_t)MIN(free_blocks * disk.f_frsize, (uint64_t)INT64_MAX),
                               .used = (int64_t)((disk.f_blocks - disk.f_bfree) * disk.f_frsize)};
}

ssize_t held_read(struct held_file *file, const char *path, char *out, size_t size)
{
    if (!file->is_open) {
        file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        file->is_open = file->fd >= 0;
    }

    ssize_t length = file->is_open ? pread(file->fd, out, size - 1, 0) : -1;

    out[length < 0 ? 0 : length] = '\0';
    if (length < 0)
        held_close(file);
    return length;
}

void held_close(struct held_file *file)
{
    if (file->is_open)
        close(file->fd);
    file->is_open = false;
}

int file_publish(const char *dir, const char *name, const void *data, size_t size,
                 struct errmsg *err)
{
    char draft[PATH_MAX];
    char final[PATH_MAX];

    format_into(draft, sizeof draft, "%s/.%s", dir, name);
    format_into(final, sizeof final, "%s/%s", dir, name);

    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);

    if (fd < 0)
        return errmsg_set(err, "cannot create %s: %s", draft, strerror(errno));
    errno = ENOSPC; /* what a short write means */

    bool written = write(fd, data, size) == (ssize_t)size;

    if (close(fd) == 0 && written && rename(draft, final) == 0)
        return 0;
    errmsg_set(err, "cannot write %s: %s", final, strerror(errno));
    unlink(draft);
    return -1;
}

int dir_make_private(const char *path, mode_t mode, struct errmsg *err)
{
    char parent[PATH_MAX];
    struct stat status;

    if (stat(path, &status) < 0) {
        format_into(parent, sizeof parent, "%s", path);
        for (char *slash = parent; (slash = strchr(slash + 1, '/')) && slash[1];) {
            *slash = '\0';
            mkdir(parent, 0755);
            *slash = '/';
        }
        if ((mkdir(path, mode) < 0 && errno != EEXIST) || stat(path, &status) < 0)
            return errmsg_set(err, "cannot create %s: %s", path, strerror(errno));
    }
    if (!S_ISDIR(status.st_mode))
        return errmsg_set(err, "%s is not a directory", path);
    if (status.st_uid != geteuid() || (status.st_mode & 022))
        return errmsg_set(err, "%s must belong to uid %u and be writable by nobody else", path,
                          (unsigned)geteuid());
    return 0;
}

bool dir_has_files(const char *parent, const char *name)
{
    bool found = false;

    DIR *dir = opendir(PATH_OF("%s/%s", parent, name));

    for (const struct dirent *entry; dir && !found && (entry = readdir(dir));)
        found = entry->d_name[0] != '.';
    if (dir)
        closedir(dir);
    return found;
}
