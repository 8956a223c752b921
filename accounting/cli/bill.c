/* bill.c - sjoule bill: a month's charges by account, and closing the month */
#include "accounting/reports/bill_report.h"

#include "accounting/cli/accounts.h"
#include "accounting/cli/commands.h"
#include "accounting/cli/shared/sacct_history.h"
#include "accounting/formats/sacct_file.h"
#include "accounting/reports/selection.h"
#include "common/parse.h"
#include "common/slurm/sacctmgr.h"
#include "common/util.h"

#include <getopt.h>
#include <stdlib.h>

#define SUMMED_KEYS \
    "jobs,node_hours,job_j,adjustment_j,idle_j,overhead_j,total_j,estimated_j,parts_j,imported_j," \
    "cost,carbon_g"

static const char usage[] =
    "Usage: sjoule bill [OPTION]... [MONTH]\n"
    "Show a month's energy, cost and carbon for each account. MONTH is 2026-11, this\n"
    "or last (the default).\n\n"
    "      --missing       list the jobs that sacct has and sjoule lacks\n"
    "      --close         freeze MONTH for good, and list those jobs too. Records\n"
    "                      that come later go on the next open month's bill.\n"
    "  -M, --cluster NAME  of another cluster\n"
    "      --html[=FILE]   as one page\n"
    "      --json, --csv   for programs; also -p, -P, -n and --delimiter\n"
    "  -h, --help          show this text\n";

enum { CLOSE = OUTPUT_OTHERS, MISSING };

struct billing {
    struct link link;
    struct output output;
    char month[FIGURE_SIZE];
    time_t since;
    time_t until;
    bool close;
    bool check;
    json_t *missing; /* NULL if sacct was not asked */
};

static int find_missing(json_t *jobs, bool fits, void *context, struct errmsg *err)
{
    struct billing *billing = context;
    json_t *reply = link_ask(&billing->link, "missing", json_pack("{sO}", "rows", jobs), err);
    const json_t *places = json_object_get(reply, "missing");
    char start[FIGURE_SIZE];

    (void)fits; /* a job without its steps always does */
    if (!reply)
        return -1;
    for (size_t i = 0; i < json_array_size(places); i++) {
        json_t *job = json_array_get(jobs, (size_t)jat_int(places, i));

        jset_text(job, "start", show_time(start, jget_int(job, "start_s")));
        json_object_del(job, "line");
        json_object_del(job, "steps");
        json_array_append(billing->missing, job);
    }
    json_decref(reply);
    return 0;
}

static int ask_sacct(struct billing *billing, struct errmsg *err)
{
    if (history_from_sacct(&billing->link, billing->since, billing->until, false, NULL, err) < 0)
        return -1;

    struct sacct_file *file = sacct_file_open("-", err);
    FILE *history = file ? history_open(err) : NULL;
    int got = history ? 1 : -1;
    json_t *job;

    while (got > 0 && (got = sacct_file_next(file, &job, err)) > 0) {
        if (jhas(job, "start_s") && jget_int(job, "start_s") < billing->until &&
            history_add(history, job, err) < 0)
            got = -1;
        json_decref(job);
    }
    billing->missing = json_array();
    if (got == 0)
        got = history_each_batch(history, find_missing, billing, err);
    if (history)
        fclose(history);
    sacct_file_close(file);
    return got;
}

/* The month keeps the tree of accounts that it is closed with, so that is brought up to date. */
static int close_month(struct billing *billing, struct errmsg *err)
{
    json_t *reply = NULL;

    if (!slurmdbd_is_used())
        fputs("sjoule: slurm.conf names no slurmdbd, so the jobs are not checked against sacct\n",
              stderr);
    else if (ask_sacct(billing, err) < 0 || !(reply = accounts_sync(&billing->link, err)))
        return errmsg_prefix(err, "the month was not closed");
    json_decref(reply);
    reply = link_ask(
        &billing->link, "close_month",
        json_pack("{ss ss}", "cluster", billing->link.cluster, "month", billing->month), err);
    if (!reply)
        return errmsg_prefix(err, "the month was not closed");
    if (!jget_bool(reply, "closed"))
        fprintf(stderr, "sjoule: %s was closed already\n", billing->month);
    json_decref(reply);
    return 0;
}

/* A sum of money or carbon is unknown if that of an account with energy is. */
static json_t *add_up(const json_t *accounts)
{
    json_t *total = json_object();
    const json_t *line;
    size_t index;
    char key[32];

    for (const char *keys = SUMMED_KEYS; list_next(&keys, key, sizeof key);) {
        bool rated = list_contains("cost,carbon_g", key);
        bool any = false;
        bool all = true;
        double sum = 0;

        json_array_foreach (accounts, index, line) {
            sum += jget_number(line, key);
            any |= jhas(line, key);
            all &= jhas(line, key) || jget_number(line, "total_j") == 0;
        }
        json_object_set_new(total, key, any && (all || !rated) ? json_real(sum) : json_null());
    }
    json_object_set_new(
        total, "energy_j",
        json_real(jget_number(total, "job_j") + jget_number(total, "adjustment_j")));
    return total;
}

static json_t *fetch_bill(struct billing *billing, struct errmsg *err)
{
    json_t *filter =
        json_pack("{ss ss}", "cluster", billing->link.cluster, "month", billing->month);
    json_t *pages = link_fetch(&billing->link, "bill", filter, err);
    json_t *bill = json_incref(json_array_get(pages, 0));
    json_t *accounts = json_array();

    for (size_t page = 1; page < json_array_size(pages); page++)
        json_array_extend(accounts, json_object_get(json_array_get(pages, page), "lines"));
    json_object_set_new(bill, "total", add_up(accounts));
    json_object_set_new(bill, "accounts", accounts);
    json_object_set(bill, "missing", billing->missing);
    json_decref(pages);
    json_decref(filter);
    return bill;
}

static int print(const struct billing *billing, const json_t *bill, struct errmsg *err)
{
    struct document document;

    if (output_open(&billing->output, &document, err) < 0)
        return -1;
    if (billing->output.form == FORM_JSON) {
        output_json(bill);
    } else if (billing->output.form != FORM_RECORDS) {
        bill_print(&document, bill);
    } else if (billing->check) {
        output_records(&billing->output, billing->missing,
                       "id,user_name,account,partition,start,elapsed_s,nnodes,nodelist");
    } else {
        output_records(&billing->output, json_object_get(bill, "accounts"), "account," SUMMED_KEYS);
        if (billing->missing)
            bill_print_missing(&(struct document){stderr, false}, bill);
    }
    if (!json_array_size(json_object_get(bill, "accounts")))
        fprintf(stderr, "sjoule: no job%s ran on %s in %s\n",
                billing->link.sees_all ? "" : " that you may see", billing->link.cluster,
                billing->month);
    return 0;
}

static int run(struct billing *billing, const char *cluster, const char *month, struct errmsg *err)
{
    json_t *site = NULL;

    if (link_open(&billing->link, err) < 0 ||
        link_choose_cluster(&billing->link, cluster, err) < 0 ||
        !(site = link_ask(&billing->link, "site", json_object(), err)))
        return -1;
    use_time_zone(jget_text(site, "zone"));
    json_decref(site);
    parse_month(month, time(NULL), &billing->since, &billing->until, err);
    show_slurm_time(billing->month, billing->since, "%Y-%m", 0);
    if (billing->close ? close_month(billing, err) < 0
                       : billing->check && ask_sacct(billing, err) < 0)
        return -1;

    json_t *bill = fetch_bill(billing, err);
    int result = bill ? print(billing, bill, err) : -1;

    json_decref(bill);
    return result;
}

int bill_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"close", no_argument, NULL, CLOSE},
        {"missing", no_argument, NULL, MISSING},
        {"cluster", required_argument, NULL, 'M'},
        {"html", optional_argument, NULL, OUTPUT_HTML},
        RECORD_OPTIONS,
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct billing billing = {0};
    const char *cluster = NULL;
    struct errmsg err;
    int option;

    while ((option = getopt_long(argc, argv, "hM:npP", options, NULL)) != -1) {
        if (option == '?')
            return usage_error(argv[0], NULL);
        if (option == 'h') {
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        }
        cluster = option == 'M' ? optarg : cluster;
        billing.close |= option == CLOSE;
        billing.check |= option == MISSING;
        output_option(&billing.output, option, optarg);
    }

    const char *month = optind < argc ? argv[optind] : "last";

    if (argc - optind > 1 || (billing.close && optind == argc))
        return usage_error(argv[0], "give one month, as in 2026-11");
    if (parse_month(month, time(NULL), &billing.since, &billing.until, &err) < 0)
        return usage_error(argv[0], "%s", err.text);

    int result = run(&billing, cluster, month, &err);

    json_decref(billing.missing);
    return result < 0 ? fail(&err) : EXIT_SUCCESS;
}
