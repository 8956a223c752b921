/* floor_table.c - the idle power of GPU models. docs/ghost.md says where each figure is from. */
#include "accounting/ghost/detector.h"

#include "common/util.h"

#include <ctype.h>
#include <string.h>

/* Only measured figures: an unknown model learns its own, and a wrong one would raise alarms.
 * AMD's cards go by their PCI id as well as by name. The first row that fits counts. */
static const struct {
    const char *model;
    const char *variant;
    double watts;
} table[] = {
    {"v100", "sxm", 41},      {"a100", "pcie", 54},    {"a100", "sxm4-40", 53},
    {"a100", "sxm", 62},      {"a40", "", 30},         {"l40s", "", 34},
    {"h100", "hbm3", 72},     {"h200", "", 78},        {"mi210", "", 41},
    {"740f", "amdgpu:", 41},  {"mi250", "", 93},       {"mi250x", "", 93},
    {"7408", "amdgpu:", 93},  {"740c", "amdgpu:", 93}, {"mi300x", "", 150},
    {"74a1", "amdgpu:", 150},
};

static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strcasestr(at, word)); at++) {
        if ((at == text || !isalnum((unsigned char)at[-1])) &&
            !isalnum((unsigned char)at[strlen(word)]))
            return true;
    }
    return false;
}

double gpu_table_floor(const char *model)
{
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (has_word(model, table[i].model) && strcasestr(model, table[i].variant))
            return table[i].watts;
    }
    return 0;
}
