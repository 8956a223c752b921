/* json_struct.h - a struct to and from a JSON object, by a table of its members */
#ifndef SJOULE_JSON_STRUCT_H
#define SJOULE_JSON_STRUCT_H

#include "common/json.h"

#include <stddef.h>

/* An integer with this value is left out of the object. So are NULL and empty text. */
#define ABSENT INT64_MIN

enum member_kind { MEMBER_INT, MEMBER_INT32, MEMBER_REAL, MEMBER_BOOL, MEMBER_TEXT, MEMBER_CHARS };

/* A table ends with a NULL key. */
struct struct_member {
    const char *key;
    size_t offset;
    size_t size;
    enum member_kind kind;
};

/* A member is an int64_t, an int, an enum or an unsigned that fits an int, a double, a bool, a
 * char * that the struct owns, or an array of char. */
/* clang-format off */
#define MEMBER_AS(type, member, key) \
    {key, offsetof(struct type, member), sizeof(((struct type *)0)->member), \
     _Generic(&((struct type *)0)->member, int64_t *: MEMBER_INT, double *: MEMBER_REAL, \
              int *: MEMBER_INT32, unsigned *: MEMBER_INT32, \
              bool *: MEMBER_BOOL, char **: MEMBER_TEXT, \
              char (*)[sizeof(((struct type *)0)->member)]: MEMBER_CHARS)}
/* Up to eight members whose keys are their names. */
#define MEMBERS(type, ...) MEMBERS_NTH(__VA_ARGS__, 8, 7, 6, 5, 4, 3, 2, 1, 0)(type, __VA_ARGS__)
#define MEMBERS_NTH(a, b, c, d, e, f, g, h, count, ...) MEMBERS_##count
#define MEMBERS_1(type, a) MEMBER_AS(type, a, #a)
#define MEMBERS_2(type, a, ...) MEMBERS_1(type, a), MEMBERS_1(type, __VA_ARGS__)
#define MEMBERS_3(type, a, ...) MEMBERS_1(type, a), MEMBERS_2(type, __VA_ARGS__)
#define MEMBERS_4(type, a, ...) MEMBERS_1(type, a), MEMBERS_3(type, __VA_ARGS__)
#define MEMBERS_5(type, a, ...) MEMBERS_1(type, a), MEMBERS_4(type, __VA_ARGS__)
#define MEMBERS_6(type, a, ...) MEMBERS_1(type, a), MEMBERS_5(type, __VA_ARGS__)
#define MEMBERS_7(type, a, ...) MEMBERS_1(type, a), MEMBERS_6(type, __VA_ARGS__)
#define MEMBERS_8(type, a, ...) MEMBERS_1(type, a), MEMBERS_7(type, __VA_ARGS__)
/* clang-format on */

/* Adds the members to an object, and returns that. */
json_t *struct_save(const struct struct_member *table, const void *from, json_t *object);
/* The same without those that are zero, for a struct that is all zeros before it is loaded. */
json_t *struct_save_nonzero(const struct struct_member *table, const void *from, json_t *object);
/* Sets the members that the object has with the right type, and leaves the others. */
void struct_load(const struct struct_member *table, void *to, const json_t *object);
/* Sets the integers and texts that `to` lacks and `from` has. Returns whether there were any. */
bool struct_fill(const struct struct_member *table, void *to, const void *from);
/* Makes the integers ABSENT, and frees the texts. */
void struct_clear(const struct struct_member *table, void *to);

#endif
