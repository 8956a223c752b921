/* list.c - sjoule with no subcommand: sacct, with energy */
#include "accounting/cli/commands.h"

#include "accounting/reports/job_list.h"
#include "accounting/reports/selection.h"
#include "common/parse.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_FORMAT "JobID,JobName,State,Elapsed,NNodes%6,kWh,AvePower,Source"
#define BRIEF_FORMAT "JobID,State,ExitCode"
#define LONG_FORMAT \
    "JobID,JobIDRaw,JobName,Partition,AllocCPUS,Elapsed,State,ExitCode,ConsumedEnergy,CPUEnergy," \
    "MemEnergy,GPUEnergy,OtherEnergy,AvePower,Source,Scope,Coverage"

enum {
    NAME = OPTION_OWN,
    TAG,
    HETJOB,
    SORT,
    UNITS,
    NO_CONVERT,
    NO_EFFECT,
    ENV,
    EXPAND,
    FEDERATION,
    YAML
};

static const struct argp_option options[] = {
    {.doc = "Which jobs:"},
    {"jobs", 'j', "LIST", .doc = "as 123, 123.0, 123_4, 123_[4-6], 123+1, or by SLUID"},
    {"user", 'u', "LIST", .doc = "these users' jobs, by name or uid (default: yours)"},
    {"uid", .flags = OPTION_ALIAS | OPTION_HIDDEN},
    {"allusers", 'a', .doc = "all jobs that you may see"},
    {"accounts", 'A', "LIST", .doc = "of these accounts, and those below them"},
    {"partition", 'r', "LIST", .doc = "in these partitions"},
    {"qos", 'q', "LIST", .doc = "with these QOS"},
    {"group", 'g', "LIST", .doc = "of these groups"},
    {"gid", .flags = OPTION_ALIAS | OPTION_HIDDEN},
    {"nodelist", 'N', "LIST", .doc = "on these nodes"},
    {"state", 's', "LIST", .doc = "in these states"},
    {"name", NAME, "LIST", .doc = "with these names"},
    {"tag", TAG, "LIST", .doc = "with these tags"},
    {"clusters", 'M', "LIST", .doc = "of these clusters, or all"},
    {"cluster", .flags = OPTION_ALIAS | OPTION_HIDDEN},
    {"allclusters", 'L', .doc = "of all clusters"},
    {"nnodes", 'i', "N[-M]", .doc = "with this many nodes"},
    {"ncpus", 'I', "N[-M]", .doc = "with this many CPUs"},
    {"timelimit-min", 'k', "TIME", .doc = "with this time limit; with -K, at least this"},
    {"timelimit-max", 'K', "TIME", .doc = "with at most this time limit"},
    {"whole-hetjob", HETJOB, "yes|no", OPTION_ARG_OPTIONAL,
     .doc = "all of a heterogeneous job, or only what -j names"},
    {"starttime", 'S', "TIME", .doc = "from TIME (default: today; with -j, ever; with -s, now)"},
    {"endtime", 'E', "TIME", .doc = "until TIME"},
    {"allocations", 'X', .doc = "no steps"},
    {"duplicates", 'D', .doc = "every run of a requeued job, not only the last"},
    {.doc = "What to show:"},
    {"truncate", 'T', .doc = "cut Start, End and Elapsed to the window"},
    {"format", 'o', "LIST", .doc = "these fields, each as NAME or NAME%WIDTH"},
    {"fields", .flags = OPTION_ALIAS | OPTION_HIDDEN},
    {"helpformat", 'e', .doc = "list the fields"},
    {"help-fields", .flags = OPTION_ALIAS | OPTION_HIDDEN},
    {"brief", 'b', .doc = "few fields"},
    {"long", 'l', .doc = "many fields"},
    {"sort", SORT, "LIST", .doc = "order jobs by these fields; -NAME puts the most first"},
    {"units", UNITS, "K|M|G|T|P", .doc = "joules and watts in one unit"},
    {"noconvert", NO_CONVERT, .doc = "joules and watts as they are"},
    {"verbose", 'v', .doc = "show the window in use"},
    {"version", 'V', .doc = "show the version", .group = -1},
    {"usage", OPTION_USAGE, .flags = OPTION_HIDDEN},
    {"array", NO_EFFECT, .flags = OPTION_HIDDEN},
    {"local", NO_EFFECT, .flags = OPTION_HIDDEN},
    {"use-local-uid", NO_EFFECT, .flags = OPTION_HIDDEN},
    /* These of sacct's are refused, and their text says why. */
    {"batch-script", 'B', .flags = OPTION_HIDDEN, .doc = "it does not keep batch scripts"},
    {"completion", 'c', .flags = OPTION_HIDDEN, .doc = "it does not read job completion records"},
    {"constraints", 'C', "LIST", OPTION_HIDDEN, .doc = "it does not record constraints"},
    {"file", 'f', "FILE", OPTION_HIDDEN,
     .doc = "it reads no file of jobs; sjoule import loads sacct's output"},
    {"flags", 'F', "LIST", OPTION_HIDDEN, .doc = "it does not record how jobs were scheduled"},
    {"reason", 'R', "LIST", OPTION_HIDDEN, .doc = "it does not record why jobs waited"},
    {"wckeys", 'W', "LIST", OPTION_HIDDEN, .doc = "it does not record wckeys; see --tag"},
    {"associations", 'x', "LIST", OPTION_HIDDEN,
     .doc = "it does not record associations; see -A and -u"},
    {"env-vars", ENV, .flags = OPTION_HIDDEN, .doc = "it does not keep jobs' environments"},
    {"expand-patterns", EXPAND, .flags = OPTION_HIDDEN,
     .doc = "it does not record jobs' file names"},
    {"federation", FEDERATION, .flags = OPTION_HIDDEN, .doc = "it knows no federations; see -L"},
    {"yaml", YAML, .flags = OPTION_HIDDEN, .doc = "use --json, which YAML parsers read"},
    {0},
};

static int select_time(struct listing *listing, int key, const char *value, struct errmsg *err)
{
    time_t moment;

    if (parse_time(value, listing->now, &moment, err) < 0)
        return -1;
    *(key == 'S' ? &listing->since : &listing->until) = moment;
    return 0;
}

static int select_limit(int64_t *minutes, const char *value, struct errmsg *err)
{
    if (!parse_slurm_duration(value, minutes))
        return errmsg_set(err, "\"%.40s\" is not a time limit, such as 30 or 1-12:00:00", value);
    *minutes = (*minutes + 59) / 60;
    return 0;
}

static int select_hetjob(struct listing *listing, const char *value, struct errmsg *err)
{
    bool whole = true;

    if (value && !parse_switch(value, &whole))
        return errmsg_set(err, "--whole-hetjob takes yes or no, not \"%.40s\"", value);
    listing->het_rule = whole ? HET_WHOLE : HET_ONLY_NAMED;
    jset_bool(listing->filter, "whole_hetjob", whole);
    return 0;
}

static int take_layout(struct listing *listing, int key, const char *value, struct errmsg *err)
{
    switch (key) {
    case 'o':
    case SORT:
        /* sacct also exits with 1 for a field that it does not know. */
        if (key == 'o' ? columns_parse(&listing->columns, value, err) < 0
                       : columns_parse_keys(&listing->keys, value, err) < 0)
            exit(fail(err));
        return 0;
    case UNITS:
        listing->columns.unit = (char)toupper((unsigned char)*value);
        return *value && strchr("KMGTP", listing->columns.unit)
                   ? 0
                   : errmsg_set(err, "--units takes K, M, G, T or P");
    case 'e':
        fields_print_names(stdout);
        exit(finish(EXIT_SUCCESS));
    case 'V':
        puts("sjoule " PACKAGE_VERSION);
        exit(finish(EXIT_SUCCESS));
    default:
        for (const struct argp_option *known = options; known->name || known->doc; known++) {
            if (known->key == key && known->flags & OPTION_HIDDEN && known->doc)
                return errmsg_set(err, "sjoule cannot serve sacct's --%s: %s", known->name,
                                  known->doc);
        }
        return 0;
    }
}

static int take_option(void *context, int key, const char *value, struct errmsg *err)
{
    struct listing *listing = context;
    json_t *filter = listing->filter;

    switch (key) {
    case 'j':
        return select_jobs_or_sluids(filter, value, err);
    case 'u':
        listing->all_users = strcmp(value, "-1") == 0;
        return listing->all_users ? 0 : select_users(filter, value, err);
    case 'a':
        listing->all_users = true;
        return 0;
    case 'A':
        return select_texts(filter, "accounts", value, err);
    case 'r':
        return select_texts(filter, "partitions", value, err);
    case 'q':
        return select_texts(filter, "qoses", value, err);
    case NAME:
        return select_texts(filter, "names", value, err);
    case TAG:
        return select_texts(filter, "tags", value, err);
    case 'M':
    case 'L':
        return select_clusters(filter, key == 'L' ? "all" : value, err);
    case 'g':
        return select_groups(filter, value, err);
    case 'N':
        return select_nodes(filter, value, err);
    case 's':
        return select_states(filter, value, err);
    case 'i':
    case 'I':
        return select_range(filter, key == 'i' ? "nnodes" : "ncpus", value, err);
    case 'k':
    case 'K':
        return select_limit(&listing->limit_min[key == 'K'], value, err);
    case 'S':
    case 'E':
        return select_time(listing, key, value, err);
    case HETJOB:
        return select_hetjob(listing, value, err);
    case 'X':
    case 'D':
        jset_bool(filter, key == 'X' ? "steps" : "duplicates", key == 'D');
        return 0;
    default:
        return take_layout(listing, key, value, err);
    }
}

static const struct syntax syntax = {
    .forms = "\nCOMMAND [ARGUMENT...]",
    .help = "With no command, list jobs and steps with their energy. The options are sacct's. "
            "A LIST has commas.",
    .options = options,
    .shared = WITH_JSON | WITH_RECORDS,
    .take = take_option,
    .print_more_help = commands_print,
};

static int settle_columns(struct listing *listing, const struct command_line *line,
                          struct errmsg *err)
{
    const char *format = getenv("SJOULE_FORMAT");
    const char *time_format = getenv("SLURM_TIME_FORMAT");
    struct columns *columns = &listing->columns;

    if (line->given['l'])
        fputs("sjoule: --long shows energy in place of the memory, disk and CPU statistics that "
              "only sacct has\n",
              stderr);
    if (line->given['b'] || line->given['l'])
        columns_parse(columns, line->given['l'] ? LONG_FORMAT : BRIEF_FORMAT, err);
    /* A script that names its fields gets Source's four words and no others. */
    columns->marks_sources =
        (columns->count == 0 && !format) || line->given['l'] || isatty(STDOUT_FILENO);
    /* The default columns fill 80 exactly, and one more blank would wrap each line. */
    listing->trim = isatty(STDOUT_FILENO) || (columns->count == 0 && !format);
    if (columns->count == 0 && !line->given[OPTION_JSON] &&
        columns_parse(columns, format && format[0] ? format : DEFAULT_FORMAT, err) < 0)
        return errmsg_prefix(err, "SJOULE_FORMAT");
    if (!columns->unit && (line->given[NO_CONVERT] || line->output.style == TABLE_CSV))
        columns->unit = ' ';
    if (time_format && time_format[0] && !strchr(time_format, '%') &&
        !list_contains("standard,relative", time_format))
        fputs("sjoule: SLURM_TIME_FORMAT must be standard, relative or a format such as %H:%M\n",
              stderr);
    columns->time_format = time_format;
    return 0;
}

int list_main(int argc, char **argv)
{
    struct listing listing = {
        .filter = json_pack("{sb}", "steps", true),
        .caller = getuid(),
        .now = time(NULL),
        .since = -1,
        .until = -1,
    };
    const struct command_line line = read_command_line(&syntax, argc, argv, &listing);
    struct errmsg err;
    int result = BAD_REQUEST;

    listing.output = line.output;
    listing.output.form = line.given[OPTION_JSON] ? FORM_JSON : line.output.form;
    listing.truncate = line.given['T'];
    listing.verbose = line.given['v'];
    if (line.count > 0)
        errmsg_set(&err, "unexpected argument \"%s\"", line.operands[0]);
    else if ((result = settle_columns(&listing, &line, &err)) == 0 &&
             (result = job_list_settle(&listing, &err)) == 0)
        result = job_list(&listing, &err);
    job_list_release(&listing);
    return report_status(argv[0], result, &err);
}
