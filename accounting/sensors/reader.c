#include "accounting/sensors/reader.h"

#include "accounting/sensors/summing.h"
#include "common/blocking_call.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* What the thread works on. It outlives the reader if the sensor hangs. */
struct reading_task {
    struct sensor sensor;
    struct summing *summing; /* reads in its place, or is NULL */
    const struct clock *clock;
    struct sample sample;
    struct errmsg err;
};

struct reader {
    struct reading_task *task;
    struct blocking_call *call; /* NULL for a prompt sensor */
    int64_t asked_at;
    int64_t last_asked_at;
    int64_t took_us[2];
};

static void read_once(void *argument)
{
    struct reading_task *task = argument;
    struct sample *sample = &task->sample;
    int64_t start = task->clock->now();

    *sample = (struct sample){0};
    errno = 0;
    if ((task->summing ? summing_read(task->summing, &sample->reading, &task->err)
                       : task->sensor.ops->read(&task->sensor, &sample->reading, &task->err)) < 0)
        sample->error = errno ? errno : EIO;
    sample->reach = task->sensor.reach;
    sample->at = task->clock->now();
    sample->took_us = sample->at - start;
}

static void free_task(void *argument)
{
    struct reading_task *task = argument;

    summing_release(task->summing);
    sensor_release(&task->sensor);
    close(task->sensor.root_fd);
    free(task);
}

struct reader *reader_create(const struct sensor *sensor)
{
    struct reader *reader = xcalloc(1, sizeof *reader);
    struct reading_task *task = xcalloc(1, sizeof *task);

    task->sensor = *sensor;
    task->sensor.fd = -1;
    task->sensor.root_fd = fcntl(sensor->root_fd, F_DUPFD_CLOEXEC, 0);
    task->summing = sensor->window_us ? summing_create(sensor) : NULL;
    reader->task = task;
    reader->asked_at = NEVER;
    reader->last_asked_at = INT64_MIN;
    if (!sensor->is_prompt)
        reader->call = blocking_call_create(sensor->path, read_once, free_task, task);
    return reader;
}

void reader_destroy(struct reader *reader)
{
    if (!reader)
        return;
    if (reader->call)
        blocking_call_release(reader->call);
    else
        free_task(reader->task);
    free(reader);
}

bool reader_ask(struct reader *reader, const struct clock *clock)
{
    int64_t now = clock->now();

    if (reader->asked_at != NEVER ||
        now < reader->last_asked_at + reader->task->sensor.ops->rest_us)
        return false;
    reader->asked_at = now;
    reader->task->clock = clock;
    if (reader->call)
        blocking_call_start(reader->call);
    else
        read_once(reader->task);
    return true;
}

bool reader_take(struct reader *reader, int64_t deadline, struct sample *sample, struct errmsg *err)
{
    const struct reading_task *task = reader->task;

    if (reader->asked_at == NEVER || (reader->call && !blocking_call_wait(reader->call, deadline)))
        return false;
    *sample = task->sample;
    if (sample->error)
        *err = task->err;
    reader->last_asked_at = reader->asked_at;
    reader->asked_at = NEVER;
    reader->took_us[1] = reader->took_us[0];
    reader->took_us[0] = sample->took_us;
    return true;
}

int64_t reader_last_asked_at(const struct reader *reader)
{
    return reader->last_asked_at;
}

int64_t reader_asked_at(const struct reader *reader)
{
    return reader->asked_at;
}

int64_t reader_pace(const struct reader *reader)
{
    /* One slow read may be the scheduler's doing. */
    return MIN(reader->took_us[0], reader->took_us[1]);
}

bool reader_left_hanging(const struct sensor *sensor)
{
    return blocking_call_hangs_on(sensor->path);
}
