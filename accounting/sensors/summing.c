#include "accounting/sensors/summing.h"

#include "common/clock.h"
#include "common/queue.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* After a longer silence the count starts anew, so that the ledger sees the gap. */
#define LONGEST_SILENCE (2 * SECOND)

struct summing {
    atomic_bool is_released;
    bool was_read, has_thread; /* the owner's */

    pthread_mutex_t lock; /* over the rest */
    struct sensor sensor;
    uint64_t epoch;
    double uj, told_uj;
    int64_t at, told_at;
};

struct summing *summing_create(const struct sensor *sensor)
{
    struct summing *summing = xcalloc(1, sizeof *summing);

    pthread_mutex_init(&summing->lock, NULL);
    summing->sensor = *sensor;
    summing->sensor.fd = -1;
    summing->sensor.root_fd = fcntl(sensor->root_fd, F_DUPFD_CLOEXEC, 0);
    return summing;
}

static void dispose(struct summing *summing)
{
    sensor_release(&summing->sensor);
    close(summing->sensor.root_fd);
    pthread_mutex_destroy(&summing->lock);
    free(summing);
}

void summing_release(struct summing *summing)
{
    if (summing && summing->has_thread)
        atomic_store(&summing->is_released, true);
    else if (summing)
        dispose(summing);
}

/* Each figure is a mean over the time before it. */
static int add_reading(struct summing *summing, struct reading *reading, struct errmsg *err)
{
    if (summing->sensor.ops->read(&summing->sensor, reading, err) < 0)
        return -1;

    int64_t now = mono_us();
    bool is_sane = reading->watts <= NODE_CEILING_W;

    if (!summing->epoch || now - summing->at > LONGEST_SILENCE) {
        summing->epoch = (uint64_t)random_id() | 1;
        summing->uj = summing->told_uj = 0;
        summing->told_at = now;
    } else if (is_sane) {
        summing->uj += reading->watts * (double)(now - summing->at);
    } else {
        return 0;
    }
    summing->at = now;
    return 0;
}

static void *keep_reading(void *argument)
{
    struct summing *summing = argument;
    int64_t window = summing->sensor.window_us;
    struct reading reading;
    struct errmsg ignored; /* the owner's next read meets the same fault */

    while (!atomic_load(&summing->is_released)) {
        sleep_us(window - mono_us() % window);
        pthread_mutex_lock(&summing->lock);
        add_reading(summing, &reading, &ignored);
        pthread_mutex_unlock(&summing->lock);
    }
    dispose(summing);
    return NULL;
}

int summing_read(struct summing *summing, struct reading *reading, struct errmsg *err)
{
    if (summing->was_read && !summing->has_thread) {
        summing->has_thread = true;
        thread_start(keep_reading, summing);
    }
    summing->was_read = true;
    pthread_mutex_lock(&summing->lock);

    int result = add_reading(summing, reading, err);
    int cause = errno;

    if (result == 0) {
        if (summing->at > summing->told_at)
            reading->watts =
                (summing->uj - summing->told_uj) / (double)(summing->at - summing->told_at);
        reading->has_energy = true;
        reading->raw_uj = (uint64_t)summing->uj;
        reading->epoch = summing->epoch;
        summing->told_uj = summing->uj;
        summing->told_at = summing->at;
    }
    pthread_mutex_unlock(&summing->lock);
    errno = cause;
    return result;
}
