/* wire.c - a frame as the server opens it, and a hook's event as the collector reads it. munge is
 * stood in for: a credential is its own payload. */
#include "tests/fuzz/fuzz.h"

#include "common/protocol/rundir.h"
#include "common/protocol/wire.h"
#include "common/util.h"

#include <munge.h>
#include <string.h>

munge_err_t munge_encode(char **cred, munge_ctx_t ctx, const void *buf, int len)
{
    (void)ctx;
    *cred = strndup(buf, (size_t)len);
    return EMUNGE_SUCCESS;
}

munge_err_t munge_decode(const char *cred, munge_ctx_t ctx, void **buf, int *len, uid_t *uid,
                         gid_t *gid) /* NOLINT(readability-non-const-parameter): munge's */
{
    (void)ctx;
    (void)gid;
    *buf = xstrdup(cred);
    *len = (int)strlen(cred);
    *uid = 0;
    return EMUNGE_SUCCESS;
}

static void read_event(const struct input *input)
{
    static struct hook_event event;
    const char *path = input_as_file(input);

    if (hook_event_load(&event, "/proc/self", "fd", strrchr(path, '/') + 1) < 0)
        return;

    const char *type = hook_event_get(&event, "type");

    REQUIRE(!type || type + strlen(type) <= event.bytes + event.length);
    hook_event_int(&event, "at", 0);
}

void fuzz_wire(const struct input *input)
{
    static struct config config;
    struct errmsg err = {""};
    struct frame frame;
    uid_t sender;
    json_t *message = wire_open(&config, input->text, &sender, &err);

    read_event(input);
    REQUIRE(message ? json_is_object(message) : err.text[0] != 0);
    if (message && wire_seal(&config, message, 0, &frame, &err) == 0) {
        json_t *again = wire_open(&config, frame.bytes + WIRE_HEADER, &sender, &err);

        REQUIRE(wire_length((unsigned char *)frame.bytes) == frame.size - WIRE_HEADER);
        REQUIRE(json_object_size(again) == json_object_size(message));
        REQUIRE(jget_int(again, "nonce") == jget_int(message, "nonce"));
        REQUIRE(jtext_is(again, "type", "store") == jtext_is(message, "type", "store"));
        json_decref(again);
        free(frame.bytes);
    }
    json_decref(message);
}
