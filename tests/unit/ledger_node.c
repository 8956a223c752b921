#include "tests/unit/ledger_node.h"

#include "accounting/node/power_prior.h"

struct ledger *ledger;
int64_t now;
static int64_t labels;
static double counted_uj[MOST_METERS];

void open_node(const struct meter_info *meters, int count, const double *floors)
{
    ledger = ledger_create(meters, count, START);
    ledger->shape =
        (struct node_shape){.cores = 8, .threads = 1, .sockets = 2, .gpus = 4, .mem_mb = 1000};
    estimate_curve(100, 500, ledger->load_watts);
    now = START;
    for (int i = 0; i < count; i++) {
        if (!meters[i].estimated)
            series_add(&ledger->meters[i].energy, now, 0, true);
        if (floors[i] > 0)
            floor_configure(&ledger->meters[i].floor, floors[i]);
    }
}

void one_package(double floor_w)
{
    open_node((struct meter_info[]){METER(CPU, 0, -1)}, 1, &floor_w);
}

struct ledger_job *job_on(const char *cores, const char *gpus)
{
    struct ledger_job *job = ledger_start_job(ledger, now);

    job->label = ++labels;
    idset_parse(&job->cores, cores);
    idset_parse(&job->gpus, gpus);
    return job;
}

struct ledger_step *step_on(struct ledger_job *job, const char *cores, double busy)
{
    struct ledger_step *step = ledger_start_step(ledger, job, now, cores != NULL);

    step->label = ++labels;
    idset_parse(&step->cores, cores);
    ledger_note_cpu(step, now + HOUR, (int64_t)(busy * HOUR));
    return step;
}

void add_gpu(int meter, double slice, double busy)
{
    struct ledger_gpu *gpu = &ledger->gpus[ledger->gpu_count++];

    gpu->meter = meter;
    gpu->slice = slice;
    if (busy >= 0) {
        ledger_note_gpu(gpu, now, 0);
        for (int64_t later = 30 * SECOND; later <= HOUR; later += 30 * SECOND)
            ledger_note_gpu(gpu, now + later, busy);
    }
}

void close_up(int64_t urgent)
{
    ck_assert_int_eq(ledger_advance(ledger, &(struct closing){now, now, urgent, 0, false}),
                     ADVANCE_DONE);
}

void pass(int seconds, const double *watts)
{
    for (; seconds > 0; seconds--) {
        now += SECOND;
        for (int i = 0; i < ledger->meter_count; i++) {
            counted_uj[i] += (watts[i] < 0 ? -watts[i] : watts[i]) * SECOND;
            if (watts[i] > 0)
                series_add(&ledger->meters[i].energy, now, (int64_t)counted_uj[i], false);
        }
        ledger_note_sample(ledger, now);
        close_up(0);
    }
}

int64_t total(const struct ledger_job *job)
{
    return tally_total(&job->tally);
}

struct tally late_of(enum claimant kind, int64_t job, int64_t item)
{
    struct tally sum = {0};

    for (EACH_OF(share, ledger->late, ledger->late_count)) {
        if (share->claim.kind == kind && share->claim.job == job && share->claim.item == item)
            tally_add(&sum, &share->used);
    }
    return sum;
}

int64_t metered_uj(void)
{
    int64_t uj = ledger->tally.metered_uj;

    for (EACH_OF(share, ledger->late, ledger->late_count))
        uj += share->claim.kind <= CLAIM_OF_JOB ? tally_total(&share->used) : 0;
    return uj;
}
