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
    struct queue *answers;
};

static json_t *ask(const struct slurm_question *question, struct errmsg *err)
{
    const char *node = question->node[0] ? question->node : NULL;
    char output[32768];
    char job_id[24];
    char restart[24];

    format_into(job_id, sizeof job_id, "%" PRId64, question->job.job_id);
    format_into(restart, sizeof restart, "%" PRId64, question->job.restart);

    const char *const of_node[] = {slurm_helper_path(), "node", node, NULL};
    const char *const of_job[] = {slurm_helper_path(), "job", job_id,
                                  question->wants_facts ? NULL : restart, NULL};

    if (spawn_capture(node ? of_node : of_job, ASK_TIMEOUT, output, sizeof output, err) < 0)
        return NULL;

    const char *line = strstr(output, "\n{");

    errmsg_set(err, "%s printed no answer", slurm_helper_path());
    return line ? json_loads(line, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
}

static void *run(void *argument)
{
    struct slurm_client *client = argument;
    bool failing = false;

    for (;;) {
        struct slurm_question *question = queue_pop(client->questions, NEVER);
        struct errmsg err;

        question->answer = ask(question, &err);
        log_fault(&failing, "asking slurmctld", question->answer ? NULL : err.text);
        queue_push(client->answers, question);
    }
    return NULL;
}

struct slurm_client *slurm_client_start(struct queue *answers)
{
    struct slurm_client *client = xcalloc(1, sizeof *client);

    client->questions = queue_create();
    client->answers = answers;
    thread_start(run, client);
    return client;
}

void slurm_client_ask(struct slurm_client *client, const struct slurm_question *question)
{
    struct slurm_question *copy = xcalloc(1, sizeof *copy);

    *copy = *question;
    queue_push(client->questions, copy);
}
