/* rows.c - put a query's rows into a reply.
 *
 * A page costs the database as much as the whole answer, so a long report in pages of one message
 * would take quadratic time. A request with "long_reply" is answered in several messages. */
#include "accounting/server/database.h"
#include "accounting/server/server.h"

#include "common/util.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* The SQL returns this many rows when there may be more. */
enum { FULL_PAGE = 100, FULL_LONG_PAGE = 1000 };
/* While callers are slow to take this many bytes, replies have one message each. */
enum { MOST_HELD = 128 * 1024 * 1024 };

enum { TEXT_OID = 25 };

static _Atomic size_t held;

void rows_settle_length(struct call *call)
{
    if (held > MOST_HELD)
        json_object_del(call->request, "long_reply");
}

void rows_release(struct call *call)
{
    held -= call->held;
    json_decref(call->rows);
}

char *rows_add(struct call *call, char *message)
{
    if (!call->rows || !message)
        return message;

    AUTO_FREE char *rows = records_join(call->rows);
    size_t size = sizeof "\"rows\":," + strlen(rows) + strlen(message);
    char *whole = xcalloc(size, 1);

    format_into(whole, size, "{\"rows\":%s,%s", rows, message + 1);
    free(message);
    json_decref(call->rows);
    call->rows = NULL;
    return whole;
}

/* The listings write their own JSON, as text, and it passes as it is. That of jsonb has blanks. */
static json_t *compact_row(const PGresult *result, int row)
{
    if (PQftype(result, 0) == TEXT_OID && !PQgetisnull(result, row, 0))
        return json_string_nocheck(PQgetvalue(result, row, 0));

    json_auto_t *value = json_loads(PQgetvalue(result, row, 0), 0, NULL);

    return value ? record_text(value) : NULL;
}

/* Returns the rows from `*next` on that fit a message. */
static json_t *take_rows(const PGresult *result, int *next, size_t *bytes)
{
    json_t *rows = json_array();
    size_t size = 0;

    for (int first = *next; *next < PQntuples(result); ++*next) {
        size_t length = (size_t)PQgetlength(result, *next, 0);

        if (*next > first && size + length > WIRE_BUDGET)
            break;
        size += length;
        json_array_append_new(rows, compact_row(result, *next));
    }
    *bytes = size;
    return rows;
}

void rows_put(struct call *call, const PGresult *result, json_t *reply)
{
    bool is_long = jget_bool(call->request, "long_reply");
    int count = PQntuples(result);
    int sent = 0;
    size_t bytes;
    struct errmsg err;

    call->rows = take_rows(result, &sent, &bytes);
    for (int part = 1; is_long && sent < count && part < WIRE_MOST_PARTS; part++) {
        json_auto_t *message = json_pack("{sb}", "continues", true);

        if (call_seal(call, message, &err) < 0) {
            jset_text(reply, "error", err.text);
            return;
        }
        call->held += bytes;
        held += bytes;
        call->rows = take_rows(result, &sent, &bytes);
    }
    jset_bool(reply, "more", sent < count || count >= (is_long ? FULL_LONG_PAGE : FULL_PAGE));
}
