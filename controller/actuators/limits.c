#include "controller/actuators/limits.h"

#include "common/util.h"
#include "controller/actuators/journal.h"

#include <stdlib.h>

struct limits {
    struct setting *originals;
    size_t count;
    int value; /* the last written, while `journalled` */
    bool journalled;
    char *run_dir;
    char *journal;
};

struct limits *limits_create(const char *run_dir, const char *journal)
{
    struct limits *limits = xcalloc(1, sizeof *limits);

    limits->run_dir = xstrdup(run_dir);
    limits->journal = xstrdup(journal);
    return limits;
}

void limits_destroy(struct limits *limits)
{
    if (!limits)
        return;
    free(limits->originals);
    free(limits->run_dir);
    free(limits->journal);
    free(limits);
}

int limits_add(struct limits *limits, const char *target, int *original, struct errmsg *err)
{
    if (actuator_read(target, original, err) < 0)
        return -1;
    limits->originals = xrealloc(limits->originals, limits->count + 1, sizeof *limits->originals);
    limits->originals[limits->count].value = *original;
    format_into(limits->originals[limits->count++].target, TARGET_SIZE, "%s", target);
    return 0;
}

int limits_set(struct limits *limits, int value, struct errmsg *err)
{
    bool changes = limits->journalled && value != limits->value;

    for (size_t i = 0; !limits->journalled && i < limits->count; i++)
        changes |= value != limits->originals[i].value;
    if (!changes)
        return 0;

    /* `sjouled --restore` may have removed the journal. */
    bool saved = limits->journalled && journal_exists(limits->run_dir, limits->journal);

    if (!saved &&
        journal_save(limits->run_dir, limits->journal, limits->originals, limits->count, err) < 0)
        return -1;
    limits->journalled = true;
    limits->value = value;
    for (size_t i = 0; i < limits->count; i++) {
        if (actuator_set(limits->originals[i].target, value, err) < 0)
            return -1;
    }
    return 0;
}

int limits_restore(struct limits *limits, struct errmsg *err)
{
    if (!limits->journalled)
        return 0;
    /* The epilog may have restored the journal and removed it just before our last write. */
    for (size_t i = 0; i < limits->count; i++)
        actuator_set(limits->originals[i].target, limits->originals[i].value, err);
    limits->journalled = false;
    return journal_restore(limits->run_dir, limits->journal, err);
}

void limits_give_way(struct limits *limits)
{
    struct errmsg ignored; /* the journal stays, for a later try */
    int value;

    for (size_t i = 0; limits->journalled && i < limits->count; i++) {
        const struct setting *original = &limits->originals[i];

        if (actuator_read(original->target, &value, &ignored) == 0 && value == limits->value)
            actuator_set(original->target, original->value, &ignored);
    }
    limits->journalled = false;
}
