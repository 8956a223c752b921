#include "accounting/node/gpu_users.h"

#include "accounting/sensors/gpu/process_use.h"
#include "common/blocking_call.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>

#define SHORTEST_WINDOW (500 * MILLISECOND)
#define PATIENCE (20 * MILLISECOND)
/* A process that is in no step is looked for again after this long, and any is forgotten once it
 * has done no work for that long. */
#define MEMORY (5 * SECOND)
/* NVIDIA's driver credits this process with the work of all its clients. */
#define MPS_SERVER "nvidia-cuda-mps"

struct question {
    struct sensor sensor;
    int64_t from;
    int64_t to;
    int64_t since_wall;
    struct process_uses uses;
};

struct user {
    pid_t pid;
    int64_t job; /* a label, or USE_OF_ANYBODY */
    int64_t step;
    int64_t born; /* NEVER if its age says nothing of whose work it does */
    int64_t noted_at;
};

struct gpu_users {
    struct {
        struct blocking_call *call;
        struct question *question;
        bool is_asked;
    } gpus[MOST_GPUS];
    int64_t asked_at;
    struct user *known;
    size_t count;
};

struct gpu_users *gpu_users_create(void)
{
    return xcalloc(1, sizeof(struct gpu_users));
}

void gpu_users_destroy(struct gpu_users *users)
{
    for (int i = 0; i < MOST_GPUS; i++)
        blocking_call_release(users->gpus[i].call);
    free(users->known);
    free(users);
}

static void ask(void *argument)
{
    struct question *question = argument;

    gpu_process_uses(&question->sensor, question->since_wall, &question->uses);
}

struct pid_search {
    pid_t pid;
    bool found;
};

static void match_pid(const struct process *process, void *context)
{
    struct pid_search *search = context;

    search->found |= process->pid == search->pid;
}

static struct user trace_process(struct jobs *jobs, pid_t pid, int64_t now)
{
    struct pid_search search = {pid, false};
    struct process process;
    char name[32];

    process_name(pid, name, sizeof name);
    if (!process_read(pid, &process) || strncmp(name, MPS_SERVER, strlen(MPS_SERVER)) == 0)
        return (struct user){pid, USE_OF_ANYBODY, 0, NEVER, now};
    for (EACH_LINKED(job, &jobs->all)) {
        for (EACH_LINKED(step, &job->steps)) {
            if (step->held->end == NEVER)
                activity_walk(&step->probe, &jobs->processes, now, match_pid, &search);
            if (search.found)
                return (struct user){pid, job->held->label, step->held->label, NEVER, now};
        }
    }
    return (struct user){pid, USE_OF_ANYBODY, 0, process_born_us(&process), now};
}

static const struct user *find_user(struct gpu_users *users, struct jobs *jobs, pid_t pid,
                                    int64_t now)
{
    for (EACH_OF(user, users->known, users->count)) {
        if (user->pid != pid)
            continue;
        user->noted_at = user->job == USE_OF_ANYBODY ? user->noted_at : now;
        return user;
    }
    users->known = xrealloc(users->known, users->count + 1, sizeof *users->known);
    users->known[users->count] = trace_process(jobs, pid, now);
    return &users->known[users->count++];
}

/* A process is no job's if it has outlived its own, or is older than all that hold the GPU. */
static int64_t owner_of(const struct jobs *jobs, const struct user *user, int gpu)
{
    for (EACH_LINKED(job, &jobs->all)) {
        if (job->held && (user->job == USE_OF_ANYBODY ? idset_next(&job->held->gpus, gpu) == gpu &&
                                                            job->held->start <= user->born
                                                      : job->held->label == user->job))
            return user->job;
    }
    return USE_OF_NOBODY;
}

static void take_answer(struct gpu_users *users, struct jobs *jobs, int gpu, int64_t now)
{
    const struct question *question = users->gpus[gpu].question;
    const struct process_uses *uses = &question->uses;
    double total = 0;

    users->gpus[gpu].is_asked = false;
    for (EACH_OF(use, &uses->items[0], uses->count))
        total += use->percent;
    for (EACH_OF(use, &uses->items[0], uses->count)) {
        const struct user *user = find_user(users, jobs, use->pid, now);

        gpu_uses_add(&jobs->ledger->gpus[gpu].uses,
                     &(struct gpu_use){question->from, question->to, owner_of(jobs, user, gpu),
                                       user->step, use->percent / total});
    }
}

static void start_question(struct gpu_users *users, const struct node *node, int gpu, int64_t now)
{
    const struct gpu_device *device = node->order.gpus[gpu];
    const struct series *busy = &node->ledger->gpus[gpu].busy;

    if (!device || node->sensors.items[device->sensor].ops != &sensor_nvml ||
        series_at(busy, NEVER) == series_at(busy, users->asked_at))
        return;
    if (!users->gpus[gpu].call) {
        users->gpus[gpu].question = xcalloc(1, sizeof(struct question));
        users->gpus[gpu].call =
            blocking_call_create("gpu users", ask, free, users->gpus[gpu].question);
    }

    struct question *question = users->gpus[gpu].question;

    question->sensor = node->sensors.items[device->sensor];
    question->from = users->asked_at;
    question->to = now;
    question->since_wall = users->asked_at + node->clock->follow_wall(0);
    users->gpus[gpu].is_asked = true;
    blocking_call_start(users->gpus[gpu].call);
}

void gpu_users_sample(struct gpu_users *users, struct jobs *jobs, const struct node *node,
                      int64_t now)
{
    size_t kept = 0;
    bool is_fresh[MOST_GPUS] = {false};

    if (now - users->asked_at < SHORTEST_WINDOW)
        return;
    for (size_t i = 0; i < users->count; i++) {
        if (now - users->known[i].noted_at < MEMORY)
            users->known[kept++] = users->known[i];
    }
    users->count = kept;
    for (int i = 0; i < node->order.count; i++) {
        if (users->gpus[i].is_asked && blocking_call_wait(users->gpus[i].call, 0))
            take_answer(users, jobs, i, now);
        is_fresh[i] = !users->gpus[i].is_asked && users->asked_at && !TAILQ_EMPTY(&jobs->all);
        if (is_fresh[i])
            start_question(users, node, i, now);
    }
    users->asked_at = now;

    int64_t deadline = mono_us() + PATIENCE;

    for (int i = 0; i < node->order.count; i++) {
        if (is_fresh[i] && users->gpus[i].is_asked &&
            blocking_call_wait(users->gpus[i].call, deadline))
            take_answer(users, jobs, i, now);
    }
}
