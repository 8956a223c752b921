/* reader.h - read a sensor without ever being stuck on it.
 * A sensor that can block is read on a thread of its own; a prompt one is read on the spot. */
#ifndef SJOULE_READER_H
#define SJOULE_READER_H

#include "accounting/sensors/sensor.h"
#include "common/clock.h"

struct reader;

/* Works on a copy of the sensor. */
struct reader *reader_create(const struct sensor *sensor);
void reader_destroy(struct reader *reader); /* accepts NULL, and never waits */

/* Starts a read, which the clock dates. False if the last one has not been taken, or if the sensor
 * wants a rest. */
bool reader_ask(struct reader *reader, const struct clock *clock);
/* Takes the outcome of that read, and for a failed one the reason. False if there is none by the
 * mono_us() deadline. */
bool reader_take(struct reader *reader, int64_t deadline, struct sample *sample,
                 struct errmsg *err);

/* When the last read that has been taken was asked for. */
int64_t reader_last_asked_at(const struct reader *reader);
/* When the read that has not been taken was asked for, or NEVER. */
int64_t reader_asked_at(const struct reader *reader);
/* How long a read has lately taken. */
int64_t reader_pace(const struct reader *reader);
/* Whether a destroyed reader of this sensor is still stuck. */
bool reader_left_hanging(const struct sensor *sensor);

#endif
