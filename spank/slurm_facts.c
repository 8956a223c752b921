#include "spank/slurm_facts.h"

#include "common/util.h"

#include <pwd.h>
#include <string.h>

enum { LONGEST_TEXT = 1024, LONGEST_NODE_LIST = 8192, SHORT_NODE_LIST = 512 };

static void put_text(json_t *facts, const char *key, const char *text)
{
    char cut[LONGEST_TEXT + 1];

    format_into(cut, sizeof cut, "%s", text ? text : "");
    jset_text(facts, key, cut[0] ? cut : NULL);
}

static void put_number(json_t *facts, const char *key, long long number)
{
    char text[24];

    format_into(text, sizeof text, "%lld", number);
    jset_text(facts, key, text);
}

/* Takes a node's details, such as "gpu:a100:2(IDX:0-1),nic(CNT:1),gpu:v100:1(IDX:3)". */
static void put_gpus(json_t *facts, const char *details)
{
    char list[LONGEST_TEXT] = "";

    while (details && *details) {
        size_t length = strcspn(details, ")");
        const char *indices = memmem(details, length, "(IDX:", strlen("(IDX:"));

        if (indices && strncmp(details, "gpu:", strlen("gpu:")) == 0) {
            indices += strlen("(IDX:");
            format_append(list, sizeof list, "%s%.*s", list[0] ? "," : "",
                          (int)(details + length - indices), indices);
        }
        details += length + strspn(details + length, "),");
    }
    put_text(facts, "gpus", list);
}

json_t *job_facts(const slurm_job_info_t *job, uint32_t node_index)
{
    const struct passwd *user = job->user_name ? NULL : getpwuid(job->user_id);
    json_t *facts = json_object();

    put_number(facts, "restart", job->restart_cnt);
    if (job->het_job_id)
        put_number(facts, "het_job_id", job->het_job_id);
    if (job->time_limit < NO_VAL)
        put_number(facts, "deadline_s", job->end_time);
    put_text(facts, "user_name", user ? user->pw_name : job->user_name);
    put_text(facts, "account", job->account);
    put_text(facts, "partition", job->partition);
    put_text(facts, "comment", job->comment);
    if (job->nodes && strlen(job->nodes) <= (node_index <= 1 ? LONGEST_NODE_LIST : SHORT_NODE_LIST))
        jset_text(facts, "nodelist", job->nodes);
    if (node_index < job->gres_detail_cnt)
        put_gpus(facts, job->gres_detail_str[node_index]);
    return facts;
}
