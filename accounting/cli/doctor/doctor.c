/* doctor.c - check an installation, and say how to mend each fault */
#include "accounting/cli/doctor/doctor.h"

#include "accounting/cli/commands.h"
#include "accounting/cli/doctor/accept.h"
#include "accounting/render/table.h"
#include "common/util.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] =
    "Usage: sjoule doctor [OPTION]...\n"
    "       sjoule doctor --accept [OPTION]... [-- COMMAND...]\n"
    "Check this machine's installation. Run it as root on a compute node to see all.\n\n"
    "      --cluster      check the server; list silent nodes and missing jobs\n"
    "      --accept       load an idle node, and test its meters, a clock change and\n"
    "                     a user's perf stat; COMMAND loads its GPUs\n"
    "      --duration TIME\n"
    "                     how long that takes (default: 3min)\n"
    "      --capture DIR  also save the test in a new folder, with no personal data\n"
    "      --replay DIR   judge such a capture, in place of this node\n"
    "  -f, --config FILE  read FILE in place of sjoule.conf\n"
    "  -N, --node NAME    this node's name in Slurm (default: its short host name)\n"
    "      --sysroot DIR  look for meters under DIR/sys\n"
    "      --json         as JSON\n"
    "  -h, --help         show this text\n";

static const char *const verdicts[] = {"ok", "note", "warn", "fail"};

PRINTF_LIKE(3, 0)
static void add_text(struct exam *exam, const char *key, const char *fmt, va_list args)
{
    char text[2048];

    vsnprintf(text, sizeof text, fmt, args);
    jset_text(json_array_get(exam->findings, json_array_size(exam->findings) - 1), key, text);
}

void finding(struct exam *exam, const char *check, enum verdict verdict, const char *fmt, ...)
{
    va_list args;

    json_array_append_new(exam->findings,
                          json_pack("{ss ss}", "check", check, "status", verdicts[verdict]));
    va_start(args, fmt);
    add_text(exam, "message", fmt, args);
    va_end(args);
}

void mend(struct exam *exam, const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    add_text(exam, "fix", fmt, args);
    va_end(args);
}

static bool check_config(struct exam *exam, const char *path, const char *node)
{
    const struct config *config = &exam->config;
    struct stat status;
    struct errmsg err;

    if (config_load(&exam->config, path, node, &err) < 0) {
        finding(exam, "config", VERDICT_FAIL, "%s", err.text);
        if (access(config->path, R_OK) == 0 || strstr(err.text, "plugstack.conf: "))
            mend(exam, "correct that line, and run this again");
        else
            mend(exam, "create it, readable by all, from %s; or point SJOULE_CONF at yours",
                 PKGDATADIR "/sjoule.conf.example");
        return false;
    }
    if (stat(config->path, &status) == 0 && (status.st_mode & S_IWOTH)) {
        finding(exam, "config", VERDICT_FAIL, "any user can change %s", config->path);
        mend(exam, "chmod 644 %s", config->path);
    } else if (strstr(config->database, "password=")) {
        finding(exam, "config", VERDICT_WARN,
                "%s holds a password, and every user must be able "
                "to read that file",
                config->path);
        mend(exam, "move it to the .pgpass file of ServerUser");
    } else if (!config->enabled) {
        finding(exam, "config", VERDICT_WARN, "Enabled=no, so no job is accounted");
        mend(exam, "set Enabled=yes in %s", config->path);
    } else {
        finding(exam, "config", VERDICT_OK, "%s",
                access(config->path, F_OK) == 0 ? config->path
                                                : "the plugin's arguments in plugstack.conf");
    }
    return true;
}

static int report(const struct exam *exam, bool json)
{
    const json_t *item;
    size_t index;
    int faults = 0;
    int warnings = 0;
    char label[32];

    json_array_foreach (exam->findings, index, item) {
        bool failed = jtext_is(item, "status", "fail");

        faults += failed;
        warnings += jtext_is(item, "status", "warn");
        if (json)
            continue;
        format_into(label, sizeof label, "%-4s  %-10s ",
                    failed ? "FAIL" : jget_text(item, "status"), jget_text(item, "check"));
        print_folded(stdout, label, jget_text(item, "message"));
        if (jhas(item, "fix"))
            print_folded(stdout, "         to mend ", jget_text(item, "fix"));
    }
    if (json) {
        json_t *out = json_pack("{sb sO}", "ok", faults == 0, "checks", exam->findings);

        print_json(stdout, out);
        putchar('\n');
        json_decref(out);
    } else {
        printf("%d fault%s, %d warning%s.\n", faults, faults == 1 ? "" : "s", warnings,
               warnings == 1 ? "" : "s");
    }
    return faults ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int examine(const char *path, const char *node, const char *sysroot, bool cluster, bool json)
{
    struct exam exam = {.is_compute_node = true, .findings = json_array()};
    struct errmsg err;

    /* With settings half read, the other checks would report faults that are not there. */
    if (check_config(&exam, path, node)) {
        if (sysroot && config_set_path(&exam.config, "SysRoot", sysroot, &err) < 0) {
            json_decref(exam.findings);
            return usage_error("sjoule doctor", "%s", err.text);
        }
        if (!cluster) {
            check_slurm(&exam);
            exam.is_compute_node |= sysroot != NULL;
            check_node(&exam);
        }
        check_server(&exam);
        if (cluster) {
            setenv("SJOULE_CONF", exam.config.path, true); /* for fetch_pages() */
            check_cluster(&exam);
            check_missing_jobs(&exam);
        }
    }

    int status = report(&exam, json);

    json_decref(exam.findings);
    return status;
}

int doctor_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'f'},
        {"node", required_argument, NULL, 'N'},
        {"sysroot", required_argument, NULL, 's'},
        {"json", no_argument, NULL, 'J'},
        {"cluster", no_argument, NULL, 'C'},
        {"accept", no_argument, NULL, 'A'},
        {"duration", required_argument, NULL, 'd'},
        {"capture", required_argument, NULL, 'c'},
        {"replay", required_argument, NULL, 'r'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const char *path = NULL;
    const char *node = NULL;
    const char *sysroot = NULL;
    struct accept_options test = {0};
    bool accept = false;
    bool cluster = false;
    bool json = false;
    int option;

    while ((option = getopt_long(argc, argv, "+f:N:h", options, NULL)) != -1) {
        switch (option) {
        case 'f':
            path = optarg;
            break;
        case 'N':
            node = optarg;
            break;
        case 's':
            sysroot = optarg;
            break;
        case 'C':
            cluster = true;
            break;
        case 'A':
            accept = true;
            break;
        case 'd':
            test.duration = optarg;
            break;
        case 'c':
            test.capture = optarg;
            break;
        case 'r':
            test.replay = optarg;
            break;
        case 'J':
            json = true;
            break;
        case 'h':
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        default:
            return usage_error(argv[0], NULL);
        }
    }
    if (accept && cluster)
        return usage_error(argv[0], "give --accept or --cluster, not both");
    if (accept) {
        test.command = optind < argc ? (const char *const *)argv + optind : NULL;
        return accept_main(&test, path, node, sysroot, json);
    }
    if (test.duration || test.capture || test.replay)
        return usage_error(argv[0], "--duration, --capture and --replay go with --accept");
    if (optind < argc)
        return usage_error(argv[0], "unexpected argument \"%s\"", argv[optind]);
    return examine(path, node, sysroot, cluster, json);
}
