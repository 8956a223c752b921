#include "accounting/formats/series/rate_unit.h"

#include "common/parse.h"
#include "common/util.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define DOLLARS "usd,cad,aud,nzd,sgd,hkd,twd,mxn,brl,clp"
#define PER "per,pro,par,por,je"
#define GASES "co2,co2e,co2eq,e,eq,q,equivalent,of"
/* These may stand beside a unit, and do not change it. */
#define HARMLESS \
    "in,en,a,s,price,preis,prix,precio,cost,rate,tariff,intensity,carbon,emissions,factor,unit," \
    "net,gross,netto,brutto,incl,excl,inc,exc,ex,including,excluding,inkl,exkl,vat,mwst,tax,ht," \
    "ttc,direct,lca,life,cycle,lifecycle,actual,forecast,average,mean,spot,day,ahead," GASES

static const struct {
    const char *codes;
    double size;
} currencies[] = {
    {"eur,usd,gbp,chf", 1},
    {"cad,aud,nzd,sgd,bgn,bam", 2},
    {"pln,ron,ils,sar,aed,qar,myr,brl", 5},
    {"dkk,nok,sek,cny,rmb,hkd", 10},
    {"czk,zar,mxn,twd,thb,try,uah", 30},
    {"jpy,inr,isk,rsd,rub,php", 150},
    {"huf,krw,clp", 1000},
};

static const struct amount {
    const char *words;
    enum rate_kind kind;
    double scale;
    const char *currencies; /* that it can be; NULL for any */
} amounts[] = {
    {"euro,euros", RATE_MONEY, 1, "eur"},
    {"dollar,dollars", RATE_MONEY, 1, DOLLARS},
    {"us", RATE_MONEY, 1, "usd"},
    {"kr,kroner,kronor", RATE_MONEY, 1, "dkk,nok,sek,isk"},
    {"yen,yuan", RATE_MONEY, 1, "jpy,cny"},
    {"k?,kc", RATE_MONEY, 1, "czk"},
    {"z?,zl", RATE_MONEY, 1, "pln"},
    {"c,ct,cts,cent,cents,centimes,snt,p,pence", RATE_MONEY, 0.01, NULL},
    {"eurocent,eurocents,eurct,ceur", RATE_MONEY, 0.01, "eur"},
    {"?re,ore,oere", RATE_MONEY, 0.01, "dkk,nok,sek"},
    {"rp,rappen", RATE_MONEY, 0.01, "chf"},
    {"g,gram,grams", RATE_MASS, 1, NULL},
    {"kg,kilograms", RATE_MASS, 1e3, NULL},
    {"t,tonne,tonnes", RATE_MASS, 1e6, NULL},
    {"lb,lbs,pounds", RATE_MASS, 453.59237, NULL},
};

static const struct {
    const char *words;
    const char *name;
    double kwh;
} energies[] = {
    {"kwh,kilowatthour,kilowatthours,kilowattstunde", "kWh", 1},
    {"mwh,megawatthour,megawatthours,megawattstunde", "MWh", 1e3},
    {"gwh", "GWh", 1e6},
};

/* The site's currency as a code in lower case, also if it is given as a sign. */
static void site_code(const char *currency, char code[WORD_SIZE])
{
    struct words words;

    words_split(&words, currency ? currency : "");
    format_into(code, WORD_SIZE, "%s",
                word_is(&words, 0, "euro,euros") ? "eur"
                : words.count                    ? words.at[0].text
                                                 : "");
}

static double size_of(const char *code)
{
    for (size_t i = 0; i < COUNT_OF(currencies); i++) {
        if (fits_any(code, currencies[i].codes))
            return currencies[i].size;
    }
    return NAN;
}

double currency_size(const char *currency)
{
    char code[WORD_SIZE];

    site_code(currency, code);
    return strcmp(code, "dollar") == 0 ? 1 : size_of(code);
}

/* Returns the index of its first word, or -1. It may be in two words, as "kilowatt hour" is. */
static int find_energy(struct words *words, struct rate_unit *unit, int *last)
{
    char joined[2 * WORD_SIZE];

    for (int first = 0; first < words->count; first++) {
        char *end = joined;

        for (*last = first; *last < MIN(first + 2, words->count); ++*last) {
            end = stpcpy(end, words->at[*last].text);
            for (size_t i = 0; i < COUNT_OF(energies); i++) {
                if (!fits_any(joined, energies[i].words))
                    continue;
                unit->kwh = energies[i].kwh;
                unit->energy_name = energies[i].name;
                words->at[first].used = words->at[*last].used = true;
                /* MWhe is electric, and MWHr is an hour. */
                if (word_is(words, *last + 1, "e,el,r"))
                    words->at[++*last].used = true;
                return first;
            }
        }
    }
    return -1;
}

static bool find_amount(const struct words *words, int index, const char *code,
                        struct amount *amount)
{
    const struct word *word = &words->at[index];

    *amount = (struct amount){word->text, RATE_MONEY, 1, word->text};
    if (strcmp(word->text, code) == 0 || !isnan(size_of(word->text)))
        return true;
    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        if (word_is(words, index, amounts[i].words)) {
            *amount = amounts[i];
            return true;
        }
    }
    return false;
}

static void take_amount(struct rate_unit *unit, const struct word *word,
                        const struct amount *amount, const char *code)
{
    unit->unknown |= unit->kind && (unit->kind != amount->kind || unit->kind == RATE_MASS);
    unit->kind = amount->kind;
    unit->foreign |= amount->currencies && !list_contains(amount->currencies, code) &&
                     strcmp(word->text, code) != 0;
    /* Of "euro cents", the cents count. */
    if (unit->amount && amount->scale == 1)
        return;
    unit->amount = amount->scale;
    format_into(unit->amount_name, sizeof unit->amount_name, "%s", word->text);
    for (char *at = unit->amount_name; *at && !isnan(size_of(word->text)); at++)
        *at = (char)toupper((unsigned char)*at);
}

/* Returns the index of the first word that names money or mass, or -1. */
static int find_amounts(struct words *words, int energy, const char *code, struct rate_unit *unit)
{
    int first = -1;

    for (int i = 0; i < words->count && !(i == energy && first >= 0); i++) {
        struct word *word = &words->at[i];
        struct amount amount;
        struct amount next;

        if (word->used || !find_amount(words, i, code, &amount))
            continue;
        /* A letter or two may be anything, unless they stand where a unit does. */
        if (strlen(word->text) < 3 && !word->bracket && i + 1 < words->count && i + 1 != energy &&
            !word_is(words, i + 1, PER "," GASES) && !find_amount(words, i + 1, code, &next))
            continue;
        if (word_is(words, i, "c") && word_is(words, i + 1, "dollar"))
            amount = (struct amount){"c", RATE_MONEY, 1, "cad"};
        take_amount(unit, word, &amount, code);
        word->used = true;
        first = first < 0 ? i : first;
    }
    return first;
}

static bool is_factor(const struct words *words, int index)
{
    return index >= 0 && !word_is(words, index + 1, "percent") &&
           fits_any(words->at[index].text,
                    "10,100*,x10*,01,001,k,m,milli*,thousand*,hundred*,tenth*");
}

/* Whether a word that is left over may change the unit. `first` is that of the amount, and
 * `energy` and `last` are the energy's. */
static bool has_stray_word(const struct words *words, int first, int energy, int last)
{
    int bracket = energy >= 0 ? words->at[energy].bracket : 0;

    for (int i = 0; i < words->count; i++) {
        const struct word *word = &words->at[i];
        bool beside = bracket && word->bracket == bracket;

        if (word->used || word_is(words, i, HARMLESS ",percent") ||
            word_is(words, i + 1, "percent"))
            continue;
        if (energy < 0 ? word->bracket || word_is(words, i, PER ",?") ||
                             fits_any(word->text, "*wh,kw,mw,gj,mj,*btu,therm,*cent,*cents,mill*")
                       : (beside && i < energy) || (i == last + 1 && word_is(words, i, PER)))
            return true;
        if (is_factor(words, i) && (beside || i + 1 == first || i + 1 == energy))
            return true;
        /* What is in the amount's place, as in mills/kWh. */
        if (first < 0 && energy >= 0 &&
            (word->bracket || (!bracket && i + 1 + word_is(words, i + 1, PER) == energy)))
            return true;
    }
    return false;
}

void rate_unit_find(struct words *words, const char *currency, struct rate_unit *unit)
{
    char code[WORD_SIZE];
    int last = -1;

    *unit = (struct rate_unit){0};
    site_code(currency, code);

    int energy = find_energy(words, unit, &last);
    int first = find_amounts(words, energy, code, unit);

    if (word_is(words, energy - 1, PER))
        words->at[energy - 1].used = true;
    for (int i = first + 1; first >= 0 && word_is(words, i, GASES); i++)
        words->at[i].used = true;
    unit->unknown |= has_stray_word(words, first, energy, last);
    /* Tonnes alone are an emission, and no intensity. */
    unit->unknown |= unit->kind == RATE_MASS && unit->amount != 1 && energy < 0;
}

void rate_unit_read(const char *text, const char *currency, struct rate_unit *unit)
{
    struct words words;

    words_split(&words, text);
    for (int i = 0; i < words.count; i++)
        words.at[i].bracket = 1;
    rate_unit_find(&words, currency, unit);
    unit->unknown |= !unit->amount && !unit->kwh;
}

bool rate_unit_complete(struct rate_unit *unit, const struct rate_unit *other)
{
    bool agree = !(unit->amount && other->amount &&
                   (unit->amount != other->amount || unit->kind != other->kind)) &&
                 !(unit->kwh && other->kwh && unit->kwh != other->kwh);

    if (!unit->amount) {
        unit->kind = other->kind;
        unit->amount = other->amount;
        unit->foreign = other->foreign;
        memcpy(unit->amount_name, other->amount_name, sizeof unit->amount_name);
    }
    if (!unit->kwh) {
        unit->kwh = other->kwh;
        unit->energy_name = other->energy_name;
    }
    return agree;
}
