/* spawn.h - run another program, and never wait for it past a deadline */
#ifndef SJOULE_SPAWN_H
#define SJOULE_SPAWN_H

#include "common/errmsg.h"

#include <stdint.h>
#include <sys/types.h>

/* Starts argv[0], looked up in PATH if it has no slash, with default signals and no descriptors
 * but out_fd as stdout and err_fd as stderr (-1 is /dev/null). A NULL env passes on this process's.
 * Returns its pid, or -1. A program that cannot run says why on err_fd and exits with 127. */
pid_t spawn(const char *const argv[], const char *const env[], int out_fd, int err_fd);

/* Returns the child's wait status, or -1 if it is still running at the mono_us() deadline. */
int spawn_wait(pid_t pid, int64_t deadline);
/* The same, but a late child is killed, with its process group. spawn() gives it
 * one unless it writes to a terminal. */
int spawn_finish(pid_t pid, int64_t deadline);

/* For a child that has just been forked: closes every descriptor from this one up. */
void close_from(int first);

/* Runs a program and keeps the start of its stdout and stderr. Fails unless it exits with 0. */
int spawn_capture(const char *const argv[], int64_t timeout, char *out, size_t size,
                  struct errmsg *err);

#endif
