/* period_report.c - sjoule report: sums for a period */
#include "accounting/reports/period_report.h"

#include "accounting/cli/commands.h"
#include "accounting/reports/selection.h"
#include "accounting/reports/unknown_names.h"
#include "common/parse.h"
#include "common/util.h"

#include <getopt.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const char usage[] =
    "Usage: sjoule report [OPTION]...\n"
    "Sum energy, cost and carbon over a period. With no option it shows this month:\n"
    "your own summary, or for root the cluster's ledger.\n\n"
    "      --by KEY          user, account, partition, node, tag or cluster\n"
    "      --per UNIT        a row for each day, week or month\n"
    "      --waste           the ten jobs that wasted most\n"
    "      --top N           only the first N rows\n"
    "      --sort KEY        energy (the default) or name\n"
    "      --month MONTH     2026-11, this or last\n"
    "      --year YEAR       2026, this or last\n"
    "  -S, --starttime TIME  -E, --endtime TIME: any other period, in whole hours\n"
    "  -u, --user LIST       these users' jobs; one user alone gives their summary\n"
    "  -A, --accounts LIST   these accounts, and those below them\n"
    "  -r, --partition LIST      --tag LIST\n"
    "  -M, --clusters LIST   -L, --allclusters\n"
    "      --html[=FILE]     as one page with plots\n"
    "      --json, --csv     for programs; also -p, -P, -n and --delimiter\n"
    "  -h, --help            show this text\n";

enum { BY = OUTPUT_OTHERS, PER, WASTE, TOP, SORT, MONTH, YEAR, TAG };

static const struct option options[] = {
    {"by", required_argument, NULL, BY},
    {"per", required_argument, NULL, PER},
    {"waste", no_argument, NULL, WASTE},
    {"top", required_argument, NULL, TOP},
    {"sort", required_argument, NULL, SORT},
    {"month", required_argument, NULL, MONTH},
    {"year", required_argument, NULL, YEAR},
    {"starttime", required_argument, NULL, 'S'},
    {"endtime", required_argument, NULL, 'E'},
    {"user", required_argument, NULL, 'u'},
    {"allusers", no_argument, NULL, 'a'},
    {"accounts", required_argument, NULL, 'A'},
    {"partition", required_argument, NULL, 'r'},
    {"tag", required_argument, NULL, TAG},
    {"clusters", required_argument, NULL, 'M'},
    {"allclusters", no_argument, NULL, 'L'},
    {"html", optional_argument, NULL, OUTPUT_HTML},
    RECORD_OPTIONS,
    {"help", no_argument, NULL, 'h'},
    {0},
};

/* Times stay text until the zone of the books is known. */
struct wish {
    time_t now;
    const char *since;
    const char *until;
    const char *month;
    const char *year;
    bool waste;
    bool all_users;
    bool one_user;
};

/* Stores the word of the list that text is, or is the plural of. */
static int choose_word(json_t *filter, const char *key, const char *words, struct errmsg *err)
{
    char word[16];

    for (const char *left = words; list_next(&left, word, sizeof word);) {
        if (strncasecmp(optarg, word, strlen(word)) == 0 && strstr("s", optarg + strlen(word))) {
            jset_text(filter, key, word);
            return 0;
        }
    }
    if (nearest_word(optarg, words, word, sizeof word))
        return errmsg_set(err, "--%s does not take \"%.40s\"; did you mean %s?", key, optarg, word);
    return errmsg_set(err, "--%s does not take \"%.40s\", but one of %s", key, optarg, words);
}

static int take_option(struct report *report, struct wish *wish, int option, struct errmsg *err)
{
    json_t *filter = report->filter;
    uint64_t top;

    switch (option) {
    case BY:
        if (list_contains("day,week,month", optarg))
            return choose_word(filter, "per", "day,week,month", err);
        return choose_word(filter, "by", "user,account,partition,node,tag,cluster", err);
    case PER:
        return choose_word(filter, "per", "day,week,month", err);
    case SORT:
        return choose_word(filter, "sort", "energy,name", err);
    case TOP:
        if (!parse_u64(optarg, &top) || top == 0 || top > INT32_MAX)
            return errmsg_set(err, "--top takes a number of rows, not \"%.40s\"", optarg);
        report->top = top;
        return 0;
    case 'u':
        return select_users(filter, optarg, err);
    case 'A':
    case 'r':
    case TAG:
        return select_texts(filter,
                            option == 'A'   ? "accounts"
                            : option == 'r' ? "partitions"
                                            : "tags",
                            optarg, err);
    case 'M':
    case 'L':
        return select_clusters(filter, option == 'L' ? "all" : optarg, err);
    default:
        wish->since = option == 'S' ? optarg : wish->since;
        wish->until = option == 'E' ? optarg : wish->until;
        wish->month = option == MONTH ? optarg : wish->month;
        wish->year = option == YEAR ? optarg : wish->year;
        wish->waste |= option == WASTE;
        wish->all_users |= option == 'a';
        output_option(&report->output, option, optarg);
        return 0;
    }
}

static int settle_period(const struct wish *wish, json_t *filter, struct errmsg *err)
{
    time_t since;
    time_t until;
    time_t unused;
    char a[FIGURE_SIZE];
    char b[FIGURE_SIZE];

    if (!!wish->month + !!wish->year + (wish->since || wish->until) > 1)
        return errmsg_set(err, "give the period in one way: --month, --year, or -S and -E");
    if (wish->year
            ? parse_year(wish->year, wish->now, &since, &until, err) < 0
            : parse_month(wish->month ? wish->month : "this", wish->now, &since, &until, err) < 0)
        return -1;
    if (wish->since && parse_time(wish->since, wish->now, &since, err) < 0)
        return -1;
    if ((wish->since || wish->until) &&
        parse_time(wish->until ? wish->until : "now", wish->now, &until, err) < 0)
        return -1;
    if (wish->until && !wish->since)
        parse_month("this", until - 1, &since, &unused, err);
    if (until <= since)
        return errmsg_set(err, "the end time, %s, is not after the start time, %s",
                          show_time(a, until), show_time(b, since));
    jset_int(filter, "since_s", since);
    jset_int(filter, "until_s", until);
    return 0;
}

static void settle_axis(struct report *report, struct wish *wish)
{
    json_t *filter = report->filter;
    bool narrowed = jhas(filter, "accounts") || jhas(filter, "partitions") || jhas(filter, "tags");
    const struct passwd *caller = getpwuid(getuid());
    struct errmsg err;

    report->by_name = jtext_is(filter, "sort", "name");
    if (jhas(filter, "by"))
        return;
    if (!jhas(filter, "users") && !narrowed && !wish->all_users && !wish->waste && getuid() != 0) {
        select_users(filter,
                     caller ? caller->pw_name : say(&(struct phrase){0}, "%u", (unsigned)getuid()),
                     &err);
        json_object_set_new(filter, "uids", json_pack("[I]", (json_int_t)getuid()));
    }
    wish->one_user =
        json_array_size(json_object_get(filter, "users")) == 1 && !narrowed && !jhas(filter, "per");
    if (wish->one_user)
        jset_text(filter, "by", "account");
    else if ((narrowed || wish->all_users || jhas(filter, "users")) && !jhas(filter, "per"))
        jset_text(filter, "by", "user");
    else
        jset_text(filter, "by", "cluster");
}

/* The period is read in this machine's idea of the zone, and again if the server has another. */
static int fetch(struct report *report, const struct wish *wish, struct errmsg *err)
{
    json_t *asked = json_copy(report->filter);
    int result = report_fetch(report, err);

    if (result == 0) {
        use_time_zone(jget_text(report->head, "zone"));
        result = settle_period(wish, report->filter, err);
    }
    if (result == 0 && !json_equal(asked, report->filter))
        result = report_fetch(report, err);
    json_decref(asked);
    return result;
}

static int print_sums(struct report *report, struct errmsg *err)
{
    if (report->output.form == FORM_JSON) {
        json_t *all = report_as_json(report);

        output_json(all);
        json_decref(all);
        return 0;
    }
    if (report->output.form == FORM_RECORDS) {
        report_print_records(report);
        return 0;
    }
    report_begin(report, NULL);
    if (report->document.html && json_object_size(report->totals)) {
        report_draw_tiles(report);
        if (report_draw_plots(report, err) < 0)
            return -1;
        document_heading(&report->document, "Figures");
    }
    report_print_table(report);
    report_print_notes(report);
    document_end(&report->document);
    return 0;
}

static int run(struct report *report, struct wish *wish, const char *command)
{
    struct errmsg err;

    if (link_open(&report->link, &err) < 0)
        return fail(&err);
    use_time_zone(report->link.config.time_zone);
    if (settle_period(wish, report->filter, &err) < 0)
        return usage_error(command, "%s", err.text);
    link_choose_clusters(&report->link, report->filter);
    if (check_users(&report->link, report->filter, &err) < 0)
        return fail(&err);
    settle_axis(report, wish);
    if (fetch(report, wish, &err) < 0 || output_open(&report->output, &report->document, &err) < 0)
        return fail(&err);
    if (wish->waste)
        return report_print_waste(report, &err) < 0 ? fail(&err) : EXIT_SUCCESS;
    if ((wish->one_user ? report_print_user(report, &err) : print_sums(report, &err)) < 0)
        return fail(&err);
    if (!jhas(report->totals, "jobs"))
        explain_empty(&report->link, report->filter,
                      say(&(struct phrase){0}, "no%s jobs ran from %s to %s",
                          jget_bool(report->head, "ledger") ? "" : " such",
                          jget_text(report->head, "since"), jget_text(report->head, "until")));
    return EXIT_SUCCESS;
}

static int parse_and_run(struct report *report, int argc, char **argv)
{
    struct wish wish = {.now = time(NULL)};
    struct errmsg err;
    int option;

    while ((option = getopt_long(argc, argv, "aA:E:hLM:npPr:S:u:", options, NULL)) != -1) {
        if (option == '?')
            return usage_error(argv[0], NULL);
        if (option == 'h') {
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        }
        if (take_option(report, &wish, option, &err) < 0)
            return usage_error(argv[0], "%s", err.text);
    }
    if (optind < argc)
        return usage_error(argv[0], "unexpected argument \"%s\"; write %s", argv[optind],
                           report->output.form == FORM_HTML ? "--html=FILE"
                                                            : "--by account, or --month 2026-11");
    return run(report, &wish, argv[0]);
}

int report_main(int argc, char **argv)
{
    struct report report = {.filter = json_object()};
    int status = parse_and_run(&report, argc, argv);

    report_forget(&report);
    json_decref(report.filter);
    return status;
}
