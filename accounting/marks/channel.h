/* channel.h - the sending end of a job's pipe. SPDX-License-Identifier: MIT */
#ifndef SJOULE_MARKS_CHANNEL_H
#define SJOULE_MARKS_CHANNEL_H

#include "common/protocol/marks.h"

#include <stdbool.h>
#include <sys/types.h>

struct channel {
    int fd; /* -1 outside a job */
    dev_t device;
    ino_t inode;
    int32_t step;
};

/* Finds the pipe by the environment. */
void channel_open(struct channel *channel);
/* Fills in the mark's magic, length, step, time and text. If the pipe is full, it waits up to
 * `patience_ms`. False if the mark was not sent. */
bool channel_send(const struct channel *channel, struct mark *mark, const char *text,
                  int patience_ms);

/* Makes an empty note. Returns its descriptor, or -1. */
int note_create(void);
/* These do nothing where the environment names no note, and the second then returns false. */
void note_write(const char *phase);
bool note_read(struct mark_note *note);

#endif
