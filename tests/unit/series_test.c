/* Prices and intensities as providers publish them, and as spreadsheets save them. */
#include "tests/unit/support.h"

#include "accounting/formats/series/tariff_file.h"
#include "accounting/reports/selection.h"

#include <stdio.h>
#include <time.h>

static struct errmsg err;

static json_t *read_file(const char *text, struct tariff_options options)
{
    use_time_zone("Europe/Berlin");
    options.currency = options.currency ? options.currency : "EUR";
    return tariff_file_read(write_file("rates.csv", "%s", text), &options, &err);
}

static void add_time(char *out, size_t size, const char *format, time_t when)
{
    struct tm utc;

    strftime(out + strlen(out), size - strlen(out), format, gmtime_r(&when, &utc));
}

/* As "2025-02-04T07:00+60=0.1": the start in UTC, any length in minutes, and the value, which has
 * ~ before it if it is estimated. The date is left out where it repeats. */
static const char *show_rows(const json_t *file)
{
    static char out[8000];
    int64_t day = 0;

    out[0] = '\0';
    for (EACH_ITEM(row, json_object_get(file, "rows"))) {
        int64_t from = jget_int(row, "from_s");

        format_append(out, sizeof out, "%s", *out ? " " : "");
        add_time(out, sizeof out, from / 86400 == day ? "%R" : "%FT%R", from);
        day = from / 86400;
        if (jhas(row, "until_s"))
            format_append(out, sizeof out, "+%d", (int)((jget_int(row, "until_s") - from) / 60));
        format_append(out, sizeof out, "%s%s%g", jhas(row, "intensity") ? "g" : "",
                      jget_bool(row, "estimated") ? "~" : "=",
                      jget_number(row, "price") + jget_number(row, "intensity") +
                          jget_number(row, "pue"));
    }
    return out;
}

struct example {
    const char *file;
    const char *wanted;
    struct tariff_options options;
};

#define JULY "2026-06-30T22:00=0.25"
#define MARKET \
    "\"MTU (CET/CEST)\",\"Area\",\"Sequence\",\"Day-ahead Price (EUR/MWh)\"," \
    "\"Intraday Period (CET/CEST)\",\"Intraday Price (EUR/MWh)\"\n"
#define UNIT(span, price) "\"" span "\",\"BZN|NL\",\"Without Sequence\",\"" price "\",\"\",\"\"\n"
#define AREAS "HourUTC,PriceArea,SpotPriceEUR\n2024-05-07 08:00,DK1,60\n2024-05-07 08:00,DK2,70\n"
#define WIDE "Datum von;Belgien [€/MWh];Polen [€/MWh]\n12.12.2024 00:00;110,50;90,00\n"
#define SOME_HOURS "Date,Hour,Price (EUR/MWh)\n2025-02-04,1,10\n2025-02-04,2,20\n"
#define TWO_HOURS ",Price\n2025-02-04 01:00,1\n2025-02-04 02:00,2\n"
#define ENDED "2025-02-03T23:00+60=1 2025-02-04T00:00+60=2"
#define TWO_DATES "from,price\n01/02/2025,0.1\n01/03/2025,0.2\n"

static const struct example read_examples[] = {
    /* One price, in many spellings. */
    {"from,price\n2026-07-01,0.25", JULY},
    {"\xef\xbb\xbfTariffs\r\n\r\nDate;Hour;Price (EUR/MWh)\r\n01.07.2026;0;250,0\r\n",
     "2026-06-30T22:00+60=0.25"},
    {"month\tprice [ct/kWh]\tnote\n2026-07\t25\tsummer\n", JULY},
    {"timestamp,price_eur_per_kwh\n2026-06-30T22:00:00Z,0.25\n", JULY},
    {"time,cost\n1782856800,0.25 EUR\n", JULY},
    {"time,cost\n1782856800000,EUR 0.25\n", JULY},
    {"from,Price (¢/kWh)\n\"Wednesday, July 1st, 2026\",25\n", JULY},
    {"Gültig ab;Arbeitspreis (netto, ct/kWh)\n1. Juli 2026;25,0\n", JULY},
    {"from,price\nJul-26,€0.25\n", JULY},
    {"from;price\n1-Jul-26;0,25 €\n", JULY},
    {"from,price\n46204,25p\n", JULY},
    {"FROM,PRICEEURPERMWH\n20260701,250\n", JULY},
    {"Date,Price per kWh (euro cents)\n2026-07-01,25\n", JULY},
    {"Date,Prix (c€/kWh)\n2026-07-01,25\n", JULY},
    {"Year,Month,Price\n2026,July,0.25\n", JULY},
    {"Year,Month,Day,Price\n2026,7,1,0.25\n", JULY},
    {",price\n2026-07-01 00:00:00+02:00,0.25\n", JULY},
    {"Date,Germany\n,EUR/MWh\n2026-07-01,250\n", JULY},
    {"Date,Value,Unit\n2026-07-01,250,EUR/MWh\n", JULY},
    {"Date,Price,Currency\n2026-07-01,250,EUR\n", JULY},
    {"All times are UTC\nTime,Price\n2026-06-30 22:00,0.25\n", JULY},
    {"Time (UTC+3),Price\n2026-07-01 01:00,0.25\n", JULY},
    {"Time (America/New_York),Price\n6/30/2026 6:00 PM,0.25\n", JULY},
    {"Time,Time Zone,Price\n2026-06-30 18:00,EDT,0.25\n", JULY},
    {"Time (EET/EEST),Price\n2026-07-01 01:00,0.25\nAverage,0.25\n", JULY},
    {"Date,Foo\n2026-07-01,250\n", JULY, {.units = {"EUR/MWh"}}},
    {"Time,Price\n2026-06-30 23:00,0.25\n", JULY, {.zone = "Europe/London"}},
    {"Dato,Pris (øre/kWh)\n2026-07-01,25\n", JULY, {.currency = "DKK"}},
    {"from,price ($/MWh)\n2026-07-01,$250.00\n", JULY, {.currency = "USD"}},
    {"from,price\n2026-07-01,0,25\n", JULY, {.decimal_mark = ','}},
    {"from,price\n2026-07-01,-€0.25\n2026-08-01,(0.5)\n",
     "2026-06-30T22:00=-0.25 2026-07-31T22:00=-0.5"},
    {"Day-ahead prices, Germany\nExported,2025-03-04\n\nDate,Price\n2026-07-01,0.25\n", JULY},
    {"Zeit (UTC),Auktion (DE-LU)\n,Preis (EUR/MWh)\n2026-06-30 22:00,250\n", JULY},
    {"| from | price |\n|---|---|\n| 2026-07-01 | 0.25 |\n", JULY},
    {"Pvm;Aika;Hinta (c/kWh)\n1.7.2026;0.00;25,0\n", JULY},
    {"Observed (UTC),Price\n2026-06-30 22:00,0.25\n", JULY},
    {"Datetime （UTC）,Price （EUR/MWh）\n2026-06-30 22:00,250\n", JULY},
    {"Prices in EUR/MWh\nFI;Hours;\n250;0000;01.07.2026\n", JULY},
    {"Date,Price source,Price net\n2026-07-01,contract,0.25\n", JULY},
    {"Date,Variable,Unit,Value\n2026-07-01,Demand,TWh,4\n2026-07-01,Spot,EUR/MWh,250\n",
     JULY,
     {.series = {"spot"}}},

    /* Spans, and the days on which the clocks change. */
    {MARKET UNIT("26/10/2025 02:45:00 (CEST) - 26/10/2025 02:00:00 (CET)", "13")
         UNIT("26/10/2025 02:00:00 (CET) - 26/10/2025 02:15:00 (CET)", "20"),
     "2025-10-26T00:45+15=0.013 01:00+15=0.02"},
    {MARKET UNIT("26/10/2025 02:00:00 - 26/10/2025 02:45:00", "1")
         UNIT("26/10/2025 02:45:00 - 26/10/2025 02:00:00", "2")
             UNIT("26/10/2025 02:00:00 - 26/10/2025 03:00:00", "n/e")
                 UNIT("26/10/2025 03:00:00 - 26/10/2025 03:15:00", "3"),
     "2025-10-26T00:00+45=0.001 00:45+15=0.002 02:00+15=0.003"},
    {MARKET UNIT("29/03/2026 01:45:00 - 29/03/2026 03:00:00", "4"), "2026-03-29T00:45+15=0.004"},
    {"Elspot Prices in EUR/MWh;;\n;Hours;SE3\n30-03-2025;01 - 02;5,5\n30-03-2025;02 - 03;\n"
     "30-03-2025;03 - 04;6,5\n",
     "2025-03-30T00:00+60=0.0055 01:00+60=0.0065"},
    {"Delivery Start (CET);Delivery End (CET);FI Price (EUR)\n"
     "01.07.2025 00:00:00;01.07.2025 01:00:00;45.5\n",
     "2025-06-30T22:00+60=0.0455"},
    {"Date,Time,Price\n2025-01-05,22:00-23:00,0.1\n,23:00-00:00,0.2\n",
     "2025-01-05T21:00+60=0.1 22:00+60=0.2"},
    {"from,price\n2025-01-05 04:00-05:00,0.1\n2025-01-05 05:00-05:00,0.2\n",
     "2025-01-05T09:00=0.1 10:00=0.2"},
    {"from,to,price\n45662.75,45663,0.1\n45663,45663.25,0.2\n",
     "2025-01-05T17:00+360=0.1 23:00+360=0.2"},
    {"Start date,Start time,End date,End time,Price\n2025-01-05,06:00,2025-01-05,07:00,1\n"
     "2025-01-05,07:00,2025-01-07,07:00,2\n",
     "2025-01-05T05:00+60=1 06:00+2880=2"},
    {"from,to,price\n2025-01-05 00:00,2025-01-05 00:59,0.1\n", "2025-01-04T23:00+60=0.1"},
    {"from,to,price\n2025-01-01,2025-01-02,0.1\n2025-01-03,,0.2\n",
     "2024-12-31T23:00+2880=0.1 2025-01-02T23:00=0.2"},
    {"from,to,price\n2025-01-01,2025-01-03,0.1\n2025-01-03,,0.2\n",
     "2024-12-31T23:00+2880=0.1 2025-01-02T23:00=0.2"},
    {"time,price\n2025-10-26 03:00,0.4\n2025-10-26 02:00,0.3\n2025-10-26 02:00,0.2\n"
     "2025-10-26 01:00,0.1\n",
     "2025-10-25T23:00=0.1 2025-10-26T00:00=0.2 01:00=0.3 02:00=0.4"},

    /* Numbered hours and periods, and times that are ends. */
    {SOME_HOURS "2025-02-04,24,30\n",
     "2025-02-03T23:00+60=0.01 2025-02-04T00:00+60=0.02 22:00+60=0.03"},
    {SOME_HOURS, "2025-02-04T00:00+60=0.01 01:00+60=0.02", {.first_hour = "0"}},
    {"Den;Hodina;Cena (EUR/MWh)\n26.10.2025;3;1\n26.10.2025;4;2\n26.10.2025;25;3\n",
     "2025-10-26T00:00+60=0.001 01:00+60=0.002 22:00+60=0.003"},
    {"Date;Hour;Price\n26.10.2025;3A;0,1\n26.10.2025;3B;0,2\n26.10.2025;24;0,3\n",
     "2025-10-26T00:00+60=0.1 01:00+60=0.2 22:00+60=0.3"},
    {"Date;Hour;Price\n30.03.2025;2;0,1\n30.03.2025;3;0,2\n30.03.2025;23;0,3\n",
     "2025-03-30T00:00+60=0.1 01:00+60=0.2 21:00+60=0.3"},
    {"Date;Hour;Price\n30.03.2025;2;0,1\n30.03.2025;4;0,2\n30.03.2025;24;0,3\n",
     "2025-03-30T00:00+60=0.1 01:00+60=0.2 21:00+60=0.3"},
    {"Fecha;Periodo;Precio marginal (EUR/MWh)\n30/09/2025;24;1\n01/10/2025;2;2\n01/10/2025;96;3\n",
     "2025-09-30T21:00+60=0.001 22:15+15=0.002 2025-10-01T21:45+15=0.003"},
    {"\\\\Yearly Report,,,\nDate,Hour,HOEP,Hour 1 "
     "Predispatch\n2024-07-01,1,46,3\n2024-07-01,24,9,3\n",
     "2024-07-01T05:00+60=0.046 2024-07-02T04:00+60=0.009",
     {.currency = "CAD"}},
    {"Date,Time,Price\n2025-02-04,23:00,0.1\n2025-02-04,24:00,0.2\n",
     "2025-02-04T21:00+60=0.1 22:00+60=0.2"},
    {"REGION,SETTLEMENTDATE,TOTALDEMAND,RRP,PERIODTYPE\nSA1,2025/01/01 10:05:00,1379,10,TRADE\n"
     "SA1,2025/01/01 10:10:00,1379,20,TRADE\nSA1,2025/01/01 10:15:00,1379,60,TRADE\n"
     "SA1,2025/01/01 10:20:00,1379,5,TRADE\n",
     "2025-01-01T00:00+15=0.03 00:15+15~0.005",
     {.currency = "AUD"}},
    {"Settlement Date,Settlement Period,Price (EUR/MWh)\n2025-02-04,1,10\n2025-02-04,48,20\n",
     "2025-02-03T23:00+30=0.01 2025-02-04T22:30+30=0.02"},
    {"Date,Hour,Price\n2025-03-30,3.0,0.1\n2025-03-30,23.0,0.2\n2025-03-30,24.0,\n2025-03-30,25.0,"
     "\n",
     "2025-03-30T01:00+60=0.1 21:00+60=0.2"},

    {"Time (hour ending)" TWO_HOURS, ENDED},
    {"UTC Timestamp (Interval Ending),Price\n2025-02-04 00:00,1\n2025-02-04 01:00,2\n", ENDED},
    {"end_timestamp" TWO_HOURS, ENDED},
    {"Zeit bis" TWO_HOURS, ENDED},
    {"start_timestamp,end_timestamp,price\n1738623600000,1738627200000,1\n",
     "2025-02-03T23:00+60=1"},
    {"Date,Hour,Minute,Price\n2025-02-04,8,0,1\n2025-02-04,8,15,2\n", "2025-02-04T07:00=1 07:15=2"},
    {"Date,Delivery Hour,Delivery Interval,Price\n2025-02-04,1,2,1\n2025-02-04,24,4,2\n",
     "2025-02-03T23:15+15=1 2025-02-04T22:45+15=2"},
    {"PublishTime,TargetTime,Price\n2026-06-30 13:00,2026-07-01 00:00,0.25\n", JULY},

    /* Zones in a column, or named by a city. */
    {"Datum;von;Zeitzone von;bis;Zeitzone bis;Preis\n30.06.2026;22:00;UTC;23:00;UTC;0,25\n",
     "2026-06-30T22:00+60=0.25"},
    {"Time,UTC offset,Price\n2026-07-01 01:00,+03:00,0.25\n", JULY},
    {"Time,Basis,Price\n2026-06-30 22:00,UTC,0.25\n", JULY},
    {"Time,Land,Price\n2026-07-01 00:00,EST,0.25\n", JULY},
    {"Time (London),Price\n2026-06-30 23:00,0.25\n", JULY},
    {"Time (New York time),Price\n2026-06-30 18:00,0.25\n", JULY},
    {"Time (local time),Price (Lisbon)\n2026-07-01 00:00,0.25\n", JULY, {.units = {"EUR/kWh"}}},

    /* The order of day and month. */
    {"from,price\n01/02/2025,0.1\n13/02/2025,0.2\n", "2025-01-31T23:00=0.1 2025-02-12T23:00=0.2"},
    {"from,price\n01/02/2025,0.1\n01/13/2025,0.2\n", "2025-01-01T23:00=0.1 2025-01-12T23:00=0.2"},
    {TWO_DATES, "2025-01-31T23:00=0.1 2025-02-28T23:00=0.2", {.dates = "day-first"}},
    {"from,price\n01/02/25 21:00,1\n01/02/25 22:00,1\n01/02/25 23:00,1\n01/03/25 00:00,1\n"
     "01/03/25 01:00,1\n01/03/25 02:00,1\n",
     "2025-01-02T20:00=1 21:00=1 22:00=1 23:00=1 2025-01-03T00:00=1 01:00=1"},

    /* Several columns or series. */
    {"from,area,price\n2025-01-01,Ré,1\n2025-01-01T01:00,Re\xcc\x81,2\n",
     "2024-12-31T23:00=1 2025-01-01T00:00=2"},
    {"Date,Price\n2025-01-01,1\nPrices include VAT, and fees\n2025-02-01,2\n",
     "2024-12-31T23:00=1 2025-01-31T23:00=2"},
    {"Date,Forecast price\n2026-07-01,0.25\n", "2026-06-30T22:00~0.25"},
    {AREAS, "2024-05-07T08:00=0.07", {.series = {"dk2"}}},
    {WIDE, "2024-12-11T23:00=0.09", {.columns = {"Polen"}}},
    {WIDE, "2024-12-11T23:00=0.1105", {.columns = {"2"}}},
    {"HourDK;HourUTC;SpotPriceEUR;SpotPriceDKK\n2024-05-07 10:00;2024-05-07 08:00;68,0;507,0\n",
     "2024-05-07T08:00=0.507",
     {.currency = "DKK"}},
    {"Country,ISO3 Code,Datetime (UTC),Datetime (Local),Price (EUR/MWhe)\n"
     "Finland,FIN,2025-01-01 00:00:00,2025-01-01 02:00:00,3\n",
     "2025-01-01T00:00=0.003"},
    {"from,price\n2025-01-01,0.1\n2025-01-01,0.1\n", "2024-12-31T23:00=0.1"},

    /* Intensities, and holes. */
    {"Datetime (UTC),Carbon intensity gCO₂eq/kWh (direct),Carbon intensity gCO₂eq/kWh (Life cycle),"
     "Carbon-free energy percentage (CFE%),Data estimated\n2024-06-03 00:00:00,300,370,55,true\n",
     "2024-06-03T00:00g~370"},
    {"Time (UTC),Price (EUR/MWh),Status\n2024-06-03 00:00,80,Final\n2024-06-03 "
     "01:00,-99999,Final\n2024-06-03 02:00,90,Forecast\n",
     "2024-06-03T00:00+60=0.08 02:00~0.09"},
    {"Datetime (UTC), Actual Carbon Intensity (gCO2/kWh), Forecast Carbon Intensity (gCO2/kWh), "
     "Index\n2024-01-01T00:00Z,90,95,low\n2024-01-01T00:30Z,,99,low\n",
     "2024-01-01T00:00g=90 00:30g~99"},
    {"timestamp,MOER,MOER version\n2024-01-01T00:00Z,900,3.2\n2024-01-01T00:05Z,1000,3.2\n"
     "2024-01-01T00:10Z,1100,3.2\n",
     "2024-01-01T00:00+15g=453.592"},
    {"from,CO2 (tCO2e/MWh)\n2024-01-01,0.4\n", "2023-12-31T23:00g=400"},
    {"Date\tHeures\tTaux de "
     "Co2\n2025-01-02\t01:00\t20\n2025-01-02\t01:15\t\n2025-01-02\t01:30\t22\n"
     "2025-01-02\t01:45\t\n2025-01-02\t02:00\t24\n2025-01-02\t02:15\t\n2025-01-02\t02:30\t\n",
     "2025-01-02T00:00g=20 00:30g=22 01:00+30g=24"},
    {"time,price\n2025-01-02T00:00Z,0.1\n2025-01-02T01:00Z,\n2025-01-02T02:00Z,0.2\n",
     "2025-01-02T00:00+60=0.1 02:00=0.2"},
    {"from,price\n2025-01-02T00:00Z,0.1\n2025-01-02T01:00Z,\n2025-01-02T02:00Z,0.2\n",
     "2025-01-02T00:00=0.1 02:00=0.2"},
    {"from,price\n2025-01-02T00:00Z,0.1\n2025-01-02T01:00Z,N/A\n", "2025-01-02T00:00+60=0.1"},
};

START_TEST(a_file_gives_its_rates)
{
    json_auto_t *file = read_file(read_examples[_i].file, read_examples[_i].options);

    ck_assert_msg(file, "%s", err.text);
    ck_assert_str_eq(show_rows(file), read_examples[_i].wanted);
}

static const struct example refused_examples[] = {
    {"from,price [USD/kWh],pue\n2026-01-01,1,1.2\n",
     "\"price [USD/kWh]\" is not in the site's currency"},
    {"from,price\n2026-01-01,$1\n", "line 2: \"$1\" is not in the site's currency"},
    {"Time,Price,Currency\n2026-01-01,1,GBP\n", "\"GBP\" is not in the site's currency"},
    {"Prices in NOK/MWh\nDate,NO1\n2026-01-01,500\n", "NOK/MWh\" is not in the site's currency"},
    {"from,price (øre/kWh)\n2026-01-01,50\n", "is not in the site's currency"},
    {"from,price (mills/kWh)\n2026-01-01,1\n",
     "the unit of \"price (mills/kWh)\" is not understood"},
    {"from,price mills/kWh\n2026-01-01,1\n", "is not understood"},
    {"from,price [EUR/MW]\n2026-01-01,1\n", "is not understood"},
    {"from,price [EUR/100 kWh]\n2026-01-01,1\n", "is not understood"},
    {"from,price [kEUR/MWh]\n2026-01-01,1\n", "is not understood"},
    {"from,price_millicents\n2026-01-01,1\n", "is not understood"},
    {"from,price [therm]\n2026-01-01,1\n", "is not understood"},
    {"from,price (\xa2/kWh)\n2026-01-01,1\n", "save the file as UTF-8"},
    {"from,price\n,EUR/GJ\n2026-01-01,1\n", "is not understood"},
    {"from,price,intensity [oz/kWh]\n2026-01-01,1,3\n", "\"intensity [oz/kWh]\" is not understood"},
    {"from,Total cost (EUR)\n2026-01-01,1\n", "is not understood"},
    {"from,price [ct/kWh]\n2026-01-01,€25\n", "is not in the unit of its column"},
    {"from,price\n2026-01-01,25 apples\n", "line 2: \"25 apples\" has no unit that is understood"},
    {"Date,Price\n2026-01-01,85\n", "give --unit=EUR/MWh"},
    {"HourUTC,SpotPriceEUR\n2026-01-01 00:00,0.9\n", "give --unit=EUR/MWh"},
    {"Date,Cost (EUR)\n2026-01-01,85\n", "give --unit=EUR/MWh"},
    {"from,Import price (p/kWh),Export price (p/kWh)\n2026-01-01,inf,5\n",
     "\"inf\" is not the price"},
    {"Date,CO2\n2026-01-01,0.35\n", "give --unit=kg/kWh or --unit=g/kWh"},
    {"Date,Foo\n2026-01-01,1\n", "name a column with --column"},
    {AREAS, "several series: \"DK1\", \"DK2\"; choose one with --series"},
    {AREAS, "no rows with the name that --series gives", {.series = {"DK3"}}},
    {WIDE, "\"Belgien [€/MWh]\" and \"Polen [€/MWh]\", fit equally; choose one with --column"},
    {WIDE, "--column \"Italien\" fits none of", {.columns = {"Italien"}}},
    {SOME_HOURS, "may begin at 01:00 or at 00:00; give --first-hour"},
    {"Date,Period,Price\n2025-02-04,1,0.1\n2025-02-04,2,0.1\n", "does not show how long"},
    {"Date,Hour,Price\n2025-02-04,1,0.1\n2025-02-04,25,0.1\n", "this day has 24 hours"},
    {"Date,Hour,Price\n2025-10-26,1,0.1\n2025-10-26,24,0.1\n", "this day has 25 hours"},
    {"Date,Hour,Price\n2025-03-30,3,0.1\n2025-03-30,24,0.1\n", "name it with --zone"},
    {TWO_DATES,
     "may be 2025-02-01 or 2025-01-02, and the other rows do not settle it; give --dates"},
    {TWO_DATES "01/04/2025,0.3\n", "give --dates"},
    {"from,price\n13/02/2025,1\n02/14/2025,1\n",
     "line 3: the date has the month first, but that on line 2"},
    {"Time (Finnish time),Price\n2026-01-01 00:00,1\n", "name it with --zone"},
    {"Date,Consumption (kWh),Cost (EUR)\n2026-01-01,5,0.5\n", "the cost of each row's energy"},
    {"Time (IST),Price\n2026-01-01 00:00,1\n", "the zone in \"Time (IST)\" is not understood"},
    {"from,price\n2026-01-01,1\n2026-01-01,2\n", "line 3: 2026-01-01 is also on line 2"},
    {"from,price\n2026-01-01T00:10,1\n", "does not begin and end on a quarter-hour"},
    {"from,price\n2026-03-29T02:00,1\n", "the clocks skipped"},
    {"from,to,price\n2026-01-01,2026-03-31,1\n2026-02-01,2026-02-28,2\n",
     "ends after that on line 3"},
    {"from,price\n2026-01-01,1\n2026-02-01;2\n", "line 3: \"2026-02-01;2\" is not a time"},
    {"from,price\n2026-01-01,1\nFebuary,2\n", "line 3: \"Febuary\" is not a time"},
    {"from,price\n2026-01-01,1\n,2\n", "line 3: the row has a value, and no time"},
    {"from,price\n2026-02-30,1\n", "line 2: \"2026-02-30\" is not a date"},
    {"from,intensity\n2026-01-01,lots\n", "line 2: \"lots\""},
    {"from,price\n2026-01-01,#DIV/0!\n", "line 2: #DIV/0! is not the price"},
    {"from,pue\n2026-01-01,0.9\n", "line 2: 0.9 is not a PUE"},
    {"price,pue\n1,1.2\n", "lacks the column from"},
    {"from,price\n", "there are no rows"},
};

START_TEST(a_refusal_names_its_cause)
{
    json_auto_t *file = read_file(refused_examples[_i].file, refused_examples[_i].options);

    ck_assert_msg(!file, "it gave %s", show_rows(file));
    assert_contains(err.text, refused_examples[_i].wanted);
}

START_TEST(the_result_says_what_was_understood)
{
    json_auto_t *file =
        read_file("Start (UTC),End (UTC),Import price (ct/kWh),Export price (ct/kWh)\n"
                  "2025-01-02 00:00,2025-01-02 03:00,10,1\n"
                  "2025-01-02 03:00,2025-01-02 04:00,30,1\n",
                  (struct tariff_options){0});
    const json_t *column = json_array_get(json_object_get(file, "columns"), 0);

    ck_assert_msg(file, "%s", err.text);
    ck_assert_str_eq(jget_text(file, "zone"), "UTC");
    ck_assert_str_eq(jget_text(column, "title"), "Import price (ct/kWh)");
    ck_assert_str_eq(jget_text(column, "unit"), "0.01 EUR/kWh");
    ck_assert_int_eq(jget_int(column, "until_s") - jget_int(column, "from_s"), 4 * 3600);
    ck_assert_double_eq_tol(jget_number(column, "mean"), 0.15, 1e-12);
    assert_contains(jat_text(json_object_get(file, "notes"), 0), "\"Export price (ct/kWh)\"");
}

/* A year in local time, oldest or newest first, has each quarter-hour once. */
START_TEST(every_quarter_of_a_year_finds_its_place)
{
    enum { START = 1735686000, QUARTERS = 365 * 96 };
    static char text[40 * QUARTERS];
    char *end = stpcpy(text, "Datum;Uhrzeit;Preis [EUR/kWh]\n");

    use_time_zone("Europe/Berlin");
    for (int i = 0; i < QUARTERS; i++) {
        int quarter = _i ? QUARTERS - 1 - i : i;
        struct tm local;

        end += strftime(end, 20, "%d/%m/%Y;%R;",
                        localtime_r(&(time_t){START + 900 * quarter}, &local));
        end += sprintf(end, "%d\n", quarter);
    }

    json_auto_t *file = read_file(text, (struct tariff_options){0});
    int placed = 0;

    ck_assert_msg(file, "%s", err.text);
    for (EACH_ITEM(row, json_object_get(file, "rows")))
        placed += (double)(jget_int(row, "from_s") - START) == 900 * jget_number(row, "price");
    ck_assert_int_eq(placed, QUARTERS);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_file_gives_its_rates, 0, COUNT_OF(read_examples));
    tcase_add_loop_test(tests, a_refusal_names_its_cause, 0, COUNT_OF(refused_examples));
    tcase_add_test(tests, the_result_says_what_was_understood);
    tcase_add_loop_test(tests, every_quarter_of_a_year_finds_its_place, 0, 2);
}
