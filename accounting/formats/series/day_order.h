/* day_order.h - whether day or month comes first in a file's dates */
#ifndef SJOULE_DAY_ORDER_H
#define SJOULE_DAY_ORDER_H

#include "accounting/formats/series/periods.h"

/* Returns the order in which every date can be read, or -1. */
int day_order_settle(const struct periods *periods, const struct period_rules *rules,
                     struct errmsg *err);

#endif
