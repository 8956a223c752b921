#include "accounting/collector/slurm_client.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/slurm/helper.h"
#include "common/spawn.h"
#include "common/util.h"

#include <inttypes.h>
#include <string.h>

#define ASK_TIMEOUT (30 * SECOND)

struct asker {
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
    struct asker *asker = argument;
    bool failing = false;

    for (;;) {
        json_t *question = queue_pop(asker->questions, NEVER);
        struct errmsg err;
        json_t *answer = ask(question, &err);

        log_fault(&failing, "asking slurmctld", answer ? NULL : err.text);
        if (answer)
            json_object_set_new(question, "answer", answer);
        queue_push(asker->news, question);
    }
    return NULL;
}

struct asker *asker_start(struct queue *news)
{
    struct asker *asker = xcalloc(1, sizeof *asker);

    asker->questions = queue_create();
    asker->news = news;
    thread_start(run, asker);
    return asker;
}

void asker_ask(struct asker *asker, json_t *question)
{
    queue_push(asker->questions, question);
}
