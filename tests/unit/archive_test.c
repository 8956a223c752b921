/* Which acknowledged records a node keeps, and which it gives back. */
#include "tests/unit/support.h"

#include "accounting/collector/archive.h"
#include "common/clock.h"

#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

static struct config config;
static struct archive archive;
static struct errmsg err;

static void open_archive(const char *key, const char *value)
{
    config_init(&config, "n1");
    ck_assert_int_eq(config_set(&config, "SpoolDir", scratch_path("spool"), &err), 0);
    ck_assert_int_eq(config_set(&config, key, value, &err), 0);
    archive_open(&archive, &config);
}

/* Each has that many random letters, which do not compress away. */
static void add_records(int count, int64_t span_us, size_t letters)
{
    AUTO_FREE char *text = xcalloc(letters + 1, 1);

    for (int i = 0; i < count; i++) {
        for (size_t k = 0; k < letters; k++)
            text[k] = (char)random_between('a', 'z');

        json_auto_t *records =
            json_pack("[{si sI s{sI} ss}]", "stream", 7, "seq", (json_int_t)archive.last.seq + 1,
                      "ledger", "span_us", (json_int_t)span_us, "text", text);

        ck_assert_msg(archive_add(&archive, records, &err) == 0, "%s", err.text);
    }
}

struct range {
    int64_t first;
    int64_t last;
};

static bool extend(void *context, json_t *record)
{
    struct range *range = context;

    ck_assert(!range->first || jget_int(record, "seq") == range->last + 1);
    range->last = jget_int(record, "seq");
    range->first = range->first ? range->first : range->last;
    return true;
}

static struct range read_after(int64_t stream, int64_t seq)
{
    struct range range = {0};

    ck_assert(archive_read_after(&archive, (struct record_key){stream, seq}, extend, &range));
    return range;
}

START_TEST(it_gives_back_what_follows_any_record)
{
    open_archive("RecordRetention", "7d");
    add_records(40, HOUR, 10);
    for (int seq = 1; seq < 40; seq++) {
        ck_assert_int_eq(read_after(7, seq).first, seq + 1);
        ck_assert_int_eq(read_after(7, seq).last, 40);
    }
    ck_assert_int_eq(read_after(7, 40).first, 0);
    ck_assert_int_eq(read_after(8, 1).first, 1);
}

START_TEST(it_keeps_a_week_and_little_more_across_restarts)
{
    for (int i = 0; i < 60; i++) {
        open_archive("RecordRetention", "7d");
        ck_assert_int_eq(archive.last.seq, 5 * i);
        add_records(5, HOUR, 10);
    }

    const struct range kept = read_after(0, 0);

    ck_assert_int_eq(kept.last, 300);
    ck_assert_int_ge(kept.last - kept.first + 1, 7 * 24);
    ck_assert_int_le(kept.last - kept.first + 1, 7 * 24 + 12);
}

START_TEST(it_keeps_to_its_size)
{
    glob_t files;
    struct stat status;
    int64_t bytes = 0;

    open_archive("RecordRetentionSize", "1MB");
    add_records(100, SECOND, 30000);
    ck_assert_int_eq(glob(scratch_path("spool/archive/*"), 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++)
        bytes += stat(files.gl_pathv[i], &status) == 0 ? status.st_size : 0;
    globfree(&files);
    ck_assert_int_le(bytes, 1 << 20);
    ck_assert_int_ge(bytes, 1 << 19);
    ck_assert_int_eq(read_after(0, 0).last, 100);
}

START_TEST(a_line_that_was_cut_short_spoils_no_other)
{
    write_file("spool/archive/0000000000", "\n{\"stream\":7,\"seq\":1}\n{\"stream\":7,\"se");
    open_archive("RecordRetention", "7d");
    add_records(2, MINUTE, 10);
    ck_assert_int_eq(read_after(0, 0).first, 1);
    ck_assert_int_eq(read_after(0, 0).last, 3);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, it_gives_back_what_follows_any_record);
    tcase_add_test(tests, it_keeps_a_week_and_little_more_across_restarts);
    tcase_add_test(tests, it_keeps_to_its_size);
    tcase_add_test(tests, a_line_that_was_cut_short_spoils_no_other);
}
