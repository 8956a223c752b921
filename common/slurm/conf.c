#include "common/slurm/conf.h"

#include "common/util.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool slurm_conf_path(char *path, size_t size)
{
    const char *const places[] = {getenv("SLURM_CONF"), "/etc/slurm/slurm.conf",
                                  "/run/slurm/conf/slurm.conf", "/usr/local/etc/slurm.conf"};

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (places[i] && access(places[i], R_OK) == 0)
            return format_into(path, size, "%s", places[i]);
    }
    return false;
}

struct search {
    const char *key;
    char value[PATH_MAX];
    bool found;
};

static void take_line(void *context, const char *line)
{
    struct search *search = context;
    size_t length;

    if (slurm_line_find(line, search->key, &length))
        search->found = slurm_line_value(line, search->key, search->value, sizeof search->value);
}

bool slurm_file_value(const char *file, const char *key, char *value, size_t size)
{
    struct search search = {.key = key};
    char path[PATH_MAX];

    if (!slurm_conf_path(path, sizeof path))
        return false;

    char *slash = strrchr(path, '/');

    if (slash)
        *slash = '\0';
    if (!file)
        file = slash ? slash + 1 : path;
    slurm_lines_read(slash ? path : ".", file, take_line, &search);
    return search.found && format_into(value, size, "%s", search.value);
}

bool slurm_conf_value(const char *key, char *value, size_t size)
{
    return slurm_file_value(NULL, key, value, size);
}
