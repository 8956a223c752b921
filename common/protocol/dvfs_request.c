#include "common/protocol/dvfs_request.h"

#include "common/parse.h"
#include "common/text.h"
#include "common/util.h"

#include <string.h>
#include <strings.h>

bool dvfs_parse(const char *value, struct dvfs_request *request)
{
    enum dvfs_mode mode = DVFS_ON;
    double keep = DEFAULT_KEEP;

    if (!value || !value[0] || strcasecmp(value, "on") == 0)
        mode = DVFS_ON;
    else if (strcasecmp(value, "off") == 0)
        mode = DVFS_OFF;
    else if (strcasecmp(value, "dry-run") == 0)
        mode = DVFS_DRY_RUN;
    else if (!parse_keep(value, &keep))
        return false;
    request->mode = mode;
    request->keep = keep;
    return true;
}

void dvfs_read_comment(const char *comment, struct dvfs_request *request)
{
    static const char separators[] = ",; \t\n";

    while (comment && *(comment += strspn(comment, separators))) {
        size_t length = strcspn(comment, separators);

        if (request->mode == DVFS_UNSAID && text_is_word(comment, length, "ECHO=1"))
            dvfs_parse("on", request);
        if (request->mode == DVFS_UNSAID && text_is_word(comment, length, "ECHO=0"))
            dvfs_parse("off", request);
        request->overhead |= text_is_word(comment, length, "COLLECT_OVERHEAD=1");
        comment += length;
    }
}

/* Finds a partition in a list of PARTITION or PARTITION:R. Its own entry comes before ALL's. */
static bool find_rule(const char *list, const char *partition, double *keep)
{
    char item[CONFIG_NAME];
    bool found = false;

    while (list_next(&list, item, sizeof item)) {
        char *colon = strchr(item, ':');

        if (colon)
            *colon = '\0';

        bool is_own = partition && strcmp(item, partition) == 0;

        if (!is_own && strcasecmp(item, "ALL") != 0)
            continue;
        found = true;
        if (!colon || !parse_keep(colon + 1, keep))
            *keep = DEFAULT_KEEP;
        if (is_own)
            break;
    }
    return found;
}

void dvfs_apply_site(const struct config *config, const char *partition,
                     struct dvfs_request *request)
{
    double keep;

    if (find_rule(config->dvfs_forbidden, partition, &keep)) {
        request->forbidden = request->mode > DVFS_OFF;
        return;
    }
    if (request->mode == DVFS_UNSAID && find_rule(config->dvfs_default, partition, &request->keep))
        request->mode = DVFS_ON;
    if (find_rule(config->dvfs_lowest, partition, &keep))
        request->keep = MAX(request->keep, keep);
}
