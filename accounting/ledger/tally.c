#include "accounting/ledger/tally.h"

#include "common/json_struct.h"

const char *const component_keys[COMPONENT_COUNT] = {"cpu_uj", "mem_uj", "gpu_uj", "other_uj"};

void tally_add(struct tally *sum, const struct tally *more)
{
    for (int i = 0; i < COMPONENT_COUNT; i++)
        sum->uj[i] += more->uj[i];
    sum->known |= more->known;
    sum->shared_uj += more->shared_uj;
    sum->estimated_uj += more->estimated_uj;
    sum->parts_uj += more->parts_uj;
    sum->integrated_uj += more->integrated_uj;
    sum->span_us += more->span_us;
    sum->covered_us += more->covered_us;
    sum->suspended_us += more->suspended_us;
}

int64_t tally_total(const struct tally *tally)
{
    int64_t total = 0;

    for (int i = 0; i < COMPONENT_COUNT; i++)
        total += tally->uj[i];
    return total;
}

bool tally_is_empty(const struct tally *tally)
{
    return !tally->known && !tally->span_us;
}

const char *tally_source(const struct tally *tally)
{
    int64_t percent = tally_total(tally) / 100;

    if (!tally->known)
        return NULL;
    if (tally->estimated_uj > percent)
        return "estimated";
    return tally->shared_uj > percent ? "shared" : "measured";
}

const char *tally_scope(const struct tally *tally)
{
    if (!tally->known)
        return NULL;
    return tally->parts_uj > tally_total(tally) / 100 ? "parts" : "node";
}

static const struct struct_member members[] = {
    MEMBERS(tally, shared_uj, estimated_uj, parts_uj, integrated_uj),
    MEMBERS(tally, span_us, covered_us, suspended_us),
    {0}};

static json_t *save_components(const struct tally *tally, json_t *object)
{
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        if (tally->known & 1U << i)
            jset_int(object, component_keys[i], tally->uj[i]);
    }
    return object;
}

json_t *tally_save(const struct tally *tally, json_t *object)
{
    return struct_save(members, tally, save_components(tally, object));
}

json_t *tally_save_briefly(const struct tally *tally)
{
    return struct_save_nonzero(members, tally, save_components(tally, json_object()));
}

void tally_restore(struct tally *tally, const json_t *object)
{
    *tally = (struct tally){0};
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        tally->uj[i] = jget_int(object, component_keys[i]);
        tally->known |= (unsigned)jhas(object, component_keys[i]) << i;
    }
    struct_load(members, tally, object);
}
