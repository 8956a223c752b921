#include "accounting/ledger/division.h"

#include "common/util.h"

#define ALL_OF_IT 0.999999
/* The cores' claim on an APU, whose one meter covers them and the far larger GPU. */
#define APU_CORES_WEIGHT 0.25
/* With more of a GPU's work of unknown origin, a job's own part of it is not known. */
#define MOST_UNTRACED 0.05

void division_open(struct division *division, const struct ledger *ledger,
                   const struct allocation *allocation, int64_t from, int64_t to)
{
    *division = (struct division){
        .ledger = ledger, .allocation = allocation, .from = from, .time = to - from};
    split_create(&division->jobs, allocation->job_count);
    split_create(&division->parts, MAX(allocation->most_steps, MOST_GPUS));
}

void division_close(struct division *division)
{
    split_destroy(&division->parts);
    split_destroy(&division->jobs);
}

static double zone_cores(const struct division *division)
{
    return division->zone < 0 ? division->ledger->shape.cores : division->allocation->zone_cores;
}

/* Adds a party's cores and CPU time to its claim. */
static void claim_by_cores(const struct division *division, struct split *split, size_t party,
                           double held, const double cpu_us[MOST_ZONES])
{
    /* Beside a GPU's busy time, CPU time counts as a share of all the cores'. */
    double scale = division->cores_weight < 1 ? zone_cores(division) : 1;

    split->held[party] += division->cores_weight * held;
    split->busy_us[party] += division->cores_weight * in_zone(cpu_us, division->zone) / scale;
}

/* Adds parts, from 0 to 1, of one GPU and of its work to a party's claim. */
static void claim_by_gpu(const struct division *division, struct split *split, size_t party,
                         int gpu, double held, double work)
{
    double weight = 1 - division->cores_weight;

    split->held[party] += weight * held * division->gpus.slice[gpu];
    split->busy_us[party] += weight * work * division->gpus.busy_us[gpu];
}

static bool has_gpu(const struct idset *gpus, int gpu)
{
    return idset_next(gpus, gpu) == gpu;
}

/* A window that is over says nothing of a job that has come since. */
static struct gpu_uses uses_of(const struct division *division, int gpu)
{
    const struct allocation *allocation = division->allocation;
    const struct gpu_uses none = {NULL, 0};
    struct gpu_uses uses = division->gpus.tells_activity && division->gpus.slice[gpu] > 0
                               ? gpu_uses_at(&division->ledger->gpus[gpu].uses, division->from)
                               : none;

    for (size_t i = 0; uses.count && uses.items->to <= division->from && i < allocation->job_count;
         i++) {
        const struct ledger_job *job = allocation->jobs[i].job;

        if (job->start > uses.items->from && has_gpu(&job->gpus, gpu))
            uses = none;
    }
    return uses;
}

static double untraced(const struct gpu_uses *uses)
{
    return uses->count ? gpu_uses_share(uses, USE_OF_ANYBODY, NULL) : 1;
}

/* The work that is traced to no process is divided among the GPU's holders by their size. */
static double untraced_work_of(const struct division *division, const struct job_hold *hold,
                               int gpu, const struct gpu_uses *uses)
{
    return has_gpu(&hold->job->gpus, gpu)
               ? untraced(uses) * hold->gpu_weight / division->allocation->gpu_holders[gpu]
               : 0;
}

static double work_of(const struct division *division, const struct job_hold *hold, int gpu)
{
    const struct gpu_uses uses = uses_of(division, gpu);

    return gpu_uses_share(&uses, hold->job->label, NULL) +
           untraced_work_of(division, hold, gpu, &uses);
}

/* Work on a GPU by a process that no job has, as by one that was left behind, is no job's. */
static void weigh_idle(struct division *division)
{
    for (int gpu = 0; division->gpus.tells_activity && gpu < division->gpu_end; gpu++) {
        const struct gpu_uses uses = uses_of(division, gpu);

        claim_by_gpu(division, &division->jobs, division->allocation->job_count, gpu, 0,
                     gpu_uses_share(&uses, USE_OF_NOBODY, NULL) +
                         (division->allocation->gpu_holders[gpu] ? 0 : untraced(&uses)));
    }
}

static void weigh_jobs(struct division *division)
{
    const struct allocation *allocation = division->allocation;
    struct split *split = &division->jobs;
    bool has_owner = false;

    split_begin(split, allocation->job_count);
    for (size_t i = 0; i < allocation->job_count; i++) {
        const struct job_hold *hold = &allocation->jobs[i];

        for (int gpu = 0; division->cores_weight < 1 && gpu < division->gpu_end; gpu++)
            claim_by_gpu(division, split, i, gpu,
                         has_gpu(&hold->job->gpus, gpu)
                             ? (double)hold->gpu_weight / allocation->gpu_sizes[gpu]
                             : 0,
                         work_of(division, hold, gpu));
        if (hold->paused)
            split->busy_us[i] = 0;
        claim_by_cores(division, split, i,
                       division->component == COMPONENT_MEM
                           ? hold->memory
                           : in_zone(hold->cores, division->zone) / zone_cores(division),
                       hold->cpu_us);
        if (hold->whole_node) {
            split->held[i] = 1;
            has_owner = true;
        }
    }
    if (!has_owner)
        weigh_idle(division);
    split->held[allocation->job_count] = split_held(split) < ALL_OF_IT ? 1 - split_held(split) : 0;
}

static void follow_gpus(struct division *division, bool has_cores)
{
    division->gpu_end = MOST_GPUS;
    while (division->gpu_end > 0 && !(division->gpus.slice[division->gpu_end - 1] > 0))
        division->gpu_end--;
    /* Where Slurm allocates no GPUs, any job may be using them. */
    if (division->ledger->shape.gpus > 0 || division->allocation->has_gpus)
        division->cores_weight = has_cores ? APU_CORES_WEIGHT : 0;
}

/* Beside GPUs, most of what a node's meter gains beyond its parts is the cooling and the supply
 * loss of their work, or that work itself where the node's meter is slow. */
static void weigh_by_recent_work(struct division *division, bool has_cpus)
{
    const struct ledger *ledger = division->ledger;
    struct split *split = &division->jobs;
    double core_w =
        MAX((ledger->load_watts[LOAD_STEPS] - ledger->load_watts[0]) / ledger->shape.cores, 1.0);
    double us_per_watt = USUAL_OVERHEAD / core_w * (double)division->time;
    double left_w = ledger->recent_w;

    for (size_t i = 0; i + 1 < split->count; i++) {
        const struct job_hold *hold = &division->allocation->jobs[i];

        if (hold->whole_node)
            return;
        split->busy_us[i] = (has_cpus ? 0 : split->busy_us[i]) + us_per_watt * hold->job->recent_w;
        left_w -= hold->job->recent_w;
    }
    split->busy_us[split->count - 1] = us_per_watt * MAX(left_w, 0);
}

void division_of_meter(struct division *division, int index, const struct portion *portion)
{
    const struct meter_info *meter = &division->ledger->meters[index].info;

    division->component = meter->component;
    division->zone =
        portion->estimated ? -1 : allocation_zone(division->ledger, division->allocation, meter);
    division->cores_weight = 1;
    division->gpu_end = 0;
    if (meter->component == COMPONENT_GPU) {
        gpu_share_find(division->ledger, index, division->from, division->from + division->time,
                       &division->gpus);
        follow_gpus(division, meter->has_cores || portion->hides_cores);
    }
    weigh_jobs(division);
    if (meter->component == COMPONENT_OTHER && portion->has_gpus)
        weigh_by_recent_work(division, portion->has_cpus);
}

void division_of_hidden_gpus(struct division *division, const struct hidden_gpus *hidden)
{
    division->component = COMPONENT_GPU;
    division->zone = -1;
    division->gpus = hidden->gpus;
    follow_gpus(division, hidden->has_cores);
    weigh_jobs(division);
}

/* A GPU goes to the steps that hold it, or else to the job's rest, and its work to the steps that
 * are known to have done it. */
static void weigh_steps_on_gpu(struct division *division, const struct job_hold *hold, int gpu)
{
    const struct gpu_uses uses = uses_of(division, gpu);
    double work = untraced_work_of(division, hold, gpu, &uses);
    bool is_held = hold->whole_node || has_gpu(&hold->job->gpus, gpu);
    int holders = 0;

    for (EACH_OF(step, hold->steps, hold->step_count))
        holders += has_gpu(&step->step->gpus, gpu);
    for (size_t i = 0; i < hold->step_count; i++) {
        const struct ledger_step *step = hold->steps[i].step;
        double held = holders && has_gpu(&step->gpus, gpu) ? 1.0 / holders : 0;

        claim_by_gpu(division, &division->parts, i, gpu, held,
                     held * work + gpu_uses_share(&uses, hold->job->label, &step->label));
    }
    if (is_held && holders == 0)
        claim_by_gpu(division, &division->parts, hold->step_count, gpu, 1, work);
}

void division_among_steps(struct division *division, const struct job_hold *hold)
{
    struct split *split = &division->parts;
    double cores_here = 0;

    split_begin(split, hold->step_count);
    for (EACH_OF(step, hold->steps, hold->step_count))
        cores_here += in_zone(step->cores, division->zone);
    for (size_t i = 0; i < hold->step_count; i++) {
        const struct step_hold *step = &hold->steps[i];

        /* Steps that run only on another socket still come before the batch script. */
        claim_by_cores(division, split, i,
                       in_zone(step->cores, cores_here > 0 ? division->zone : -1) /
                           zone_cores(division),
                       step->cpu_us);
    }
    for (int gpu = 0; division->cores_weight < 1 && gpu < division->gpu_end; gpu++)
        weigh_steps_on_gpu(division, hold, gpu);
    if (split_held(split) == 0)
        split->held[hold->step_count] = 1;
}

/* The last party has the job's work on GPUs that are not its own. */
void division_among_gpus(struct division *division, const struct job_hold *hold)
{
    struct split *split = &division->parts;

    split_begin(split, (size_t)division->gpu_end);
    for (int gpu = 0; gpu < division->gpu_end; gpu++) {
        bool is_held = hold->whole_node || has_gpu(&hold->job->gpus, gpu);

        split->held[gpu] = is_held ? division->gpus.slice[gpu] : 0;
        split->busy_us[is_held ? gpu : division->gpu_end] +=
            division->gpus.busy_us[gpu] * (hold->whole_node ? 1 : work_of(division, hold, gpu));
    }
}

double division_own_busy_us(const struct division *division, const struct job_hold *hold, int gpu)
{
    const struct gpu_uses uses = uses_of(division, gpu);
    double busy_us = division->gpus.busy_us[gpu] / division->gpus.slice[gpu];
    bool is_alone = division->allocation->gpu_holders[gpu] <= hold->gpu_weight;

    if (!division->gpus.tells_activity || hold->paused)
        return -1;
    if (is_alone)
        return busy_us * (gpu_uses_share(&uses, hold->job->label, NULL) + untraced(&uses));
    if (busy_us > 0 && untraced(&uses) > MOST_UNTRACED)
        return -1;
    return busy_us * gpu_uses_share(&uses, hold->job->label, NULL);
}
