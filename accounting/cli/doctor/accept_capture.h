/* accept_capture.h - a trial's record, saved beside the node's sensor files */
#ifndef SJOULE_ACCEPT_CAPTURE_H
#define SJOULE_ACCEPT_CAPTURE_H

#include "common/config.h"
#include "common/json.h"

/* `folder` must be new or empty. The record's messages lose their paths. */
int accept_save(const struct config *config, json_t *record, const char *folder,
                struct errmsg *err);
json_t *accept_load(const char *folder, struct errmsg *err);

#endif
