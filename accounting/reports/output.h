/* output.h - where a report goes and in what form, and figures that several reports show */
#ifndef SJOULE_OUTPUT_H
#define SJOULE_OUTPUT_H

#include "accounting/render/document.h"
#include "accounting/render/units.h"

enum form { FORM_TEXT, FORM_HTML, FORM_JSON, FORM_RECORDS };

/* Some reports return this in place of -1 if the fault is in what was asked. */
enum { BAD_REQUEST = -2 };

struct output {
    FILE *out;
    FILE *notes; /* for remarks that are no part of the report, such as why it is empty */
    enum form form;
    enum table_style style;
    const char *delimiter;
    bool no_header;
    const char *path;         /* of a file for the HTML, or NULL */
    struct outer_page *outer; /* as in struct document */
};

/* The document writes to `out`, which becomes the file if one was named. */
int output_open(const struct output *output, struct document *document, struct errmsg *err);
void output_records(const struct output *output, const json_t *objects, const char *keys);

/* The member in units of `unit`, to suit a column whose largest value is `largest` of them.
 * Blank if it is absent. */
const char *show_member_in(char out[FIGURE_SIZE], const json_t *object, const char *key,
                           double unit, double largest);
/* Adds that as a sheet's next cell. */
#define sheet_add_member(sheet, ...) sheet_add(sheet, show_member_in(FIGURE, __VA_ARGS__))
/* "1.35 EUR, 1.08 kg CO2e (with PUE 1.20)", from cost, currency, carbon_g and pue; or "". */
const char *say_footprint(struct phrase *phrase, const json_t *figures);
/* A sentence on what the meters include in the energy that was not imported, which it calls
 * `subject`. A part that lacks a node's meter is given as a share of whole_j, called `whole`. */
const char *say_meters_scope(struct phrase *phrase, const json_t *total, const char *subject,
                             const char *whole, double whole_j);
/* Sentences on a total's scope, from energy_j, parts_j and imported_j; and on the tariffs, from
 * pue_low, pue_high and tariffs_from. */
void say_scope(struct phrase *phrase, const json_t *total);
void say_tariffs(struct phrase *phrase, const json_t *head);

/* A sentence for each kind in estimated_rates. say_tariffs() includes them. */
void say_estimated_rates(struct phrase *phrase, const json_t *head);

#endif
