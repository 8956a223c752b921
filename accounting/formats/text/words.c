#include "accounting/formats/text/words.h"

#include "common/text.h"
#include "common/util.h"

#include <ctype.h>
#include <string.h>

enum { SUBSCRIPT_TWO = 0x2082, SUPERSCRIPT_TWO = 0xb2 };

static const struct {
    uint32_t code;
    const char *name;
} signs[] = {
    {'/', "per"},  {'%', "percent"}, {'$', "dollar"}, {0xa2, "cent"},  {0xa3, "gbp"},
    {0xa5, "yen"}, {0x20ac, "eur"},  {0x20b9, "inr"}, {0x20a9, "krw"}, {0x20ba, "try"},
};

/* The pattern ends at a comma. After a mismatch, the last * takes one more letter. */
static bool fits(const char *text, const char *pattern)
{
    const char *after_star = NULL;
    const char *tried = text;

    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            tried = text;
        } else if (*pattern == '?' || (*pattern == *text && *pattern != ',')) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++tried;
        } else {
            return false;
        }
    }
    pattern += *pattern == '*';
    return !*pattern || *pattern == ',';
}

static const char *next_item(const char *list)
{
    while (*list && *list++ != ',')
        continue;
    return list;
}

bool fits_any(const char *text, const char *patterns)
{
    for (; *patterns; patterns = next_item(patterns)) {
        if (fits(text, patterns))
            return true;
    }
    return false;
}

bool word_is(const struct words *words, int index, const char *list)
{
    if (index < 0 || index >= words->count)
        return false;

    const char *text = words->at[index].text;
    size_t length = strlen(text);

    for (; *list; list = next_item(list)) {
        if (*list == *text && strncmp(list, text, length) == 0 &&
            (!list[length] || list[length] == ','))
            return true;
    }
    return false;
}

static void push(struct words *words, const char *text, size_t length, int bracket)
{
    if (length == 0 || words->count == MOST_WORDS)
        return;

    struct word *word = &words->at[words->count++];

    *word = (struct word){.bracket = bracket};
    memcpy(word->text, text, MIN(length, sizeof word->text - 1));
}

/* Parts that are written without a break, as in SPOTPRICEEUR and gco2perkwh, become words. */
static void push_parts(struct words *words, const char *text, int bracket)
{
    static const char *const parts[] = {"price",  "intensity", "co2eq", "co2e", "co2",
                                        "perkwh", "permwh",    "kwh",   "mwh",  "utc"};
    const char *start = text;

    for (const char *at = text; *at;) {
        size_t length = 0;

        for (size_t i = 0; i < COUNT_OF(parts) && !length; i++) {
            if (*at == parts[i][0] && strncmp(at, parts[i], strlen(parts[i])) == 0)
                length = strncmp(at, "per", 3) == 0 ? 3 : strlen(parts[i]);
        }
        if (length == 0) {
            at++;
            continue;
        }
        push(words, start, (size_t)(at - start), bracket);
        push(words, at, length, bracket);
        start = at += length;
    }
    push(words, start, strlen(start), bracket);
}

static const char *sign_name(uint32_t code)
{
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (signs[i].code == code)
            return signs[i].name;
    }
    /* Unicode's block of currency signs. */
    return code >= 0x20a0 && code <= 0x20cf ? "?" : NULL;
}

/* What the character is in a word, or 0 if it divides words. */
static char letter_of(uint32_t code)
{
    if (code == SUBSCRIPT_TWO || code == SUPERSCRIPT_TWO)
        return '2';
    if (code < 0x80)
        return (char)(isalnum((int)code) ? tolower((int)code) : 0);
    return (char)(sign_name(code) || (code >= 0x2000 && code < 0x2c00) ? 0 : '?');
}

void words_split(struct words *words, const char *text)
{
    char word[WORD_SIZE] = "";
    size_t length = 0;
    int small = 0; /* the run of small letters before; one alone, as in kWh, ends no word */
    int brackets = 0;
    int bracket = 0;

    words->count = 0;
    for (uint32_t code = 1; code && words->count < MOST_WORDS;) {
        size_t size = *text ? text_decode(text, &code) : 0;

        if (size == 0)
            code = *text ? 0xfffd : 0;
        text += size ? size : code != 0;
        /* Accents that are written apart from their letters. */
        if (code >= 0x300 && code < 0x370)
            continue;
        /* The wide forms of ASCII. */
        code -= code > 0xff00 && code < 0xff5f ? 0xfee0 : 0;

        char letter = letter_of(code);

        if (length > 0 && (!letter || (small >= 2 && code >= 'A' && code <= 'Z'))) {
            word[length] = '\0';
            push_parts(words, word, bracket);
            length = 0;
        }
        small = code >= 'a' && code <= 'z' ? small + 1 : 0;
        if (letter && length < sizeof word - 1)
            word[length++] = letter;
        else if (sign_name(code))
            push(words, sign_name(code), strlen(sign_name(code)), bracket);
        else if (code == '(' || code == '[')
            bracket = ++brackets;
        else if (code == ')' || code == ']')
            bracket = 0;
    }
}
