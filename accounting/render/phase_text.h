/* phase_text.h - the table of phases, from rows with the columns of sjoule.phases */
#ifndef SJOULE_PHASE_TEXT_H
#define SJOULE_PHASE_TEXT_H

#include "accounting/render/units.h"
#include "common/json.h"

#include <stdio.h>

/* Into the order in which they first ran, each followed by those inside it. */
void sort_phases(json_t *rows);
/* Sorts them too. Rows with a member "key" get a column for it, to go with a plot. */
void print_phases(FILE *out, json_t *rows);

/* One folded line, from the columns of job_cei and, if they are there, of job_cei_rank. */
void print_cei(FILE *out, const char *label, const json_t *cei);

/* 4.2 ms, 1.14 s or 01:02:03. */
const char *show_span(char out[FIGURE_SIZE], double seconds);

/* compare_text.c: the result of comparison_make(), by component and by phase. */
void print_comparison(FILE *out, const json_t *comparison);

#endif
