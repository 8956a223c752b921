#include "accounting/ledger/allocation.h"

#include "accounting/ledger/gpu_share.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>

static bool is_per_socket(const struct meter_info *meter)
{
    return meter->unit >= 0 && (meter->component == COMPONENT_CPU ||
                                meter->component == COMPONENT_MEM || meter->has_cores);
}

/* Slurm may present each package as several sockets, but cores map to packages only if its
 * sockets divide evenly among them. */
static int count_zones(const struct ledger *ledger)
{
    int packages = MAX(ledger_units_below(ledger, COMPONENT_CPU, IDSET_SIZE),
                       ledger_units_below(ledger, COMPONENT_MEM, IDSET_SIZE));
    int sockets = ledger->shape.sockets;

    for (int i = 0; i < ledger->meter_count; i++) {
        if (ledger->meters[i].info.has_cores && packages == 0)
            packages = ledger_units_below(ledger, COMPONENT_GPU, IDSET_SIZE);
    }

    return packages > 0 && packages <= MOST_ZONES && sockets > 0 && sockets % packages == 0
               ? packages
               : 1;
}

int allocation_zone(const struct ledger *ledger, const struct allocation *allocation,
                    const struct meter_info *meter)
{
    if (allocation->zones == 1 || !is_per_socket(meter) ||
        ledger_units_below(ledger, meter->component, IDSET_SIZE) != allocation->zones)
        return -1;
    return ledger_units_below(ledger, meter->component, meter->unit);
}

double in_zone(const double values[MOST_ZONES], int zone)
{
    double sum = 0;

    if (zone >= 0)
        return values[zone];
    for (int i = 0; i < MOST_ZONES; i++)
        sum += values[i];
    return sum;
}

static void count_holders(const struct idset *set, unsigned holders[IDSET_SIZE])
{
    IDSET_EACH (id, set)
        holders[id]++;
}

/* Adds up a set's cores by zone. Each counts in full if holders is NULL. */
static void share_cores(const struct allocation *allocation, const struct idset *cores,
                        const unsigned *holders, double out[MOST_ZONES])
{
    IDSET_EACH (core, cores) {
        int zone = MIN((int)(core / allocation->zone_cores), allocation->zones - 1);

        out[zone] += holders ? 1.0 / holders[core] : 1;
    }
}

static bool is_running(int64_t start, int64_t end, int64_t at)
{
    return start <= at && at < end;
}

static void survey_steps(const struct allocation *allocation, struct job_hold *hold, int64_t from,
                         int64_t to)
{
    unsigned holders[IDSET_SIZE];
    size_t count = 0;
    size_t numbered = 0;

    for (EACH_LINKED(step, &hold->job->steps)) {
        count += is_running(step->start, step->end, from);
        numbered += is_running(step->start, step->end, from) && step->numbered;
    }
    if (numbered > 1) {
        memset(holders, 0, sizeof holders);
        for (EACH_LINKED(step, &hold->job->steps)) {
            if (is_running(step->start, step->end, from) && step->numbered)
                count_holders(&step->cores, holders);
        }
    }
    hold->steps = xcalloc(count, sizeof *hold->steps);
    for (EACH_LINKED(step, &hold->job->steps)) {
        if (!is_running(step->start, step->end, from))
            continue;

        struct step_hold *out = &hold->steps[hold->step_count++];
        bool placed = idset_next(&step->cores, 0) >= 0;
        double cpu_us = (double)(series_at(&step->cpu, to) - series_at(&step->cpu, from));
        double spread[MOST_ZONES] = {0};

        out->step = step;
        share_cores(allocation, placed ? &step->cores : &hold->job->cores, NULL, spread);

        double cores = in_zone(spread, -1);

        for (int zone = 0; zone < allocation->zones; zone++) {
            out->cpu_us[zone] =
                cpu_us * (cores > 0 ? spread[zone] / cores : 1.0 / allocation->zones);
            hold->cpu_us[zone] += out->cpu_us[zone];
            if (step->numbered && !placed)
                out->cores[zone] = cores > 0 ? spread[zone] : 1;
        }
        if (step->numbered)
            share_cores(allocation, &step->cores, numbered > 1 ? holders : NULL, out->cores);
    }
}

static void survey_job(const struct ledger *ledger, const struct allocation *allocation,
                       const unsigned *holders, struct job_hold *hold)
{
    const struct node_shape *shape = &ledger->shape;
    const struct ledger_job *job = hold->job;
    double cores = ledger_job_cores(ledger, job);

    if (!hold->paused && idset_next(&job->cores, 0) >= 0) {
        share_cores(allocation, &job->cores, holders, hold->cores);
    } else if (!hold->paused) {
        for (int zone = 0; zone < allocation->zones; zone++)
            hold->cores[zone] = cores / allocation->zones;
    }
    hold->whole_node =
        allocation->job_count == 1 && !hold->paused && ledger_job_fills_node(ledger, job);
    if (job->mem_mb > 0 && shape->mem_mb > 0)
        hold->memory = (double)job->mem_mb / (double)shape->mem_mb;
    else
        hold->memory = in_zone(hold->cores, -1) / shape->cores;
}

static double cycles_of(const struct job_hold *hold, int64_t from, int64_t to)
{
    return (double)(series_at(&hold->job->cycles, to) - series_at(&hold->job->cycles, from));
}

/* A core at a lower clock does less in the same CPU time. If every busy job has its cycles counted,
 * the jobs' CPU time is dealt out anew in proportion to them. */
static void weigh_by_cycles(struct allocation *allocation, int64_t from, int64_t to)
{
    double cycles = 0;
    double cpu_us = 0;

    for (EACH_OF(hold, allocation->jobs, allocation->job_count)) {
        if (!(in_zone(hold->cpu_us, -1) > 0))
            continue;
        if (!series_knows(&hold->job->cycles, from))
            return;
        cycles += cycles_of(hold, from, to);
        cpu_us += in_zone(hold->cpu_us, -1);
    }
    if (!(cycles > 0))
        return;
    for (EACH_OF(hold, allocation->jobs, allocation->job_count)) {
        double own_us = in_zone(hold->cpu_us, -1);

        for (int zone = 0; own_us > 0 && zone < allocation->zones; zone++)
            hold->cpu_us[zone] *= cycles_of(hold, from, to) / cycles * cpu_us / own_us;
    }
}

static int parts_of_gpu(const struct ledger *ledger, int gpu)
{
    return ledger->gpus[gpu].parts ? ledger->gpus[gpu].parts
                                   : ledger->shape.gpu_parts / MAX(ledger->shape.gpus, 1);
}

/* A size means something only beside the others', so while one is unknown all count alike. */
static void weigh_gpu_holders(const struct ledger *ledger, struct allocation *allocation)
{
    bool all_known = true;

    for (size_t i = 0; i < allocation->job_count; i++) {
        const struct ledger_job *job = allocation->jobs[i].job;

        for (size_t k = 0; job->gpu_weight && k < allocation->job_count; k++)
            all_known &= allocation->jobs[k].job->gpu_weight ||
                         !idset_meets(&job->gpus, &allocation->jobs[k].job->gpus);
    }
    for (EACH_OF(hold, allocation->jobs, allocation->job_count)) {
        hold->gpu_weight = all_known ? MAX(hold->job->gpu_weight, 1U) : 1;
        gpu_share_count(&hold->job->gpus, hold->gpu_weight, allocation->gpu_holders);
    }
    memcpy(allocation->gpu_sizes, allocation->gpu_holders, sizeof allocation->gpu_sizes);
    for (EACH_OF(hold, allocation->jobs, allocation->job_count)) {
        if (!all_known || !hold->job->gpu_weight)
            continue;
        IDSET_EACH (gpu, &hold->job->gpus) {
            if (gpu < MOST_GPUS)
                allocation->gpu_sizes[gpu] =
                    MAX(allocation->gpu_sizes[gpu], (unsigned)parts_of_gpu(ledger, gpu));
        }
    }
}

void allocation_survey(const struct ledger *ledger, int64_t from, int64_t to,
                       struct allocation *out)
{
    unsigned holders[IDSET_SIZE] = {0};
    size_t count = 0;

    *out = (struct allocation){.zones = count_zones(ledger)};
    out->zone_cores = (double)ledger->shape.cores / out->zones;
    for (EACH_LINKED(job, &ledger->jobs))
        count++;
    out->jobs = xcalloc(count, sizeof *out->jobs);
    for (EACH_LINKED(job, &ledger->jobs)) {
        if (!is_running(job->start, job->end, from))
            continue;

        struct job_hold *hold = &out->jobs[out->job_count++];

        hold->job = job;
        hold->paused = ledger_job_paused(job, from);
        out->has_gpus |= idset_next(&job->gpus, 0) >= 0;
        if (!hold->paused)
            count_holders(&job->cores, holders);
    }
    weigh_gpu_holders(ledger, out);
    for (EACH_OF(hold, out->jobs, out->job_count)) {
        survey_job(ledger, out, holders, hold);
        survey_steps(out, hold, from, to);
        out->most_steps = MAX(out->most_steps, hold->step_count);
        out->load += in_zone(hold->cpu_us, -1) / (double)(to - from) / ledger->shape.cores;
    }
    weigh_by_cycles(out, from, to);
}

void allocation_clear(struct allocation *allocation)
{
    for (size_t i = 0; i < allocation->job_count; i++)
        free(allocation->jobs[i].steps);
    free(allocation->jobs);
}
