#include "accounting/formats/job_export.h"

#include "common/text.h"
#include "common/util.h"

#include <string.h>

enum { LONGEST_PATH = 512 };

/* `open` has a slash before each name. */
static void move_to(char *open, const char *path, bool nests, double at_s,
                    const struct region_walk *walk)
{
    char wanted[LONGEST_PATH] = "";

    if (path[0])
        format_into(wanted, sizeof wanted, "/%s", path);
    while (open[0] && !path_is_within(wanted, open)) {
        char *slash = nests ? strrchr(open, '/') : open;

        walk->leave(walk->context, at_s, slash + 1);
        *slash = '\0';
    }
    for (size_t used = strlen(open); wanted[used]; used = strlen(open)) {
        int length = 1 + (int)strcspn(wanted + used + 1, nests ? "/" : "");

        format_into(open + used, LONGEST_PATH - used, "%.*s", length, wanted + used);
        walk->enter(walk->context, at_s, open + used + 1);
    }
}

void walk_regions(const json_t *run, const char *node, const struct region_walk *walk)
{
    char open[LONGEST_PATH] = "";
    double end_s = 0;

    for (EACH_ITEM(span, json_object_get(run, "spans"))) {
        double start_s = MAX(jget_number(span, "start_s"), end_s);

        if (node ? !jtext_is(span, "node", node) : jhas(span, "node"))
            continue;
        if (start_s > end_s)
            move_to(open, "", node, end_s, walk);
        move_to(open, jget_text(span, "phase"), node, start_s, walk);
        end_s = MAX(jget_number(span, "end_s"), start_s);
    }
    move_to(open, "", node, end_s, walk);
}

json_t *export_nodes(const json_t *run)
{
    json_t *nodes = json_object();

    for (EACH_ITEM(item, json_object_get(run, "timelines")))
        json_object_set(nodes, jget_text(item, "node"), json_object_get(item, "buckets"));
    for (EACH_ITEM(item, json_object_get(run, "spans"))) {
        if (jhas(item, "node") && !json_object_get(nodes, jget_text(item, "node")))
            json_object_set_new(nodes, jget_text(item, "node"), json_null());
    }
    return nodes;
}
