#include "accounting/cli/shared/sacct_history.h"

#include "accounting/formats/sacct_file.h"
#include "accounting/render/units.h"
#include "common/clock.h"
#include "common/parse.h"
#include "common/protocol/wire.h"
#include "common/slurm/sacctmgr.h"
#include "common/util.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BATCH_JOBS = 1000, FIELDS_SIZE = 512 };

static int cannot_keep(struct errmsg *err)
{
    return errmsg_set(err, "cannot write a temporary file in /tmp: %s", strerror(errno));
}

/* sacct refuses a field that it does not have, so it is asked which it has. */
static int choose_fields(char fields[FIELDS_SIZE], struct errmsg *err)
{
    AUTO_FCLOSE FILE *known =
        run_slurm_tool((const char *const[]){"sacct", "--helpformat", NULL}, MINUTE, err);
    char name[64];

    if (!known)
        return -1;
    format_into(fields, FIELDS_SIZE, "%s", SACCT_FIELDS);
    while (fscanf(known, "%63s", name) == 1) {
        if (list_contains(SACCT_NEWER_FIELDS, name))
            format_append(fields, FIELDS_SIZE, ",%s", name);
    }
    format_append(fields, FIELDS_SIZE, ",JobName");
    return 0;
}

int history_from_sacct(const struct link *link, int64_t since, int64_t until, bool steps,
                       const char *jobs, struct errmsg *err)
{
    char fields[FIELDS_SIZE];
    char delimiter[FIGURE_SIZE];
    const char *const argv[] = {"sacct",
                                steps ? "-aDp" : "-aDpX",
                                "--noconvert",
                                "--delimiter",
                                delimiter,
                                "-M",
                                link->cluster,
                                "-S",
                                show_time(FIGURE, since),
                                "-E",
                                show_time(FIGURE, until),
                                "-o",
                                fields,
                                jobs ? "-j" : NULL,
                                jobs,
                                NULL};

    if (choose_fields(fields, err) < 0)
        return -1;
    /* A job's name may hold a line end and a forged row after it, but not a delimiter that nobody
     * could guess. */
    format_into(delimiter, sizeof delimiter, "~%" PRIx64 "~", (uint64_t)random_id());
    setenv("SLURM_TIME_FORMAT", "%s", 1);

    AUTO_FCLOSE FILE *output = run_slurm_tool(argv, HOUR, err);

    if (!output)
        return -1;
    if (dup2(fileno(output), STDIN_FILENO) < 0 || lseek(STDIN_FILENO, 0, SEEK_SET) < 0)
        return cannot_keep(err);
    return 0;
}

FILE *history_open(struct errmsg *err)
{
    FILE *history = tmpfile();

    if (!history)
        cannot_keep(err);
    return history;
}

int history_add(FILE *history, const json_t *job, struct errmsg *err)
{
    /* json_dumpf() would make a call to stdio for each token. */
    AUTO_FREE char *line = json_dumps(job, JSON_PLAIN);

    return !line || fprintf(history, "%s\n", line) < 0 ? cannot_keep(err) : 0;
}

int history_each_batch(FILE *history,
                       int (*take)(json_t *jobs, bool fits, void *context, struct errmsg *err),
                       void *context, struct errmsg *err)
{
    int result = fseek(history, 0, SEEK_SET) < 0 ? cannot_keep(err) : 0;
    json_auto_t *batch = json_array();
    AUTO_FREE char *line = NULL;
    size_t room = 0;
    size_t size = 0;

    for (ssize_t length = 1; result == 0 && length > 0;) {
        length = getline(&line, &room, history);
        if (size > 0 && (length <= 0 || size + (size_t)length > WIRE_BUDGET ||
                         json_array_size(batch) == BATCH_JOBS)) {
            result = take(batch, size <= WIRE_BUDGET, context, err);
            json_array_clear(batch);
            size = 0;
        }
        if (length > 0) {
            json_array_append_new(batch, json_loads(line, 0, NULL));
            size += (size_t)length;
        }
    }
    return result;
}
