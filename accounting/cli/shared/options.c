#include "accounting/cli/shared/options.h"

#include "accounting/formats/number.h"
#include "common/parse.h"
#include "common/text.h"
#include "common/util.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* In the order of their WITH_ bits. Every command has the last. */
static const struct argp_option *const shared_options[] = {
    (const struct argp_option[]){{"json", OPTION_JSON, .doc = "print JSON"}, {0}},
    (const struct argp_option[]){
        {"html", OPTION_HTML, "FILE", OPTION_ARG_OPTIONAL, .doc = "write one page of HTML"}, {0}},
    (const struct argp_option[]){
        {"csv", OPTION_CSV, .doc = "print CSV"},
        {"parsable", 'p', .doc = "end each field with |"},
        {"parsable2", 'P', .doc = "separate fields with |"},
        {"delimiter", OPTION_DELIMITER, "TEXT", .doc = "use TEXT in place of |"},
        {"noheader", 'n', .doc = "leave the header out"},
        {0}},
    (const struct argp_option[]){{"cluster", 'M', "NAME", .doc = "of another cluster"}, {0}},
    (const struct argp_option[]){
        {"config", 'f', "FILE", .doc = "read FILE in place of sjoule.conf"}, {0}},
    (const struct argp_option[]){
        {"sysroot", OPTION_SYSROOT, "DIR", .doc = "look for meters in DIR/sys"}, {0}},
    (const struct argp_option[]){
        {"decimal", OPTION_DECIMAL, "MARK", .doc = "point or comma, where 1,234 is ambiguous"},
        {0}},
    (const struct argp_option[]){{"help", 'h', .doc = "show this text", .group = -1}, {0}},
};

enum { SHARED_GROUPS = COUNT_OF(shared_options) };

struct parsing {
    const struct syntax *syntax;
    void *request;
    struct command_line line;
};

int fail(const struct errmsg *err)
{
    struct errmsg shown = *err;

    text_make_printable(shown.text);
    fprintf(stderr, "sjoule: %s\n", shown.text);
    return EXIT_FAILURE;
}

int report_status(const char *command, int result, const struct errmsg *err)
{
    if (result == BAD_REQUEST)
        return usage_error(command, "%s", err->text);
    return result < 0 ? fail(err) : EXIT_SUCCESS;
}

int finish(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    fprintf(stderr, "sjoule: cannot write the output: %s\n", strerror(errno));
    return EXIT_FAILURE;
}

static void choose_output(struct output *output, int key, const char *value)
{
    if (key == OPTION_JSON || key == OPTION_HTML) {
        output->form = key == OPTION_JSON ? FORM_JSON : FORM_HTML;
        output->path = value;
    } else if (key == OPTION_CSV || key == 'p' || key == 'P') {
        output->form = FORM_RECORDS;
        output->style = key == 'p' ? TABLE_PARSABLE : key == 'P' ? TABLE_PARSABLE2 : TABLE_CSV;
    } else if (key == OPTION_DELIMITER) {
        output->delimiter = value;
    } else if (key == 'n') {
        output->no_header = true;
    }
}

static void print_help(const struct syntax *syntax, const struct argp_state *state)
{
    argp_help(state->root_argp, stdout, ARGP_HELP_SHORT_USAGE | ARGP_HELP_PRE_DOC, state->name);
    if (syntax->print_more_help)
        syntax->print_more_help(stdout);
    putchar('\n');
    argp_help(state->root_argp, stdout, ARGP_HELP_LONG | ARGP_HELP_POST_DOC, state->name);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type */
static error_t take_option(int key, char *value, struct argp_state *state)
{
    struct parsing *parsing = state->input;
    const struct syntax *syntax = parsing->syntax;
    struct errmsg err;

    if (key <= ARGP_KEY_ARG || key >= OPTION_KEYS)
        return ARGP_ERR_UNKNOWN;
    if (key == 'h' || key == OPTION_USAGE) {
        print_help(syntax, state);
        exit(finish(EXIT_SUCCESS));
    }
    if (key == OPTION_DECIMAL && !number_mark_named(value, &parsing->line.decimal_mark))
        exit(usage_error(state->name, "--decimal is \"%s\", not point or comma", value));
    if (syntax->take && syntax->take(parsing->request, key, value, &err) < 0)
        exit(usage_error(state->name, "%s", err.text));
    choose_output(&parsing->line.output, key, value);
    parsing->line.given[key] = value ? value : "";
    return 0;
}

static error_t take_own_option(int key, char *value, struct argp_state *state)
{
    if (key != ARGP_KEY_INIT)
        return take_option(key, value, state);
    for (int i = 0; state->root_argp->children[i].argp; i++)
        state->child_inputs[i] = state->input;
    /* A bad option is still named, but argp neither exits nor suggests a --usage that is absent. */
    state->err_stream = NULL;
    return 0;
}

static bool has_group(const struct syntax *syntax, unsigned group)
{
    return syntax->shared & 1U << group || group == SHARED_GROUPS - 1;
}

struct command_line read_command_line(const struct syntax *syntax, int argc, char **argv,
                                      void *request)
{
    struct parsing parsing = {syntax, request, {.output = {stdout, stderr, .delimiter = "|"}}};
    struct argp groups[SHARED_GROUPS];
    struct argp_child children[SHARED_GROUPS + 1] = {{0}};
    const struct argp root = {syntax->options, take_own_option, syntax->forms, syntax->help,
                              .children = children};
    int first;

    for (unsigned group = 0, count = 0; group < SHARED_GROUPS; group++) {
        groups[group] = (struct argp){.options = shared_options[group], .parser = take_option};
        if (has_group(syntax, group))
            children[count++].argp = &groups[group];
    }
    if (argp_parse(&root, argc, argv, ARGP_NO_HELP | (syntax->wraps_command ? ARGP_NO_ARGS : 0),
                   &first, &parsing) != 0)
        exit(usage_error(argv[0], NULL));
    parsing.line.operands = argv + first;
    parsing.line.count = argc - first;
    return parsing.line;
}

static const char *name_among(const struct argp_option *option, int key)
{
    while (option && (option->name || option->key || option->doc) && option->key != key)
        option++;
    return option ? option->name : NULL;
}

const char *option_name(const struct syntax *syntax, int key)
{
    const char *name = name_among(syntax->options, key);

    for (unsigned group = 0; !name && group < SHARED_GROUPS; group++)
        name = has_group(syntax, group) ? name_among(shared_options[group], key) : NULL;
    return name;
}

int local_config(struct config *config, const char *path, const char *node, const char *sys_root,
                 struct errmsg *err)
{
    if (config_load(config, path, node, err) < 0 &&
        (path || access(config->path, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR)))
        return -1;
    return sys_root ? config_set_path(config, "SysRoot", sys_root, err) : 0;
}
