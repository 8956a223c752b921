/* accept_judge_meters.c - do the meters count, follow the load, and agree with each other? */
#include "accounting/cli/doctor/accept_judge.h"

#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Two meters may differ by this share, beyond what sampling explains. */
#define TOLERANCE 0.05
/* If sampling alone could explain this share, agreement would mean nothing. */
#define MOST_SAMPLING_ERROR 0.3
#define LEAST_RISE 0.03
/* A GPU that tells no activity has had work if its power rises by this share. */
#define WORKING_RISE 0.25
/* The busy share of a device must grow by this much for it to count as loaded. */
#define LEAST_LOAD 0.4
/* A meter's rise under load, as a multiple of its parts'. Fans and power supplies add to it. */
#define LEAST_RISE_RATIO 0.8
#define MOST_RISE_RATIO 3

#define DISTRUST "look at its driver and firmware, or leave its back end out of Sensors"
#define LONGER "run this again with a longer --duration and a steady load"
#define WHICH_IS_WRONG \
    "one of these meters is wrong, or they do not nest as sjoule assumes; correct it with " \
    "SensorOffset, or leave its back end out of Sensors"

static const char *const phase_words[PHASE_COUNT] = {"at idle", "under load"};

struct meter {
    const json_t *recorded;
    const char *name;
    const char *back_end;
    struct levels levels;
    bool works;
    bool is_compared;
};

struct judge {
    const json_t *record;
    json_t *report;
    struct meter *meters;
    size_t count;
};

static struct topic about(const struct judge *judge, const struct meter *meter, const char *check)
{
    return (struct topic){judge->report, meter->back_end, check, meter->name};
}

static bool measures(const struct meter *meter, enum component component)
{
    return jtext_is(meter->recorded, "measures", accept_components[component]);
}

static bool has_cores(const struct meter *meter)
{
    return measures(meter, COMPONENT_CPU) || jget_bool(meter->recorded, "has_cores");
}

static void check_readings(const struct judge *judge, struct meter *meter)
{
    const struct topic topic = about(judge, meter, "readings");
    const struct levels *levels = &meter->levels;

    if (jhas(meter->recorded, "fault")) {
        conclude(&topic, OUTCOME_FAIL, DISTRUST, "It failed during the test: %s.",
                 text_or(meter->recorded, "fault", "?"));
        return;
    }
    if (levels->is_too_slow) {
        conclude(&topic, OUTCOME_NOT_CHECKED, LONGER, "It is too slow for so short a test.");
        return;
    }
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        const char *fault = levels->phases[phase].has_gap
                                ? "Its counter stopped, jumped or was reset"
                            : !isnan(levels_mean(levels, phase).watts) ? NULL
                            : levels->has_counter                      ? "Its counter did not count"
                                                                       : "It gave no readings";

        if (fault) {
            conclude(&topic, OUTCOME_FAIL, DISTRUST, "%s %s.", fault, phase_words[phase]);
            return;
        }
    }
    meter->works = true;
    conclude(&topic, OUTCOME_PASS, NULL, "The readings have no gap.");
}

static struct mean rise_between(struct mean idle, struct mean loaded)
{
    return (struct mean){loaded.watts - idle.watts, hypot(idle.error_w, loaded.error_w)};
}

static double cpu_busy(const struct judge *judge, enum phase phase)
{
    return recorded_figure(json_object_get(judge->record, accept_phases[phase].name), "cpu_busy");
}

static bool gpu_was_loaded(const struct judge *judge, const struct meter *meter, double rise)
{
    double load = recorded_figure(meter->recorded, accept_phases[PHASE_LOADED].gpu_busy) -
                  recorded_figure(meter->recorded, accept_phases[PHASE_IDLE].gpu_busy);

    return isnan(load) ? jget_bool(judge->record, "command") && rise >= WORKING_RISE
                       : load >= LEAST_LOAD;
}

/* The load keeps to the registers and the cache, so nothing is expected of a memory meter. */
static void check_response(const struct judge *judge, const struct meter *meter)
{
    const struct topic topic = about(judge, meter, "load");
    struct mean idle = levels_mean(&meter->levels, PHASE_IDLE);
    struct mean loaded = levels_mean(&meter->levels, PHASE_LOADED);
    double rise = loaded.watts / idle.watts - 1;
    bool is_gpu = measures(meter, COMPONENT_GPU);

    if (is_gpu && !gpu_was_loaded(judge, meter, rise))
        conclude(&topic, OUTCOME_NOT_CHECKED,
                 "give a command that keeps all GPUs busy: sjoule doctor --accept -- COMMAND",
                 "The test did not load the GPU, so it was checked only at idle.");
    else if (rise >= LEAST_RISE && loaded.watts - idle.watts > rise_between(idle, loaded).error_w)
        conclude(&topic, OUTCOME_PASS, NULL, "The power rises under load.");
    else if (!is_gpu && cpu_busy(judge, PHASE_LOADED) - cpu_busy(judge, PHASE_IDLE) < LEAST_LOAD)
        conclude(&topic, OUTCOME_NOT_CHECKED,
                 "end all other work, and run this where it may use every CPU",
                 "The CPUs were %.0f%% busy without the load and %.0f%% with it, which is too "
                 "small a change.",
                 100 * cpu_busy(judge, PHASE_IDLE), 100 * cpu_busy(judge, PHASE_LOADED));
    else
        conclude(&topic, OUTCOME_FAIL, DISTRUST,
                 "It does not follow the load: it shows %.0f W at idle and %.0f W under load.",
                 idle.watts, loaded.watts);
}

static void check_against_power(const struct judge *judge, struct meter *meter)
{
    const struct topic topic = about(judge, meter, "power");
    bool is_sharp = true;

    meter->is_compared = true;
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        const struct level *level = &meter->levels.phases[phase];
        double error_w = level->counted.error_w + level->read.error_w;

        if (fabs(level->counted.watts - level->read.watts) >
            TOLERANCE * level->read.watts + error_w) {
            conclude(&topic, OUTCOME_FAIL, DISTRUST,
                     "Its counter gives %.0f W %s, but its power reading %.0f W.",
                     level->counted.watts, phase_words[phase], level->read.watts);
            return;
        }
        is_sharp &= error_w <= MOST_SAMPLING_ERROR * level->read.watts;
    }
    if (is_sharp)
        conclude(&topic, OUTCOME_PASS, NULL, "The counter agrees with the power reading.");
    else
        conclude(&topic, OUTCOME_NOT_CHECKED, LONGER,
                 "The power readings are too few or too unsteady to check the counter.");
}

static bool is_part(const struct meter *part, const struct meter *whole)
{
    return part != whole && jtext_is(part->recorded, "inside", whole->name);
}

/* The working meters directly inside one. */
struct parts {
    size_t count;
    struct mean sums[PHASE_COUNT];
    bool take_the_load; /* little that the load reaches lies outside them */
};

static struct parts parts_of(const struct judge *judge, const struct meter *whole)
{
    struct parts parts = {0};
    bool all_work = true;

    for (EACH_OF(part, judge->meters, judge->count)) {
        all_work &= part->works || !is_part(part, whole);
        if (!part->works || !is_part(part, whole))
            continue;
        parts.count++;
        parts.take_the_load |=
            measures(whole, COMPONENT_OTHER) ? has_cores(part) : measures(part, COMPONENT_GPU);
        for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
            parts.sums[phase].watts += levels_mean(&part->levels, phase).watts;
            parts.sums[phase].error_w += levels_mean(&part->levels, phase).error_w;
        }
    }
    parts.take_the_load &= all_work;
    return parts;
}

static enum outcome compare_with_parts(const struct meter *whole, const struct parts *parts,
                                       struct errmsg *message)
{
    struct mean own[PHASE_COUNT];
    bool is_sharp = true;

    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        own[phase] = levels_mean(&whole->levels, phase);

        double error_w = own[phase].error_w + parts->sums[phase].error_w;

        if (parts->sums[phase].watts > (1 + TOLERANCE) * own[phase].watts + error_w) {
            errmsg_set(message, "%s shows %.0f W %s, but the meters inside it %.0f W.", whole->name,
                       own[phase].watts, phase_words[phase], parts->sums[phase].watts);
            return OUTCOME_FAIL;
        }
        is_sharp &= error_w <= MOST_SAMPLING_ERROR * own[phase].watts;
    }

    struct mean outer = rise_between(own[PHASE_IDLE], own[PHASE_LOADED]);
    struct mean inner = rise_between(parts->sums[PHASE_IDLE], parts->sums[PHASE_LOADED]);
    double slack_w = TOLERANCE * own[PHASE_IDLE].watts + outer.error_w + inner.error_w;

    if (outer.watts < LEAST_RISE_RATIO * inner.watts - slack_w ||
        (parts->take_the_load && outer.watts > MOST_RISE_RATIO * MAX(inner.watts, 0) + slack_w)) {
        errmsg_set(message, "The load adds %.0f W to %s, but %.0f W to the meters inside it.",
                   MAX(outer.watts, 0), whole->name, MAX(inner.watts, 0));
        return OUTCOME_FAIL;
    }
    errmsg_set(message, is_sharp ? "The inner meters fit within the outer, at idle and under load."
                                 : "The readings are too few or too unsteady to compare the inner "
                                   "meters with the outer.");
    return is_sharp ? OUTCOME_PASS : OUTCOME_NOT_CHECKED;
}

/* Nothing tells which side is wrong, so the finding goes to both. */
static void check_nesting(const struct judge *judge, const struct meter *whole)
{
    static const char *const fixes[] = {NULL, LONGER, WHICH_IS_WRONG};
    const struct parts parts = parts_of(judge, whole);
    struct errmsg message;

    if (parts.count == 0)
        return;

    enum outcome outcome = compare_with_parts(whole, &parts, &message);

    for (EACH_OF(meter, judge->meters, judge->count)) {
        const struct topic topic = about(judge, meter, "nesting");

        if (meter == whole || (meter->works && is_part(meter, whole))) {
            meter->is_compared = true;
            conclude(&topic, outcome, fixes[outcome], "%s", message.text);
        }
    }
}

static bool has_back_end(const struct judge *judge, const char *back_end)
{
    for (size_t i = 0; i < judge->count; i++) {
        if (strcmp(judge->meters[i].back_end, back_end) == 0)
            return true;
    }
    return false;
}

static void check_unused(const struct judge *judge)
{
    const struct topic all = {judge->report, "meters", "found", NULL};

    for (EACH_ITEM(sensor, json_object_get(judge->record, "unused"))) {
        const struct topic topic = {judge->report, text_or(sensor, "back_end", "?"), "readings",
                                    text_or(sensor, "name", "?")};
        const char *reason = text_or(sensor, "reason", "?");

        if (jget_bool(sensor, "denied"))
            conclude(&topic, OUTCOME_NOT_CHECKED, "run this as root", "This user may not read it.");
        else if (jget_bool(sensor, "faulty"))
            conclude(&topic, OUTCOME_FAIL, DISTRUST, "It cannot be used: %s.", reason);
        else if (!has_back_end(judge, topic.back_end))
            conclude(&topic, OUTCOME_NOT_CHECKED, NULL, "It is not used: %s.", reason);
    }
    if (judge->count == 0 && jget_bool(judge->record, "wants_meters"))
        conclude(&all, OUTCOME_FAIL, "see sjoule sensors; or set Sensors=none to accept estimates",
                 "No meter can be used, so all energy would be estimated.");
    else if (judge->count == 0)
        conclude(&all, OUTCOME_NOT_CHECKED, NULL, "With Sensors=none, all energy is estimated.");
}

static json_t *tenths(double watts)
{
    return isfinite(watts) ? json_real(round(10 * watts) / 10) : json_null();
}

static json_t *summarize(const struct meter *meter)
{
    json_t *summary = json_pack("{ss ss ss?}", "name", meter->name, "back_end", meter->back_end,
                                "inside", jget_text(meter->recorded, "inside"));

    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        const struct level *level = &meter->levels.phases[phase];
        bool is_settled = !meter->levels.is_too_slow;

        jset_pack(summary, accept_phases[phase].name, "{so so}", "counter_w",
                  tenths(is_settled && !level->has_gap ? level->counted.watts : NAN), "power_w",
                  tenths(is_settled ? level->read.watts : NAN));
    }
    return summary;
}

static void check_alone(const struct judge *judge, struct meter *meter, const json_t *recorded)
{
    *meter = (struct meter){.recorded = recorded,
                            .name = text_or(recorded, "name", "?"),
                            .back_end = text_or(recorded, "back_end", "?")};
    levels_find(judge->record, recorded, &meter->levels);
    json_array_append_new(json_object_get(judge->report, "meters"), summarize(meter));
    check_readings(judge, meter);
    if (meter->works && !measures(meter, COMPONENT_MEM))
        check_response(judge, meter);
    if (meter->works && meter->levels.has_counter && meter->levels.has_power)
        check_against_power(judge, meter);
}

void judge_meters(const json_t *record, json_t *report)
{
    const json_t *recorded = json_object_get(record, "meters");
    size_t count = json_array_size(recorded);
    const struct judge judge = {record, report, xcalloc(count + 1, sizeof *judge.meters), count};

    for (size_t i = 0; i < count; i++)
        check_alone(&judge, &judge.meters[i], json_array_get(recorded, i));
    for (size_t i = 0; i < count; i++) {
        if (judge.meters[i].works)
            check_nesting(&judge, &judge.meters[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const struct topic topic = about(&judge, &judge.meters[i], "comparison");

        if (judge.meters[i].works && !judge.meters[i].is_compared)
            conclude(&topic, OUTCOME_NOT_CHECKED, NULL,
                     "There is no second reading or meter to compare the watts with.");
    }
    check_unused(&judge);
    free(judge.meters);
}
