/* output.h - the options that choose a report's form, and figures that several reports show */
#ifndef SJOULE_OUTPUT_H
#define SJOULE_OUTPUT_H

#include "accounting/render/document.h"
#include "accounting/render/units.h"

enum form { FORM_TEXT, FORM_HTML, FORM_JSON, FORM_RECORDS };

/* For getopt_long(), with n, p and P. A command's own codes follow. */
enum { OUTPUT_JSON = 256, OUTPUT_CSV, OUTPUT_HTML, OUTPUT_DELIMITER, OUTPUT_OTHERS };

/* clang-format off */
#define RECORD_OPTIONS \
    {"json", no_argument, NULL, OUTPUT_JSON}, \
    {"csv", no_argument, NULL, OUTPUT_CSV}, \
    {"parsable", no_argument, NULL, 'p'}, \
    {"parsable2", no_argument, NULL, 'P'}, \
    {"delimiter", required_argument, NULL, OUTPUT_DELIMITER}, \
    {"noheader", no_argument, NULL, 'n'}
/* clang-format on */

/* All zeros is text. */
struct output {
    enum form form;
    enum table_style style;
    const char *delimiter;
    bool no_header;
    const char *path; /* of --html=FILE */
};

/* False if the option is none of these. */
bool output_option(struct output *output, int option, const char *argument);
/* The document writes to stdout, which becomes the file if one was named. */
int output_open(const struct output *output, struct document *document, struct errmsg *err);
void output_records(const struct output *output, const json_t *objects, const char *keys);
void output_json(const json_t *value);

/* The member in units of `unit`, to suit a column whose largest value is `largest` of them.
 * Blank if it is absent. */
const char *show_member_in(char out[FIGURE_SIZE], const json_t *object, const char *key,
                           double unit, double largest);
/* As "4%". A share that is not 0 or all never looks so. */
const char *show_share(char out[FIGURE_SIZE], double part, double whole);
/* "1.35 EUR, 1.08 kg CO2e (with PUE 1.20)", from cost, currency, carbon_g and pue; or "". */
const char *say_footprint(struct phrase *phrase, const json_t *figures);
/* Sentences on a total's scope, from energy_j, parts_j and imported_j; and on the tariffs, from
 * pue_low, pue_high and tariffs_from. */
void say_scope(struct phrase *phrase, const json_t *total);
void say_tariffs(struct phrase *phrase, const json_t *head);

#endif
