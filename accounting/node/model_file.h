/* model_file.h - the envelope of a model: JSON with its kind, its format's version and a checksum
 */
#ifndef SJOULE_MODEL_FILE_H
#define SJOULE_MODEL_FILE_H

#include "common/errmsg.h"
#include "common/json.h"

/* Adds the envelope's members. `kind` is "power" or "runtime". Returns body. */
json_t *model_seal(json_t *body, const char *kind);
/* Fails unless the model is of this kind and version, and has not changed since it was sealed. */
int model_check(const json_t *body, const char *kind, struct errmsg *err);

/* Reads and checks. Errors name the file. */
json_t *model_read(const char *path, const char *kind, struct errmsg *err);
/* A failure leaves the file as it was. */
int model_write(const char *path, const json_t *body, struct errmsg *err);

/* Numbers for a model: null if not finite. */
json_t *model_number(double value);
json_t *model_numbers(const double *values, size_t count);
/* False unless `list` is exactly `count` numbers. */
bool model_take_numbers(const json_t *list, double *values, size_t count);

#endif
