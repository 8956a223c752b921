/* plugstack.c - sjoule's line in Slurm's plugstack.conf */
#include "common/slurm/conf.h"

#include "common/config.h"
#include "common/file.h"
#include "common/util.h"

#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STACK_FILES = 64, MOST_ARGUMENTS = 128 };

static void take_stack_line(char *line, const char *file, glob_t *files, struct stack_entry *entry)
{
    static const char blanks[] = " \t\r\n";
    char *rest;

    line[strcspn(line, "#")] = '\0';

    const char *kind = strtok_r(line, blanks, &rest);
    const char *path = kind ? strtok_r(NULL, blanks, &rest) : NULL;

    if (!path)
        return;
    if (strcmp(kind, "include") == 0) {
        const char *slash = strrchr(file, '/');

        glob(PATH_OF("%.*s%s", path[0] != '/' && slash ? (int)(slash + 1 - file) : 0, file, path),
             GLOB_APPEND, NULL, files);
    } else if (strcmp(strrchr(path, '/') ? strrchr(path, '/') + 1 : path, "sjoule.so") == 0) {
        entry->count++;
        entry->required = strcmp(kind, "required") == 0;
        format_into(entry->file, sizeof entry->file, "%s", file);
        format_into(entry->plugin, sizeof entry->plugin, "%s", path);
        for (const char *word; (word = strtok_r(NULL, blanks, &rest));) {
            if (strncmp(word, "conf=", strlen("conf=")) == 0)
                format_into(entry->conf, sizeof entry->conf, "%s", word + strlen("conf="));
            else
                format_append(entry->settings, sizeof entry->settings, " %s", word);
        }
    }
}

void plugstack_read(const char *path, struct stack_entry *entry)
{
    glob_t files;
    AUTO_FREE char *line = NULL;
    size_t room = 0;

    glob(path, GLOB_NOCHECK, NULL, &files);
    for (size_t i = 0; i < MIN(files.gl_pathc, MOST_STACK_FILES); i++) {
        const char *name = files.gl_pathv[i];
        AUTO_FCLOSE FILE *file = fopen(name, "re");

        while (file && getline(&line, &room, file) > 0)
            take_stack_line(line, name, &files, entry);
    }
    globfree(&files);
}

void plugstack_path(const char *configured, char *path, size_t size)
{
    char slurm_conf[PATH_MAX] = "/etc/slurm/slurm.conf";
    char name[PATH_MAX] = "plugstack.conf";

    slurm_conf_path(slurm_conf, sizeof slurm_conf);
    if (configured[0])
        format_into(name, sizeof name, "%s", configured);
    else
        slurm_conf_value("PlugStackConfig", name, sizeof name);
    if (name[0] == '/')
        format_into(path, size, "%s", name);
    else
        format_into(path, size, "%s/%s", dirname(slurm_conf), name);
}

int config_load(struct config *config, const char *path, const char *node, struct errmsg *err)
{
    struct stack_entry entry = {0};
    char *arguments[MOST_ARGUMENTS];
    char stack[PATH_MAX];
    char *rest;
    int count = 0;

    plugstack_path("", stack, sizeof stack);
    plugstack_read(stack, &entry);
    for (char *word = strtok_r(entry.settings, " ", &rest); word && count < MOST_ARGUMENTS;
         word = strtok_r(NULL, " ", &rest))
        arguments[count++] = word;
    if (!path && !getenv("SJOULE_CONF") && entry.conf[0])
        path = entry.conf;
    return config_load_with(config, path, node, count, arguments, err);
}
