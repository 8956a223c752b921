#include "accounting/cli/fetch/http.h"

#include "common/clock.h"
#include "common/parse.h"
#include "common/text.h"
#include "common/util.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 16 << 20, MOST_TRIES = 4, LONGEST_WAIT_S = 900, UNSTATED_WAIT_S = 30 };
enum { CONNECT_S = 20, TRANSFER_S = 120 };

struct reply {
    CURLcode result;
    long status;
    curl_off_t retry_after_s;
    char *body;
    size_t size;
    FILE *stream; /* which fills the body */
    char fault[CURL_ERROR_SIZE];
};

static size_t take_bytes(char *bytes, size_t size, size_t count, void *context)
{
    struct reply *reply = context;

    return ftell(reply->stream) > MOST_BYTES ? 0 : fwrite(bytes, size, count, reply->stream);
}

static bool is_loopback(const char *url)
{
    CURLU *parts = curl_url();
    char *host = NULL;
    bool loopback = curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
                    curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
                    list_contains("127.0.0.1, [::1], localhost", host);

    curl_free(host);
    curl_url_cleanup(parts);
    return loopback;
}

/* It follows no redirection, which would hand the token to another host. */
static void transfer(const struct http_request *request, struct reply *reply)
{
    CURL *curl = curl_easy_init();
    struct curl_slist *headers = curl_slist_append(NULL, "Accept: application/json");
    char line[512];

    *reply = (struct reply){.result = CURLE_OUT_OF_MEMORY};
    reply->stream = open_memstream(&reply->body, &reply->size);
    if (request->token && format_into(line, sizeof line, "auth-token: %s", request->token))
        headers = curl_slist_append(headers, line);
    if (curl && reply->stream) {
        curl_easy_setopt(curl, CURLOPT_URL, request->url);
        curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
        curl_easy_setopt(curl, CURLOPT_USERAGENT, "sjoule/" PACKAGE_VERSION);
        curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
        curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_S);
        curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)TRANSFER_S);
        curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reply->fault);
        curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_bytes);
        curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
        if (is_loopback(request->url))
            curl_easy_setopt(curl, CURLOPT_PROXY, "");
        reply->result = curl_easy_perform(curl);
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply->status);
        curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &reply->retry_after_s);
    }
    if (reply->stream)
        fclose(reply->stream);
    curl_slist_free_all(headers);
    curl_easy_cleanup(curl);
}

static bool may_pass(const struct reply *reply)
{
    switch (reply->result) {
    case CURLE_OK:
        return reply->status == 429 || reply->status >= 500;
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
        return true;
    default:
        return false;
    }
}

/* Each provider puts its reason under another name. */
static const char *reason_in(const json_t *document)
{
    const json_t *places[] = {
        json_object_get(json_object_get(document, "error"), "message"),
        json_object_get(document, "error"),
        json_object_get(document, "message"),
        json_object_get(json_array_get(json_object_get(document, "detail"), 0), "msg"),
        json_object_get(document, "detail"),
        document,
    };

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (json_is_string(places[i]))
            return json_string_value(places[i]);
    }
    return NULL;
}

static void describe(const struct reply *reply, const json_t *document, const char *token,
                     struct errmsg *err)
{
    if (reply->result == CURLE_WRITE_ERROR) {
        errmsg_set(err, "the reply is longer than %d MiB", MOST_BYTES >> 20);
        return;
    }
    if (reply->result != CURLE_OK) {
        errmsg_set(err, "%s", reply->fault[0] ? reply->fault : curl_easy_strerror(reply->result));
        return;
    }
    if (reply->status == 200) {
        errmsg_set(err, "the reply is %s", reply->size ? "not JSON" : "empty");
        return;
    }

    const char *stated = document ? reason_in(document) : reply->body;
    AUTO_FREE char *reason = xstrdup(stated && stated[0] != '<' ? stated : "");

    for (char *at = reason; token && (at = strstr(at, token)); at += strlen(token))
        memset(at, '*', strlen(token));
    errmsg_set(err, "the reply has HTTP status %ld%s%.200s", reply->status, reason[0] ? ": " : "",
               reason);
    text_make_printable(err->text);
}

static bool may_be_sent(const struct http_request *request)
{
    if (strncmp(request->url, "https://", 8) == 0)
        return true;
    return strncmp(request->url, "http://", 7) == 0 &&
           (!request->token || is_loopback(request->url));
}

json_t *http_get(const struct http_request *request, long *status, struct errmsg *err)
{
    *status = 0;
    if (!may_be_sent(request))
        return errmsg_null(err, "the address must begin with https://%s",
                           request->token ? ", since a token is sent to it" : " or http://");
    for (int tries = 1;; tries++) {
        struct reply reply;

        transfer(request, &reply);

        AUTO_FREE char *body = reply.body;
        json_auto_t *document = body ? json_loadb(body, reply.size, JSON_DECODE_ANY, NULL) : NULL;
        long wait_s = reply.retry_after_s > 0 ? (long)reply.retry_after_s
                      : reply.status == 429   ? UNSTATED_WAIT_S
                                              : 1L << (tries - 1);

        *status = reply.status;
        if (reply.result == CURLE_OK && reply.status == 200 && document)
            return json_incref(document);
        describe(&reply, document, request->token, err);
        if (!may_pass(&reply) || tries == MOST_TRIES)
            return NULL;
        if (wait_s > LONGEST_WAIT_S) {
            errmsg_prefix(err, "the provider asks for a wait of %ld s, so try again later", wait_s);
            return NULL;
        }
        fprintf(stderr, "sjoule: trying again in %ld s: %s\n", wait_s, err->text);
        sleep_us(wait_s * SECOND);
    }
}
