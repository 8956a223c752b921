#include "accounting/ghost/energy.h"

#include "accounting/ledger/allocation.h"
#include "accounting/ledger/gpu_share.h"
#include "accounting/ledger/nesting.h"
#include "common/util.h"

/* Whether a job holds any GPU under a meter. */
static bool is_held(const struct ledger *ledger, const struct holding *holding,
                    const struct meter_info *meter, const struct gpu_share *gpus)
{
    /* Any job can be using an APU's cores, or GPUs that Slurm does not allocate. */
    bool open_to_all = meter->has_cores || (ledger->shape.gpus == 0 && !holding->has_gpus);

    for (size_t i = 0; i < holding->job_count; i++) {
        const struct job_hold *hold = &holding->jobs[i];

        if (open_to_all || hold->whole_node ||
            gpu_share_sum(gpus->slice, &hold->job->gpus, NULL) > 0)
            return true;
    }
    return false;
}

static void note_move(struct haunt *haunt, int64_t quarter, int64_t uj)
{
    if (haunt->move_count == 0 || haunt->moves[haunt->move_count - 1].quarter != quarter) {
        if (haunt->move_count == HAUNT_QUARTERS)
            return; /* the clock keeps stepping; it stays idle */
        haunt->moves[haunt->move_count].quarter = quarter;
        haunt->moves[haunt->move_count++].uj = 0;
    }
    haunt->moves[haunt->move_count - 1].uj += uj;
}

static void look_at(struct ledger *ledger, int index, const struct holding *holding,
                    const struct portion *portion, struct gpu_look *look)
{
    struct meter *meter = &ledger->meters[index];
    struct haunt *haunt = &meter->haunt;
    const struct spell *ghost = &haunt->watch.spells[ANOMALY_GHOST];
    const struct spell before = *ghost;
    double time = (double)(look->to - look->from);
    struct gpu_share gpus;

    gpu_share_find(ledger, index, look->from, look->to, &gpus);
    look->watts = portion->known ? (double)portion->own_uj / time : -1;
    look->busy = gpus.tells_activity ? gpu_share_load(&gpus, look->to - look->from) : -1;
    look->allocated = is_held(ledger, holding, &meter->info, &gpus);
    /* A configured floor includes the meters inside this one, and their baselines do not. */
    if (meter->floor.configured && portion->own_uj == portion->gross_uj)
        haunt->watch.floors_w[FLOOR_CONFIGURED] = meter->floor.watts;
    else if (meter->floor.configured && portion->baseline_uj < portion->own_uj)
        haunt->watch.floors_w[FLOOR_CONFIGURED] = (double)portion->baseline_uj / time;

    gpu_watch_look(&haunt->watch, look);
    if (ghost->state == SPELL_NONE || before.state == SPELL_NONE)
        haunt->move_count = 0;
    if (ghost->excess_uj > before.excess_uj)
        note_move(haunt, ledger->quarter,
                  MIN(ghost->excess_uj - before.excess_uj, portion->own_uj));
}

void haunt_look(struct ledger *ledger, const struct holding *holding, const struct nesting *nesting,
                int64_t from, int64_t to)
{
    for (int i = 0; i < ledger->meter_count; i++) {
        if (ledger->meters[i].info.component == COMPONENT_GPU &&
            ledger->meters[i].haunt.watch.settle)
            look_at(ledger, i, holding, &nesting->portions[i],
                    &(struct gpu_look){.from = from, .to = to});
    }
}

json_t *haunt_moves(const struct haunt *haunt)
{
    json_t *moves = json_array();

    for (size_t i = 0; i < haunt->move_count; i++)
        json_array_append_new(moves,
                              json_pack("{sI sI}", "quarter_s", (json_int_t)haunt->moves[i].quarter,
                                        "uj", (json_int_t)haunt->moves[i].uj));
    return moves;
}

json_t *haunt_save(const struct haunt *haunt)
{
    return json_pack("{so so sI}", "watch", gpu_watch_save(&haunt->watch), "moves",
                     haunt_moves(haunt), "settle", (json_int_t)haunt->watch.settle);
}

void haunt_restore(struct haunt *haunt, const json_t *saved)
{
    const json_t *move;
    size_t index;

    gpu_watch_restore(&haunt->watch, json_object_get(saved, "watch"));
    haunt->watch.settle = jget_int(saved, "settle");
    haunt->move_count = 0;
    json_array_foreach (json_object_get(saved, "moves"), index, move)
        note_move(haunt, jget_int(move, "quarter_s"), jget_int(move, "uj"));
}
