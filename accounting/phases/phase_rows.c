#include "accounting/phases/phase_rows.h"

#include "accounting/phases/segment.h"
#include "common/clock.h"
#include "common/parse.h"
#include "common/text.h"
#include "common/util.h"

#include <math.h>
#include <string.h>

static const char *const joule_keys[COMPONENT_COUNT] = {"cpu_j", "mem_j", "gpu_j", "other_j"};

const char *cei_tier(double gflop_per_j, const char *tiers)
{
    static const char *const names[] = {"Excellent", "Good", "Moderate"};
    const char *list = tiers ? tiers : "10,5,1";
    char item[32];

    if (isnan(gflop_per_j))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(names) && list_next(&list, item, sizeof item); i++) {
        const char *cursor = item;
        double least;

        if (scan_decimal(&cursor, &least) && (i ? gflop_per_j >= least : gflop_per_j > least))
            return names[i];
    }
    return "Poor";
}

static void put_energy(json_t *row, const struct usage *used, int64_t time,
                       const struct phase_view *view)
{
    double uj = used->known || time == 0 ? (double)usage_total(used) : NAN;

    jset_real_or_null(row, "duration_s", (double)time / SECOND);
    jset_real_or_null(row, "energy_j", uj / 1e6);
    for (int i = 0; !view->total_only && i < COMPONENT_COUNT; i++)
        jset_real_or_null(row, joule_keys[i],
                          used->known & 1U << i ? (double)used->uj[i] / 1e6 : NAN);
    jset_real_or_null(row, "mean_power_w",
                      round(1e3 * uj / (double)(view->total_only ? used->covered_us : time)) / 1e3);
}

/* By the rule of cei() in work_views.sql. A trace has no work in its gaps to begin with. */
static void put_cei(json_t *row, double flops, const struct usage *used, int64_t time,
                    const struct phase_view *view)
{
    double covered = view->total_only ? 1 : fmin((double)used->covered_us / (double)time, 1);
    double uj = (double)(usage_total(used) - used->blind_uj);
    double cei = flops > 0 && uj > 0 && covered >= 0.5 ? flops * covered / 1e3 / uj : NAN;

    jset_real_or_null(row, "flops", flops > 0 ? flops : NAN);
    jset_real_or_null(row, "cei_gflop_per_j", cei);
    jset_pack(row, "cei_tier", "s?", cei_tier(cei, view->tiers));
}

static json_t *automatic_row(const json_t *phase, const struct usage *used, int64_t time,
                             const struct phase_view *view)
{
    json_t *row =
        json_pack("{ss ss?}", "phase", jget_text(phase, "name"), "kind", jget_text(phase, "kind"));

    jset_real_or_null(row, "start_s", (double)(jget_int(phase, "start_us") - view->start) / SECOND);
    put_energy(row, used, time, view);
    put_cei(row, view->knows_flops ? used->flops : 0, used, time, view);
    return row;
}

json_t *phase_rows_each(const json_t *phases, const struct phase_view *view)
{
    json_t *rows = json_array();

    for (EACH_ITEM(phase, phases)) {
        struct usage used = usage_restore(phase);
        int64_t end = jget_int(phase, "end_us");
        json_t *row = automatic_row(phase, &used, end - jget_int(phase, "start_us"), view);

        jset_real_or_null(row, "end_s", (double)(end - view->start) / SECOND);
        json_array_append_new(rows, row);
    }
    return rows;
}

json_t *phase_rows_grouped(const json_t *phases, const struct phase_view *view)
{
    json_t *rows = json_array();
    json_auto_t *seen = json_object();

    for (EACH_ITEM(first, phases)) {
        const char *name = jget_text(first, "name");
        struct usage used = {0};
        int64_t time = 0;
        int64_t count = 0;

        if (jhas(seen, name))
            continue;
        jset_bool(seen, name, true);
        for (size_t i = INDEX_OF(first); i < json_array_size(phases); i++) {
            const json_t *phase = json_array_get(phases, i);
            struct usage more = usage_restore(phase);

            if (!jtext_is(phase, "name", name))
                continue;
            usage_add(&used, &more);
            time += jget_int(phase, "end_us") - jget_int(phase, "start_us");
            count++;
        }

        json_t *row = automatic_row(first, &used, time, view);

        jset_int(row, "occurrences", count);
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *named_row(const json_t *totals, const json_t *total, bool declares,
                         const struct phase_view *view)
{
    const char *name = jget_text(total, "name");
    struct usage own = usage_restore(json_object_get(total, "used"));
    struct usage all = {0};
    int64_t time = 0;
    int64_t markers = MAX(jget_int(total, "markers"), 1);
    int64_t calls = (jget_int(total, "calls") + markers - 1) / markers;
    double declared = 0;
    json_t *row = json_pack("{ss}", "phase", name[0] ? name : UNMARKED_NAME);

    for (EACH_ITEM(other, totals)) {
        struct usage more = usage_restore(json_object_get(other, "used"));

        if (!path_is_within(jget_text(other, "name"), name))
            continue;
        usage_add(&all, &more);
        time += jget_int(other, "time_us");
        declared += jget_number(other, "declared");
    }
    json_object_set_new(row, "occurrences", calls ? json_integer(calls) : json_null());
    jset_real_or_null(row, "start_s",
                      jhas(total, "first_us")
                          ? (double)(jget_int(total, "first_us") - view->start) / SECOND
                          : NAN);
    put_energy(row, &own, jget_int(total, "time_us"), view);
    jset_real_or_null(row, "inclusive_s", (double)time / SECOND);
    jset_real_or_null(row, "inclusive_j", all.known ? (double)usage_total(&all) / 1e6 : NAN);
    put_cei(row, declares ? declared : view->knows_flops ? all.flops : 0, &all, time, view);
    jset_real_or_null(row, "work",
                      jget_number(total, "work") > 0 ? jget_number(total, "work") : NAN);
    jset_pack(row, "work_unit", "s?", jget_text(total, "unit"));
    jset_real_or_null(row, "resolution_s", (double)jget_int(total, "resolution_us") / SECOND);
    jset_bool(row, "resolved", time >= 2 * jget_int(total, "resolution_us") * MAX(calls, 1));
    if (!name[0])
        jset_int(row, "dropped_marks", jget_int(total, "dropped"));
    return row;
}

json_t *phase_rows_named(const json_t *totals, const struct phase_view *view)
{
    json_t *rows = json_array();
    bool declares = false;

    for (EACH_ITEM(total, totals))
        declares |= jget_number(total, "declared") > 0;
    for (EACH_ITEM(total, totals))
        json_array_append_new(rows, named_row(totals, total, declares, view));
    return rows;
}
