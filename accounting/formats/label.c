#include "accounting/formats/label.h"

#include "common/util.h"

#include <utf8proc.h>

char *label_in_form(const char *text, enum label_form form)
{
    static const utf8proc_option_t options[] = {
        [LABEL_COMPOSED] = UTF8PROC_COMPOSE,
        [LABEL_DECOMPOSED] = UTF8PROC_DECOMPOSE,
        [LABEL_CASELESS] = UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD,
    };
    utf8proc_uint8_t *copy;

    return utf8proc_map((const utf8proc_uint8_t *)text, 0, &copy,
                        options[form] | UTF8PROC_NULLTERM) < 0
               ? xstrdup(text)
               : (char *)copy;
}
