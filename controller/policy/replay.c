#include "controller/policy/replay.h"

#include "common/util.h"
#include "controller/policy/schedule.h"

#include <math.h>

/* As in the collector, whose ledger closes late. */
#define ENERGY_DELAY (3 * SECOND)

void replay_node_start(struct replay_node *node, const struct policy_setup *setup, double noise,
                       uint64_t dice)
{
    *node = (struct replay_node){.policy = policy_create(setup),
                                 .setup = *setup,
                                 .noise = noise,
                                 .metered = true,
                                 .dice = dice,
                                 .state = setup->state_count - 1,
                                 .ordered = setup->state_count - 1,
                                 .clock_delay = REPLAY_CLOCK_DELAY,
                                 .now = setup->start,
                                 .due = setup->start,
                                 .call_at = setup->start,
                                 .sampled_at = setup->start};
}

void replay_node_advance(struct replay_node *node, const struct pace *pace, double seconds)
{
    node->gained.watts += pace->watts * seconds;
    node->gained.cycles += pace->cycles * seconds;
    node->gained.instructions += pace->instructions * seconds;
    node->gained.cache_misses += pace->cache_misses * seconds;
    node->gained.flops += pace->flops * seconds;
    node->gained.running_us += pace->running_us * seconds;
    node->gained.gpu_busy += pace->gpu_busy * seconds;
    node->energy_j += pace->watts * seconds;
}

/* Two independent factors with a mean of 1. */
static void throw_noise(struct replay_node *node, double deviation, double factors[2])
{
    double radius = sqrt(-2 * log(1 - seeded_share(node->dice, node->throws++)));
    double angle = 2 * M_PI * seeded_share(node->dice, node->throws++);

    factors[0] = MAX(1 + deviation * radius * cos(angle), 0.0);
    factors[1] = MAX(1 + deviation * radius * sin(angle), 0.0);
}

static double blurred(double count, double factor)
{
    return count < 0 ? -1 : count * factor;
}

static void send_energy(struct replay_node *node)
{
    for (; node->notes_sent < node->updates; node->notes_sent++) {
        long at = node->notes_sent % MOST_LATE_NOTES;

        if (node->late[at].to > node->due - ENERGY_DELAY)
            break;
        if (node->metered && node->late[at].to > node->late[at].from)
            policy_note_energy(node->policy, node->late[at].from, node->late[at].to,
                               node->late[at].joules);
    }
}

static void call_policy(struct replay_node *node)
{
    const struct pace *gained = &node->gained;
    double seconds = (double)MAX(node->due - node->sampled_at, INT64_C(1)) / SECOND;
    double deviation = node->noise * sqrt(SLOT_S / seconds);
    double factors[4];
    long at = node->updates % MOST_LATE_NOTES;

    throw_noise(node, deviation, factors);
    throw_noise(node, deviation, factors + 2);
    send_energy(node);
    node->late[at].from = node->sampled_at;
    node->late[at].to = node->due;
    node->late[at].joules = gained->watts * factors[0];
    node->updates++;

    struct policy_sample sample = {.at = node->due,
                                   .cycles = gained->cycles,
                                   .instructions = blurred(gained->instructions, factors[1]),
                                   .cache_misses = blurred(gained->cache_misses, factors[2]),
                                   .flops = blurred(gained->flops, factors[3]),
                                   .running_us = gained->running_us,
                                   .gpu_busy = gained->gpu_busy / seconds};
    struct policy_order order = policy_update(node->policy, &sample);

    int state = node->setup.state_count - 1;

    while (state > 0 && node->setup.khz[state] > order.khz)
        state--;
    if (state != node->ordered) {
        node->orders[node->orders_given % MOST_LATE_ORDERS].at = node->due + node->clock_delay;
        node->orders[node->orders_given++ % MOST_LATE_ORDERS].state = node->ordered = state;
    }
    node->sampled_at = node->due;
    node->call_at = order.next_at;
    node->gained = (struct pace){0};
}

void replay_node_update(struct replay_node *node)
{
    if (node->due >= node->call_at)
        call_policy(node);
    node->now = node->due;
    node->due = node->call_at;
    for (; node->orders_obeyed < node->orders_given; node->orders_obeyed++) {
        long next = node->orders_obeyed % MOST_LATE_ORDERS;

        if (node->orders[next].at > node->now) {
            node->due = MIN(node->due, node->orders[next].at);
            break;
        }
        node->state = node->orders[next].state;
    }
}

/* Works until the node is due or the job is done. Returns the work done by then. */
static double work(const struct replay_job *job, struct replay_node *node, double done_s,
                   struct replay_result *result)
{
    double left_s = (double)(node->due - node->now) / SECOND;

    while (left_s > 0 && done_s < job->work_s) {
        double until_s = job->work_s;
        struct pace pace = job->pace(job->model, node->state, done_s, &until_s);
        struct pace full = job->pace(job->model, job->setup.state_count - 1, done_s, &until_s);
        double needed_s = (until_s - done_s) / pace.speed;
        double seconds = MIN(left_s, needed_s);

        replay_node_advance(node, &pace, seconds);
        result->elapsed_s += seconds;
        result->full_speed_j += full.watts * pace.speed * seconds;
        done_s = needed_s <= left_s ? until_s : done_s + pace.speed * seconds;
        left_s -= seconds;
    }
    return done_s;
}

struct replay_result replay_run(const struct replay_job *job)
{
    struct replay_result result = {0};
    struct replay_node node;
    double done_s = 0;

    replay_node_start(&node, &job->setup, job->noise, ~job->setup.seed);
    node.metered = job->metered;
    node.clock_delay = job->clock_delay;
    if (job->deadline)
        policy_set_deadline(node.policy, job->deadline);
    while (done_s < job->work_s) {
        replay_node_update(&node);
        done_s = work(job, &node, done_s, &result);
        result.slowdown = result.elapsed_s / done_s - 1;
        result.worst_slowdown = MAX(result.worst_slowdown, result.slowdown);
    }
    result.energy_j = node.energy_j;
    result.saving = 1 - result.energy_j / result.full_speed_j;
    result.updates = node.updates;
    result.changes = node.orders_given;
    result.evidence = policy_evidence(node.policy);
    result.log = policy_take_log(node.policy);
    policy_destroy(node.policy);
    return result;
}

void replay_release(struct replay_result *result)
{
    json_decref(result->evidence);
    json_decref(result->log);
    result->evidence = result->log = NULL;
}

/* A file names the clocks that were set, and turbo may give more. Work gains no more than the clock
 * does, so the reference's is at least this. */
static double reference_khz(const struct sweep *sweep)
{
    double khz = 0;

    for (int i = 0; i < sweep->count; i++)
        khz = MAX(khz, sweep->points[i].khz * (1 + sweep_slowdown(sweep, i)));
    return khz;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): other models write it */
static struct pace pace_of_sweep(const void *model, int state, double done_s, double *until_s)
{
    const struct sweep *sweep = model;
    const double *mean = sweep->points[state].mean;
    double time_s = mean[SWEEP_TIME_S];
    double khz = state == sweep->count - 1 ? reference_khz(sweep) : sweep->points[state].khz;
    struct pace pace = {.speed = 1 / (1 + sweep_slowdown(sweep, state)),
                        .watts = mean[SWEEP_ENERGY_J] / time_s,
                        .cycles = 1e3 * khz,
                        .instructions = -1,
                        .cache_misses = -1,
                        .flops = -1,
                        .running_us = 1e6,
                        .gpu_busy = -1};

    (void)done_s;
    (void)until_s;
    /* Alone, FLOPs are the signal however few they are beside the instructions. */
    if (sweep_has(sweep, SWEEP_FLOPS))
        pace.flops = mean[SWEEP_FLOPS] / time_s;
    else if (sweep_has(sweep, SWEEP_INSTRUCTIONS))
        pace.instructions = mean[SWEEP_INSTRUCTIONS] / time_s;
    else
        pace.flops = 1e9 * pace.speed;
    return pace;
}

struct replay_job replay_job_of(const struct sweep *sweep, double keep, uint64_t seed)
{
    struct replay_job job = {.setup = {.keep = keep,
                                       .state_count = sweep->count,
                                       .nodes = 1,
                                       .seed = seed,
                                       .start = REPLAY_START},
                             .work_s = REPLAY_WORK_S,
                             .noise = REPLAY_NOISE,
                             .clock_delay = REPLAY_CLOCK_DELAY,
                             .metered = true,
                             .pace = pace_of_sweep,
                             .model = sweep};

    for (int i = 0; i < sweep->count; i++)
        job.setup.khz[i] = sweep->points[i].khz;
    return job;
}
