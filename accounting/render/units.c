#include "accounting/render/units.h"

#include "common/util.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char prefixes[] = " KMGTP";

const char *show_scaled_in(char out[FIGURE_SIZE], double value, char unit)
{
    value = round(value);
    for (const char *at = prefixes; *at && *at != unit; at++)
        value /= 1000;
    format_into(out, FIGURE_SIZE, "%.*f%.*s", value == floor(value) ? 0 : 2, value,
                unit != ' ' && value != 0, &unit);
    return out;
}

const char *show_scaled(char out[FIGURE_SIZE], double value)
{
    const char *unit = prefixes;

    for (double left = fabs(round(value)); left >= 1000 && unit[1]; unit++)
        left /= 1000;
    return show_scaled_in(out, value, *unit);
}

const char *show_amount(char out[FIGURE_SIZE], double value)
{
    double size = fabs(value);
    int decimals = size >= 1e5 ? 0 : 2;

    /* Six decimals fill the column. */
    while (decimals < 6 && size < pow(10, 1 - decimals))
        decimals++;
    if (size > 0 && size <= 5e-7)
        format_into(out, FIGURE_SIZE, "%.1e", value);
    else
        format_into(out, FIGURE_SIZE, "%.*f", size > 0 ? decimals : 0, value + 0.0);
    return out;
}

/* With `digits` significant ones, or all of the whole part. */
static const char *show_digits(char out[FIGURE_SIZE], double value, int digits)
{
    double size = fabs(value);

    if (size > 0 && (size < 1e-18 || size >= 1e30))
        format_into(out, FIGURE_SIZE, "%.*g", digits, value);
    else
        format_into(out, FIGURE_SIZE, "%.*f",
                    size > 0 ? MAX(digits - 1 - (int)floor(log10(size) + 1e-14), 0) : 0,
                    value + 0.0);
    return out;
}

const char *show_exact(char out[FIGURE_SIZE], double value)
{
    char *end = out + strlen(show_digits(out, value, 15));

    if (!strchr(out, '.') || strchr(out, 'e'))
        return out;
    while (end[-1] == '0')
        end--;
    end[-(end[-1] == '.')] = '\0';
    return out;
}

const char *show_rounded(char out[FIGURE_SIZE], double value, int digits)
{
    format_into(out, FIGURE_SIZE, "%.*e", digits - 1, value);
    return show_digits(out, strtod(out, NULL), digits);
}

const char *show_share(char out[FIGURE_SIZE], double part, double whole)
{
    double percent = 100 * part / whole;

    if (!(whole > 0))
        return "";
    if (percent > 0 && percent < 0.5)
        return "<1%";
    format_into(out, FIGURE_SIZE, "%.0f%%", percent < 99.999 ? MIN(percent, 99.0) : percent);
    return out;
}

const char *show_kwh(char out[FIGURE_SIZE], double joules)
{
    return show_amount(out, joules / JOULES_PER_KWH);
}

const char *show_mass(char out[FIGURE_SIZE], double grams)
{
    if (grams >= 999.5)
        format_into(out, FIGURE_SIZE, grams >= 1e6 ? "%.2f t" : "%.2f kg",
                    grams / (grams >= 1e6 ? 1e6 : 1e3));
    else if (grams >= 10)
        format_into(out, FIGURE_SIZE, "%.0f g", grams);
    else
        format_into(out, FIGURE_SIZE, "%s g", show_amount(FIGURE, grams));
    return out;
}

const char *show_energy_like(char out[FIGURE_SIZE], double joules, double largest_j)
{
    double size = fabs(joules);

    if (largest_j >= 1000 * JOULES_PER_KWH && size >= 0.5 * JOULES_PER_KWH)
        format_into(out, FIGURE_SIZE, "%.0f kWh", joules / JOULES_PER_KWH);
    else if (largest_j >= JOULES_PER_KWH / 100)
        format_into(out, FIGURE_SIZE, "%s kWh", show_kwh(FIGURE, joules));
    else if (largest_j >= 999.5)
        format_into(out, FIGURE_SIZE, "%s kJ", show_amount(FIGURE, joules / 1000));
    else
        format_into(out, FIGURE_SIZE, "%.*f J", size > 0 && size < 10 ? 1 : 0, joules);
    return out;
}

const char *show_energy(char out[FIGURE_SIZE], double joules)
{
    return show_energy_like(out, joules, joules);
}

const char *show_power(char out[FIGURE_SIZE], double watts)
{
    if (watts >= 1e6)
        format_into(out, FIGURE_SIZE, "%.2f MW", watts / 1e6);
    else if (watts >= 999.5)
        format_into(out, FIGURE_SIZE, "%.2f kW", watts / 1000);
    else
        format_into(out, FIGURE_SIZE, "%.*f W", watts < 10 ? 1 : 0, watts);
    return out;
}

const char *show_percent(char out[FIGURE_SIZE], double percent)
{
    format_into(out, FIGURE_SIZE, "%.0f", floor(percent));
    return out;
}

const char *show_elapsed(char out[FIGURE_SIZE], int64_t seconds)
{
    const char *sign = seconds < 0 ? "-" : "";
    char prefix[24] = "";

    seconds = llabs(seconds);

    int64_t days = seconds / 86400;

    if (days > 0)
        format_into(prefix, sizeof prefix, "%" PRId64 "-", days);
    format_into(out, FIGURE_SIZE, "%s%s%02d:%02d:%02d", sign, prefix, (int)(seconds / 3600 % 24),
                (int)(seconds / 60 % 60), (int)(seconds % 60));
    return out;
}

static const char *relative_format(const struct tm *when, time_t now)
{
    struct tm today;

    localtime_r(&now, &today);

    /* As in Slurm, any other year is far. */
    int days = when->tm_year == today.tm_year ? when->tm_yday - today.tm_yday : 1000;

    if (days >= -1 && days <= 1)
        return days == 0 ? "%H:%M:%S" : days < 0 ? "Ystday %H:%M" : "Tomorr %H:%M";
    return days == 1000 ? "%-d %b %Y" : days < 0 || days > 6 ? "%-d %b %H:%M" : "%a %H:%M";
}

const char *show_slurm_time(char out[FIGURE_SIZE], int64_t unix_s, const char *format, int64_t now)
{
    time_t moment = unix_s;
    struct tm local;

    out[0] = '\0';
    if (!localtime_r(&moment, &local))
        return out;
    if (format && strcmp(format, "relative") == 0)
        format = relative_format(&local, now);
    if (!format || !strchr(format, '%'))
        format = "%Y-%m-%dT%H:%M:%S";
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* the format is the user's to choose */
    if (strftime(out, FIGURE_SIZE, format, &local) == 0)
        out[0] = '\0';
#pragma GCC diagnostic pop
    return out;
}

const char *show_time(char out[FIGURE_SIZE], int64_t unix_s)
{
    return show_slurm_time(out, unix_s, NULL, 0);
}
