#include "common/json_struct.h"

#include "common/util.h"

#include <stdlib.h>
#include <string.h>

static bool is_zero(const struct struct_member *member, const char *at)
{
    return !at[0] && memcmp(at, at + 1, member->size - 1) == 0;
}

static json_t *save(const struct struct_member *table, const void *from, bool with_zeros,
                    json_t *object)
{
    for (; table->key; table++) {
        const void *at = (const char *)from + table->offset;

        if (!with_zeros && is_zero(table, at))
            continue;
        if (table->kind == MEMBER_INT && *(const int64_t *)at != ABSENT)
            jset_int(object, table->key, *(const int64_t *)at);
        else if (table->kind == MEMBER_INT32)
            jset_int(object, table->key, *(const int *)at);
        else if (table->kind == MEMBER_REAL)
            jset_real(object, table->key, *(const double *)at);
        else if (table->kind == MEMBER_BOOL)
            jset_bool(object, table->key, *(const bool *)at);
        else if (table->kind == MEMBER_TEXT)
            jset_text(object, table->key, *(char *const *)at);
        else if (table->kind == MEMBER_CHARS && *(const char *)at)
            jset_text(object, table->key, at);
    }
    return object;
}

json_t *struct_save(const struct struct_member *table, const void *from, json_t *object)
{
    return save(table, from, true, object);
}

json_t *struct_save_nonzero(const struct struct_member *table, const void *from, json_t *object)
{
    return save(table, from, false, object);
}

void struct_load(const struct struct_member *table, void *to, const json_t *object)
{
    for (; table->key; table++) {
        const json_t *value = json_object_get(object, table->key);
        void *at = (char *)to + table->offset;

        if (table->kind == MEMBER_INT && json_is_integer(value)) {
            *(int64_t *)at = json_integer_value(value);
        } else if (table->kind == MEMBER_INT32 && json_is_integer(value)) {
            *(int *)at = (int)json_integer_value(value);
        } else if (table->kind == MEMBER_REAL && json_is_number(value)) {
            *(double *)at = json_number_value(value);
        } else if (table->kind == MEMBER_BOOL && json_is_boolean(value)) {
            *(bool *)at = json_is_true(value);
        } else if (table->kind == MEMBER_TEXT && json_is_string(value)) {
            free(*(char **)at);
            *(char **)at = xstrdup(json_string_value(value));
        } else if (table->kind == MEMBER_CHARS && json_is_string(value)) {
            format_into(at, table->size, "%s", json_string_value(value));
        }
    }
}

bool struct_fill(const struct struct_member *table, void *to, const void *from)
{
    bool filled = false;

    for (; table->key; table++) {
        const void *value = (const char *)from + table->offset;
        void *at = (char *)to + table->offset;

        if (table->kind == MEMBER_INT && *(int64_t *)at == ABSENT) {
            *(int64_t *)at = *(const int64_t *)value;
            filled |= *(int64_t *)at != ABSENT;
        } else if (table->kind == MEMBER_TEXT && !*(char **)at && *(char *const *)value) {
            *(char **)at = xstrdup(*(char *const *)value);
            filled = true;
        }
    }
    return filled;
}

void struct_clear(const struct struct_member *table, void *to)
{
    for (; table->key; table++) {
        void *at = (char *)to + table->offset;

        if (table->kind == MEMBER_INT) {
            *(int64_t *)at = ABSENT;
        } else if (table->kind == MEMBER_TEXT) {
            free(*(char **)at);
            *(char **)at = NULL;
        }
    }
}
