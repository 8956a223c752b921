/* http.h - ask a provider for one JSON document, and ask again while it is busy */
#ifndef SJOULE_HTTP_H
#define SJOULE_HTTP_H

#include "common/errmsg.h"
#include "common/json.h"

struct http_request {
    const char *url;
    const char *token; /* for the header auth-token, or NULL. No message ever holds it. */
};

/* Returns the document of a reply with status 200, or NULL. *status is the last reply's, or 0 if
 * there was none. The error has the provider's own words. */
json_t *http_get(const struct http_request *request, long *status, struct errmsg *err);

#endif
