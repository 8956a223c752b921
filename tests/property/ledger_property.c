/* Over random job mixes, no joule is lost or invented, and every kind of part adds up. */
#include "tests/property/mix.h"
#include "tests/unit/support.h"

#include "accounting/ledger/tally.h"
#include "common/protocol/wire.h"

enum { SEEDS = 90, IDS_PER_SEED = 1000 };

struct sums {
    struct tally job;
    struct tally steps;
    int64_t gpus_uj;
    int64_t span_us;
    int ends;
    json_t *pages; /* by their key: a later copy replaces an earlier */
};

static struct sums sums[IDS_PER_SEED];

static struct sums *sums_of(const json_t *item)
{
    return &sums[jget_int(item, "part") % IDS_PER_SEED];
}

static int64_t add_used(struct tally *sum, const json_t *item)
{
    struct tally used;

    tally_restore(&used, json_object_get(item, "used"));
    for (int i = 0; i < COMPONENT_COUNT; i++)
        ck_assert_int_ge(used.uj[i], 0);
    ck_assert_int_le(used.shared_uj + used.estimated_uj, tally_total(&used));
    tally_add(sum, &used);
    ck_assert_int_le(sum->covered_us, sum->span_us);
    return tally_total(&used);
}

static int64_t take_record(const json_t *record)
{
    const json_t *ledger = json_object_get(record, "ledger");
    int64_t jobs_uj = 0;
    json_t *item;
    size_t index;
    char key[48];

    ck_assert_uint_le(json_dumpb(record, NULL, 0, JSON_PLAIN), WIRE_BUDGET);
    json_array_foreach (json_object_get(record, "jobs"), index, item) {
        jobs_uj += add_used(&sums_of(item)->job, item);
        sums_of(item)->ends += jget_bool(item, "ended");
        if (!jget_bool(item, "late"))
            sums_of(item)->span_us = jget_int(item, "until_us") - jget_int(item, "start_us");
    }
    json_array_foreach (json_object_get(record, "steps"), index, item)
        add_used(&sums_of(item)->steps, item);
    json_array_foreach (json_object_get(record, "gpus"), index, item)
        sums_of(item)->gpus_uj += jget_int(item, "uj");
    json_array_foreach (json_object_get(record, "pages"), index, item) {
        if (!sums_of(item)->pages)
            sums_of(item)->pages = json_object();
        format_into(key, sizeof key, "%lld %lld", (long long)jget_int(item, "offset_us"),
                    (long long)jget_int(item, "adopted_at"));
        json_object_set(sums_of(item)->pages, key, json_object_get(item, "uj"));
    }
    ck_assert_int_eq(jget_int(ledger, "metered_uj"), jobs_uj + jget_int(ledger, "idle_uj"));
    ck_assert_int_ge(jget_int(ledger, "idle_uj"), 0);
    ck_assert_int_eq(jget_int(record, "quarter_s") % 900, 0);
    return jget_int(ledger, "metered_uj");
}

static void check_job(const struct sums *job)
{
    int64_t timeline_uj = 0;
    const char *key;
    const json_t *buckets;

    ck_assert_int_eq(job->ends, 1);
    ck_assert_int_eq(job->job.span_us, job->span_us);
    for (int i = 0; i < COMPONENT_COUNT; i++)
        ck_assert_int_eq(job->steps.uj[i], job->job.uj[i]);
    ck_assert_int_eq(job->gpus_uj, job->job.uj[COMPONENT_GPU]);
    json_object_foreach (job->pages, key, buckets) {
        for (size_t i = 0; i < json_array_size(buckets); i++)
            timeline_uj += jat_int(buckets, i);
    }
    ck_assert_int_eq(timeline_uj, tally_total(&job->job));
    json_decref(job->pages);
}

START_TEST(the_ledger_balances_and_parts_add_up)
{
    struct mix_result mix = mix_run(_i);
    int64_t metered_uj = 0;
    int jobs = 0;
    const json_t *record;
    size_t index;

    memset(sums, 0, sizeof sums);
    json_array_foreach (mix.records, index, record)
        metered_uj += take_record(record);
    for (int i = 0; i < IDS_PER_SEED; i++) {
        if (sums[i].ends || sums[i].span_us) {
            check_job(&sums[i]);
            jobs++;
        }
    }
    ck_assert_int_eq(jobs, mix.jobs);
    ck_assert_int_gt(jobs, 10);
    if (mix.true_uj >= 0)
        ck_assert_int_eq(metered_uj, mix.true_uj);
    json_decref(mix.records);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_ledger_balances_and_parts_add_up, 1, SEEDS + 1);
}
