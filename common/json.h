/* json.h - short forms of jansson's calls. A missing member reads as 0, false or NULL. */
#ifndef SJOULE_JSON_H
#define SJOULE_JSON_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Fifteen digits print a decimal fraction as it was written. */
#define JSON_PLAIN (JSON_COMPACT | JSON_REAL_PRECISION(15))

/* for (EACH_ITEM(item, array)) is json_array_foreach() with variables that the loop declares.
 * One declaration has one base type, so the index is reached through a pointer. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `item` */
#define EACH_ITEM(item, array) \
    json_t *item, *item##_index = (json_t *)&(size_t){0}; \
    (item = json_array_get(array, INDEX_OF(item))); \
    INDEX_OF(item)++
#define INDEX_OF(item) (*(size_t *)item##_index)
/* The same for json_object_foreach(). */
#define EACH_MEMBER(value, object) \
    json_t *value, *value##_iter = json_object_iter((json_t *)(object)); \
    (value = json_object_iter_value(value##_iter)); \
    value##_iter = json_object_iter_next((json_t *)(object), value##_iter)
#define KEY_OF(value) json_object_iter_key(value##_iter)
/* NOLINTEND(bugprone-macro-parentheses) */

int64_t jget_int(const json_t *object, const char *key);
double jget_number(const json_t *object, const char *key);
bool jget_bool(const json_t *object, const char *key);
const char *jget_text(const json_t *object, const char *key);
const char *text_or(const json_t *object, const char *key, const char *otherwise);
/* Whether the member is there and is not null. */
bool jhas(const json_t *object, const char *key);
bool jtext_is(const json_t *object, const char *key, const char *wanted);
int64_t jat_int(const json_t *array, size_t index);
double jat_number(const json_t *array, size_t index);
const char *jat_text(const json_t *array, size_t index);
/* The array under the key, which is made if there is none. */
json_t *jlist(json_t *object, const char *key);

void jset_int(json_t *object, const char *key, int64_t value);
/* For a value that is not finite, the first sets nothing and the second sets null. */
void jset_real(json_t *object, const char *key, double value);
void jset_real_or_null(json_t *object, const char *key, double value);
void jset_bool(json_t *object, const char *key, bool value);
/* Takes any bytes, and mends those that are not UTF-8. NULL sets nothing. */
void jset_text(json_t *object, const char *key, const char *text);
/* Each adds the value that json_pack() makes of the rest. */
#define jappend_pack(array, ...) json_array_append_new(array, json_pack(__VA_ARGS__))
#define jset_pack(object, key, ...) json_object_set_new(object, key, json_pack(__VA_ARGS__))

#endif
