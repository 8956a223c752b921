#include "accounting/sensors/capture/anonymize.h"

#include "common/util.h"

#include <fnmatch.h>
#include <string.h>

/* The starts of lines, after their indent. Lists end with NULL. */
static const struct rule {
    const char *files;
    bool keeps; /* only these lines, and not all but these */
    const char *lines[3];
} rules[] = {
    {"*_serial_number", true, {NULL}},
    /* That of a disk or a network card can hold its address. */
    {"*/uevent", true, {"DRIVER=", "PCI_"}},
    {"proc/cpuinfo", false, {"Serial"}},
    {"nvml.txt", false, {"uuid ", "pid "}},
    {"missing.txt", false, {NULL}},
};

static bool begins_with_any(const char *text, const char *const *starts)
{
    while (*starts && strncmp(text, *starts, strlen(*starts)) != 0)
        starts++;
    return *starts != NULL;
}

void anonymize_paths(char *text)
{
    static const char *const kernels[] = {"/sys/", "/proc/", "/dev/ipmi", "/nvml/", NULL};

    for (char *path = text; (path = strchr(path, '/')); path++) {
        if ((path > text && !strchr(" \n\"'", path[-1])) || begins_with_any(path, kernels))
            continue;

        const char *end = path;

        while (*end && *end != '\n' && strncmp(end, ": ", 2) != 0)
            end++;
        *path = '?';
        memmove(path + 1, end, strlen(end) + 1);
    }
}

static char *apply(const struct rule *rule, const char *bytes, size_t *size)
{
    char *text = memcpy(xcalloc(*size + 1, 1), bytes, *size);
    char *kept = text;

    for (const char *line = text; *line;) {
        size_t length = strcspn(line, "\n");

        length += line[length] == '\n';
        if (begins_with_any(line + strspn(line, " "), rule->lines) == rule->keeps) {
            memmove(kept, line, length);
            kept += length;
        }
        line += length;
    }
    *kept = '\0';
    anonymize_paths(text);
    *size = strlen(text);
    return text;
}

char *anonymize_file(const char *name, const char *bytes, size_t *size)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (fnmatch(rules[i].files, name, 0) == 0)
            return apply(&rules[i], bytes, size);
    }
    return NULL;
}
