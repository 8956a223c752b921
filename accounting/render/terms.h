/* terms.h - what a page's words mean, for a reader who has no manual at hand */
#ifndef SJOULE_TERMS_H
#define SJOULE_TERMS_H

#include "accounting/render/document.h"

/* Explains the terms of a comma list, such as "Ghost,PUE". Plain text gets nothing. */
void document_terms(const struct document *document, const char *terms);

#endif
