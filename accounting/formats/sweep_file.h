/* sweep_file.h - read a frequency sweep from CSV, with its runs in any order */
#ifndef SJOULE_SWEEP_FILE_H
#define SJOULE_SWEEP_FILE_H

#include "accounting/formats/bad_rows.h"
#include "controller/policy/sweep.h"

struct sweep_remarks {
    long partial_rows; /* left out for want of a frequency, a time or an energy */
    long first_partial_row;
    struct bad_rows bad;
    bool cut;
};

/* Fails unless the file has runs at two frequencies or more. `decimal_mark` is as in csv.h. */
int sweep_file_read(const char *path, char decimal_mark, struct sweep *sweep,
                    struct sweep_remarks *remarks, struct errmsg *err);

#endif
