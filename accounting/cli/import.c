/* import.c - sjoule import: a site's history, from sacct */
#include "accounting/cli/commands.h"
#include "accounting/cli/shared/sacct_history.h"
#include "accounting/formats/sacct_file.h"
#include "accounting/formats/text/zone.h"
#include "accounting/reports/selection.h"
#include "common/parse.h"
#include "common/slurm/site.h"
#include "common/util.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

enum { WATTS = OPTION_OWN, ZONE, DATES, DRY_RUN };
enum { MOST_NAMED = 10, MOST_UNREADABLE_NAMED = 100, MOST_ASKED = 1000 };

static const struct argp_option options[] = {
    {"starttime", 'S', "TIME", .doc = "run sacct for the window from TIME"},
    {"endtime", 'E', "TIME", .doc = "until TIME"},
    {"cluster", 'M', "NAME", .doc = "for rows that name no cluster (default: this one)"},
    {"watts", WATTS, "MIN-MAX", .doc = "what a node can plausibly draw (default 5-20000)"},
    {"zone", ZONE, "ZONE", .doc = "the zone in which sacct ran (default: this machine's)"},
    {"dates", DATES, "ORDER", .doc = "day-first or month-first, if no date in FILE settles it"},
    {"dry-run", DRY_RUN, .doc = "check the jobs, and store nothing"},
    {0},
};

static const struct syntax syntax = {
    .forms = "FILE\n-S TIME [-E TIME]",
    .help =
        "Load past jobs, labelled imported, from a FILE of sacct's output (- is standard input), "
        "or by running sacct. It can be repeated, and leaves measured jobs alone."
        "\vA FILE needs JobID, User, Start, End, NNodes and ConsumedEnergyRaw.",
    .options = options,
    .shared = WITH_JSON | WITH_DECIMAL,
};

struct import {
    struct link link;
    const char *cluster;
    time_t since;
    time_t until;
    double least_w;
    double most_w;
    char decimal_mark;
    enum sacct_date_order order;
    struct zone zone; /* that the user named */
    bool dry_run;
    bool json;

    /* The database reads one batch while it stores another. Their order changes no figure. */
    struct link_task *batches[2];

    json_t *counts;
    json_t *uids;       /* by name; -1 for a user who has left */
    json_t *unfinished; /* resized jobs whose last row is missing, by run_key() */
    double energy_j;
    bool has_local_times;
    int64_t unsure; /* jobs that lack a text or a step */
};

static void count(const struct import *import, const char *key, int64_t more)
{
    jset_int(import->counts, key, jget_int(import->counts, key) + more);
}

static void find_uid(const struct import *import, json_t *job)
{
    const char *name = jget_text(job, "user_name");
    struct errmsg unknown;
    uid_t uid;

    if (!name || jhas(job, "uid"))
        return;
    if (!jhas(import->uids, name))
        jset_int(import->uids, name, user_lookup(name, &uid, &unknown) == 0 ? (int64_t)uid : -1);
    jset_int(job, "uid", jget_int(import->uids, name));
}

static const char *run_key(struct phrase *key, const json_t *job)
{
    return say(key, "%s %.0f", jget_text(job, "id"), jget_number(job, "start_s"));
}

static void name_job(const json_t *job, const char *finding)
{
    print_folded(
        stderr, "sjoule: ",
        SAY("line %.0f, job %s: %s", jget_number(job, "line"), jget_text(job, "id"), finding));
}

/* A name that sacct cut is that of the chosen cluster, if it starts like it. */
static void check_cut_cluster(const struct import *import, json_t *job)
{
    const char *cut = jget_text(job, "cut_cluster");

    if (cut && strncasecmp(cut, import->link.cluster, strlen(cut) - 1) != 0)
        jset_text(job, "left_out",
                  SAY("sacct has cut its Cluster to \"%s\"; name the cluster with -M", cut));
    json_object_del(job, "cut_cluster");
}

static int leave_out(const struct import *import, const json_t *job)
{
    count(import, "unreadable", 1);
    if (jget_int(import->counts, "unreadable") <= MOST_UNREADABLE_NAMED)
        name_job(job, SAY("it is left out, because %s", jget_text(job, "left_out")));
    return 0;
}

/* Leaves out what the server does not need, and what sql/code/jobs/import.sql can take from the
 * job for its steps. The fewer the bytes, the more jobs share a transaction. */
static void abridge(json_t *job)
{
    static const char *const groups[][4] = {
        {"state", "status"}, {"nnodes", "ncpus", "nodelist"}, {"start_s", "end_s", "elapsed_s"}};

    json_object_del(job, "id");
    json_object_del(job, "line");
    for (EACH_ITEM(step, json_object_get(job, "steps"))) {
        int same = 0;

        for (size_t i = 0; i < COUNT_OF(groups); i++) {
            const char *const *key = groups[i];

            while (*key && json_equal(json_object_get(step, *key), json_object_get(job, *key)))
                key++;
            if (*key)
                continue;
            for (key = groups[i]; *key; key++)
                json_object_del(step, *key);
            same |= 1 << i;
        }
        jset_int(step, "same", same);
    }
}

static int take_job(struct import *import, json_t *job, FILE *history, struct errmsg *err)
{
    if (jhas(job, "left_out"))
        return leave_out(import, job);
    if (sacct_lacks_last_row(job)) {
        json_object_set(import->unfinished, run_key(&(struct phrase){0}, job), job);
        return 0;
    }
    if (!jhas(job, "start_s") || !jhas(job, "end_s")) {
        count(import, jhas(job, "start_s") ? "running" : "never_started", 1);
        return 0;
    }
    if (!jhas(job, "cluster") && link_choose_cluster(&import->link, NULL, err) < 0)
        return -1;
    check_cut_cluster(import, job);
    if (jhas(job, "left_out"))
        return leave_out(import, job);
    if (jhas(job, "unsure") && ++import->unsure <= MOST_NAMED)
        name_job(job, jget_text(job, "unsure"));
    json_object_del(job, "unsure");
    if (!jhas(job, "cluster"))
        jset_text(job, "cluster", import->link.cluster);
    find_uid(import, job);
    sacct_settle_energy(job, import->least_w, import->most_w);
    count(import, "read", 1);
    count(import, "implausible", jhas(job, "doubt"));
    count(import, "without_energy", !jhas(job, "doubt") && !jhas(job, "energy_j"));
    count(import, "without_nodes", jhas(job, "energy_j") && !jhas(job, "nodelist"));
    import->energy_j += jget_number(job, "energy_j");
    if (jhas(job, "doubt") && jget_int(import->counts, "implausible") <= MOST_NAMED)
        name_job(job, jget_text(job, "doubt"));
    abridge(job);
    return history_add(history, job, err);
}

/* With `only_unfinished`, it takes those jobs anew, and no others. */
static int read_jobs(struct import *import, const char *path, bool only_unfinished, FILE *history,
                     struct errmsg *err)
{
    struct sacct_file *file = sacct_file_open(path, import->decimal_mark, err);
    int got = file ? 1 : -1;
    json_t *job;

    if (file)
        sacct_file_set_order(file, import->order);
    while (got > 0 && (got = sacct_file_next(file, &job, err)) > 0) {
        if (!only_unfinished ||
            json_object_del(import->unfinished, run_key(&(struct phrase){0}, job)) == 0)
            got = take_job(import, job, history, err) < 0 ? -1 : 1;
        json_decref(job);
    }
    import->has_local_times |= file && sacct_file_has_local_times(file);
    sacct_file_close(file);
    return got < 0 ? errmsg_prefix(err, "nothing was imported") : 0;
}

/* A job that was resized after the window has its last row, and most of its energy, outside it. */
static int ask_for_last_rows(struct import *import, FILE *history, struct errmsg *err)
{
    json_auto_t *jobs = json_copy(import->unfinished);
    char list[MOST_ASKED * sizeof ",4294967295"];
    int result = 0;

    for (void *next = json_object_iter(jobs); next && result == 0;) {
        list[0] = '\0';
        for (int i = 0; next && i < MOST_ASKED; i++, next = json_object_iter_next(jobs, next))
            format_append(list, sizeof list, ",%" PRId64,
                          jget_int(json_object_iter_value(next), "job_id"));
        result = history_from_sacct(&import->link, import->since, time(NULL), true, list + 1, err);
        if (result == 0)
            result = read_jobs(import, "-", true, history, err);
    }
    return result;
}

static int read_history(struct import *import, const char *path, FILE *history, struct errmsg *err)
{
    if (read_jobs(import, path ? path : "-", false, history, err) < 0 ||
        (!path && ask_for_last_rows(import, history, err) < 0))
        return -1;
    for (EACH_MEMBER(job, import->unfinished)) {
        count(import, "unfinished", 1);
        if (jget_int(import->counts, "unfinished") <= MOST_NAMED)
            name_job(job,
                     "it was resized, and the row after that is missing; give sacct a later -E");
    }
    return 0;
}

static json_t *send_long_job(struct link *link, json_t *jobs, struct errmsg *err)
{
    json_t *job = json_array_get(jobs, 0);
    json_auto_t *steps = json_incref(json_object_get(job, "steps"));

    json_object_del(job, "steps");

    return link_upload(link, "import_long", json_pack("{sO}", "job", job), steps, err);
}

static json_t *send_jobs(struct link *link, json_t *jobs, struct errmsg *err)
{
    return link_ask(link, "import", json_pack("{sO}", "rows", jobs), err);
}

/* Counts what the oldest batch that is under way came to. */
static int finish_batch(struct import *import, struct errmsg *err)
{
    static const char *const keys[] = {"imported", "measured", "repeated"};
    struct link_task *task = import->batches[0];

    import->batches[0] = import->batches[1];
    import->batches[1] = NULL;
    if (!task)
        return 0;

    json_auto_t *reply = link_task_finish(task, err);

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        count(import, keys[i], jget_int(reply, keys[i]));
    return reply ? 0 : -1;
}

static int send_batch(json_t *jobs, bool fits, void *context, struct errmsg *err)
{
    struct import *import = context;
    json_t *own = json_copy(jobs);

    json_array_clear(jobs);
    if (finish_batch(import, err) < 0) {
        json_decref(own);
        return -1;
    }
    import->batches[1] = link_task_start(&import->link, fits ? send_jobs : send_long_job, own);
    return 0;
}

static int send_history(struct import *import, FILE *history, struct errmsg *err)
{
    /* A server that would misread abridged steps does not know this request either. */
    json_auto_t *reply = link_ask(&import->link, "divide_imports", json_object(), err);

    if (!reply)
        return -1;

    int result = history_each_batch(history, send_batch, import, err);

    for (size_t i = 0; i < COUNT_OF(import->batches); i++)
        result |= finish_batch(import, result == 0 ? err : &(struct errmsg){0});
    if (result < 0 && jget_int(import->counts, "imported") > 0)
        errmsg_prefix(err, "stopped after %.0f jobs; the same command goes on from there",
                      jget_number(import->counts, "imported"));
    return result;
}

static int divide_shared_nodes(struct import *import, struct errmsg *err)
{
    for (bool more = true; more;) {
        json_auto_t *reply = link_ask(&import->link, "divide_imports", json_object(), err);

        if (!reply)
            return errmsg_prefix(err, "the jobs are stored, and the server will go on dividing the "
                                      "energy of those that shared nodes");
        count(import, "divided", jget_int(reply, "divided"));
        count(import, "undivided", jget_int(reply, "undivided"));
        more = jget_bool(reply, "more");
    }
    return 0;
}

/* What became of the jobs, as the words before and after their number. */
static const struct {
    const char *key;
    const char *before;
    const char *after;
} outcomes[] = {
    {"imported", "Imported", ""},
    {"repeated", "Skipped", " that had been imported before"},
    {"measured", "Skipped", " that sjoule has measured itself"},
    {"without_energy", "Of all that were read, sacct has no energy for", ""},
    {"implausible", "Left out the implausible energy of", "; --watts sets the bounds"},
    {"divided", "Divided the energy of shared nodes among", ", as an estimate"},
    {"undivided", "Kept the shared nodes of", " off the bills, for lack of NCPUS"},
    {"running", "Also passed over", " that had not ended"},
    {"unfinished", "Also passed over", " with a resize whose next row is missing"},
    {"never_started", "Also passed over", " that never started"},
    {"unreadable", "Left out", " that could not be read for certain"},
};

static void print_counts(const struct import *import)
{
    double jobs = jget_number(import->counts, "read");

    printf("Read %.0f ended job%s%s.%s\n", jobs, plural(jobs),
           import->energy_j > 0
               ? SAY(", whose energy in sacct adds up to %s", show_energy(FIGURE, import->energy_j))
               : "",
           import->dry_run ? " Nothing was stored." : "");
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        double some = jget_number(import->counts, outcomes[i].key);

        if (some > 0 || (i == 0 && !import->dry_run))
            printf("%s %.0f job%s%s.\n", outcomes[i].before, some, plural(some), outcomes[i].after);
    }
}

static const char *local_zone_name(char link[PATH_MAX])
{
    const char *set = getenv("TZ");

    link[MAX(readlink("/etc/localtime", link, PATH_MAX - 1), 0)] = '\0';
    if (!set && strstr(link, "zoneinfo/"))
        return strstr(link, "zoneinfo/") + strlen("zoneinfo/");
    tzset();
    return set && *set ? set + (*set == ':') : tzname[0];
}

static void print_zone(const struct import *import)
{
    FILE *out = import->json ? stderr : stdout;
    const char *prefix = import->json ? "sjoule: " : "";
    char link[PATH_MAX];

    if (import->has_local_times && import->zone.label[0])
        print_folded(out, prefix, SAY("Times were read in the zone %s.", import->zone.label));
    else if (import->has_local_times)
        print_folded(out, prefix,
                     SAY("Times were read in the local zone, %s. --zone names another.",
                         local_zone_name(link)));
    else if (!import->json && jget_int(import->counts, "read") > 0)
        puts("Times were Unix times or named their own zone.");
}

static void print_outcome(const struct import *import)
{
    double unplaced = jget_number(import->counts, "without_nodes");

    json_object_del(import->counts, "without_nodes");
    if (import->json) {
        jset_real_or_null(import->counts, "energy_j",
                          import->energy_j > 0 ? import->energy_j : NAN);
        for (size_t i = 0; i < COUNT_OF(outcomes); i++)
            count(import, outcomes[i].key, 0);
        print_json_line(stdout, import->counts);
    } else {
        print_counts(import);
    }
    print_zone(import);
    if (import->unsure > MOST_NAMED)
        print_folded(stderr, "sjoule: ",
                     SAY("%" PRId64 " more jobs lack a text or a step, like those named",
                         import->unsure - MOST_NAMED));
    if (unplaced > 0)
        print_folded(
            stderr, "sjoule: ",
            SAY("there is no NodeList for %.0f job%s. A job that shared a node cannot be "
                "told without it, and is billed the whole node. Import the jobs again with "
                "NodeList and NCPUS to divide their energy.",
                unplaced, plural(unplaced)));
}

static int find_source(struct import *import, const char *path, struct errmsg *err)
{
    if (link_open(&import->link, err) < 0) {
        if (!import->dry_run || !path)
            return -1;
        format_into(import->link.cluster, sizeof import->link.cluster,
                    "unnamed"); /* a check needs no site */
    }
    if ((import->cluster || !path) && link_choose_cluster(&import->link, import->cluster, err) < 0)
        return -1;
    if (path)
        return 0;
    return history_from_sacct(&import->link, import->since, import->until, true, NULL, err);
}

static int run(struct import *import, const char *path)
{
    struct errmsg err;
    AUTO_FCLOSE FILE *history = find_source(import, path, &err) == 0 ? history_open(&err) : NULL;

    import->counts = json_pack("{si}", "read", 0);
    import->uids = json_object();
    import->unfinished = json_object();

    bool good = history && read_history(import, path, history, &err) == 0 &&
                (import->dry_run || (send_history(import, history, &err) == 0 &&
                                     divide_shared_nodes(import, &err) == 0));

    if (good)
        print_outcome(import);

    int status = jget_int(import->counts, "unreadable") > 0 ? EXIT_FAILURE : EXIT_SUCCESS;

    json_decref(import->counts);
    json_decref(import->uids);
    json_decref(import->unfinished);
    return good ? status : fail(&err);
}

static bool parse_watts(const char *text, struct import *import)
{
    return scan_decimal(&text, &import->least_w) && *text++ == '-' &&
           scan_decimal(&text, &import->most_w) && !*text && import->least_w < import->most_w &&
           import->most_w <= 1e6;
}

static bool parse_order(const char *text, struct import *import)
{
    import->order = strcmp(text, "day-first") == 0 ? SACCT_DAY_FIRST : SACCT_MONTH_FIRST;
    return import->order == SACCT_DAY_FIRST || strcmp(text, "month-first") == 0;
}

int import_main(int argc, char **argv)
{
    const struct command_line line = read_command_line(&syntax, argc, argv, NULL);
    time_t now = time(NULL);
    struct import import = {
        .cluster = line.given['M'],
        .until = now,
        .least_w = 5,
        .most_w = 20000,
        .decimal_mark = line.decimal_mark,
        .dry_run = line.given[DRY_RUN],
        .json = line.given[OPTION_JSON],
    };
    struct errmsg err;

    if (line.given[ZONE] && !zone_named(line.given[ZONE], &import.zone))
        return usage_error(argv[0], "--zone takes a zone such as Europe/Berlin, UTC or +01:00");
    use_time_zone(import.zone.tz);
    if (line.given[DATES] && !parse_order(line.given[DATES], &import))
        return usage_error(argv[0], "--dates takes day-first or month-first");
    if ((line.given['S'] && parse_time(line.given['S'], now, &import.since, &err) < 0) ||
        (line.given['E'] && parse_time(line.given['E'], now, &import.until, &err) < 0))
        return usage_error(argv[0], "%s", err.text);
    if (line.given[WATTS] && !parse_watts(line.given[WATTS], &import))
        return usage_error(argv[0], "--watts takes a range, such as 100-3000");
    if (line.count != !line.given['S'] || (!line.given['S'] && import.until != now))
        return usage_error(argv[0], "give one file, or else a window with -S");
    return run(&import, line.operands[0]);
}
