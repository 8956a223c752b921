/* dvfs_text.h - frequency control's evidence, as lines of a summary */
#ifndef SJOULE_DVFS_TEXT_H
#define SJOULE_DVFS_TEXT_H

#include "common/json.h"

#include <stdio.h>

enum { DVFS_LINE = 512 };

/* `evidence` is as in controller/policy/policy.h, with "keep" and "cpu_s". It may be NULL.
 * `energy_j` and `elapsed_s` are the job's, under control. */
void print_dvfs(FILE *out, const json_t *evidence, double energy_j, double elapsed_s);
/* The first line of that, without its label. */
const char *show_dvfs(char line[DVFS_LINE], const json_t *evidence, double energy_j,
                      double elapsed_s);
void print_dvfs_overhead(FILE *out, const json_t *evidence);
/* Its time at each frequency, most first. */
void print_dvfs_clocks(FILE *out, const json_t *evidence);

#endif
