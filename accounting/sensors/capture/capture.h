/* capture.h - save a node's sensor files for a bug report */
#ifndef SJOULE_CAPTURE_H
#define SJOULE_CAPTURE_H

#include "common/config.h"

#include <stdio.h>

/* Fills `folder`, which must be new or empty, with a tree that works as a SysRoot. What NVML
 * reports goes into nvml.txt, and the files that could not be read are listed in missing.txt.
 * Returns the number of files saved, or -1. No sensor can make it wait for more than some seconds.
 * An anonymous capture leaves out what anonymize.h lists. */
int sensors_capture(const struct config *config, const char *folder, bool is_anonymous,
                    struct errmsg *err);

/* Its first step, for a caller that wants a bad folder refused early. */
int capture_make_folder(const char *folder, struct errmsg *err);

/* Writes all that NVML tells, or its result for a call that fails. Can block. */
void nvml_report(const char *library, FILE *out);

#endif
