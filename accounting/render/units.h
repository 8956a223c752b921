/* units.h - figures as reports show them. Each writes into out and returns it. */
#ifndef SJOULE_UNITS_H
#define SJOULE_UNITS_H

#include <stdint.h>

#define JOULES_PER_KWH 3.6e6

enum { FIGURE_SIZE = 40 };

/* A fresh `out`, for a figure that is used at once. */
#define FIGURE ((char[FIGURE_SIZE]){0})

/* As sacct shows energy: 999, 1K, 1.50K, 4.58M. */
const char *show_scaled(char out[FIGURE_SIZE], double value);
/* The same in one unit of "KMGTP", or in none for a blank. */
const char *show_scaled_in(char out[FIGURE_SIZE], double value, char unit);
/* Two decimals, or as many as two significant digits need, up to six. Only 0 shows as 0. */
const char *show_amount(char out[FIGURE_SIZE], double value);
/* Every digit that a double has, for scripts and spreadsheets. */
const char *show_exact(char out[FIGURE_SIZE], double value);
/* To so many significant digits: 4400, 4.4, 0.044. */
const char *show_rounded(char out[FIGURE_SIZE], double value, int digits);
/* As "4%". A share that is not 0 or all never looks so. */
const char *show_share(char out[FIGURE_SIZE], double part, double whole);
/* With a unit that suits the size: 12 g, 1.15 kg, 100.80 t. */
const char *show_mass(char out[FIGURE_SIZE], double grams);
/* Two decimals, or as many as two significant digits need: 4.80, 0.030, 0.00011. */
const char *show_kwh(char out[FIGURE_SIZE], double joules);
/* With a unit that suits the size: 412 J, 96.3 kJ, 4.80 kWh. */
const char *show_energy(char out[FIGURE_SIZE], double joules);
/* In the unit that suits the largest figure of its column. */
const char *show_energy_like(char out[FIGURE_SIZE], double joules, double largest_j);
const char *show_power(char out[FIGURE_SIZE], double watts);
/* Rounded down, so that 100 means all. */
const char *show_percent(char out[FIGURE_SIZE], double percent);
/* HH:MM:SS or D-HH:MM:SS. */
const char *show_elapsed(char out[FIGURE_SIZE], int64_t seconds);
/* YYYY-MM-DDTHH:MM:SS in local time. */
const char *show_time(char out[FIGURE_SIZE], int64_t unix_s);
/* The same as SLURM_TIME_FORMAT has it: standard, relative or a format of strftime(). */
const char *show_slurm_time(char out[FIGURE_SIZE], int64_t unix_s, const char *format, int64_t now);

#endif
