/* keyfile.c - read Key=Value lines, however an editor saved them */
#include "common/config.h"

#include "common/text.h"
#include "common/util.h"

#include <errno.h>
#include <string.h>

enum { LONGEST_LINE = 4096 };

/* The length of the blank at text, or 0. */
static size_t blank_at(const char *text)
{
    uint32_t code;
    size_t length = text_decode(text, &code);

    return code == ' ' || code == '\t' || code == '\f' || text_plain_blank(code) ? length : 0;
}

static char *trim(char *text)
{
    while (blank_at(text))
        text += blank_at(text);

    char *end = text;

    for (char *at = text; *at;) {
        if (blank_at(at))
            at += blank_at(at);
        else
            end = ++at;
    }
    *end = '\0';
    return text;
}

/* Reads a line without its comment. Returns 1, 0 at the end of the file, or -1. */
static int next_line(FILE *file, char *line, struct errmsg *err)
{
    size_t length = 0;
    bool comment = false;
    int byte = getc(file);

    if (byte == EOF)
        return ferror(file) ? errmsg_set(err, "cannot read: %s", strerror(errno)) : 0;
    for (; byte != EOF && byte != '\n' && byte != '\r'; byte = getc(file)) {
        if (byte == '\0')
            return errmsg_set(err, "the file holds a NUL byte, as UTF-16 does; save it as UTF-8");
        if (byte == '#' && !comment && length > 0 && line[length - 1] == '\\')
            length--;
        else if (byte == '#')
            comment = true;
        if (comment)
            continue;
        if (length == LONGEST_LINE - 1)
            return errmsg_set(err, "the line is longer than %d bytes", LONGEST_LINE - 1);
        line[length++] = (char)byte;
    }
    if (byte == '\r' && (byte = getc(file)) != '\n' && byte != EOF)
        ungetc(byte, file);
    line[length] = '\0';
    return 1;
}

static int split_line(char *line, keyfile_fn *take, void *context, struct errmsg *err)
{
    line = trim(line);
    if (!line[0])
        return 0;

    char *equals = strchr(line, '=');

    if (!equals || equals == line)
        return errmsg_set(err, "expected Key=Value, not \"%s\"", line);
    *equals = '\0';

    char *value = trim(equals + 1);
    size_t length = strlen(value);

    if (value[0] == '"' || value[0] == '\'') {
        if (length < 2 || value[length - 1] != value[0])
            return errmsg_set(err, "the value %s lacks its closing quote", value);
        value[length - 1] = '\0';
        value++;
    }
    if (strstr(value, "\u201c") == value || strstr(value, "\u2018") == value)
        return errmsg_set(err, "the value %s is in curly quotes; use straight ones", value);
    return take(context, trim(line), value, err);
}

int keyfile_read(const char *path, keyfile_fn *take, void *context, struct errmsg *err)
{
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    char line[LONGEST_LINE] = "";
    unsigned number = 0;
    int result;

    if (!file)
        return errmsg_set(err, "cannot open %s: %s", path, strerror(errno));
    do {
        number++;
        result = next_line(file, line, err);
        if (result > 0 && split_line(line, take, context, err) < 0)
            result = -1;
    } while (result > 0);
    if (result < 0) {
        errmsg_prefix(err, "%s:%u", path, number);
        text_make_printable(err->text);
    }
    return result;
}
