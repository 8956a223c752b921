#include "accounting/phases/time_shares.h"

#include "common/clock.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SHORTEST MILLISECOND
#define SHORTEST_IF_CROWDED (100 * MILLISECOND)

enum { CROWDED = 256, FULL = 4096, MOST_SPANS = 1000 };

void slices_init(struct slices *slices, int64_t start)
{
    *slices = (struct slices){.open_from = start, .spans = json_array()};
}

void slices_clear(struct slices *slices)
{
    free(slices->claims);
    json_decref(slices->spans);
    *slices = (struct slices){0};
}

static void append(struct slices *slices, struct claim claim)
{
    if (slices->count == slices->room) {
        slices->room = MAX(2 * slices->room, (size_t)4);
        slices->claims = xrealloc(slices->claims, slices->room, sizeof *slices->claims);
    }
    slices->claims[slices->count++] = claim;
}

static int64_t shortest(const struct slices *slices)
{
    if (slices->count >= FULL)
        return NEVER;
    if (slices->count >= CROWDED)
        return SHORTEST_IF_CROWDED;
    return slices->open_is_edge ? SHORTEST : 1;
}

void slices_close(struct slices *slices, struct names *names, int64_t at, bool is_edge)
{
    if (at - slices->open_from < (is_edge ? shortest(slices) : 1)) {
        slices->open_is_edge |= is_edge;
        return;
    }
    for (int i = 0; i < names->count; i++) {
        if (names->items[i].open_us > 0)
            append(slices, (struct claim){slices->open_from, at,
                                          (int64_t)ceil(1e3 * names->items[i].open_us), i,
                                          slices->open_is_edge});
        names->items[i].open_us = 0;
    }
    slices->open_from = at;
    slices->open_is_edge = is_edge;
}

int64_t slices_next_edge(const struct slices *slices, int64_t after)
{
    for (size_t i = 0; i < slices->count; i++) {
        if (slices->claims[i].is_edge && slices->claims[i].from > after)
            return slices->claims[i].from;
    }
    return slices->open_is_edge && slices->open_from > after ? slices->open_from : NEVER;
}

static void add_span(struct slices *slices, const char *name, const struct stretch *piece)
{
    json_t *span = json_array_get(slices->spans, json_array_size(slices->spans) - 1);

    if (!jtext_is(span, "name", name) || jget_int(span, "end_us") != piece->from) {
        if (!name[0] || slices->span_count >= MOST_SPANS)
            return;
        span = json_pack("{ss sI}", "name", name, "start_us", (json_int_t)piece->from);
        json_array_append_new(slices->spans, span);
        slices->span_count++;
    }
    jset_int(span, "end_us", piece->to);
    if (piece->used.known)
        jset_int(span, "uj", jget_int(span, "uj") + usage_total(&piece->used));
}

static void note_edge(struct names *names, int name, int64_t blur_us)
{
    for (; name != UNMARKED; name = names->items[name].parent) {
        names->items[name].gain.edges++;
        names->items[name].gain.blur_us += blur_us;
        names->items[name].has_news = true;
    }
}

/* A piece of time that lies within the slice of these claims. */
static void divide(struct slices *slices, struct names *names, const struct claim *claims,
                   size_t count, const struct stretch *piece)
{
    const struct usage time = {.covered_us = piece->to - piece->from};
    const struct claim *largest = claims;
    int64_t whole = 0;
    int64_t before = 0;

    for (size_t i = 0; i < count; i++) {
        whole += claims[i].ns;
        largest = claims[i].ns > largest->ns ? &claims[i] : largest;
    }
    for (size_t i = 0; i < count; before += claims[i++].ns) {
        struct phase_name *name = &names->items[claims[i].name];
        struct usage part = usage_part(&piece->used, before, before + claims[i].ns, whole);

        usage_add(&name->gain.used, &part);
        name->gain.time_us += usage_part(&time, before, before + claims[i].ns, whole).covered_us;
        name->has_news = true;
    }
    add_span(slices, names->items[largest->name].text, piece);
}

void slices_book(struct slices *slices, struct names *names, const struct stretch *time,
                 int64_t blur_us)
{
    struct stretch piece = {.to = time->from};
    size_t done = 0;

    if (slices->count >= CROWDED)
        blur_us = MAX(blur_us, SHORTEST_IF_CROWDED);
    while (piece.to < time->to && done < slices->count) {
        const struct claim *first = &slices->claims[done];
        size_t count = 1;

        while (done + count < slices->count && first[count].from == first->from)
            count++;
        piece.from = piece.to;
        piece.to = MAX(MIN(first->to, time->to), piece.from);
        piece.used = usage_part(&time->used, piece.from - time->from, piece.to - time->from,
                                time->to - time->from);
        for (size_t i = 0; first->is_edge && first->from == piece.from && i < count; i++)
            note_edge(names, first[i].name, blur_us);
        if (piece.to > piece.from)
            divide(slices, names, first, count, &piece);
        if (first->to <= time->to)
            done += count;
    }
    if (done > 0) {
        slices->count -= done;
        memmove(slices->claims, slices->claims + done, slices->count * sizeof *slices->claims);
    }
}

json_t *slices_take_spans(struct slices *slices, int64_t wall_offset)
{
    json_t *taken = json_array();
    json_t *last = json_array_get(slices->spans, json_array_size(slices->spans) - 1);
    json_t *span;
    size_t index;

    json_array_foreach (slices->spans, index, span) {
        if (jget_int(span, "sent_until") == jget_int(span, "end_us"))
            continue;

        json_t *copy = json_copy(span);

        json_object_del(copy, "sent_until");
        jset_int(copy, "start_us", jget_int(span, "start_us") + wall_offset);
        jset_int(copy, "end_us", jget_int(span, "end_us") + wall_offset);
        json_array_append_new(taken, copy);
    }
    if (last) {
        jset_int(json_incref(last), "sent_until", jget_int(last, "end_us"));
        json_array_clear(slices->spans);
        json_array_append_new(slices->spans, last);
    }
    return taken;
}

json_t *slices_save(const struct slices *slices)
{
    json_t *claims = json_array();

    for (size_t i = 0; i < slices->count; i++) {
        const struct claim *claim = &slices->claims[i];

        json_array_append_new(claims,
                              json_pack("[IIIii]", (json_int_t)claim->from, (json_int_t)claim->to,
                                        (json_int_t)claim->ns, claim->name, claim->is_edge));
    }
    return json_pack("{so sI sb so sI}", "claims", claims, "open_from",
                     (json_int_t)slices->open_from, "open_is_edge", slices->open_is_edge, "spans",
                     json_deep_copy(slices->spans), "span_count", (json_int_t)slices->span_count);
}

void slices_restore(struct slices *slices, const json_t *saved)
{
    const json_t *claim;
    size_t index;

    json_array_foreach (json_object_get(saved, "claims"), index, claim)
        append(slices, (struct claim){jat_int(claim, 0), jat_int(claim, 1), jat_int(claim, 2),
                                      (int)jat_int(claim, 3), jat_int(claim, 4)});
    slices->open_from = jget_int(saved, "open_from");
    slices->open_is_edge = jget_bool(saved, "open_is_edge");
    json_array_extend(slices->spans, json_object_get(saved, "spans"));
    slices->span_count = jget_int(saved, "span_count");
}
