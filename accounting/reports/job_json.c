#include "accounting/reports/job_json.h"

#include "common/util.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { HIDDEN_STEP_FIELDS = 2, MOST_DIGITS = 15 };

static bool take_names(json_t *page, const json_t *row, const char *key)
{
    json_t *kinds = json_object_get(row, key);

    json_object_set(page, key, kinds);
    return json_object_size(kinds) > HIDDEN_STEP_FIELDS && json_object_size(kinds) <= MOST_FIELDS;
}

/* Returns how many of the lines from `done` on the server's row has completed. */
static size_t add_fields(json_t *page, const json_t *row, const json_t *lines, size_t done)
{
    const json_t *runs = json_object_get(row, "runs");
    size_t count = MIN(json_array_size(runs), json_array_size(lines) - done);

    if (!take_names(page, row, "job_fields") || !take_names(page, row, "step_fields"))
        return 0;
    for (size_t i = 0; i < count; i++) {
        if (jat_text(runs, i))
            jappend_pack(jlist(page, "jobs"), "s+", jat_text(lines, done + i), jat_text(runs, i));
    }
    return count;
}

static json_t *fetch_fields(struct link *link, json_t *input, struct errmsg *err)
{
    const json_t *lines = json_object_get(input, "lines");
    json_auto_t *page = json_object();

    for (size_t done = 0; done < json_array_size(lines);) {
        json_t *request = json_copy(json_object_get(input, "request"));
        size_t before = done;

        for (size_t i = done; i < json_array_size(lines); i++) {
            const char *line = jat_text(lines, i); /* it begins with "(" and the run */

            jappend_pack(jlist(request, "runs"), "I",
                         (json_int_t)(line && *line ? strtoll(line + 1, NULL, 10) : 0));
        }

        json_auto_t *rows = link_ask_rows(link, "job_fields", request, err);

        if (!rows)
            return NULL;
        for (EACH_ITEM(row, rows))
            done += add_fields(page, row, lines, done);
        if (done == before)
            return errmsg_null(err, "the server's answer makes no sense; it may need an upgrade");
    }
    return json_incref(page);
}

struct link_task *ask_for_fields(const struct link *link, const json_t *filter, const json_t *jobs)
{
    return link_task_start(link, fetch_fields,
                           json_pack("{so s{sb sb so*}}", "lines", json_deep_copy(jobs), "request",
                                     "long_reply", true, "steps", jget_bool(filter, "steps"),
                                     "more", json_deep_copy(json_object_get(filter, "more"))));
}

static void print_by_jansson(FILE *out, json_t *value)
{
    if (json_dumpf(value, out, JSON_PLAIN | JSON_ENSURE_ASCII | JSON_ENCODE_ANY) < 0)
        fputs_unlocked("null", out);
    json_decref(value);
}

static void print_text(FILE *out, const char *text)
{
    const char *at = text;

    while (*at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
        at++;
    if (*at) {
        print_by_jansson(out, json_string(text));
        return;
    }
    putc_unlocked('"', out);
    fwrite_unlocked(text, 1, (size_t)(at - text), out);
    putc_unlocked('"', out);
}

/* As jansson would, without the cost of converting it there and back. */
static void print_number(FILE *out, const char *text)
{
    size_t length = strlen(text);
    bool has_point = strchr(text, '.');

    if (!isdigit((unsigned char)text[*text == '-'])) {
        print_text(out, text); /* NaN or Infinity */
        return;
    }
    while (has_point && text[length - 1] == '0' && text[length - 2] != '.')
        length--;
    if (strchr(text, 'e') || (has_point && length > MOST_DIGITS + 1))
        print_by_jansson(out, json_real(strtod(text, NULL)));
    else
        fwrite_unlocked(text, 1, length, out);
}

static void print_member(FILE *out, char before, const char *key, char kind, const char *value)
{
    putc_unlocked(before, out);
    putc_unlocked('"', out);
    fputs_unlocked(key, out);
    putc_unlocked('"', out);
    putc_unlocked(':', out);
    if (!value)
        fputs_unlocked("null", out);
    else if (kind == 'N')
        print_number(out, value);
    else if (kind == 'B')
        fputs_unlocked(*value == 't' ? "true" : "false", out);
    else
        print_text(out, value);
}

/* Leaves the object open. */
static void print_fields(FILE *out, const struct row *row, const json_t *kinds, size_t hidden)
{
    size_t i = 0;

    for (EACH_MEMBER(kind, kinds)) {
        if (i >= hidden)
            print_member(out, i == hidden ? '{' : ',', KEY_OF(kind),
                         json_is_string(kind) ? *json_string_value(kind) : (char)'S',
                         row->fields ? row->fields[i] : NULL);
        i++;
    }
}

void print_job_json(FILE *out, const struct job_rows *rows, const json_t *page)
{
    const struct row *job = &rows->job;

    print_fields(out, job, json_object_get(page, "job_fields"), 0);
    print_member(out, ',', "power_w", 'N', job->cell[CELL_POWER]);
    print_member(out, ',', "power_age_s", 'N', job->cell[CELL_POWER_AGE]);
    print_member(out, ',', "power_source", 'S', job->cell[CELL_POWER_SOURCE]);
    fputs(",\"steps\":[", out);
    for (size_t i = 0; i < rows->count; i++) {
        print_fields(out, &rows->steps[i], json_object_get(page, "step_fields"),
                     HIDDEN_STEP_FIELDS);
        fputs(i + 1 < rows->count ? "}," : "}", out);
    }
    fputs("]}", out);
}
