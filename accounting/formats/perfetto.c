#include "accounting/formats/job_export.h"

#include "common/util.h"

#include <math.h>

/* The job is process 1 in the viewer, and its nodes follow. */
struct track {
    FILE *out;
    int process;
    bool is_first;
};

static void emit(struct track *track, const char *type, double at_s, const char *name, json_t *args)
{
    json_auto_t *event =
        json_pack("{ss ss sI si si}", "ph", type, "name", name, "ts",
                  (json_int_t)llround(1e6 * at_s), "pid", track->process, "tid", track->process);

    if (args)
        json_object_set_new(event, "args", args);
    fputs(track->is_first ? "\n" : ",\n", track->out);
    json_dumpf(event, track->out, JSON_PLAIN | JSON_ENSURE_ASCII);
    track->is_first = false;
}

static void enter(void *track, double at_s, const char *name)
{
    emit(track, "B", at_s, name, NULL);
}

static void leave(void *track, double at_s, const char *name)
{
    emit(track, "E", at_s, name, NULL);
}

static void write_track(struct track *track, const json_t *run, const char *title, const char *node)
{
    track->process++;
    emit(track, "M", 0, "process_name", json_pack("{ss}", "name", title));
    emit(track, "M", 0, "thread_name",
         json_pack("{ss}", "name", node ? "named phases" : "automatic phases"));
    walk_regions(run, node, &(struct region_walk){enter, leave, track});
}

/* A counter holds its value until the next, so one without a reading is left out, not made 0. */
static void write_power(struct track *track, const json_t *buckets)
{
    for (EACH_ITEM(bucket, buckets)) {
        if (!jhas(bucket, "power_w"))
            continue;
        emit(track, "C", jget_number(bucket, "start_s"), "power",
             json_pack("{sf}", "W", jget_number(bucket, "power_w")));
        if (INDEX_OF(bucket) + 1 == json_array_size(buckets))
            emit(track, "C", jget_number(bucket, "start_s") + jget_number(bucket, "duration_s"),
                 "power", json_pack("{sf}", "W", jget_number(bucket, "power_w")));
    }
}

void write_perfetto(FILE *out, const json_t *run)
{
    struct track track = {.out = out, .is_first = true};
    json_auto_t *nodes = export_nodes(run);
    char title[64];

    format_into(title, sizeof title, "job %lld (%s)", (long long)jget_int(run, "job_id"),
                text_or(run, "source", "no readings"));
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", out);
    write_track(&track, run, title, NULL);
    for (EACH_MEMBER(buckets, nodes)) {
        write_track(&track, run, KEY_OF(buckets), KEY_OF(buckets));
        write_power(&track, buckets);
    }
    fputs("\n]}\n", out);
}
