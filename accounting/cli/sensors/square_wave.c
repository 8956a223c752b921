/* square_wave.c - drive a square wave, and watch meters while it runs */
#include "accounting/cli/sensors/characterize.h"

#include "accounting/cli/shared/switched_load.h"
#include "common/util.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define POLL MILLISECOND
/* Phases differ in length by up to this share, so that the edges meet a sensor at all points of its
 * update. Multiples of the golden ratio spread them most evenly. */
#define DITHER 0.04
#define GOLDEN_RATIO 0.6180339887

struct wave {
    const struct characterize_options *options;
    struct view *views;
    int view_count;
    struct load load;
    struct marks marks;
    bool restarts;
    bool ends_by_itself;
};

static volatile sig_atomic_t interrupted;

static void interrupt(int number)
{
    interrupted = number;
}

static void read_view(struct view *view)
{
    struct node *node = view->node;
    int count = node->ledger->meter_count;

    node_read_meters(node);
    /* A meter that appears may change the others' places. */
    if (node->ledger->meter_count != count)
        memset(view->updates, 0, sizeof view->updates);
    for (int i = 0; i < node->ledger->meter_count; i++) {
        const struct node_meter *source = &node->meters[i];
        const struct reading *reading = &source->reading;
        double value =
            reading->stamp_us && !reading->has_energy ? (double)reading->stamp_us : reading->watts;

        if (!node->ledger->meters[i].counter.integrating)
            value = (double)reading->raw_uj;
        if (source->read_at > view->updates[i].read_at)
            updates_note(&view->updates[i], source->read_at, value);
    }
}

/* Reads the meters for a time. Returns 1, or 0 as soon as a running load ends, or -1. */
static int watch(struct wave *wave, int64_t time, struct errmsg *err)
{
    int64_t end = mono_us() + time;
    int going = 1;

    for (int64_t now = mono_us(); going > 0 && now < end; now = mono_us()) {
        for (int i = 0; i < wave->view_count; i++)
            read_view(&wave->views[i]);
        sleep_us(MAX(MIN(now + POLL, end) - mono_us(), 0));
        if (interrupted)
            return errmsg_set(err, "interrupted");
        if (wave->load.group)
            going = load_check(&wave->load, err);
    }
    return going;
}

static int64_t next_phase(const struct wave *wave)
{
    double longer = DITHER * fmod((double)wave->marks.count * GOLDEN_RATIO, 1);

    return (int64_t)((double)wave->options->phase_us * (1 + longer));
}

static int rest(struct wave *wave, struct errmsg *err)
{
    if (wave->restarts)
        load_end(&wave->load);
    else
        load_pause(&wave->load, true);
    return watch(wave, next_phase(wave), err);
}

static int run_cycle(struct wave *wave, struct errmsg *err)
{
    marks_add(&wave->marks, mono_us());
    if (!wave->restarts)
        load_pause(&wave->load, false);
    else if (load_start(&wave->load, err) < 0)
        return -1;
    if (watch(wave, (wave->ends_by_itself ? 3 : 1) * next_phase(wave), err) < 0)
        return -1;
    marks_add(&wave->marks, mono_us());
    return rest(wave, err);
}

/* Returns whether any meter follows the load, or -1. */
static int measure(struct wave *wave, struct errmsg *err)
{
    bool followed = false;

    wave->marks.count = 0;
    if (rest(wave, err) < 0)
        return -1;
    /* A command that runs out has given some cycles all the same. */
    for (int i = 0; i < wave->options->cycles && (wave->restarts || wave->load.group); i++) {
        if (run_cycle(wave, err) < 0)
            return -1;
    }
    marks_add(&wave->marks, mono_us());
    for (EACH_OF(view, wave->views, wave->view_count)) {
        const struct ledger *ledger = view->node->ledger;

        for (int i = 0; i < ledger->meter_count; i++) {
            view->responses[i] = characterize(&ledger->meters[i].energy,
                                              updates_interval(&view->updates[i]), &wave->marks);
            followed |= view->responses[i].verdict == RESPONSE_MEASURED ||
                        view->responses[i].verdict == RESPONSE_UNSETTLED;
        }
    }
    return followed;
}

static int drive(struct wave *wave, struct errmsg *err)
{
    if (load_start(&wave->load, err) < 0)
        return -1;

    /* A command takes a while to get to its work. */
    int going = wave->load.command ? watch(wave, 2 * wave->options->phase_us, err) : 1;

    if (going < 0)
        return -1;
    wave->restarts = wave->ends_by_itself = going == 0;

    int followed = measure(wave, err);

    /* Work that is queued on a device, or handed to a daemon, goes on through a pause. */
    if (followed == 0 && wave->load.command && !wave->restarts) {
        wave->restarts = true;
        followed = measure(wave, err);
    }
    return followed < 0 ? -1 : wave->restarts;
}

int wave_run(const struct characterize_options *options, struct view *views, int count,
             struct errmsg *err)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    const struct sigaction handler = {.sa_handler = interrupt};
    struct sigaction before[COUNT_OF(signals)];
    struct wave wave = {options, views, count, .load = {.command = options->command}};

    /* The load has its own process group, which the terminal's signals do not reach. */
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &handler, &before[i]);

    int status = drive(&wave, err);

    load_end(&wave.load);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &before[i], NULL);
    free(wave.marks.at);
    return status;
}
