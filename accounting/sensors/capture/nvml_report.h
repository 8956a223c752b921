/* nvml_report.h - all that sjoule can learn from NVML, as text for a bug report */
#ifndef SJOULE_NVML_REPORT_H
#define SJOULE_NVML_REPORT_H

#include <stdio.h>

/* A call that fails is reported with NVML's result. Can block. */
void nvml_report(const char *library, FILE *out);

#endif
