/* Logs as people save them, and what is made of their rows. */
#include "tests/unit/support.h"

#include "accounting/formats/series/trace_log.h"
#include "accounting/reports/selection.h"

#include <iconv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_DEVICES = 2 };

static struct trace_options options;
static struct recording_summary devices[MOST_DEVICES];
static int device_count;
static struct errmsg err;

static int read_log(const char *text)
{
    struct trace_log *log = trace_log_open(write_file("log.csv", "%s", text), &options, &err);
    struct recording *recordings[MOST_DEVICES] = {0};
    struct trace_row row;
    int got = -1;

    device_count = 0;
    while (log && (got = trace_log_next(log, &row, &err)) > 0) {
        ck_assert_int_lt(row.device, MOST_DEVICES);
        if (row.device == device_count)
            recordings[device_count++] = recording_create(NULL);
        recording_add(recordings[row.device], &row.values);
    }
    for (int i = 0; i < device_count; i++) {
        devices[i] = recording_finish(recordings[i]);
        recording_destroy(recordings[i]);
    }
    trace_log_close(log);
    return got;
}

#define SMI "timestamp, name, power.draw [W]\n"
#define SMI_ROW(second, watts) "2024/03/05 10:00:0" second ".250, NVIDIA H100, " watts "\n"
#define PLAIN "time_s,power_w\n0,1000.5\n1,1200.5\n2,1400.5\n"

/* Each holds 2401 J in 2 s. */
static const char *const same_logs[] = {
    PLAIN,
    "time_s,energy_j\n5,10\n6,1110.5\n7,2411",
    "time_s,power_w\r\n0,1000.5\r\n1,1200.5\r\n2,1400.5\r\n",
    "time_s,power_w\r0,1000.5\r1,1200.5\r2,1400.5\r",
    "\xef\xbb\xbf" PLAIN,
    "Power and time of run 7\n\nexported,2024\n" PLAIN "\n,,\nTotal,3601.5\n",
    "$ nvidia-smi --query-gpu=timestamp,name,power.draw,index --format=csv\n" PLAIN,
    "# nvidia-smi --query-gpu=timestamp,name,power.draw,index --format=csv\n" PLAIN,
    "sep=;\ntime_s;power_w\n0,000;1.000,5\n1,000;1.200,5\n2,000;1.400,5\n",
    "time_s;power_w\n0;1\xc2\xa0"
    "000,500\n1;1200,500\n2;1400,500\n",
    "\"Power (kW)\"\t\"Time (ms)\"\n1.0005\t0\n1.2005\t1000\n1.4005\t2e3\n",
    "time,power\nms,mW\n0,1000500\n1000,1200500\n2000,1400500\n",
    "time_s   power_w\n 0  1000.5\n 1  1200.5\n 2  1400.5\n",
    "time_s,power_w\n0,\"1,000.5\"\n# paused\n1,\"1,200.5\"\npower_w,time_s\n1400.5,2\n",
    "time_s,power_w\n0,1000.5\n0,1000.5\n1,1200.5\n2,1400.5\n",
    "time_s,power_w\n0,1000.5\n1,1401.5\n2,998.5",
    "time_s,power_w,note\n0,1000.5\n1,1200.5\n2,1400.5",
    "time_s,power [MW]\n0,0.0010005\n2,0.0014005\n",
    "time_s,power_mW\n0,1000500\n2,1400500\n",
    "time_s,power\ns,MW\n0,0.0010005\n2,0.0014005\n",
    "time_s,power_mw\n0,0.0010005 MW\n2,1400500 mW\n",
    "TIME_MS,POWER_KW\n0,1.0005\n2000,1.4005\n",
    "time_s,energy [MJ]\n0,1\n1,1.0012\n2,1.002401\n",
    "time_s,power [\xc2\xb5W]\n0,1000500000\n2,1400500000\n",
    "time_s,note,power_w\n0,\"two\r\n\r\n1,lines\",1000.5\n1,5\" disk,1200.5\n2,,1400.5\n",
    "\"Time\n(s)\";\"Power\n(kW)\"\n0;1,0005\n2;1,4005\n",
    "time_s,power_w,note\n0,1000.5,caf\xe9\n# a,\"b\n2,1400.5,\xff\n",
    PLAIN "3",
    SMI SMI_ROW("0", "1000.50 W") SMI_ROW("1", "1200.50 W") SMI_ROW("2", "1400.50 W"),
    SMI SMI_ROW("0", "1000.50") SMI_ROW("1", "[N/A]") SMI SMI_ROW("2", "1400.50"),
    SMI SMI_ROW("0", "1000.50") "2024/03/05 10:0" SMI SMI_ROW("2", "1400.50") "2024/03/05 1",
    SMI SMI_ROW("0",
                "1000.50") "Unable to determine the device handle for GPU0000:01:00.0: Unknown "
                           "Error\n" SMI_ROW("2", "1400.50"),
    "timestamp, power.draw [W], utilization.gpu [%]\n10:00:00, 1000.5 W, 0 %\n"
    "10:00:02, 1400.5 W, 100 %\n",
    "timestamp, power.draw [W], power.draw.instant [W]\n10:00:00, [N/A], 1000.5 W\n"
    "10:00:02, [N/A], 1400.5 W\n",
    "timestamp,power_w\n2024-10-27T02:59:59+02:00,1000.5\n2024-10-27T02:00:01+01:00,1400.5\n",
    "timestamp,power_w\n2023-12-31T23:59:59.5Z,1000.5\n2024-01-01T00:00:01.500000000Z,1400.5\n",
    "timestamp,power_w\n01/02/2024 23:59:59,1000.5\n02/02/2024 00:00:01,1400.5\n",
    "timestamp,power_w\n1/2/2024 11:59:59 PM,1000.5\n1/3/2024 12:00:01 AM,1400.5\n",
    "date;time;power_w\n29.02.2024;23:59:59,5;1000,5\n01.03.2024;00:00:01,5;1400,5\n",
    "time,power_w\n23:59:59,1000.5\n00:00:01,1400.5\n",
    "timestamp,power_w\n1700000000000,1000.5\n1700000002000,1400.5\n",
    "time_s,power_w\n2,1400.5\n1,1200.5\n0,1000.5\n",
    "Time (CET/CEST),power_w\n2024-10-27 02:59:59,1000.5\n2024-10-27 02:00:01,1400.5\n",
    "time,power_w\nTue Mar 11 09:00:00 CET 2025,1000.5\nTue Mar 11 09:00:02 CET 2025,1400.5\n",
    "Start (UTC),time_s,power_w\n10:00,0,1000.5\n10:00,2,1400.5\n",
    "time power_w\n2025-03-11 09:00:00 1000.5\n2025-03-11 09:00:02 1400.5\n",
    "#Date Time gpu pwr sm\n#YYYYMMDD HH:MM:SS Idx W %\n 20251231 23:59:59 0 1000.5 -\n"
    " 20260101 00:00:01 0 1400.5 9\n",
    "# Time gpu pwr\n# HH:MM:SS Idx W\n 10:00:00 0 1000.5\n# Time gpu pwr\n 10:00:02 0 1400.5\n",
    "timestamp,gpu,xcp,power_usage\n1750000000,0,0,1000.5\n1750000000,0,1,N/A\n"
    "1750000002,0,0,1400.5\n1750000002,0,1,N/A\n",
    "timestamp,gpu,socket_power,total_energy_consumption\n1750000000,0,9,50\n1750000002,0,9,2451\n",
    "TIMESTAMP  GPU  POWER  GFX%\n1750000000  0  1000.5 W  9 %\n1750000002  0  1400.5 W  9 %\n",
    "time,device,Average Graphics Package Power (W),Current Socket Graphics Package Power (W)\n"
    "0,card0,N/A (Secondary die),1000.5\n2,card0,N/A (Secondary die),1400.5\n",
    "turbostat version "
    "2025\nTime_Of_Day_Seconds\tPackage\tCPU\tPkgWatt\n1750000000.2\t-\t-\t1000.5\n"
    "1750000000.1\t0\t0\t500\n1750000002.2\t-\t-\t1400.5\n1750000002.1\t0\t0\t700\n",
    "time_s,power.draw [W],power.limit [W]\n0,1000.5,700\n1,1401.5,700\n2,1400.5,701\n",
};

START_TEST(any_form_gives_the_same_energy)
{
    ck_assert_msg(read_log(same_logs[_i]) == 0, "%s", err.text);
    ck_assert_int_eq(device_count, 1);
    ck_assert_double_eq_tol(devices[0].duration_s, 2, 1e-6);
    ck_assert_double_eq_tol(devices[0].energy_j, 2401, 1e-3);
    ck_assert_double_eq(devices[0].coverage_pct, 100);
}

#define TWO_UNNAMED \
    SMI SMI_ROW("0", "100") SMI_ROW("0", "300") SMI_ROW("1", "100") SMI_ROW("1", "300")

static const struct {
    const char *log;
    const char *message;
} bad_logs[] = {
    {"", "log.csv: there are no rows"},
    {SMI, "no rows below the header"},
    {"0,100\n1,100\n", "line 1: \"0,100\" is not a header"},
    {"timestamp, name\n", "line 1: the header has no column for power or energy"},
    {"name,power_w\na,1\n", "line 1: the header has no column for time"},
    {"GPU, power\ntime_s,power_w\n0,1,2\n", "line 3: the row has 3 cells"},
    {"time_s,power_w,Power [W]\n", "line 1: columns 2 and 3"},
    {PLAIN "3,1400,5\n", "line 5: the row has 3 cells, but the header has 2"},
    {PLAIN "3,high\n", "line 5: \"high\" in column 2 is not a number"},
    {PLAIN "3,1400 MHz\n", "line 5: \"1400 MHz\" in column 2 ends in \"MHz\""},
    {PLAIN "1.5,100\n", "line 5: the time is 0.5 s before that of line 4"},
    {PLAIN "1e300,100\n", "line 5: the time \"1e300\" is too large"},
    {"time_s;power_w\n0;1.200\n1;1.300\n", "line 2: in \"1.200\" the '.' may mark"},
    {"time_s;power_w\n0;1,200\n0.5;1,300\n", "line 2: in \"1,200\" the ',' may mark"},
    {"timestamp,power_w\n45356.41,100\n", "line 2: \"45356.41\" may be seconds or a spreadsheet"},
    {"timestamp,power_w\n01/02/2024 10:00,9\n03/05/2024 10:00,9\n", "line 3: in \"03/05/2024"},
    {"timestamp,power_w\n2024-02-30 10:00:00,9\n", "line 2: \"2024-02-30 10:00:00\" is not a time"},
    {"timestamp,power_w\n2024-02-03T10:00Z,9\n2024-02-03T11:00,9\n", "lacks a time zone"},
    {TWO_UNNAMED, "line 3: the rows come 2 at a time"},
    {"time_s,device,index,power_w\n0,H100,0,90\n0,H100,1,80\n1,H100,0,90\n", "come 2 at a time"},
    {"time_s,power [hp]\n0,1\n", "line 2: the unit of column 2 is not understood"},
    {"time,power\ns,hp\n0,1\n", "line 3: the unit of column 2 is not understood"},
    {"time_s\tPkgWatt\tRAMWatt\n0\t9\t1\n",
     "\"PkgWatt\" and \"RAMWatt\", fit equally; choose one with --power"},
    {"# gpu pwr\n# Idx W\n 0 90\n", "with --interval"},
    {"time_s,power_w\n2,1\n1,1\n3,1\n", "line 4: the log began with its newest row"},
    {"PK\3\4", "is not a header"},
    {"time_s,power_mw\n0,1\n", "line 2: the unit of column 2 may be milli or mega"},
    {"TIME_S,POWER_MW\n0,1\n", "line 2: the unit of column 2 may be milli or mega"},
    {"Time S,Power M W\n0,1\n", "line 2: the unit of column 2 may be milli or mega"},
    {"time_s,energy\ns,mwh\n0,1\n", "line 3: the unit of column 2 may be milli or mega"},
    {"time_s,energy\n0,1 Mj\n", "line 2: the unit of column 2 may be milli or mega"},
    {"time_s,power [\xb5W]\n0,1\n", "line 2: the unit of column 2 is not in UTF-8"},
    {"time_s,power_w,note\n0,1,\"open\n1,1,\n2,1,", "the quote on line 2 is never closed"},
    {"\xff\xfe\x01\xd8\x41\x41", "not the UTF-16LE that its byte-order mark names"},
};

START_TEST(what_is_ambiguous_names_line_and_cause)
{
    ck_assert_int_eq(read_log(bad_logs[_i].log), -1);
    assert_contains(err.text, bad_logs[_i].message);
}

START_TEST(options_settle_what_is_ambiguous)
{
    options = (struct trace_options){.turns = 2};
    ck_assert_int_eq(read_log(TWO_UNNAMED), 0);
    ck_assert(device_count == 2 && devices[0].energy_j == 100 && devices[1].energy_j == 300);

    options = (struct trace_options){.decimal_mark = ',', .columns = "time_s,power.draw"};
    ck_assert_int_eq(read_log("0;1.200\n1;1.300\n"), 0);
    ck_assert_double_eq(devices[0].energy_j, 1250);

    options = (struct trace_options){.power = "power.draw.instant"};
    ck_assert_int_eq(read_log("t,power.draw [W],power.draw.instant [W]\n0,5,70\n1,5,70\n"), 0);
    ck_assert_double_eq(devices[0].energy_j, 70);
}

START_TEST(a_log_in_local_time_goes_on_over_a_change_of_the_clocks)
{
    static const char *const logs[] = {
        "timestamp,power\n2025/03/30 01:59:59,100\n2025/03/30 03:00:00,100\n"
        "2025/03/30 03:00:01,100\n",
        "timestamp,power\n2025/10/26 02:59:59,100\n2025/10/26 02:00:00,100\n"
        "2025/10/26 02:00:01,100\n",
        /* This one is in UTC, and has no jump. */
        "timestamp,power\n2025/03/30 01:59:59,100\n2025/03/30 02:00:00,100\n"
        "2025/03/30 02:00:01,100\n",
    };

    options = (struct trace_options){0};
    use_time_zone("Europe/Berlin");
    ck_assert_msg(read_log(logs[_i]) == 0, "%s", err.text);
    ck_assert_double_eq(devices[0].energy_j, 200);
    ck_assert_double_eq(devices[0].coverage_pct, 100);
}

START_TEST(options_supply_what_a_vendor_leaves_out)
{
    options = (struct trace_options){.interval = 2 * SECOND};
    ck_assert_int_eq(read_log("# gpu pwr\n# Idx W\n 0 90\n 1 30\n 0 90\n 1 30\n"), 0);
    ck_assert(device_count == 2 && devices[0].energy_j == 180 && devices[1].energy_j == 60);

    options = (struct trace_options){.decimal_mark = ','};
    ck_assert_int_eq(read_log("time,index,power\n10:00:00,0,30,5\n10:00:02,0,31\n"), 0);
    ck_assert_double_eq(devices[0].energy_j, 61.5);
    ck_assert_int_eq(read_log("time,power,temperature\n10:00:00,30,5,60\n"), -1);

    options = (struct trace_options){.power = "Pkg_J"};
    ck_assert_int_eq(read_log("time_s\tPkg_J\n0\t500\n5\t500\n"), -1);
    assert_contains(err.text, "is not understood");
}

START_TEST(a_chosen_power_column_keeps_its_unit)
{
    static const char *const titles[] = {"gpu",        "gpu_mW", "board",      "Board (kW)",
                                         "board [kW]", "flow",   "power draw", "watts"};

    options.power = titles[_i];
    ck_assert_msg(read_log("t,gpu_mW,Board (kW),flow,power.draw,watts\n"
                           "0,70000,0.07,70,70,70\n1,70000,0.07,70,70,70\n") == 0,
                  "%s", err.text);
    ck_assert_double_eq_tol(devices[0].energy_j, 70, 1e-6);
}

START_TEST(a_chosen_power_column_must_exist)
{
    options.power = "power.draw.instant";
    ck_assert_int_eq(read_log(PLAIN), -1);
    assert_contains(err.text, "--power");
}

START_TEST(a_device_without_readings_is_unknown)
{
    ck_assert_int_eq(read_log(_i ? "time_s,index,power_w\n0,0,90\n0,1,0\n1,0,90\n1,1,0\n"
                                 : "time_s,device,power_w\n0,a,90\n1,a,90\n0,b,N/A\n1,b,N/A\n"),
                     0);
    ck_assert_double_eq(devices[0].energy_j, 90);
    ck_assert(isnan(devices[1].energy_j) && isnan(devices[1].mean_w) && isnan(devices[1].peak_w));
    ck_assert_double_eq(devices[1].coverage_pct, 0);
}

/* Each face is two units of UTF-16, and the file is longer than a block of the reader's. */
START_TEST(a_byte_order_mark_gives_the_encoding)
{
    static const char *const encodings[] = {"UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"};
    static char text[40000] = "\xef\xbb\xbftime_s,power_w,device\r\n";
    static char saved[4 * sizeof text];
    const char *path = write_file("log.csv", "%s", "");
    iconv_t encoder = iconv_open(encodings[_i], "UTF-8");
    struct trace_row row;
    int rows = 0;

    for (int i = 0; i < 1000; i++)
        sprintf(text + strlen(text), "%d,5,g\xf0\x9f\x98\x80\xf0\x9f\x98\x80\r\n", i);

    char *in = text;
    char *out = saved;
    size_t left = strlen(text);
    FILE *file = fopen(path, "we");

    ck_assert_uint_eq(iconv(encoder, &in, &left, &out, &(size_t){sizeof saved}), 0);
    iconv_close(encoder);
    fwrite(saved, 1, (size_t)(out - saved), file);
    fclose(file);

    struct trace_log *log = trace_log_open(path, &options, &err);

    ck_assert_msg(log, "%s", err.text);
    for (; trace_log_next(log, &row, &err) > 0; rows++)
        ck_assert_str_eq(row.name, "g\xf0\x9f\x98\x80\xf0\x9f\x98\x80");
    ck_assert_int_eq(rows, 1000);
    trace_log_close(log);
}

/* One row a second for 100 s. `row` returns false to leave one out. */
static struct recording_summary record(bool (*row)(int second, struct recorded *values))
{
    struct recording *recording = recording_create(NULL);

    for (int second = 0; second <= 100; second++) {
        struct recorded values = {second * SECOND, NAN, NAN, NAN};

        if (row(second, &values))
            recording_add(recording, &values);
    }

    struct recording_summary summary = recording_finish(recording);

    recording_destroy(recording);
    return summary;
}

static bool power_with_outages(int second, struct recorded *values)
{
    values->watts = second > 70 && second < 80 ? NAN : 200;
    values->gflops = 1000;
    return second <= 1 || second >= 21;
}

static bool counter_with_outage(int second, struct recorded *values)
{
    values->joules = 200.0 * second;
    return second <= 30 || second >= 60;
}

static bool changing_pace(int second, struct recorded *values)
{
    values->watts = 200;
    return second < 30 || second % 10 == 0;
}

static bool counter_that_dies(int second, struct recorded *values)
{
    values->joules = 200.0 * MIN(second, 40);
    return true;
}

static bool power_takes_over(int second, struct recorded *values)
{
    values->watts = 200;
    return counter_that_dies(second, values);
}

/* The second one is in the last row. */
static bool counter_with_resets(int second, struct recorded *values)
{
    values->joules = second == 20 ? 4e9 : 200.0 * (second % 50) + (second < 50 ? 1e6 : 0);
    return true;
}

static bool power_with_garbage(int second, struct recorded *values)
{
    values->watts = second == 50 ? 65535 : second == 60 ? -1 : 200;
    return true;
}

static const struct {
    bool (*row)(int second, struct recorded *values);
    double counted_s;
    double integrated_s;
} steady_logs[] = {
    {power_with_outages, 0, 70},  {counter_with_outage, 100, 0}, {changing_pace, 0, 100},
    {counter_that_dies, 40, 0},   {power_takes_over, 40, 60},    {counter_with_resets, 98, 0},
    {power_with_garbage, 0, 100},
};

START_TEST(only_covered_time_has_energy)
{
    struct recording_summary summary = record(steady_logs[_i].row);
    double covered_s = steady_logs[_i].counted_s + steady_logs[_i].integrated_s;

    ck_assert_double_eq_tol(summary.counted_s, steady_logs[_i].counted_s, 1e-6);
    ck_assert_double_eq_tol(summary.coverage_pct, covered_s, 1e-6);
    ck_assert_double_eq_tol(summary.energy_j, 200 * covered_s, 1e-3);
    ck_assert_double_eq_tol(summary.peak_w, 200, 1e-6);
}

static bool whole_cluster(int second, struct recorded *values)
{
    values->watts = second < 50 ? 0 : 2e6;
    return true;
}

START_TEST(any_size_of_device_is_believed)
{
    struct recording_summary summary = record(whole_cluster);

    ck_assert_double_eq_tol(summary.energy_j, 2e6 * 50.5, 1);
    ck_assert_double_eq(summary.coverage_pct, 100);
}

static bool work_in_part(int second, struct recorded *values)
{
    values->watts = second <= 50 ? 200 : 900;
    values->gflops = second <= 50 ? 1000 : NAN;
    return true;
}

START_TEST(cei_rests_on_the_time_that_has_both_figures)
{
    ck_assert_double_eq_tol(record(work_in_part).gflop_per_j, 5, 1e-6);
    ck_assert_double_eq_tol(record(power_with_outages).gflop_per_j, 5, 1e-6);
    ck_assert(isnan(record(changing_pace).gflop_per_j));
}

/* No damage may crash the reader, make it fail without naming the file, or give absurd figures. */
START_TEST(damaged_logs_are_read_or_refused)
{
    static const char bytes[] = "0123456789.,;:-+e\"\n\r\t /#[TZ\xff\xc2";

    random_seed(1);
    for (int round = 0; round < 1500; round++) {
        char *text = xstrdup(same_logs[round % (int)COUNT_OF(same_logs)]);
        int64_t last = (int64_t)strlen(text) - 1;

        for (int i = 0; i < 2; i++)
            text[random_between(0, last)] = bytes[random_between(0, sizeof bytes - 2)];
        options.turns = 2;
        if (read_log(text) < 0)
            assert_contains(err.text, "log.csv");
        else
            ck_assert(!(devices[0].energy_j <= 0) && devices[0].coverage_pct <= 100);
        free(text);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, any_form_gives_the_same_energy, 0, COUNT_OF(same_logs));
    tcase_add_loop_test(tests, what_is_ambiguous_names_line_and_cause, 0, COUNT_OF(bad_logs));
    tcase_add_loop_test(tests, a_byte_order_mark_gives_the_encoding, 0, 4);
    tcase_add_loop_test(tests, a_log_in_local_time_goes_on_over_a_change_of_the_clocks, 0, 3);
    tcase_add_test(tests, options_supply_what_a_vendor_leaves_out);
    tcase_add_test(tests, options_settle_what_is_ambiguous);
    tcase_add_loop_test(tests, a_chosen_power_column_keeps_its_unit, 0, 8);
    tcase_add_test(tests, a_chosen_power_column_must_exist);
    tcase_add_loop_test(tests, a_device_without_readings_is_unknown, 0, 2);
    tcase_add_loop_test(tests, only_covered_time_has_energy, 0, COUNT_OF(steady_logs));
    tcase_add_test(tests, any_size_of_device_is_believed);
    tcase_add_test(tests, cei_rests_on_the_time_that_has_both_figures);
    tcase_add_test(tests, damaged_logs_are_read_or_refused);
}
