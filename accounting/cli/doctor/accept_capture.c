/* accept_capture.c - a trial's record, saved beside the node's sensor files */
#include "accounting/cli/doctor/accept_trial.h"

#include "accounting/sensors/capture/anonymize.h"
#include "accounting/sensors/capture/capture.h"
#include "common/util.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#define RECORD_FILE "accept.json"

enum { FORMAT = 1 };

static void anonymize_messages(json_t *object)
{
    for (EACH_MEMBER(value, object)) {
        if (!json_is_string(value))
            continue;

        AUTO_FREE char *text = xstrdup(json_string_value(value));

        anonymize_paths(text);
        json_string_set(value, text);
    }
}

int accept_save(const struct config *config, json_t *record, const char *folder, struct errmsg *err)
{
    char path[PATH_MAX];

    for (EACH_MEMBER(part, record)) {
        anonymize_messages(part);
        for (size_t i = 0; i < json_array_size(part); i++)
            anonymize_messages(json_array_get(part, i));
    }
    jset_int(record, "format", FORMAT);
    jset_text(record, "version", PACKAGE_VERSION);
    if (sensors_capture(config, folder, true, err) < 0)
        return -1;
    format_into(path, sizeof path, "%s/" RECORD_FILE, folder);
    if (json_dump_file(record, path, JSON_PLAIN) < 0)
        return errmsg_set(err, "cannot write %s: %s", path, strerror(errno));
    return 0;
}

json_t *accept_load(const char *folder, struct errmsg *err)
{
    char path[PATH_MAX];
    json_error_t error;

    format_into(path, sizeof path, "%s/" RECORD_FILE, folder);

    AUTO_FCLOSE FILE *file = fopen(path, "re");
    json_auto_t *record = file ? json_loadf(file, 0, &error) : NULL;

    if (!file)
        errmsg_set(err, "cannot read %s: %s", path, strerror(errno));
    else if (!record)
        errmsg_set(err, "%s is damaged: %s", path, error.text);
    else if (jget_int(record, "format") != FORMAT)
        errmsg_set(err, "%s is not a capture of format %d", path, FORMAT);
    else
        return json_incref(record);
    return NULL;
}
