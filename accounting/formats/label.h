/* label.h - users' labels, which look the same in more than one Unicode form */
#ifndef SJOULE_LABEL_H
#define SJOULE_LABEL_H

enum label_form {
    LABEL_COMPOSED,   /* NFC */
    LABEL_DECOMPOSED, /* NFD */
    LABEL_CASELESS,   /* NFC, in lower case */
};

/* A copy for the caller to free. Text that is not UTF-8 stays as it is. */
char *label_in_form(const char *text, enum label_form form);

#endif
