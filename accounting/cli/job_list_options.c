#include "accounting/reports/job_list.h"

#include "accounting/cli/commands.h"
#include "accounting/render/units.h"
#include "accounting/reports/selection.h"
#include "common/parse.h"
#include "common/util.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_FORMAT "JobID,JobName,State,Elapsed,NNodes%6,kWh,AvePower,Source"
#define BRIEF_FORMAT "JobID,State,ExitCode"
#define LONG_FORMAT \
    "JobID,JobIDRaw,JobName,Partition,AllocCPUS,Elapsed,State,ExitCode,ConsumedEnergy,CPUEnergy," \
    "MemEnergy,GPUEnergy,OtherEnergy,AvePower,Source,Scope,Coverage"

static const char usage[] =
    "Usage: sjoule [OPTION]...          list jobs and steps with their energy\n"
    "       sjoule COMMAND [ARGUMENT]...\n\n"
    "Commands, each with its own --help:\n";

static const char option_help[] =
    "\nThe options are sacct's. A LIST has commas.\n"
    "  -j, --jobs LIST        as 123, 123.0, 123_4, 123_[4-6], 123+1, or by SLUID\n"
    "  -u, --user LIST        these users' jobs, by name or uid (default: yours)\n"
    "  -a, --allusers         all jobs that you may see\n"
    "  -A, --accounts LIST    -r, --partition LIST    -q, --qos LIST\n"
    "  -g, --group LIST       -N, --nodelist LIST     -s, --state LIST\n"
    "      --name LIST            --tag LIST          -M, --clusters LIST|all\n"
    "  -i, --nnodes N[-M]     -I, --ncpus N[-M]       -L, --allclusters\n"
    "  -k, --timelimit-min T  -K, --timelimit-max T       --whole-hetjob[=yes|no]\n"
    "  -S, --starttime TIME   from TIME (default: today; with -j, ever; with -s, now)\n"
    "  -E, --endtime TIME     until TIME\n"
    "  -T, --truncate         cut Start, End and Elapsed to that window\n"
    "  -X, --allocations      no steps\n"
    "  -D, --duplicates       every run of a requeued job, not only the last\n"
    "  -o, --format LIST      these fields, each as NAME or NAME%WIDTH\n"
    "  -e, --helpformat       list the fields\n"
    "  -b, --brief            -l, --long: few fields, or many\n"
    "      --sort LIST        order jobs by these fields; -NAME puts the most first\n"
    "  -n, --noheader         no header\n"
    "  -p, --parsable         end each field with |\n"
    "  -P, --parsable2        separate fields with |\n"
    "      --delimiter TEXT   in place of |\n"
    "      --units K|M|G|T|P  --noconvert: joules and watts in one unit, or in none\n"
    "      --csv              as CSV\n"
    "      --json             every field, as JSON\n"
    "  -v, --verbose          show the window in use\n"
    "  -h, --help             -V, --version\n";

enum {
    OPTION_DELIMITER = 256,
    OPTION_JSON,
    OPTION_CSV,
    OPTION_SORT,
    OPTION_NAME,
    OPTION_TAG,
    OPTION_UNITS,
    OPTION_NO_CONVERT,
    OPTION_HETJOB,
    OPTION_NO_EFFECT,
    OPTION_ENV,
    OPTION_FEDERATION,
    OPTION_YAML,
    OPTION_EXPAND,
};

static const struct option options[] = {
    {"accounts", required_argument, NULL, 'A'},
    {"allclusters", no_argument, NULL, 'L'},
    {"allocations", no_argument, NULL, 'X'},
    {"allusers", no_argument, NULL, 'a'},
    {"array", no_argument, NULL, OPTION_NO_EFFECT},
    {"associations", required_argument, NULL, 'x'},
    {"batch-script", no_argument, NULL, 'B'},
    {"brief", no_argument, NULL, 'b'},
    {"cluster", required_argument, NULL, 'M'},
    {"clusters", required_argument, NULL, 'M'},
    {"completion", no_argument, NULL, 'c'},
    {"constraints", required_argument, NULL, 'C'},
    {"csv", no_argument, NULL, OPTION_CSV},
    {"delimiter", required_argument, NULL, OPTION_DELIMITER},
    {"duplicates", no_argument, NULL, 'D'},
    {"endtime", required_argument, NULL, 'E'},
    {"env-vars", no_argument, NULL, OPTION_ENV},
    {"expand-patterns", no_argument, NULL, OPTION_EXPAND},
    {"federation", no_argument, NULL, OPTION_FEDERATION},
    {"fields", required_argument, NULL, 'o'},
    {"file", required_argument, NULL, 'f'},
    {"flags", required_argument, NULL, 'F'},
    {"format", required_argument, NULL, 'o'},
    {"gid", required_argument, NULL, 'g'},
    {"group", required_argument, NULL, 'g'},
    {"help", no_argument, NULL, 'h'},
    {"help-fields", no_argument, NULL, 'e'},
    {"helpformat", no_argument, NULL, 'e'},
    {"jobs", required_argument, NULL, 'j'},
    {"json", no_argument, NULL, OPTION_JSON},
    {"local", no_argument, NULL, OPTION_NO_EFFECT},
    {"long", no_argument, NULL, 'l'},
    {"name", required_argument, NULL, OPTION_NAME},
    {"ncpus", required_argument, NULL, 'I'},
    {"nnodes", required_argument, NULL, 'i'},
    {"noconvert", no_argument, NULL, OPTION_NO_CONVERT},
    {"nodelist", required_argument, NULL, 'N'},
    {"noheader", no_argument, NULL, 'n'},
    {"parsable", no_argument, NULL, 'p'},
    {"parsable2", no_argument, NULL, 'P'},
    {"partition", required_argument, NULL, 'r'},
    {"qos", required_argument, NULL, 'q'},
    {"reason", required_argument, NULL, 'R'},
    {"sort", required_argument, NULL, OPTION_SORT},
    {"starttime", required_argument, NULL, 'S'},
    {"state", required_argument, NULL, 's'},
    {"tag", required_argument, NULL, OPTION_TAG},
    {"timelimit-max", required_argument, NULL, 'K'},
    {"timelimit-min", required_argument, NULL, 'k'},
    {"truncate", no_argument, NULL, 'T'},
    {"uid", required_argument, NULL, 'u'},
    {"units", required_argument, NULL, OPTION_UNITS},
    {"usage", no_argument, NULL, 'h'},
    {"use-local-uid", no_argument, NULL, OPTION_NO_EFFECT},
    {"user", required_argument, NULL, 'u'},
    {"verbose", no_argument, NULL, 'v'},
    {"version", no_argument, NULL, 'V'},
    {"wckeys", required_argument, NULL, 'W'},
    {"whole-hetjob", optional_argument, NULL, OPTION_HETJOB},
    {"yaml", no_argument, NULL, OPTION_YAML},
    {0},
};

/* What matters only once all options are read. */
struct pending {
    bool all_users;
    bool no_convert;
    bool verbose;
    bool brief;
    bool long_format;
    int64_t limit_min[2];
};

static int refuse_option(int option)
{
    static const struct {
        int option;
        const char *why;
    } reasons[] = {
        {'B', "it does not keep batch scripts"},
        {'c', "it does not read job completion records"},
        {'C', "it does not record constraints"},
        {'f', "it reads no file of jobs; sjoule import loads sacct's output"},
        {'F', "it does not record how jobs were scheduled"},
        {'R', "it does not record why jobs waited"},
        {'W', "it does not record wckeys; see --tag"},
        {'x', "it does not record associations; see -A and -u"},
        {OPTION_ENV, "it does not keep jobs' environments"},
        {OPTION_EXPAND, "it does not record jobs' file names"},
        {OPTION_FEDERATION, "it knows no federations; see -L"},
        {OPTION_YAML, "use --json, which YAML parsers read"},
    };
    const struct option *known = options;

    while (known->name && known->val != option)
        known++;
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        if (reasons[i].option == option)
            return usage_error("sjoule", "sjoule cannot serve sacct's --%s: %s", known->name,
                               reasons[i].why);
    }
    return usage_error("sjoule", NULL);
}

static int select_time(struct listing *listing, int option, struct errmsg *err)
{
    time_t moment;

    if (parse_time(optarg, listing->now, &moment, err) < 0)
        return -1;
    *(option == 'S' ? &listing->since : &listing->until) = moment;
    return 0;
}

static int select_limit(int64_t *minutes, struct errmsg *err)
{
    if (!parse_slurm_duration(optarg, minutes))
        return errmsg_set(err, "\"%.40s\" is not a time limit, such as 30 or 1-12:00:00", optarg);
    *minutes = (*minutes + 59) / 60;
    return 0;
}

static int select_hetjob(struct listing *listing, struct errmsg *err)
{
    bool whole = true;

    if (optarg && !parse_switch(optarg, &whole))
        return errmsg_set(err, "--whole-hetjob takes yes or no, not \"%.40s\"", optarg);
    listing->het_rule = whole ? HET_WHOLE : HET_ONLY_NAMED;
    jset_bool(listing->filter, "whole_hetjob", whole);
    return 0;
}

/* Returns 0, -1 for a bad value, or 1 if the option chooses no jobs. */
static int take_filter(struct listing *listing, struct pending *pending, int option,
                       struct errmsg *err)
{
    json_t *filter = listing->filter;

    switch (option) {
    case 'j':
        return select_jobs_or_sluids(filter, optarg, err);
    case 'u':
        pending->all_users = strcmp(optarg, "-1") == 0;
        return pending->all_users ? 0 : select_users(filter, optarg, err);
    case 'a':
        pending->all_users = true;
        return 0;
    case 'A':
        return select_texts(filter, "accounts", optarg, err);
    case 'r':
        return select_texts(filter, "partitions", optarg, err);
    case 'q':
        return select_texts(filter, "qoses", optarg, err);
    case OPTION_NAME:
        return select_texts(filter, "names", optarg, err);
    case OPTION_TAG:
        return select_texts(filter, "tags", optarg, err);
    case 'M':
    case 'L':
        return select_clusters(filter, option == 'L' ? "all" : optarg, err);
    case 'g':
        return select_groups(filter, optarg, err);
    case 'N':
        return select_nodes(filter, optarg, err);
    case 's':
        return select_states(filter, optarg, err);
    case 'i':
    case 'I':
        return select_range(filter, option == 'i' ? "nnodes" : "ncpus", optarg, err);
    case 'k':
    case 'K':
        return select_limit(&pending->limit_min[option == 'K'], err);
    case 'S':
    case 'E':
        return select_time(listing, option, err);
    case OPTION_HETJOB:
        return select_hetjob(listing, err);
    case 'X':
    case 'D':
        jset_bool(filter, option == 'X' ? "steps" : "duplicates", option == 'D');
        return 0;
    default:
        return 1;
    }
}

static int take_layout(struct listing *listing, struct pending *pending, int option)
{
    struct errmsg err;

    switch (option) {
    case 'o':
        /* sacct also exits with 1 for a field that it does not know. */
        return columns_parse(&listing->columns, optarg, &err) < 0 ? fail(&err) : GO_ON;
    case OPTION_SORT:
        return columns_parse_keys(&listing->keys, optarg, &err) < 0 ? fail(&err) : GO_ON;
    case OPTION_UNITS:
        listing->columns.unit = (char)toupper((unsigned char)*optarg);
        if (!*optarg || !strchr("KMGTP", listing->columns.unit))
            return usage_error("sjoule", "--units takes K, M, G, T or P");
        return GO_ON;
    case 'p':
    case 'P':
    case OPTION_CSV:
        listing->table.style = option == 'p'   ? TABLE_PARSABLE
                               : option == 'P' ? TABLE_PARSABLE2
                                               : TABLE_CSV;
        return GO_ON;
    case OPTION_DELIMITER:
        listing->table.delimiter = optarg;
        return GO_ON;
    case 'b':
    case 'l':
    case 'n':
    case 'T':
    case 'v':
    case OPTION_JSON:
    case OPTION_NO_CONVERT:
    case OPTION_NO_EFFECT:
        pending->brief |= option == 'b';
        pending->long_format |= option == 'l';
        pending->verbose |= option == 'v';
        pending->no_convert |= option == OPTION_NO_CONVERT;
        listing->no_header |= option == 'n';
        listing->truncate |= option == 'T';
        listing->json |= option == OPTION_JSON;
        return GO_ON;
    case 'e':
        fields_print_names(stdout);
        return EXIT_SUCCESS;
    case 'h':
        fputs(usage, stdout);
        commands_print(stdout);
        fputs(option_help, stdout);
        return EXIT_SUCCESS;
    case 'V':
        puts("sjoule " PACKAGE_VERSION);
        return EXIT_SUCCESS;
    default:
        return refuse_option(option);
    }
}

static int settle_window(struct listing *listing, bool verbose)
{
    bool by_state = jhas(listing->filter, "states");
    char since[FIGURE_SIZE];
    char until[FIGURE_SIZE];
    struct errmsg err;
    time_t midnight;

    parse_time("today", listing->now, &midnight, &err);
    if (listing->since < 0)
        listing->since = listing->selectors ? 0 : by_state ? listing->now : midnight;
    if (listing->until < 0 && by_state && listing->since > 0)
        listing->until = listing->since;

    /* Nodes' clocks may be ahead of this machine's, so the present sets no end. */
    bool open = listing->until < 0;

    if (open)
        listing->until = listing->now;
    show_time(since, listing->since);
    show_time(until, listing->until);
    if (listing->until < listing->since)
        return usage_error("sjoule",
                           "the end time, %s, is before the start time, %s; see -S and -E", until,
                           since);
    if (verbose)
        fprintf(stderr, "sjoule: jobs %s in the window from %s to %s\n",
                by_state ? "in these states" : "eligible", since, until);
    listing->until += listing->until == listing->since || listing->until == listing->now;
    listing->until = open ? INT64_MAX : listing->until;
    jset_int(listing->filter, "since_s", listing->since);
    if (!open)
        jset_int(listing->filter, "until_s", listing->until);
    return GO_ON;
}

static void settle_jobs(struct listing *listing, const struct pending *pending)
{
    json_t *filter = listing->filter;
    json_t *ids = json_array();
    json_t *tasks = json_array();
    const json_t *selector;
    size_t index;

    listing->selectors = json_incref(json_object_get(filter, "jobs"));
    json_object_del(filter, "jobs");
    json_array_foreach (listing->selectors, index, selector) {
        size_t count = json_array_size(ids);

        if (jhas(selector, "sluid"))
            filter_ask(filter, "sluids", jget_text(selector, "sluid"));
        else if (count == 0 || jget_int(selector, "id") != jat_int(ids, count - 1))
            json_array_append(ids, json_object_get(selector, "id"));
        json_array_append(tasks, json_object_get(selector, "task"));
    }
    if (listing->selectors)
        json_object_set(filter, "job_ids", ids);
    if (listing->selectors && json_array_size(tasks) == json_array_size(listing->selectors))
        json_object_set(filter, "tasks", tasks);
    json_decref(ids);
    json_decref(tasks);
    if (pending->all_users) {
        json_object_del(filter, "users");
        json_object_del(filter, "uids");
    } else if (!jhas(filter, "users") && !listing->selectors && !jhas(filter, "nodes") &&
               getuid() != 0) {
        json_object_set_new(filter, "uids", json_pack("[I]", (json_int_t)getuid()));
    }
    if (pending->limit_min[0] || pending->limit_min[1])
        json_object_set_new(filter, "limit_min",
                            json_pack("[II]", (json_int_t)pending->limit_min[0],
                                      (json_int_t)pending->limit_min[pending->limit_min[1] > 0]));
}

static int settle_columns(struct listing *listing, const struct pending *pending)
{
    const char *format = getenv("SJOULE_FORMAT");
    const char *time_format = getenv("SLURM_TIME_FORMAT");
    struct columns *columns = &listing->columns;
    struct errmsg err;

    if (pending->long_format)
        fputs("sjoule: --long shows energy in place of the memory, disk and CPU statistics that "
              "only sacct has\n",
              stderr);
    if (pending->brief || pending->long_format)
        columns_parse(columns, pending->long_format ? LONG_FORMAT : BRIEF_FORMAT, &err);
    /* The default columns fill 80 exactly, and one more blank would wrap each line. */
    listing->table.trim = isatty(STDOUT_FILENO) || (columns->count == 0 && !format);
    if (columns->count == 0 && !listing->json &&
        columns_parse(columns, format && format[0] ? format : DEFAULT_FORMAT, &err) < 0) {
        errmsg_prefix(&err, "SJOULE_FORMAT");
        return fail(&err);
    }
    if (!columns->unit && (pending->no_convert || listing->table.style == TABLE_CSV))
        columns->unit = ' ';
    if (time_format && time_format[0] && !strchr(time_format, '%') &&
        !list_contains("standard,relative", time_format))
        fputs("sjoule: SLURM_TIME_FORMAT must be standard, relative or a format such as %H:%M\n",
              stderr);
    columns->time_format = time_format;
    columns_ask(columns, listing->filter);
    columns_ask(&listing->keys, listing->filter);
    if (listing->json)
        filter_ask(listing->filter, "more", "all");
    if (jhas(listing->filter, "nodes") || jhas(listing->filter, "sluids"))
        filter_ask(listing->filter, "cells", "owner");
    if (jhas(listing->filter, "sluids"))
        filter_ask(listing->filter, "cells", "sluids");
    if (jhas(listing->filter, "nodes") && jget_bool(listing->filter, "steps"))
        filter_ask(listing->filter, "more", "steps");
    return GO_ON;
}

int listing_parse(struct listing *listing, int argc, char **argv)
{
    static const char letters[] = "aA:bBcC:DeE:f:F:g:hi:I:j:k:K:lLM:nN:o:pPq:r:R:s:S:Tu:vVW:x:X";
    struct pending pending = {0};
    struct errmsg err;
    int option;

    *listing = (struct listing){
        .filter = json_pack("{sb}", "steps", true),
        .now = time(NULL),
        .since = -1,
        .until = -1,
        .table = {.out = stdout, .delimiter = "|"},
    };
    while ((option = getopt_long(argc, argv, letters, options, NULL)) != -1) {
        int taken = take_filter(listing, &pending, option, &err);
        int status = taken > 0 ? take_layout(listing, &pending, option) : GO_ON;

        if (taken < 0)
            return usage_error("sjoule", "%s", err.text);
        if (status != GO_ON)
            return status;
    }
    if (optind < argc)
        return usage_error("sjoule", "unexpected argument \"%s\"", argv[optind]);
    settle_jobs(listing, &pending);

    int status = settle_window(listing, pending.verbose);

    return status == GO_ON ? settle_columns(listing, &pending) : status;
}
