/* history.c - the readers of past jobs and of what models learn from */
#include "tests/fuzz/fuzz.h"

#include "accounting/formats/sacct_file.h"
#include "accounting/formats/training.h"

void fuzz_sacct(const struct input *input)
{
    struct errmsg err = {""};
    struct sacct_file *file = sacct_file_open(input_as_file(input), 0, &err);
    json_t *job;
    int got = -1;

    while (file && (got = sacct_file_next(file, &job, &err)) > 0) {
        REQUIRE(jget_int(job, "line") > 1);
        REQUIRE(!jhas(job, "start_s") || !jhas(job, "end_s") || jhas(job, "left_out") ||
                jhas(job, "user_name") || jhas(job, "uid"));
        json_decref(job);
    }
    REQUIRE(got == 0 || err.text[0]);
    sacct_file_close(file);
}

void fuzz_training(const struct input *input)
{
    json_auto_t *notes = json_array();
    const struct training_file file = {input_as_file(input), 0, input->size % 2 == 0, notes};
    struct errmsg err = {""};
    struct runtime_table jobs;
    struct power_table loads;

    REQUIRE(power_table_read(&file, &loads, &err) == 0 || err.text[0]);
    power_table_clear(&loads);
    err.text[0] = 0;
    REQUIRE(runtime_table_read(&file, &jobs, &err) == 0 || err.text[0]);
    runtime_table_clear(&jobs);
}
