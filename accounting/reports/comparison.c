/* comparison.c - two sets of runs side by side, as `sjoule compare --json` prints them */
#include "accounting/reports/compare_report.h"

#include "accounting/models/contrast.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SIDES = 2 };

static double mean_of(const json_t *runs, const char *key)
{
    double sum = 0;

    for (EACH_ITEM(run, runs))
        sum += jget_number(run, key);
    return sum / (double)json_array_size(runs);
}

static bool any_has(const json_t *runs, const char *key)
{
    for (EACH_ITEM(run, runs)) {
        if (jhas(run, key))
            return true;
    }
    return false;
}

static json_t *split_row(const char *name, const struct spending sides[SIDES])
{
    struct contrast contrast = contrast_split(sides[0], sides[1]);

    return json_pack("{ss sf sf sf sf sf sf sf}", "name", name, "a_s", sides[0].seconds, "b_s",
                     sides[1].seconds, "a_j", sides[0].joules, "b_j", sides[1].joules,
                     "difference_j", contrast.difference_j, "runtime_j", contrast.runtime_j,
                     "power_j", contrast.power_j);
}

static json_t *split_runs(const char *name, const json_t *const runs[SIDES], const char *key)
{
    struct spending sides[SIDES];

    for (int i = 0; i < SIDES; i++)
        sides[i] = (struct spending){mean_of(runs[i], "elapsed_s"), mean_of(runs[i], key)};
    return split_row(name, sides);
}

static json_t *split_components(const json_t *const runs[SIDES])
{
    static const char *const keys[][2] = {
        {"cpu", "cpu_j"}, {"mem", "mem_j"}, {"gpu", "gpu_j"}, {"other", "other_j"}};
    json_t *rows = json_array();

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (any_has(runs[0], keys[i][1]) || any_has(runs[1], keys[i][1]))
            json_array_append_new(rows, split_runs(keys[i][0], runs, keys[i][1]));
    }
    return rows;
}

/* Adds a run's share of its side's means to `sums`, which has an array for each name. */
static void add_phases(json_t *sums, const json_t *run, size_t side, double weight)
{
    for (EACH_ITEM(phase, json_object_get(run, "phases"))) {
        const char *name = jget_text(phase, "phase");

        if (!jhas(sums, name))
            jset_pack(sums, name, "[ffff]", 0.0, 0.0, 0.0, 0.0);
        for (size_t i = 0; i < 2; i++) {
            json_t *sum = json_array_get(json_object_get(sums, name), 2 * side + i);

            json_real_set(sum, json_real_value(sum) +
                                   weight * jget_number(phase, i ? "energy_j" : "duration_s"));
        }
    }
}

static json_t *split_phases(const json_t *const runs[SIDES])
{
    json_auto_t *sums = json_object();
    json_t *rows = json_array();

    for (size_t side = 0; side < SIDES; side++) {
        for (EACH_ITEM(run, runs[side]))
            add_phases(sums, run, side, 1 / (double)json_array_size(runs[side]));
    }
    for (EACH_MEMBER(item, sums)) {
        struct spending sides[SIDES];

        json_unpack(item, "[ffff]", &sides[0].seconds, &sides[0].joules, &sides[1].seconds,
                    &sides[1].joules);
        if (sides[0].seconds + sides[1].seconds + sides[0].joules + sides[1].joules > 0)
            json_array_append_new(rows, split_row(KEY_OF(item), sides));
    }
    return rows;
}

static json_t *judge_noise(const json_t *const runs[SIDES])
{
    double *joules[SIDES];

    for (int side = 0; side < SIDES; side++) {
        joules[side] = xcalloc(json_array_size(runs[side]), sizeof(double));
        for (size_t i = 0; i < json_array_size(runs[side]); i++)
            joules[side][i] = jget_number(json_array_get(runs[side], i), "energy_j");
    }

    struct noise noise =
        contrast_noise(joules[0], json_array_size(runs[0]), joules[1], json_array_size(runs[1]));

    free(joules[0]);
    free(joules[1]);
    return isnan(noise.margin_j) ? json_null()
                                 : json_pack("{sf sf sb}", "margin_j", noise.margin_j, "p_value",
                                             noise.p_value, "exceeded", noise.p_value < 0.05);
}

/* The first of these that some run has, or the last. */
static const char *weakest(const json_t *runs, const char *key, const char *const *values)
{
    for (; values[1]; values++) {
        for (EACH_ITEM(run, runs)) {
            if (jtext_is(run, key, *values))
                return *values;
        }
    }
    return *values;
}

static json_t *describe_side(const json_t *side)
{
    static const char *const of_one_job[] = {"runs", "jobs", "array_job_id"};
    const json_t *runs = json_object_get(side, "runs");
    json_t *ids = json_array();
    json_t *out =
        json_pack("{sO so ss ss}", "name", json_object_get(side, "name"), "job_ids", ids, "source",
                  weakest(runs, "source",
                          (const char *[]){"estimated", "imported", "shared", "measured", NULL}),
                  "scope", weakest(runs, "scope", (const char *[]){"parts", "node", NULL}));
    double coverage = 100;
    bool runs_on = false;

    for (EACH_ITEM(run, runs)) {
        json_array_append(ids, json_object_get(run, "job_id"));
        if (jhas(run, "coverage_pct"))
            coverage = MIN(coverage, jget_number(run, "coverage_pct"));
        if (jhas(run, "energy_doubt"))
            jset_text(out, "energy_doubt", jget_text(run, "energy_doubt"));
        runs_on |= jtext_is(run, "state", "RUNNING") || jtext_is(run, "state", "SUSPENDED");
    }
    jset_real_or_null(out, "elapsed_s", mean_of(runs, "elapsed_s"));
    jset_real_or_null(out, "energy_j", mean_of(runs, "energy_j"));
    jset_real_or_null(out, "shared_j", mean_of(runs, "shared_j"));
    jset_real_or_null(out, "estimated_j", mean_of(runs, "estimated_j"));
    for (size_t i = 0; json_array_size(runs) == 1 && i < COUNT_OF(of_one_job); i++)
        json_object_set(out, of_one_job[i],
                        json_object_get(json_array_get(runs, 0), of_one_job[i]));
    jset_real_or_null(out, "mean_power_w", mean_of(runs, "energy_j") / mean_of(runs, "elapsed_s"));
    jset_real_or_null(out, "coverage_pct", coverage);
    jset_bool(out, "running", runs_on);
    return out;
}

json_t *comparison_make(const json_t *a, const json_t *b)
{
    const json_t *const runs[SIDES] = {json_object_get(a, "runs"), json_object_get(b, "runs")};
    const json_t *first = json_array_get(json_object_get(json_array_get(runs[0], 0), "phases"), 0);

    return json_pack("{so so so so so ss? so}", "a", describe_side(a), "b", describe_side(b),
                     "total", split_runs("total", runs, "energy_j"), "components",
                     split_components(runs), "phases", split_phases(runs), "phase_origin",
                     jget_text(first, "origin"), "noise", judge_noise(runs));
}
