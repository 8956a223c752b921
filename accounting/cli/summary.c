/* summary.c - a job's energy in a few lines; the plugin appends this to the job's output */
#include "accounting/cli/commands.h"

#include "accounting/ledger/tally.h"
#include "accounting/render/dvfs_text.h"
#include "accounting/render/estimate_text.h"
#include "accounting/render/job_text.h"
#include "accounting/reports/allowance_report.h"
#include "accounting/reports/selection.h"
#include "accounting/reports/server_link.h"
#include "common/clock.h"
#include "common/protocol/client.h"
#include "common/slurm/site.h"
#include "common/text.h"
#include "common/util.h"
#include "controller/policy/evidence.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* At a job's end, the plugin allows two seconds in all. */
#define PATIENCE (1400 * MILLISECOND)
#define LAST_MOMENT (1700 * MILLISECOND)
/* A job does not wait long for its price. */
#define TARIFF_PATIENCE (300 * MILLISECOND)
#define POLL_PAUSE (50 * MILLISECOND)
/* A step's ends on different nodes are this close, clock error included. */
#define END_SKEW (500 * MILLISECOND)

enum { AT_END = OPTION_OWN, NODE };

static const struct argp_option options[] = {
    {.doc = "The plugin adds these:"},
    {"at-end", AT_END,
     .doc = "JOB is the raw id of a run that is ending: wait a moment for its last records"},
    {"node", NODE, "NAME", .doc = "this is the job's batch node: ask its collector too"},
    {0},
};

static const struct syntax syntax = {
    .forms = "JOB",
    .help = "Show a job's energy in a few lines. JOB is 123, 123_4 or 123+1.",
    .options = options,
    .shared = WITH_JSON | WITH_CONFIG,
};

struct summary {
    struct config config;
    const char *job;
    json_t *selector; /* from select_jobs() */
    bool of_run;      /* the plugin asks for the one run that has this raw id */
    bool at_end;
    bool json;
    int64_t deadline;

    json_t *local;      /* the collector's answer, or NULL */
    json_t *remote;     /* the server's, for the other nodes, or NULL */
    json_t *tariff;     /* from footprint() in sql/code/reports/eff.sql, or NULL */
    json_t *allowances; /* those that cover its account, or NULL */
};

struct figures {
    const char *name;
    int64_t nnodes;
    int64_t nodes; /* that the figures cover */
    double elapsed_s;
    double coverage_pct;
    struct tally used;
};

/* What to print if a call blocks past every deadline, as one to a frozen munged does. */
static char last_words[4096];

static struct figures add_up(const struct summary *summary)
{
    const json_t *local = summary->local;
    const json_t *remote = summary->remote;
    struct figures figures = {
        .name = jget_text(jhas(local, "name") ? local : remote, "name"),
        .nnodes = jget_int(local ? local : remote, "nnodes"),
        .nodes = jget_int(remote, "nodes"),
        .elapsed_s = jget_number(remote, "elapsed_s"),
        .coverage_pct = jget_number(remote, "coverage_pct"),
    };
    struct tally here;

    tally_restore(&figures.used, json_object_get(remote, "used"));
    /* An imported job has no nodes' records. */
    if (!local && !figures.used.known && jhas(remote, "energy_j")) {
        figures.used.uj[COMPONENT_OTHER] = llround(1e6 * jget_number(remote, "energy_j"));
        figures.used.known = 1U << COMPONENT_OTHER;
    }
    if (!local)
        return figures;

    double span_us = (double)MAX(jget_int(local, "span_us"), 1);

    tally_restore(&here, json_object_get(local, "used"));
    tally_add(&figures.used, &here);
    figures.nodes += here.covered_us > 0;
    figures.elapsed_s = (span_us - (double)here.suspended_us) / SECOND;
    /* Other nodes have reported up to their last step's end, a moment before this. */
    figures.coverage_pct =
        MIN(100, round(100 * (double)figures.used.covered_us / span_us / (double)figures.nnodes));
    return figures;
}

static void write_parts(FILE *out, const struct tally *used)
{
    static const char *const names[COMPONENT_COUNT] = {"CPU", "memory", "GPU", "other"};
    const char *before = "  Parts      ";

    if (tally_total(used) == 0 || used->known == 1U << COMPONENT_OTHER)
        return;
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        if (used->known & 1U << i) {
            fprintf(out, "%s%s %.0f%%", before, names[i],
                    100 * (double)used->uj[i] / (double)tally_total(used));
            before = ", ";
        }
    }
    fputc('\n', out);
}

/* Where nodes differ, the widest of their error bars stands for all. */
static double estimate_error_pct(const struct summary *summary)
{
    return fmax(jget_number(summary->local, "estimate_error_pct"),
                jget_number(summary->remote, "estimate_error_pct"));
}

/* As sacct's JobID. The batch node of a heterogeneous job is in its first component. */
static const char *say_id(struct phrase *phrase, const struct summary *summary)
{
    const json_t *facts = json_object_get(summary->local, "facts");

    if (jhas(facts, "array_job_id") && jhas(facts, "array_task_id"))
        return say(phrase, "%.0f_%.0f", jget_number(facts, "array_job_id"),
                   jget_number(facts, "array_task_id"));
    if (facts && jget_int(facts, "het_job_id") == jget_int(summary->selector, "id"))
        return say(phrase, "%s+0", summary->job);
    return say(phrase, "%s", text_or(summary->remote, "id", summary->job));
}

/* The figures as job_text.h takes them. */
static json_t *describe(const struct summary *summary, const struct figures *figures)
{
    const json_t *const answers[] = {summary->remote, summary->tariff, summary->local};
    const struct tally *used = &figures->used;
    json_t *job = summary->remote && !summary->local ? json_copy(summary->remote) : json_object();

    jset_text(job, "id", say_id(&(struct phrase){0}, summary));
    for (size_t i = 0; i < COUNT_OF(answers) && !jhas(job, "energy_doubt"); i++)
        jset_text(job, "energy_doubt", jget_text(answers[i], "energy_doubt"));
    if (!summary->local)
        return job;
    jset_int(job, "restart_count", jget_int(summary->local, "restart"));
    jset_real(job, "elapsed_s", figures->elapsed_s);
    jset_real(job, "energy_j", (double)tally_total(used) / 1e6);
    jset_real(job, "shared_j", (double)used->shared_uj / 1e6);
    jset_real(job, "estimated_j", (double)used->estimated_uj / 1e6);
    jset_real(job, "estimate_error_j",
              (double)used->estimated_uj * estimate_error_pct(summary) / 1e8);
    jset_real(job, "coverage_pct", figures->coverage_pct);
    jset_text(job, "source", tally_source(used));
    jset_text(job, "scope", tally_scope(used));
    return job;
}

static void write_interval(FILE *out, const json_t *local)
{
    int64_t asked = jget_int(local, "asked_interval_us");

    if (asked > 0 && jget_int(local, "interval_us") > asked)
        fprintf(out,
                "  Sampled    every %g ms: %g ms needs the site's permission and whole nodes\n",
                (double)jget_int(local, "interval_us") / MILLISECOND, (double)asked / MILLISECOND);
}

/* By the node that was limited for longest. NULL if none was. */
static json_t *gather_power_limit(const struct summary *summary)
{
    json_t *here = json_object_get(summary->local, "power_limit");
    json_t *all = json_object_get(summary->remote, "power_limit");

    return jget_number(all, "limited_us") > jget_number(here, "limited_us") ? all : here;
}

/* NULL if the job asked for no frequency control. */
static json_t *gather_dvfs(const struct summary *summary)
{
    json_t *here = json_deep_copy(json_object_get(summary->local, "dvfs"));
    json_auto_t *all = jhas(summary->remote, "dvfs")
                           ? json_deep_copy(json_object_get(summary->remote, "dvfs"))
                           : NULL;

    if (!here || !all)
        return here ? here : json_incref(all);
    evidence_leave_out(all, json_object_get(summary->remote, "dvfs_left_out"));
    evidence_join(here, all);
    return here;
}

static json_t *gather_estimate(const struct summary *summary)
{
    json_t *sum = json_object();

    json_object_update(sum, json_object_get(summary->remote, "dvfs_estimate"));
    estimate_add_node(sum, json_object_get(summary->local, "dvfs_estimate"));
    return sum;
}

static void write_dvfs(FILE *out, const struct summary *summary, double joules, double elapsed_s)
{
    json_auto_t *dvfs = gather_dvfs(summary);

    print_dvfs(out, dvfs, joules, elapsed_s);
    if (dvfs_is_dry_run(dvfs)) {
        json_auto_t *estimate = gather_estimate(summary);

        print_estimate(out, estimate);
    }
    if (jget_bool(dvfs, "applied"))
        print_dvfs_clocks(out, dvfs);
    if (jget_bool(dvfs, "overhead"))
        print_dvfs_overhead(out, dvfs);
}

/* What the server has not heard of yet is charged at the present rates. */
static json_t *price(const json_t *tariff, const struct tally *used)
{
    static const char *const keys[][2] = {{"cost", "cost_rate"}, {"carbon_g", "carbon_rate"}};
    double priced_j = jget_number(tariff, "energy_j");
    double rest_kwh = ((double)tally_total(used) / 1e6 - priced_j) / JOULES_PER_KWH;
    json_t *footprint = json_pack("{ss? sO? sb}", "currency", jget_text(tariff, "currency"), "pue",
                                  json_object_get(tariff, "pue"), "has_estimated_rates",
                                  jget_bool(tariff, "has_estimated_rates"));

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        bool known =
            used->known && jhas(tariff, keys[i][1]) && (priced_j == 0 || jhas(tariff, keys[i][0]));

        jset_real_or_null(footprint, keys[i][0],
                          known ? jget_number(tariff, keys[i][0]) +
                                      rest_kwh * jget_number(tariff, keys[i][1])
                                : NAN);
    }
    return footprint;
}

static void write_footprint(FILE *out, const json_t *tariff, const struct tally *used)
{
    json_auto_t *footprint = price(tariff, used);
    struct phrase line = {0};

    if (say_footprint(&line, footprint)[0])
        print_folded(out, "  Footprint  ", line.text);
}

static void write_title(FILE *out, const json_t *job, const struct figures *figures)
{
    struct phrase title = {0};

    say(&title, "sjoule: job %s", jget_text(job, "id"));
    if (figures->name && figures->name[0])
        say(&title, " (%.31s)", figures->name);
    say(&title, ", ");
    if (jget_int(job, "runs") > 1)
        say_members(&title, job);
    else
        say(&title, "%" PRId64 " node%s", figures->nnodes, plural((double)figures->nnodes));
    say(&title, ", ");
    say_elapsed(&title, job);
    text_make_printable(title.text);
    fprintf(out, "%s\n", title.text);
}

static void write_more(FILE *out, const struct summary *summary, const json_t *job)
{
    bool restarted = summary->of_run && jget_int(job, "restart_count") > 0;
    struct phrase line = {0};

    say(&line, "sjoule eff %s", jget_text(job, "id"));
    if (summary->of_run && !jget_bool(job, "final"))
        say(&line,
            " will have the final figures%s. These are provisional, because the job has yet "
            "to leave its nodes.",
            restarted ? ", with its earlier runs" : "");
    else if (restarted)
        say(&line, " adds its earlier runs");
    print_folded(out, "  More       ", line.text);
}

static void write_text(FILE *out, const struct summary *summary)
{
    const struct figures figures = add_up(summary);
    json_auto_t *job = describe(summary, &figures);

    if (!summary->local && !summary->remote) {
        fprintf(out, "sjoule: job %s: no figures yet; try sjoule -j %s later\n", summary->job,
                summary->job);
        return;
    }
    write_title(out, job, &figures);
    if (jhas(job, "now") && !summary->of_run)
        print_folded(out, "  Power now  ",
                     say_power_now(&(struct phrase){0}, json_object_get(job, "now")));
    if (figures.used.known) {
        print_folded(out, "  Energy     ", say_energy(&(struct phrase){0}, job));
        print_folded(out, "  Source     ", say_basis(&(struct phrase){0}, job));
    } else {
        print_folded(out, "  Energy     ",
                     jhas(job, "energy_doubt") ? "unknown"
                                               : say_no_energy(&(struct phrase){0}, job));
    }
    if (jhas(job, "energy_doubt"))
        print_folded(out, "  In doubt   ", say_doubt(&(struct phrase){0}, job));
    write_parts(out, &figures.used);
    write_footprint(out, summary->tariff, &figures.used);
    if (gather_power_limit(summary))
        print_folded(out, "  Limited    ",
                     say_power_limit(&(struct phrase){0}, gather_power_limit(summary)));
    if (json_array_size(summary->allowances) > 0)
        print_folded(out, "  Allowance  ", say_allowance(&(struct phrase){0}, summary->allowances));
    write_interval(out, summary->local);
    if (!summary->of_run && jhas(json_object_get(job, "now"), "control"))
        print_folded(out, "  Control    ",
                     SAY("now: %s", jget_text(json_object_get(job, "now"), "control")));
    if (!awaits_first_record(job))
        write_dvfs(out, summary, (double)tally_total(&figures.used) / 1e6, figures.elapsed_s);
    if (!jtext_is(job, "source", "imported"))
        fprintf(out, "  Covers     %" PRId64 " of %" PRId64 " node%s%s\n", figures.nodes,
                figures.nnodes, plural((double)figures.nnodes),
                figures.nodes < figures.nnodes ? "; the rest may still report" : "");
    write_more(out, summary, job);
}

static void write_json(const struct summary *summary)
{
    static const char *const keys[COMPONENT_COUNT] = {"cpu_j", "mem_j", "gpu_j", "other_j"};
    const struct figures figures = add_up(summary);
    const struct tally *used = &figures.used;
    json_auto_t *job = describe(summary, &figures);
    json_auto_t *out =
        json_pack("{sI ss? sI sI sf so ss? ss? sf}", "job_id",
                  (json_int_t)(summary->remote ? jget_int(summary->remote, "job_id")
                                               : jget_int(summary->selector, "id")),
                  "job_name", figures.name, "nnodes", (json_int_t)figures.nnodes, "nodes_covered",
                  (json_int_t)figures.nodes, "elapsed_s", figures.elapsed_s, "energy_j",
                  used->known ? json_real((double)tally_total(used) / 1e6) : json_null(), "source",
                  jget_text(job, "source"), "scope", jget_text(job, "scope"), "coverage_pct",
                  figures.coverage_pct);

    for (int i = 0; i < COMPONENT_COUNT; i++)
        jset_real_or_null(out, keys[i], used->known & 1U << i ? (double)used->uj[i] / 1e6 : NAN);
    jset_real_or_null(out, "estimate_error_j",
                      used->estimated_uj > 0 && estimate_error_pct(summary) > 0
                          ? (double)used->estimated_uj * estimate_error_pct(summary) / 1e8
                          : NAN);
    jset_text(out, "id", jget_text(job, "id"));
    jset_bool(out, "final", jget_bool(job, "final"));
    jset_real_or_null(out, "estimated_j", used->known ? (double)used->estimated_uj / 1e6 : NAN);
    jset_pack(out, "energy_doubt", "s?", jget_text(job, "energy_doubt"));
    jset_pack(out, "energy_age_s", "O?", json_object_get(job, "energy_age_s"));
    jset_pack(out, "now", "O?", json_object_get(job, "now"));
    json_object_set_new(out, "footprint", price(summary->tariff, used));
    json_object_set(out, "power_limit", gather_power_limit(summary));
    json_object_set_new(out, "dvfs", gather_dvfs(summary));
    if (dvfs_is_dry_run(json_object_get(out, "dvfs")))
        json_object_set_new(out, "dvfs_estimate", gather_estimate(summary));
    print_json_line(stdout, out);
}

static void on_last_moment(int number)
{
    (void)number;
    _exit(write(STDOUT_FILENO, last_words, strlen(last_words)) < 0);
}

static void set_alarm(int64_t delay)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = to_timeval(delay)}, NULL);
}

static void prepare_last_words(const struct summary *summary)
{
    if (!summary->at_end || summary->json)
        return;
    set_alarm(0);

    FILE *out = fmemopen(last_words, sizeof last_words - 1, "w");

    if (out) {
        write_text(out, summary);
        fclose(out);
    }
    signal(SIGALRM, on_last_moment);
    set_alarm(MAX(summary->deadline - PATIENCE + LAST_MOMENT - mono_us(), 1));
}

static json_t *name_run(const struct summary *summary)
{
    return json_pack("{sI}", "job_id", (json_int_t)jget_int(summary->selector, "id"));
}

static json_t *make_request(const struct summary *summary)
{
    json_t *request = summary->of_run ? name_run(summary) : json_copy(summary->selector);
    json_t *local = summary->local;
    char cluster[CONFIG_NAME];

    if (local) {
        jset_text(request, "cluster", jget_text(local, "cluster"));
        jset_int(request, "restart", jget_int(local, "restart"));
        jset_int(request, "uid", jget_int(local, "uid"));
        jset_text(request, "account", jget_text(json_object_get(local, "facts"), "account"));
        jset_int(request, "without_part", jget_int(local, "part"));
        jset_int(request, "until_us", MAX(jget_int(local, "last_step_end_us") - END_SKEW, 0));
    } else if (cluster_name(&summary->config, cluster, sizeof cluster)) {
        jset_text(request, "cluster", cluster);
    }
    return request;
}

static bool worth_waiting(const struct summary *summary)
{
    const json_t *local = summary->local;

    if (!summary->at_end || mono_us() + 2 * POLL_PAUSE >= summary->deadline)
        return false;
    if (!local)
        return !jget_bool(summary->remote, "final");
    /* Without a step's end, the other nodes send nothing before their next checkpoint. */
    return jhas(local, "last_step_end_us") &&
           jget_int(summary->remote, "caught_up") < jget_int(local, "nnodes") - 1;
}

static int gather(struct summary *summary, bool on_batch_node, struct errmsg *err)
{
    prepare_last_words(summary);
    if (on_batch_node) {
        summary->local = ask_collector(&summary->config, "job", name_run(summary), PATIENCE, err);
        /* The server's figures for this node could be a minute old. */
        if (!summary->local)
            return -1;
        if (jget_int(summary->local, "nnodes") == 1)
            return 0;
    }
    for (;; sleep_us(POLL_PAUSE)) {
        prepare_last_words(summary);

        json_auto_t *reply = ask_server(&summary->config, "summary", make_request(summary),
                                        summary->deadline - mono_us(), err);

        if (!reply)
            break;
        json_decref(summary->remote);
        summary->remote = json_incref(json_array_get(json_object_get(reply, "rows"), 0));
        errmsg_set(err, "job %s has not run under sjoule%s", summary->job,
                   jget_bool(reply, "sees_all") ? "" : ", or is not yours");
        if (!worth_waiting(summary))
            break;
    }
    return summary->local || summary->remote ? 0 : -1;
}

/* At a job's end it gets only what the tariff has left of its patience. */
static void ask_allowances(struct summary *summary, json_t *filter, int64_t deadline)
{
    struct errmsg unanswered;

    prepare_last_words(summary);

    json_auto_t *reply = ask_server(&summary->config, "allowances", json_copy(filter),
                                    MAX(deadline - mono_us(), 1), &unanswered);

    summary->allowances = json_incref(json_object_get(reply, "rows"));
}

static void ask_tariff(struct summary *summary)
{
    int64_t left = summary->deadline - mono_us();
    int64_t patience = summary->at_end ? MIN(MAX(left, 2 * POLL_PAUSE), TARIFF_PATIENCE) : left;
    int64_t deadline = mono_us() + patience;
    struct errmsg unpriced;

    prepare_last_words(summary);

    json_auto_t *reply =
        ask_server(&summary->config, "footprint", make_request(summary), patience, &unpriced);
    const json_t *rows = json_object_get(reply, "rows");

    summary->tariff = json_incref(json_array_get(rows, 0));
    if (json_array_size(rows) > 1 && !summary->json)
        ask_allowances(summary, json_array_get(rows, 1), deadline);
}

/* The job's last line may lack its end. */
static void start_a_line(void)
{
    struct stat status;

    if (fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
        putchar('\n');
        fflush(stdout);
    }
}

static int summarise(struct summary *summary, const char *config_path, const char *node)
{
    struct errmsg err;

    summary->deadline = mono_us() + (summary->at_end ? PATIENCE : MINUTE);
    if (config_load(&summary->config, config_path, node, &err) < 0)
        return fail(&err);

    if (summary->at_end && !summary->json)
        start_a_line();

    bool found = gather(summary, node && summary->of_run, &err) == 0;

    if (found)
        ask_tariff(summary);
    set_alarm(0);
    if (found && summary->json)
        write_json(summary);
    else if (found || (summary->at_end && !summary->json))
        write_text(stdout, summary);
    json_decref(summary->local);
    json_decref(summary->remote);
    json_decref(summary->tariff);
    json_decref(summary->allowances);
    return found ? EXIT_SUCCESS : fail(&err);
}

int summary_main(int argc, char **argv)
{
    const struct command_line line = read_command_line(&syntax, argc, argv, NULL);
    json_auto_t *filter = json_object();
    struct errmsg err;

    if (line.count != 1 || !names_a_job(line.operands[0]) ||
        select_jobs(filter, line.operands[0], &err) < 0)
        return usage_error(argv[0], "give one job, such as 123, 123_4 or 123+1");

    struct summary summary = {
        .job = line.operands[0],
        .selector = json_array_get(json_object_get(filter, "jobs"), 0),
        .of_run = (line.given[AT_END] || line.given[NODE]) && !strpbrk(line.operands[0], "_+"),
        .at_end = line.given[AT_END],
        .json = line.given[OPTION_JSON],
    };

    return summarise(&summary, line.given['f'], line.given[NODE]);
}
