#include "common/slurm/sluid.h"

#include <ctype.h>
#include <string.h>

enum { DIGIT_BITS = 5 };

static const char digits[] = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/* The letters that look like 0 and 1 stand for them. Returns -1 for what is no digit. */
static int digit_value(char character)
{
    int upper = toupper((unsigned char)character);
    const char *found = upper ? strchr(digits, upper) : NULL;

    if (found)
        return (int)(found - digits);
    return upper == 'O' ? 0 : upper == 'I' || upper == 'L' ? 1 : -1;
}

bool scan_sluid(const char **cursor, uint64_t *sluid)
{
    const char *text = *cursor;

    if (text[0] != 's' && text[0] != 'S')
        return false;
    *sluid = 0;
    for (int i = 1; i < SLUID_LENGTH; i++) {
        int value = digit_value(text[i]);

        if (value < 0 || *sluid > UINT64_MAX >> DIGIT_BITS)
            return false;
        *sluid = *sluid << DIGIT_BITS | (uint64_t)value;
    }
    *cursor += SLUID_LENGTH;
    return true;
}

const char *show_sluid(char out[SLUID_LENGTH + 1], uint64_t sluid)
{
    out[0] = 's';
    for (int i = SLUID_LENGTH - 1; i > 0; i--, sluid >>= DIGIT_BITS)
        out[i] = digits[sluid % (1U << DIGIT_BITS)];
    out[SLUID_LENGTH] = '\0';
    return out;
}
