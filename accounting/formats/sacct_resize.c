/* sacct_resize.c - the rows of a resized job, as one job.
 *
 * When a job loses or gains nodes, or gives back memory, Slurm ends its row as RESIZING and begins
 * another. That row's Start is the resize, or the job's own start once slurmctld has updated it.
 * A row's energy is that of the steps that ended during it, each from its own start, so the rows'
 * energies add up. A step stays below the row in which it began. */
#include "accounting/formats/sacct_file.h"

#include "common/util.h"

#include <inttypes.h>

enum { KEY_SIZE = 1100 };

static const char *job_key(char key[KEY_SIZE], const json_t *row)
{
    const char *cluster = jget_text(row, "cluster");

    format_into(key, KEY_SIZE, "%" PRId64 " %" PRId64 " %s", jget_int(row, "job_id"),
                jget_int(row, "array_task_id"), cluster ? cluster : "");
    return key;
}

static bool continues(const json_t *row, const json_t *job)
{
    int64_t resized = jget_int(job, "end_s");

    return jhas(row, "start_s") && jget_int(row, "start_s") <= resized &&
           (!jhas(row, "end_s") || jget_int(row, "end_s") > resized ||
            (jget_int(row, "end_s") == resized && !sacct_lacks_last_row(row)));
}

/* Files of windows that overlap have a row twice. */
static bool has_row(const json_t *job, const json_t *row)
{
    for (EACH_ITEM(resize, json_object_get(job, "resizes_s"))) {
        if (json_integer_value(resize) == jget_int(row, "end_s"))
            return true;
    }
    return jget_int(job, "end_s") == jget_int(row, "end_s");
}

static int64_t held_node_s(const json_t *row)
{
    if (jhas(row, "node_s"))
        return jget_int(row, "node_s");
    return jget_int(row, "nnodes") * (jget_int(row, "end_s") - jget_int(row, "start_s"));
}

static void take_member(json_t *job, const json_t *row, const char *key)
{
    if (jhas(row, key))
        json_object_set(job, key, json_object_get(row, key));
    else
        json_object_del(job, key);
}

/* Of a step that is below both rows, the one that has its energy stands. */
static void join_steps(json_t *job, const json_t *row)
{
    json_t *steps = json_object_get(job, "steps");
    json_auto_t *places = json_object();
    json_t *step;
    size_t index;
    char key[32];

    json_array_extend(steps, json_object_get(row, "steps"));
    for (index = 0; (step = json_array_get(steps, index));) {
        format_into(key, sizeof key, "%" PRId64, jget_int(step, "step"));
        if (!jhas(places, key)) {
            jset_int(places, key, (int64_t)index++);
            continue;
        }

        size_t first = (size_t)jget_int(places, key);

        if (jget_number(step, "energy_j") >= jget_number(json_array_get(steps, first), "energy_j"))
            json_array_set(steps, first, step);
        json_array_remove(steps, index);
    }
}

static void join_sluids(json_t *job, const json_t *row)
{
    if (jhas(job, "sluids"))
        json_array_extend(json_object_get(job, "sluids"), json_object_get(row, "sluids"));
    else
        take_member(job, row, "sluids");
}

static void add_size(json_t *job, const json_t *row)
{
    static const char *const keys[] = {"nodelist", "ncpus", "start_s", "end_s"};
    json_t *size = json_object();

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        take_member(size, row, keys[i]);
    json_array_append_new(jlist(job, "sizes"), size);
}

/* The job keeps its first row's start and owner, and has its largest size. */
static void join(json_t *job, json_t *row)
{
    static const char *const from_last[] = {"end_s", "state", "status", "limit_min"};
    double energy_j = jget_number(job, "energy_j") + jget_number(row, "energy_j");
    int64_t repeated_s = jget_int(job, "end_s") - jget_int(row, "start_s");

    jset_int(row, "start_s", jget_int(job, "end_s"));
    jset_int(row, "elapsed_s", MAX(jget_int(row, "elapsed_s") - repeated_s, (int64_t)0));
    if (!jhas(job, "sizes"))
        add_size(job, job);
    add_size(job, row);
    json_array_append(jlist(job, "resizes_s"), json_object_get(row, "start_s"));
    if (jhas(row, "end_s")) {
        jset_int(job, "node_s", held_node_s(job) + held_node_s(row));
        jset_int(job, "elapsed_s", jget_int(job, "elapsed_s") + jget_int(row, "elapsed_s"));
    }
    if (energy_j != 0)
        jset_real(job, "energy_j", energy_j);
    if (jget_int(row, "nnodes") > jget_int(job, "nnodes")) {
        take_member(job, row, "nnodes");
        take_member(job, row, "nodelist");
    }
    if (jget_int(row, "ncpus") > jget_int(job, "ncpus"))
        take_member(job, row, "ncpus");
    if (jget_int(row, "gpus") > jget_int(job, "gpus"))
        take_member(job, row, "gpus");
    for (size_t i = 0; i < COUNT_OF(from_last); i++)
        take_member(job, row, from_last[i]);
    join_sluids(job, row);
    join_steps(job, row);
}

bool sacct_lacks_last_row(const json_t *job)
{
    return jtext_is(job, "state", "RESIZING") && jhas(job, "start_s") && jhas(job, "end_s");
}

json_t *sacct_join_resized(json_t *waiting, json_t *row)
{
    char key[KEY_SIZE];
    json_t *job = json_incref(json_object_get(waiting, job_key(key, row)));

    if (job && continues(row, job)) {
        join(job, row);
    } else if (!sacct_lacks_last_row(row)) {
        json_decref(job);
        return row;
    } else if (!job || !has_row(job, row)) {
        json_object_set_new(waiting, key, row);
        return job; /* any other run of this id has waited in vain */
    }
    json_decref(row);
    if (sacct_lacks_last_row(job)) {
        json_decref(job);
        return NULL;
    }
    json_object_del(waiting, key);
    return job;
}
