/* json_struct.h - a struct to and from a JSON object, by a table of its members */
#ifndef SJOULE_JSON_STRUCT_H
#define SJOULE_JSON_STRUCT_H

#include "common/json.h"

#include <stddef.h>

/* An integer with this value is left out of the object. So are NULL and empty text. */
#define ABSENT INT64_MIN

enum member_kind { MEMBER_INT, MEMBER_REAL, MEMBER_BOOL, MEMBER_TEXT, MEMBER_CHARS };

/* A table ends with a NULL key. */
struct struct_member {
    const char *key;
    size_t offset;
    size_t size;
    enum member_kind kind;
};

/* A member is an int64_t, a double, a bool, a char * that the struct owns, or an array of char. */
/* clang-format off */
#define MEMBER_AS(type, member, key) \
    {key, offsetof(struct type, member), sizeof(((struct type *)0)->member), \
     _Generic(&((struct type *)0)->member, int64_t *: MEMBER_INT, double *: MEMBER_REAL, \
              bool *: MEMBER_BOOL, char **: MEMBER_TEXT, \
              char (*)[sizeof(((struct type *)0)->member)]: MEMBER_CHARS)}
/* clang-format on */
#define MEMBER(type, member) MEMBER_AS(type, member, #member)

/* Adds the members to an object, and returns that. */
json_t *struct_save(const struct struct_member *table, const void *from, json_t *object);
/* Sets the members that the object has with the right type, and leaves the others. */
void struct_load(const struct struct_member *table, void *to, const json_t *object);
/* Sets the integers and texts that `to` lacks and `from` has. Returns whether there were any. */
bool struct_fill(const struct struct_member *table, void *to, const void *from);
/* Makes the integers ABSENT, and frees the texts. */
void struct_clear(const struct struct_member *table, void *to);

#endif
