#include "accounting/collector/slurm_client.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/slurm/helper.h"
#include "common/spawn.h"
#include "common/util.h"

#include <inttypes.h>
#include <string.h>

#define ASK_TIMEOUT (30 * SECOND)

struct slurm_client {
    struct queue *questions;
    struct queue *news;
};

static json_t *ask(const json_t *question, struct errmsg *err)
{
    const char *node = jget_text(question, "node");
    char output[32768];
    char job_id[24];
    char restart[24];

    format_into(job_id, sizeof job_id, "%" PRId64, jget_int(question, "job_id"));
    format_into(restart, sizeof restart, "%" PRId64, jget_int(question, "restart"));

    const char *const of_node[] = {slurm_helper_path(), "node", node, NULL};
    const char *const of_job[] = {slurm_helper_path(), "job", job_id,
                                  jget_bool(question, "wants_facts") ? NULL : restart, NULL};

    if (spawn_capture(node ? of_node : of_job, ASK_TIMEOUT, output, sizeof output, err) < 0)
        return NULL;

    const char *line = strstr(output, "\n{");

    errmsg_set(err, "%s printed no answer", slurm_helper_path());
    return line ? json_loads(line, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
}

static void *run(void *argument)
{
    struct slurm_client *slurm_client = argument;
    bool failing = false;

    for (;;) {
        json_t *question = queue_pop(slurm_client->questions, NEVER);
        struct errmsg err;
        json_t *answer = ask(question, &err);

        log_fault(&failing, "asking slurmctld", answer ? NULL : err.text);
        if (answer)
            json_object_set_new(question, "answer", answer);
        queue_push(slurm_client->news, question);
    }
    return NULL;
}

struct slurm_client *slurm_client_start(struct queue *news)
{
    struct slurm_client *slurm_client = xcalloc(1, sizeof *slurm_client);

    slurm_client->questions = queue_create();
    slurm_client->news = news;
    thread_start(run, slurm_client);
    return slurm_client;
}

void slurm_client_ask(struct slurm_client *slurm_client, json_t *question)
{
    queue_push(slurm_client->questions, question);
}
