/* rate_unit.h - the unit of a price or an intensity: money or mass, for an amount of energy */
#ifndef SJOULE_RATE_UNIT_H
#define SJOULE_RATE_UNIT_H

#include "accounting/formats/text/words.h"

enum rate_kind { RATE_UNNAMED, RATE_MONEY, RATE_MASS };

/* A text may name either half, as "EUR" and "per MWh" do. */
struct rate_unit {
    enum rate_kind kind;
    double amount; /* in the site's currency or in grams; 0 if not named */
    double kwh;    /* 0 if not named */
    char amount_name[16];
    const char *energy_name;
    bool foreign; /* the currency is not the site's */
    bool unknown; /* some of it is not understood */
};

/* Finds the unit among the words of a title, and marks its words as used. */
void rate_unit_find(struct words *words, const char *currency, struct rate_unit *unit);
/* For a text that is a unit and nothing else. */
void rate_unit_read(const char *text, const char *currency, struct rate_unit *unit);

/* Gives `unit` the halves that it lacks. False if the two contradict each other. */
bool rate_unit_complete(struct rate_unit *unit, const struct rate_unit *other);

/* Roughly how much of a currency buys what a euro does, or NAN. It serves only to tell the price
 * of a kWh from that of a MWh, and converts nothing. */
double currency_size(const char *currency);

#endif
