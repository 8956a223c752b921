/* control.c - the socket by which jobs load the node and tests break its sensors */
#include "sim.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { MOST_CLIENTS = 64 };

static struct client {
    devices gpus;
    double busy;
    bool is_hidden;
    double cores;
    struct work work;
    char answer[96]; /* not yet sent */
} clients[MOST_CLIENTS];

/* The listener is first, and has no client. After the last comes the watcher of cpufreq. */
static struct pollfd sockets[MOST_CLIENTS + 1];
static nfds_t count;

void control_listen(void)
{
    const struct sockaddr_un address = {AF_UNIX, CONTROL_SOCKET};
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    unlink(CONTROL_SOCKET);
    /* Any user's job may load the node. */
    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof address) < 0 ||
        chmod(CONTROL_SOCKET, 0666) < 0 || listen(fd, MOST_CLIENTS) < 0)
        die(CONTROL_SOCKET);
    sockets[count++] = (struct pollfd){.fd = fd, .events = POLLIN};
}

void control_wait(int64_t deadline)
{
    int64_t left = deadline - now_us(CLOCK_MONOTONIC);
    struct timespec timeout = {0};

    if (left > 0)
        timeout = (struct timespec){left / 1000000, left % 1000000 * 1000};
    sockets[0].events = count < MOST_CLIENTS ? POLLIN : 0;
    sockets[count] = (struct pollfd){.fd = cpufreq_watcher(), .events = POLLIN};
    ppoll(sockets, count + 1, &timeout, NULL);
}

static const char *take_load(struct client *client, char *words)
{
    unsigned long wanted = strtoul(words, &words, 10);
    struct client asked = {0};

    asked.busy = strtod(words, &words);
    asked.cores = strtod(words, &words);
    for (int i = 0; i < node.device_count; i++) {
        int gres = node.devices[i].gres;

        if (gres >= 0 && wanted >> gres & 1) {
            asked.gpus |= 1U << i;
            wanted ^= 1UL << gres;
        }
    }
    if (wanted)
        return "the node has no such GPU";
    if (!(asked.busy >= 0 && asked.busy <= 1 && asked.cores >= 0 && asked.cores <= 1024))
        return "--busy goes from 0 to 1, and --cores from 0 to 1024";
    for (int i = 0; strstr(words, "lock") && i < node.device_count; i++) {
        if (asked.gpus >> i & 1) {
            node.devices[i].has_locked_clocks = true;
            node.devices[i].locks_memory = strstr(words, "memory") != NULL;
        }
    }
    asked.is_hidden = strstr(words, "hidden") != NULL;
    *client = asked;
    return CONTROL_DONE;
}

static const char *take_work(struct client *client, char *words, int64_t now)
{
    struct work work = {.cpus = strtoull(words, &words, 10), .heard_at = now};

    if (!node.cpu_count)
        return "this profile's CPUs have no clocks";
    work.cpus &= UINT64_MAX >> (MOST_CPUS - node.cpu_count);
    work.memory = strtod(words, NULL);
    if (!work.cpus)
        return "the node has none of this process's CPUs";
    if (!(work.memory >= 0 && work.memory <= 1))
        return "--memory goes from 0 to 1";
    client->work = work;
    return CONTROL_DONE;
}

static bool take_fault(const char *pattern, const char *kind, int64_t now)
{
    if (strcmp(pattern, "cpufreq") == 0)
        return cpufreq_break(kind);
    return strcmp(pattern, "pmu") == 0 ? counters_break(kind) : sensors_break(pattern, kind, now);
}

static void take_request(struct client *client, char *request, int64_t now)
{
    const char *answer = "no such sensor or fault";
    char pattern[32];
    char kind[32];

    if (strcmp(request, "progress") == 0 && client->work.cpus) {
        work_report(&client->work, client->answer, sizeof client->answer);
        return;
    }
    if (strncmp(request, "load ", strlen("load ")) == 0)
        answer = take_load(client, request + strlen("load "));
    else if (strncmp(request, "work ", strlen("work ")) == 0)
        answer = take_work(client, request + strlen("work "), now);
    else if (sscanf(request, "fault %31s %31s", pattern, kind) == 2 &&
             take_fault(pattern, kind, now))
        answer = CONTROL_DONE;
    snprintf(client->answer, sizeof client->answer, "%s", answer);
}

void control_add_up(void)
{
    node.extra_cores = 0;
    for (nfds_t i = 1; i < count; i++)
        node.extra_cores += clients[i].cores + cores_run(&clients[i].work);
    for (int device = 0; device < node.device_count; device++) {
        double busy = 0;

        for (nfds_t i = 1; i < count; i++)
            busy += clients[i].gpus >> device & 1 ? clients[i].busy : 0;
        node.devices[device].busy = busy < 1 ? busy : 1;
        node.devices[device].has_context = false;
        node.devices[device].hides_work = false;
        for (nfds_t i = 1; i < count; i++) {
            if (clients[i].gpus >> device & 1) {
                node.devices[device].has_context |= clients[i].busy == 0;
                node.devices[device].hides_work |= clients[i].is_hidden;
            }
        }
    }
}

void control_take(int64_t now)
{
    for (nfds_t i = count; i-- > 1;) {
        char request[128] = "";

        if (!sockets[i].revents)
            continue;
        if (recv(sockets[i].fd, request, sizeof request - 1, MSG_DONTWAIT) > 0) {
            take_request(&clients[i], request, now);
            continue;
        }
        close(sockets[i].fd);
        sockets[i] = sockets[--count];
        clients[i] = clients[count];
    }

    int fd = sockets[0].revents ? accept4(sockets[0].fd, NULL, NULL, SOCK_CLOEXEC) : -1;

    if (fd >= 0) {
        clients[count] = (struct client){0};
        sockets[count++] = (struct pollfd){.fd = fd, .events = POLLIN};
    }
}

void control_confirm(void)
{
    for (nfds_t i = 1; i < count; i++) {
        if (clients[i].answer[0])
            send(sockets[i].fd, clients[i].answer, strlen(clients[i].answer),
                 MSG_DONTWAIT | MSG_NOSIGNAL);
        clients[i].answer[0] = '\0';
    }
}

unsigned control_users(devices gpus, uint32_t *pids, double *busy, unsigned room)
{
    unsigned found = 0;

    for (nfds_t i = 1; i < count && found < room; i++) {
        struct ucred peer;
        socklen_t size = sizeof peer;

        if (!(clients[i].gpus & gpus) ||
            getsockopt(sockets[i].fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
            continue;
        if (busy)
            busy[found] = clients[i].is_hidden ? 0 : clients[i].busy;
        pids[found++] = (uint32_t)peer.pid;
    }
    return found;
}
