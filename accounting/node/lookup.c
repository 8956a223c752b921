#include "accounting/node/lookup.h"

#include "accounting/node/model_file.h"
#include "common/blocking_call.h"
#include "common/clock.h"
#include "common/slurm/conf.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ROOT_PATIENCE (10 * SECOND)

struct lookup {
    struct blocking_call *call;
    char subject[CONFIG_TEXT]; /* SysRoot, the node's name or a model's path */

    atomic_int root_fd; /* usable even if the processor's description then hangs */
    int failure;
    struct processor processor;
    struct processor_limits limits;
    struct gres_conf gres;
    json_t *model;
    struct errmsg fault;
};

static void dispose(void *argument)
{
    struct lookup *lookup = argument;

    if (lookup->root_fd >= 0)
        close(lookup->root_fd);
    json_decref(lookup->model);
    free(lookup);
}

static struct lookup *start(const char *subject, void (*work)(void *))
{
    struct lookup *lookup = xcalloc(1, sizeof *lookup);

    format_into(lookup->subject, sizeof lookup->subject, "%s", subject);
    lookup->root_fd = -1;
    lookup->call = blocking_call_create(subject, work, dispose, lookup);
    blocking_call_start(lookup->call);
    return lookup;
}

void lookup_abandon(struct lookup *lookup)
{
    if (lookup)
        blocking_call_release(lookup->call);
}

static void open_root(void *argument)
{
    struct lookup *lookup = argument;
    int fd = open(lookup->subject, O_PATH | O_DIRECTORY | O_CLOEXEC);

    lookup->failure = errno;
    lookup->root_fd = fd;
    if (fd < 0)
        return;
    processor_describe(fd, &lookup->processor);
    processor_find_limits(fd, &lookup->processor, &lookup->limits);
}

int lookup_root(const struct config *config, struct processor *processor,
                struct processor_limits *limits, struct errmsg *err)
{
    /* No root may fail for a thread that a busy node starts late, and the real one cannot hang. */
    int64_t deadline = strcmp(config->sys_root, "/") == 0 ? NEVER : mono_us() + ROOT_PATIENCE;
    struct lookup *lookup = start(config->sys_root, open_root);
    bool ended = blocking_call_wait(lookup->call, deadline);
    int fd = fcntl(lookup->root_fd, F_DUPFD_CLOEXEC, 0);

    if (fd < 0)
        errmsg_set(err, "cannot open SysRoot %s: %s", config->sys_root,
                   ended ? strerror(lookup->failure) : "it does not answer");
    else if (ended)
        *processor = lookup->processor;
    else
        processor_describe(-1, processor);
    *limits = ended ? lookup->limits : (struct processor_limits){0};
    lookup_abandon(lookup);
    return fd;
}

static void read_gres(void *argument)
{
    struct lookup *lookup = argument;
    char path[PATH_MAX];

    if (slurm_conf_path(path, sizeof path))
        gres_conf_read(path, lookup->subject, &lookup->gres);
}

struct lookup *lookup_gres_start(const struct config *config)
{
    return start(config->node, read_gres);
}

bool lookup_gres_finish(struct lookup *lookup, int64_t deadline, struct gres_conf *gres)
{
    if (!blocking_call_wait(lookup->call, deadline))
        return false;
    *gres = lookup->gres;
    blocking_call_release(lookup->call);
    return true;
}

static void read_model(void *argument)
{
    struct lookup *lookup = argument;

    lookup->model = model_read(lookup->subject, "power", &lookup->fault);
}

struct lookup *lookup_model_start(const char *path)
{
    return start(path, read_model);
}

bool lookup_model_finish(struct lookup *lookup, int64_t deadline, json_t **model,
                         struct errmsg *err)
{
    if (!blocking_call_wait(lookup->call, deadline))
        return false;
    *model = lookup->model;
    *err = lookup->fault;
    lookup->model = NULL;
    blocking_call_release(lookup->call);
    return true;
}
