/* main.c - hands libFuzzer's inputs to the target that $FUZZ_TARGET names */
#include "tests/fuzz/fuzz.h"

#include "common/util.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const struct target {
    const char *name;
    void (*run)(const struct input *input);
} targets[] = {
    {"config", fuzz_config},
    {"flags", fuzz_flags},
    {"wire", fuzz_wire},
    {"csv", fuzz_csv},
    {"sacct", fuzz_sacct},
    {"training", fuzz_training},
    {"gpu_metrics", fuzz_gpu_metrics},
    {"tariffs", fuzz_tariffs},
    {"times", fuzz_times},
    {"marks", fuzz_marks},
    {"feeds", fuzz_feeds},
};

const char *input_as_file(const struct input *input)
{
    static int fd = -1;
    static char path[32];

    if (fd < 0) {
        fd = memfd_create("input", 0);
        format_into(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    REQUIRE(ftruncate(fd, 0) == 0);
    REQUIRE(pwrite(fd, input->bytes, input->size, 0) == (ssize_t)input->size);
    return path;
}

static const struct target *chosen(void)
{
    const char *name = getenv("FUZZ_TARGET");

    for (size_t i = 0; name && i < sizeof targets / sizeof *targets; i++) {
        if (strcmp(targets[i].name, name) == 0)
            return &targets[i];
    }
    fputs("FUZZ_TARGET names no target\n", stderr);
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char *text = xcalloc(size + 1, 1);

    memcpy(text, bytes, size);
    chosen()->run(&(struct input){bytes, size, text});
    free(text);
    return 0;
}
