#include "accounting/cli/fetch/token.h"

#include "common/util.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

int token_read(const char *path, char token[TOKEN_SIZE], struct errmsg *err)
{
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    char text[TOKEN_SIZE] = "";
    struct stat status;

    /* The name is left out, since it may be a token that was given in place of its file. */
    if (!file || fstat(fileno(file), &status) < 0)
        return errmsg_set(err, "cannot open the token's file: %s", strerror(errno));
    if (status.st_mode & S_IROTH)
        return errmsg_set(err, "every user can read the token in %s; run chmod o= on it", path);

    size_t size = fread(text, 1, sizeof text - 1, file);
    const char *start = text + (strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
    size_t length = 0;

    start += strspn(start, BLANKS);
    while (start[length] > ' ' && start[length] <= '~' && start[length] != '"')
        length++;
    if (!feof(file) || length == 0 || start + length + strspn(start + length, BLANKS) < text + size)
        return errmsg_set(err, "%s must hold the token as plain text, and nothing else", path);
    format_into(token, TOKEN_SIZE, "%.*s", (int)length, start);
    return 0;
}
