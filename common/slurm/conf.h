/* conf.h - find slurm.conf, and read single settings of it without libslurm */
#ifndef SJOULE_SLURM_CONF_H
#define SJOULE_SLURM_CONF_H

#include <stdbool.h>
#include <stddef.h>

/* Finds the slurm.conf that Slurm's commands would read. False if there is none. */
bool slurm_conf_path(char *path, size_t size);
/* The last value of a key, in that file and those that it includes. False if it is not there. */
bool slurm_conf_value(const char *key, char *value, size_t size);
/* The same in another file of that folder. */
bool slurm_file_value(const char *file, const char *key, char *value, size_t size);

#endif
