/* fuzz.h - what the targets share. Each is a function that takes any bytes. */
#ifndef SJOULE_FUZZ_H
#define SJOULE_FUZZ_H

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

struct input {
    const unsigned char *bytes; /* reading past `size` is caught */
    size_t size;
    const char *text; /* a copy that ends in NUL */
};

#define REQUIRE(condition) \
    ((condition) ? (void)0 \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

/* The path of a file that holds the input, until the next call. */
const char *input_as_file(const struct input *input);

void fuzz_feeds(const struct input *input);
void fuzz_config(const struct input *input);
void fuzz_flags(const struct input *input);
void fuzz_wire(const struct input *input);
void fuzz_csv(const struct input *input);
void fuzz_sacct(const struct input *input);
void fuzz_training(const struct input *input);
void fuzz_gpu_metrics(const struct input *input);
void fuzz_tariffs(const struct input *input);
void fuzz_times(const struct input *input);
void fuzz_marks(const struct input *input);

#endif
