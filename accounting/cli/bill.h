/* bill.h - a month's bill: the first row of list_bill() in sql/code/billing/bills.sql, with its
 * "accounts", their "total", and the "missing" jobs if those were looked for */
#ifndef SJOULE_BILL_H
#define SJOULE_BILL_H

#include "accounting/cli/output.h"

/* In the month's own zone. */
void bill_print(const struct document *document, const json_t *bill);
void bill_print_missing(const struct document *document, const json_t *bill);

#endif
