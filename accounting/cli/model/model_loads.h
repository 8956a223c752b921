/* model_loads.h - the built-in mix of loads that a calibration is recorded under */
#ifndef SJOULE_MODEL_LOADS_H
#define SJOULE_MODEL_LOADS_H

#include "common/errmsg.h"

enum { LOAD_KINDS = 8 };

struct loads;

const char *load_kind_name(int kind);

/* Starts a thread for each CPU that this process may use, all at rest. The disk load's file is made
 * beside `path` and has no name. */
struct loads *loads_start(const char *path, struct errmsg *err);
/* `level` is the share of the CPUs to keep at that work. The last of them may work in part. */
void loads_set(struct loads *loads, int kind, double level);
int loads_cpus(const struct loads *loads);
void loads_stop(struct loads *loads);

#endif
