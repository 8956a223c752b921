/* wire.h - messages to and from the server: a JSON object as the payload of a munge credential,
 * sent behind its length in four bytes, most significant first. See docs/internals.md. */
#ifndef SJOULE_WIRE_H
#define SJOULE_WIRE_H

#include "common/config.h"
#include "common/json.h"

#include <sys/types.h>

enum {
    WIRE_VERSION = 1,
    WIRE_HEADER = 4,
    /* munge encodes larger payloads that it then cannot decode. */
    WIRE_MOST_PAYLOAD = 256 * 1024,
    WIRE_MOST_FRAME = WIRE_MOST_PAYLOAD / 3 * 4 + 1024,
    /* What a sender fills a message with, leaving room for the envelope. */
    WIRE_BUDGET = 200 * 1024,
    WIRE_MOST_PARTS = 160, /* the messages of a long reply */
};

struct frame {
    char *bytes; /* header and credential; free() it */
    size_t size;
};

/* Sealing and opening call munged, which blocks for up to ten seconds if it is frozen. */

/* Only `reader` (and root, if munged allows that) can open the result. */
int wire_seal(const struct config *config, const json_t *message, uid_t reader, struct frame *frame,
              struct errmsg *err);
/* The same, for a message that is JSON text already. */
int wire_seal_text(const struct config *config, const char *payload, uid_t reader,
                   struct frame *frame, struct errmsg *err);
/* Returns the message and stores who sealed it, or returns NULL. */
json_t *wire_open(const struct config *config, const char *credential, uid_t *sender,
                  struct errmsg *err);
/* The two halves of wire_open(). free() the payload; one that is too long has a length of 0. */
char *wire_unseal(const struct config *config, const char *credential, uid_t *sender,
                  size_t *length, struct errmsg *err);
json_t *wire_parse(const char *payload, size_t length, struct errmsg *err);

/* A frame without a credential. The server sends one to say why it could not open a request.
 * Anyone could have sent it, so it is only ever shown as an error. */
#define WIRE_NOTICE "NOTICE:"
void wire_notice(const char *text, struct frame *frame);
/* An empty frame, which answers a live reading. */
void wire_acknowledgement(struct frame *frame);

size_t wire_length(const unsigned char header[WIRE_HEADER]);

#endif
