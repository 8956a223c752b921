/* accept.c - `sjoule doctor --accept`: a test of one idle node's meters, clock and counters.
 * A trial measures and writes a record, and the verdicts come from that record alone. So a saved
 * record gives them again on any machine. */
#include "accounting/cli/doctor/doctor.h"

#include "accounting/cli/doctor/accept_judge.h"
#include "accounting/cli/doctor/accept_trial.h"
#include "accounting/cli/shared/options.h"
#include "accounting/sensors/capture/capture.h"
#include "common/parse.h"
#include "common/util.h"

#include <stdlib.h>

#define USUAL_DURATION (3 * MINUTE)
#define LEAST_DURATION (3 * SECOND)
#define MOST_DURATION HOUR

static int report(const json_t *record, bool json)
{
    json_auto_t *verdicts = accept_judge(record);

    if (json)
        print_json_line(stdout, verdicts);
    else
        accept_print(verdicts);
    return jget_bool(verdicts, "ok") ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int replay(const char *folder, bool json)
{
    struct errmsg err;
    json_auto_t *record = accept_load(folder, &err);

    return record ? report(record, json) : fail(&err);
}

static int test_node(const struct config *config, const struct accept_options *options,
                     int64_t duration, bool json)
{
    struct errmsg err;

    if (trial_check_idle(config, &err) < 0 ||
        (options->capture && capture_make_folder(options->capture, &err) < 0))
        return fail(&err);

    json_auto_t *record = trial_run(config, duration, options->command, &err);

    if (!record)
        return fail(&err);

    int status = report(record, json);

    fflush(stdout);
    if (options->capture && accept_save(config, record, options->capture, &err) < 0)
        status = fail(&err);
    else if (options->capture && !json)
        puts("The capture is saved. sjoule doctor --accept --replay reads it back.");
    return status;
}

int accept_main(const struct accept_options *options, const char *config_path, const char *node,
                const char *sys_root, bool json)
{
    static const char program[] = "sjoule doctor";
    int64_t duration = USUAL_DURATION;
    struct config config;
    struct errmsg err;

    if (options->replay && (options->duration || options->capture || options->command || sys_root))
        return usage_error(program,
                           "--replay takes no --duration, --capture, --sysroot or command");
    if (options->replay)
        return replay(options->replay, json);
    if (options->duration && (!parse_duration(options->duration, &duration) ||
                              duration < LEAST_DURATION || duration > MOST_DURATION))
        return usage_error(program, "--duration is \"%s\", not a time from 3s to 1h",
                           options->duration);
    if (local_config(&config, config_path, node, sys_root, &err) < 0)
        return fail(&err);
    return test_node(&config, options, duration, json);
}
