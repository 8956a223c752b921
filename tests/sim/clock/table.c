#include "table.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void clock_fail(const char *what)
{
    dprintf(STDERR_FILENO, "%s, on simulated time: %s\n", program_invocation_short_name, what);
    _exit(EXIT_FAILURE);
}

struct table *clock_table(void)
{
    static struct table *mapped; /* before a program has threads */
    const char *path = mapped ? NULL : getenv(CLOCK_VARIABLE);

    if (!path)
        return mapped;

    int fd = open(path, O_RDWR | O_CLOEXEC);
    void *table = mmap(NULL, sizeof(struct table), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (table == MAP_FAILED)
        clock_fail("cannot map $" CLOCK_VARIABLE);
    close(fd);
    mapped = table;
    return table;
}

bool reserve(_Atomic pid_t *id)
{
    return *id == 0 && atomic_compare_exchange_strong(id, &(pid_t){0}, RESERVED);
}

struct member *member_find(pid_t pid)
{
    struct table *table = clock_table();

    EACH (member, member, table->members) {
        if (pid > 0 && member->pid == pid)
            return member;
    }
    return NULL;
}

struct member *member_prepare(const struct member *parent)
{
    struct table *table = clock_table();

    EACH (member, member, table->members) {
        if (!reserve(&member->pid))
            continue;
        /* Not the whole row, whose pid must never look free. */
        memset(&member->parent, 0, sizeof *member - offsetof(struct member, parent));
        member->parent = parent ? parent->pid : 0;
        member->born_us = table->now_us;
        member->cpus = parent ? parent->cpus : (1U << SIMULATED_CPUS) - 1;
        return member;
    }
    clock_fail("too many processes");
}

struct member *member_self(void)
{
    struct member *self = member_find(getpid());

    if (!self) {
        self = member_prepare(member_find(getppid()));
        self->pid = getpid();
    }
    return self;
}

void member_use_core(void)
{
    const char *node = getenv(getenv("SLURMD_NODENAME") ? "SLURMD_NODENAME" : "SJOULE_NODE");
    struct member *self = member_self();

    if (!node || strlen(node) >= sizeof self->node)
        clock_fail("$SJOULE_NODE does not name a node");
    memcpy(self->node, node, strlen(node) + 1);
    self->is_busy = true;
}

int busy_cores(const char *node)
{
    struct table *table = clock_table();
    int count = 0;

    EACH (member, member, table->members)
        count += member->pid > 0 && member->is_busy && !member->is_stopped &&
                 strcmp(member->node, node) == 0;
    return count;
}
