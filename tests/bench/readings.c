/* readings.c - live readings as a fleet of busy nodes sends them:
 *   bench-readings NODES SECONDS GAP_S PID...
 * Each node sends one every GAP_S, with its job and four GPUs. Prints the CPU seconds that the
 * processes used in that time. The nodes seal their messages beforehand, so that
 * munged's time is only that of the server's side. */
#include "common/clock.h"
#include "common/protocol/wire.h"
#include "common/slurm/site.h"
#include "common/util.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static struct config config;
static struct errmsg err;

static _Noreturn void die(const char *why)
{
    fprintf(stderr, "bench-readings: %s\n", why);
    exit(EXIT_FAILURE);
}

static struct frame seal(int node, int64_t at_us, uid_t reader)
{
    json_t *gpus = json_array();
    double watts = 2000 + (double)(random_id() % 9000) / 10;
    struct frame frame;
    char name[16];

    for (int i = 0; i < 4; i++)
        jappend_pack(gpus, "[iffs]", i, (double)(random_id() % 7000) / 10, 97.5, "measured");
    format_into(name, sizeof name, "node%05d", node);

    json_auto_t *reading =
        json_pack("{ss ss sI si si sf ss ss so s[{sI sf ss ss sO ss ss}]}", "cluster", "sandbox",
                  "node", name, "at_us", (json_int_t)at_us, "age_us", 3000000, "good_us", 10000000,
                  "power_w", watts, "source", "measured", "scope", "node", "gpus", gpus, "jobs",
                  "part", (json_int_t)((uint64_t)(node + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 1),
                  "power_w", watts, "source", "measured", "scope", "node", "gpus", gpus, "phase",
                  "solve/halo", "control", "GPUs 1410 MHz");
    AUTO_FREE char *text = json_dumps(reading, JSON_PLAIN);
    json_auto_t *request = json_pack("{ss si ss sI}", "reading", text, "version", WIRE_VERSION,
                                     "type", "live", "nonce", (json_int_t)random_id());

    if (wire_seal(&config, request, reader, &frame, &err) < 0)
        die(err.text);
    return frame;
}

/* Each node has a loopback address of its own, since the server limits each address. */
static int connect_node(int node, uint16_t port)
{
    struct sockaddr_in from = {AF_INET, 0, {htonl(0x7f010000 + (uint32_t)node)}};
    struct sockaddr_in to = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    if (fd < 0 || bind(fd, (struct sockaddr *)&from, sizeof from) < 0 ||
        connect(fd, (struct sockaddr *)&to, sizeof to) < 0)
        die("cannot connect; is the limit on open files high enough?");
    return fd;
}

/* As a node does, it keeps its connection unless the server has closed that. */
static void send_reading(const struct frame *frame, int node, uint16_t port, int *fd)
{
    if (*fd > 0 && recv(*fd, &(char){0}, 1, MSG_DONTWAIT) == 0) {
        close(*fd);
        *fd = 0;
    }
    *fd = *fd > 0 ? *fd : connect_node(node, port);
    if (write(*fd, frame->bytes, frame->size) < 0)
        die("cannot send");
}

static void await_acknowledgement(int fd)
{
    unsigned char header[WIRE_HEADER];

    if (recv(fd, header, sizeof header, MSG_WAITALL) != WIRE_HEADER || wire_length(header) != 0)
        die("a reading was not stored");
}

static double cpu_s(char **pids)
{
    double sum = 0;

    for (; *pids; pids++) {
        struct timespec used;
        clockid_t clock;

        if (clock_getcpuclockid((pid_t)strtol(*pids, NULL, 10), &clock) != 0 ||
            clock_gettime(clock, &used) < 0)
            die("a process has gone");
        sum += (double)used.tv_sec + (double)used.tv_nsec / 1e9;
    }
    return sum;
}

int main(int argc, char **argv)
{
    int nodes = argc > 4 ? (int)strtol(argv[1], NULL, 10) : 0;

    if (nodes < 1 || nodes > 65000)
        die("usage: bench-readings NODES SECONDS GAP_S PID...");

    int64_t pause = strtol(argv[3], NULL, 10) * SECOND / nodes;
    int count = (int)(strtol(argv[2], NULL, 10) * SECOND / pause);
    int unanswered = (int)(SECOND / pause);
    struct frame *frames = xcalloc((size_t)count, sizeof *frames);
    int *fds = xcalloc((size_t)nodes, sizeof *fds);
    struct address address;
    uid_t reader;

    if (config_load(&config, NULL, NULL, &err) < 0 ||
        user_lookup(config.server_user, &reader, &err) < 0)
        die(err.text);
    raise_file_limit();
    address_parse(config.server, &address);
    /* The server takes a time that lies ahead for its own, less the age. */
    for (int i = 0; i < count; i++)
        frames[i] = seal(i % nodes, wall_us() + HOUR, reader);

    double before = cpu_s(argv + 4);
    int64_t start = mono_us();

    for (int i = 0; i < count + unanswered; i++) {
        if (i < count && mono_us() < start + i * pause)
            sleep_us(MAX(start + i * pause - mono_us(), 0));
        if (i < count)
            send_reading(&frames[i], i % nodes, (uint16_t)strtol(address.port, NULL, 10),
                         &fds[i % nodes]);
        if (i >= unanswered)
            await_acknowledgement(fds[(i - unanswered) % nodes]);
    }
    fprintf(stderr, "  %d readings took %.1f s\n", count, (double)(mono_us() - start) / SECOND);
    printf("%.3f\n", cpu_s(argv + 4) - before);
    for (int i = 0; i < count; i++)
        free(frames[i].bytes);
    free(frames);
    free(fds);
    return EXIT_SUCCESS;
}
