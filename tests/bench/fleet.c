/* fleet.c - one node's records, as if from every node of a large job:
 *   bench-fleet send NODES FILE    stores them all at once, and prints the seconds that it took
 *   bench-fleet munge NODES FILE   the seconds to open the same messages and seal their replies
 * What the nodes do for themselves, sealing requests and opening replies, is not timed. */
#include "common/clock.h"
#include "common/protocol/wire.h"
#include "common/slurm/site.h"
#include "common/util.h"

#include <arpa/inet.h>
#include <munge.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { REPLY_ROOM = 2048 };

struct sender {
    struct frame request;
    int fd;
    char reply[REPLY_ROOM];
};

static struct config config;
static struct errmsg err;

static _Noreturn void die(const char *why)
{
    fprintf(stderr, "bench-fleet: %s\n", why);
    exit(EXIT_FAILURE);
}

static int64_t own_stream(int64_t stream, int node)
{
    return stream ^ (node * INT64_C(0x1e3779b97f4a7) & INT64_MAX);
}

static void make_own(json_t *record, int node, int nodes)
{
    const char *name;
    json_t *list, *item;
    size_t index;
    char node_name[16];

    format_into(node_name, sizeof node_name, "node%05d", node);
    jset_text(record, "node", node_name);
    jset_int(record, "stream", own_stream(jget_int(record, "stream"), node));
    if ((list = json_object_get(record, "after")))
        json_array_set_new(list, 0, json_integer(own_stream(jat_int(list, 0), node)));
    json_object_foreach (record, name, list) {
        json_array_foreach (list, index, item) {
            if (jhas(item, "part"))
                jset_int(item, "part",
                         (int64_t)((uint64_t)(node + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 1));
            if (jhas(item, "nnodes"))
                jset_int(item, "nnodes", nodes);
        }
    }
}

static void seal(struct sender *sender, const json_t *template, int node, int nodes, uid_t reader)
{
    json_t *records = json_deep_copy(template);
    json_t *request = json_pack("{so si ss si}", "records", records, "version", WIRE_VERSION,
                                "type", "store", "nonce", node);

    for (size_t i = 0; i < json_array_size(records); i++)
        make_own(json_array_get(records, i), node, nodes);
    if (wire_seal(&config, request, reader, &sender->request, &err) < 0)
        die(err.text);
    json_decref(request);
}

/* Each node has a loopback address of its own, since the server limits each address. */
static void send_request(struct sender *sender, int node, uint16_t port)
{
    struct sockaddr_in from = {AF_INET, 0, {htonl(0x7f010000 + (uint32_t)node)}};
    struct sockaddr_in to = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};

    sender->fd = socket(AF_INET, SOCK_STREAM, 0);
    if (sender->fd < 0 || bind(sender->fd, (struct sockaddr *)&from, sizeof from) < 0 ||
        connect(sender->fd, (struct sockaddr *)&to, sizeof to) < 0 ||
        write(sender->fd, sender->request.bytes, sender->request.size) < 0)
        die("cannot send; is the limit on open files above the number of nodes?");
}

static int64_t time_server(struct sender *senders, int nodes)
{
    struct address address;
    uid_t uid;

    address_parse(config.server, &address);

    int64_t start = mono_us();

    for (int i = 0; i < nodes; i++)
        send_request(&senders[i], i, (uint16_t)strtol(address.port, NULL, 10));
    for (int i = 0; i < nodes; i++) {
        if (recv(senders[i].fd, senders[i].reply, REPLY_ROOM - 1, MSG_WAITALL) <= WIRE_HEADER)
            die("a node got no reply");
        close(senders[i].fd);
    }

    int64_t took = mono_us() - start;

    for (int i = 0; i < nodes; i++) {
        json_t *reply = wire_open(&config, senders[i].reply + WIRE_HEADER, &uid, &err);

        if (!reply || jhas(reply, "error"))
            die(reply ? jget_text(reply, "error") : err.text);
        if (jhas(reply, "behind"))
            die("the server lacks a record before those that were sent");
        json_decref(reply);
    }
    return took;
}

static int64_t time_munge(const struct sender *senders, int nodes)
{
    static const char reply[] = "{\"type\":\"reply\",\"nonce\":1234567890123456789}";
    munge_ctx_t munge = munge_ctx_create();
    int64_t start = mono_us();

    munge_ctx_set(munge, MUNGE_OPT_SOCKET, config.munge_socket);
    for (int i = 0; i < nodes; i++) {
        void *payload = NULL;
        char *credential = NULL;
        int length;

        if (munge_decode(senders[i].request.bytes + WIRE_HEADER, munge, &payload, &length, NULL,
                         NULL) ||
            munge_encode(&credential, munge, reply, sizeof reply - 1))
            die(munge_ctx_strerror(munge));
        free(payload);
        free(credential);
    }
    munge_ctx_destroy(munge);
    return mono_us() - start;
}

int main(int argc, char **argv)
{
    json_t *template = argc == 4 ? json_load_file(argv[3], 0, NULL) : NULL;
    int nodes = template ? (int)strtol(argv[2], NULL, 10) : 0;
    uid_t reader = geteuid();

    if (nodes < 1 || nodes > 65000)
        die("usage: bench-fleet send|munge NODES FILE");

    bool sends = strcmp(argv[1], "send") == 0;
    struct sender *senders = xcalloc((size_t)nodes, sizeof *senders);

    if (config_load(&config, NULL, NULL, &err) < 0 ||
        (sends && user_lookup(config.server_user, &reader, &err) < 0))
        die(err.text);
    raise_file_limit();
    for (int i = 0; i < nodes; i++)
        seal(&senders[i], template, i, nodes, reader);
    printf("%.3f\n",
           (double)(sends ? time_server(senders, nodes) : time_munge(senders, nodes)) / SECOND);
    for (int i = 0; i < nodes; i++)
        free(senders[i].request.bytes);
    free(senders);
    json_decref(template);
    return EXIT_SUCCESS;
}
