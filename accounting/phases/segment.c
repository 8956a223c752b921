#include "accounting/phases/segment.h"

#include "common/util.h"

#include <math.h>

void usage_add(struct usage *sum, const struct usage *more)
{
    for (int i = 0; i < COMPONENT_COUNT; i++)
        sum->uj[i] += more->uj[i];
    sum->known |= more->known;
    sum->covered_us += more->covered_us;
    sum->flops += more->flops;
    sum->blind_uj += more->blind_uj;
}

int64_t usage_total(const struct usage *usage)
{
    int64_t uj = 0;

    for (int i = 0; i < COMPONENT_COUNT; i++)
        uj += usage->uj[i];
    return uj;
}

struct usage usage_since(const struct tally *now, const struct usage *before)
{
    struct usage gain = {.covered_us = now->covered_us - before->covered_us};

    for (int i = 0; i < COMPONENT_COUNT; i++)
        gain.uj[i] = now->uj[i] - before->uj[i];
    gain.known = gain.covered_us > 0 || usage_total(&gain) > 0 ? now->known : 0;
    return gain;
}

static int64_t up_to(int64_t amount, int64_t at, int64_t whole)
{
    return at >= whole ? amount : (int64_t)((double)amount * ((double)at / (double)whole));
}

struct usage usage_part(const struct usage *usage, int64_t since, int64_t until, int64_t whole)
{
    struct usage part = {
        .known = usage->known,
        .covered_us =
            up_to(usage->covered_us, until, whole) - up_to(usage->covered_us, since, whole),
        .flops = usage->flops * (double)(until - since) / (double)whole,
    };

    for (int i = 0; i < COMPONENT_COUNT; i++)
        part.uj[i] = up_to(usage->uj[i], until, whole) - up_to(usage->uj[i], since, whole);
    return part;
}

json_t *usage_save(const struct usage *usage, json_t *object)
{
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        if (usage->known & 1U << i)
            jset_int(object, component_keys[i], usage->uj[i]);
    }
    jset_int(object, "covered_us", usage->covered_us);
    if (usage->flops > 0)
        jset_real(object, "flops", usage->flops);
    if (usage->blind_uj > 0)
        jset_int(object, "blind_uj", usage->blind_uj);
    return object;
}

struct usage usage_restore(const json_t *object)
{
    struct usage usage = {.covered_us = jget_int(object, "covered_us"),
                          .flops = jget_number(object, "flops"),
                          .blind_uj = jget_int(object, "blind_uj")};

    for (int i = 0; i < COMPONENT_COUNT; i++) {
        usage.uj[i] = jget_int(object, component_keys[i]);
        usage.known |= (unsigned)jhas(object, component_keys[i]) << i;
    }
    return usage;
}

void segment_extend(struct segment *segment, const struct segment *next)
{
    segment->to = next->to;
    segment->samples += next->samples;
    usage_add(&segment->used, &next->used);
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        segment->levels[i].weight += next->levels[i].weight;
        segment->levels[i].sum += next->levels[i].sum;
        segment->levels[i].noise += next->levels[i].noise;
    }
}

double segment_mean(const struct segment *segment, enum signal signal)
{
    const struct level *level = &segment->levels[signal];

    return level->weight > 0 ? level->sum / level->weight : NAN;
}

json_t *segment_save(const struct segment *segment)
{
    json_t *levels = json_array();

    for (EACH_OF(level, segment->levels, SIGNAL_COUNT))
        json_array_append_new(
            levels, level->weight > 0 ? json_pack("[fff]", level->weight, level->sum, level->noise)
                                      : json_null());
    return usage_save(&segment->used, json_pack("{sI sI sf so}", "from", (json_int_t)segment->from,
                                                "to", (json_int_t)segment->to, "samples",
                                                segment->samples, "levels", levels));
}

struct segment segment_restore(const json_t *saved)
{
    struct segment segment = {.from = jget_int(saved, "from"),
                              .to = jget_int(saved, "to"),
                              .used = usage_restore(saved),
                              .samples = jget_number(saved, "samples")};

    for (size_t i = 0; i < SIGNAL_COUNT; i++) {
        const json_t *level = json_array_get(json_object_get(saved, "levels"), i);

        segment.levels[i] =
            (struct level){jat_number(level, 0), jat_number(level, 1), jat_number(level, 2)};
    }
    return segment;
}

double signal_relevance(enum signal signal, double a, double b)
{
    static const struct {
        double share; /* of the higher level */
        double least;
    } floors[SIGNAL_COUNT] = {
        [SIGNAL_POWER] = {0.06, 1.5}, [SIGNAL_IPC] = {0.12, 0.08}, [SIGNAL_MPKI] = {0.3, 1},
        [SIGNAL_GPU] = {0, 0.15},     [SIGNAL_CPU] = {0, 0.5},     [SIGNAL_IO] = {0, 0.5},
    };

    return MAX(floors[signal].share * MAX(a, b), floors[signal].least);
}
