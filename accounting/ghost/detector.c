#include "accounting/ghost/detector.h"

#include "common/json_struct.h"
#include "common/util.h"

/* The weakest ghost measured is 49% above its floor. Units of one model differ by up to a fifth,
 * and a floor that was learnt on a cool night must hold for a GPU that is warm from a long job. */
#define OWN_MARGIN 0.30
#define BORROWED_MARGIN 0.40
#define LEAST_MARGIN_W 10.0
/* Less than this above a borrowed floor could be a thirsty unit that is still warm. */
#define CLEAR_MARGIN 0.55
#define DOUBTFUL_SETTLES 5
/* An open context costs under 70 W, and the lightest load a good deal more. */
#define LOAD_MARGIN_W 150.0
#define LOAD_MARGIN 1.5
/* One percent is the least that a GPU can report. */
#define NO_UTILISATION 0.005

/* For this long after a job has taken a GPU, its utilisation may still be the last job's. */
#define STALE_UTILISATION (1500 * MILLISECOND)

#define LONGEST_DIP (10 * SECOND)
#define LONGEST_GAP HOUR

const char *const anomaly_names[ANOMALY_KINDS] = {"ghost", "desync"};
const char *const floor_source_names[FLOOR_UNKNOWN] = {"configured", "learnt", "fleet", "table"};

static double best_floor(const struct gpu_watch *watch, bool own_too, enum floor_source *source)
{
    for (*source = FLOOR_CONFIGURED; *source < FLOOR_UNKNOWN; ++*source) {
        double watts = *source != FLOOR_LEARNT       ? watch->floors_w[*source]
                       : own_too && watch->own.known ? watch->own.watts
                                                     : 0;

        if (watts > 0)
            return watts;
    }
    return 0;
}

double gpu_watch_floor(const struct gpu_watch *watch, enum floor_source *source)
{
    return best_floor(watch, true, source);
}

bool gpu_watch_floor_is_unchecked(const struct gpu_watch *watch)
{
    enum floor_source source;

    return watch->own.known && best_floor(watch, false, &source) == 0;
}

static double margin_w(double floor_w, enum floor_source source)
{
    return MAX(LEAST_MARGIN_W, floor_w * (source <= FLOOR_LEARNT ? OWN_MARGIN : BORROWED_MARGIN));
}

void episode_clear(struct episode *episode)
{
    *episode = (struct episode){EPISODE_NONE};
}

static void end_episode(struct episode *episode, enum ending ending)
{
    if (episode->state == EPISODE_SETTLING) {
        episode_clear(episode);
    } else if (episode->state == EPISODE_OPEN) {
        episode->state = EPISODE_ENDED;
        episode->ending = ending;
    }
}

static void add_excess(struct episode *episode, double watts, int64_t time)
{
    episode->excess_uj += (int64_t)(MAX(watts - episode->floor_w, 0) * (double)time);
    episode->counted_us += time;
}

static int64_t time_to_settle(const struct gpu_watch *watch, const struct episode *episode)
{
    bool is_doubtful = episode->floor_source > FLOOR_LEARNT &&
                       episode->last_w < (1 + CLEAR_MARGIN) * episode->floor_w;

    return is_doubtful ? DOUBTFUL_SETTLES * watch->settle : watch->settle;
}

static void follow(const struct gpu_watch *watch, struct episode *episode,
                   const struct gpu_look *look, bool holds)
{
    if (episode->state == EPISODE_ENDED || (!holds && episode->state == EPISODE_NONE))
        return;
    if (!holds) {
        /* A real level does not come and go, so a dip counts against an episode that is settling.
         */
        if (look->to - episode->until > MIN(LONGEST_DIP, (episode->until - episode->start) / 4))
            end_episode(episode, ENDED_BY_ITSELF);
        return;
    }
    if (episode->state == EPISODE_NONE) {
        *episode = (struct episode){.state = EPISODE_SETTLING, .start = look->from};
        episode->left_by = look->allocated ? watch->taken_at : look->from;
        episode->left_by =
            watch->used_at ? MIN(episode->left_by, watch->used_at) : episode->left_by;
        episode->floor_w = gpu_watch_floor(watch, &episode->floor_source);
    } else if (watch->counts_gaps) {
        add_excess(episode, (episode->last_w + look->watts) / 2, look->from - episode->until);
    }
    add_excess(episode, look->watts, look->to - look->from);
    episode->until = look->to;
    episode->last_w = look->watts;
    if (episode->until - episode->start >= time_to_settle(watch, episode))
        episode->state = EPISODE_OPEN;
}

/* What is above any floor that it has been given teaches nothing, so a ghost that was there at
 * boot, or that creeps up, stays one. */
static void learn(struct gpu_watch *watch, const struct gpu_look *look, int64_t time)
{
    enum floor_source source;
    double given_w = best_floor(watch, false, &source);

    if (look->from < watch->idle_from || watch->suspect ||
        watch->episodes[ANOMALY_GHOST].state != EPISODE_NONE ||
        watch->episodes[ANOMALY_DESYNC].state != EPISODE_NONE ||
        (given_w > 0 && look->watts > given_w + margin_w(given_w, source)))
        return;
    floor_observe(&watch->own, (int64_t)(look->watts * (double)time), time);
}

/* A floor learnt from a GPU that had been a ghost since boot gives way to a better-founded one. */
static void doubt_own_floor(struct gpu_watch *watch)
{
    enum floor_source source;
    double given_w = best_floor(watch, false, &source);

    if (given_w > 0 && watch->own.known && watch->own.watts > given_w + margin_w(given_w, source))
        watch->own = (struct floor){.known = false};
}

/* What one look shows, beside the floor. */
struct state {
    bool works;
    bool is_high;
    bool as_loaded;
};

static struct state state_of(const struct gpu_watch *watch, const struct gpu_look *look)
{
    enum floor_source source;
    double floor_w = gpu_watch_floor(watch, &source);
    double watts = look->level_w > 0 ? look->level_w : look->watts;
    double excess_w = floor_w > 0 && look->watts >= 0 ? watts - floor_w : 0;
    bool is_load = excess_w > MAX(LOAD_MARGIN_W, LOAD_MARGIN * floor_w);
    bool is_stale = look->allocated && watch->is_inherited && !is_load &&
                    look->from < watch->taken_at + STALE_UTILISATION;
    /* Once above, it has to come down further than that, so that noise does not end an episode. */
    double margin = margin_w(floor_w, source) *
                    (watch->episodes[ANOMALY_GHOST].state == EPISODE_OPEN ? 0.75 : 1);

    return (struct state){.works = look->busy >= NO_UTILISATION && !is_stale,
                          .is_high = excess_w > margin,
                          .as_loaded = is_load && (look->busy >= 0 || look->allocated)};
}

/* A job pays for all that its GPU draws once it uses it. Until then, or between its processes while
 * an earlier cause lasts, what is above the floor is not its doing. */
static void follow_held(struct gpu_watch *watch, const struct gpu_look *look,
                        const struct state *state)
{
    struct episode *ghost = &watch->episodes[ANOMALY_GHOST];
    bool cause_lasts = watch->cause_since && watch->cause_since < watch->taken_at;
    bool is_used = state->works || state->as_loaded || watch->opened_at > watch->taken_at;

    watch->is_inherited &= !is_used && (state->is_high || look->watts < 0);
    if (is_used && !cause_lasts)
        end_episode(ghost, ENDED_BY_JOB);
    else if (is_used && (ghost->state == EPISODE_SETTLING || ghost->state == EPISODE_OPEN))
        ghost->until = look->to;
    else if (!is_used && look->watts >= 0)
        follow(watch, ghost, look, state->is_high && (watch->is_inherited || cause_lasts));
}

void gpu_watch_look(struct gpu_watch *watch, const struct gpu_look *look)
{
    struct episode *ghost = &watch->episodes[ANOMALY_GHOST];
    struct episode *desync = &watch->episodes[ANOMALY_DESYNC];
    int64_t since = look->from < look->to ? look->from : watch->looked_at;
    int64_t time = since < look->to ? MIN(look->to - since, MINUTE) : 0;

    for (int kind = 0; kind < ANOMALY_KINDS; kind++) {
        if (look->from - watch->episodes[kind].until > LONGEST_GAP)
            end_episode(&watch->episodes[kind], ENDED_UNREADABLE);
    }
    doubt_own_floor(watch);

    const struct state state = state_of(watch, look);
    bool rests = !state.works && look->watts >= 0;

    watch->looked_at = look->to;
    if (state.works || look->allocated)
        watch->idle_from = look->to + watch->settle;
    if (state.works ||
        (look->allocated && watch->opened_at > watch->taken_at && watch->opened_at < look->to))
        watch->used_at = look->to;
    if (rests && !state.is_high) {
        watch->low_at = look->to;
        watch->used_at = 0;
    }
    if (state.works)
        end_episode(desync, ENDED_BY_WORK);
    else if (rests)
        follow(watch, desync, look, state.as_loaded && look->busy >= 0);
    if (look->allocated) {
        follow_held(watch, look, &state);
        return;
    }
    watch->taken_at = look->to;
    watch->is_inherited = state.is_high && (watch->is_inherited || !look->is_early);
    if (state.works)
        end_episode(ghost, ENDED_BY_WORK);
    else if (rests)
        follow(watch, ghost, look, state.is_high && !state.as_loaded);
    if (rests && time > 0 && look->watts > 0)
        learn(watch, look, time);
}

static const struct struct_member watch_members[] = {
    MEMBERS(gpu_watch, idle_from, low_at, taken_at, used_at, is_inherited, cause_since, opened_at),
    {0}};

static const struct struct_member episode_members[] = {
    MEMBERS(episode, state, ending, start, until, excess_uj, counted_us),
    MEMBERS(episode, floor_w, floor_source, last_w, left_by),
    {0}};

json_t *gpu_watch_save(const struct gpu_watch *watch)
{
    json_t *episodes = json_array();

    for (size_t kind = 0; kind < ANOMALY_KINDS; kind++)
        json_array_append_new(episodes,
                              struct_save(episode_members, &watch->episodes[kind], json_object()));
    return struct_save(watch_members, watch,
                       json_pack("{so sf}", "spells", episodes, "own_w",
                                 watch->own.known ? watch->own.watts : 0.0));
}

void gpu_watch_restore(struct gpu_watch *watch, const json_t *saved)
{
    for (size_t kind = 0; kind < ANOMALY_KINDS; kind++) {
        const json_t *item = json_array_get(json_object_get(saved, "spells"), kind);

        watch->episodes[kind] = (struct episode){.left_by = jget_int(item, "start")};
        struct_load(episode_members, &watch->episodes[kind], item);
    }
    floor_suggest(&watch->own, jget_number(saved, "own_w"));
    struct_load(watch_members, watch, saved);
}
