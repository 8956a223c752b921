/* sacct's output in each of its layouts and time formats, and as people then save it. */
#include "tests/unit/support.h"

#include "accounting/formats/sacct_file.h"
#include "accounting/reports/selection.h"

#define SPAN "2025-06-01T10:00:00|2025-06-01T11:00:00"
#define WIDE_SPAN "2025-06-01T10:00:00 2025-06-01T11:00:00"
#define NAME_LAST "JobID|User|Account|Start|End|NNodes|ConsumedEnergyRaw|JobName\n"
#define TWO_TEXTS "JobID|JobName|Account|User|SubmitLine|Start|End|NNodes|ConsumedEnergyRaw\n"
#define TITLES \
    "JobID           JobName    UID      User    Account               Start                 End " \
    "  NNodes ConsumedEnergy\n"
#define FIXED \
    TITLES "------------ ---------- ------ --------- ---------- ------------------- " \
           "------------------- -------- --------------\n"

static struct errmsg err;

/* Each job as "id user account joules steps name", or as why it is left out; or else the error. */
static const char *read_text(const char *text, enum sacct_date_order order, int64_t *start_s)
{
    static char shown[1024];

    use_time_zone("Europe/Berlin");

    struct sacct_file *file = sacct_file_open(write_file("sacct", "%s", text), 0, &err);
    int got = file ? 1 : -1;
    json_t *job;

    shown[0] = '\0';
    if (file)
        sacct_file_set_order(file, order);
    while (got > 0 && (got = sacct_file_next(file, &job, &err)) > 0) {
        *start_s = shown[0] ? *start_s : jget_int(job, "start_s");
        if (jhas(job, "left_out"))
            format_append(shown, sizeof shown, "line %.0f: %s;", jget_number(job, "line"),
                          jget_text(job, "left_out"));
        else
            format_append(
                shown, sizeof shown, "%.0f %s %s %.0f %zu %s;", jget_number(job, "job_id"),
                jget_text(job, "user_name"), jhas(job, "account") ? jget_text(job, "account") : "-",
                jget_number(job, "energy_j"), json_array_size(json_object_get(job, "steps")),
                jhas(job, "name") ? jget_text(job, "name") : "-");
        json_decref(job);
    }
    sacct_file_close(file);
    return got < 0 ? err.text : shown;
}

static const char *const readable[][2] = {
    {"```\n" NAME_LAST "||||||J|\n7|ann|chem|" SPAN "|1|50|x\nTotal|||||1|50|\n```\n",
     "7 ann chem 50 0 x;"},
    {TWO_TEXTS "7|x|chem|ann|sbatch --wrap cat a | sort | uniq|" SPAN "|1|50\n",
     "7 ann chem 50 0 x;"},
    {TWO_TEXTS "7|x|chem|ann|sbatch --wrap a\nb\n\n#c|" SPAN "|1|50\n", "7 ann chem 50 0 x;"},
    {TWO_TEXTS "7|a | b|chem|ann|sbatch -J a | b j.sh|" SPAN "|1|50\n", "7 ann chem 50 0 a | b;"},
    {NAME_LAST "7|ann|chem|" SPAN "|1|50|a\n8 b\n7.0||chem|" SPAN "|1|50|c\nd\n",
     "7 ann chem 50 1 a?8 b;"},
    {"JobID|JobName|Comment|User|Start|End|NNodes|ConsumedEnergyRaw\n7|a|b|c|ann|" SPAN "|1|50\n",
     "7 ann - 50 0 -;"},
    {"JobIDSEPUserSEPStartSEPEndSEPNNodesSEPConsumedEnergyRawSEP\n7SEPannSEP1748764800SEP1748768400"
     "SEP1SEP50SEP\n",
     "7 ann - 50 0 -;"},
    {"JobID,User,AllocTRES,NodeList,Start,End,NNodes,ConsumedEnergyRaw,JobName\n7,ann,cpu=2,node=2,"
     "n[1,3],1748764800,1748768400,2,50,5,x\n",
     "7 ann - 50 0 5,x;"},
    {"JobID;JobName;User;Start;End;NNodes;ConsumedEnergy\n7;\"a;\"\"b\"\"\nc\";ann;01.06.2025 "
     "10:00;01.06.2025 11:00;1;1,5K\n;;;;;;\n",
     "7 ann - 1500 0 a;\"b\" c;"},
    {"$ sacct -P -o JobID,JobIDRaw,User,Start,End,NNodes,ConsumedEnergyRaw,JobName\n" NAME_LAST
     "7|ann|c++|" SPAN "|1|50|x\n\n" NAME_LAST "8|bob||" SPAN "|1|60|y\n"
     "User|JobID|NNodes|Start|End|ConsumedEnergyRaw\ncy|9|1|" SPAN "|70\n",
     "7 ann c++ 50 0 x;8 bob - 60 0 y;9 cy - 70 0 -;"},
    {FIXED
     "7                   a b 1234567       ann            " WIDE_SPAN "        1          1.08M\n"
     "7.batch           batch                        chem " WIDE_SPAN "        1          1.08M\n",
     "7 ann - 1080000 1 a b;"},
    {TITLES "7                   a b    500       ann            " WIDE_SPAN
            "        1             50\n",
     "7 ann - 50 0 a b;"},
    {FIXED "7                  a\xc2\xa0"
           "b    500       ann       chem " WIDE_SPAN "        1             50\n",
     "7 ann chem 50 0 a b;"},
    {FIXED
     "12345678_10  long-name+    500       ann       chem " WIDE_SPAN "        1             50\n"
     "12345678_10+      batch                        chem " WIDE_SPAN "        1             50\n",
     "12345678 ann chem 50 0 long-name+;"},
    {"JobID  User  Account  Start       End         NNodes  ConsumedEnergyRaw\n7      ann          "
     "  1748764800  1748768400  1       50\n",
     "7 ann - 50 0 -;"},
};

START_TEST(each_layout_is_read)
{
    ck_assert_str_eq(read_text(readable[_i][0], 0, &(int64_t){0}), readable[_i][1]);
}
END_TEST

static const char *const doubtful[][2] = {
    {TWO_TEXTS "7|x|ml|bob|chem|ann|sbatch|" SPAN "|1|50\n",
     "line 2: the row can be read in two ways that differ in User"},
    {TWO_TEXTS "7|x|ml|bob|s|" SPAN "|1|5\ny|chem|ann|s|" SPAN "|1|50\n",
     "line 2: the row, which ends on line 3, can be read in two ways"},
    {TWO_TEXTS "7|x|ml|bob|s|" SPAN "|1|5\n#|chem|ann|s|" SPAN "|1|50\n",
     "line 2: the row can be read in two ways"},
    {TWO_TEXTS "7|x\n8|y|chem|ann|s|" SPAN "|1|50\n",
     "line 2: the row, which ends on line 3, can be read in two ways that differ in JobID"},
    {FIXED "7                     x    500 annabell+       chem " WIDE_SPAN
           "        1             50\n",
     "line 3: sacct has cut its User to \"annabell+\""},
    {FIXED "7                     x    500       ann chemistry+ " WIDE_SPAN
           "        1             50\n",
     "line 3: sacct has cut its Account to \"chemistry+\""},
    {FIXED "12345678_10+          x    500       ann       chem " WIDE_SPAN
           "        1             50\n",
     "line 3: sacct has cut its JobID"},
    {NAME_LAST "7|ann|chem|" SPAN "|1|50|x\n8|bob|chem|" SPAN "|one|50|y\n",
     "line 3: \"one\" is not a number"},
    {TWO_TEXTS "7|x|ml|bob|s|" SPAN "|one|5\n8|y|chem|ann|s|" SPAN "|1|50\n",
     "line 2: \"one\" is not a number"},
    {NAME_LAST
     "7|ann|chem|" SPAN
     "|1|50|x\nJobID|Account|User|Start|End|NNodes|ConsumedEnergyRaw|JobName\n8|bob|chem|" SPAN
     "|1|50|y\n",
     "line 4: the row fits both the first header and the one on line 3"},
};

START_TEST(what_is_not_certain_is_named_by_its_line)
{
    assert_contains(read_text(doubtful[_i][0], 0, &(int64_t){0}), doubtful[_i][1]);
}
END_TEST

static const char *read_times(const char *first, const char *second, enum sacct_date_order order,
                              int64_t *start_s)
{
    char text[512];

    format_into(text, sizeof text, NAME_LAST "7|ann||%s|%s|1|50|x\n8|ann||%s|%s|1|50|x\n", first,
                first, second, second);
    return read_text(text, order, start_s);
}

/* 10:20 on 1 June 2025 in Berlin, and a time that may be needed to settle it. */
static const char *const times[][2] = {
    {"2025-06-01-10:20:00"},
    {"2025-06-01_10-20-00"},
    {"20250601102000"},
    {"20250601T102000"},
    {"20250601-1020"},
    {"2025-06-01T08:20:00Z"},
    {"2025-06-01T13:50:00+0530"},
    {"2025-06-01 10:20:00 CEST"},
    {"Sun Jun  1 10:20:00 2025"},
    {"Sun Jun  1 08:20:00 UTC 2025"},
    {"Sun 01 Jun 2025 10:20:00 AM CEST"},
    {"1 Jun 2025 10:20"},
    {"01.06.2025 10:20"},
    {"1748766000"},
    {"45809.4305555556"},
    {"01/06/2025 10:20", "13/06/2025 10:20"},
    {"06/01/25-10:20:00", "06/13/25-10:20:00"},
};

START_TEST(each_time_format_is_read)
{
    int64_t start_s = 0;

    ck_assert_str_eq(read_times(times[_i][0], times[_i][times[_i][1] != NULL], 0, &start_s),
                     "7 ann - 50 0 x;8 ann - 50 0 x;");
    ck_assert_int_eq(start_s, 1748766000);
}
END_TEST

START_TEST(a_time_is_never_guessed)
{
    int64_t start_s = 0;

    assert_contains(read_times("01/06/2025 10:20", "02/06/2025 10:20", 0, &start_s),
                    "--dates=day-first");
    assert_contains(read_times("13/06/2025 10:20", "06/14/2025 10:20", 0, &start_s),
                    "line 3: \"06/14/2025 10:20\" does not have the day first");
    assert_contains(read_times("1 Jun 10:20", "Ystday 10:20", 0, &start_s), "SLURM_TIME_FORMAT=%s");
    assert_contains(read_times("2025-06-01", "2025-06-01", 0, &start_s), "a time of day");
    assert_contains(read_times("2025-06-01 10:20 CST", "None", 0, &start_s), "--zone");
    read_times("01/06/2025 10:20", "02/06/2025 10:20", SACCT_DAY_FIRST, &start_s);
    ck_assert_int_eq(start_s, 1748766000);
    read_times("2025-10-26 02:30 CET", "None", 0, &start_s);
    ck_assert_int_eq(start_s, 1761442200);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_layout_is_read, 0, COUNT_OF(readable));
    tcase_add_loop_test(tests, what_is_not_certain_is_named_by_its_line, 0, COUNT_OF(doubtful));
    tcase_add_loop_test(tests, each_time_format_is_read, 0, COUNT_OF(times));
    tcase_add_test(tests, a_time_is_never_guessed);
}
