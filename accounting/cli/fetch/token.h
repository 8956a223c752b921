/* token.h - a provider's token, from a file that other users cannot read */
#ifndef SJOULE_TOKEN_H
#define SJOULE_TOKEN_H

#include "common/errmsg.h"

enum { TOKEN_SIZE = 256 };

/* The error never holds the file's content. */
int token_read(const char *path, char token[TOKEN_SIZE], struct errmsg *err);

#endif
