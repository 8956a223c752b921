/* plugstack.h - sjoule's line in Slurm's plugstack.conf */
#ifndef SJOULE_PLUGSTACK_H
#define SJOULE_PLUGSTACK_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct stack_entry {
    int count; /* of the lines that name the plugin */
    bool required;
    char file[PATH_MAX];
    char plugin[PATH_MAX];
    char conf[PATH_MAX];     /* left as it is without conf= */
    char settings[PATH_MAX]; /* the other arguments, each after a blank */
};

/* `configured` is Slurm's PlugStackConfig. If it is empty, slurm.conf is read for it. */
void plugstack_path(const char *configured, char *path, size_t size);
/* Follows includes. A file that cannot be read names no plugin. */
void plugstack_read(const char *path, struct stack_entry *entry);

#endif
