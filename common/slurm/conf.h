/* conf.h - find Slurm's configuration files, and read them without libslurm */
#ifndef SJOULE_SLURM_CONF_H
#define SJOULE_SLURM_CONF_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* Finds the slurm.conf that Slurm's commands would read. False if there is none. */
bool slurm_conf_path(char *path, size_t size);
/* The last value of a key, in that file and those that it includes. False if it is not there. */
bool slurm_conf_value(const char *key, char *value, size_t size);
/* The same in another file of that folder. */
bool slurm_file_value(const char *file, const char *key, char *value, size_t size);

/* Calls take for each line of a file, without its comment, with continued lines joined and Include
 * followed. A relative path is in `folder`. */
void slurm_lines_read(const char *folder, const char *path,
                      void (*take)(void *context, const char *line), void *context);

/* Points to the value of a key, in any case, and stores its length. NULL if the line lacks it. */
const char *slurm_line_find(const char *line, const char *key, size_t *length);
/* The same as a copy, which is empty if the line lacks the key. */
bool slurm_line_value(const char *line, const char *key, char *value, size_t size);

/* What plugstack.conf says of sjoule.so. */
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
