/* records.c - take a collector's records out of its request, each as a text of JSON */
#include "accounting/server/server.h"

#include "common/util.h"

#include <stdlib.h>
#include <string.h>

#define OPENING "{\"records\":["

enum { MOST_DEPTH = 32 };

/* Returns what follows the object, or NULL unless it is all printable ASCII without an escape. */
static const char *skip_plain_object(const char *at, const char *end)
{
    bool quoted = false;

    if (at == end || *at != '{')
        return NULL;
    for (int depth = 0; at < end && *at >= ' ' && *at <= '~' && *at != '\\'; at++) {
        if (*at == '"')
            quoted = !quoted;
        else if (quoted)
            continue;
        else if ((*at == '{' || *at == '[') && ++depth > MOST_DEPTH)
            return NULL;
        else if ((*at == '}' || *at == ']') && --depth == 0)
            return at + 1;
    }
    return NULL;
}

bool records_cut(struct call *call, const char *payload, size_t length)
{
    const char *end = payload + length;
    json_auto_t *texts = json_array();

    if (length < strlen(OPENING) || memcmp(payload, OPENING, strlen(OPENING)) != 0)
        return false;

    const char *at = payload + strlen(OPENING) - 1;

    do {
        const char *record = at + 1;

        at = skip_plain_object(record, end);
        if (!at || at == end)
            return false;
        json_array_append_new(texts, json_stringn_nocheck(record, (size_t)(at - record)));
    } while (*at == ',');

    size_t rest_length = strlen(OPENING) + (size_t)(end - at);
    AUTO_FREE char *rest = xcalloc(rest_length + 1, 1);

    memcpy(rest, OPENING, sizeof OPENING);
    memcpy(rest + strlen(OPENING), at, (size_t)(end - at));

    json_auto_t *request = json_loadb(rest, rest_length, JSON_REJECT_DUPLICATES, NULL);

    if (*at != ']' || !jtext_is(request, "type", "store"))
        return false;
    call->request = json_incref(request);
    call->records = json_incref(texts);
    return true;
}

json_t *record_text(const json_t *record)
{
    AUTO_FREE char *text = json_dumps(record, JSON_PLAIN | JSON_ENCODE_ANY);

    return json_string_nocheck(text);
}

char *records_join(const json_t *texts)
{
    size_t size = sizeof "[]";

    for (EACH_ITEM(text, texts))
        size += json_string_length(text) + 1;

    char *list = xcalloc(size, 1);
    char *at = stpcpy(list, "[");

    for (EACH_ITEM(text, texts))
        at = stpcpy(stpcpy(at, at == list + 1 ? "" : ","), json_string_value(text));
    *at = ']';
    return list;
}
