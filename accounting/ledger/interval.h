/* interval.h - book one interval in which no holder changes. For ledger.c alone. */
#ifndef SJOULE_INTERVAL_H
#define SJOULE_INTERVAL_H

#include "accounting/ledger/ledger.h"

void interval_book(struct ledger *ledger, int64_t from, int64_t to);

#endif
