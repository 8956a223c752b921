/* client.h - ask the server or the node's collector one question. These calls block. */
#ifndef SJOULE_CLIENT_H
#define SJOULE_CLIENT_H

#include "common/config.h"
#include "common/json.h"

/* Sends request, with the given type, to the first server of Server= that answers,
 * beginning with the one that answered last. Returns the
 * reply once its sender, type and nonce are proven, or NULL, also if the reply is a refusal.
 * `timeout` is for each server. Steals the reference to request. */
json_t *ask_server(const struct config *config, const char *type, json_t *request, int64_t timeout,
                   struct errmsg *err);
/* The same for news that may be lost. Nothing proves that the server has had it. The thread keeps
 * the connection for its next news. */
int tell_server(const struct config *config, const char *type, json_t *request, int64_t timeout,
                struct errmsg *err);

/* The same for the collector. If its socket cannot be reached, errno says why. */
json_t *ask_collector(const struct config *config, const char *type, json_t *request,
                      int64_t timeout, struct errmsg *err);

#endif
