#include "accounting/phases/marked.h"

#include "common/clock.h"
#include "common/text.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>

void naming_init(struct naming *naming, int64_t start)
{
    *naming = (struct naming){.at = start};
    names_init(&naming->names);
    slices_init(&naming->slices, start);
}

void naming_clear(struct naming *naming)
{
    names_clear(&naming->names);
    slices_clear(&naming->slices);
    free(naming->markers);
}

static int outer_phase(const struct naming *naming)
{
    return naming->step_phase != UNMARKED ? naming->step_phase : naming->script;
}

static void advance(struct naming *naming, int64_t to)
{
    struct phase_name *names = naming->names.items;
    struct phase_name *outer = &names[outer_phase(naming)];
    int64_t time = to - naming->at;

    if (time <= 0)
        return;
    naming->at = to;
    outer->gain.script_us += time;
    outer->has_news = true;
    if (naming->marker_count == 0) {
        outer->open_us += (double)time;
        return;
    }

    double each_us = (double)time / (double)naming->marker_count;

    for (int i = 0; i < naming->names.count; i++)
        names[i].open_us += each_us * names[i].threads;
}

/* Before anything changes. */
static void make_edge(struct naming *naming, int64_t at)
{
    advance(naming, at);
    slices_close(&naming->slices, &naming->names, naming->at, true);
}

static void count_thread(struct naming *naming, int name, int change)
{
    naming->names.items[name].threads += change;
    for (; name != UNMARKED; name = naming->names.items[name].parent) {
        struct phase_name *item = &naming->names.items[name];

        item->within += change;
        item->markers = MAX(item->markers, item->within);
    }
}

static void note_call(struct naming *naming, int name, bool counts)
{
    naming->names.items[name].gain.calls += counts && name != UNMARKED;
    for (; name != UNMARKED; name = naming->names.items[name].parent) {
        naming->names.items[name].first_at = MIN(naming->names.items[name].first_at, naming->at);
        naming->names.items[name].has_news = true;
    }
}

static void add_marker(struct naming *naming, struct marker marker)
{
    if (!naming->markers)
        naming->markers = xcalloc(MOST_THREADS, sizeof *naming->markers);
    naming->markers[naming->marker_count++] = marker;
    count_thread(naming, marker.name, 1);
}

static void remove_marker(struct naming *naming, struct marker *marker)
{
    count_thread(naming, marker->name, -1);
    *marker = naming->markers[--naming->marker_count];
}

static struct marker *find_marker(const struct naming *naming, const struct mark *mark)
{
    for (size_t i = 0; i < naming->marker_count; i++) {
        if (naming->markers[i].process == mark->process &&
            naming->markers[i].thread == mark->thread)
            return &naming->markers[i];
    }
    return NULL;
}

/* Those of one process, or else of one step. Returns whether there were any. */
static bool remove_markers(struct naming *naming, int64_t at, const uint32_t *process, int32_t step)
{
    size_t before = naming->marker_count;

    for (size_t i = before; i-- > 0;) {
        if (process ? naming->markers[i].process == *process : naming->markers[i].step == step) {
            make_edge(naming, at);
            remove_marker(naming, &naming->markers[i]);
        }
    }
    return naming->marker_count < before;
}

void naming_note_dropped(struct naming *naming, int64_t count)
{
    int64_t *dropped = &naming->names.items[UNMARKED].gain.dropped;

    *dropped = MIN(*dropped + count, MOST_DROPPED);
    naming->names.items[UNMARKED].has_news = true;
    naming->has_marks = true;
}

static int find_inside_script(struct naming *naming, const char *path)
{
    const char *outer = naming->names.items[outer_phase(naming)].text;
    char whole[3 * MARK_TEXT];

    if (!outer[0])
        return names_find(&naming->names, path);
    stpcpy(stpcpy(whole, outer), path);
    return names_find(&naming->names, whole);
}

static bool move_thread(struct naming *naming, const struct mark *mark, const char *path)
{
    struct marker *marker = find_marker(naming, mark);

    if (!marker && (!path[0] || naming->marker_count == MOST_THREADS)) {
        naming_note_dropped(naming, path[0] != '\0');
        return false;
    }
    make_edge(naming, mark->at);
    if (marker)
        remove_marker(naming, marker);
    if (path[0]) {
        int name = find_inside_script(naming, path);

        add_marker(naming, (struct marker){mark->process, mark->thread, mark->step, name});
        note_call(naming, name, mark->kind == MARK_ENTER);
    }
    return true;
}

/* In a step, each task says the same. */
static void move_script(struct naming *naming, const struct mark *mark)
{
    int name = names_find(&naming->names, mark->text);
    bool is_repeat = mark->step >= 0 && naming->step == mark->step && naming->step_phase == name;

    make_edge(naming, mark->at);
    note_call(naming, name, !is_repeat);
    naming->step = mark->step;
    naming->step_phase = mark->step >= 0 ? name : UNMARKED;
    if (mark->step < 0) {
        naming->script = name;
        /* A program that was killed could not end its own. */
        remove_markers(naming, mark->at, NULL, mark->step);
    }
}

static void declare(struct naming *naming, const struct mark *mark)
{
    const struct marker *marker = find_marker(naming, mark);
    struct phase_name *name = &naming->names.items[marker ? marker->name : outer_phase(naming)];

    name->has_news = true;
    if (mark->kind == MARK_FLOPS) {
        name->gain.declared += mark->amount;
        return;
    }
    name->gain.work += mark->amount;
    if (!name->unit[0]) {
        format_into(name->unit, sizeof name->unit, "%s", mark->text);
        text_make_printable(name->unit);
    }
}

bool naming_mark(struct naming *naming, const struct mark *mark)
{
    naming_note_dropped(naming, mark->dropped);
    switch (mark->kind) {
    case MARK_ENTER:
    case MARK_RETURN:
        return move_thread(naming, mark, mark->text);
    case MARK_THREAD_END:
        return move_thread(naming, mark, "");
    case MARK_PROCESS_END:
        return remove_markers(naming, mark->at, &mark->process, 0);
    case MARK_SCRIPT:
        move_script(naming, mark);
        return true;
    default:
        if (mark_declares(mark))
            declare(naming, mark);
        else
            naming_note_dropped(naming, 1);
        return false;
    }
}

void naming_begin_step(struct naming *naming, int64_t at, int32_t step, const char *phase)
{
    int name = names_find(&naming->names, phase);

    if (name == naming->script)
        return;
    make_edge(naming, at);
    note_call(naming, name, naming->names.items[name].first_at == NEVER);
    naming->has_marks = true;
    naming->step = step;
    naming->step_phase = name;
}

void naming_end_step(struct naming *naming, int64_t at, int32_t step)
{
    remove_markers(naming, at, NULL, step);
    if (naming->step == step && naming->step_phase != UNMARKED) {
        make_edge(naming, at);
        naming->step_phase = UNMARKED;
    }
}

void naming_book(struct naming *naming, const struct stretch *time, int64_t blur_us)
{
    if (time->to > naming->slices.open_from) {
        advance(naming, time->to);
        slices_close(&naming->slices, &naming->names, naming->at, false);
    }
    slices_book(&naming->slices, &naming->names, time, blur_us);
}

json_t *naming_take_totals(struct naming *naming, int64_t wall_offset)
{
    return naming->has_marks ? names_take(&naming->names, wall_offset) : json_array();
}

json_t *naming_save(const struct naming *naming)
{
    json_t *markers = json_array();

    for (size_t i = 0; i < naming->marker_count; i++) {
        const struct marker *marker = &naming->markers[i];

        json_array_append_new(markers,
                              json_pack("[IIii]", (json_int_t)marker->process,
                                        (json_int_t)marker->thread, marker->step, marker->name));
    }
    return json_pack("{so so so sI sb si si si}", "names", names_save(&naming->names), "slices",
                     slices_save(&naming->slices), "markers", markers, "at", (json_int_t)naming->at,
                     "has_marks", naming->has_marks, "script", naming->script, "step_phase",
                     naming->step_phase, "step", naming->step);
}

void naming_restore(struct naming *naming, const json_t *saved)
{
    const json_t *item;
    size_t index;

    if (!saved)
        return;
    names_restore(&naming->names, json_object_get(saved, "names"));
    slices_restore(&naming->slices, json_object_get(saved, "slices"));
    json_array_foreach (json_object_get(saved, "markers"), index, item)
        add_marker(naming, (struct marker){(uint32_t)jat_int(item, 0), (uint32_t)jat_int(item, 1),
                                           (int32_t)jat_int(item, 2), (int)jat_int(item, 3)});
    naming->at = jget_int(saved, "at");
    naming->has_marks = jget_bool(saved, "has_marks");
    naming->script = (int)jget_int(saved, "script");
    naming->step_phase = (int)jget_int(saved, "step_phase");
    naming->step = (int32_t)jget_int(saved, "step");
}
