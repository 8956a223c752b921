#include "common/json.h"

#include "common/text.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int64_t jget_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

double jget_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

bool jget_bool(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

const char *jget_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

const char *text_or(const json_t *object, const char *key, const char *otherwise)
{
    return jget_text(object, key) ? jget_text(object, key) : otherwise;
}

bool jhas(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    return value && !json_is_null(value);
}

bool jtext_is(const json_t *object, const char *key, const char *wanted)
{
    const char *text = jget_text(object, key);

    return text && strcmp(text, wanted) == 0;
}

int64_t jat_int(const json_t *array, size_t index)
{
    return json_integer_value(json_array_get(array, index));
}

double jat_number(const json_t *array, size_t index)
{
    return json_number_value(json_array_get(array, index));
}

const char *jat_text(const json_t *array, size_t index)
{
    return json_string_value(json_array_get(array, index));
}

json_t *jlist(json_t *object, const char *key)
{
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

void jset_int(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

void jset_real(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_real(value));
}

void jset_real_or_null(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, isfinite(value) ? json_real(value) : json_null());
}

void jset_bool(json_t *object, const char *key, bool value)
{
    json_object_set_new(object, key, json_boolean(value));
}

void jset_text(json_t *object, const char *key, const char *text)
{
    if (!text)
        return;

    char *copy = xstrdup(text);

    text_make_utf8(copy);
    json_object_set_new(object, key, json_string(copy));
    free(copy);
}
