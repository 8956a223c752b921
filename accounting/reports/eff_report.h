/* eff_report.h - one job's page, as text or HTML */
#ifndef SJOULE_EFF_REPORT_H
#define SJOULE_EFF_REPORT_H

#include "accounting/reports/output.h"

/* `job` is from explain_job(), with its "id" as it was asked for and its "advice". */
void eff_print(const struct document *document, const json_t *job);

#endif
