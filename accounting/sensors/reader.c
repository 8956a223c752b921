#include "accounting/sensors/reader.h"

#include "common/blocking_call.h"
#include "common/clock.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* What the thread works on. It outlives the reader if the sensor hangs. */
struct desk {
    struct sensor sensor;
    struct sample sample;
    struct errmsg err;
};

struct reader {
    struct desk *desk;
    struct blocking_call *blocking_call; /* NULL for a prompt sensor */
    int64_t asked_at;
    int64_t rested_at;
    int64_t took_us[2];
};

static void read_once(void *argument)
{
    struct desk *desk = argument;
    struct sample *sample = &desk->sample;
    int64_t start = mono_us();

    *sample = (struct sample){0};
    errno = 0;
    if (desk->sensor.ops->read(&desk->sensor, &sample->reading, &desk->err) < 0)
        sample->error = errno ? errno : EIO;
    sample->reach = desk->sensor.reach;
    sample->at = mono_us();
    sample->took_us = sample->at - start;
}

static void clear_desk(void *argument)
{
    struct desk *desk = argument;

    sensor_release(&desk->sensor);
    close(desk->sensor.root_fd);
    free(desk);
}

struct reader *reader_create(const struct sensor *sensor)
{
    struct reader *reader = xcalloc(1, sizeof *reader);
    struct desk *desk = xcalloc(1, sizeof *desk);

    desk->sensor = *sensor;
    desk->sensor.fd = -1;
    desk->sensor.root_fd = fcntl(sensor->root_fd, F_DUPFD_CLOEXEC, 0);
    reader->desk = desk;
    reader->asked_at = NEVER;
    if (!sensor->is_prompt)
        reader->blocking_call = blocking_call_create(sensor->path, read_once, clear_desk, desk);
    return reader;
}

void reader_destroy(struct reader *reader)
{
    if (!reader)
        return;
    if (reader->blocking_call)
        blocking_call_release(reader->blocking_call);
    else
        clear_desk(reader->desk);
    free(reader);
}

bool reader_ask(struct reader *reader)
{
    int64_t now = mono_us();

    if (reader->asked_at != NEVER || now < reader->rested_at)
        return false;
    reader->asked_at = now;
    if (reader->blocking_call)
        blocking_call_start(reader->blocking_call);
    else
        read_once(reader->desk);
    return true;
}

bool reader_take(struct reader *reader, int64_t deadline, struct sample *sample, struct errmsg *err)
{
    const struct desk *desk = reader->desk;

    if (reader->asked_at == NEVER ||
        (reader->blocking_call && !blocking_call_wait(reader->blocking_call, deadline)))
        return false;
    *sample = desk->sample;
    if (sample->error)
        *err = desk->err;
    reader->rested_at = reader->asked_at + desk->sensor.ops->rest_us;
    reader->asked_at = NEVER;
    reader->took_us[1] = reader->took_us[0];
    reader->took_us[0] = sample->took_us;
    return true;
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
