/* model_loads.c - the built-in mix of loads that a calibration is recorded under */
#include "accounting/cli/model/model.h"

#include "common/clock.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CYCLE (50 * MILLISECOND)

enum { BUFFER = 16 << 20, BLOCK = 64 << 10, ROUNDS = 20000, LANES = 64, DISK_THREADS = 8 };

struct worker {
    struct loads *loads;
    pthread_t thread;
    int index;
    unsigned char *buffer;
    size_t offset;
    volatile uint64_t state; /* keeps the work from being optimised away */
};

struct loads {
    atomic_int kind;
    atomic_int busy_permille; /* of one CPU, over all workers */
    atomic_bool stopping;
    int disk_fd;
    int count;
    struct worker *workers;
};

static uint64_t scramble(uint64_t bits)
{
    bits ^= bits << 13;
    bits ^= bits >> 7;
    return bits ^ bits << 17;
}

static void integers(struct worker *worker)
{
    uint64_t bits = worker->state | 1;

    for (int i = 0; i < ROUNDS; i++)
        bits = scramble(bits);
    worker->state = bits;
}

/* Independent lanes, which the compiler can put in vector registers. */
static void reals(struct worker *worker)
{
    double lanes[LANES];
    double sum = 0;

    for (int k = 0; k < LANES; k++)
        lanes[k] = (double)(worker->state % 7) + k;
    for (int i = 0; i < ROUNDS / 10; i++) {
        for (int k = 0; k < LANES; k++)
            lanes[k] = lanes[k] * 0.999 + 0.37;
    }
    for (int k = 0; k < LANES; k++)
        sum += lanes[k];
    worker->state = (uint64_t)sum;
}

static void stream(struct worker *worker)
{
    worker->offset = (worker->offset + BLOCK) % (BUFFER / 2);
    memcpy(worker->buffer + worker->offset, worker->buffer + BUFFER / 2 + worker->offset, BLOCK);
}

static void scatter(struct worker *worker)
{
    uint64_t bits = worker->state | 1;

    for (int i = 0; i < ROUNDS / 10; i++)
        bits = scramble(bits + worker->buffer[bits % BUFFER]++);
    worker->state = bits;
}

static void system_calls(struct worker *worker)
{
    for (int i = 0; i < ROUNDS / 100; i++)
        worker->state += (uint64_t)getppid();
}

static void switches(struct worker *worker)
{
    integers(worker);
    sleep_us(1);
}

/* A disk that is full or fails only makes this a lighter load. */
static void disk(struct worker *worker)
{
    int fd = worker->loads->disk_fd;

    if (worker->index >= DISK_THREADS)
        stream(worker);
    else if (pwrite(fd, worker->buffer, BLOCK, (off_t)worker->index * BLOCK) == BLOCK)
        fdatasync(fd);
}

static void mixed(struct worker *worker)
{
    reals(worker);
    stream(worker);
    scatter(worker);
    system_calls(worker);
}

static const struct {
    const char *name;
    void (*work)(struct worker *worker); /* for well under a cycle */
} kinds[LOAD_KINDS] = {
    {"integer", integers},     {"float", reals},       {"stream", stream}, {"scatter", scatter},
    {"syscall", system_calls}, {"switches", switches}, {"disk", disk},     {"mixed", mixed},
};

const char *load_kind_name(int kind)
{
    return kinds[kind].name;
}

static void *run(void *argument)
{
    struct worker *worker = argument;
    struct loads *loads = worker->loads;

    memset(worker->buffer, 0x5a, BUFFER);
    while (!loads->stopping) {
        int64_t start = mono_us();
        int permille = MIN(loads->busy_permille - 1000 * worker->index, 1000);

        while (mono_us() - start < CYCLE * permille / 1000)
            kinds[loads->kind].work(worker);
        if (permille < 1000)
            sleep_us(MAX(start + CYCLE - mono_us(), 0));
    }
    return NULL;
}

static int open_disk(const char *path, struct errmsg *err)
{
    char name[PATH_MAX];

    format_into(name, sizeof name, "%s.XXXXXX", path);

    int fd = mkostemp(name, O_CLOEXEC);

    if (fd < 0)
        return errmsg_set(err, "cannot make a file beside %s for the disk load: %s", path,
                          strerror(errno));
    unlink(name);
    return fd;
}

struct loads *loads_start(const char *path, struct errmsg *err)
{
    int fd = open_disk(path, err);
    int count = (int)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    cpu_set_t allowed;

    if (fd < 0)
        return NULL;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        count = CPU_COUNT(&allowed);

    struct loads *loads = xcalloc(1, sizeof *loads);

    loads->disk_fd = fd;
    loads->workers = xcalloc((size_t)count, sizeof *loads->workers);
    for (; loads->count < count; loads->count++) {
        struct worker *worker = &loads->workers[loads->count];

        worker->loads = loads;
        worker->index = loads->count;
        worker->buffer = xcalloc(BUFFER, 1);

        int error = pthread_create(&worker->thread, NULL, run, worker);

        if (error) {
            errmsg_set(err, "cannot start the load: %s", strerror(error));
            free(worker->buffer);
            loads_stop(loads);
            return NULL;
        }
    }
    return loads;
}

void loads_set(struct loads *loads, int kind, double level)
{
    loads->kind = kind;
    loads->busy_permille = (int)(1000 * level * loads->count);
}

int loads_cpus(const struct loads *loads)
{
    return loads->count;
}

void loads_stop(struct loads *loads)
{
    loads->stopping = true;
    for (int i = 0; i < loads->count; i++) {
        pthread_join(loads->workers[i].thread, NULL);
        free(loads->workers[i].buffer);
    }
    close(loads->disk_fd);
    free(loads->workers);
    free(loads);
}
