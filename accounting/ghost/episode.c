/* episode.c - give each episode its id, its job and its cause, and report it */
#include "accounting/ghost/ghosts.h"

#include "common/log.h"
#include "common/util.h"

void ghosts_tell(struct ghosts *ghosts, const char *list, json_t *item)
{
    if (!jhas(ghosts->news, list))
        json_object_set_new(ghosts->news, list, json_array());
    json_array_append_new(json_object_get(ghosts->news, list), item);
    ghosts->loop->has_news = true;
}

json_t *episode_facts_save(const struct episode_facts *facts, json_t *object)
{
    jset_int(object, "id", facts->id);
    jset_int(object, "start_us", facts->start_us);
    if (facts->cause) {
        jset_text(object, "cause", cause_names[facts->cause]);
        struct_save(gpu_inspection_members, &facts->evidence, object);
    }
    return struct_save(blamed_job_members, &facts->job, object);
}

json_t *episode_describe(const struct ghosts *ghosts, const struct ghost_gpu *gpu, int meter,
                         enum anomaly_kind kind)
{
    static const char *const endings[] = {"power fell", "job took it", "work began", "unreadable",
                                          "cause changed"};
    const struct episode *episode = &gpu->energy.watch.episodes[kind];
    json_t *item = episode_facts_save(&gpu->facts[kind], gpu_describe(ghosts->loop->node, meter));
    double excess_w = (double)episode->excess_uj / (double)MAX(episode->counted_us, 1);

    jset_text(item, "kind", anomaly_names[kind]);
    jset_int(item, "until_us", episode->until + ghosts->loop->wall_offset);
    jset_int(item, "excess_uj", episode->excess_uj);
    jset_text(item, "floor_source",
              floor_source_names[MIN((int)episode->floor_source, FLOOR_TABLE)]);
    jset_text(item, "ended_by", episode->state == EPISODE_ENDED ? endings[episode->ending] : NULL);
    json_object_set_new(item, "floor_w", json_real(episode->floor_w));
    json_object_set_new(item, "watts", json_real(episode->floor_w + excess_w));
    return item;
}

static void report(struct ghosts *ghosts, struct ghost_gpu *gpu, int meter, enum anomaly_kind kind)
{
    json_t *item = episode_describe(ghosts, gpu, meter, kind);

    if (kind == ANOMALY_GHOST) {
        json_object_set_new(item, "moves", ghost_energy_moves(&gpu->energy));
        gpu->energy.move_count = 0;
    }
    ghosts_tell(ghosts, "episodes", item);
    if (gpu->energy.watch.episodes[kind].state == EPISODE_ENDED) {
        gpu->facts[kind].id = 0;
        episode_clear(&gpu->energy.watch.episodes[kind]);
    }
}

/* Returns whether that is news. A process can hide locked clocks, which show once it has gone. If
 * those are another job's, they get an episode of their own. */
static bool note_cause(struct ghost_gpu *gpu, enum anomaly_kind kind)
{
    struct gpu_history *history = &gpu->history;
    struct episode *episode = &gpu->energy.watch.episodes[kind];
    struct episode_facts *facts = &gpu->facts[kind];
    int64_t settle = gpu->energy.watch.settle;
    enum cause cause = cause_found(history);

    if (!cause || cause == facts->cause || history->found_at < episode->start ||
        (kind == ANOMALY_GHOST && history->found.born >= gpu->held_since) ||
        (facts->cause &&
         (kind != ANOMALY_GHOST || history->found_at - history->cause_from < settle)))
        return false;

    struct blamed_job job =
        kind == ANOMALY_GHOST ? blame_by_cause(history, episode, settle) : facts->job;

    if (facts->cause && job.part != facts->job.part) {
        episode->ending = episode->state == EPISODE_OPEN ? ENDED_BY_OTHER_CAUSE : episode->ending;
        episode->state = EPISODE_ENDED;
        return true;
    }
    facts->job = job;
    facts->cause = cause;
    facts->evidence = history->found;
    facts->evidence.born = facts->evidence.last_born = ABSENT;
    return true;
}

void episode_follow(struct ghosts *ghosts, struct ghost_gpu *gpu, int meter, enum anomaly_kind kind,
                    bool always)
{
    const struct gpu_watch *watch = &gpu->energy.watch;
    const struct episode *episode = &watch->episodes[kind];
    struct episode_facts *facts = &gpu->facts[kind];
    bool is_new = !facts->id;

    if (episode->state < EPISODE_OPEN)
        return;
    if (is_new) {
        *facts = (struct episode_facts){.id = random_id(),
                                        .start_us = episode->start + ghosts->loop->wall_offset,
                                        .job = blame_by_time(&gpu->history, watch, kind)};
        log_info("%s: %s, %.0f W over a floor of %.0f W", gpu_name(ghosts->loop->node, meter),
                 anomaly_names[kind], episode->last_w - episode->floor_w, episode->floor_w);
    }

    bool has_new_cause = note_cause(gpu, kind);

    if (kind == ANOMALY_GHOST)
        cause_note_ghost(&gpu->history, watch, facts->job, facts->cause);
    if (always || has_new_cause || is_new || episode->state == EPISODE_ENDED)
        report(ghosts, gpu, meter, kind);
}
