/* lines.c - the lines of Slurm's own configuration files, each a row of Key=Value words */
#include "common/slurm/conf.h"

#include "common/text.h"
#include "common/util.h"

#include <ctype.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

enum { MOST_FILES = 256 };

/* A file to read, or one that is being read. */
struct source {
    char *path;
    FILE *file;
};

/* The next logical line, for the caller to free; NULL at the end. */
static char *next_line(FILE *file)
{
    char *line = NULL;
    AUTO_FREE char *piece = NULL;
    size_t room = 0;
    size_t length = 0;
    bool continues = true;

    while (continues && getline(&piece, &room, file) > 0) {
        size_t size = strcspn(piece, "#\r\n");

        while (size > 0 && isblank((unsigned char)piece[size - 1]))
            size--;
        continues = size > 0 && piece[size - 1] == '\\';
        size -= continues;
        line = xrealloc(line, length + size + 1, 1);
        memcpy(line + length, piece, size);
        length += size;
        line[length] = '\0';
    }
    return line;
}

/* Puts the files that a pattern names on the stack, the first on top. */
static void push_files(const char *folder, const char *path, const char *cluster,
                       struct source *stack, int *depth, int *budget)
{
    const char *mark = strstr(path, "%c");
    char pattern[PATH_MAX];
    glob_t found;

    format_into(pattern, sizeof pattern, "%s/%.*s%s%s", path[0] == '/' ? "" : folder,
                (int)(mark ? (size_t)(mark - path) : strlen(path)), path, mark ? cluster : "",
                mark ? mark + strlen("%c") : "");
    if (glob(pattern, GLOB_NOCHECK, NULL, &found) != 0)
        return;
    for (size_t i = found.gl_pathc; i-- > 0 && *budget > 0; --*budget)
        stack[(*depth)++] = (struct source){xstrdup(found.gl_pathv[i]), NULL};
    globfree(&found);
}

void slurm_lines_read(const char *folder, const char *path,
                      void (*take)(void *context, const char *line), void *context)
{
    struct source stack[MOST_FILES];
    int budget = MOST_FILES; /* ends a file that includes itself */
    int depth = 0;
    char cluster[NAME_MAX] = ""; /* for %c in an Include */

    push_files(folder, path, cluster, stack, &depth, &budget);
    while (depth > 0) {
        struct source *top = &stack[depth - 1];

        if (!top->file)
            top->file = fopen(top->path, "re");

        char *line = top->file ? next_line(top->file) : NULL;

        if (!line) {
            if (top->file)
                fclose(top->file);
            free(top->path);
            depth--;
            continue;
        }

        const char *word = line + strspn(line, BLANKS);
        size_t length = strcspn(word, BLANKS);

        if (!cluster[0])
            slurm_line_value(word, "ClusterName", cluster, sizeof cluster);
        if (text_is_word(word, length, "include"))
            push_files(folder, word + length + strspn(word + length, BLANKS), cluster, stack,
                       &depth, &budget);
        else
            take(context, word);
        free(line);
    }
}

const char *slurm_line_find(const char *line, const char *key, size_t *length)
{
    while (*(line += strspn(line, BLANKS))) {
        size_t key_length = strcspn(line, BLANKS "=");
        const char *value = line + key_length + strspn(line + key_length, BLANKS);

        if (*value++ != '=')
            return NULL;
        value += strspn(value, BLANKS);

        bool quoted = *value == '"';

        value += quoted;
        *length = strcspn(value, quoted ? "\"" : BLANKS);
        if (text_is_word(line, key_length, key))
            return value;
        line = value + *length + (value[*length] == '"');
    }
    return NULL;
}

bool slurm_line_value(const char *line, const char *key, char *value, size_t size)
{
    size_t length = 0;
    const char *found = slurm_line_find(line, key, &length);

    format_into(value, size, "%.*s", found ? (int)length : 0, found ? found : "");
    return found != NULL;
}
