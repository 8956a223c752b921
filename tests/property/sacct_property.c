/* Jobs with hostile text, printed as sacct prints them, are read back as they were or are named.
 * The layouts follow print_fields.c of Slurm. */
#include "tests/unit/support.h"

#include "accounting/formats/sacct_file.h"
#include "accounting/reports/selection.h"

#include <stdlib.h>
#include <time.h>

enum { SEEDS = 150, JOBS = 12, FIRST_ID = 500, LONGEST = 200 };
enum {
    ID,
    NAME,
    USER,
    ACCOUNT,
    PARTITION,
    STATE,
    START,
    END,
    NODES,
    HOSTS,
    TRES,
    ENERGY,
    COMMENT,
    SUBMIT_LINE,
    CONSTRAINTS,
    FIELDS
};

static const struct {
    const char *title;
    int width;
    const char *key; /* of a text that is stored */
} fields[FIELDS] = {
    {"JobID", -12, "id"},
    {"JobName", 10, "name"},
    {"User", 9, "user_name"},
    {"Account", 10, "account"},
    {"Partition", 10, "partition"},
    {"State", 10, "state"},
    {"Start", 19, NULL},
    {"End", 19, NULL},
    {"NNodes", 8, NULL},
    {"NodeList", 15, "nodelist"},
    {"AllocTRES", 30, NULL},
    {"ConsumedEnergyRaw", 17, NULL},
    {"Comment", 14, "comment"},
    {"SubmitLine", 20, NULL},
    {"Constraints", 19, NULL},
};

static const struct layout {
    const char *delimiter; /* NULL for fixed widths */
    bool at_end;           /* as with -p */
    int least_read_pct;    /* lists of nodes have commas of their own */
} layouts[] = {
    {"|", false, 80},  {"|", true, 80},       {"^|^", false, 80},
    {",", false, 40},  {";", true, 80},       {"\t", false, 80},
    {"::", false, 80}, {"~7f3a~", true, 100}, {NULL, false, 100},
};

struct job {
    char cells[FIELDS][LONGEST];
    time_t start;
    int joules;
};

#define ANY(list) ((list)[random_between(0, COUNT_OF(list) - 1)])

static bool is_free_text(int field)
{
    return field == NAME || field >= COMMENT;
}

static void make_text(char *text, const struct layout *layout)
{
    static const char *const pieces[] = {"\n",
                                         "\"",
                                         " ",
                                         "|",
                                         ",",
                                         "^|",
                                         "bob",
                                         "chem",
                                         "run",
                                         "7",
                                         "900",
                                         "501.batch",
                                         "COMPLETED",
                                         "sbatch --wrap",
                                         "2025-05-06T10:00:00",
                                         "caf\xc3\xa9",
                                         "n[1-2]",
                                         "+"};
    bool guessable = layout->delimiter && layout->delimiter[0] != '~';

    text[0] = '\0';
    for (int64_t left = random_between(0, 6); left > 0; left--)
        format_append(text, LONGEST, "%s",
                      guessable && random_chance(20) ? layout->delimiter : ANY(pieces));
}

static void make_job(struct job *job, int number, const struct layout *layout)
{
    static const char *const users[] = {"ann", "bob", "u_17"};
    static const char *const accounts[] = {"chem", "ml-lab", "old proj", ""};
    static const char *const hosts[] = {"n1", "n[1,3-4]", "a1,b2"};

    job->start = 1746000000 + random_between(0, 9000000);
    job->joules = (int)random_between(100000, 9000000);
    format_into(job->cells[ID], LONGEST, "%d", FIRST_ID + number);
    format_into(job->cells[USER], LONGEST, "%s", ANY(users));
    format_into(job->cells[ACCOUNT], LONGEST, "%s", ANY(accounts));
    format_into(job->cells[PARTITION], LONGEST, "%s", "cpu");
    format_into(job->cells[STATE], LONGEST, "%s", "COMPLETED");
    strftime(job->cells[START], LONGEST, "%FT%T", gmtime(&job->start));
    strftime(job->cells[END], LONGEST, "%FT%T", gmtime(&(time_t){job->start + 3600}));
    format_into(job->cells[NODES], LONGEST, "%s", "2");
    format_into(job->cells[HOSTS], LONGEST, "%s", ANY(hosts));
    format_into(job->cells[TRES], LONGEST, "%s", "cpu=8,gres/gpu=3,node=2");
    format_into(job->cells[ENERGY], LONGEST, "%d", job->joules);
    for (int field = 0; field < FIELDS; field++) {
        if (is_free_text(field))
            make_text(job->cells[field], layout);
        if (is_free_text(field) && random_chance(60))
            format_into(job->cells[field], LONGEST, "%s", "plain");
        if (!layout->delimiter && (int)strlen(job->cells[field]) > abs(fields[field].width))
            format_into(job->cells[field] + abs(fields[field].width) - 1, 2, "+");
    }
}

static void print_row(FILE *out, const struct layout *layout, const int *order,
                      const struct job *job)
{
    for (int i = 0; i < FIELDS; i++) {
        const char *text = job ? job->cells[order[i]] : fields[order[i]].title;

        if (layout->delimiter)
            fprintf(out, "%s%s", text, i + 1 < FIELDS || layout->at_end ? layout->delimiter : "");
        else
            fprintf(out, "%*s ", fields[order[i]].width, text);
    }
    fputc('\n', out);
    for (int i = 0; i < FIELDS && !job && !layout->delimiter; i++)
        fprintf(out, "%.*s %s", abs(fields[order[i]].width), "------------------------------",
                i + 1 < FIELDS ? "" : "\n");
}

static const char *write_jobs(const struct layout *layout, struct job *jobs)
{
    FILE *out = fopen(scratch_path("sacct"), "w");
    int order[FIELDS];

    for (int i = 0; i < FIELDS; i++) {
        int place = (int)random_between(0, i);

        order[i] = place == i ? i : order[place];
        order[place] = i;
    }
    print_row(out, layout, order, NULL);
    for (int i = 0; i < JOBS; i++) {
        make_job(&jobs[i], i, layout);
        print_row(out, layout, order, &jobs[i]);
    }
    fclose(out);
    return scratch_path("sacct");
}

/* What is left of free text without blanks, quotes and bytes beyond ASCII. Delimiters go too, since
 * a line with nothing else is taken for an empty row. */
static const char *visible(const char *text, char out[LONGEST])
{
    char *at = out;

    for (; text && *text && at < out + LONGEST - 1; text++) {
        if (*text > ' ' && *text < 127 && !strchr("?\"|^;,:", *text))
            *at++ = *text;
    }
    *at = '\0';
    return out;
}

/* Between a spreadsheet's delimiters, a user's pair of quotes looks like the spreadsheet's. */
static bool may_seem_quoted(const struct layout *layout, const struct job *job)
{
    int quotes = 0;

    for (int field = 0; field < FIELDS; field++) {
        for (const char *at = job->cells[field]; *at; at++)
            quotes += *at == '"';
    }
    return quotes > 1 && layout->delimiter && strstr(",;\t", layout->delimiter);
}

static void check_job(const json_t *read, const struct layout *layout, const struct job *job,
                      int seed)
{
    for (int field = 0; field < FIELDS; field++) {
        const char *text = fields[field].key ? jget_text(read, fields[field].key) : NULL;
        char got[LONGEST];
        char wanted[LONGEST];

        if (!fields[field].key || (is_free_text(field) && ((!text && jhas(read, "unsure")) ||
                                                           may_seem_quoted(layout, job))))
            continue;
        ck_assert_msg(strcmp(visible(text, got), visible(job->cells[field], wanted)) == 0,
                      "seed %d, job %s: %s is \"%s\", not \"%s\"", seed, job->cells[ID],
                      fields[field].title, got, wanted);
    }
    ck_assert_int_eq(jget_int(read, "start_s"), job->start);
    ck_assert_int_eq(jget_int(read, "end_s"), job->start + 3600);
    ck_assert_int_eq(jget_int(read, "nnodes"), 2);
    ck_assert(jhas(read, "gpus") ? jget_int(read, "gpus") == 3 : jhas(read, "unsure"));
    ck_assert_double_eq(jget_number(read, "energy_j"), job->joules);
}

/* Returns the number of jobs that were not left out. */
static int read_back(const struct layout *layout, int seed)
{
    static struct job jobs[JOBS];
    struct errmsg err = {""};
    struct sacct_file *file = sacct_file_open(write_jobs(layout, jobs), 0, &err);
    int count = 0;
    int stored = 0;
    int got;
    json_t *read;

    ck_assert_msg(file, "seed %d: %s", seed, err.text);
    for (; (got = sacct_file_next(file, &read, &err)) > 0; count++) {
        ck_assert_msg(count < JOBS, "seed %d has a job too many", seed);
        if (!jhas(read, "left_out"))
            check_job(read, layout, &jobs[count], seed);
        stored += !jhas(read, "left_out");
        json_decref(read);
    }
    ck_assert_msg(got == 0 && count == JOBS, "seed %d, after %d jobs: %s", seed, count, err.text);
    sacct_file_close(file);
    return stored;
}

START_TEST(no_job_is_read_under_the_wrong_field)
{
    int stored = 0;

    use_time_zone("UTC");
    for (int seed = 0; seed < SEEDS; seed++) {
        random_seed(1000 * (uint64_t)seed + (uint64_t)_i);
        stored += read_back(&layouts[_i], seed);
    }
    ck_assert_int_ge(100 * stored / (SEEDS * JOBS), layouts[_i].least_read_pct);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, no_job_is_read_under_the_wrong_field, 0, COUNT_OF(layouts));
}
