/* events.h - give the node's jobs an event as the plugin writes it */
#ifndef SJOULE_TEST_EVENTS_H
#define SJOULE_TEST_EVENTS_H

#include "accounting/node/jobs.h"

void apply_event(struct jobs *jobs, const struct hook_event *hook);

#endif
