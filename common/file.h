/* file.h - small files and private directories */
#ifndef SJOULE_FILE_H
#define SJOULE_FILE_H

#include "common/errmsg.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* PATH_OF(fmt, ...) is a formatted path, cut to PATH_MAX, that lasts until its statement ends. */
#define PATH_OF(...) (format_path(__VA_ARGS__).text)
struct path {
    char text[PATH_MAX];
};
struct path format_path(const char *fmt, ...) PRINTF_LIKE(1, 2);

/* Reads up to size - 1 bytes and ends them with a NUL. Returns their number, or -1 with errno
 * set. Never waits for the writer of a FIFO. */
ssize_t file_read_at(int dir_fd, const char *path, char *out, size_t size);
ssize_t file_read(const char *path, char *out, size_t size);

/* 0 if there is no such file. */
int64_t file_size(const char *path);

/* In bytes. `room` is what this process may still write, or INT64_MAX if no limit is known. */
struct disk_space {
    int64_t room;
    int64_t used;
};
struct disk_space disk_space_at(const char *path);

/* A file of the kernel's that is read again and again. All zeros is a closed one. */
struct held_file {
    bool is_open;
    int fd;
};

/* As file_read(), but it stays open until a read fails, as one does when its subject is gone. */
ssize_t held_read(struct held_file *file, const char *path, char *out, size_t size);
void held_close(struct held_file *file);

/* Readers see the whole file or none: it is written under a dot name and then renamed. */
int file_publish(const char *dir, const char *name, const void *data, size_t size,
                 struct errmsg *err);

/* Creates path and its parents if needed, and checks that no other user can write to it. */
int dir_make_private(const char *path, mode_t mode, struct errmsg *err);

/* Whether parent/name can be read and holds a file whose name has no leading dot. */
bool dir_has_files(const char *parent, const char *name);

#endif
