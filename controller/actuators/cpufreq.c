#include "controller/actuators/cpufreq.h"

#include "common/file.h"
#include "common/util.h"
#include "controller/actuators/journal.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CPU_FOLDER "/sys/devices/system/cpu"

/* A driver without a table gets steps of this size, or of a multiple if they would be too many. */
enum { STEP_KHZ = 100000, LONGEST_LIST = 8192 };

struct cpufreq {
    struct setting *originals;
    size_t count;
    int reference_khz;
    int khz; /* the last written */
    bool journalled;
    char run_dir[CONFIG_TEXT];
    char journal[32];
};

typedef int policy_fn(const char *folder, const struct idset *members, void *context);

static bool read_text(const char *folder, const char *file, char *text, size_t size)
{
    char path[PATH_MAX];

    format_into(path, sizeof path, "%s/%s", folder, file);
    return file_read(path, text, size) > 0;
}

/* 0 if it cannot be read. */
static int read_khz(const char *folder, const char *file)
{
    char text[32];

    return read_text(folder, file, text, sizeof text) ? (int)strtol(text, NULL, 10) : 0;
}

static bool read_cpus(const char *folder, const char *file, struct idset *cpus)
{
    char text[LONGEST_LIST];
    bool found = read_text(folder, file, text, sizeof text);

    idset_parse(cpus, text);
    return found;
}

void cpufreq_online_cpus(const char *sys_root, struct idset *cpus)
{
    if (read_cpus(sys_root, CPU_FOLDER "/online", cpus))
        return;
    for (int cpu = 0; cpu < MIN(sysconf(_SC_NPROCESSORS_ONLN), IDSET_SIZE); cpu++)
        idset_add(cpus, cpu);
}

/* Visits the folders PARENT/STEM<number>ENDING. Returns how many were policies, or -1. */
static int visit_folders(const char *parent, const char *stem, const char *ending, policy_fn *visit,
                         void *context)
{
    DIR *dir = opendir(parent);
    char folder[PATH_MAX];
    struct idset members;
    int count = 0;

    for (const struct dirent *entry; dir && count >= 0 && (entry = readdir(dir));) {
        if (strncmp(entry->d_name, stem, strlen(stem)) != 0)
            continue;
        format_into(folder, sizeof folder, "%s/%s%s", parent, entry->d_name, ending);
        if (read_khz(folder, "scaling_max_freq") <= 0)
            continue;
        if (!read_cpus(folder, "affected_cpus", &members) &&
            !read_cpus(folder, "related_cpus", &members))
            idset_parse(&members, entry->d_name + strlen(stem));
        if (idset_count(&members) > 0)
            count = visit(folder, &members, context) < 0 ? -1 : count + 1;
    }
    if (dir)
        closedir(dir);
    return count;
}

static int visit_policies(const char *sys_root, policy_fn *visit, void *context)
{
    const char *root = strcmp(sys_root, "/") == 0 ? "" : sys_root;
    char parent[PATH_MAX];

    format_into(parent, sizeof parent, "%s" CPU_FOLDER "/cpufreq", root);

    int count = visit_folders(parent, "policy", "", visit, context);

    format_into(parent, sizeof parent, "%s" CPU_FOLDER, root);
    return count ? count : visit_folders(parent, "cpu", "/cpufreq", visit, context);
}

static int remember(const char *folder, const struct idset *members, void *memory)
{
    int *highest = &((struct cpufreq_memory *)memory)->khz[idset_next(members, 0)];

    *highest = MAX(*highest, read_khz(folder, "scaling_max_freq"));
    return 0;
}

void cpufreq_remember(const char *sys_root, struct cpufreq_memory *memory)
{
    visit_policies(sys_root, remember, memory);
}

struct search {
    const struct idset *cpus;
    struct cpufreq_memory *memory;
    struct cpufreq *cpufreq;
    struct errmsg *err;
    struct idset covered;
    int least_khz;
    bool may_pass;
    char table[LONGEST_LIST];
};

static int claim(const char *folder, const struct idset *members, void *context)
{
    struct search *search = context;
    struct cpufreq *cpufreq = search->cpufreq;
    int khz = read_khz(folder, "scaling_max_freq");

    if (!idset_meets(members, search->cpus))
        return 0;
    if (!idset_within(members, search->cpus))
        return errmsg_set(search->err, "its cores share a clock with cores that it does not hold");
    remember(folder, members, search->memory);
    search->may_pass = khz < search->memory->khz[idset_next(members, 0)];
    if (search->may_pass)
        return errmsg_set(search->err, "its CPUs are already held below their usual limit");
    if (cpufreq->count > 0 && khz != cpufreq->reference_khz)
        return errmsg_set(search->err, "its CPUs have different frequency limits");

    cpufreq->originals = xrealloc(cpufreq->originals, cpufreq->count + 1, sizeof(struct setting));

    struct setting *original = &cpufreq->originals[cpufreq->count++];

    original->khz = cpufreq->reference_khz = cpufreq->khz = khz;
    if (!format_into(original->path, sizeof original->path, "%s/scaling_max_freq", folder) ||
        access(original->path, W_OK) < 0)
        return errmsg_set(search->err, "sjoule may not change this node's CPU frequency");
    IDSET_EACH (cpu, members)
        idset_add(&search->covered, cpu);
    search->least_khz = MAX(search->least_khz, MAX(read_khz(folder, "scaling_min_freq"),
                                                   read_khz(folder, "cpuinfo_min_freq")));
    read_text(folder, "scaling_available_frequencies", search->table, sizeof search->table);
    return 0;
}

/* Threads of one core share its clock, whatever their policies say. */
static bool has_whole_cores(const char *sys_root, const struct idset *cpus)
{
    char file[96];
    struct idset siblings;

    IDSET_EACH (cpu, cpus) {
        format_into(file, sizeof file, CPU_FOLDER "/cpu%d/topology/thread_siblings_list", cpu);
        if (read_cpus(sys_root, file, &siblings) && !idset_within(&siblings, cpus))
            return false;
    }
    return true;
}

/* The highest entry of a table that is below `khz`, or 0. */
static int next_below(const char *table, int khz)
{
    long best = 0;
    char *end;

    for (long entry; (entry = strtol(table, &end, 10)) > 0; table = end)
        best = entry < khz ? MAX(best, entry) : best;
    return (int)best;
}

static void list_states(const struct search *search, struct policy_setup *setup)
{
    int top = search->cpufreq->reference_khz;
    int least = MAX(search->least_khz, STEP_KHZ);
    int step = STEP_KHZ * ((top - least) / STEP_KHZ / (MOST_STATES - 1) + 1);
    bool has_table = next_below(search->table, INT_MAX) > 0;
    int falling[MOST_STATES];
    int count = 0;

    /* A limit rounds down to the table, so the entry that the reference stands for is skipped. */
    for (int khz = top; khz >= least && count < MOST_STATES;) {
        falling[count++] = khz;
        khz = has_table ? next_below(search->table, next_below(search->table, khz + 1))
                        : (khz - 1) / step * step;
    }
    for (setup->state_count = 0; count > 0;)
        setup->khz[setup->state_count++] = falling[--count];
}

static int survey(const char *sys_root, struct search *search, struct policy_setup *setup)
{
    if (visit_policies(sys_root, claim, search) < 0)
        return -1;
    if (search->cpufreq->count == 0 || !idset_within(search->cpus, &search->covered))
        return errmsg_set(search->err, "this node has no cpufreq driver");
    if (!has_whole_cores(sys_root, search->cpus))
        return errmsg_set(search->err, "it holds only some threads of a core");
    list_states(search, setup);
    if (setup->state_count < 2)
        return errmsg_set(search->err, "its CPUs are fixed at one frequency");
    return 0;
}

struct cpufreq *cpufreq_open(const struct config *config, const struct idset *cpus,
                             struct cpufreq_memory *memory, const char *journal,
                             struct policy_setup *setup, struct errmsg *err)
{
    struct cpufreq *cpufreq = xcalloc(1, sizeof *cpufreq);
    struct search search = {.cpus = cpus, .memory = memory, .cpufreq = cpufreq, .err = err};

    format_into(cpufreq->run_dir, sizeof cpufreq->run_dir, "%s", config->run_dir);
    format_into(cpufreq->journal, sizeof cpufreq->journal, "%s", journal);
    if (survey(config->sys_root, &search, setup) == 0)
        return cpufreq;
    cpufreq_close(cpufreq);
    errno = search.may_pass ? EAGAIN : ENOTSUP;
    return NULL;
}

void cpufreq_close(struct cpufreq *cpufreq)
{
    if (cpufreq)
        free(cpufreq->originals);
    free(cpufreq);
}

int cpufreq_set(struct cpufreq *cpufreq, int khz, struct errmsg *err)
{
    if (khz == cpufreq->khz)
        return 0;

    /* `sjouled --restore` may have removed the journal. */
    bool saved = cpufreq->journalled && journal_exists(cpufreq->run_dir, cpufreq->journal);

    if (!saved && journal_save(cpufreq->run_dir, cpufreq->journal, cpufreq->originals,
                               cpufreq->count, err) < 0)
        return -1;
    cpufreq->journalled = true;
    cpufreq->khz = khz;
    for (size_t i = 0; i < cpufreq->count; i++) {
        if (setting_write(cpufreq->originals[i].path, khz, err) < 0)
            return -1;
    }
    return 0;
}

int cpufreq_restore(struct cpufreq *cpufreq, struct errmsg *err)
{
    if (!cpufreq->journalled)
        return 0;
    /* The epilog may have restored the journal and removed it just before our last write. */
    for (size_t i = 0; i < cpufreq->count; i++)
        setting_write(cpufreq->originals[i].path, cpufreq->originals[i].khz, err);
    cpufreq->journalled = false;
    cpufreq->khz = cpufreq->reference_khz;
    return journal_restore(cpufreq->run_dir, cpufreq->journal, err);
}

void cpufreq_give_way(struct cpufreq *cpufreq)
{
    struct errmsg ignored; /* the journal stays, for a later try */
    char text[32];

    for (size_t i = 0; cpufreq->journalled && i < cpufreq->count; i++) {
        const struct setting *original = &cpufreq->originals[i];

        if (file_read(original->path, text, sizeof text) > 0 &&
            strtol(text, NULL, 10) == cpufreq->khz)
            setting_write(original->path, original->khz, &ignored);
    }
    cpufreq->journalled = false;
}
