/* Configuration, lists and text, as people type them. */
#include "tests/unit/support.h"

#include "common/config.h"
#include "common/protocol/rundir.h"
#include "common/slurm/hostlist.h"
#include "common/spawn.h"
#include "common/text.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct config config;
static struct errmsg err;

static int load(const char *text)
{
    return config_load(&config, write_file("sjoule.conf", "%s", text), "n7", &err);
}

static const char *const same_settings[] = {
    "Server=head:7000\nSampleInterval=2s\nEnergyReport=yes\n",
    "SERVER=head:7000\nsampleinterval=2\nenergyReport=ON",
    "Server=head:7000\r\nSampleInterval=2s\r\nEnergyReport=yes\r\n",
    "Server=head:7000\rSampleInterval=2s\rEnergyReport=yes\r",
    "\xef\xbb\xbfServer=head:7000\nSampleInterval=2s\nEnergyReport=yes\n",
    "  Server = head:7000 \n\tSampleInterval\t=\t2000 ms\n\n\nEnergyReport =true\n",
    "# site\nServer=head:7000 # ours\nSampleInterval=2s#x\nEnergyReport=1 # a=b\n",
    "Server=\"head:7000\"\nSampleInterval='2s'\nEnergyReport=\xc2\xa0yes\xc2\xa0\n",
    "Server=old\nServer=head:7000\nSampleInterval=2s\nEnergyReport=yes\n",
};

START_TEST(config_reads_any_spelling)
{
    ck_assert_msg(load(same_settings[_i]) == 0, "%s", err.text);
    ck_assert_str_eq(config.server, "head:7000");
    ck_assert_int_eq(config.sample_interval, 2 * SECOND);
    ck_assert(config.energy_report);
}

static const char *const bad_lines[][2] = {
    {"Sever=head", "unknown key \"Sever\"; did you mean Server?"},
    {"Colour=blue", "unknown key \"Colour\""},
    {"Enabled", "expected Key=Value"},
    {"=yes", "expected Key=Value"},
    {"Enabled=maybe", "Enabled must be yes or no, not \"maybe\""},
    {"Enabled=", "Enabled must be yes or no"},
    {"SampleInterval=1,5s", "SampleInterval must be a time"},
    {"SampleInterval=10ms", "from 1s to 30s"},
    {"SampleInterval=-1", "SampleInterval must be a time"},
    {"RecordRetentionSize=1,5GB", "RecordRetentionSize must be a size"},
    {"RecordRetentionSize=64 apples", "RecordRetentionSize must be a size"},
    {"RecordRetentionSize=500K", "from 1MB to 100GB"},
    {"RecordRetentionSize=64000000", "from 1MB to 100GB"},
    {"Server=head:99999", "HOST:PORT"},
    {"Server=a Enabled=no", "HOST:PORT"},
    {"Server=\"head", "closing quote"},
    {"Partitions=a b", "comma list"},
    {"SpoolDir=spool", "an absolute path"},
    {"Sensors=rapl", "powercap"},
    {"Sensors=none,cray", "or else auto or none"},
    {"GpuOrder=pci,minor", "auto, pci, minor, or a comma list"},
    {"EstimatePower=idle:300,peak:100", "no less at the peak"},
    {"IdlePower=package-0:42,5", "METER:WATTS"},
    {"EstimatePower=max:300", "idle:120,peak:480"},
    {"Enabled=\x1b[2J", "not \"?[2J\""},
};

START_TEST(config_names_file_line_and_cause)
{
    char text[200];

    format_into(text, sizeof text, "# one\r\n\r\n%s\r\nServer=x\r\n", bad_lines[_i][0]);
    ck_assert_int_eq(load(text), -1);
    assert_contains(err.text, "/sjoule.conf:3: ");
    assert_contains(err.text, bad_lines[_i][1]);
}

static const char *const same_sizes[] = {"1536", "1536M",   "1536 mb",
                                         "1.5G", "1.5 GiB", "1572864kB"};

START_TEST(config_reads_sizes)
{
    ck_assert_int_eq(config_set(&config, "RecordRetentionSize", same_sizes[_i], &err), 0);
    ck_assert_int_eq(config.record_retention_size, 1536 << 20);
}

START_TEST(config_refuses_utf16_and_folders)
{
    ck_assert_int_eq(config_load(&config, write_file("c", "\xff\xfeS%c", 0), "n", &err), -1);
    assert_contains(err.text, "UTF-16");
    ck_assert_int_eq(config_load(&config, scratch_path(""), "n", &err), -1);
    assert_contains(err.text, "Is a directory");
}

START_TEST(config_keeps_values_whole)
{
    double watts;

    ck_assert_int_eq(load("SysRoot=/sim/%n/a\\#b\nDatabase=host=db password='a b'\n"
                          "IdlePower=node:180, package-0:42.5 W\n"),
                     0);
    ck_assert_str_eq(config.sys_root, "/sim/n7/a#b");
    ck_assert_str_eq(config.database, "host=db password='a b'");
    ck_assert(config_watts(config.idle_power, "package-0", &watts));
    ck_assert_double_eq(watts, 42.5);
    ck_assert(!config_watts(config.idle_power, "package", &watts));
}

static const struct {
    const char *list;
    const char *host;
    long place;
    long count;
} hosts[] = {
    {"n1", "n1", 0, 1},
    {"n1", "n10", -1, 1},
    {"n[1-3,7],gpu01", "n7", 3, 5},
    {"n[1-3,7],gpu01", "gpu01", 4, 5},
    {"nid[000998-001003]", "nid001000", 2, 6},
    {"n[08-11]", "n9", -1, 4},
    {"n[8-11]", "n10", 2, 4},
    {"r[1-2]n[1-4]-ib", "r2n3-ib", 6, 8},
    {"n1[00-09]", "n105", 5, 10},
    {"n[1-", "n1", -1, 0},
    {"n[3-1]", "n1", -1, 0},
};

START_TEST(hostlists_give_place_and_count)
{
    long count;

    ck_assert_int_eq(hostlist_find(hosts[_i].list, hosts[_i].host, &count), hosts[_i].place);
    ck_assert_int_eq(count, hosts[_i].count);
}

START_TEST(cpu_lists_repeat)
{
    ck_assert_int_eq(repeat_list_at("72(x2),36", 1), 72);
    ck_assert_int_eq(repeat_list_at("72(x2),36", 2), 36);
    ck_assert_int_eq(repeat_list_at("72(x2),36", 3), -1);
}

START_TEST(text_cannot_act_on_a_terminal)
{
    char text[] = "a\x1b[31m\n\xc2\x9b\xff\xed\xa0\x80 caf\xc3\xa9";

    text_make_printable(text);
    ck_assert_str_eq(text, "a?[31m?????? caf\xc3\xa9");
}

START_TEST(events_hold_any_bytes)
{
    static struct hook_event sent;
    static struct hook_event read;

    ck_assert_int_eq(rundir_create(scratch_path("run"), &err), 0);
    hook_event_init(&sent, "job_start", 42, 7);
    hook_event_put(&sent, "comment", "x\nuid=0", 100);
    hook_event_put_int(&sent, "status", -3);
    ck_assert_int_eq(rundir_remember(scratch_path("run"), &sent, &err), 0);
    ck_assert(rundir_recall_job(scratch_path("run"), 42, &read));
    ck_assert_str_eq(hook_event_get(&read, "comment"), "x\nuid=0");
    ck_assert_int_eq(hook_event_int(&read, "status", 0), -3);
    ck_assert_ptr_null(hook_event_get(&read, "uid"));
}

START_TEST(run_dir_must_be_private)
{
    mkdir(scratch_path("run"), 0700);
    chmod(scratch_path("run"), 0777);
    ck_assert_int_eq(rundir_create(scratch_path("run"), &err), -1);
    assert_contains(err.text, "writable by nobody else");
}

START_TEST(a_late_program_is_killed)
{
    const char *const forever[] = {"sleep", "1000", NULL};
    const char *const absent[] = {"/nonexistent", NULL};
    char output[80];

    ck_assert_int_eq(spawn_capture(forever, 10 * MILLISECOND, output, sizeof output, &err), -1);
    assert_contains(err.text, "gave no answer");
    ck_assert_int_eq(spawn_capture(absent, MINUTE, output, sizeof output, &err), -1);
    ck_assert_str_eq(err.text, "cannot find /nonexistent");
}

/* The pipe ends only when every process that holds it has. */
START_TEST(a_late_programs_children_are_killed_with_it)
{
    const char *const argv[] = {"sh", "-c", "sleep 600 & echo; wait", NULL};
    int ends[2];
    char byte;

    ck_assert_int_eq(pipe(ends), 0);

    pid_t pid = spawn(argv, NULL, ends[1], -1);

    close(ends[1]);
    ck_assert_int_eq(read(ends[0], &byte, 1), 1);
    ck_assert_int_eq(spawn_finish(pid, 0), -1);
    ck_assert_int_eq(wait_for_fd(ends[0], POLLIN, mono_us() + MINUTE), 0);
}

START_TEST(a_program_that_writes_to_a_terminal_stays_in_the_foreground_group)
{
    const char *const argv[] = {"sh", "-c", "echo; exec sleep 600", NULL};
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    char byte;

    ck_assert_int_eq(unlockpt(master), 0);

    pid_t pid = spawn(argv, NULL, open(ptsname(master), O_WRONLY | O_NOCTTY), -1);

    ck_assert_int_eq(read(master, &byte, 1), 1);
    ck_assert_int_eq(getpgid(pid), getpgrp());
    spawn_finish(pid, 0);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_program_that_writes_to_a_terminal_stays_in_the_foreground_group);
    tcase_add_test(tests, a_late_programs_children_are_killed_with_it);
    tcase_add_loop_test(tests, config_reads_any_spelling, 0, COUNT_OF(same_settings));
    tcase_add_loop_test(tests, config_names_file_line_and_cause, 0, COUNT_OF(bad_lines));
    tcase_add_loop_test(tests, config_reads_sizes, 0, COUNT_OF(same_sizes));
    tcase_add_test(tests, config_refuses_utf16_and_folders);
    tcase_add_test(tests, config_keeps_values_whole);
    tcase_add_loop_test(tests, hostlists_give_place_and_count, 0, COUNT_OF(hosts));
    tcase_add_test(tests, cpu_lists_repeat);
    tcase_add_test(tests, text_cannot_act_on_a_terminal);
    tcase_add_test(tests, events_hold_any_bytes);
    tcase_add_test(tests, run_dir_must_be_private);
    tcase_add_test(tests, a_late_program_is_killed);
}
