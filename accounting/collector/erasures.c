#include "accounting/collector/erasures.h"

#include "common/file.h"
#include "common/protocol/client.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>

#define FILE_NAME "erasures"

/* Each may take the server a search of all jobs. */
enum { ERASURES_IN_A_MESSAGE = 10 };

static const char *last_salt(const json_t *list)
{
    return text_or(json_array_get(list, json_array_size(list) - 1), "salt", "");
}

static struct erasure_mark mark_of(const json_t *list)
{
    struct erasure_mark mark = {.count = (int64_t)json_array_size(list)};

    format_into(mark.last, sizeof mark.last, "%s", last_salt(list));
    return mark;
}

static bool is_told(struct erasure_mark mark, const json_t *told)
{
    return mark.count == jget_int(told, "count") && jtext_is(told, "last", mark.last);
}

/* Appends the erasures that follow the list's last. */
static int fetch(const struct config *config, json_t *list, int64_t timeout, struct errmsg *err)
{
    for (bool more = true; more;) {
        json_auto_t *reply = ask_server(config, "erasures",
                                        json_pack("{ss}", "after", last_salt(list)), timeout, err);

        if (!reply)
            return -1;
        json_array_extend(list, json_object_get(reply, "rows"));
        more = jget_bool(reply, "more");
    }
    return 0;
}

static int hand_back(const struct config *config, const json_t *list, int64_t timeout,
                     struct errmsg *err)
{
    for (size_t from = 0; from < json_array_size(list); from += ERASURES_IN_A_MESSAGE) {
        json_t *some = json_array();

        for (size_t i = from; i < MIN(json_array_size(list), from + ERASURES_IN_A_MESSAGE); i++)
            json_array_append(some, json_array_get(list, i));

        json_auto_t *reply = ask_server(config, "repeat_erasures",
                                        json_pack("{so}", "erasures", some), timeout, err);

        if (!reply)
            return -1;
    }
    return 0;
}

/* Usually the server's list has only grown. Otherwise it gets the whole copy, and then its own
 * list replaces that. */
static int merge(const struct config *config, json_t *list, const json_t *told, int64_t timeout,
                 struct errmsg *err)
{
    if (fetch(config, list, timeout, err) < 0)
        return -1;
    if (is_told(mark_of(list), told))
        return 0;
    if (hand_back(config, list, timeout, err) < 0)
        return -1;
    json_array_clear(list);
    return fetch(config, list, timeout, err);
}

int erasures_exchange(const struct config *config, struct erasure_mark *own, const json_t *told,
                      int64_t timeout, struct errmsg *err)
{
    if (!told || (own->count > 0 && is_told(*own, told)))
        return 0;

    json_t *saved = json_load_file(PATH_OF("%s/" FILE_NAME, config->spool_dir), 0, NULL);
    json_auto_t *list = saved ? saved : json_array();

    if (!is_told(mark_of(list), told)) {
        if (merge(config, list, told, timeout, err) < 0)
            return -1;

        AUTO_FREE char *text = json_dumps(list, JSON_PLAIN);
        struct errmsg ignored; /* a full disk must not keep records from leaving it */

        if (file_publish(config->spool_dir, FILE_NAME, text, strlen(text), &ignored) < 0)
            return 0;
    }
    *own = mark_of(list);
    return 0;
}
