#include "accounting/collector/uplink.h"

#include "accounting/collector/delivery.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/protocol/client.h"
#include "common/util.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define FIRST_PAUSE (200 * MILLISECOND)
#define LONGEST_PAUSE (10 * SECOND)
/* The fleet's idle floors change as more GPUs learn theirs. */
#define GREET_PERIOD (6 * HOUR)

enum { WEIGHT_PER_TRIM = 32 };

struct uplink {
    struct config config;
    struct delivery delivery;
    struct queue *wakes;
    struct queue *greetings;
    int64_t greet_at;
    atomic_bool hurry;

    pthread_mutex_t lock;
    struct errmsg fault;
    char cluster[CONFIG_NAME];
    char node[CONFIG_NAME];
    bool is_renamed; /* since the last greeting */
};

static int greet_if_due(struct uplink *uplink, struct errmsg *err)
{
    json_t *request = json_object();

    pthread_mutex_lock(&uplink->lock);
    jset_text(request, "cluster", uplink->cluster);
    jset_text(request, "node", uplink->node);
    uplink->greet_at = uplink->is_renamed ? 0 : uplink->greet_at;
    uplink->is_renamed = false;
    pthread_mutex_unlock(&uplink->lock);
    if (mono_us() < uplink->greet_at) {
        json_decref(request);
        return 0;
    }

    json_t *reply = ask_server(&uplink->config, "hello", request, REPLY_TIMEOUT, err);

    if (!reply)
        return -1;
    queue_push(uplink->greetings, reply);
    uplink->greet_at = mono_us() + GREET_PERIOD;
    return 0;
}

/* The jitter keeps a cluster's nodes from coming back to a restarted server all at once. */
static void pause_for(struct uplink *uplink, int64_t pause)
{
    int64_t until = mono_us() + pause / 2 + random_id() % (pause / 2);
    struct errmsg ignored; /* the next attempt meets it again */

    while (!atomic_exchange(&uplink->hurry, false) && mono_us() < until) {
        if (queue_pop(uplink->wakes, until - mono_us()))
            spool_sync(uplink->delivery.spool, 0, &ignored);
    }
}

/* What a backlog or many jobs have freed would stay resident. A little is soon needed again. */
static void rest(struct uplink *uplink)
{
    if (uplink->delivery.weight >= WEIGHT_PER_TRIM) {
        malloc_trim(0);
        uplink->delivery.weight = 0;
    }
    queue_pop(uplink->wakes, NEVER);
}

static void *run(void *argument)
{
    struct uplink *uplink = argument;
    int64_t pause = FIRST_PAUSE;
    bool failing = false;

    archive_open(&uplink->delivery.archive, &uplink->config);
    for (;;) {
        struct errmsg err = {""};
        bool failed = greet_if_due(uplink, &err) < 0 || delivery_run(&uplink->delivery, &err) < 0;

        log_fault(&failing, "sending records", failed ? err.text : NULL);
        pthread_mutex_lock(&uplink->lock);
        uplink->fault = failed ? err : (struct errmsg){""};
        pthread_mutex_unlock(&uplink->lock);
        if (failed) {
            spool_limit_log(uplink->delivery.spool);
            archive_leave_room(&uplink->delivery.archive);
            pause_for(uplink, pause);
        } else {
            rest(uplink);
        }
        pause = failed ? MIN(2 * pause, LONGEST_PAUSE) : FIRST_PAUSE;
    }
    return NULL;
}

struct uplink *uplink_start(const struct config *config, const char *cluster,
                            struct queue *greetings, struct errmsg *err)
{
    struct spool *spool = spool_open(config->spool_dir, false, err);

    if (!spool)
        return NULL;

    struct uplink *uplink = xcalloc(1, sizeof *uplink);

    uplink->config = *config;
    uplink->delivery = (struct delivery){.config = &uplink->config, .spool = spool};
    uplink->wakes = queue_create();
    uplink->greetings = greetings;
    pthread_mutex_init(&uplink->lock, NULL);
    uplink_rename(uplink, cluster, config->node);
    thread_start(run, uplink);
    return uplink;
}

void uplink_rename(struct uplink *uplink, const char *cluster, const char *node)
{
    pthread_mutex_lock(&uplink->lock);
    format_into(uplink->cluster, sizeof uplink->cluster, "%s", cluster);
    format_into(uplink->node, sizeof uplink->node, "%s", node);
    uplink->is_renamed = true;
    pthread_mutex_unlock(&uplink->lock);
}

void uplink_wake(struct uplink *uplink, bool hurry)
{
    if (hurry)
        atomic_store(&uplink->hurry, true);
    if (queue_length(uplink->wakes) == 0)
        queue_push(uplink->wakes, uplink);
}

struct errmsg uplink_fault(struct uplink *uplink)
{
    pthread_mutex_lock(&uplink->lock);

    struct errmsg fault = uplink->fault;

    pthread_mutex_unlock(&uplink->lock);
    return fault;
}
