/* marks.c - what a job writes into its pipe, on its way to a record. A line's end lets time pass,
 * and then a record is cut or the collector is restarted. */
#include "tests/fuzz/fuzz.h"

#include "accounting/phases/mark_stream.h"
#include "accounting/phases/totals.h"
#include "common/text.h"
#include "common/util.h"

#include <string.h>

enum { WATTS = 137, MOST_PAUSES = 12 };

struct run {
    struct ledger *ledger;
    struct ledger_job *job;
    struct job_phases *job_phases;
    struct mark_stream stream;
    int64_t now;
    int64_t named_uj;
    int64_t named_us;
};

/* Steals it. A value that JSON cannot hold would have left a null pointer on the way. */
static json_t *through_text(json_t *value)
{
    char *text = json_dumps(value, JSON_PLAIN);
    json_t *copy = text ? json_loads(text, 0, NULL) : NULL;

    REQUIRE(copy);
    json_decref(value);
    free(text);
    return copy;
}

static void cut_record(struct run *run)
{
    json_t *lists = through_text(job_phases_take(run->job_phases, 0, -1));
    const json_t *names = json_object_get(lists, "phases");
    const json_t *item;
    size_t index;

    REQUIRE(json_array_size(names) <= MOST_NAMES + 2);
    json_array_foreach (names, index, item) {
        struct usage used = usage_restore(json_object_get(item, "used"));

        REQUIRE(text_is_printable(jget_text(item, "name")));
        REQUIRE(!jhas(item, "unit") || text_is_printable(jget_text(item, "unit")));
        REQUIRE(usage_total(&used) >= 0 && jget_int(item, "time_us") >= 0);
        REQUIRE(jget_number(item, "declared") >= 0 && jget_number(item, "work") >= 0);
        run->named_uj += usage_total(&used);
        run->named_us += jget_int(item, "time_us");
    }
    json_decref(lists);
}

static void restart(struct run *run)
{
    json_t *saved = through_text(job_phases_save(run->job_phases));

    job_phases_destroy(run->job_phases);
    run->job_phases = job_phases_create(run->ledger, run->job, 0, saved);
    json_decref(saved);
}

static void pass(struct run *run, int64_t time, int64_t hindsight)
{
    run->now += time;
    series_add(&run->ledger->meters[0].energy, run->now, WATTS * run->now, false);
    ledger_note_sample(run->ledger, run->now);
    ledger_advance(run->ledger, &(struct closing){.now = run->now, .until = run->now - hindsight});
}

static void feed(struct run *run, const unsigned char *bytes, size_t size)
{
    while (size > 0) {
        size_t room = mark_stream_make_room(&run->stream);
        size_t part = MIN(room, size);

        REQUIRE(room > 0);
        memcpy(run->stream.bytes + run->stream.to, bytes, part);
        run->stream.to += part;
        REQUIRE(mark_stream_take(&run->stream, run->job_phases, run->now, NEVER));
        bytes += part;
        size -= part;
    }
}

void fuzz_marks(const struct input *input)
{
    const struct meter_info meter = {.component = COMPONENT_OTHER, .parent = -1, .unit = -1};
    struct run run = {.ledger = ledger_create(&meter, 1, SECOND), .now = SECOND};
    size_t fed = 0;

    run.ledger->shape = (struct node_shape){.cores = 1, .threads = 1};
    run.job = ledger_start_job(run.ledger, run.now);
    run.job->cpus = 1;
    run.job_phases = job_phases_create(run.ledger, run.job, 0, NULL);
    job_phases_note_dropped(run.job_phases, 0); /* names are sent only for a job that has marked */
    pass(&run, 0, 0);
    for (size_t i = 0, pauses = 0; i < input->size && pauses < MOST_PAUSES; i++) {
        if (input->bytes[i] != '\n')
            continue;
        feed(&run, input->bytes + fed, i - fed);
        pass(&run, 700 * MILLISECOND, SECOND);
        if (++pauses % 3 == 0)
            restart(&run);
        if (pauses % 4 == 0)
            cut_record(&run);
        fed = i + 1;
    }
    feed(&run, input->bytes + fed, input->size - fed);
    pass(&run, SECOND, 0);
    cut_record(&run);
    REQUIRE(run.named_us == run.now - SECOND);
    REQUIRE(run.named_uj == tally_total(&run.job->total) && run.named_uj == WATTS * run.named_us);
    job_phases_destroy(run.job_phases);
    ledger_destroy(run.ledger);
    free(run.stream.bytes);
}
