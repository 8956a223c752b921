/* Over random jobs, shards and meter faults, no job pays for work that it could not have done, and
 * each is near its true energy or else labelled. The truth is known since power is linear in work.
 */
#include "tests/unit/support.h"

#include "accounting/ledger/ledger.h"
#include "accounting/node/power_prior.h"

#include <math.h>
#include <stdlib.h>

#define START (900 * SECOND)

enum { CORES = 8, GPUS = 3, SHARDS = 8, SHARDED_GPU = 2, SECONDS = 600, MOST_JOBS = 128 };
enum { CPU_IDLE_W = 80, CORE_W = 20, GPU_IDLE_W = 72, GPU_WORK_W = 600, OTHER_W = 96 };
enum { NODE, CPU, FIRST_GPU, DEVICES = FIRST_GPU + GPUS };
enum fault { NO_FAULT, SILENCES, NODE_TOO_HIGH, NODE_TOO_LOW, COUNTER_CREEPS, FAULTS };

struct job {
    struct ledger_job *held;
    struct ledger_step
        *on_gpu; /* the job's GPU work is this step's, and its CPU work the other's */
    struct ledger_step *on_cpu;
    int gpu; /* or -1 */
    int64_t ends_at;
    bool sleeps;
    double cpu_busy;
    double gpu_busy;
    int64_t cpu_us;
    double true_j;
    double true_gpu_j;
};

static struct {
    struct ledger *ledger;
    int64_t now;
    enum fault fault;
    bool has_node_meter;
    bool tells_use;
    double drawn_j[DEVICES];
    double watts[DEVICES];
    int64_t silent_until[DEVICES];
    struct job jobs[MOST_JOBS];
    size_t job_count;
} world;

static int first_metered(void)
{
    return world.has_node_meter ? NODE : CPU;
}

static void open_world(int seed)
{
    struct meter_info meters[DEVICES];

    memset(&world, 0, sizeof world);
    random_seed((uint64_t)seed);
    world.now = START;
    world.fault = random_chance(50) ? SILENCES : (enum fault)(seed % FAULTS);
    world.has_node_meter =
        world.fault == NODE_TOO_HIGH || world.fault == NODE_TOO_LOW || random_chance(50);
    world.tells_use = random_chance(75);
    for (int i = 0; i < DEVICES; i++) {
        meters[i] = (struct meter_info){
            .component = i == NODE  ? COMPONENT_OTHER
                         : i == CPU ? COMPONENT_CPU
                                    : COMPONENT_GPU,
            .parent = world.has_node_meter && i != NODE ? NODE : -1,
            .unit = i < FIRST_GPU ? -1 : i - FIRST_GPU,
            .ceiling_w = 20000,
        };
        format_into(meters[i].name, sizeof meters[i].name, "meter%d", i);
    }
    world.ledger = ledger_create(meters + first_metered(), DEVICES - first_metered(), START);
    world.ledger->shape =
        (struct node_shape){.cores = CORES, .threads = 1, .sockets = 1, .gpus = GPUS};
    world.ledger->estimate = (struct ledger_estimate){.learns_meters = true, .most_host_w = 1500};
    estimate_curve(150, 350, world.ledger->load_watts);
    for (; world.ledger->gpu_count < GPUS; world.ledger->gpu_count++)
        world.ledger->gpus[world.ledger->gpu_count] =
            (struct ledger_gpu){.meter = FIRST_GPU - first_metered() + world.ledger->gpu_count,
                                .slice = 1,
                                .parts = SHARDS};
}

static bool runs(const struct job *job)
{
    return job->held->end == NEVER;
}

static unsigned shards_of(const struct job *job)
{
    return job->held->gpu_weight ? job->held->gpu_weight : SHARDS;
}

/* No job gets every core, since that one would pay for the whole node. */
static void start_job(void)
{
    struct idset taken = {{0}};
    struct idset cores = {{0}};
    int gpu = (int)random_between(-1, GPUS - 1);
    unsigned shards = gpu == SHARDED_GPU ? (unsigned)random_between(1, 4) : 0;
    unsigned used = shards ? shards : SHARDS;

    for (EACH_OF(job, &world.jobs[0], world.job_count)) {
        taken.words[0] |= runs(job) ? job->held->cores.words[0] : 0;
        used += runs(job) && job->gpu == gpu ? shards_of(job) : 0;
    }
    for (int core = 0, wanted = (int)random_between(1, 3); core < CORES; core++) {
        if (idset_next(&taken, core) != core && idset_count(&cores) < wanted)
            idset_add(&cores, core);
    }
    if (idset_count(&cores) == 0 || (gpu >= 0 && used > SHARDS) || world.job_count == MOST_JOBS)
        return;

    struct ledger_job *held = ledger_start_job(world.ledger, world.now);
    struct job *job = &world.jobs[world.job_count++];

    held->label = (int64_t)world.job_count;
    held->rest_label = -1;
    held->cores = cores;
    held->gpu_weight = shards;
    if (gpu >= 0)
        idset_add(&held->gpus, gpu);
    *job = (struct job){held,
                        ledger_start_step(world.ledger, held, world.now, true),
                        ledger_start_step(world.ledger, held, world.now, true),
                        gpu,
                        world.now + random_between(10, 120) * SECOND,
                        .sleeps = random_chance(30)};
    job->on_gpu->gpus = held->gpus;
    job->on_cpu->label = 1;
}

static void work(struct job *job)
{
    double cores = idset_count(&job->held->cores);
    double size = (double)shards_of(job) / SHARDS;
    double gpu_w = 0;

    if (!job->sleeps && (job->held->start == world.now || random_chance(5))) {
        job->cpu_busy = cores * (double)random_between(1, 4) / 4;
        job->gpu_busy = size * (double)random_between(0, 2) / 2;
    }
    job->cpu_us += (int64_t)(job->cpu_busy * SECOND);
    ledger_note_cpu(job->on_cpu, world.now + SECOND, job->cpu_us);
    world.watts[CPU] += CORE_W * job->cpu_busy;
    if (job->gpu >= 0) {
        world.watts[FIRST_GPU + job->gpu] += GPU_WORK_W * job->gpu_busy;
        gpu_w = GPU_IDLE_W * size + GPU_WORK_W * job->gpu_busy;
    }
    job->true_gpu_j += gpu_w;
    job->true_j += gpu_w + (CPU_IDLE_W + OTHER_W * world.has_node_meter) * cores / CORES +
                   CORE_W * job->cpu_busy;
}

static void note_gpu(int gpu)
{
    double busy = (world.watts[FIRST_GPU + gpu] - GPU_IDLE_W) / GPU_WORK_W;
    struct ledger_gpu *noted = &world.ledger->gpus[gpu];

    ledger_note_gpu(noted, world.now, busy);
    /* A real GPU's reading is of the last second, and says nothing of a silence before it. */
    noted->busy.points[noted->busy.count - 1].after_gap |=
        noted->busy.count > 1 && world.now - noted->busy.points[noted->busy.count - 2].at > SECOND;
    for (EACH_OF(job, &world.jobs[0], world.job_count)) {
        if (world.tells_use && runs(job) && job->gpu == gpu && job->gpu_busy > 0)
            gpu_uses_add(&noted->uses,
                         &(struct gpu_use){world.now - SECOND, world.now, job->held->label, 0,
                                           job->gpu_busy / busy});
    }
}

static void read_meters(bool may_fail)
{
    for (int i = first_metered(); i < DEVICES; i++) {
        double gain = (world.fault == NODE_TOO_LOW && i == NODE)          ? 0.05
                      : (world.fault == COUNTER_CREEPS && i == FIRST_GPU) ? 0.3
                                                                          : 1;
        double offset_w = world.fault == NODE_TOO_HIGH && i == NODE ? 50000 : 0;
        double joules = gain * world.drawn_j[i] + offset_w * (double)(world.now - START) / SECOND;

        if (may_fail && world.now < world.silent_until[i])
            continue;
        ledger_note_reading(&world.ledger->meters[i - first_metered()],
                            &(struct reading){.has_energy = true,
                                              .raw_uj = (uint64_t)llround(joules * 1e6),
                                              .has_power = i >= FIRST_GPU,
                                              .watts = world.watts[i]},
                            world.now, true);
        if (i >= FIRST_GPU)
            note_gpu(i - FIRST_GPU);
        if (may_fail && world.fault == SILENCES && random_between(0, 299) == 0)
            world.silent_until[i] = world.now + random_between(8, 150) * SECOND;
    }
    ledger_note_sample(world.ledger, world.now);
}

/* As the collector does, it books up to a job's end once the meters that work have passed that. */
static void pass_a_second(bool may_fail)
{
    int64_t urgent = 0;

    world.watts[CPU] = CPU_IDLE_W;
    for (int i = FIRST_GPU; i < DEVICES; i++)
        world.watts[i] = GPU_IDLE_W;
    for (EACH_OF(job, &world.jobs[0], world.job_count)) {
        if (runs(job) && world.now >= job->ends_at)
            ledger_end_job(world.ledger, job->held, world.now);
        if (runs(job))
            work(job);
        else
            urgent = MAX(urgent, job->held->end);
    }
    world.watts[NODE] = OTHER_W;
    for (int i = DEVICES - 1; i >= NODE; i--) {
        world.watts[NODE] += i == NODE ? 0 : world.watts[i];
        world.drawn_j[i] += world.watts[i];
    }
    world.now += SECOND;
    read_meters(may_fail);
    ledger_advance(
        world.ledger,
        &(struct closing){.now = world.now, .until = world.now - 3 * SECOND, .urgent = urgent});
}

static void run_world(int seed)
{
    open_world(seed);
    read_meters(false);
    for (int second = 0; second < SECONDS + 140; second++) {
        bool is_open = second > 15 && second < SECONDS;

        for (EACH_OF(job, &world.jobs[0], world.job_count)) {
            if (runs(job) && world.now >= job->ends_at)
                ledger_end_job(world.ledger, job->held, world.now);
        }
        if (is_open && random_chance(10))
            start_job();
        pass_a_second(is_open);
    }
    ledger_advance(world.ledger, &(struct closing){.now = world.now, .until = world.now});
}

static int64_t late_gpu_uj(const struct job *job, const struct ledger_step *step)
{
    int64_t uj = 0;

    for (EACH_OF(share, world.ledger->late, world.ledger->late_count)) {
        if (share->claim.kind == CLAIM_OF_STEP && share->claim.job == job->held->label &&
            share->claim.item == step->label)
            uj += share->used.uj[COMPONENT_GPU];
    }
    return uj;
}

/* Returns whether it was held to the truth. */
static bool check_job(const struct job *job)
{
    struct tally used = job->held->total;

    tally_add(&used, &job->held->late);

    double joules = (double)tally_total(&used) / 1e6;
    double span_s = (double)used.span_us / SECOND;
    bool is_labelled = used.estimated_uj > tally_total(&used) / 100 || job->held->doubt[0] ||
                       used.covered_us < used.span_us - used.span_us / 100;
    /* Where the driver does not tell who works, shards pay by size, and say that they share. */
    bool goes_by_size = job->gpu == SHARDED_GPU && (!world.tells_use || world.fault == SILENCES);

    ck_assert_int_le(used.covered_us, used.span_us);
    ck_assert_int_eq(job->on_cpu->tally.uj[COMPONENT_GPU] + late_gpu_uj(job, job->on_cpu), 0);
    if (job->gpu < 0) {
        ck_assert_int_eq(used.uj[COMPONENT_GPU], 0);
        ck_assert_msg(joules <= job->true_j + CORE_W * CORES * span_s * !job->sleeps +
                                    0.15 * GPU_WORK_W * span_s * is_labelled + 0.03 * job->true_j,
                      "job %d has no GPU, and pays %.0f J for a true %.0f J", (int)job->held->label,
                      joules, job->true_j);
    }
    if (goes_by_size)
        ck_assert(is_labelled || used.shared_uj > 0);
    if (is_labelled || goes_by_size)
        return false;
    ck_assert_msg(fabs(joules / job->true_j - 1) < 0.03,
                  "job %d on GPU %d has %.0f J unlabelled, %.0f J of it late, and truly %.0f J",
                  (int)job->held->label, job->gpu, joules,
                  (double)tally_total(&job->held->late) / 1e6, job->true_j);
    return true;
}

START_TEST(each_job_is_near_its_true_energy_or_labelled)
{
    size_t held_to_truth = 0;
    int64_t booked_uj = 0;

    run_world(_i);
    for (EACH_OF(job, &world.jobs[0], world.job_count)) {
        held_to_truth += check_job(job);
        booked_uj += tally_total(&job->held->total);
    }
    ck_assert_int_eq(world.ledger->tally.metered_uj, booked_uj + world.ledger->tally.idle_uj);
    ck_assert_uint_gt(world.job_count, 15);
    if (world.fault == NO_FAULT)
        ck_assert_uint_gt(held_to_truth, world.job_count / 3);
    for (EACH_OF(job, &world.jobs[0], world.job_count)) {
        if (world.fault == NO_FAULT)
            ck_assert_int_eq(job->held->total.estimated_uj, 0);
    }
    ledger_destroy(world.ledger);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_job_is_near_its_true_energy_or_labelled, 1,
                        getenv("SJOULE_FULL") ? 601 : 41);
}
