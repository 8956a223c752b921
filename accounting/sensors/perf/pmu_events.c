#include "accounting/sensors/perf/pmu_events.h"

#include "common/util.h"

#include <linux/perf_event.h>

const char *const pmu_event_names[PMU_EVENT_COUNT] = {
    [PMU_CYCLES] = "cycles",
    [PMU_INSTRUCTIONS] = "instructions",
    [PMU_CACHE_MISSES] = "cache_misses",
    [PMU_FLOPS] = "flops",
    [PMU_STALLED_CYCLES] = "stalled_cycles",
    [PMU_L1D_MISSES] = "l1d_misses",
    [PMU_CACHE_REFERENCES] = "cache_references",
    [PMU_BRANCHES] = "branches",
    [PMU_BRANCH_MISSES] = "branch_misses",
    [PMU_FLOPS_DOUBLE] = "flops_double",
    [PMU_FLOPS_SINGLE] = "flops_single",
};

enum kind {
    OTHER = 1 << 0,
    OTHER_INTEL = 1 << 1,
    SKYLAKE = 1 << 2,
    ICE_LAKE = 1 << 3, /* and the Xeons since */
    ZEN = 1 << 4,      /* 2, 3 and 5 */
    ZEN_4 = 1 << 5,
    NEOVERSE_V2 = 1 << 6,
    A64FX = 1 << 7,

    XEON = SKYLAKE | ICE_LAKE,
    INTEL = XEON | OTHER_INTEL,
    ARM = NEOVERSE_V2 | A64FX,
    ANY = OTHER | INTEL | ZEN | ZEN_4 | ARM,
};

#define GENERIC(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define RAW(config) PERF_TYPE_RAW, config
#define L1D_READ_MISSES PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_RESULT_MISS << 16

static const struct {
    int kinds;
    struct pmu_term term;
} rows[] = {
    {INTEL | ARM, {PMU_CYCLES, GENERIC(CPU_CYCLES), 1, 0}},
    {ANY & ~(INTEL | ARM), {PMU_CYCLES, GENERIC(CPU_CYCLES), 1, 1}},
    {INTEL, {PMU_INSTRUCTIONS, GENERIC(INSTRUCTIONS), 1, 0}},
    {ANY & ~INTEL, {PMU_INSTRUCTIONS, GENERIC(INSTRUCTIONS), 1, 1}},
    /* LL_CACHE_MISS_RD, since Arm's generic event is of the first level. */
    {NEOVERSE_V2, {PMU_CACHE_MISSES, RAW(0x37), 1, 1}},
    {ANY & ~NEOVERSE_V2, {PMU_CACHE_MISSES, GENERIC(CACHE_MISSES), 1, 1}},

    /* FP_ARITH_INST_RETIRED, with the masks of equal weight merged. An FMA counts twice. */
    {XEON, {PMU_FLOPS, RAW(0x03c7), 1, 1}},
    {XEON, {PMU_FLOPS, RAW(0x04c7), 2, 1}},
    {XEON, {PMU_FLOPS, RAW(0x18c7), 4, 1}},
    {XEON, {PMU_FLOPS, RAW(0x60c7), 8, 1}},
    {XEON, {PMU_FLOPS, RAW(0x80c7), 16, 1}},
    /* RETIRED_SSE_AVX_FLOPS, for which the kernel pairs two counters. */
    {ZEN, {PMU_FLOPS, RAW(0x0f03), 1, 2}},
    {ZEN_4, {PMU_FLOPS, RAW(0x1f03), 1, 2}},
    /* FP_FIXED_OPS_SPEC, and FP_SCALE_OPS_SPEC for each 128 bits of a vector. */
    {ARM, {PMU_FLOPS, RAW(0x80c1), 1, 1}},
    {NEOVERSE_V2, {PMU_FLOPS, RAW(0x80c0), 1, 1}},
    {A64FX, {PMU_FLOPS, RAW(0x80c0), 4, 1}},

    /* CYCLE_ACTIVITY.STALLS_TOTAL, since these have no generic event for stalls. */
    {XEON, {PMU_STALLED_CYCLES, RAW(0x040004a3), 1, 1}},
    {ANY & ~XEON, {PMU_STALLED_CYCLES, GENERIC(STALLED_CYCLES_BACKEND), 1, 1}},
    {ANY, {PMU_L1D_MISSES, L1D_READ_MISSES, 1, 1}},
    {ANY, {PMU_CACHE_REFERENCES, GENERIC(CACHE_REFERENCES), 1, 1}},
    {ANY, {PMU_BRANCHES, GENERIC(BRANCH_INSTRUCTIONS), 1, 1}},
    {ANY, {PMU_BRANCH_MISSES, GENERIC(BRANCH_MISSES), 1, 1}},

    {XEON, {PMU_FLOPS_DOUBLE, RAW(0x01c7), 1, 1}},
    {XEON, {PMU_FLOPS_DOUBLE, RAW(0x04c7), 2, 1}},
    {XEON, {PMU_FLOPS_DOUBLE, RAW(0x10c7), 4, 1}},
    {XEON, {PMU_FLOPS_DOUBLE, RAW(0x40c7), 8, 1}},
    {A64FX, {PMU_FLOPS_DOUBLE, RAW(0x80c7), 1, 1}},
    {A64FX, {PMU_FLOPS_DOUBLE, RAW(0x80c6), 4, 1}},
    {XEON, {PMU_FLOPS_SINGLE, RAW(0x02c7), 1, 1}},
    {XEON, {PMU_FLOPS_SINGLE, RAW(0x08c7), 4, 1}},
    {XEON, {PMU_FLOPS_SINGLE, RAW(0x20c7), 8, 1}},
    {XEON, {PMU_FLOPS_SINGLE, RAW(0x80c7), 16, 1}},
    {A64FX, {PMU_FLOPS_SINGLE, RAW(0x80c5), 1, 1}},
    {A64FX, {PMU_FLOPS_SINGLE, RAW(0x80c4), 4, 1}},
};

static enum kind intel_kind(int family, int model)
{
    /* Ice Lake twice, Sapphire Rapids, Emerald Rapids, and Granite Rapids twice. */
    static const int since_ice_lake[] = {0x6a, 0x6c, 0x8f, 0xcf, 0xad, 0xae};

    for (size_t i = 0; family == 6 && i < COUNT_OF(since_ice_lake); i++) {
        if (model == since_ice_lake[i])
            return ICE_LAKE;
    }
    return family == 6 && model == 0x55 ? SKYLAKE : OTHER_INTEL;
}

static enum kind amd_kind(int family, int model)
{
    if (family == 0x19)
        return (model >= 0x10 && model < 0x20) || model >= 0x60 ? ZEN_4 : ZEN;
    if (family == 0x1a)
        return model < 0x50 || (model >= 0x60 && model < 0x80) ? ZEN : OTHER;
    return family == 0x17 && model >= 0x30 ? ZEN : OTHER;
}

/* A raw code on the wrong processor opens, and counts something else. */
static enum kind kind_of(const struct processor *processor)
{
    if (processor->is_intel)
        return intel_kind(processor->family, processor->model);
    if (processor->is_amd)
        return amd_kind(processor->family, processor->model);
    if (processor->implementer == 0x41 && processor->part == 0xd4f)
        return NEOVERSE_V2;
    return processor->implementer == 0x46 && processor->part == 0x001 ? A64FX : OTHER;
}

void pmu_table_for(const struct processor *processor, struct pmu_table *table)
{
    int kind = (int)kind_of(processor);

    *table = (struct pmu_table){.counters = 4};
    if (kind & (ZEN | ZEN_4 | NEOVERSE_V2))
        table->counters = 6;
    if (kind & (ICE_LAKE | A64FX) || (kind == SKYLAKE && !processor->has_smt))
        table->counters = 8;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].kinds & kind)
            table->terms[table->count++] = rows[i].term;
    }
}
