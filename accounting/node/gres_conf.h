/* gres_conf.h - what slurm.conf and the gres.conf beside it say of one node's GPUs */
#ifndef SJOULE_GRES_CONF_H
#define SJOULE_GRES_CONF_H

#include <stdbool.h>

enum { MOST_GRES = 64, GRES_WORD = 64 };

struct gres_gpu {
    char type[GRES_WORD];
    /* Without their folders. Both are empty if only slurm.conf counts this GPU. */
    char file[GRES_WORD];
    char last_file[GRES_WORD]; /* of MultipleFiles=, where it tells MIG instances apart */
    int parts;                 /* its shards or MPS units */
};

struct gres_conf {
    char autodetect[GRES_WORD];      /* nvml, rsmi and so on; empty if it is off */
    struct gres_gpu gpus[MOST_GRES]; /* in slurmd's order before AutoDetect sorts them */
    int count;
    struct gres_gpu divided[MOST_GRES]; /* those that have `parts` */
    bool links_instances; /* AutoDetect gives MIG instances Links, as it did before 23.02.7 */
};

/* A file that is missing says nothing. Can block, as these files are often on NFS. */
void gres_conf_read(const char *slurm_conf, const char *node, struct gres_conf *conf);
/* The `parts` of the GPU with this device file, or 0 if gres.conf does not give them by file. */
int gres_conf_parts(const struct gres_conf *conf, const char *file);
bool gres_conf_equal(const struct gres_conf *a, const struct gres_conf *b);

#endif
