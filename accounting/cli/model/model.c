/* model.c - `sjoule model`: its options, and the actions that work on files */
#include "accounting/cli/model/model.h"

#include "accounting/cli/commands.h"
#include "accounting/formats/number.h"
#include "accounting/node/model_file.h"
#include "accounting/render/table.h"
#include "common/clock.h"
#include "common/parse.h"
#include "common/util.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] =
    "Usage: sjoule model KIND fit FILE [-o MODEL]   learn from a CSV file\n"
    "       sjoule model KIND predict MODEL FILE    print watts or seconds by row\n"
    "       sjoule model KIND fit                   learn from the database; install\n"
    "       sjoule model KIND install MODEL         use MODEL for a type of node\n"
    "       sjoule model power record -o FILE       calibrate on this metered node\n"
    "       sjoule model list                       node types, and their models\n"
    "KIND is power or runtime. A model is scored on work that it never saw, and the\n"
    "simple one stays unless another wins. Admins alone may use the database.\n\n"
    "power's columns: workload, time_s, user_pct, system_pct, iowait_pct, ctx_per_s,\n"
    "  optionally clock_ghz, and power_w to fit\n"
    "runtime's columns: app, cores, peak_ghz, cycles, instructions, other counters,\n"
    "  optionally job, and time_s to fit\n\n"
    "  -o, --output FILE     write the model, or the recording, there\n"
    "      --node-type TYPE  this type of node alone, as `list` shows it\n"
    "      --dry-run         score a fit from the database, and install nothing\n"
    "      --export FILE     keep the rows that came from the database\n"
    "      --decimal MARK    point or comma, where 1,234 could be read either way\n"
    "      --duration TIME   how long to record (10min)\n"
    "      --sysroot DIR     record the meters in DIR/sys\n"
    "  -f, --config FILE     record with FILE in place of sjoule.conf\n"
    "      --json            as JSON\n"
    "  -h, --help            show this text\n";

static int64_t fit_began;
static int shown_pct;

void model_progress(double done)
{
    bool live = isatty(STDERR_FILENO);
    int pct = (int)(100 * done);

    if (mono_us() - fit_began < SECOND || pct < shown_pct + (live ? 1 : 20))
        return;
    shown_pct = pct;
    fprintf(stderr, "sjoule: fitting, %d%% done%c", pct, live ? '\r' : '\n');
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;

    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

json_t *model_fit_file(const struct model_kind *kind, const char *path, const char *basis,
                       const struct model_options *options, json_t **report, struct errmsg *err)
{
    const struct training_file file = {path, options->decimal_mark, true, json_array()};

    fit_began = mono_us();
    shown_pct = 0;

    json_t *model = kind->fit(&file, report, err);

    if (shown_pct > 0 && isatty(STDERR_FILENO))
        fprintf(stderr, "%30s\r", "");
    if (!model) {
        json_decref(file.notes);
        return NULL;
    }
    jset_text(model, "basis", basis);
    model_seal(model, kind->name);
    json_object_set_new(*report, "notes", file.notes);
    jset_text(*report, "version", jget_text(model, "checksum"));
    if (kind->check(model, err) == 0 &&
        (!options->output || model_write(options->output, model, err) == 0))
        return model;
    json_decref(model);
    json_decref(*report);
    return NULL;
}

void model_print_report(const struct model_kind *kind, const json_t *report)
{
    const json_t *note;
    size_t index;

    kind->print(report);
    printf("Version    %s\n", jget_text(report, "version"));
    json_array_foreach (json_object_get(report, "notes"), index, note)
        print_folded(stdout, "Note       ", json_string_value(note));
}

static int fit(const struct model_kind *kind, const char *path, const struct model_options *options)
{
    struct errmsg err;
    json_t *report;

    if (options->output && is_same_file(path, options->output))
        return usage_error("sjoule model", "the model would replace its own data, %s", path);

    json_t *model =
        model_fit_file(kind, path, kind == &runtime_kind ? "cycles" : NULL, options, &report, &err);

    if (!model)
        return fail(&err);
    if (!options->output)
        training_note(json_object_get(report, "notes"), "Nothing was written; -o names a file.");
    if (options->json) {
        print_json(stdout, report);
        putchar('\n');
    } else {
        model_print_report(kind, report);
    }
    json_decref(report);
    json_decref(model);
    return EXIT_SUCCESS;
}

static void print_predictions_json(const struct model_kind *kind, const json_t *model,
                                   const double *values, size_t count, json_t *notes)
{
    double error = jget_number(model, "error");
    json_t *report =
        json_pack("{so sf sf ss sO}", kind->figure, model_numbers(values, count), "low_factor",
                  jhas(model, "low") ? jget_number(model, "low") : fmax(1 - error, 0),
                  "high_factor", jhas(model, "high") ? jget_number(model, "high") : 1 + error,
                  "version", jget_text(model, "checksum"), "notes", notes);

    print_json(stdout, report);
    putchar('\n');
    json_decref(report);
}

static int predict(const struct model_kind *kind, const json_t *model, const char *path,
                   const struct model_options *options)
{
    const struct training_file file = {path, options->decimal_mark, false, json_array()};
    struct errmsg err;
    size_t count = 0;
    double *values = kind->predict(model, &file, &count, &err);
    int status = values ? EXIT_SUCCESS : fail(&err);

    if (values && options->json) {
        print_predictions_json(kind, model, values, count, file.notes);
    } else if (values) {
        for (size_t i = 0; i < count; i++) {
            if (isfinite(values[i]))
                printf("%.*g", kind == &power_kind ? 6 : 12, values[i]);
            putchar('\n');
        }
        for (size_t i = 0; i < json_array_size(file.notes); i++)
            fprintf(stderr, "sjoule: %s\n", json_string_value(json_array_get(file.notes, i)));
    }
    json_decref(file.notes);
    free(values);
    return status;
}

/* With no data file, the model is installed. */
static int use_model(const struct model_kind *kind, const char *path, const char *data,
                     const struct model_options *options)
{
    struct errmsg err;
    json_t *model = model_read(path, kind->name, &err);
    int status;

    if (!model)
        return fail(&err);
    if (kind->check(model, &err) < 0) {
        errmsg_prefix(&err, "%s", path);
        status = fail(&err);
    } else {
        status = data ? predict(kind, model, data, options) : model_install(model, options);
    }
    json_decref(model);
    return status;
}

/* Returns GO_ON, or the exit status. */
static int take_option(struct model_options *options, int option, const char *program)
{
    switch (option) {
    case 'o':
        options->output = optarg;
        return GO_ON;
    case 't':
        options->node_type = optarg;
        return GO_ON;
    case 'n':
        options->dry_run = true;
        return GO_ON;
    case 'e':
        options->export = optarg;
        return GO_ON;
    case 'd':
        if (!number_mark_named(optarg, &options->decimal_mark))
            return usage_error(program, "--decimal is \"%s\", not point or comma", optarg);
        return GO_ON;
    case 'D':
        if (!parse_duration(optarg, &options->duration) || options->duration < 5 * SECOND ||
            options->duration > 24 * HOUR)
            return usage_error(program, "--duration is \"%s\", not a time from 5s to 24h", optarg);
        return GO_ON;
    case 'r':
        options->sys_root = optarg;
        return GO_ON;
    case 'f':
        options->config_path = optarg;
        return GO_ON;
    case 'J':
        options->json = true;
        return GO_ON;
    case 'h':
        fputs(usage, stdout);
        return EXIT_SUCCESS;
    default:
        return usage_error(program, NULL);
    }
}

static const struct option long_options[] = {
    {"output", required_argument, NULL, 'o'},
    {"node-type", required_argument, NULL, 't'},
    {"dry-run", no_argument, NULL, 'n'},
    {"export", required_argument, NULL, 'e'},
    {"decimal", required_argument, NULL, 'd'},
    {"duration", required_argument, NULL, 'D'},
    {"sysroot", required_argument, NULL, 'r'},
    {"config", required_argument, NULL, 'f'},
    {"json", no_argument, NULL, 'J'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

enum action { LIST, FIT_SITE, FIT_FILE, PREDICT, INSTALL, RECORD, ACTIONS };

static const struct {
    const char *name;
    int operands;
    const char *options;
    const char *form;
} actions[ACTIONS] = {
    [LIST] = {"list", 0, "J", "list"},
    [FIT_SITE] = {"fit", 0, "Jotne", "fit"},
    [FIT_FILE] = {"fit", 1, "Jod", "fit FILE"},
    [PREDICT] = {"predict", 2, "Jd", "predict MODEL FILE"},
    [INSTALL] = {"install", 1, "Jt", "install MODEL"},
    [RECORD] = {"record", 0, "JoDrf", "record -o FILE"},
};

/* Returns GO_ON, or the exit status. `words` begin with the action's name. */
static int find_action(char **words, int count, const bool *given, enum action *found)
{
    const char *form = NULL;

    for (*found = 0; *found < ACTIONS; ++*found) {
        if (strcmp(words[0], actions[*found].name) != 0)
            continue;
        form = actions[*found].form;
        if (actions[*found].operands == count - 1)
            break;
    }
    if (!form)
        return usage_error("sjoule model", "\"%s\" is not fit, predict, install, record or list",
                           words[0]);
    if (*found == ACTIONS)
        return usage_error("sjoule model", "the form is: %s", form);
    for (const struct option *option = long_options; option->name; option++) {
        if (given[option->val] && !strchr(actions[*found].options, option->val))
            return usage_error("sjoule model", "--%s does not go with %s", option->name, form);
    }
    return GO_ON;
}

static int act(const struct model_kind *kind, enum action action, char **operands,
               const struct model_options *options)
{
    if (!kind)
        return model_list(options);
    switch (action) {
    case FIT_SITE:
        return model_fit_site(kind, options);
    case FIT_FILE:
        return fit(kind, operands[0], options);
    case PREDICT:
        return use_model(kind, operands[0], operands[1], options);
    case INSTALL:
        return use_model(kind, operands[0], NULL, options);
    case RECORD:
        if (kind != &power_kind || !options->output)
            return usage_error("sjoule model", "the form is: power record -o FILE");
        return model_record(options);
    default:
        return model_list(options);
    }
}

int model_main(int argc, char **argv)
{
    struct model_options options = {.duration = 10 * MINUTE};
    const struct model_kind *kind = NULL;
    bool given[128] = {false};
    enum action action;
    int status;

    for (int option; (option = getopt_long(argc, argv, "o:f:h", long_options, NULL)) != -1;) {
        if ((status = take_option(&options, option, argv[0])) != GO_ON)
            return status;
        given[option] = true;
    }
    if (optind < argc && strcmp(argv[optind], power_kind.name) == 0)
        kind = &power_kind;
    if (optind < argc && strcmp(argv[optind], runtime_kind.name) == 0)
        kind = &runtime_kind;
    if (!kind && (optind == argc || strcmp(argv[optind], "list") != 0))
        return usage_error(argv[0], "begin with power, runtime or list");
    optind += kind != NULL;
    if (optind == argc)
        return usage_error(argv[0], "say what to do: fit, predict or install");
    status = find_action(argv + optind, argc - optind, given, &action);
    return status == GO_ON ? act(kind, action, argv + optind + 1, &options) : status;
}
