/* titles.c - the one table of known titles. docs/time-series.md describes it. */
#include "accounting/formats/series/titles.h"

#include "accounting/formats/cells.h"
#include "common/text.h"
#include "common/util.h"

#include <ctype.h>
#include <string.h>

enum { KEY_SIZE = MOST_WORDS * WORD_SIZE, NAMES_IN_ENTRY = 100 };

/* A title is compared in lower case, without its unit, its zone and its punctuation, and a letter
 * beyond ASCII is a '?'. The first entry that fits counts. Among times and in logs, an earlier name
 * of an entry is better than a later one. */
static const struct known_title {
    enum meaning meaning;
    int rank;
    const char *names;
    unsigned traits;
    const char *unit;
    const char *zone;
} known_titles[] = {
    {MEANS_TIME, 0,
     .names = "time,t,elapsed,elapsedtime,unix,unixtime,epoch,timestamp,datetime,timeofday"},
    {MEANS_TIME, 1, .names = "from", TITLE_OWN},
    {MEANS_TIME, 1, .names = "mtu,deliverystart,deliveryperiod", TITLE_MARKET | TITLE_DAY_FIRST},
    {MEANS_TIME, 1,
     .names = "validfrom,since,start,starttime,startdate,begin,beginn,anfang,von,ab,van,desde,"
              "d?but,datumvon,g?ltigab,gueltigab,effective,effectivefrom,effectivedate,"
              "pointtime,unixseconds,zeit,uhrzeit,zeitstempel,zeitraum,tijd,tid,aika,czas,"
              "dateheure,dateetheure,fechahora,dateandtime,dateperiod,datepertime,timeinterval,"
              "timeperiod,minutes5,datetimebeginning,*from,*start,*starttime,startof*"},
    {MEANS_TIME, 2, .names = "hourdk,timedk,minutes5dk", .zone = "CET"},
    {MEANS_TIME, 2,
     .names = "hour,hours,hr,hourofday,hourbeginning,stunde,heure,heures,hora,hodina,ora,uur,"
              "deliveryhour,tradinghour"},
    {MEANS_TIME, 3,
     .names = "period,periodo,perioda,p?riode,settlementperiod,tradingperiod,interval",
     TITLE_PERIODS},
    {MEANS_DATE, 0, .names = "date,datum,dato,deliverydate,deliveryday,tradingdate,oprdt"},
    {MEANS_DATE, 1, .names = "fecha,data", TITLE_DAY_FIRST},
    /* AEMO dates an interval by its end, in the time of its market. */
    {MEANS_END, 0, .names = "settlementdate", TITLE_MARKET, .zone = "+10:00"},
    {MEANS_END, 0, .names = "hourending,he,oprhr", TITLE_PERIODS},
    {MEANS_END, 0,
     .names = "to,until,till,end,endtime,enddate,ende,bis,tot,hasta,fin,datumbis,g?ltigbis,"
              "gueltigbis,validto,validuntil,periodto,dateto,timeto,effectiveto,deliveryend,"
              "*periodend*,*intervalend*,*timeending,timeend*,endof*"},

    {MEANS_POWER, 0, .names = "power,powerdraw,watts"},
    {MEANS_POWER, 1, .names = "pwr,powerusage,gpupower,powerconsumption", TITLE_VENDOR},
    {MEANS_POWER, 1, .names = "socketpower", TITLE_VENDOR | TITLE_AMD},
    {MEANS_POWER, 2, .names = "???watt", TITLE_VENDOR | TITLE_PART},
    {MEANS_POWER_AVERAGE, 0, .names = "powerdrawaverage"},
    {MEANS_POWER_AVERAGE, 1, .names = "averagegraphicspackagepower,averagesocketpower",
     TITLE_VENDOR | TITLE_AMD},
    {MEANS_POWER_INSTANT, 0, .names = "powerdrawinstant"},
    {MEANS_POWER_INSTANT, 1, .names = "currentsocketgraphicspackagepower,currentsocketpower",
     TITLE_VENDOR | TITLE_AMD},
    {MEANS_ENERGY, 0, .names = "energy,totalenergy,joules,accumulatedenergy"},
    {MEANS_DRIVER_ENERGY, 0, .names = "totalenergyconsumption"},
    {MEANS_LIMIT, 0,
     .names = "powerlimit,powercap,pwrcap,maxgraphicspackagepower,socketpowerlimit,maxpower,"
              "powermaxlimit"},
    {MEANS_ENFORCED_LIMIT, 0, .names = "enforcedpowerlimit"},
    {MEANS_GFLOPS, 0, .names = "gflops"},
    {MEANS_IPC, 0, .names = "ipc"},
    {MEANS_MPKI, 0, .names = "mpki"},
    {MEANS_UTILISATION, 0,
     .names = "util,utilpct,utilizationgpu,utilization,utilisation,gpuutil,gpuuse,gfxactivity,"
              "gfxutil,sm,gfx"},
    {MEANS_HOST, 0, .names = "host,hostname,node"},
    {MEANS_DEVICE, 0, .names = "device,gpu"},
    {MEANS_INDEX, 0,
     .names = "index,gpuindex,gpuid,uuid,gpuuuid,pcibusid,gpubusid,serial,gpuserial"},
    {MEANS_MODEL, 0, .names = "name,gpuname,cardseries"},
    {MEANS_CPU, 0, .names = "cpu,core,package"},
    {MEANS_PARTITION, 0, .names = "xcp"},

    {MEANS_YEAR, 0, .names = "year,jahr,ann?e,a?o"},
    {MEANS_MONTH, 0, .names = "month,monat,mois,mes"},
    {MEANS_DAY, 0, .names = "day,tag,jour,d?a,den"},
    {MEANS_ZONE, 0,
     .names = "*timezone*,tz,*zeitzone*,tijdzone,fuseau*,offset,utcoffset,gmtoffset"},
    {MEANS_MINUTE, 0, .names = "minute,minutes,minuto,minuut"},
    {MEANS_QUARTER, 0, .names = "deliveryinterval,quarterofhour"},
    {MEANS_SERIES, 0,
     .names = "area,pricearea,areaname,mapcode,biddingzone,bzn,zone,zoneid,zonename,region,"
              "regionid,country,iso3code,p?rim?tre,geoname,node,pnodename,settlementpoint,"
              "sequence,series"},
    {MEANS_CURRENCY, 0, .names = "currency,pricecurrency,w?hrung"},
    {MEANS_UNIT, 0, .names = "unit,units,priceunit,priceunits,einheit"},
    {MEANS_ESTIMATED, 0, .names = "estimated,isestimated,dataestimated"},
    {MEANS_ESTIMATED, 1, .names = "status"},
    {MEANS_OTHER_FIGURE, 0,
     .names = "*percentage*,*share*,*carbonfree*,lowcarbon*,*intensityindex,co2price*,"
              "carbonprice*,intradayperiod*,*version"},
    {MEANS_PUE, 0, .names = "pue", TITLE_OWN},
    {MEANS_PUE, 0, .names = "*pue,powerusageeffectiveness"},
    {MEANS_INTENSITY, 0, .names = "intensity", TITLE_OWN},
    {MEANS_FORECAST, 0, .names = "*forecast*intensit*,*intensit*forecast*"},
    {MEANS_INTENSITY, 1, .names = "*intensit*direct*,*direct*intensit*"},
    {MEANS_INTENSITY, 0, .names = "moer,aoer,co2moer", .unit = "lb/MWh"},
    {MEANS_INTENSITY, 0,
     .names = "*intensit*,carbon,co2,co2e,co2eq,tauxdeco2,tauxco2,co2emission,*emission*factor*"},
    {MEANS_PRICE, 0, .names = "price", TITLE_OWN},
    {MEANS_PRICE, 2, .names = "*export*price*,*export*rate*,*outgoing*,*feedin*,*einspeis*"},
    {MEANS_PRICE, 1, .names = "*forecast*price*,*price*forecast*,*preis*prognose*", TITLE_FORECAST},
    {MEANS_PRICE, 1, .names = "*intraday*price*,tariff,rate,unitrate"},
    {MEANS_PRICE, 1, .names = "cost", TITLE_MAY_BE_SUM},
    {MEANS_PRICE, 0, .names = "rrp", TITLE_MARKET, .unit = "AUD/MWh"},
    {MEANS_PRICE, 0, .names = "hoep", TITLE_MARKET, .unit = "CAD/MWh", .zone = "-05:00"},
    {MEANS_PRICE, 0, .names = "elspot*,preciomarginal*", TITLE_MARKET, .zone = "CET"},
    {MEANS_PRICE, 0, .names = "*spotprice*,*dayahead*,lmp,lbmp,totallmp*", TITLE_MARKET},
    {MEANS_PRICE, 0,
     .names = "*price*,*preis*,*prix*,*precio*,*prezzo*,*prijs*,*pris,cena*,*cena,hinta*"},
    {MEANS_PRICE, 2, .names = "*cost*", TITLE_NEEDS_UNIT},
    {MEANS_INTENSITY, 2, .names = "*co2*,*carbon*", TITLE_NEEDS_UNIT},
};

/* A title of only these words names the start or the end of a period, in whatever order. */
#define TIME_WORDS \
    "time,timestamp,date,datetime,hour,interval,period,delivery,local,of,the,at,zeit,uhrzeit," \
    "zeitstempel,zeitpunkt,datum,intervall,heure,horodate,de,tijd"
#define START_WORDS "start,starts,starting,begin,beginning,from,von,beginn,d?but,van"
#define END_WORDS "end,ends,ending,ended,until,to,bis,ende,fin,tot,eind"
#define RECORD_WORDS \
    "publish*,publication,creat*,updat*,issue*,generated,fetched,retrieved,modified"

const struct csv_unit *meaning_units(enum meaning meaning)
{
    static const struct csv_unit percentages[] = {{"pct", 1}, {"percent", 1}, {NULL, 0}};

    if (meaning == MEANS_TIME)
        return csv_seconds;
    if (meaning == MEANS_ENERGY || meaning == MEANS_DRIVER_ENERGY)
        return csv_joules;
    if (meaning >= MEANS_POWER && meaning <= MEANS_ENFORCED_LIMIT)
        return csv_watts;
    return meaning == MEANS_UTILISATION ? percentages : NULL;
}

/* The title's words without its unit and zone: all, and those outside brackets. */
struct keys {
    char all[KEY_SIZE];
    char outside[KEY_SIZE];
    char initial; /* the title's first letter or digit */
};

static void make_keys(const struct words *words, struct keys *keys)
{
    char *all = keys->all;
    char *outside = keys->outside;

    for (int i = 0; i < words->count; i++) {
        const struct word *word = &words->at[i];

        if (word->used || (words->count > 1 && word_is(words, i, "local,lokal,unix,epoch")))
            continue;
        all = stpcpy(all, word->text);
        if (!word->bracket)
            outside = stpcpy(outside, word->text);
    }
    *all = *outside = '\0';
}

static bool has_initial(const char *names, char initial)
{
    const char after_comma[] = {',', initial, '\0'};

    return *names == initial || strstr(names, after_comma);
}

/* The place of the title among the entry's names, or -1. */
static int match(const struct known_title *known, const char *text, const struct keys *keys,
                 struct title *title)
{
    const struct csv_column column = {known->names, meaning_units(known->meaning)};

    if (known->meaning >= MEANS_PRICE)
        return fits_any(keys->all, known->names) || fits_any(keys->outside, known->names) ? 0 : -1;

    int place = has_initial(known->names, keys->initial)
                    ? cell_names_column(text, &column, &title->unit)
                    : -1;

    if (place >= 0)
        return place;
    title->unit = NULL;
    if (!fits_any(keys->outside, known->names) ||
        (known->meaning > MEANS_DRIVER_ENERGY && strcmp(keys->all, keys->outside) != 0))
        return -1;
    if (column.units && strcmp(keys->all, keys->outside) != 0) {
        const char *bracket = strpbrk(text, "([");

        title->unit = bracket ? cell_unit(bracket, column.units) : NULL;
        title->unit = title->unit ? title->unit : &csv_unknown_unit;
    }
    return NAMES_IN_ENTRY - 1;
}

/* Takes the first entry with a meaning from `first` to `last` that fits. */
static bool look_up(const char *text, const struct words *words, enum meaning first,
                    enum meaning last, struct title *title)
{
    struct keys keys;
    const char *initial = text;

    while (*initial && !(isascii(*initial) && isalnum((unsigned char)*initial)))
        initial++;
    keys.initial = (char)tolower((unsigned char)*initial);
    make_keys(words, &keys);
    for (EACH_OF(known, known_titles, COUNT_OF(known_titles))) {
        int place = known->meaning >= first && known->meaning <= last
                        ? match(known, text, &keys, title)
                        : -1;

        if (place < 0)
            continue;
        title->meaning = known->meaning;
        /* "time_s" and "time (UTC)" say more than "time". */
        title->rank = 2 * (known->rank * NAMES_IN_ENTRY + place) +
                      (!title->unit && !title->zone.tz[0] && known->meaning < MEANS_PRICE);
        title->traits = known->traits;
        title->usual_unit = known->unit;
        if (known->zone && !title->zone.tz[0])
            title->usual_zone = zone_named(known->zone, &title->zone);
        return true;
    }
    return false;
}

/* MEANS_TIME for such as "start_timestamp", MEANS_END for "Time (hour ending)", or nothing. */
static enum meaning named_edge(const struct words *words)
{
    bool start = false;
    bool end = false;

    for (int i = 0; i < words->count; i++) {
        if (!words->at[i].used && !word_is(words, i, TIME_WORDS "," START_WORDS "," END_WORDS))
            return MEANS_NOTHING;
        start |= word_is(words, i, START_WORDS);
        end |= word_is(words, i, END_WORDS);
    }
    return start == end ? MEANS_NOTHING : end ? MEANS_END : MEANS_TIME;
}

/* Such as "(IST)" or "(Finnish time)". */
static bool looks_like_zone(const struct words *words, int index)
{
    const struct word *word = &words->at[index];

    if (!word->bracket || word_is(words, index, TIME_WORDS "," START_WORDS "," END_WORDS ",unit"))
        return false;
    return fits_any(word->text, "?t,??t,???t,msk,tu") ||
           (word_is(words, index + 1, "time,zeit") &&
            !word_is(words, index, "lokal,lokale,site,unix,epoch,iso,clock,and,real"));
}

static bool has_word_like(const struct words *words, const char *patterns)
{
    for (EACH_OF(word, words->at, words->count)) {
        if (fits_any(word->text, patterns))
            return true;
    }
    return false;
}

/* Stores the zone, also if the title is not known. */
static bool read_time_title(const char *text, struct words words, struct title *title)
{
    bool zoned = zone_find(text, &words, &title->zone);

    for (int i = 0; i < words.count && !zoned; i++)
        title->unknown_zone |= looks_like_zone(&words, i);
    if (words.count == 1 && word_is(&words, 0, "utc,gmt,cet")) {
        title->meaning = MEANS_TIME;
        title->rank = 2 * NAMES_IN_ENTRY;
        return true;
    }

    bool known = look_up(text, &words, MEANS_TIME, MEANS_END, title);
    enum meaning edge = named_edge(&words);

    if (edge == MEANS_END || (edge == MEANS_TIME && !known)) {
        title->meaning = edge;
        title->rank = known ? title->rank : 4 * NAMES_IN_ENTRY - 1;
    }
    return title->meaning != MEANS_NOTHING;
}

void title_read(const char *text, enum series_kind kind, const char *currency, struct title *title)
{
    struct words words;

    *title = (struct title){0};
    format_into(title->text, sizeof title->text, "%s", text);
    text_make_printable(title->text);
    words_split(&words, text);
    if (words.count == 0 || read_time_title(text, words, title))
        return;

    /* Only a column of times has a zone, and that may be one whose title is not known. */
    struct title unknown = *title;

    title->zone = (struct zone){0};
    title->unknown_zone = false;
    if (kind == SERIES_OF_POWER) {
        look_up(text, &words, MEANS_POWER, MEANS_PARTITION, title);
        return;
    }
    rate_unit_find(&words, currency, &title->rate);
    look_up(text, &words, MEANS_PRICE, MEANS_OTHER_FIGURE, title);

    /* A whole unit says what the column is, whatever it is called. */
    enum meaning by_unit = title->rate.kind == RATE_MONEY ? MEANS_PRICE : MEANS_INTENSITY;

    if (title->rate.amount && title->rate.kwh && title->meaning == MEANS_NOTHING) {
        title->meaning = by_unit;
    } else if (title->meaning == MEANS_NOTHING) {
        title->zone = unknown.zone;
        title->unknown_zone = unknown.unknown_zone;
        title->rank = has_word_like(&words, RECORD_WORDS);
        title->traits = title->rank ? TITLE_RECORDED : 0;
    }
}
