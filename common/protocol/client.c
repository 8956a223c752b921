#include "common/protocol/client.h"

#include "common/clock.h"
#include "common/parse.h"
#include "common/protocol/rundir.h"
#include "common/protocol/wire.h"
#include "common/slurm/site.h"
#include "common/text.h"
#include "common/util.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define CONNECT_TIMEOUT (5 * SECOND)
#define LOOKUP_GOOD_FOR (5 * MINUTE)

/* What this thread's last call has looked up, unless that call failed. Every node calls every few
 * seconds, and each lookup can be a question to DNS or LDAP. */
static _Thread_local struct {
    int64_t until;
    char user[CONFIG_NAME];
    uid_t uid;
    struct address address;
    struct sockaddr_storage target;
    socklen_t target_size;
    bool is_connected; /* the server at that address has acknowledged news on `fd` */
    int fd;
} known;

/* Returns the connection that was kept, or -1. One to another server is closed. */
static int take_connection(const struct address *address)
{
    bool was_connected = known.is_connected;

    known.is_connected = false;
    if (was_connected && !(address && memcmp(address, &known.address, sizeof *address) == 0))
        close(known.fd);
    else if (was_connected)
        return known.fd;
    return -1;
}

static int send_all(int fd, const char *bytes, size_t size, int64_t deadline)
{
    while (size > 0) {
        ssize_t sent = send(fd, bytes, size, MSG_NOSIGNAL);

        if (sent >= 0) {
            bytes += sent;
            size -= (size_t)sent;
        } else if ((errno != EAGAIN && errno != EINTR) || wait_for_fd(fd, POLLOUT, deadline) < 0) {
            return -1;
        }
    }
    return 0;
}

/* Reads until `size` bytes have come or the peer closes. Returns their number, or -1. */
static ssize_t receive(int fd, void *bytes, size_t size, int64_t deadline)
{
    size_t length = 0;

    while (length < size) {
        ssize_t got = recv(fd, (char *)bytes + length, size - length, 0);

        if (got == 0)
            break;
        if (got > 0)
            length += (size_t)got;
        else if ((errno != EAGAIN && errno != EINTR) || wait_for_fd(fd, POLLIN, deadline) < 0)
            return -1;
    }
    return (ssize_t)length;
}

static int connect_one(const struct sockaddr *target, socklen_t target_size, int64_t deadline)
{
    int fd = socket(target->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int failure = 0;
    socklen_t size = sizeof failure;

    if (fd < 0)
        return -1;
    if ((connect(fd, target, target_size) < 0 && errno != EINPROGRESS) ||
        wait_for_fd(fd, POLLOUT, MIN(deadline, mono_us() + CONNECT_TIMEOUT)) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &size) < 0)
        failure = errno;
    if (!failure)
        return fd;
    close(fd);
    errno = failure;
    return -1;
}

static int connect_to(const struct address *address, int64_t deadline, struct errmsg *err)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    bool is_known = known.target_size > 0 && strcmp(address->host, known.address.host) == 0 &&
                    strcmp(address->port, known.address.port) == 0;
    int fd = -1;

    if (is_known) {
        fd = connect_one((struct sockaddr *)&known.target, known.target_size, deadline);
        return fd < 0 ? errmsg_set(err, "%s", strerror(errno)) : fd;
    }

    int code = getaddrinfo(address->host, address->port, &hints, &found);

    if (code != 0)
        return errmsg_set(err, "%s", gai_strerror(code));
    for (const struct addrinfo *target = found; target && fd < 0; target = target->ai_next) {
        fd = connect_one(target->ai_addr, target->ai_addrlen, deadline);
        known.address = *address;
        known.target_size = target->ai_addrlen;
        memcpy(&known.target, target->ai_addr, target->ai_addrlen);
    }
    if (fd < 0)
        errmsg_set(err, "%s", strerror(errno));
    freeaddrinfo(found);
    return fd;
}

/* Sends `request` unless that is NULL. Returns the body of the next frame, or NULL. */
static char *exchange(int fd, const struct frame *request, int64_t deadline, struct errmsg *err)
{
    unsigned char header[WIRE_HEADER];

    errno = 0;
    if ((!request || send_all(fd, request->bytes, request->size, deadline) == 0) &&
        receive(fd, header, sizeof header, deadline) == sizeof header) {
        size_t length = wire_length(header);

        if (length > WIRE_MOST_FRAME)
            return errmsg_null(err, "what answers there is not sjouledbd");

        char *body = xcalloc(length + 1, 1);

        if (receive(fd, body, length, deadline) == (ssize_t)length)
            return body;
        free(body);
    }
    return errmsg_null(err, "no answer: %s",
                       errno && errno != EAGAIN ? strerror(errno) : "the connection was closed");
}

static json_t *unless_refusal(json_t *reply, struct errmsg *err)
{
    if (!jget_text(reply, "error"))
        return reply;
    errmsg_set(err, "%s", jget_text(reply, "error"));
    json_decref(reply);
    return NULL;
}

/* Any user can mint a credential, and our own request, echoed, would decode as ours. */
static json_t *open_reply(const struct config *config, const char *body, const json_t *request,
                          uid_t server_uid, struct errmsg *err)
{
    uid_t sender;

    if (strncmp(body, WIRE_NOTICE, strlen(WIRE_NOTICE)) == 0)
        return errmsg_null(err, "it refused the request: %s", body + strlen(WIRE_NOTICE));

    json_auto_t *reply = wire_open(config, body, &sender, err);

    if (!reply)
        return NULL;
    if (sender != server_uid)
        return errmsg_null(err, "the reply came from uid %u, not from ServerUser",
                           (unsigned)sender);
    if (!jtext_is(reply, "type", "reply") || jget_int(reply, "nonce") != jget_int(request, "nonce"))
        return errmsg_null(err, "the reply is not the answer to this request");
    return unless_refusal(json_incref(reply), err);
}

/* Nothing rests on an acknowledgement, so it is an empty frame, which costs munge no work. */
static json_t *open_acknowledgement(const struct config *config, const char *body,
                                    const json_t *request, uid_t server_uid, struct errmsg *err)
{
    return body[0] ? open_reply(config, body, request, server_uid, err) : json_object();
}

/* Steals the first message of a reply. Returns the last with the rows of all, or NULL. */
static json_t *join_parts(const struct config *config, int fd, json_t *reply, const json_t *request,
                          uid_t server_uid, int64_t deadline, struct errmsg *err)
{
    json_auto_t *rows = json_array();
    int part = 0;

    while (jget_bool(reply, "continues") && jget_int(reply, "part") == part &&
           part < WIRE_MOST_PARTS) {
        AUTO_FREE char *body = exchange(fd, NULL, deadline, err);

        json_array_extend(rows, json_object_get(reply, "rows"));
        json_decref(reply);
        reply = body ? open_reply(config, body, request, server_uid, err) : NULL;
        part++;
    }
    if (reply && (jget_int(reply, "part") != part || jget_bool(reply, "continues"))) {
        json_decref(reply);
        return errmsg_null(err, "the messages of the reply are out of order");
    }
    if (reply && part > 0) {
        json_array_extend(rows, json_object_get(reply, "rows"));
        json_object_set(reply, "rows", rows);
    }
    return reply;
}

typedef json_t *reply_opener(const struct config *, const char *, const json_t *, uid_t,
                             struct errmsg *);

static json_t *ask_one(const struct config *config, const char *server, json_t *request,
                       uid_t server_uid, reply_opener *open_body, int64_t deadline,
                       struct errmsg *err)
{
    struct address address = {0};
    struct frame frame;

    address_parse(server, &address);
    jset_int(request, "nonce", random_id());
    if (wire_seal(config, request, server_uid, &frame, err) < 0)
        return NULL;

    bool is_news = open_body == open_acknowledgement;
    int fd = take_connection(is_news ? &address : NULL);
    AUTO_FREE char *body = fd < 0 ? NULL : exchange(fd, &frame, deadline, err);

    /* A server may close a kept connection at any time. */
    if (fd < 0 || (!body && mono_us() < deadline)) {
        if (fd >= 0)
            close(fd);
        fd = connect_to(&address, deadline, err);
        body = fd < 0 ? NULL : exchange(fd, &frame, deadline, err);
    }

    json_t *reply = body ? open_body(config, body, request, server_uid, err) : NULL;

    reply = join_parts(config, fd, reply, request, server_uid, deadline, err);
    known.is_connected = is_news && reply;
    known.fd = fd;
    if (fd >= 0 && !known.is_connected)
        close(fd);
    free(frame.bytes);
    if (!reply) {
        known.until = 0;
        errmsg_prefix(err, "sjouledbd at %s:%s", address.host, address.port);
        text_make_printable(err->text);
    }
    return reply;
}

static int find_server_user(const char *user, uid_t *uid, struct errmsg *err)
{
    if (mono_us() >= known.until || strcmp(user, known.user) != 0) {
        take_connection(NULL);
        memset(&known, 0, sizeof known);
        if (user_lookup(user, &known.uid, err) < 0)
            return -1;
        format_into(known.user, sizeof known.user, "%s", user);
        known.until = mono_us() + LOOKUP_GOOD_FOR;
    }
    *uid = known.uid;
    return 0;
}

static json_t *ask_any(const struct config *config, const char *type, json_t *request,
                       reply_opener *open_body, int64_t timeout, struct errmsg *err)
{
    /* A server that hangs would otherwise cost its whole timeout at every call. */
    static _Atomic unsigned last_good;
    unsigned first = last_good;
    char server[CONFIG_NAME];
    json_t *reply = NULL;
    uid_t server_uid;

    jset_int(request, "version", WIRE_VERSION);
    jset_text(request, "type", type);
    if (find_server_user(config->server_user, &server_uid, err) < 0) {
        errmsg_prefix(err, "ServerUser");
        json_decref(request);
        return NULL;
    }
    for (int wrapped = 0; wrapped < 2; wrapped++) {
        const char *servers = config->server;

        for (unsigned i = 0; !reply && list_next(&servers, server, sizeof server); i++) {
            if ((i < first) != wrapped)
                continue;
            reply =
                ask_one(config, server, request, server_uid, open_body, mono_us() + timeout, err);
            if (reply)
                last_good = i;
        }
    }
    json_decref(request);
    return reply;
}

json_t *ask_server(const struct config *config, const char *type, json_t *request, int64_t timeout,
                   struct errmsg *err)
{
    return ask_any(config, type, request, open_reply, timeout, err);
}

int tell_server(const struct config *config, const char *type, json_t *request, int64_t timeout,
                struct errmsg *err)
{
    json_auto_t *reply = ask_any(config, type, request, open_acknowledgement, timeout, err);

    return reply ? 0 : -1;
}

json_t *ask_collector(const struct config *config, const char *type, json_t *request,
                      int64_t timeout, struct errmsg *err)
{
    int64_t deadline = mono_us() + timeout;
    json_t *reply = NULL;
    ssize_t length = -1;

    jset_text(request, "type", type);

    AUTO_FREE char *line = json_dumps(request, JSON_PLAIN);
    AUTO_FREE char *answer = xcalloc(WIRE_MOST_PAYLOAD, 1);
    int fd = rundir_connect(config->run_dir);

    if (fd >= 0 && send_all(fd, line, strlen(line), deadline) == 0 &&
        send_all(fd, "\n", 1, deadline) == 0)
        length = receive(fd, answer, WIRE_MOST_PAYLOAD, deadline);

    int failure = length < 0 ? errno : EPROTO;

    if (length > 0)
        reply = json_loadb(answer, (size_t)length, 0, NULL);
    if (reply)
        reply = unless_refusal(reply, err);
    else
        errmsg_set(err, "sjouled does not answer on %s/socket: %s", config->run_dir,
                   strerror(failure));
    if (fd >= 0)
        close(fd);
    json_decref(request);
    errno = failure;
    return reply;
}
