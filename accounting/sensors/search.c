#include "accounting/sensors/search.h"

#include "accounting/sensors/reader.h"
#include "accounting/sensors/sysfs.h"
#include "common/blocking_call.h"
#include "common/log.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A part that is slower than this is taken on trust, so that its neighbours need not wait. */
#define PART_PATIENCE (200 * MILLISECOND)
#define FIRMWARE_PATIENCE (10 * SECOND)

struct search {
    struct blocking_call *call;
    struct config config;
    int root_fd;
    struct sensor_list *list;
};

static bool is_prompt(const struct sensor *sensor)
{
    if (sensor->ops->asks_firmware)
        return false;

    /* The root is asked first, since a look at a file elsewhere could hang. */
    const char *const paths[] = {"sys", sensor->path};
    bool is_local = true;

    for (size_t i = 0; i < COUNT_OF(paths) && is_local; i++) {
        int fd = openat(sensor->root_fd, paths[i], O_PATH | O_CLOEXEC);

        is_local = fd >= 0 && sysfs_is_local(fd);
        if (fd >= 0)
            close(fd);
    }
    return is_local;
}

static void take_first(struct sensor *sensor, struct reader *reader, int64_t deadline)
{
    struct errmsg err;

    if (reader && reader_take(reader, deadline, &sensor->first, &err)) {
        sensor->reach = sensor->first.reach;
    } else {
        sensor->first.error = ETIMEDOUT;
        errmsg_set(&err, "/%s does not answer", sensor->path);
    }

    int error = sensor->first.error;

    /* A part's other faults may pass, and show as a gap until then. A node meter that has never
     * worked leaves no gap: its parts, or the estimate, serve until a later search. */
    if (error == EACCES || error == ENOTSUP ||
        (error && sensor->info.component == COMPONENT_OTHER)) {
        sensor->unused = err;
        sensor->faulty = error != ENOTSUP;
    }
}

static void try_sensors(struct sensor_list *list)
{
    struct reader *readers[MOST_METERS] = {NULL};
    bool is_node_firmware =
        list->searching->asks_firmware && list->searching->component == COMPONENT_OTHER;

    for (int i = 0; i < list->count; i++) {
        struct sensor *sensor = &list->items[i];

        sensor->is_prompt = is_prompt(sensor);
        if (sensor_is_used(sensor) && !reader_left_hanging(sensor)) {
            struct sensor trial = *sensor;

            trial.is_on_trial = true;
            readers[i] = reader_create(&trial);
            reader_ask(readers[i], &system_clock);
        }
    }

    int64_t deadline = mono_us() + (is_node_firmware ? FIRMWARE_PATIENCE : PART_PATIENCE);

    for (int i = 0; i < list->count; i++) {
        if (sensor_is_used(&list->items[i]))
            take_first(&list->items[i], readers[i], deadline);
        reader_destroy(readers[i]);
    }
}

static void run(void *argument)
{
    struct search *search = argument;
    struct sensor_list *list = search->list;

    list->searching->find(list, &search->config);
    try_sensors(list);
    if (list->searching->judge)
        list->searching->judge(list);
}

/* A search and its list are large, mostly empty and short-lived. On the heap they would stay
 * resident; mapped, they take only the pages that are written, and give those back. */
static void *map_zeros(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED) {
        log_error("out of memory");
        abort();
    }
    return memory;
}

void search_free(struct sensor_list *list)
{
    if (list)
        munmap(list, sizeof *list);
}

static void dispose(void *argument)
{
    struct search *search = argument;

    close(search->root_fd);
    search_free(search->list);
    munmap(search, sizeof *search);
}

struct search *search_start(const struct sensor_ops *ops, const struct config *config, int root_fd)
{
    struct search *search = map_zeros(sizeof *search);

    search->config = *config;
    search->root_fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
    search->list = map_zeros(sizeof *search->list);
    search->list->root_fd = search->root_fd;
    search->list->searching = ops;
    search->call = blocking_call_create(ops->name, run, dispose, search);
    blocking_call_start(search->call);
    return search;
}

struct sensor_list *search_finish(struct search *search, int64_t deadline)
{
    if (!blocking_call_wait(search->call, deadline))
        return NULL;

    struct sensor_list *list = search->list;

    search->list = NULL;
    blocking_call_release(search->call);
    return list;
}

void search_abandon(struct search *search)
{
    if (search)
        blocking_call_release(search->call);
}
