/* doctor_jobs.c - has any job run that is not on record? */
#include "accounting/cli/doctor/doctor.h"

#include "common/clock.h"
#include "common/parse.h"
#include "common/protocol/rundir.h"
#include "common/slurm/sacctmgr.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A collector at work takes an event within milliseconds. */
#define TAKEN_WITHIN (10 * SECOND)
#define LISTING_TIMEOUT (2 * MINUTE)

enum { IDS_SHOWN = 20 };

/* `ids` is an object whose keys are job ids. The JSON form has them all. */
static void name_jobs(struct exam *exam, enum verdict verdict, const char *what, json_t *ids)
{
    json_t *list = json_array();
    char shown[IDS_SHOWN * 12] = "";

    for (EACH_MEMBER(value, ids)) {
        if (json_array_size(list) < IDS_SHOWN)
            format_append(shown, sizeof shown, " %s", KEY_OF(value));
        json_array_append_new(list, json_integer(strtoll(KEY_OF(value), NULL, 10)));
    }

    size_t count = json_array_size(list);

    finding(exam, "jobs", verdict, "%zu %s:%s%s", count, what, shown,
            count > IDS_SHOWN ? " and more, which --json lists" : "");
    json_object_set_new(json_array_get(exam->findings, json_array_size(exam->findings) - 1), "jobs",
                        list);
}

struct waiting {
    const char *dir;
    int64_t before; /* later events of this boot may still be on their way */
    json_t *ids;
};

static void note_waiting(void *context, const char *name)
{
    static struct hook_event event;
    struct waiting *waiting = context;

    if (hook_event_load(&event, waiting->dir, "inbox", name) < 0 ||
        !hook_event_get(&event, "part") || hook_event_int(&event, "unbilled", 0))
        return;

    const char *boot = hook_event_get(&event, "boot");

    if (hook_event_int(&event, "at", 0) < waiting->before || (boot && strcmp(boot, boot_id()) != 0))
        jset_bool(waiting->ids, hook_event_get(&event, "job_id"), true);
}

void check_waiting_jobs(struct exam *exam)
{
    bool listens = rundir_has_listener(exam->config.run_dir);
    struct waiting waiting = {exam->config.run_dir, mono_us() - (listens ? TAKEN_WITHIN : 0),
                              json_object()};

    rundir_list(waiting.dir, "inbox", note_waiting, &waiting);
    waiting.dir = exam->config.spool_dir;
    rundir_list(waiting.dir, "inbox", note_waiting, &waiting);
    if (json_object_size(waiting.ids) > 0) {
        name_jobs(exam, VERDICT_FAIL, "began here and no collector has taken them up", waiting.ids);
        mend(exam, "start sjouled; slurmd's log says why the plugin could not. They are then "
                   "stored, and their time without readings lowers their Coverage");
    }
    json_decref(waiting.ids);
}

/* Takes lines of "ID|PARTITION|START|NODES", and keeps the jobs that should be on record by now. */
static void expect_jobs(const struct config *config, FILE *listing, json_t *ids)
{
    int64_t latest = (wall_us() - 3 * config->checkpoint_interval) / SECOND;
    AUTO_FREE char *line = NULL;
    size_t room = 0;
    uint64_t number;

    while (getline(&line, &room, listing) > 0) {
        char *nodes = line;
        const char *id = strsep(&nodes, "|");
        const char *partition = strsep(&nodes, "|");
        const char *start = strsep(&nodes, "|");

        if (nodes && parse_u64(id, &number) && parse_u64(start, &number) &&
            (int64_t)number < latest && strcmp(nodes, "None assigned\n") != 0 &&
            (!config->partitions[0] || list_contains(config->partitions, partition)))
            jset_bool(ids, id, true);
    }
}

static int find_missing(const struct config *config, json_t *ids, size_t *expected,
                        struct errmsg *err)
{
    static const char *const sacct[] = {"sacct", "-aXnP", "--starttime=now-24hours",
                                        "--format=JobIDRaw,Partition,Start,NodeList", NULL};
    /* Its times come from the nodes' clocks, so it looks further back. */
    static const char *const own[] = {SJOULE_PATH, "-aXnP", "--starttime=now-25hours",
                                      "--format=JobIDRaw", NULL};
    char id[32];

    setenv("SLURM_TIME_FORMAT", "%s", true);

    AUTO_FCLOSE FILE *theirs = run_slurm_tool(sacct, LISTING_TIMEOUT, err);

    if (!theirs)
        return -1;
    expect_jobs(config, theirs, ids);
    *expected = json_object_size(ids);

    AUTO_FCLOSE FILE *ours = run_slurm_tool(own, LISTING_TIMEOUT, err);

    while (ours && fscanf(ours, "%31s", id) == 1)
        json_object_del(ids, id);
    return ours ? 0 : -1;
}

void check_missing_jobs(struct exam *exam)
{
    json_auto_t *ids = json_object();
    size_t expected = 0;
    struct errmsg err;

    if (!slurmdbd_is_used()) {
        finding(exam, "jobs", VERDICT_NOTE,
                "without slurmdbd there is no list of jobs to compare with; sjoule doctor on a "
                "node names those that wait there");
    } else if (find_missing(&exam->config, ids, &expected, &err) < 0) {
        finding(exam, "jobs", VERDICT_WARN, "they could not be compared with sacct's: %s",
                err.text);
        mend(exam, "run this as an admin, where sacct and sjoule work");
    } else if (json_object_size(ids) > 0) {
        name_jobs(exam, VERDICT_WARN, "that sacct has for the last day are not on record", ids);
        mend(exam, "run sjoule doctor on their nodes. Jobs that began before sjoule was installed "
                   "stay missing, unless sjoule import takes them from sacct");
    } else {
        finding(exam, "jobs", VERDICT_OK, "all %zu that sacct has for the last day are on record",
                expected);
    }
}
