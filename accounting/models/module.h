/* module.h - what the runtime and power models need to know of the node and its jobs */
#ifndef SJOULE_MODELS_MODULE_H
#define SJOULE_MODELS_MODULE_H

#include "accounting/node/jobs.h"
#include "accounting/node/node.h"

struct profile;

/* `saved` is what profile_save() gave in this boot, or NULL. */
struct profile *profile_create(const json_t *saved);
json_t *profile_save(const struct profile *profile);

/* After a sample at which the jobs' CPU time was read: ten times a second at most. */
void profile_sample(struct profile *profile, struct node *node, struct jobs *jobs, int64_t now);
/* Just before a cut, while a job that has ended is still held. Returns lists by name, for
 * records_append(). Their items follow that cut's other records. */
json_t *profile_take_news(struct profile *profile, struct node *node, struct jobs *jobs);
/* The rows of the server's answer to "hello". */
void profile_take_greeting(struct profile *profile, struct node *node, const json_t *rows);

#endif
