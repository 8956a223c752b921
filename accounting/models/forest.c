#include "accounting/models/forest.h"

#include "accounting/models/stats.h"
#include "common/util.h"

#include <gsl/gsl_randist.h>
#include <gsl/gsl_rng.h>
#include <math.h>
#include <stdlib.h>

enum { BINS = 64, MOST_LEAVES = 80, LEAST_LEAF = 3, MOST_DRAWN = 4096 };

/* No efficiency is e to this power. */
#define MOST_LEAF 50

struct forest_bins {
    int width;
    unsigned char *of; /* `width` for each row */
    double tops[MOST_FEATURES][BINS - 1];
};

struct grower {
    struct forest *forest;
    const struct forest_bins *bins;
    const double *targets;
    gsl_rng *random;
    size_t least_leaf;
    int features[MOST_FEATURES];
    size_t drawn[MOST_DRAWN];
    double scratch[MOST_DRAWN];
};

struct split {
    int feature;
    int bin; /* the last on the left */
    double gain;
};

/* Five digits keep the model's file small. */
static double shortened(double value)
{
    char text[32];

    format_into(text, sizeof text, "%.4e", value);
    return strtod(text, NULL);
}

struct forest_bins *forest_bins_create(const double *features, size_t count, int width)
{
    struct forest_bins *bins = xcalloc(1, sizeof *bins);
    AUTO_FREE double *sorted = xcalloc(count, sizeof *sorted);
    size_t stride = (size_t)width;

    bins->width = width;
    bins->of = xcalloc(count, stride);
    for (size_t f = 0; f < stride; f++) {
        for (size_t i = 0; i < count; i++)
            sorted[i] = features[i * stride + f];
        stats_quantile(sorted, count, 0);
        /* A top lies halfway to the next larger value, so that rounding moves no row across. */
        for (size_t bin = 0, next = 0; bin < BINS - 1; bin++) {
            double value = sorted[(bin + 1) * (count - 1) / BINS];

            while (next < count - 1 && sorted[next] <= value)
                next++;
            bins->tops[f][bin] = shortened((value + sorted[next]) / 2);
        }
        for (size_t i = 0; i < count; i++) {
            int bin = 0;

            for (int step = BINS / 2; step > 0; step /= 2)
                bin += features[i * stride + f] > bins->tops[f][bin + step - 1] ? step : 0;
            bins->of[i * stride + f] = (unsigned char)bin;
        }
    }
    return bins;
}

void forest_bins_destroy(struct forest_bins *bins)
{
    if (bins)
        free(bins->of);
    free(bins);
}

static int bin_of(const struct forest_bins *bins, size_t row, int feature)
{
    return bins->of[row * (size_t)bins->width + (size_t)feature];
}

static void try_feature(const struct grower *grower, const size_t *rows, size_t count, int feature,
                        struct split *best)
{
    size_t counts[BINS] = {0};
    double sums[BINS] = {0};
    double total = 0;
    double left_sum = 0;
    size_t left = 0;

    for (size_t i = 0; i < count; i++) {
        int bin = bin_of(grower->bins, rows[i], feature);

        counts[bin]++;
        sums[bin] += grower->targets[rows[i]];
        total += grower->targets[rows[i]];
    }
    for (int bin = 0; bin < BINS - 1; bin++) {
        left += counts[bin];
        left_sum += sums[bin];
        if (counts[bin] == 0 || left < grower->least_leaf || count - left < grower->least_leaf)
            continue;

        double right = (double)(count - left);
        double step = left_sum / (double)left - (total - left_sum) / right;
        double gain = step * step * (double)left * right / (double)count;
        int next = bin + 1;

        while (counts[next] == 0)
            next++;
        if (gain > best->gain)
            *best = (struct split){feature, (bin + next - 1) / 2, gain};
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): a tree has few leaves */
static void grow_node(struct grower *grower, size_t *rows, size_t count)
{
    struct forest *forest = grower->forest;
    struct forest_node *node = &forest->nodes[forest->count++];
    struct split best = {.feature = -1, .gain = 1e-12};
    int width = grower->bins->width;
    size_t left = 0;

    /* Three in four of the features are tried, and more only if none of those can split. */
    if (count >= 2 * grower->least_leaf) {
        gsl_ran_shuffle(grower->random, grower->features, (size_t)width, sizeof(int));
        for (int i = 0; i < width && (i <= 3 * width / 4 || best.feature < 0); i++)
            try_feature(grower, rows, count, grower->features[i], &best);
    }
    if (best.feature < 0) {
        for (size_t i = 0; i < count; i++)
            grower->scratch[i] = grower->targets[rows[i]];
        *node = (struct forest_node){
            -1, 0, round(1e4 * stats_quantile(grower->scratch, count, 0.5)) / 1e4};
        return;
    }
    for (size_t i = 0; i < count; i++) {
        size_t row = rows[i];

        if (bin_of(grower->bins, row, best.feature) <= best.bin) {
            rows[i] = rows[left];
            rows[left++] = row;
        }
    }
    *node = (struct forest_node){best.feature, 0, grower->bins->tops[best.feature][best.bin]};
    grow_node(grower, rows, left);
    node->right_child = forest->count;
    grow_node(grower, rows + left, count - left);
}

void forest_grow(struct forest *forest, const struct forest_bins *bins, const double *targets,
                 const size_t *rows, size_t count)
{
    AUTO_FREE struct grower *grower = xcalloc(1, sizeof *grower);
    size_t drawn = MIN(count, (size_t)MOST_DRAWN);

    *forest = (struct forest){
        .nodes = xcalloc((size_t)FOREST_TREES * 2 * MOST_LEAVES, sizeof *forest->nodes)};
    grower->forest = forest;
    grower->bins = bins;
    grower->targets = targets;
    grower->random = gsl_rng_alloc(gsl_rng_taus2);
    grower->least_leaf = MAX((size_t)LEAST_LEAF, (drawn + MOST_LEAVES - 1) / MOST_LEAVES);
    for (int i = 0; i < bins->width; i++)
        grower->features[i] = i;
    for (int tree = 0; tree < FOREST_TREES; tree++) {
        for (size_t i = 0; i < drawn; i++)
            grower->drawn[i] = rows[gsl_rng_uniform_int(grower->random, count)];
        forest->roots[tree] = forest->count;
        grow_node(grower, grower->drawn, drawn);
    }
    gsl_rng_free(grower->random);
}

void forest_clear(struct forest *forest)
{
    free(forest->nodes);
    *forest = (struct forest){0};
}

double forest_predict(const struct forest *forest, const double *features)
{
    double sum = 0;

    for (int tree = 0; tree < FOREST_TREES; tree++) {
        const struct forest_node *node = &forest->nodes[forest->roots[tree]];

        while (node->split_on >= 0)
            node = features[node->split_on] <= node->split_at ? node + 1
                                                              : &forest->nodes[node->right_child];
        sum += node->split_at;
    }
    return sum / FOREST_TREES;
}

json_t *forest_save(const struct forest *forest)
{
    json_t *roots = json_array();
    json_t *split_on = json_array();
    json_t *split_at = json_array();
    json_t *right_child = json_array();

    for (int tree = 0; tree < FOREST_TREES; tree++)
        json_array_append_new(roots, json_integer(forest->roots[tree]));
    for (int i = 0; i < forest->count; i++) {
        json_array_append_new(split_on, json_integer(forest->nodes[i].split_on));
        json_array_append_new(split_at, json_real(forest->nodes[i].split_at));
        json_array_append_new(right_child, json_integer(forest->nodes[i].right_child));
    }
    return json_pack("{so so so so}", "roots", roots, "split_on", split_on, "split_at", split_at,
                     "right_child", right_child);
}

bool forest_restore(struct forest *forest, const json_t *saved, int width)
{
    const json_t *roots = json_object_get(saved, "roots");
    const json_t *split_at = json_object_get(saved, "split_at");
    int64_t count = (int64_t)json_array_size(split_at);
    bool sound = json_array_size(roots) == FOREST_TREES;

    *forest = (struct forest){xcalloc((size_t)count, sizeof *forest->nodes), (int)count, {0}};
    for (size_t tree = 0; tree < FOREST_TREES; tree++) {
        sound &= jat_int(roots, tree) >= 0 && jat_int(roots, tree) < count;
        forest->roots[tree] = (int)jat_int(roots, tree);
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t feature = jat_int(json_object_get(saved, "split_on"), (size_t)i);
        int64_t right = jat_int(json_object_get(saved, "right_child"), (size_t)i);
        double value = jat_number(split_at, (size_t)i);

        sound &= feature == -1 ? fabs(value) <= MOST_LEAF
                               : feature >= 0 && feature < width && right > i && right < count;
        forest->nodes[i] = (struct forest_node){(int)feature, (int)right, value};
    }
    if (!sound)
        forest_clear(forest);
    return sound;
}
