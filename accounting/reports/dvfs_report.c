/* dvfs_report.c - what frequency control did for one job, and its log of decisions */
#include "accounting/cli/commands.h"
#include "accounting/reports/server_link.h"

#include "accounting/render/dvfs_text.h"
#include "accounting/render/table.h"
#include "common/parse.h"
#include "common/text.h"
#include "common/util.h"
#include "controller/policy/evidence.h"

#include <getopt.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: sjoule dvfs [OPTION]... JOB\n"
    "Show what frequency control cost and saved a job. JOB is its plain number.\n\n"
    "      --log   its decisions, as CSV\n"
    "      --json  all of the evidence, with each node's curves; or the log as JSON\n"
    "  -h, --help  show this text\n";

static void print_csv_text(const char *text)
{
    char *safe = xstrdup(text ? text : "");

    text_make_printable(safe);
    putchar('"');
    for (const char *at = safe; *at; at++)
        printf(*at == '"' ? "\"%c" : "%c", *at);
    putchar('"');
    free(safe);
}

static void print_log(const json_t *decisions)
{
    const json_t *row;
    size_t index;

    puts("time_s,node,action,freq_ghz,phase,detail");
    json_array_foreach (decisions, index, row) {
        printf("%.3f,", jget_number(row, "time"));
        print_csv_text(jget_text(row, "node"));
        putchar(',');
        print_csv_text(jget_text(row, "action"));
        putchar(',');
        if (jhas(row, "khz"))
            printf("%.3f", jget_number(row, "khz") / 1e6);
        putchar(',');
        if (jhas(row, "phase"))
            printf("%d", (int)jget_int(row, "phase"));
        putchar(',');
        print_csv_text(jget_text(row, "detail"));
        putchar('\n');
    }
}

static void print_report(const json_t *job, const json_t *nodes)
{
    json_t *clocks = json_object();
    const json_t *node;
    size_t index;

    printf("sjoule: job %lld, frequency control on %d of %d node%s\n",
           (long long)jget_int(job, "job_id"), (int)jget_int(job, "nodes_applied"),
           (int)jget_int(job, "nnodes"), jget_int(job, "nnodes") == 1 ? "" : "s");
    print_dvfs(stdout, job, jget_number(job, "energy_j"), jget_number(job, "elapsed_s"));
    json_array_foreach (nodes, index, node)
        evidence_append(clocks, node);
    print_dvfs_clocks(stdout, clocks);
    print_dvfs_overhead(stdout, job);
    json_decref(clocks);
}

static int show(int64_t job_id, bool log, bool json)
{
    json_t *filter = json_pack("{sI}", "job_id", (json_int_t)job_id);
    struct errmsg err;
    json_t *nodes = fetch_pages("dvfs", filter, &err);
    json_t *job = json_incref(json_array_get(nodes, 0));
    json_t *decisions = job && log ? fetch_pages("decisions", filter, &err) : NULL;
    bool found = job && (decisions || !log);

    if (nodes && !job)
        errmsg_set(&err, "job %lld did not ask for --echo-dvfs, or is not yours to see",
                   (long long)job_id);
    json_array_remove(nodes, 0);
    if (found && json) {
        json_object_set(job, log ? "decisions" : "nodes", log ? decisions : nodes);
        print_json(stdout, job);
        putchar('\n');
    } else if (found && log) {
        print_log(decisions);
    } else if (found) {
        print_report(job, nodes);
    }
    json_decref(filter);
    json_decref(decisions);
    json_decref(job);
    json_decref(nodes);
    return found ? EXIT_SUCCESS : fail(&err);
}

int dvfs_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"log", no_argument, NULL, 'l'},
        {"json", no_argument, NULL, 'J'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    bool log = false;
    bool json = false;
    uint64_t job_id;
    int option;

    while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
        if (option == '?')
            return usage_error(argv[0], NULL);
        if (option == 'h') {
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        }
        log |= option == 'l';
        json |= option == 'J';
    }
    if (optind + 1 != argc || !parse_u64(argv[optind], &job_id) || job_id > UINT32_MAX)
        return usage_error(argv[0], "give one job by its plain number, as JobIDRaw shows it");
    return show((int64_t)job_id, log, json);
}
