/* words.h - the words of a title, however it is spaced, joined or capitalised */
#ifndef SJOULE_WORDS_H
#define SJOULE_WORDS_H

#include <stdbool.h>

enum { MOST_WORDS = 40, WORD_SIZE = 40 };

struct word {
    /* In lower case, with '?' for each letter or byte beyond ASCII. A sign has its name: a slash
     * is "per", and the euro sign "eur". */
    char text[WORD_SIZE];
    int bracket; /* which pair of brackets it is in, from 1; or 0 */
    bool used;   /* it has been read as part of a unit or a zone */
};

struct words {
    int count;
    struct word at[MOST_WORDS];
};

void words_split(struct words *words, const char *text);

/* Whether there is such a word, and it is in the comma list. */
bool word_is(const struct words *words, int index, const char *list);

/* Whether text fits an item of a comma list, in which * and ? are as in the shell. */
bool fits_any(const char *text, const char *patterns);

#endif
