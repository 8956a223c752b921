/* accept_report.h - the acceptance test's verdicts as text */
#ifndef SJOULE_ACCEPT_REPORT_H
#define SJOULE_ACCEPT_REPORT_H

#include "common/json.h"

/* Takes what accept_judge() gave. */
void accept_print(const json_t *report);

#endif
