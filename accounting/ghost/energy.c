#include "accounting/ghost/energy.h"

#include "accounting/ledger/allocation.h"
#include "accounting/ledger/gpu_share.h"
#include "accounting/ledger/nesting.h"
#include "common/util.h"

#define SHORTEST_LOOK (500 * MILLISECOND)

/* Whether a job can be using a GPU under a meter. Any job can be using an APU's cores. */
static bool can_use(const struct ledger_job *job, bool has_every_gpu,
                    const struct meter_info *meter, const struct gpu_share *gpus)
{
    return has_every_gpu || meter->has_cores || gpu_share_meets(gpus, &job->gpus);
}

/* Whether a job holds any GPU under a meter. Every job has those that Slurm does not allocate. */
static bool is_held(const struct ledger *ledger, const struct allocation *allocation,
                    const struct meter_info *meter, const struct gpu_share *gpus)
{
    bool open_to_all = ledger->shape.gpus == 0 && !allocation->has_gpus;

    for (EACH_OF(hold, allocation->jobs, allocation->job_count)) {
        if (can_use(hold->job, open_to_all || hold->whole_node, meter, gpus))
            return true;
    }
    return false;
}

static void note_move(struct ghost_energy *energy, int64_t quarter, int64_t uj)
{
    if (energy->move_count == 0 || energy->moves[energy->move_count - 1].quarter != quarter) {
        if (energy->move_count == GHOST_ENERGY_QUARTERS)
            return; /* the clock keeps stepping; it stays idle */
        energy->moves[energy->move_count].quarter = quarter;
        energy->moves[energy->move_count++].uj = 0;
    }
    energy->moves[energy->move_count - 1].uj += uj;
}

/* Whether a job takes a GPU under a meter between two times. */
static bool is_taken(const struct ledger *ledger, const struct meter_info *meter,
                     const struct gpu_share *gpus, int64_t from, int64_t to)
{
    for (EACH_LINKED(job, &ledger->jobs)) {
        if (job->start > from && job->start < to &&
            can_use(job, ledger->shape.gpus == 0 || ledger_job_fills_node(ledger, job), meter,
                    gpus))
            return true;
    }
    return false;
}

/* Hooks cut intervals of milliseconds, and a counter moves only every tenth of a second. */
static double level_of(const struct ghost_energy *energy, const struct ledger *ledger,
                       const struct meter *meter, const struct gpu_share *gpus,
                       const struct portion *portion, const struct gpu_look *look)
{
    const struct series *series = &meter->energy;
    int64_t span = MIN(series_next_edge(series, look->from) - look->from, SECOND);

    if (look->to - look->from >= SHORTEST_LOOK || portion->integrated ||
        portion->own_uj != portion->gross_uj)
        return look->watts;
    if (span < SHORTEST_LOOK)
        return energy->level_w;
    /* What follows a free GPU's last moments is the next job's own power. */
    if (!look->allocated && energy->watch.taken_at == look->from &&
        is_taken(ledger, &meter->info, gpus, look->from, look->from + SECOND))
        return energy->level_w;
    return (double)(series_at(series, look->from + span) - series_at(series, look->from)) /
           (double)span;
}

int64_t ghost_energy_look(struct ghost_energy *energy, const struct ledger *ledger, int index,
                          const struct booked_interval *interval)
{
    const struct meter *meter = &ledger->meters[index];
    const struct portion *portion = &interval->nesting->portions[index];
    struct gpu_look look = {.from = interval->from, .to = interval->to};
    const struct episode *ghost = &energy->watch.episodes[ANOMALY_GHOST];
    const struct episode before = *ghost;
    double time = (double)(look.to - look.from);
    struct gpu_share gpus;

    gpu_share_find(ledger, index, look.from, look.to, &gpus);
    look.allocated = is_held(ledger, interval->allocation, &meter->info, &gpus);
    look.watts = portion->known ? (double)portion->own_uj / time : -1;
    if (portion->known)
        look.level_w = energy->level_w = level_of(energy, ledger, meter, &gpus, portion, &look);
    look.busy = gpus.tells_activity ? gpu_share_load(&gpus, look.to - look.from) : -1;
    look.is_early = series_next_point(&ledger->samples, look.to - 1) > look.to + SECOND;
    /* A configured floor includes the meters inside this one, and their baselines do not. */
    if (meter->floor.configured && portion->own_uj == portion->gross_uj)
        energy->watch.floors_w[FLOOR_CONFIGURED] = meter->floor.watts;
    else if (meter->floor.configured && portion->baseline_uj < portion->own_uj)
        energy->watch.floors_w[FLOOR_CONFIGURED] = (double)portion->baseline_uj / time;

    /* A job can be at work on an APU's cores, which nothing here shows. */
    if (meter->info.has_cores || portion->hides_cores)
        energy->watch.opened_at = NEVER;
    gpu_watch_look(&energy->watch, &look);
    if (ghost->state == EPISODE_NONE || before.state == EPISODE_NONE)
        energy->move_count = 0;

    int64_t uj = MAX(MIN(ghost->excess_uj - before.excess_uj, portion->own_uj), 0);

    if (uj > 0)
        note_move(energy, ledger->quarter, uj);
    return uj;
}

json_t *ghost_energy_moves(const struct ghost_energy *energy)
{
    json_t *moves = json_array();

    for (size_t i = 0; i < energy->move_count; i++)
        jappend_pack(moves, "{sI sI}", "quarter_s", (json_int_t)energy->moves[i].quarter, "uj",
                     (json_int_t)energy->moves[i].uj);
    return moves;
}

json_t *ghost_energy_save(const struct ghost_energy *energy)
{
    return json_pack("{so so sI}", "watch", gpu_watch_save(&energy->watch), "moves",
                     ghost_energy_moves(energy), "settle", (json_int_t)energy->watch.settle);
}

void ghost_energy_restore(struct ghost_energy *energy, const json_t *saved)
{
    gpu_watch_restore(&energy->watch, json_object_get(saved, "watch"));
    energy->watch.settle = jget_int(saved, "settle");
    energy->move_count = 0;
    for (EACH_ITEM(move, json_object_get(saved, "moves")))
        note_move(energy, jget_int(move, "quarter_s"), jget_int(move, "uj"));
}
