#include "common/protocol/wire.h"

#include "common/util.h"

#include <arpa/inet.h>
#include <munge.h>
#include <stdlib.h>
#include <string.h>

static void make_frame(const char *body, struct frame *frame)
{
    size_t length = strlen(body);
    uint32_t header = htonl((uint32_t)length);

    frame->size = WIRE_HEADER + length;
    frame->bytes = xcalloc(frame->size + 1, 1);
    memcpy(frame->bytes, &header, WIRE_HEADER);
    memcpy(frame->bytes + WIRE_HEADER, body, length + 1);
}

size_t wire_length(const unsigned char header[WIRE_HEADER])
{
    uint32_t length;

    memcpy(&length, header, sizeof length);
    return ntohl(length);
}

static munge_ctx_t munge_for(const struct config *config)
{
    munge_ctx_t munge = munge_ctx_create();

    if (!munge)
        abort();
    if (config->munge_socket[0])
        munge_ctx_set(munge, MUNGE_OPT_SOCKET, config->munge_socket);
    return munge;
}

static int munge_failure(munge_ctx_t munge, munge_err_t code, struct errmsg *err)
{
    const char *detail = munge_ctx_strerror(munge);
    const char *hint = "";

    if (code == EMUNGE_CRED_EXPIRED || code == EMUNGE_CRED_REWOUND)
        hint = " (the two machines' clocks differ)";
    else if (code == EMUNGE_CRED_INVALID)
        hint = " (the two machines have different munge keys)";
    else if (code == EMUNGE_CRED_UNAUTHORIZED)
        hint = " (ServerUser is not the uid that sjouledbd runs as)";
    return errmsg_set(err, "munge: %s%s", detail ? detail : munge_strerror(code), hint);
}

int wire_seal_text(const struct config *config, const char *payload, uid_t reader,
                   struct frame *frame, struct errmsg *err)
{
    char *credential = NULL;
    int result = 0;

    if (!payload || strlen(payload) > WIRE_MOST_PAYLOAD)
        return errmsg_set(err, "the message is larger than %d bytes", WIRE_MOST_PAYLOAD);

    munge_ctx_t munge = munge_for(config);
    munge_err_t code = munge_ctx_set(munge, MUNGE_OPT_UID_RESTRICTION, reader);

    if (code == EMUNGE_SUCCESS)
        code = munge_encode(&credential, munge, payload, (int)strlen(payload));
    if (code == EMUNGE_SUCCESS && credential)
        make_frame(credential, frame);
    else
        result = munge_failure(munge, code, err);
    munge_ctx_destroy(munge);
    free(credential);
    return result;
}

int wire_seal(const struct config *config, const json_t *message, uid_t reader, struct frame *frame,
              struct errmsg *err)
{
    AUTO_FREE char *payload = json_dumps(message, JSON_PLAIN);

    return wire_seal_text(config, payload, reader, frame, err);
}

char *wire_unseal(const struct config *config, const char *credential, uid_t *sender,
                  size_t *length, struct errmsg *err)
{
    munge_ctx_t munge = munge_for(config);
    void *payload = NULL;
    int size = 0;
    munge_err_t code = munge_decode(credential, munge, &payload, &size, sender, NULL);

    /* An expired or replayed credential still yields its payload. */
    if (code != EMUNGE_SUCCESS) {
        munge_failure(munge, code, err);
        free(payload);
        payload = NULL;
    } else if (!payload) {
        payload = xcalloc(1, 1);
    }
    munge_ctx_destroy(munge);
    *length = size > 0 && size <= WIRE_MOST_PAYLOAD ? (size_t)size : 0;
    return payload;
}

json_t *wire_parse(const char *payload, size_t length, struct errmsg *err)
{
    json_auto_t *message = json_loadb(payload, length, 0, NULL);

    if (json_is_object(message))
        return json_incref(message);
    return errmsg_null(err, "the message is not a JSON object of at most %d bytes and %d levels",
                       WIRE_MOST_PAYLOAD, JSON_PARSER_MAX_DEPTH);
}

json_t *wire_open(const struct config *config, const char *credential, uid_t *sender,
                  struct errmsg *err)
{
    size_t length;
    AUTO_FREE char *payload = wire_unseal(config, credential, sender, &length, err);

    return payload ? wire_parse(payload, length, err) : NULL;
}

void wire_notice(const char *text, struct frame *frame)
{
    struct errmsg body;

    errmsg_set(&body, WIRE_NOTICE "%s", text);
    make_frame(body.text, frame);
}

void wire_acknowledgement(struct frame *frame)
{
    make_frame("", frame);
}
