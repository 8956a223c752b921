#include "accounting/models/core_use.h"

#include "common/clock.h"
#include "common/json_struct.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A thread that wants less of the window than this does not say where the job may run. */
#define ACTIVE_SHARE 0.1

struct window {
    double length_us;
    double run_us;
    double queued_us;
    double top_us;
    bool blocked;
    struct idset allowed;
};

static int by_id(const void *a, const void *b)
{
    int64_t first = ((const struct thread_look *)a)->id;
    int64_t second = ((const struct thread_look *)b)->id;

    return (first > second) - (first < second);
}

/* When the list is full, the name with the least time makes room. */
static void credit_app(struct core_use *usage, const char *name, int64_t cpu_us)
{
    struct app_time *app = usage->apps;

    for (int i = 0; i < MOST_APPS && strcmp(app->name, name) != 0; i++) {
        if (strcmp(usage->apps[i].name, name) == 0 || usage->apps[i].cpu_us < app->cpu_us)
            app = &usage->apps[i];
    }
    if (strcmp(app->name, name) != 0) {
        format_into(app->name, sizeof app->name, "%s", name);
        app->cpu_us = 0;
    }
    app->cpu_us += cpu_us;
}

static void add_thread(struct core_use *usage, const struct thread_look *thread,
                       struct window *window)
{
    const struct thread_look *before =
        usage->thread_count
            ? bsearch(thread, usage->threads, usage->thread_count, sizeof *thread, by_id)
            : NULL;
    bool same = before && before->run_us <= thread->run_us;
    double run_us = fmin((double)(thread->run_us - (same ? before->run_us : 0)), window->length_us);
    double queued_us = (double)MAX(thread->queued_us - (same ? before->queued_us : 0), 0);

    window->blocked |= thread->blocked;
    if (usage->forgot_threads)
        return;
    window->run_us += run_us;
    window->queued_us += queued_us;
    window->top_us = fmax(window->top_us, run_us + queued_us);
    if (run_us + queued_us >= ACTIVE_SHARE * window->length_us) {
        for (size_t i = 0; i < COUNT_OF(window->allowed.words); i++)
            window->allowed.words[i] |= thread->allowed.words[i];
    }
    if (run_us > 0 && thread->app[0])
        credit_app(usage, thread->app, (int64_t)run_us);
}

void core_use_look(struct core_use *usage, int64_t now, int64_t cpu_us, double cores,
                   struct thread_look *threads, size_t count)
{
    struct window window = {.length_us = (double)MAX(now - usage->looked_at, 0)};
    double used_us = (double)MAX(cpu_us - usage->cpu_us, 0);

    for (size_t i = 0; i < count; i++)
        add_thread(usage, &threads[i], &window);
    usage->seen_run_us += (int64_t)window.run_us;
    usage->seen_queued_us += (int64_t)window.queued_us;

    /* Threads that came and went unseen are taken to have queued as the others did, and to have
     * run one after another. */
    double queueing = (double)usage->seen_queued_us / (double)MAX(usage->seen_run_us, 1);
    double unseen_us = fmax(used_us - window.run_us, 0);
    double wanted_us = used_us + window.queued_us + unseen_us * queueing;
    double busiest_us = fmin(
        fmax(fmax(window.top_us, unseen_us * (1 + queueing)), wanted_us / cores), window.length_us);
    /* Threads that are bound to too few CPUs queue behind each other, and not behind other work. */
    int allowed = idset_count(&window.allowed);
    double usable = allowed > 0 ? fmin(allowed, cores) : cores;

    usage->queued_us += (int64_t)fmax(fmin(wanted_us, usable * busiest_us) - used_us, 0);
    usage->busiest_us += (int64_t)busiest_us;
    usage->blocked_us += window.blocked ? (int64_t)window.length_us : 0;
    if (window.length_us >= 0.5 * SECOND)
        usage->most_cpus = fmax(usage->most_cpus, used_us / window.length_us);
    usage->cpu_us += (int64_t)used_us;
    usage->looked_at = MAX(now, usage->looked_at);

    if (count > 0)
        qsort(threads, count, sizeof *threads, by_id);
    free(usage->threads);
    usage->threads = threads;
    usage->thread_count = count;
    usage->forgot_threads = false;
}

void core_use_clear(struct core_use *usage)
{
    free(usage->threads);
    *usage = (struct core_use){0};
}

const struct app_time *core_use_main_app(const struct core_use *usage)
{
    const struct app_time *most = usage->apps;

    for (int i = 1; i < MOST_APPS; i++)
        most = usage->apps[i].cpu_us > most->cpu_us ? &usage->apps[i] : most;
    return most;
}

static const struct struct_member members[] = {
    MEMBERS(core_use, looked_at, cpu_us, queued_us, busiest_us, blocked_us),
    MEMBERS(core_use, seen_run_us, seen_queued_us, most_cpus),
    {0}};

json_t *core_use_save(const struct core_use *usage, json_t *object)
{
    const struct app_time *app = core_use_main_app(usage);

    struct_save(members, usage, object);
    if (app->name[0]) {
        jset_text(object, "app", app->name);
        jset_int(object, "app_cpu_us", app->cpu_us);
    }
    return object;
}

void core_use_restore(struct core_use *usage, const json_t *object)
{
    *usage = (struct core_use){.forgot_threads = true};
    struct_load(members, usage, object);
    if (jget_text(object, "app"))
        credit_app(usage, jget_text(object, "app"), jget_int(object, "app_cpu_us"));
}
