#include "accounting/models/calibration.h"

#include "accounting/node/model_file.h"
#include "common/log.h"
#include "common/util.h"

#include <math.h>
#include <string.h>

/* Windows come often at first, so that a new site soon has something to fit. */
#define SHORTEST_PERIOD (2 * SECOND)
#define LONGEST_PERIOD (5 * MINUTE)
#define LONGEST_WINDOW (10 * SECOND)

enum { PERIODS_IN_AGE = 20, SLOTS_PER_TENTH = 8, MOST_WAITING = 64, WINDOWS_TO_CHANGE = 3 };

static const char *processor_id(const struct processor *processor, char out[NODE_TYPE_SIZE])
{
    if (processor->implementer)
        format_into(out, NODE_TYPE_SIZE, "Arm %#x/%#x", (unsigned)processor->implementer,
                    (unsigned)processor->part);
    else
        format_into(out, NODE_TYPE_SIZE, "%s %d/%d",
                    processor->is_intel ? "Intel"
                    : processor->is_amd ? "AMD"
                                        : "CPU",
                    processor->family, processor->model);
    return out;
}

const char *calibration_node_type(const struct node *node, char out[NODE_TYPE_SIZE])
{
    const struct processor *processor = &node->processor;
    char id[NODE_TYPE_SIZE];

    format_into(out, NODE_TYPE_SIZE, "%s, %d %sCPUs",
                processor->name[0] ? processor->name : processor_id(processor, id), processor->cpus,
                processor->is_virtual ? "v" : "");
    return out;
}

static void check_meters(struct calibration *calibration, struct node *node, double watts, double u)
{
    struct errmsg why = {""};
    bool doubts = estimator_doubts(node, watts, u, &why);

    calibration->contrary = doubts == calibration->doubting ? 0 : calibration->contrary + 1;
    if (calibration->contrary < WINDOWS_TO_CHANGE)
        return;
    calibration->contrary = 0;
    calibration->doubting = doubts;
    estimator_set_doubt(node, doubts ? why.text : NULL, watts);
}

static void keep_sample(struct calibration *calibration, const struct node *node,
                        const struct os_load *load, double watts, const char *workload)
{
    int tenth = (int)fmin(10 * (load->user + load->system), 9);
    char type[NODE_TYPE_SIZE];
    json_t *sample = json_pack(
        "{si ss ss sI sf sf so so so sf}", "slot",
        tenth * SLOTS_PER_TENTH + (int)(calibration->sample_count++ % SLOTS_PER_TENTH), "node_type",
        calibration_node_type(node, type), "scope", host_power_scope(node), "time_s",
        (json_int_t)((node->sampled_at + node->clock->follow_wall(0)) / SECOND), "user_pct",
        round(1e4 * load->user) / 100, "system_pct", round(1e4 * load->system) / 100, "iowait_pct",
        model_number(round(1e4 * load->iowait) / 100), "ctx_per_s",
        model_number(round(load->ctx_per_s)), "clock_ghz", model_number(load->clock_ghz), "power_w",
        round(100 * watts) / 100);

    jset_text(sample, "workload", workload);
    if (!calibration->samples)
        calibration->samples = json_array();
    if (json_array_size(calibration->samples) == MOST_WAITING)
        json_array_remove(calibration->samples, 0);
    json_array_append_new(calibration->samples, sample);
}

static void close_window(struct calibration *calibration, struct node *node,
                         const struct load_mark *end, int64_t jobs_cpu_us, const char *workload)
{
    const struct node_shape *shape = &node->ledger->shape;
    double watts = host_power_since(node, &calibration->power);
    struct os_load load;

    if (isnan(watts))
        return;
    if (!load_between(&calibration->load, end, &load)) {
        load.user =
            fmin((double)MAX(jobs_cpu_us - calibration->jobs_cpu_us, 0) /
                     (double)(end->at - calibration->load.at) / (shape->cores * shape->threads),
                 1);
        load.system = 0;
    }
    check_meters(calibration, node, watts, load.user + load.system);
    if (!calibration->doubting && calibration->contrary == 0 && !doubt_of_node(node->ledger))
        keep_sample(calibration, node, &load, watts, workload);
}

void calibration_sample(struct calibration *calibration, struct node *node, int64_t now,
                        int64_t jobs_cpu_us, const char *workload)
{
    calibration->began_at = calibration->began_at ? calibration->began_at : now;

    int64_t period =
        MIN(MAX((now - calibration->began_at) / PERIODS_IN_AGE, SHORTEST_PERIOD), LONGEST_PERIOD);
    struct load_mark mark;

    calibration->due_at = now + period;
    if (node->ledger->meters[0].info.estimated)
        return;
    load_mark_take(&mark, node->sensors.root_fd, node->processor.cpus, now);
    if (calibration->window_open)
        close_window(calibration, node, &mark, jobs_cpu_us, workload);
    calibration->window_open = !calibration->window_open || period <= LONGEST_WINDOW;
    if (!calibration->window_open)
        return;
    calibration->due_at = now + MIN(period, LONGEST_WINDOW);
    calibration->load = mark;
    calibration->jobs_cpu_us = jobs_cpu_us;
    power_mark_take(&calibration->power, node);
}

bool calibration_follow_doubt(struct calibration *calibration, const struct node *node)
{
    const char *doubt = doubt_of_node(node->ledger);

    if ((doubt != NULL) == calibration->logged_doubt)
        return false;
    errmsg_set(&calibration->doubt, "%s", doubt ? doubt : "");
    log_fault(&calibration->logged_doubt, "checking the meters", doubt);
    return true;
}

void calibration_take_news(struct calibration *calibration, const struct node *node, json_t *lists)
{
    char type[NODE_TYPE_SIZE];
    char id[NODE_TYPE_SIZE];
    json_t *described = json_pack(
        "{ss ss si ss sf}", "node_type", calibration_node_type(node, type), "processor",
        processor_id(&node->processor, id), "cpus", node->processor.cpus, "estimate_basis",
        estimator_basis_name(node), "estimate_error", node->ledger->estimate.error);

    jset_text(described, "meter_doubt", calibration->logged_doubt ? calibration->doubt.text : NULL);
    if (!json_equal(described, calibration->told))
        jset_pack(lists, "node_types", "[O]", described);
    json_decref(calibration->told);
    calibration->told = described;
    if (calibration->samples)
        json_object_set_new(lists, "power_samples", calibration->samples);
    calibration->samples = NULL;
}

void calibration_forget_told(struct calibration *calibration)
{
    json_decref(calibration->told);
    calibration->told = NULL;
}

/* 0 if the row's model is not for this node. A virtual machine is taken for a slice of a host with
 * the same processor, and many hypervisors show only that processor's family and model. */
static int likeness(const struct node *node, const json_t *row)
{
    const struct processor *processor = &node->processor;
    const char *type = jget_text(row, "node_type");
    size_t length = strlen(processor->name);
    char own[NODE_TYPE_SIZE];

    if (!type || !jhas(row, "power_model"))
        return 0;
    if (strcmp(type, calibration_node_type(node, own)) == 0)
        return 3;
    if (!processor->is_virtual || jget_int(row, "cpus") < processor->cpus ||
        !jtext_is(row, "processor", processor_id(processor, own)))
        return 0;
    return strncmp(type, processor->name, length) == 0 && type[length] == ',' ? 2 : 1;
}

void calibration_take_models(struct node *node, const json_t *rows)
{
    const json_t *best = NULL;
    struct errmsg err;

    for (EACH_ITEM(row, rows))
        best = likeness(node, row) > likeness(node, best) ? row : best;
    if (!best)
        return;

    int64_t cpus = jhas(best, "cpus") ? MAX(jget_int(best, "cpus"), 1) : node->processor.cpus;

    if (estimator_offer(node, json_object_get(best, "power_model"), BASIS_TWINS,
                        node->processor.cpus / (double)cpus, &err) < 0)
        log_error("the server's power model is not used: %s", err.text);
}
