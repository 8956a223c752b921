/* errmsg.h - lower layers describe a failure; the top reports it once */
#ifndef SJOULE_ERRMSG_H
#define SJOULE_ERRMSG_H

#define PRINTF_LIKE(fmt, first) __attribute__((format(printf, fmt, first)))

struct errmsg {
    char text[768];
};

/* Both keep errno and return -1. The prefix goes before the present text, with ": ". */
int errmsg_set(struct errmsg *err, const char *fmt, ...) PRINTF_LIKE(2, 3);
int errmsg_prefix(struct errmsg *err, const char *fmt, ...) PRINTF_LIKE(2, 3);
/* errmsg_set() for a function that returns a pointer. */
#define errmsg_null(err, ...) (errmsg_set(err, __VA_ARGS__), NULL)

#endif
