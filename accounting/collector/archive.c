#include "accounting/collector/archive.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/parse.h"
#include "common/protocol/rundir.h"
#include "common/protocol/wire.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define FOLDER "archive"

/* Records expire a segment at a time, so a segment is a small part of either limit. */
enum { SEGMENT_BYTES = 256 * 1024, SEGMENTS_IN_RETENTION = 28 };
/* For the spool, and for the next segment. */
enum { ROOM_TO_LEAVE = 2 * 1024 * 1024 };

struct segment {
    char name[64];
    int64_t number;
    int64_t seconds;
    bool is_full;
};

struct segments {
    struct segment *items; /* oldest first */
    size_t count;
};

struct record_key key_of_record(const json_t *record)
{
    return (struct record_key){jget_int(record, "stream"), jget_int(record, "seq")};
}

struct record_key key_after(struct record_key previous, const json_t *record)
{
    struct record_key key = key_of_record(record);

    return key.stream == previous.stream && key.seq < previous.seq ? previous : key;
}

static struct path path_in(const struct archive *archive, const char *name)
{
    return format_path("%s/" FOLDER "/%s", archive->config->spool_dir, name);
}

static struct path open_path(const struct archive *archive)
{
    return path_in(archive, PATH_OF("%010" PRId64, archive->number));
}

static void note_segment(void *context, const char *name)
{
    struct segments *segments = context;
    const char *rest = name;
    uint64_t number;
    uint64_t seconds = 0;

    if (!scan_u64(&rest, &number))
        return;

    bool is_full = *rest++ == '-';

    if (is_full ? !scan_u64(&rest, &seconds) || strcmp(rest, ".gz") != 0 : rest[-1] != '\0')
        return;
    segments->items = xgrow(segments->items, segments->count, sizeof *segments->items);

    struct segment *segment = &segments->items[segments->count++];

    *segment = (struct segment){"", (int64_t)number, (int64_t)seconds, is_full};
    format_into(segment->name, sizeof segment->name, "%s", name);
}

static struct segments list_segments(const struct archive *archive)
{
    struct segments segments = {0};

    rundir_list(archive->config->spool_dir, FOLDER, note_segment, &segments);
    return segments;
}

/* zlib reads a plain file too. A line that a crash or a full disk has cut short is passed over. */
static bool read_segment(const struct archive *archive, const struct segment *segment,
                         archive_fn *take, void *context)
{
    gzFile file = gzopen(path_in(archive, segment->name).text, "rbe");
    AUTO_FREE char *line = xrealloc(NULL, WIRE_MOST_PAYLOAD, 1);
    bool goes_on = true;

    while (goes_on && gzgets(file, line, WIRE_MOST_PAYLOAD)) {
        json_auto_t *record = json_loads(line, 0, NULL);

        goes_on = !json_is_object(record) || take(context, record);
    }
    gzclose(file);
    return goes_on;
}

static bool note_record(void *context, json_t *record)
{
    struct archive *archive = context;

    archive->last = key_after(archive->last, record);
    archive->span_us += jget_int(json_object_get(record, "ledger"), "span_us");
    return true;
}

void archive_open(struct archive *archive, const struct config *config)
{
    *archive = (struct archive){.config = config};

    struct segments segments = list_segments(archive);

    for (size_t i = segments.count; i > 0 && !archive->last.seq; i--)
        read_segment(archive, &segments.items[i - 1], note_record, archive);
    if (segments.count > 0) {
        const struct segment *newest = &segments.items[segments.count - 1];

        archive->number = newest->number + newest->is_full;
        archive->span_us = newest->is_full ? 0 : archive->span_us;
    }
    free(segments.items);
}

/* The newest segment stays whatever its size, since it names the last record. */
static void expire(const struct archive *archive)
{
    struct segments segments = list_segments(archive);
    int64_t newer_us = 0;
    int64_t bytes = SEGMENT_BYTES; /* for the one that is filled next */

    for (size_t i = segments.count; i > 0; i--) {
        const struct path path = path_in(archive, segments.items[i - 1].name);

        bytes += file_size(path.text);
        if (i < segments.count && (newer_us >= archive->config->record_retention ||
                                   bytes > archive->config->record_retention_size))
            unlink(path.text);
        newer_us += segments.items[i - 1].seconds * SECOND;
    }
    free(segments.items);
}

static bool compress_file(const char *from, const char *to)
{
    AUTO_FCLOSE FILE *plain = fopen(from, "re");
    int fd = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    gzFile packed = fd < 0 ? NULL : gzdopen(fd, "wb1");
    bool good = plain && packed;
    char bytes[8192];

    while (good && !feof(plain)) {
        size_t size = fread(bytes, 1, sizeof bytes, plain);

        good = !ferror(plain) && gzwrite(packed, bytes, (unsigned)size) == (int)size;
    }
    good = good && gzflush(packed, Z_FINISH) == Z_OK && fdatasync(fd) == 0;
    if (!packed && fd >= 0)
        close(fd);
    return gzclose(packed) == Z_OK && good;
}

/* If this fails, the segment grows on. After a crash both forms may be there, which only repeats
 * records. */
static void close_segment(struct archive *archive)
{
    const struct path plain = open_path(archive);
    const struct path draft = path_in(archive, ".draft");

    if (!compress_file(plain.text, draft.text) ||
        rename(draft.text, PATH_OF("%s-%" PRId64 ".gz", plain.text, archive->span_us / SECOND)) <
            0) {
        unlink(draft.text);
        return;
    }
    unlink(plain.text);
    archive->number++;
    archive->span_us = 0;
    expire(archive);
}

/* Each line begins with its line break, which ends any line that was cut short. Returns the file's
 * size, or -1. */
static off_t append(const char *path, const json_t *records)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    bool good = fd >= 0;

    for (size_t i = 0; good && i < json_array_size(records); i++) {
        AUTO_FREE char *line = json_dumps(json_array_get(records, i), JSON_PLAIN);

        good = dprintf(fd, "\n%s", line) >= 0;
    }

    off_t size = good && fdatasync(fd) == 0 ? lseek(fd, 0, SEEK_END) : -1;
    int reason = errno;

    if (fd >= 0)
        close(fd);
    errno = reason;
    return size;
}

/* A disk that others have filled would soon be full again, so the archive stays then. */
static bool is_short_of_room(const struct archive *archive)
{
    const char *dir = archive->config->spool_dir;
    struct disk_space disk = disk_space_at(dir);

    if (disk.room >= ROOM_TO_LEAVE)
        return false;

    struct segments segments = list_segments(archive);
    int64_t bytes =
        file_size(PATH_OF("%s/spool.db", dir)) + file_size(PATH_OF("%s/spool.db-wal", dir));

    for (size_t i = 0; i < segments.count; i++)
        bytes += file_size(path_in(archive, segments.items[i].name).text);
    free(segments.items);
    return 2 * bytes > disk.used;
}

void archive_leave_room(const struct archive *archive)
{
    for (bool goes_on = true; goes_on && is_short_of_room(archive);) {
        struct segments segments = list_segments(archive);

        goes_on = segments.count > 1 && segments.items[0].is_full &&
                  unlink(path_in(archive, segments.items[0].name).text) == 0;
        free(segments.items);
    }
}

int archive_add(struct archive *archive, const json_t *records, struct errmsg *err)
{
    if (dir_make_private(path_in(archive, "").text, 0700, err) < 0)
        return -1;

    const struct path path = open_path(archive);
    off_t size = append(path.text, records);

    if (size < 0)
        return errmsg_set(err, "cannot write %s: %s", path.text, strerror(errno));
    for (EACH_ITEM(record, records))
        note_record(archive, record);
    if (size >= SEGMENT_BYTES ||
        archive->span_us >= archive->config->record_retention / SEGMENTS_IN_RETENTION)
        close_segment(archive);
    return 0;
}

struct reader {
    struct record_key wanted;
    bool has_passed;
    archive_fn *take;
    void *context;
};

static bool is_another(void *context, json_t *record)
{
    const struct reader *reader = context;
    struct record_key key = key_of_record(record);

    return key.stream != reader->wanted.stream || key.seq != reader->wanted.seq;
}

static bool pass_on(void *context, json_t *record)
{
    struct reader *reader = context;

    if (reader->has_passed)
        return reader->take(reader->context, record);
    reader->has_passed = !is_another(reader, record);
    return true;
}

bool archive_read_after(const struct archive *archive, struct record_key key, archive_fn *take,
                        void *context)
{
    struct segments segments = list_segments(archive);
    struct reader reader = {key, false, take, context};
    size_t past = segments.count; /* the segment that has the key comes before this one */
    bool goes_on = true;

    while (past > 0 && read_segment(archive, &segments.items[past - 1], is_another, &reader))
        past--;
    reader.has_passed = past == 0;
    for (size_t i = past > 0 ? past - 1 : 0; goes_on && i < segments.count; i++)
        goes_on = read_segment(archive, &segments.items[i], pass_on, &reader);
    free(segments.items);
    return goes_on;
}
