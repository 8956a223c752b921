/* command_report.c - the marks and the phases of a command that `sjoule run` measures */
#include "accounting/phases/phase_rows.h"

#include "accounting/phases/work.h"
#include "common/file.h"
#include "common/protocol/marks.h"
#include "common/util.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

/* The command inherits no descriptor, and finds the pipe through /proc. */
int command_open_marks(void)
{
    int ends[2];

    if (pipe2(ends, O_NONBLOCK | O_CLOEXEC) < 0)
        return -1;
    close(ends[1]);
    set_own_variables(MARKS_NAMES(MARKS_PATH_VARIABLE),
                      PATH_OF("/proc/%d/fd/%d", getpid(), ends[0]));
    set_own_variables(MARKS_NAMES(MARKS_FD_VARIABLE), NULL);
    return ends[0];
}

static json_t *automatic_rows(const json_t *segments, const struct phase_view *view)
{
    json_auto_t *all = json_array();

    for (EACH_ITEM(item, segments))
        json_array_extend(all, json_object_get(item, "list"));

    return phase_rows_grouped(all, view);
}

/* By the rule of the view sjoule.phases. */
static bool has_names(const json_t *totals)
{
    const json_t *unmarked = json_array_get(totals, 0);

    return json_array_size(totals) > 1 || jget_int(unmarked, "dropped") > 0 ||
           jget_number(unmarked, "work") > 0;
}

json_t *command_report(const json_t *lists, const struct tally *used, int64_t start,
                       const char *cei_tiers)
{
    const json_t *totals = json_object_get(lists, "phases");
    double flops;
    const char *source = work_source(json_object_get(lists, "work"), used->span_us, &flops);
    const struct phase_view view = {
        .start = start,
        .knows_flops = source && strcmp(source, "declared") != 0,
        .tiers = cei_tiers[0] ? cei_tiers : NULL,
    };
    double covered = (double)used->covered_us / (double)MAX(used->span_us, 1);
    double cei = source && covered >= 0.5 && tally_total(used) > 0
                     ? flops * covered / 1e3 / (double)tally_total(used)
                     : NAN;
    json_t *automatic = automatic_rows(json_object_get(lists, "stretches"), &view);

    return json_pack("{so so so? ss? so? ss?}", "phases",
                     has_names(totals) ? phase_rows_named(totals, &view) : json_copy(automatic),
                     "auto_phases", automatic, "flops", source ? json_real(flops) : NULL,
                     "flops_source", source, "cei_gflop_per_j", json_real(cei), "cei_tier",
                     cei_tier(cei, view.tiers));
}
