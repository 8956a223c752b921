#include "accounting/formats/text_lines.h"

#include "common/text.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { BLOCK = 4096 };

struct lines {
    gzFile file;
    const char *encoding; /* that a byte-order mark names, or NULL */
    iconv_t decoder;
    char coded[BLOCK]; /* read, but not yet decoded */
    size_t coded_count;
    char decoded[2 * BLOCK];
    char *next;
    char *end;
    bool undecodable;
    long number;
    bool after_cr;
    bool unfinished;
    bool truncated;
    char text[LONGEST_TEXT_LINE + 4];
};

static const char *marked_encoding(gzFile file)
{
    static const struct {
        const char *mark;
        int length;
        const char *name;
    } marks[] = {{"\xff\xfe\0\0", 4, "UTF-32LE"},
                 {"\0\0\xfe\xff", 4, "UTF-32BE"},
                 {"\xff\xfe", 2, "UTF-16LE"},
                 {"\xfe\xff", 2, "UTF-16BE"}};
    unsigned char start[4];
    int count = gzread(file, start, sizeof start);

    for (int i = count; i > 0; i--)
        gzungetc(start[i - 1], file);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (count >= marks[i].length && memcmp(start, marks[i].mark, (size_t)marks[i].length) == 0)
            return marks[i].name;
    }
    return NULL;
}

struct lines *lines_open(const char *path, struct errmsg *err)
{
    int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    gzFile file = fd < 0 ? NULL : gzdopen(fd, "rb");

    if (!file) {
        errmsg_set(err, "cannot open: %s", strerror(errno));
        if (fd >= 0)
            close(fd);
        return NULL;
    }

    struct lines *lines = xcalloc(1, sizeof *lines);

    lines->file = file;
    lines->encoding = marked_encoding(file);
    if (!lines->encoding || (intptr_t)(lines->decoder = iconv_open("UTF-8", lines->encoding)) != -1)
        return lines;
    errmsg_set(err, "this system's iconv cannot read %s; save the file as UTF-8", lines->encoding);
    gzclose(file);
    free(lines);
    return NULL;
}

void lines_close(struct lines *lines)
{
    if (!lines)
        return;
    if (lines->encoding)
        iconv_close(lines->decoder);
    gzclose(lines->file);
    free(lines);
}

static void decode_block(struct lines *lines)
{
    int got = gzread(lines->file, lines->coded + lines->coded_count,
                     (unsigned)(BLOCK - lines->coded_count));
    size_t room = sizeof lines->decoded;
    char *in = lines->coded;

    lines->coded_count += (size_t)MAX(got, 0);
    lines->next = lines->end = lines->decoded;
    lines->undecodable =
        iconv(lines->decoder, &in, &lines->coded_count, &lines->end, &room) == (size_t)-1 &&
        errno == EILSEQ;
    memmove(lines->coded, in, lines->coded_count);
}

/* Or -1. */
static int next_byte(struct lines *lines)
{
    if (!lines->encoding)
        return gzgetc(lines->file);
    if (lines->next == lines->end)
        decode_block(lines);
    return lines->next < lines->end ? (unsigned char)*lines->next++ : -1;
}

static void simplify(char *text)
{
    char *out = text;

    for (const char *at = text; *at;) {
        uint32_t code = (unsigned char)*at;
        size_t length = code >= ' ' && code < 0x80 ? 0 : text_decode(at, &code);
        const char *plain = length == 0 ? NULL : code == 0x2212 ? "-" : text_plain_blank(code);

        if (plain) {
            out = mempcpy(out, plain, strlen(plain));
            at += length;
        } else {
            *out++ = *at++;
        }
    }
    *out = '\0';
}

static int check_end(struct lines *lines, struct errmsg *err)
{
    int code;

    gzerror(lines->file, &code);
    if (code == Z_ERRNO)
        return errmsg_set(err, "cannot read: %s", strerror(errno));
    if (code != Z_OK && code != Z_BUF_ERROR)
        return errmsg_set(err, "the gzip data is damaged");
    if (lines->undecodable)
        return errmsg_set(err, "the text is not the %s that its byte-order mark names",
                          lines->encoding);
    lines->truncated |= code == Z_BUF_ERROR || lines->coded_count > 0;
    return 0;
}

/* Puts the next line into the text at `start`. */
static int read_line(struct lines *lines, size_t start, struct errmsg *err)
{
    size_t length = start;
    int byte = next_byte(lines);

    if (byte == '\n' && lines->after_cr)
        byte = next_byte(lines);
    if (byte < 0)
        return check_end(lines, err);
    lines->number++;
    for (size_t taken = start; byte >= 0 && byte != '\n' && byte != '\r'; byte = next_byte(lines)) {
        if (taken++ >= LONGEST_TEXT_LINE)
            return errmsg_set(err, "the line is longer than %d bytes%s", LONGEST_TEXT_LINE,
                              length < LONGEST_TEXT_LINE / 2 ? ", and most of them are NULs" : "");
        /* Crashes and fixed-width exports leave NULs. */
        if (byte != 0)
            lines->text[length++] = (char)byte;
    }
    if (byte < 0 && check_end(lines, err) < 0)
        return -1;
    lines->after_cr = byte == '\r';
    lines->unfinished = byte < 0;
    lines->text[length] = '\0';
    simplify(lines->text + start);
    return 1;
}

int lines_next(struct lines *lines, char **line, struct errmsg *err)
{
    *line = lines->text;
    return read_line(lines, 0, err);
}

int lines_extend(struct lines *lines, struct errmsg *err)
{
    size_t length = strlen(lines->text);

    if (length >= LONGEST_TEXT_LINE)
        return 0;
    lines->text[length] = ' ';
    return read_line(lines, length + 1, err);
}

long lines_number(const struct lines *lines)
{
    return lines->number;
}

bool lines_unfinished(const struct lines *lines)
{
    return lines->unfinished;
}

bool lines_truncated(const struct lines *lines)
{
    return lines->truncated;
}
