#include "accounting/ghost/energy.h"

#include "accounting/ledger/allocation.h"
#include "accounting/ledger/gpu_share.h"
#include "accounting/ledger/nesting.h"
#include "common/util.h"

/* Whether a job holds any GPU under a meter. */
static bool is_held(const struct ledger *ledger, const struct allocation *allocation,
                    const struct meter_info *meter, const struct gpu_share *gpus)
{
    /* Any job can be using an APU's cores, or GPUs that Slurm does not allocate. */
    bool open_to_all = meter->has_cores || (ledger->shape.gpus == 0 && !allocation->has_gpus);

    for (size_t i = 0; i < allocation->job_count; i++) {
        const struct job_hold *hold = &allocation->jobs[i];

        if (open_to_all || hold->whole_node ||
            gpu_share_sum(gpus->slice, &hold->job->gpus, NULL) > 0)
            return true;
    }
    return false;
}

static void note_move(struct ghost_energy *ghost_energy, int64_t quarter, int64_t uj)
{
    if (ghost_energy->move_count == 0 ||
        ghost_energy->moves[ghost_energy->move_count - 1].quarter != quarter) {
        if (ghost_energy->move_count == GHOST_ENERGY_QUARTERS)
            return; /* the clock keeps stepping; it stays idle */
        ghost_energy->moves[ghost_energy->move_count].quarter = quarter;
        ghost_energy->moves[ghost_energy->move_count++].uj = 0;
    }
    ghost_energy->moves[ghost_energy->move_count - 1].uj += uj;
}

static void look_at(struct ledger *ledger, int index, const struct allocation *allocation,
                    const struct portion *portion, struct gpu_look *look)
{
    struct meter *meter = &ledger->meters[index];
    struct ghost_energy *ghost_energy = &meter->ghost_energy;
    const struct episode *ghost = &ghost_energy->watch.episodes[ANOMALY_GHOST];
    const struct episode before = *ghost;
    double time = (double)(look->to - look->from);
    struct gpu_share gpus;

    gpu_share_find(ledger, index, look->from, look->to, &gpus);
    look->watts = portion->known ? (double)portion->own_uj / time : -1;
    look->busy = gpus.tells_activity ? gpu_share_load(&gpus, look->to - look->from) : -1;
    look->allocated = is_held(ledger, allocation, &meter->info, &gpus);
    /* A configured floor includes the meters inside this one, and their baselines do not. */
    if (meter->floor.configured && portion->own_uj == portion->gross_uj)
        ghost_energy->watch.floors_w[FLOOR_CONFIGURED] = meter->floor.watts;
    else if (meter->floor.configured && portion->baseline_uj < portion->own_uj)
        ghost_energy->watch.floors_w[FLOOR_CONFIGURED] = (double)portion->baseline_uj / time;

    gpu_watch_look(&ghost_energy->watch, look);
    if (ghost->state == EPISODE_NONE || before.state == EPISODE_NONE)
        ghost_energy->move_count = 0;
    if (ghost->excess_uj > before.excess_uj)
        note_move(ghost_energy, ledger->quarter,
                  MIN(ghost->excess_uj - before.excess_uj, portion->own_uj));
}

void ghost_energy_look(struct ledger *ledger, const struct allocation *allocation,
                       const struct nesting *nesting, int64_t from, int64_t to)
{
    for (int i = 0; i < ledger->meter_count; i++) {
        if (ledger->meters[i].info.component == COMPONENT_GPU &&
            ledger->meters[i].ghost_energy.watch.settle)
            look_at(ledger, i, allocation, &nesting->portions[i],
                    &(struct gpu_look){.from = from, .to = to});
    }
}

json_t *ghost_energy_moves(const struct ghost_energy *ghost_energy)
{
    json_t *moves = json_array();

    for (size_t i = 0; i < ghost_energy->move_count; i++)
        json_array_append_new(moves, json_pack("{sI sI}", "quarter_s",
                                               (json_int_t)ghost_energy->moves[i].quarter, "uj",
                                               (json_int_t)ghost_energy->moves[i].uj));
    return moves;
}

json_t *ghost_energy_save(const struct ghost_energy *ghost_energy)
{
    return json_pack("{so so sI}", "watch", gpu_watch_save(&ghost_energy->watch), "moves",
                     ghost_energy_moves(ghost_energy), "settle",
                     (json_int_t)ghost_energy->watch.settle);
}

void ghost_energy_restore(struct ghost_energy *ghost_energy, const json_t *saved)
{
    const json_t *move;
    size_t index;

    gpu_watch_restore(&ghost_energy->watch, json_object_get(saved, "watch"));
    ghost_energy->watch.settle = jget_int(saved, "settle");
    ghost_energy->move_count = 0;
    json_array_foreach (json_object_get(saved, "moves"), index, move)
        note_move(ghost_energy, jget_int(move, "quarter_s"), jget_int(move, "uj"));
}
