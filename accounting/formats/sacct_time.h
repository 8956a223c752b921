/* sacct_time.h - a time as SLURM_TIME_FORMAT may have had it printed */
#ifndef SJOULE_SACCT_TIME_H
#define SJOULE_SACCT_TIME_H

#include "accounting/formats/datetime.h"
#include "accounting/formats/sacct_file.h"

/* Whether the time can be read only if the order of day and month is known, as 01/02/2026. */
bool sacct_time_needs_order(const char *text);
/* The order that a time such as 13/02/2026 proves, or SACCT_ORDER_UNKNOWN. */
enum sacct_date_order sacct_time_order(const char *text);

/* Returns 1 if the time names no zone and was read in the local one, 0 if it needs none, or -1. */
int sacct_time_parse(const char *text, enum sacct_date_order order, struct moment *moment,
                     struct errmsg *err);

#endif
