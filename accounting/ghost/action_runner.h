/* action_runner.h - look into a GPU, or act on it or on a job, on a thread of its own.
 * Any of it can hang on the driver, the server or Slurm. */
#ifndef SJOULE_ACTION_RUNNER_H
#define SJOULE_ACTION_RUNNER_H

#include "accounting/sensors/sensor.h"
#include "common/json.h"

struct action_run;

/* `order` has "action" and what that needs; it is copied. `sensor` is NULL for a job.
 *
 *   inspect        returns what gpu_inspect() does
 *   read-limit     returns limit_mw and least_mw
 *   set-limit      sets limit_mw, and asks nobody
 *   reset-clocks, cap-power (to least_mw), program, drain, warn, cancel
 *                  happen only if the server permits
 *
 * The outcome has "refused", with the reason, if it was not done, and "untried" too if it had
 * no permit or was called off. */
struct action_run *action_run_start(const struct config *config, const struct sensor *sensor,
                                    const json_t *order);
/* Stops one that still waits for its permit. False if it may be setting a cap right now. */
bool action_run_call_off(struct action_run *action_run);
/* Once it is done: frees it, and returns the order with the outcome's members. Else NULL. */
json_t *action_run_finish(struct action_run *action_run);

#endif
