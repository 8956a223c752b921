#include "accounting/cli/doctor/accept_judge.h"

#include "common/util.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

const char *const accept_components[COMPONENT_COUNT] = {"cpu", "memory", "gpu", "node"};
const struct accept_phase accept_phases[PHASE_COUNT] = {{"idle", "idle_gpu_busy"},
                                                        {"loaded", "loaded_gpu_busy"}};

static const char *const outcomes[] = {"pass", "not_checked", "fail"};

double recorded_figure(const json_t *object, const char *key)
{
    return json_is_number(json_object_get(object, key)) ? jget_number(object, key) : NAN;
}

static json_t *checks_of(json_t *report, const char *name)
{
    json_t *back_ends = json_object_get(report, "back_ends");

    for (EACH_ITEM(back_end, back_ends)) {
        if (jtext_is(back_end, "name", name))
            return json_object_get(back_end, "checks");
    }

    json_t *added = json_pack("{ss sn s[]}", "name", name, "verdict", "checks");

    json_array_append_new(back_ends, added);
    return json_object_get(added, "checks");
}

static void add_once(json_t *names, const char *name)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        if (strcmp(jat_text(names, i), name) == 0)
            return;
    }
    json_array_append_new(names, json_string(name));
}

void conclude(const struct topic *topic, enum outcome outcome, const char *fix, const char *fmt,
              ...)
{
    json_t *checks = checks_of(topic->report, topic->back_end);
    json_t *check = NULL;
    char message[1024];
    va_list args;

    va_start(args, fmt);
    vsnprintf(message, sizeof message, fmt, args);
    va_end(args);
    for (size_t i = 0; i < json_array_size(checks); i++) {
        if (jtext_is(json_array_get(checks, i), "message", message))
            check = json_array_get(checks, i);
    }
    if (!check) {
        check =
            json_pack("{ss ss s[]}", "check", topic->check, "status", outcomes[outcome], "meters");
        jset_text(check, "message", message);
        jset_text(check, "fix", fix);
        json_array_append_new(checks, check);
    }
    if (topic->meter)
        add_once(json_object_get(check, "meters"), topic->meter);
}

/* Adds its findings to the totals of each outcome. */
static void give_verdict(json_t *back_end, int *totals)
{
    int counts[COUNT_OF(outcomes)] = {0};

    for (size_t kind = 0; kind < COUNT_OF(outcomes); kind++) {
        for (EACH_ITEM(check, json_object_get(back_end, "checks")))
            counts[kind] += jtext_is(check, "status", outcomes[kind]);
        totals[kind] += counts[kind];
    }
    jset_text(back_end, "verdict",
              counts[OUTCOME_FAIL]           ? "fail"
              : !counts[OUTCOME_NOT_CHECKED] ? "pass"
              : counts[OUTCOME_PASS]         ? "partly_checked"
                                             : "not_checked");
}

json_t *accept_judge(const json_t *record)
{
    json_t *report = json_pack("{sb s{} s[] s[]}", "ok", false, "totals", "back_ends", "meters");
    int totals[COUNT_OF(outcomes)] = {0};

    judge_meters(record, report);
    judge_clock(json_object_get(record, "clock"), report);
    judge_perf(json_object_get(record, "perf"), report);
    for (EACH_ITEM(back_end, json_object_get(report, "back_ends")))
        give_verdict(back_end, totals);
    for (size_t kind = 0; kind < COUNT_OF(outcomes); kind++)
        jset_int(json_object_get(report, "totals"), outcomes[kind], totals[kind]);
    jset_bool(report, "ok", totals[OUTCOME_FAIL] == 0 && totals[OUTCOME_PASS] > 0);
    return report;
}
