/* options.h - the one way in which subcommands read their command lines */
#ifndef SJOULE_OPTIONS_H
#define SJOULE_OPTIONS_H

#include "accounting/reports/output.h"
#include "common/config.h"

#include <argp.h>

/* The keys of shared options that have no letter. A command's own start at OPTION_OWN. */
enum {
    OPTION_JSON = 256,
    OPTION_CSV,
    OPTION_HTML,
    OPTION_DELIMITER,
    OPTION_DECIMAL,
    OPTION_SYSROOT,
    OPTION_USAGE, /* a second name for --help, where a command has it */
    OPTION_OWN,
    OPTION_KEYS = OPTION_OWN + 32
};

/* The groups of options that several commands have. */
enum {
    WITH_JSON = 1 << 0,
    WITH_HTML = 1 << 1,
    WITH_RECORDS = 1 << 2, /* --csv, -p, -P, -n and --delimiter */
    WITH_CLUSTER = 1 << 3, /* -M */
    WITH_CONFIG = 1 << 4,  /* -f */
    WITH_SYSROOT = 1 << 5,
    WITH_DECIMAL = 1 << 6,
};

struct syntax {
    const char *forms; /* what follows the options; a line for each form */
    const char *help;  /* what is after a \v goes below the options */
    const struct argp_option *options;
    unsigned shared;
    bool wraps_command; /* the options end at the first operand */
    /* Or NULL. It sees each option in turn, and fails for a bad value. */
    int (*take)(void *request, int key, const char *value, struct errmsg *err);
    void (*print_more_help)(FILE *out); /* or NULL */
};

struct command_line {
    /* By key: the option's last value, "" if it has none, or NULL if it was not given. */
    const char *given[OPTION_KEYS];
    struct output output; /* to stdout and stderr */
    char decimal_mark;
    char **operands; /* ended by NULL */
    int count;
};

/* After --help or a bad option, it ends the process. `request` is for the syntax's take(). */
struct command_line read_command_line(const struct syntax *syntax, int argc, char **argv,
                                      void *request);
/* The long name of one of the command's options, or NULL. */
const char *option_name(const struct syntax *syntax, int key);

/* Prints the error, and returns EXIT_FAILURE. */
int fail(const struct errmsg *err);
/* The exit status for a report's result, which may be BAD_REQUEST. Prints any error. */
int report_status(const char *command, int result, const struct errmsg *err);
/* Flushes stdout. Returns `status`, or EXIT_FAILURE if the output could not be written. */
int finish(int status);

/* Unless `path` names it, a config file need not exist. `node` is Slurm's name for this machine,
 * and `sys_root` is --sysroot. Each may be NULL. */
int local_config(struct config *config, const char *path, const char *node, const char *sys_root,
                 struct errmsg *err);

#endif
