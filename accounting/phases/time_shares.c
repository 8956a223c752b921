#include "accounting/phases/time_shares.h"

#include "common/clock.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SHORTEST MILLISECOND
#define SHORTEST_IF_CROWDED (100 * MILLISECOND)

enum { CROWDED = 256, FULL = 4096, MOST_SPANS = 1000 };

void time_shares_init(struct time_shares *shares, int64_t start)
{
    *shares = (struct time_shares){.open_from = start, .spans = json_array()};
}

void time_shares_clear(struct time_shares *shares)
{
    free(shares->claims);
    json_decref(shares->spans);
    *shares = (struct time_shares){0};
}

static void append(struct time_shares *shares, struct claim claim)
{
    shares->claims = xgrow(shares->claims, shares->count, sizeof *shares->claims);
    shares->claims[shares->count++] = claim;
}

static int64_t shortest(const struct time_shares *shares)
{
    if (shares->count >= FULL)
        return NEVER;
    if (shares->count >= CROWDED)
        return SHORTEST_IF_CROWDED;
    return shares->open_is_edge ? SHORTEST : 1;
}

void time_shares_close(struct time_shares *shares, struct phase_totals *names, int64_t at,
                       bool is_edge)
{
    if (at - shares->open_from < (is_edge ? shortest(shares) : 1)) {
        shares->open_is_edge |= is_edge;
        return;
    }
    for (int i = 0; i < names->count; i++) {
        if (names->items[i].open_us > 0)
            append(shares, (struct claim){shares->open_from, at,
                                          (int64_t)ceil(1e3 * names->items[i].open_us), i,
                                          shares->open_is_edge});
        names->items[i].open_us = 0;
    }
    shares->open_from = at;
    shares->open_is_edge = is_edge;
}

int64_t time_shares_next_edge(const struct time_shares *shares, int64_t after)
{
    for (size_t i = 0; i < shares->count; i++) {
        if (shares->claims[i].is_edge && shares->claims[i].from > after)
            return shares->claims[i].from;
    }
    return shares->open_is_edge && shares->open_from > after ? shares->open_from : NEVER;
}

static void add_span(struct time_shares *shares, const char *name, const struct segment *piece)
{
    json_t *span = json_array_get(shares->spans, json_array_size(shares->spans) - 1);

    if (!jtext_is(span, "name", name) || jget_int(span, "end_us") != piece->from) {
        if (!name[0] || shares->span_count >= MOST_SPANS)
            return;
        span = json_pack("{ss sI}", "name", name, "start_us", (json_int_t)piece->from);
        json_array_append_new(shares->spans, span);
        shares->span_count++;
    }
    jset_int(span, "end_us", piece->to);
    if (piece->used.known)
        jset_int(span, "uj", jget_int(span, "uj") + usage_total(&piece->used));
}

static void note_edge(struct phase_totals *names, int name, int64_t blur_us)
{
    for (; name != UNMARKED; name = names->items[name].parent) {
        names->items[name].gain.edges++;
        names->items[name].gain.blur_us += blur_us;
        names->items[name].has_news = true;
    }
}

/* A piece of time that lies within the slice of these claims. */
static void divide(struct time_shares *shares, struct phase_totals *names,
                   const struct claim *claims, size_t count, const struct segment *piece)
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
    add_span(shares, names->items[largest->name].text, piece);
}

void time_shares_book(struct time_shares *shares, struct phase_totals *names,
                      const struct segment *time, int64_t blur_us)
{
    struct segment piece = {.to = time->from};
    size_t done = 0;

    if (shares->count >= CROWDED)
        blur_us = MAX(blur_us, SHORTEST_IF_CROWDED);
    while (piece.to < time->to && done < shares->count) {
        const struct claim *first = &shares->claims[done];
        size_t count = 1;

        while (done + count < shares->count && first[count].from == first->from)
            count++;
        piece.from = piece.to;
        piece.to = MAX(MIN(first->to, time->to), piece.from);
        piece.used = usage_part(&time->used, piece.from - time->from, piece.to - time->from,
                                time->to - time->from);
        for (size_t i = 0; first->is_edge && first->from == piece.from && i < count; i++)
            note_edge(names, first[i].name, blur_us);
        if (piece.to > piece.from)
            divide(shares, names, first, count, &piece);
        if (first->to <= time->to)
            done += count;
    }
    if (done > 0) {
        shares->count -= done;
        memmove(shares->claims, shares->claims + done, shares->count * sizeof *shares->claims);
    }
}

json_t *time_shares_take_spans(struct time_shares *shares, int64_t wall_offset)
{
    json_t *taken = json_array();
    json_t *last = json_array_get(shares->spans, json_array_size(shares->spans) - 1);

    for (EACH_ITEM(span, shares->spans)) {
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
        json_array_clear(shares->spans);
        json_array_append_new(shares->spans, last);
    }
    return taken;
}

json_t *time_shares_save(const struct time_shares *shares)
{
    json_t *claims = json_array();

    for (EACH_OF(claim, shares->claims, shares->count))
        jappend_pack(claims, "[IIIii]", (json_int_t)claim->from, (json_int_t)claim->to,
                     (json_int_t)claim->ns, claim->name, claim->is_edge);
    return json_pack("{so sI sb so sI}", "claims", claims, "open_from",
                     (json_int_t)shares->open_from, "open_is_edge", shares->open_is_edge, "spans",
                     json_deep_copy(shares->spans), "span_count", (json_int_t)shares->span_count);
}

void time_shares_restore(struct time_shares *shares, const json_t *saved)
{
    for (EACH_ITEM(claim, json_object_get(saved, "claims")))
        append(shares, (struct claim){jat_int(claim, 0), jat_int(claim, 1), jat_int(claim, 2),
                                      (int)jat_int(claim, 3), jat_int(claim, 4)});
    shares->open_from = jget_int(saved, "open_from");
    shares->open_is_edge = jget_bool(saved, "open_is_edge");
    json_array_extend(shares->spans, json_object_get(saved, "spans"));
    shares->span_count = jget_int(saved, "span_count");
}
