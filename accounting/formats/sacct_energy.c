#include "accounting/formats/sacct_file.h"

#include "common/util.h"

#include <math.h>

enum { BATCH = -3, EXTERN = -1 };

/* Slurm reads a node's counter only so often, so a short job's power means little. */
#define SHORT_S 120.0

struct steps {
    json_t *batch;
    json_t *external;
    double numbered_j;
    double numbered_node_s;
    double largest_j;
};

/* A resized job's is the mean. */
static double node_count(const json_t *row)
{
    double span_s = jget_number(row, "end_s") - jget_number(row, "start_s");

    return jhas(row, "node_s") && span_s > 0 ? jget_number(row, "node_s") / span_s
                                             : jget_number(row, "nnodes");
}

static double node_seconds(const json_t *row)
{
    return node_count(row) * jget_number(row, "elapsed_s");
}

static struct steps add_up(const json_t *job)
{
    struct steps sums = {0};

    for (EACH_ITEM(step, json_object_get(job, "steps"))) {
        int64_t number = jget_int(step, "step");

        sums.largest_j = MAX(sums.largest_j, jget_number(step, "energy_j"));
        if (number == EXTERN)
            sums.external = step;
        else if (number < 0 && (number == BATCH || !sums.batch))
            sums.batch = step;
        if (number >= 0 && jget_number(step, "energy_j") > 0) {
            sums.numbered_j += jget_number(step, "energy_j");
            sums.numbered_node_s += node_seconds(step);
        }
    }
    return sums;
}

/* The job's own row is best, unless a step alone has more. Steps that together have more node-time
 * than their job ran side by side, and each saw the others' energy too. */
static double job_energy(const json_t *job, const struct steps *sums)
{
    double own_j = jget_number(job, "energy_j");
    double overlap = node_seconds(job) > 0 ? sums->numbered_node_s / node_seconds(job) : 1;

    if (own_j < 0 || (own_j > 0 && 1.02 * own_j >= sums->largest_j))
        return own_j;
    if (jget_number(sums->external, "energy_j") >= sums->largest_j)
        return sums->largest_j;
    return MAX(sums->largest_j, round(sums->numbered_j / MAX(overlap, 1.0)));
}

/* What the numbered steps leave belongs to batch on the first node and to extern on the others. */
static void share_out(json_t *job, const struct steps *sums, double job_j)
{
    double scale = sums->numbered_j > job_j ? job_j / sums->numbered_j : 1;
    double so_far_j = 0;
    double given_j = 0;

    for (EACH_ITEM(step, json_object_get(job, "steps"))) {
        double own_j = jget_number(step, "energy_j");

        json_object_del(step, "energy_j");
        if (jget_int(step, "step") >= 0 && own_j > 0 && job_j > 0) {
            so_far_j += own_j;
            jset_real(step, "energy_j", round(so_far_j * scale) - given_j);
            given_j = round(so_far_j * scale);
        }
    }
    if (!(job_j > 0))
        return;

    double rest_j = job_j - given_j;
    double batch_j = !sums->batch ? 0 : sums->external ? round(rest_j / node_count(job)) : rest_j;

    if (sums->batch)
        jset_real(sums->batch, "energy_j", batch_j);
    if (sums->external)
        jset_real(sums->external, "energy_j", rest_j - batch_j);
    jset_real(job, "energy_j", job_j);
}

void sacct_settle_energy(json_t *job, double least_w, double most_w)
{
    const struct steps sums = add_up(job);
    double job_j = job_energy(job, &sums);
    double nodes = MAX(node_count(job), 1.0);
    double seconds = jget_number(job, "elapsed_s");
    double watts = job_j / nodes / MAX(seconds, 1.0);
    char doubt[160];

    json_object_del(job, "energy_j");
    if (job_j < 0 || job_j > most_w * nodes * MAX(seconds, SHORT_S) ||
        (job_j > 0 && seconds >= SHORT_S && watts < least_w)) {
        format_into(doubt, sizeof doubt,
                    "sacct's %.4g J is implausible: %.4g W a node, outside %g to %g W", job_j,
                    watts, least_w, most_w);
        jset_text(job, "doubt", doubt);
        job_j = 0;
    }
    share_out(job, &sums, job_j);
}
