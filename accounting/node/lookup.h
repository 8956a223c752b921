/* lookup.h - what the node reads besides its meters. Any file may be on a mount that hangs. */
#ifndef SJOULE_LOOKUP_H
#define SJOULE_LOOKUP_H

#include "accounting/node/gres_conf.h"
#include "accounting/sensors/processor.h"
#include "common/config.h"
#include "common/json.h"

/* Opens SysRoot, and describes the processor. Returns the descriptor, or -1. */
int lookup_root(const struct config *config, struct processor *processor,
                struct processor_limits *limits, struct errmsg *err);

struct lookup;

struct lookup *lookup_gres_start(const struct config *config);
/* False if it has not ended by the mono_us() deadline. Otherwise the lookup is gone. */
bool lookup_gres_finish(struct lookup *lookup, int64_t deadline, struct gres_conf *gres);
void lookup_abandon(struct lookup *lookup); /* accepts NULL */

/* The same for a power model. It stores the model, or NULL and why. */
struct lookup *lookup_model_start(const char *path);
bool lookup_model_finish(struct lookup *lookup, int64_t deadline, json_t **model,
                         struct errmsg *err);

#endif
