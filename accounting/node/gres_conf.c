#include "accounting/node/gres_conf.h"

#include "common/file.h"
#include "common/parse.h"
#include "common/slurm/conf.h"
#include "common/slurm/hostlist.h"
#include "common/util.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct scan {
    const char *node;
    char default_gres[1024];
    char gres[1024]; /* the node's Gres= in slurm.conf */
    char local_autodetect[GRES_WORD];
    struct gres_conf listed;  /* as gres.conf has them */
    struct gres_conf divided; /* the files of its shards and MPS units */
};

static bool names_node(const char *line, const char *node)
{
    size_t length = 0;
    const char *value = slurm_line_find(line, "NodeName", &length);
    long count;

    if (!value)
        return false;

    AUTO_FREE char *list = xcalloc(length + 1, 1);

    return hostlist_find(memcpy(list, value, length), node, &count) >= 0;
}

static void take_slurm_line(void *context, const char *line)
{
    struct scan *scan = context;
    size_t length;

    if (names_node(line, "DEFAULT") && slurm_line_find(line, "Gres", &length))
        slurm_line_value(line, "Gres", scan->default_gres, sizeof scan->default_gres);
    else if (names_node(line, scan->node) &&
             !slurm_line_value(line, "Gres", scan->gres, sizeof scan->gres))
        format_into(scan->gres, sizeof scan->gres, "%s", scan->default_gres);
}

/* A link such as /dev/dri/by-path/... stands for the file that it leads to. One to /dev/null is a
 * placeholder, and only its own name tells it from the others. */
static void name_file(const char *path, char *name)
{
    char real[PATH_MAX];

    if (strncmp(path, "/dev/", strlen("/dev/")) != 0 || !realpath(path, real) ||
        strcmp(real, "/dev/null") == 0)
        format_into(real, sizeof real, "%s", path);
    format_into(name, GRES_WORD, "%s", basename(real));
}

/* A record of several files is one GPU, and `is_first` says where it begins. */
static void add_file(struct gres_conf *conf, const char *type, const char *path, bool is_first)
{
    if (is_first && conf->count < MOST_GRES) {
        struct gres_gpu *gpu = &conf->gpus[conf->count++];

        format_into(gpu->type, sizeof gpu->type, "%s", type);
        name_file(path, gpu->file);
    } else if (!is_first) {
        name_file(path, conf->gpus[conf->count - 1].last_file);
    }
}

/* Takes a list such as /dev/nvidia[0-1,3],/dev/nvidia7. */
static void add_files(struct gres_conf *conf, const char *type, const char *list, bool is_one_gpu)
{
    int before = conf->count;

    while (*(list += strspn(list, ",")) && conf->count < MOST_GRES) {
        int stem = (int)strcspn(list, ",[");
        const char *cursor = list + stem;
        const char *close = *cursor == '[' ? strchr(cursor, ']') : NULL;
        int tail = close ? (int)strcspn(close + 1, ",") : 0;

        if (!close) {
            add_file(conf, type, PATH_OF("%.*s", stem, list), !is_one_gpu || conf->count == before);
        }
        while (close && cursor < close) {
            const char *digits = ++cursor;
            uint64_t low;

            if (!scan_u64(&cursor, &low))
                return;

            int width = (int)(cursor - digits);
            uint64_t high = low;

            if (*cursor == '-' && (++cursor, !scan_u64(&cursor, &high)))
                return;
            for (uint64_t i = 0; low <= high && i <= high - low && i < MOST_GRES; i++) {
                add_file(conf, type,
                         PATH_OF("%.*s%0*llu%.*s", stem, list, width, (unsigned long long)low + i,
                                 tail, close + 1),
                         !is_one_gpu || conf->count == before);
            }
        }
        list = close ? close + 1 + tail : cursor + strcspn(cursor, ",");
    }
}

/* A line's count is divided evenly among its files. */
static void add_parts(struct gres_conf *divided, const char *line)
{
    int first = divided->count;
    char files[PATH_MAX];
    char text[GRES_WORD];
    uint64_t count;

    if (!slurm_line_value(line, "Count", text, sizeof text) || !parse_u64(text, &count) ||
        !slurm_line_value(line, "File", files, sizeof files))
        return;
    add_files(divided, "", files, false);
    for (int i = first; i < divided->count; i++)
        divided->gpus[i].parts = (int)MIN(count, (uint64_t)INT32_MAX) / (divided->count - first);
}

static void take_gres_line(void *context, const char *line)
{
    struct scan *scan = context;
    char name[GRES_WORD];
    char type[GRES_WORD];
    char files[PATH_MAX];
    size_t length;
    bool is_local = slurm_line_find(line, "NodeName", &length);

    if (is_local && !names_node(line, scan->node))
        return;
    is_local |= slurm_line_value(line, "Name", name, sizeof name);
    if (slurm_line_find(line, "AutoDetect", &length))
        slurm_line_value(line, "AutoDetect",
                         is_local ? scan->local_autodetect : scan->listed.autodetect, GRES_WORD);
    if (strcasecmp(name, "shard") == 0 || strcasecmp(name, "mps") == 0)
        add_parts(&scan->divided, line);
    if (strcasecmp(name, "gpu") != 0)
        return;
    slurm_line_value(line, "Type", type, sizeof type);
    if (slurm_line_value(line, "File", files, sizeof files) ||
        slurm_line_value(line, "Files", files, sizeof files))
        add_files(&scan->listed, type, files, false);
    else if (slurm_line_value(line, "MultipleFiles", files, sizeof files))
        add_files(&scan->listed, type, files, true);
}

/* Reads gpu[:TYPE][:no_consume][:COUNT]. Returns 0 for another resource. */
static uint64_t parse_gres(char *item, char *type)
{
    char *rest = NULL;
    const char *word = strtok_r(item, ":", &rest);
    uint64_t count = 1;

    type[0] = '\0';
    if (!word || strcasecmp(word, "gpu") != 0)
        return 0;
    while ((word = strtok_r(NULL, ":", &rest))) {
        uint64_t number;

        if (parse_u64(word, &number))
            count = number;
        else if (strcasecmp(word, "no_consume") != 0)
            format_into(type, GRES_WORD, "%s", word);
    }
    return count;
}

/* As slurmd does: each entry of Gres= in turn takes as many of gres.conf's files as it counts. */
static void merge(const struct scan *scan, struct gres_conf *conf)
{
    const struct gres_conf *listed = &scan->listed;
    const char *cursor = scan->gres;
    bool taken[MOST_GRES] = {false};
    char item[2 * GRES_WORD];
    char type[GRES_WORD];

    while (list_next(&cursor, item, sizeof item)) {
        int next = 0;

        for (uint64_t left = parse_gres(item, type); left > 0 && conf->count < MOST_GRES; left--) {
            struct gres_gpu *gpu = &conf->gpus[conf->count++];

            while (next < listed->count &&
                   (taken[next] || (type[0] && strcasecmp(type, listed->gpus[next].type) != 0)))
                next++;
            if (next < listed->count) {
                *gpu = listed->gpus[next];
                taken[next] = true;
            }
            format_into(gpu->type, sizeof gpu->type, "%s", type);
        }
    }
}

void gres_conf_read(const char *slurm_conf, const char *node, struct gres_conf *conf)
{
    AUTO_FREE struct scan *scan = xcalloc(1, sizeof *scan);
    char copy[PATH_MAX];

    format_into(copy, sizeof copy, "%s", slurm_conf);

    const char *folder = dirname(copy);
    const char *slash = strrchr(slurm_conf, '/');

    scan->node = node;
    slurm_lines_read(folder, slash ? slash + 1 : slurm_conf, take_slurm_line, scan);
    slurm_lines_read(folder, "gres.conf", take_gres_line, scan);

    memset(conf, 0, sizeof *conf);
    merge(scan, conf);
    /* A dynamic node is not in slurm.conf. */
    if (conf->count == 0)
        *conf = scan->listed;

    memcpy(conf->divided, scan->divided.gpus, sizeof conf->divided);

    const char *autodetect =
        scan->local_autodetect[0] ? scan->local_autodetect : scan->listed.autodetect;

    conf->autodetect[0] = '\0';
    if (strcasecmp(autodetect, "off") != 0)
        format_into(conf->autodetect, sizeof conf->autodetect, "%s", autodetect);
    conf->links_instances = strverscmp(SLURM_RELEASE, "23.02") < 0;
}

int gres_conf_parts(const struct gres_conf *conf, const char *file)
{
    for (int i = 0; i < MOST_GRES; i++) {
        if (strcmp(conf->divided[i].file, file) == 0)
            return conf->divided[i].parts;
    }
    return 0;
}

bool gres_conf_equal(const struct gres_conf *a, const struct gres_conf *b)
{
    bool equal = a->count == b->count && strcmp(a->autodetect, b->autodetect) == 0;

    for (int i = 0; i < MOST_GRES && equal; i++)
        equal = a->divided[i].parts == b->divided[i].parts &&
                strcmp(a->divided[i].file, b->divided[i].file) == 0;
    for (int i = 0; i < a->count && equal; i++)
        equal = strcmp(a->gpus[i].type, b->gpus[i].type) == 0 &&
                strcmp(a->gpus[i].file, b->gpus[i].file) == 0 &&
                strcmp(a->gpus[i].last_file, b->gpus[i].last_file) == 0;
    return equal;
}
