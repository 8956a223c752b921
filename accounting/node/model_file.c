#include "accounting/node/model_file.h"

#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1, LARGEST_FILE = 4 << 20 };

static uint64_t mix(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return (hash ^ hash >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
}

/* It goes by values, since PostgreSQL and jq reorder members and respell numbers. */
static uint64_t digest(uint64_t hash, const json_t *value) /* NOLINT(misc-no-recursion) */
{
    uint64_t sum = 0;
    char number[32];

    if (json_is_number(value)) {
        format_into(number, sizeof number, "%.15g", json_number_value(value) + 0.0);
        return mix(hash, number);
    }
    if (json_is_string(value))
        return mix(hash, json_string_value(value));
    for (EACH_ITEM(element, value))
        hash = digest(hash, element);
    for (EACH_MEMBER(item, value))
        sum += strcmp(KEY_OF(item), "checksum") == 0 ? 0 : digest(mix(hash, KEY_OF(item)), item);
    return mix(hash + sum, json_is_true(value) ? "true" : "end");
}

static const char *checksum(const json_t *body, char out[16])
{
    format_into(out, 16, "%012llx", (unsigned long long)(digest(1, body) >> 16));
    return out;
}

json_t *model_seal(json_t *body, const char *kind)
{
    char sum[16];

    jset_text(body, "sjoule_model", kind);
    jset_int(body, "version", FORMAT_VERSION);
    jset_text(body, "checksum", checksum(body, sum));
    return body;
}

int model_check(const json_t *body, const char *kind, struct errmsg *err)
{
    char sum[16];

    if (!jget_text(body, "sjoule_model"))
        return errmsg_set(err, "this is no model of sjoule's");
    if (!jtext_is(body, "sjoule_model", kind))
        return errmsg_set(err, "this is a %.20s model, not a %s model",
                          jget_text(body, "sjoule_model"), kind);
    if (jget_int(body, "version") != FORMAT_VERSION)
        return errmsg_set(err, "the model has version %lld, and this sjoule reads version %d",
                          (long long)jget_int(body, "version"), FORMAT_VERSION);
    if (!jtext_is(body, "checksum", checksum(body, sum)))
        return errmsg_set(err, "the model is damaged: it does not match its checksum");
    return 0;
}

static json_t *load(const char *path, struct errmsg *err)
{
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    AUTO_FREE char *text = file ? xcalloc(LARGEST_FILE, 1) : NULL;
    size_t size = file ? fread(text, 1, LARGEST_FILE, file) : 0;
    json_error_t error;
    json_t *body = NULL;

    if (!file || ferror(file))
        errmsg_set(err, "%s", strerror(errno));
    else if (!(body = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error)))
        errmsg_set(err, "this is no model, or a damaged one: line %d: %s", error.line, error.text);
    return body;
}

json_t *model_read(const char *path, const char *kind, struct errmsg *err)
{
    json_auto_t *body = load(path, err);

    if (body && model_check(body, kind, err) == 0)
        return json_incref(body);
    errmsg_prefix(err, "%s", path);
    return NULL;
}

static bool write_and_close(FILE *file, const json_t *body, bool to_disk)
{
    bool written = json_dumpf(body, file, JSON_PLAIN) == 0 && fputc('\n', file) != EOF &&
                   fflush(file) == 0 && (!to_disk || fsync(fileno(file)) == 0);

    return fclose(file) == 0 && written;
}

int model_write(const char *path, const json_t *body, struct errmsg *err)
{
    char target[PATH_MAX];
    char draft[PATH_MAX + 32];
    struct stat status;

    /* A device or a pipe must not be renamed over, and a link is followed. */
    bool replaces = stat(path, &status) < 0 || S_ISREG(status.st_mode);

    if (!realpath(path, target))
        format_into(target, sizeof target, "%s", path);
    format_into(draft, sizeof draft, "%s.%d.new", target, (int)getpid());

    FILE *file = replaces ? fopen(draft, "wxe") : fopen(path, "we");

    if (file && write_and_close(file, body, replaces) && (!replaces || rename(draft, target) == 0))
        return 0;
    errmsg_set(err, "cannot write %s: %s", path, strerror(errno));
    if (file && replaces)
        unlink(draft);
    return -1;
}

json_t *model_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *model_numbers(const double *values, size_t count)
{
    json_t *list = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, model_number(values[i]));
    return list;
}

bool model_take_numbers(const json_t *list, double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!json_is_number(json_array_get(list, i)))
            return false;
        values[i] = jat_number(list, i);
    }
    return json_array_size(list) == count;
}
