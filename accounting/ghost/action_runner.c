#include "accounting/ghost/action_runner.h"

#include "accounting/sensors/gpu/inspect.h"
#include "common/blocking_call.h"
#include "common/clock.h"
#include "common/protocol/client.h"
#include "common/slurm/helper.h"
#include "common/spawn.h"
#include "common/text.h"
#include "common/util.h"

#include <ctype.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define PATIENCE (30 * SECOND)

enum stage { ASKING, ACTING, CALLED_OFF };

struct action_run {
    _Atomic enum stage stage;
    bool caps;
    struct blocking_call *blocking_call;
    struct config config;
    struct sensor sensor;
    json_t *order;
};

/* A bad threshold must not act on a whole cluster, so without the server's word nothing is done. */
static int ask_permission(struct action_run *action_run, struct errmsg *err)
{
    json_t *reply =
        ask_server(&action_run->config, "permit", json_deep_copy(action_run->order), PATIENCE, err);
    bool permitted = jget_bool(json_array_get(json_object_get(reply, "rows"), 0), "permitted");

    if (reply && !permitted)
        errmsg_set(err, "the cluster has reached its ActionLimit for this hour");
    json_decref(reply);
    if (permitted &&
        !atomic_compare_exchange_strong(&action_run->stage, &(enum stage){ASKING}, ACTING))
        return errmsg_set(err, "the GPU is wanted again");
    return permitted ? 0 : -1;
}

/* The facts go in its environment, as plain text. No shell reads them. */
static int run_program(const struct action_run *action_run, struct errmsg *err)
{
    static const char *const keys[] = {"cluster", "node",    "gpu", "gpu_index", "job_id", "cause",
                                       "watts",   "floor_w", "pid", "user_name", "command"};
    char variables[COUNT_OF(keys)][320];
    const char *env[COUNT_OF(keys) + 2] = {"PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"};

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *text = jget_text(action_run->order, keys[i]);
        char number[32] = "";

        if (!text && jhas(action_run->order, keys[i]))
            format_into(number, sizeof number, "%.0f", jget_number(action_run->order, keys[i]));
        format_into(variables[i], sizeof variables[i], "SJOULE_GHOST_%s=%s", keys[i],
                    text ? text : number);
        for (char *at = variables[i]; *at != '='; at++)
            *at = (char)toupper((unsigned char)*at);
        text_make_printable(variables[i]);
        env[i + 1] = variables[i];
    }

    pid_t pid = spawn((const char *const[]){action_run->config.ghost_program, NULL}, env, -1, -1);
    int status = pid < 0 ? -1 : spawn_finish(pid, mono_us() + PATIENCE);

    if (status == 0)
        return 0;
    return errmsg_set(err, "GhostProgram %s", status < 0 ? "did not end in time" : "failed");
}

static int tell_slurm(const json_t *order, struct errmsg *err)
{
    char output[4096];
    char job_id[24];

    format_into(job_id, sizeof job_id, "%lld", (long long)jget_int(order, "job_id"));

    const char *const argv[] = {slurm_helper_path(), jget_text(order, "action"),
                                jtext_is(order, "action", "drain") ? jget_text(order, "node")
                                                                   : job_id,
                                jget_text(order, "message"), NULL};

    return spawn_capture(argv, PATIENCE, output, sizeof output, err);
}

static int carry_out(struct action_run *action_run, struct errmsg *err)
{
    json_t *order = action_run->order;
    unsigned present_mw = 0;
    unsigned least_mw = 0;

    if (jtext_is(order, "action", "inspect")) {
        json_object_set_new(order, "found", gpu_inspect(&action_run->sensor));
        return 0;
    }
    if (jtext_is(order, "action", "read-limit")) {
        int result = gpu_power_limits(&action_run->sensor, &present_mw, &least_mw, err);

        jset_int(order, "limit_mw", present_mw);
        jset_int(order, "least_mw", least_mw);
        return result;
    }
    if (jtext_is(order, "action", "set-limit"))
        return gpu_set_power_limit(&action_run->sensor, (unsigned)jget_int(order, "limit_mw"), err);
    if (ask_permission(action_run, err) < 0) {
        jset_bool(order, "untried", true);
        return -1;
    }
    if (jtext_is(order, "action", "reset-clocks"))
        return gpu_reset_clocks(&action_run->sensor, err);
    if (jtext_is(order, "action", "cap-power"))
        return gpu_set_power_limit(&action_run->sensor, (unsigned)jget_int(order, "least_mw"), err);
    return jtext_is(order, "action", "program") ? run_program(action_run, err)
                                                : tell_slurm(order, err);
}

static void work(void *argument)
{
    struct action_run *action_run = argument;
    struct errmsg err;

    if (carry_out(action_run, &err) < 0)
        jset_text(action_run->order, "refused", err.text);
}

struct action_run *action_run_start(const struct config *config, const struct sensor *sensor,
                                    const json_t *order)
{
    struct action_run *action_run = xcalloc(1, sizeof *action_run);

    action_run->config = *config;
    if (sensor)
        action_run->sensor = *sensor;
    action_run->order = json_deep_copy(order);
    action_run->caps = jtext_is(order, "action", "cap-power");
    action_run->blocking_call = blocking_call_create("remedy", work, free, action_run);
    blocking_call_start(action_run->blocking_call);
    return action_run;
}

bool action_run_call_off(struct action_run *action_run)
{
    enum stage found = ASKING;

    atomic_compare_exchange_strong(&action_run->stage, &found, CALLED_OFF);
    return found != ACTING || !action_run->caps;
}

json_t *action_run_finish(struct action_run *action_run)
{
    if (!action_run || !blocking_call_wait(action_run->blocking_call, 0))
        return NULL;

    json_t *order = action_run->order;

    blocking_call_release(action_run->blocking_call);
    return order;
}
