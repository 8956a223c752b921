/* slurm_query.c - ask slurmctld about one job or one node and print the answer as JSON, or have it
 * drain a node, or warn or cancel a job.
 * A program of its own, because libslurm exits on errors and is tied to one Slurm release. */
#include "common/json.h"

#include "common/json.h"
#include "common/parse.h"
#include "common/slurm/sluid.h"
#include "common/util.h"

#include <errno.h>
#include <pwd.h>
#include <signal.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <stdlib.h>
#include <string.h>

/* A job's details grow with its nodes, and each of them would ask. */
enum { LONGEST_TEXT = 256, MOST_DETAILED_NODES = 256 };
enum { LONGEST_FACT = 1024, LONGEST_NODE_LIST = 8192, SHORT_NODE_LIST = 512 };

static void put_text(json_t *out, const char *key, const char *text, size_t most)
{
    char cut[LONGEST_FACT + 1];

    if (text && text[0]) {
        format_into(cut, most + 1, "%s", text);
        jset_text(out, key, cut);
    }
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
    char list[LONGEST_FACT] = "";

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
    put_text(facts, "gpus", list, LONGEST_FACT);
}

/* What a prolog would be told of the job: an object of strings, under the keys of a start event.
 * GPUs are there if the record has details. */
static json_t *job_facts(const slurm_job_info_t *job, uint32_t node_index)
{
    const struct passwd *user = job->user_name ? NULL : getpwuid(job->user_id);
    json_t *facts = json_object();

    put_number(facts, "restart", job->restart_cnt);
    if (job->het_job_id)
        put_number(facts, "het_job_id", job->het_job_id);
    if (job->time_limit < NO_VAL)
        put_number(facts, "deadline_s", job->end_time);
    put_text(facts, "user_name", user ? user->pw_name : job->user_name, LONGEST_FACT);
    put_text(facts, "account", job->account, LONGEST_FACT);
    put_text(facts, "partition", job->partition, LONGEST_FACT);
    put_text(facts, "comment", job->comment, LONGEST_FACT);
    if (job->nodes && strlen(job->nodes) <= (node_index <= 1 ? LONGEST_NODE_LIST : SHORT_NODE_LIST))
        jset_text(facts, "nodelist", job->nodes);
    if (node_index < job->gres_detail_cnt)
        put_gpus(facts, job->gres_detail_str[node_index]);
    return facts;
}

static const char *final_state(uint32_t state)
{
    static const char *const names[JOB_END] = {
        [JOB_COMPLETE] = "COMPLETED",  [JOB_CANCELLED] = "CANCELLED", [JOB_FAILED] = "FAILED",
        [JOB_TIMEOUT] = "TIMEOUT",     [JOB_NODE_FAIL] = "NODE_FAIL", [JOB_PREEMPTED] = "PREEMPTED",
        [JOB_BOOT_FAIL] = "BOOT_FAIL", [JOB_DEADLINE] = "DEADLINE",   [JOB_OOM] = "OUT_OF_MEMORY",
    };

    state &= JOB_STATE_BASE;
    return state < JOB_END ? names[state] : NULL;
}

/* Before 25.11 only slurmdbd is told a job's SLUID. */
static uint64_t sluid_of(const slurm_job_info_t *job)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    return job->step_id.sluid;
#else
    (void)job;
    return 0;
#endif
}

/* A resize overwrites the request, and a requeued job keeps the time of an earlier run's. */
static void describe_size(const slurm_job_info_t *job, json_t *out)
{
    const char *tres = job->tres_req_str;
    uint64_t cpus;

    if (job->resize_time >= job->start_time && job->resize_time)
        jset_int(out, "resize_s", job->resize_time);
    if (job->resize_time || !tres || strncmp(tres, "cpu=", strlen("cpu=")) != 0)
        return;
    tres += strlen("cpu=");
    if (scan_u64(&tres, &cpus) && cpus <= INT32_MAX && (!*tres || *tres == ','))
        jset_int(out, "req_cpus", (int64_t)cpus);
}

/* Adds up one resource in a list such as "gpu:a100:2(S:0,1),gpu:1,shard:8". */
static int64_t count_gres(const char *gres, const char *name)
{
    int64_t total = 0;

    while (gres && *gres) {
        size_t length = strcspn(gres, "(,");
        const char *colon = memrchr(gres, ':', length);
        const char *digits = colon ? colon + 1 : "";
        uint64_t count;

        if (strncmp(gres, name, strlen(name)) == 0 &&
            (length == strlen(name) || gres[strlen(name)] == ':'))
            total += scan_u64(&digits, &count) && digits == gres + length ? (int64_t)count : 1;
        gres += length;
        if (*gres == '(')
            gres += strcspn(gres, ")");
        gres += strspn(gres, "),");
    }
    return total;
}

/* Adds up the GPUs of a request such as "cpu=2,gres/gpu:a100=2" or "gres:gpu:1". */
static int64_t count_asked(const char *tres)
{
    char item[LONGEST_TEXT];
    int64_t total = 0;

    while (tres && list_next(&tres, item, sizeof item)) {
        char *equals = strchr(item, '=');

        if (equals)
            *equals = ':';
        total += count_gres(item + (strncmp(item, "gres", 4) == 0 && item[4] ? 5 : 0), "gpu");
    }
    return total;
}

/* A job that gets whole nodes also gets the GPUs that it did not ask for. */
static void describe_gpu_request(const slurm_job_info_t *job, json_t *out)
{
    int64_t nodes = MAX(job->num_nodes, 1U);
    int64_t asked = MAX(count_asked(job->tres_per_job), count_asked(job->tres_per_node) * nodes);

    asked = MAX(asked, count_asked(job->tres_per_task) * MAX((int64_t)job->num_tasks, nodes));
    /* How many GPUs these two stand for depends on the nodes and on the tasks. */
    if (count_asked(job->tres_per_socket) > 0 ||
        (asked == 0 && job->ntasks_per_tres > 0 && job->ntasks_per_tres < NO_VAL16))
        return;
    if (count_gres(job->gres_total, "gpu") > asked)
        jset_int(out, "asked_gpus", (asked + nodes - 1) / nodes);
}

static void describe_run(const slurm_job_info_t *job, json_t *out)
{
    const char *state = final_state(job->job_state);
    int64_t gpu_parts = count_gres(job->gres_total, "shard") + count_gres(job->gres_total, "mps");
    char sluid[SLUID_LENGTH + 1];

    if (sluid_of(job))
        jset_text(out, "sluid", show_sluid(sluid, sluid_of(job)));
    describe_size(job, out);
    if (gpu_parts > 0)
        jset_int(out, "gpu_parts", gpu_parts / MAX(job->num_nodes, 1U));
    else
        describe_gpu_request(job, out);
    jset_int(out, "submit_s", job->submit_time);
    jset_int(out, "start_s", job->start_time);
    if (job->eligible_time)
        jset_int(out, "eligible_s", job->eligible_time);
    jset_int(out, "limit_min", job->time_limit < NO_VAL ? (int64_t)job->time_limit : -1);
    /* This count falls while a job completes, so the server keeps the highest. */
    jset_int(out, "ncpus", job->num_cpus);
    if (!state && job->time_limit < NO_VAL)
        jset_int(out, "deadline_s", job->end_time);
    if (!state)
        return;
    jset_text(out, "state", state);
    jset_int(out, "end_s", job->end_time);
    jset_int(out, "elapsed_s",
             job->suspend_time ? job->pre_sus_time + job->end_time - job->suspend_time
                               : job->end_time - job->start_time);
    if (job->exit_code < NO_VAL)
        jset_int(out, "status", job->exit_code);
}

static void describe_job(const slurm_job_info_t *job, uint64_t restart, json_t *out)
{
    jset_int(out, "uid", job->user_id);
    put_text(out, "name", job->name, LONGEST_TEXT);
    put_text(out, "qos", job->qos, LONGEST_TEXT);
    jset_text(out, "comment", ""); /* it may have been taken away */
    put_text(out, "comment", job->comment, LONGEST_FACT);
    if (job->array_job_id && job->array_task_id != NO_VAL) {
        jset_int(out, "array_job_id", job->array_job_id);
        jset_int(out, "array_task_id", job->array_task_id);
    }
    if (job->het_job_id) {
        jset_int(out, "het_job_id", job->het_job_id);
        jset_int(out, "het_job_offset", job->het_job_offset);
    }
    /* The record then describes the next run. */
    if (job->restart_cnt > restart || (job->job_state & JOB_STATE_BASE) == JOB_PENDING)
        jset_text(out, "state", "REQUEUED");
    else
        describe_run(job, out);
}

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
static slurm_step_id_t job_named(uint32_t job_id)
{
    slurm_step_id_t id = SLURM_STEP_ID_INITIALIZER;

    id.job_id = job_id;
    return id;
}
#else
static uint32_t job_named(uint32_t job_id)
{
    return job_id;
}
#endif

/* Returns NULL with errno set. The record lasts until the program ends. */
static const slurm_job_info_t *load_job(uint32_t job_id, uint16_t show)
{
    static job_info_msg_t *answer;

    if (slurm_load_job(&answer, job_named(job_id), show) != SLURM_SUCCESS)
        return NULL;
    /* The id of an array or of a heterogeneous job also brings its other members. */
    for (uint32_t i = 0; i < answer->record_count; i++) {
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
        uint32_t found = answer->job_array[i].step_id.job_id;
#else
        uint32_t found = answer->job_array[i].job_id;
#endif
        if (found == job_id)
            return &answer->job_array[i];
    }
    errno = ESLURM_INVALID_JOB_ID;
    return NULL;
}

/* With no restart count, the run is the present one, and the answer has its facts too. */
static int query_job(uint32_t job_id, const uint64_t *restart, json_t *out)
{
    const slurm_job_info_t *job = load_job(job_id, SHOW_ALL);

    if (!job && errno != ESLURM_INVALID_JOB_ID)
        return -1;
    jset_bool(out, "found", job);
    if (job)
        describe_job(job, restart ? *restart : job->restart_cnt, out);
    if (job && !restart)
        json_object_set_new(out, "facts", job_facts(job, 0));
    return 0;
}

/* For the plugin, which reads no JSON: a NUL, then each key=value with a NUL, and one more. */
static int print_facts(uint32_t job_id, uint32_t node_index)
{
    const slurm_job_info_t *job = load_job(job_id, SHOW_ALL);

    if (job && job->num_nodes <= MOST_DETAILED_NODES && job->gres_total && job->gres_total[0])
        job = load_job(job_id, SHOW_ALL | SHOW_DETAIL);
    if (!job)
        return -1;

    json_auto_t *facts = job_facts(job, node_index);

    putchar('\0');
    for (EACH_MEMBER(value, facts))
        printf("%s=%s%c", KEY_OF(value), json_string_value(value), '\0');
    putchar('\0');
    return 0;
}

static int query_node(char *name, json_t *out)
{
    node_info_msg_t *answer = NULL;

    if (slurm_load_node_single(&answer, name, SHOW_ALL) != SLURM_SUCCESS)
        return -1;
    if (answer->record_count > 0 && answer->node_array[0].name) {
        const node_info_t *node = &answer->node_array[0];
        int cores = MAX(node->sockets * node->cores, 1);
        int threads = MAX(node->cpus / cores, 1);

        jset_int(out, "cores", cores);
        jset_int(out, "threads", threads);
        jset_int(out, "sockets", node->sockets);
        jset_int(out, "reserved_cores",
                 node->cpus_efctv ? MAX(node->cpus - node->cpus_efctv, 0) / threads : 0);
        jset_int(out, "gpus", count_gres(node->gres, "gpu"));
        jset_int(out, "gpu_parts", count_gres(node->gres, "shard") + count_gres(node->gres, "mps"));
        jset_int(out, "mem_mb", (int64_t)(node->real_memory - node->mem_spec_limit));
    }
    slurm_free_node_info_msg(answer);
    errno = ESLURM_INVALID_NODE_NAME;
    return json_object_size(out) ? 0 : -1;
}

static int drain(char *node, char *reason)
{
    update_node_msg_t update;

    slurm_init_update_node_msg(&update);
    update.node_names = node;
    update.node_state = NODE_STATE_DRAIN;
    update.reason = reason;
    return slurm_update_node(&update) == SLURM_SUCCESS ? 0 : -1;
}

static int warn(uint32_t job_id, char *message, bool cancel)
{
    int result = slurm_notify_job(job_named(job_id), message);

    if (cancel)
        result = slurm_kill_job(job_named(job_id), SIGKILL, 0);
    return result == SLURM_SUCCESS ? 0 : -1;
}

/* Returns -1 with errno set, or 1 for bad usage. */
static int carry_out(int argc, char **argv, json_t *out)
{
    uint64_t job_id = 0;
    uint64_t number = 0;

    if (argc == 3 && strcmp(argv[1], "node") == 0)
        return query_node(argv[2], out);
    if (argc == 4 && strcmp(argv[1], "drain") == 0)
        return drain(argv[2], argv[3]);
    if (argc == 3 && strcmp(argv[1], "job") == 0 && parse_u64(argv[2], &job_id))
        return query_job((uint32_t)job_id, NULL, out);
    if (argc != 4 || !parse_u64(argv[2], &job_id))
        return 1;
    if (list_contains("warn,cancel", argv[1]))
        return warn((uint32_t)job_id, argv[3], strcmp(argv[1], "cancel") == 0);
    if (strcmp(argv[1], "job") == 0 && parse_u64(argv[3], &number))
        return query_job((uint32_t)job_id, &number, out);
    if (strcmp(argv[1], "facts") == 0 && parse_u64(argv[3], &number))
        return print_facts((uint32_t)job_id, (uint32_t)number);
    return 1;
}

int main(int argc, char **argv)
{
    json_auto_t *out = json_object();

    slurm_init(NULL);

    int result = carry_out(argc, argv, out);

    if (result > 0) {
        fputs("usage: sjoule-slurm job ID [RESTART_COUNT] | facts ID NODE_INDEX | node NAME |\n"
              "                    drain NAME REASON | warn ID MESSAGE | cancel ID MESSAGE\n",
              stderr);
    } else if (result < 0) {
        fprintf(stderr, "%s\n", slurm_strerror(errno));
    } else {
        /* On a line of its own, since libslurm may have printed warnings. */
        putchar('\n');
        json_dumpf(out, stdout, JSON_PLAIN);
        putchar('\n');
    }
    return result > 0 ? EXIT_USAGE : result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
