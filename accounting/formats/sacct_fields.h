/* sacct_fields.h - sacct's fields, and what each can hold. Only the sacct_ files include it. */
#ifndef SJOULE_SACCT_FIELDS_H
#define SJOULE_SACCT_FIELDS_H

#include "accounting/formats/csv.h"

/* The fields that are stored. */
enum {
    ID,
    RAW_ID,
    NAME,
    STATE,
    EXIT_CODE,
    NODELIST,
    NNODES,
    NCPUS,
    START,
    END,
    ELAPSED,
    ENERGY,
    CLUSTER,
    USER,
    ACCOUNT,
    PARTITION,
    QOS,
    COMMENT,
    UID,
    GID,
    REQ_CPUS,
    RESTARTS,
    ORIGINAL_SLUID,
    SLUID,
    SUBMIT,
    ELIGIBLE,
    PLANNED,
    LIMIT_MIN,
    LIMIT,
    TRES,
    COLUMNS
};

extern const struct csv_column sacct_columns[COLUMNS];

/* A shape takes all that sacct can print in its field. One that took less could leave a wrong
 * split of a row as the only one. */
enum shape {
    SHAPE_TEXT, /* whatever a user typed, with delimiters and line ends */
    SHAPE_ID,
    SHAPE_TIME,
    SHAPE_NUMBER,
    SHAPE_DURATION,
    SHAPE_STATE,
    SHAPE_SLUID,
    SHAPE_NAME,
    SHAPE_ACCOUNT,
    SHAPE_HOSTS,
    SHAPE_TRES,
    SHAPE_OTHER, /* of Slurm's own making, and not stored */
    SHAPE_NONE,  /* what follows the last delimiter of sacct -p */
};

/* Whether the first `length` bytes of text are the name of a field, in any case. */
bool sacct_is_field(const char *text, size_t length);
/* The only field whose name starts with the title, or else the title. */
const char *sacct_complete_title(const char *title);
/* An unknown field may hold anything. */
enum shape sacct_shape_of(const char *title);

/* With `loosely`, it also takes what is rare, such as a user's name with a blank in it. */
bool shape_fits(enum shape shape, const char *text, size_t length, bool loosely);
/* Whether a cell of this shape can have the delimiter inside it. */
bool shape_may_hold(enum shape shape, const char *delimiter);
/* For a message: "a number". */
const char *shape_in_words(enum shape shape);

#endif
