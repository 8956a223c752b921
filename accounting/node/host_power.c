#include "accounting/node/host_power.h"

#include "accounting/ledger/nesting.h"
#include "accounting/node/node.h"
#include "common/util.h"

#include <math.h>

void load_mark_take(struct load_mark *mark, int root_fd, int cpus, int64_t now)
{
    mark->at = now;
    mark->known = os_counts_read(root_fd, &mark->counts);
    mark->clock_khz = os_clock_khz(root_fd, cpus);
}

/* The kernel's iowait can fall. */
static double share_of(int64_t gain, int64_t all)
{
    return (double)MIN(MAX(gain, 0), all) / (double)all;
}

bool load_between(const struct load_mark *from, const struct load_mark *to, struct os_load *load)
{
    const struct os_counts *a = &from->counts;
    const struct os_counts *b = &to->counts;
    int64_t all = b->all_ticks - a->all_ticks;

    *load = (struct os_load){NAN, NAN, NAN, NAN, NAN};
    if (!from->known || !to->known || all <= 0 || to->at <= from->at)
        return false;
    load->user = share_of(b->user_ticks - a->user_ticks, all);
    load->system = share_of(b->system_ticks - a->system_ticks, all);
    load->iowait = share_of(b->iowait_ticks - a->iowait_ticks, all);
    if (a->switches >= 0 && b->switches >= a->switches)
        load->ctx_per_s =
            (double)(b->switches - a->switches) * SECOND / (double)(to->at - from->at);
    if (from->clock_khz > 0 && to->clock_khz > 0)
        load->clock_ghz = (double)(from->clock_khz + to->clock_khz) / 2e6;
    return true;
}

void power_mark_take(struct power_mark *mark, const struct node *node)
{
    mark->meter_count = node->ledger->meter_count;
    for (int i = 0; i < mark->meter_count; i++) {
        const struct point *last = series_last(&node->ledger->meters[i].energy);

        mark->points[i] = last && !node->meters[i].failing ? *last : (struct point){.at = NEVER};
    }
}

static double watts_since(const struct meter *meter, const struct point *mark)
{
    const struct point *last = series_last(&meter->energy);

    if (!last || last->at <= mark->at || last->value < mark->value || meter->gap_end > mark->at)
        return NAN;
    for (size_t i = 0; i < meter->energy.count; i++) {
        if (meter->energy.points[i].after_gap && meter->energy.points[i].at > mark->at)
            return NAN;
    }
    return (double)(last->value - mark->value) / (double)(last->at - mark->at);
}

double host_power_since(const struct node *node, const struct power_mark *mark)
{
    double watts[MOST_METERS] = {0};

    if (mark->meter_count != node->ledger->meter_count)
        return NAN;
    for (int i = 0; i < mark->meter_count; i++)
        watts[i] =
            node->meters[i].failing ? NAN : watts_since(&node->ledger->meters[i], &mark->points[i]);
    return host_power_of(node, watts);
}

double host_power_of(const struct node *node, const double watts[MOST_METERS])
{
    const struct ledger *ledger = node->ledger;
    double sum = 0;

    for (int i = 0; i < ledger->meter_count; i++) {
        const struct meter_info *info = &ledger->meters[i].info;
        bool in_host = info->parent >= 0 && nesting_is_host(&ledger->meters[info->parent].info);

        if (info->estimated || info->has_cores)
            return NAN;
        if (nesting_is_host(info) != in_host)
            sum += in_host ? -watts[i] : watts[i];
    }
    return sum > 0 ? sum : NAN;
}

const char *host_power_scope(const struct node *node)
{
    for (int i = 0; i < node->ledger->meter_count; i++) {
        if (node->ledger->meters[i].info.component == COMPONENT_OTHER)
            return "node";
    }
    return "parts";
}
