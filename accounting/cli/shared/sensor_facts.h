/* sensor_facts.h - a sensor's response, as `sjoule trace` and `sjoule sensors` show it */
#ifndef SJOULE_SENSOR_FACTS_H
#define SJOULE_SENSOR_FACTS_H

#include "accounting/ledger/sensor_response.h"
#include "accounting/render/phase_text.h"
#include "common/errmsg.h"

/* To six decimals. NAN is null. */
void set_figure(json_t *object, const char *key, double value);
void set_update_interval(json_t *object, struct update_interval update);
void set_response(json_t *object, const struct response *response);

/* One indented line of a report, folded to 80 columns. */
void print_fact(const char *label, const char *fmt, ...) PRINTF_LIKE(2, 3);
/* Each as a paragraph, after a blank line if there are any. */
void print_notes(const json_t *notes);
void print_update_interval(struct update_interval update);
void print_response(const struct response *response);

#endif
