/* phase_text.h - the table of phases, from rows with the columns of sjoule.phases */
#ifndef SJOULE_PHASE_TEXT_H
#define SJOULE_PHASE_TEXT_H

#include "accounting/render/document.h"
#include "accounting/render/units.h"
#include "common/json.h"

#include <stdio.h>

/* Into the order in which they first ran, each followed by those inside it. */
void sort_phases(json_t *rows);
/* Sorts them too. Rows with a member "key" get a column for it, to go with a plot. */
void print_phases(FILE *out, json_t *rows);

/* 4.2 ms, 1.14 s or 01:02:03. */
const char *show_span(char out[FIGURE_SIZE], double seconds);

/* compare_text.c: the result of comparison_make(), by component and by phase. */
void print_comparison(const struct document *document, const json_t *comparison);

#endif
