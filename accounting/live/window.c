#include "accounting/live/window.h"

#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void window_clear(struct window *window)
{
    free(window->filling.gpus);
    free(window->full[0].gpus);
    free(window->full[1].gpus);
    *window = (struct window){0};
}

struct gpu_tally *window_gpu(struct window *window, int index)
{
    struct slice *const slices[] = {&window->filling, &window->full[0], &window->full[1]};

    for (; window->gpu_count <= index; window->gpu_count++) {
        for (size_t i = 0; i < COUNT_OF(slices); i++) {
            slices[i]->gpus =
                xrealloc(slices[i]->gpus, (size_t)window->gpu_count + 1, sizeof *slices[i]->gpus);
            slices[i]->gpus[window->gpu_count] = (struct gpu_tally){0};
        }
    }
    return &window->filling.gpus[index];
}

static void shift_slices(struct window *window)
{
    struct gpu_tally *spare = window->full[0].gpus;

    if (spare)
        memset(spare, 0, (size_t)window->gpu_count * sizeof *spare);
    window->full[0] = window->full[1];
    window->full[1] = window->filling;
    window->filling = (struct slice){.gpus = spare};
}

void window_close_slice(struct window *window, bool stands_alone)
{
    shift_slices(window);
    /* An empty slice takes the place of the one before. */
    if (stands_alone)
        shift_slices(window);
}

static struct tally sum_of(const struct window *window)
{
    struct tally sum = window->full[0].used;

    tally_add(&sum, &window->full[1].used);
    return sum;
}

int64_t window_span(const struct window *window)
{
    return window->full[0].used.span_us + window->full[1].used.span_us;
}

bool window_is_ready(const struct window *window)
{
    return window_span(window) >= SECOND;
}

static bool is_covered(const struct window *window, const struct tally *sum)
{
    return window_is_ready(window) && 100 * sum->covered_us >= 99 * sum->span_us;
}

double window_watts(const struct window *window)
{
    const struct tally sum = sum_of(window);

    if (!sum.known || !is_covered(window, &sum))
        return NAN;
    return (double)tally_total(&sum) / (double)sum.span_us;
}

/* To a tenth, or null if the time is under a second. */
static json_t *mean_over(int64_t amount, int64_t time_us)
{
    return time_us < SECOND ? json_null()
                            : json_real(round(10 * (double)amount / (double)time_us) / 10);
}

static json_t *describe_gpu(const struct window *window, int index)
{
    if (index >= window->gpu_count)
        return json_pack("[inn]", index);

    const struct gpu_tally *a = &window->full[0].gpus[index];
    const struct gpu_tally *b = &window->full[1].gpus[index];
    const struct tally used = {.uj[COMPONENT_GPU] = a->uj + b->uj,
                               .known = 1U << COMPONENT_GPU,
                               .shared_uj = a->shared_uj + b->shared_uj,
                               .estimated_uj = a->estimated_uj + b->estimated_uj};

    return json_pack("[ioos]", index, mean_over(a->uj + b->uj, a->span_us + b->span_us),
                     mean_over(100 * (a->busy_us + b->busy_us), a->told_us + b->told_us),
                     tally_source(&used));
}

void window_describe(const struct window *window, const struct idset *gpus, json_t *reading)
{
    const struct tally sum = sum_of(window);
    double watts = window_watts(window);

    if (!isnan(watts)) {
        jset_real(reading, "power_w", round(10 * watts) / 10);
        jset_text(reading, "source", tally_source(&sum));
        jset_text(reading, "scope", tally_scope(&sum));
    } else if (is_covered(window, &sum)) {
        /* A scope without power says that all meters work, and none is of what the job holds. */
        jset_text(reading, "scope", "parts");
    }
    IDSET_EACH (index, gpus)
        json_array_append_new(jlist(reading, "gpus"), describe_gpu(window, index));
}
