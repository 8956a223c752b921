#include "accounting/phases/totals.h"

#include "accounting/phases/phase_rows.h"
#include "common/clock.h"
#include "common/protocol/marks.h"
#include "common/text.h"
#include "common/util.h"

#include <math.h>
#include <string.h>

enum { MOST_SPELLINGS = 4 * MOST_NAMES, DEEPEST = 2 * MARK_DEPTH };

static int add(struct phase_totals *names, const char *text, int parent)
{
    names->items = xrealloc(names->items, (size_t)names->count + 1, sizeof *names->items);
    names->items[names->count] =
        (struct phase_name){.text = xstrdup(text), .parent = parent, .first_at = NEVER};
    return names->count++;
}

void phase_totals_init(struct phase_totals *names)
{
    *names = (struct phase_totals){.places = json_object()};
    add(names, "", UNMARKED);
}

void phase_totals_clear(struct phase_totals *names)
{
    for (int i = 0; i < names->count; i++)
        free(names->items[i].text);
    free(names->items);
    json_decref(names->places);
    *names = (struct phase_totals){0};
}

static int place_of(const struct phase_totals *names, const char *text)
{
    int place = names->count - 1;

    while (place >= 0 && strcmp(names->items[place].text, text) != 0)
        place--;
    return place;
}

static int overflow(struct phase_totals *names)
{
    static const char text[] = "(other)";
    int place = place_of(names, text);

    return place < 0 ? add(names, text, UNMARKED) : place;
}

static int resolve(struct phase_totals *names, const char *path)
{
    char text[MARK_TEXT + MARK_NAME] = "";
    char name[MARK_NAME];
    int place = UNMARKED;

    for (int depth = 0; *path && depth < DEEPEST && strlen(text) < MARK_TEXT; depth++) {
        int parent = place;

        path += *path == '/';
        format_into(name, sizeof name, "%.*s", (int)strcspn(path, "/"), path);
        path += strcspn(path, "/");
        text_make_printable(name);
        format_append(text, sizeof text, "%s%s", text[0] ? "/" : "",
                      name[0] && strcmp(name, UNMARKED_NAME) != 0 ? name : "(unnamed)");
        place = place_of(names, text);
        if (place < 0 && names->count > MOST_NAMES)
            return overflow(names);
        if (place < 0)
            place = add(names, text, parent);
    }
    return place;
}

int phase_totals_find(struct phase_totals *names, const char *path)
{
    const json_t *known = json_object_get(names->places, path);

    if (known)
        return (int)json_integer_value(known);

    int place = resolve(names, path);

    if (json_object_size(names->places) >= MOST_SPELLINGS)
        json_object_clear(names->places);
    json_object_set_new_nocheck(names->places, path, json_integer(place));
    return place;
}

static json_t *describe(const struct phase_name *name, int64_t wall_offset)
{
    const struct phase_gain *gain = &name->gain;
    json_t *item =
        json_pack("{ss so sI sI sI sI sf sf sf si sI}", "name", name->text, "used",
                  usage_save(&gain->used, json_object()), "time_us", (json_int_t)gain->time_us,
                  "script_us", (json_int_t)gain->script_us, "calls", (json_int_t)gain->calls,
                  "dropped", (json_int_t)gain->dropped, "flops", round(gain->used.flops),
                  "declared", round(gain->declared), "work", gain->work, "markers", name->markers,
                  "resolution_us", (json_int_t)(gain->blur_us / MAX(gain->edges, 1)));

    if (name->first_at != NEVER)
        jset_int(item, "first_us", name->first_at + wall_offset);
    jset_text(item, "unit", name->unit[0] ? name->unit : NULL);
    return item;
}

json_t *phase_totals_take(struct phase_totals *names, int64_t wall_offset)
{
    json_t *list = json_array();

    for (EACH_OF(name, names->items, names->count)) {
        if (!name->has_news)
            continue;
        json_array_append_new(list, describe(name, wall_offset));
        name->gain = (struct phase_gain){0};
        name->has_news = false;
    }
    return list;
}

json_t *phase_totals_save(const struct phase_totals *names)
{
    json_t *list = json_array();

    for (EACH_OF(name, names->items, names->count)) {
        json_t *item = describe(name, 0);

        jset_int(item, "parent", name->parent);
        jset_int(item, "edges", name->gain.edges);
        jset_bool(item, "has_news", name->has_news);
        jset_real(item, "open_us", name->open_us);
        json_array_append_new(list, item);
    }
    return list;
}

void phase_totals_restore(struct phase_totals *names, const json_t *saved)
{
    for (EACH_ITEM(item, saved)) {
        int place =
            INDEX_OF(item) ? add(names, jget_text(item, "name"), (int)jget_int(item, "parent")) : 0;
        struct phase_name *name = &names->items[place];

        if (jhas(item, "unit"))
            format_into(name->unit, sizeof name->unit, "%s", jget_text(item, "unit"));
        name->first_at = jhas(item, "first_us") ? jget_int(item, "first_us") : NEVER;
        name->markers = (int)jget_int(item, "markers");
        name->has_news = jget_bool(item, "has_news");
        name->open_us = jget_number(item, "open_us");
        name->gain = (struct phase_gain){
            .used = usage_restore(json_object_get(item, "used")),
            .time_us = jget_int(item, "time_us"),
            .script_us = jget_int(item, "script_us"),
            .calls = jget_int(item, "calls"),
            .dropped = jget_int(item, "dropped"),
            .declared = jget_number(item, "declared"),
            .work = jget_number(item, "work"),
            .edges = jget_int(item, "edges"),
            .blur_us = jget_int(item, "edges") * jget_int(item, "resolution_us"),
        };
    }
}
