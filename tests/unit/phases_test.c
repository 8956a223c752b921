/* Whose FLOPs count, the pipe's reader, the arithmetic of compare, and regions for exports. */
#include "tests/unit/support.h"

#include "accounting/formats/job_export.h"
#include "accounting/models/contrast.h"
#include "accounting/phases/gauges.h"
#include "accounting/phases/mark_pipe.h"
#include "accounting/phases/marked.h"
#include "accounting/phases/phase_rows.h"
#include "accounting/phases/work.h"
#include "accounting/reports/compare_report.h"
#include "common/file.h"

#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct ledger *ledger;
static struct ledger_job *job;
static struct ledger_step *step;
static struct job_phases *job_phases;
static int64_t now;

static json_t *parse(const char *text)
{
    char *copy = xstrdup(text);

    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    return json_loads(copy, 0, NULL);
}

/* A 100 W node, and a job that holds half of it and its GPU, if it has one. */
static void start_job(int gpus)
{
    const struct meter_info meter = {.component = COMPONENT_OTHER, .parent = -1, .unit = -1};

    now = SECOND;
    ledger = ledger_create(&meter, 1, now);
    ledger->shape = (struct node_shape){.cores = 2, .threads = 1, .gpus = gpus};
    ledger->gpu_count = gpus;
    ledger->gpus[0].meter = -1;
    job = ledger_start_job(ledger, now);
    job->cpus = 1;
    idset_parse(&job->gpus, gpus ? "0" : "");
    step = ledger_start_step(ledger, job, now, true);
    step->gpus = job->gpus;
    step->label = 4;
    job_phases = job_phases_create(ledger, job, 0, NULL);
}

struct second {
    double cores;
    double cpu_flops; /* these three may be NAN */
    double gpu_busy;
    double gpu_flops;
    double io;
};

static void play(int seconds, struct second load)
{
    for (int i = 0; i < seconds; i++) {
        bool is_first = ledger->samples.count == 0;

        now += is_first ? 0 : SECOND;
        series_add(&ledger->meters[0].energy, now, 100 * now, false);
        if (!is_first)
            ledger_note_cpu(step, now,
                            series_at(&step->cpu, NEVER) + (int64_t)(load.cores * SECOND));
        job_phases_note(job_phases, GAUGE_FLOPS, now, load.cpu_flops);
        job_phases_note(job_phases, GAUGE_IO_US, now, load.io * SECOND);
        if (!isnan(load.gpu_busy))
            ledger_note_gpu(&ledger->gpus[0], now, load.gpu_busy);
        if (!isnan(load.gpu_flops))
            ledger_note_pipes(&ledger->gpus[0],
                              &(struct pipe_reading){now - SECOND, now, {0, 0, load.gpu_flops}});
        ledger_note_sample(ledger, now);
        ledger_advance(ledger, &(struct closing){.now = now, .until = now});
        i -= is_first;
    }
}

static const struct {
    int gpus;
    struct second load;
    const char *source;
    double flops;
} work_cases[] = {
    {0, {1, 2e9, NAN, NAN}, "counted", 2e10},
    {0, {1, NAN, NAN, NAN}, NULL},
    {1, {1, 2e9, 0, NAN}, "counted", 2e10},
    {1, {1, 2e9, 0.9, NAN}, NULL},
    {1, {1, 2e9, NAN, NAN}, NULL},
    {1, {1, 2e9, 0.9, 1e12}, "estimated", 1.002e13},
    {1, {1, NAN, 0.9, 1e12}, "estimated", 1e13},
};

START_TEST(flops_are_known_only_if_most_of_the_work_was_seen)
{
    double flops;

    start_job(work_cases[_i].gpus);
    play(10, work_cases[_i].load);

    json_t *work = json_object_get(job_phases_take(job_phases, 0, -1), "work");

    ck_assert_pstr_eq(work_source(work, 10 * SECOND, &flops), work_cases[_i].source);
    if (work_cases[_i].source) {
        ck_assert_double_eq_tol(flops, work_cases[_i].flops, 1e6);
        ck_assert_int_eq(jget_int(json_array_get(work, 0), "step"), 4);
    }
}

START_TEST(work_that_went_unseen_counts_against_what_is_seen_later)
{
    double flops;

    start_job(1);
    play(10, (struct second){1, NAN, 1, NAN});
    ck_assert_uint_eq(json_array_size(json_object_get(job_phases_take(job_phases, 0, -1), "work")),
                      0);
    play(10, (struct second){1, NAN, 1, 1e12});
    ck_assert_ptr_null(work_source(json_object_get(job_phases_take(job_phases, 0, -1), "work"),
                                   20 * SECOND, &flops));
}

START_TEST(phases_are_named_by_their_signals)
{
    static const char *const kinds[] = {"idle", "I/O", "busy", "GPU"};

    start_job(1);
    play(20, (struct second){0, NAN, 0, NAN, 0});
    play(20, (struct second){0.1, NAN, 0, NAN, 0.9});
    play(20, (struct second){1, NAN, 0, NAN, 0});
    play(20, (struct second){1, NAN, 1, NAN, 0});

    json_t *list = json_object_get(
        json_array_get(json_object_get(job_phases_take(job_phases, 0, -1), "stretches"), 0),
        "list");

    ck_assert_uint_eq(json_array_size(list), COUNT_OF(kinds));
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        ck_assert_str_eq(jget_text(json_array_get(list, i), "name"), kinds[i]);
}

START_TEST(the_kernels_io_pressure_is_read)
{
    static const char form[] = "some avg10=0.00 avg60=0.00 avg300=0.00 total=%d\nfull total=1\n";
    struct io_gauge gauge;

    start_job(0);
    write_file("job/io.pressure", form, 5);
    io_gauge_open(&gauge, AT_FDCWD, scratch_path("job"));
    io_gauge_read(&gauge, job_phases, SECOND);
    write_file("job/io.pressure", form, 900005);
    io_gauge_read(&gauge, job_phases, 2 * SECOND);
    ck_assert_int_eq(gauge.waited_us, 900005);
    write_file("job/io.pressure", "nonsense");
    io_gauge_read(&gauge, job_phases, 3 * SECOND);
    ck_assert_int_eq(gauge.fd, -1);
}

static struct mark_pipes pipes = {&system_clock, -1, 0};

static void send_mark(int fd, int64_t at, const char *text, size_t from, size_t to)
{
    struct mark mark = {MARK_MAGIC, (uint16_t)(MARK_HEAD + strlen(text) + 1), MARK_ENTER, .at = at};

    format_into(mark.text, sizeof mark.text, "%s", text);
    ck_assert_int_gt(write(fd, (char *)&mark + from, MIN(to, (size_t)mark.length) - from), 0);
}

START_TEST(the_pipe_survives_garbage_and_keeps_to_its_time)
{
    static const int seconds[] = {2, 1, 3};
    struct mark_pipe marks;
    char garbage[5000];
    int ends[2];

    start_job(0);
    ck_assert_int_eq(pipe2(ends, O_NONBLOCK), 0);
    mark_pipe_adopt(&marks, &pipes, ends[0]);
    for (size_t i = 0; i < sizeof garbage; i++)
        garbage[i] = (char)random_between(0, 255);
    ck_assert_int_gt(write(ends[1], garbage, sizeof garbage), 0);
    send_mark(ends[1], 2 * SECOND, "/early", 0, 20);
    mark_pipe_drain(&marks, job_phases, NEVER);
    send_mark(ends[1], 2 * SECOND, "/early", 20, SIZE_MAX);
    send_mark(ends[1], 4 * SECOND, "/late", 0, SIZE_MAX);
    mark_pipe_drain(&marks, job_phases, 3 * SECOND);
    job_phases_end_step(job_phases, 3 * SECOND, 0);
    mark_pipe_drain(&marks, job_phases, NEVER);
    play(6, (struct second){0, NAN, NAN, NAN});

    json_t *phases = json_object_get(job_phases_take(job_phases, 0, -1), "phases");

    ck_assert_uint_eq(json_array_size(phases), 3);
    ck_assert_int_eq(jget_int(json_array_get(phases, 0), "dropped"), 1);
    for (size_t i = 0; i < 3; i++)
        ck_assert_int_eq(jget_int(json_array_get(phases, i), "time_us"), seconds[i] * SECOND);
}

static struct {
    int from;
    int to;
    atomic_long thread_id;
} splicer;

static void *splice_a_byte(void *unused)
{
    atomic_store(&splicer.thread_id, syscall(SYS_gettid));
    splice(splicer.from, NULL, splicer.to, NULL, 1, 0);
    return unused;
}

static bool splicer_sleeps(void)
{
    char path[64];
    char text[512];

    format_into(path, sizeof path, "/proc/self/task/%ld/stat", atomic_load(&splicer.thread_id));
    return file_read(path, text, sizeof text) > 0 && strstr(text, ") S ");
}

/* A job writes a mark, and then holds its pipe's lock until the returned socket is closed. */
static int hold_a_pipe(struct mark_pipe *marks, pthread_t *thread)
{
    int sockets[2];
    int ends[2];

    ck_assert_int_eq(pipe2(ends, O_NONBLOCK) | fcntl(ends[1], F_SETFL, 0), 0);
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    mark_pipe_adopt(marks, &pipes, ends[0]);
    send_mark(ends[1], 2 * SECOND, "/held", 0, SIZE_MAX);
    splicer.from = sockets[0];
    splicer.to = ends[1];
    atomic_store(&splicer.thread_id, 0);
    ck_assert_int_eq(pthread_create(thread, NULL, splice_a_byte, NULL), 0);
    while (!splicer_sleeps())
        sleep_us(MILLISECOND);
    return sockets[1];
}

/* If each pipe had its own two seconds of patience, this would outlast the test's time limit. */
START_TEST(many_held_pipes_share_one_allowance_for_waiting)
{
    static struct mark_pipe marks[80];
    pthread_t thread;

    start_job(0);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        hold_a_pipe(&marks[i], &thread);
        ck_assert(mark_pipe_drain(&marks[i], job_phases, NEVER));
    }
}

/* If a call waited for the pipe's lock, this would never end. */
START_TEST(a_job_that_holds_its_pipes_lock_does_not_hold_the_collector)
{
    struct mark_pipe marks;
    pthread_t thread;

    start_job(0);
    pipes.paid_until = mono_us() + 39 * SECOND; /* most of the patience is used up */

    int holder = hold_a_pipe(&marks, &thread);

    ck_assert(mark_pipe_drain(&marks, job_phases, NEVER));
    close(holder);
    pthread_join(thread, NULL);
    while (mark_pipe_drain(&marks, job_phases, NEVER))
        sleep_us(MILLISECOND);
    mark_pipe_close(&marks);
    play(3, (struct second){0, NAN, NAN, NAN});

    json_t *held = json_array_get(json_object_get(job_phases_take(job_phases, 0, -1), "phases"), 1);

    ck_assert_int_eq(jget_int(held, "time_us"), 2 * SECOND);
}

START_TEST(claims_of_dropped_marks_cannot_overflow_a_record)
{
    start_job(0);
    for (int i = 0; i < 1000; i++)
        job_phases_mark(job_phases, &(struct mark){.kind = MARK_THREAD_END, .dropped = UINT32_MAX});

    json_t *phases = json_object_get(job_phases_take(job_phases, 0, -1), "phases");

    ck_assert_int_eq(jget_int(json_array_get(phases, 0), "dropped"), MOST_DROPPED);
}

START_TEST(work_during_a_gap_does_not_raise_a_phases_cei)
{
    json_t *rows = phase_rows_named(
        parse(
            "[{'name':'a','time_us':100,'declared':4e9,'used':{'cpu_uj':750000,'covered_us':75}},"
            "{'name':'b','time_us':100,'declared':4e9,'used':{'cpu_uj':100000,'covered_us':10}}]"),
        &(struct phase_view){0});

    ck_assert_double_eq_tol(jget_number(json_array_get(rows, 0), "cei_gflop_per_j"), 4, 1e-9);
    ck_assert(!jhas(json_array_get(rows, 1), "cei_gflop_per_j"));
}

static void assert_split(const json_t *row, double runtime_j, double power_j)
{
    ck_assert_double_eq_tol(jget_number(row, "runtime_j"), runtime_j, 1e-6);
    ck_assert_double_eq_tol(jget_number(row, "power_j"), power_j, 1e-6);
    ck_assert_double_eq_tol(jget_number(row, "difference_j"), runtime_j + power_j, 1e-6);
}

/* 100 s at 300 W against 80 s at 350 W. */
START_TEST(compare_splits_the_difference_by_component_and_phase)
{
    json_t *a = parse("{'name':'a','runs':[{'elapsed_s':100,'energy_j':30000,'cpu_j':10000,"
                      "'gpu_j':20000,'phases':[{'phase':'load','duration_s':20,'energy_j':2000},"
                      "{'phase':'train','duration_s':80,'energy_j':28000}]}]}");
    json_t *b =
        parse("{'name':'b','runs':[{'elapsed_s':80,'energy_j':28000,'cpu_j':8000,"
              "'gpu_j':20000,'phases':[{'phase':'train','duration_s':80,'energy_j':28000}]}]}");
    json_t *result = comparison_make(a, b);

    assert_split(json_object_get(result, "total"), -20 * 325, 50 * 90);
    assert_split(json_object_get(comparison_make(b, a), "total"), 20 * 325, -50 * 90);
    ck_assert_uint_eq(json_array_size(json_object_get(result, "components")), 2);
    assert_split(json_array_get(json_object_get(result, "components"), 0), -20 * 100, 0);
    assert_split(json_array_get(json_object_get(result, "components"), 1), -20 * 225, 50 * 90);
    assert_split(json_array_get(json_object_get(result, "phases"), 0), -2000, 0);
    assert_split(json_array_get(json_object_get(result, "phases"), 1), 0, 0);
    ck_assert(!jhas(result, "noise"));
}

START_TEST(noise_is_called_a_difference_one_time_in_twenty)
{
    static const size_t counts[][2] = {{5, 5}, {3, 12}, {1, 6}};
    int alarms = 0, found = 0;

    random_seed(7);
    for (int trial = 0; trial < 2000; trial++) {
        double runs[2][12] = {{0}};

        for (int i = 0; i < 24 * 12; i++)
            runs[i % 2][i / 2 % 12] += (double)random_between(0, 1000) / 1000;

        struct noise noise = contrast_noise(runs[0], counts[_i][0], runs[1], counts[_i][1]);

        alarms += noise.p_value < 0.05;
        for (int i = 0; i < 12; i++)
            runs[1][i] += 6;
        found += contrast_noise(runs[0], counts[_i][0], runs[1], counts[_i][1]).p_value < 0.05;
    }
    ck_assert_int_gt(alarms, 60);
    ck_assert_int_lt(alarms, 150);
    ck_assert_int_gt(found, 1900);
}

static void note_enter(void *text, double at_s, const char *name)
{
    sprintf(strchr(text, '\0'), "%g<%s ", at_s, name);
}

static void note_leave(void *text, double at_s, const char *name)
{
    sprintf(strchr(text, '\0'), "%g>%s ", at_s, name);
}

START_TEST(spans_become_nested_regions)
{
    json_t *run = parse("{'spans':[{'phase':'I/O','start_s':0,'end_s':9},"
                        "{'node':'n','phase':'a/b','start_s':1,'end_s':2},"
                        "{'node':'n','phase':'a/bc','start_s':2,'end_s':3},"
                        "{'node':'n','phase':'a','start_s':3,'end_s':4},"
                        "{'node':'n','phase':'a','start_s':5,'end_s':6}]}");
    char text[256] = "";

    walk_regions(run, NULL, &(struct region_walk){note_enter, note_leave, text});
    walk_regions(run, "n", &(struct region_walk){note_enter, note_leave, text});
    ck_assert_str_eq(text, "0<I/O 9>I/O 1<a 1<b 2>b 2<bc 3>bc 4>a 5<a 6>a ");
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, flops_are_known_only_if_most_of_the_work_was_seen, 0,
                        COUNT_OF(work_cases));
    tcase_add_test(tests, work_that_went_unseen_counts_against_what_is_seen_later);
    tcase_add_test(tests, phases_are_named_by_their_signals);
    tcase_add_test(tests, the_kernels_io_pressure_is_read);
    tcase_add_test(tests, the_pipe_survives_garbage_and_keeps_to_its_time);
    tcase_add_test(tests, a_job_that_holds_its_pipes_lock_does_not_hold_the_collector);
    tcase_add_test(tests, many_held_pipes_share_one_allowance_for_waiting);
    tcase_add_test(tests, claims_of_dropped_marks_cannot_overflow_a_record);
    tcase_add_test(tests, work_during_a_gap_does_not_raise_a_phases_cei);
    tcase_add_test(tests, compare_splits_the_difference_by_component_and_phase);
    tcase_add_loop_test(tests, noise_is_called_a_difference_one_time_in_twenty, 0, 3);
    tcase_add_test(tests, spans_become_nested_regions);
}
