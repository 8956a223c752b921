/* sacct's conventions: times, job ids, figures and the table. */
#include "tests/unit/support.h"

#include "accounting/render/dvfs_text.h"
#include "accounting/render/units.h"
#include "accounting/reports/job_fields.h"
#include "accounting/reports/selection.h"

#include <stdlib.h>

#define NOW 1795082400 /* 2026-11-19T11:00:00 in Berlin */

static struct errmsg err;
static char figure[FIGURE_SIZE];

static const char *const times[][2] = {
    {"2026-07-01", "2026-07-01T00:00:00"},
    {"2026-07-01T14:05", "2026-07-01T14:05:00"},
    {"2026-07-01 14:05:09", "2026-07-01T14:05:09"},
    {"2026-07-01-14:05", "2026-07-01T14:05:00"},
    {"0701", "2026-07-01T00:00:00"},
    {"070125", "2025-07-01T00:00:00"},
    {"0701-14:05", "2026-07-01T14:05:00"},
    {"7/1/25-14:05:09", "2025-07-01T14:05:09"},
    {"12.31", "2026-12-31T00:00:00"},
    {"23:30", "2026-11-19T23:30:00"},
    {"12:10AM", "2026-11-19T00:10:00"},
    {"1:10 pm", "2026-11-19T13:10:00"},
    {"midnight", "2026-11-19T00:00:00"},
    {"teatime", "2026-11-19T16:00:00"},
    {"tomorrow", "2026-11-20T00:00:00"},
    {"now", "2026-11-19T11:00:00"},
    {"now-90", "2026-11-19T10:58:30"},
    {"now-1hour", "2026-11-19T10:00:00"},
    {"NOW+2weeks", "2026-12-03T11:00:00"},
    {"uts1795082401", "2026-11-19T11:00:01"},
    {"2026-02-30", NULL},
    {"13/01", NULL},
    {"24:00", NULL},
    {"now-1month", NULL},
    {"yesterday", NULL},
    {"2026-07-01T14:05Z", NULL},
    {"1795082401", NULL},
    {"", NULL},
};

START_TEST(times_are_read_as_sacct_reads_them)
{
    time_t moment;

    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    ck_assert_int_eq(parse_time(times[_i][0], NOW, &moment, &err), times[_i][1] ? 0 : -1);
    if (times[_i][1])
        ck_assert_str_eq(show_time(figure, moment), times[_i][1]);
}

START_TEST(job_ids_take_every_form)
{
    static const char *const bad[] = {"x", "1.", "1.x", "1_", "1_2_3", "-1", "99999999999", ","};
    json_t *filter = json_object();

    ck_assert_int_eq(select_jobs(filter, "7,8.batch,9_4.01,10+1", &err), 0);
    ck_assert_str_eq(json_dumps(json_object_get(filter, "jobs"), JSON_COMPACT),
                     "[{\"id\":7},{\"id\":8,\"step\":\"batch\"},"
                     "{\"id\":9,\"task\":4,\"step\":\"1\"},{\"id\":10,\"component\":1}]");
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_int_eq(select_jobs(json_object(), bad[i], &err), -1);
}

START_TEST(a_sluid_is_read_as_slurm_reads_it)
{
    static const char *const bad[] = {"s",
                                      "s8FKPZ3N4J5D0",
                                      "s8FKPZ3N4J5D000",
                                      "s8FKPZ3N4J5DU0",
                                      "sGFKPZ3N4J5D00",
                                      "s0000000000000",
                                      "s8FKPZ3N4J5D00_1"};
    json_t *filter = json_object();

    ck_assert_int_eq(select_jobs_or_sluids(filter, "s8fkpz3n4j5Iol.extern,7,sFZZZZZZZZZZZZ", &err),
                     0);
    ck_assert_str_eq(json_dumps(json_object_get(filter, "jobs"), JSON_COMPACT),
                     "[{\"sluid\":\"s8FKPZ3N4J5101\",\"step\":\"extern\"},{\"id\":7},"
                     "{\"sluid\":\"sFZZZZZZZZZZZZ\"}]");
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_int_eq(select_jobs_or_sluids(json_object(), bad[i], &err), -1);
    ck_assert_int_eq(select_jobs(json_object(), "s8FKPZ3N4J5D00", &err), -1);
}

START_TEST(figures_look_as_in_sacct)
{
    ck_assert_str_eq(show_scaled(figure, 999), "999");
    ck_assert_str_eq(show_scaled(figure, 1000), "1K");
    ck_assert_str_eq(show_scaled(figure, 101630), "101.63K");
    ck_assert_str_eq(show_scaled(figure, 999999), "1000.00K");
    ck_assert_str_eq(show_scaled(figure, 4580000), "4.58M");
    ck_assert_str_eq(show_kwh(figure, 4.8 * 3.6e6), "4.80");
    ck_assert_str_eq(show_kwh(figure, 0.03 * 3.6e6), "0.030");
    ck_assert_str_eq(show_kwh(figure, 400), "0.00011");
    ck_assert_str_eq(show_kwh(figure, 3), "0.000001");
    ck_assert_str_eq(show_kwh(figure, 1), "2.8e-07");
    ck_assert_str_eq(show_kwh(figure, 0), "0");
    ck_assert_str_eq(show_energy(figure, 73927.49 * 3.6e6), "73927 kWh");
    ck_assert_str_eq(show_energy_like(figure, 61, 4210), "0.061 kJ");
    ck_assert_str_eq(show_energy_like(figure, 4210, 79200), "0.0012 kWh");
    ck_assert_str_eq(show_rounded(figure, 4444, 2), "4400");
    ck_assert_str_eq(show_rounded(figure, 0.996, 2), "1.0");
    ck_assert_str_eq(show_exact(figure, 1000), "1000");
    ck_assert_str_eq(show_exact(figure, -1.23e-9), "-0.00000000123");
    ck_assert_str_eq(show_elapsed(figure, 86399), "23:59:59");
    ck_assert_str_eq(show_elapsed(figure, 90061), "1-01:01:01");
    ck_assert_str_eq(show_percent(figure, 99.99), "99");
}

static const char *printed(enum table_style style, const char *format)
{
    struct job_rows rows = {0};
    struct columns columns = {0};
    char *text;
    size_t size;
    const struct table table = {open_memstream(&text, &size), style, "|", false};

    ck_assert_int_eq(columns_parse(&columns, format, &err), 0);
    columns_print_header(&columns, &table);
    ck_assert(job_rows_parse(&rows,
                             "(1,2658300,,,,,\"caf\xc3\xa9\x1b[2J-long\",RUNNING,,1,1,,,,,0,1500.4,"
                             "measured,,,).(-3,,,,1,1,,,0,,)",
                             NOW));
    columns_print_row(&columns, &table, &rows.job, &rows.job);
    columns_print_row(&columns, &table, &rows.job, &rows.steps[0]);
    fclose(table.out);
    return text;
}

START_TEST(the_table_is_sacct_s)
{
    ck_assert_str_eq(printed(TABLE_ALIGNED, "jobid,JOBN,consumed%-6,gpuenergy%3"),
                     "JobID           JobName Consum GPU \n"
                     "------------ ---------- ------ --- \n"
                     "2658300      caf\xc3\xa9?[2J-+ 1.50K      \n"
                     "2658300.bat+      batch            \n");
    ck_assert_str_eq(printed(TABLE_PARSABLE, "jobid,consumedenergyr"),
                     "JobID|ConsumedEnergyRaw|\n2658300|1500|\n2658300.batch||\n");
    ck_assert_str_eq(printed(TABLE_PARSABLE2, "kwh,kwhraw"),
                     "kWh|kWhRaw\n0.00042|0.000416777777777778\n|\n");
    ck_assert_str_eq(printed(TABLE_PARSABLE2, "jobid,end"),
                     "JobID|End\n2658300|Unknown\n2658300.batch|Unknown\n");
}

START_TEST(an_unknown_field_gets_the_nearest_spelling)
{
    struct columns columns = {0};

    ck_assert_int_eq(columns_parse(&columns, "jobid,sorce", &err), -1);
    ck_assert_str_eq(err.text, "Invalid field requested: \"sorce\"; did you mean Source?");
    free(columns.items);
}

START_TEST(the_widest_slowdown_limit_has_no_exponent)
{
    json_t *evidence = json_pack("{sb sf}", "applied", true, "keep", _i ? 0.5 : 0.98);

    assert_contains(say_dvfs(&(struct phrase){0}, evidence, 1000, 10),
                    _i ? "a limit of 100%" : "a limit of 2%");
    json_decref(evidence);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, times_are_read_as_sacct_reads_them, 0, COUNT_OF(times));
    tcase_add_test(tests, job_ids_take_every_form);
    tcase_add_test(tests, a_sluid_is_read_as_slurm_reads_it);
    tcase_add_test(tests, figures_look_as_in_sacct);
    tcase_add_test(tests, the_table_is_sacct_s);
    tcase_add_loop_test(tests, the_widest_slowdown_limit_has_no_exponent, 0, 2);
    tcase_add_test(tests, an_unknown_field_gets_the_nearest_spelling);
}
