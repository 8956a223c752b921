/* marks.h - what a job's processes write into its pipe. SPDX-License-Identifier: MIT
 *
 * A mark is one write, which a pipe keeps whole. It tells where its sender now is, not what has
 * changed, so one that is lost misleads only until the next. */
#ifndef SJOULE_PROTOCOL_MARKS_H
#define SJOULE_PROTOCOL_MARKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/* The pipe's path. */
#define MARKS_PATH_VARIABLE "SJOULE_MARKS"
/* DESCRIPTOR:INODE:STEP: the same pipe, inherited, for where that path cannot be reached. */
#define MARKS_FD_VARIABLE "SJOULE_MARKS_FD"
/* The path of a struct mark_note. */
#define MARKS_NOTE_VARIABLE "SJOULE_MARKS_NOTE"
/* A variable's name, and those by which Apptainer and Singularity take it into a container in spite
 * of --cleanenv. Apptainer remarks on the last unless it has the second too. */
#define MARKS_NAMES(name) \
    (const char *const[]) \
    { \
        name, "APPTAINERENV_" name, "SINGULARITYENV_" name, NULL \
    }
/* What srun found in the note. Slurm passes on variables with this prefix whatever --export says.
 */
#define MARKS_PHASE_VARIABLE "SLURM_SJOULE_PHASE"

/* A value of NULL unsets them. */
static inline void set_own_variables(const char *const *names, const char *value)
{
    for (; *names; names++) {
        if (value)
            setenv(*names, value, 1);
        else
            unsetenv(*names);
    }
}

#define MARK_MAGIC UINT32_C(0x314a53f5)
#define MARK_LARGEST_AMOUNT 1e30

enum { MARK_TEXT = 256, MARK_NAME = 64, MARK_DEPTH = 8, MARK_SCRIPT_STEP = -3 };

enum mark_kind {
    MARK_ENTER,  /* the thread has begun the phase whose path is the text */
    MARK_RETURN, /* it is back in that one; an empty path is none */
    MARK_SCRIPT, /* the job script has begun it */
    MARK_FLOPS,  /* the text is the precision */
    MARK_WORK,   /* the text is the unit */
    MARK_THREAD_END,
    MARK_PROCESS_END,
    MARK_KINDS
};

struct mark {
    uint32_t magic;
    uint16_t length; /* in all, up to the text's NUL */
    uint16_t kind;
    int32_t step;
    uint32_t process; /* random, since pids repeat across containers */
    uint32_t thread;
    uint32_t dropped; /* by the sender, since its last mark that went through */
    int64_t at;       /* CLOCK_BOOTTIME, in microseconds */
    double amount;
    char text[MARK_TEXT];
};

#define MARK_HEAD offsetof(struct mark, text)

static inline bool mark_declares(const struct mark *mark)
{
    return (mark->kind == MARK_FLOPS || mark->kind == MARK_WORK) && mark->amount >= 0 &&
           mark->amount < MARK_LARGEST_AMOUNT;
}

/* The job script's phase, in a sealed memory file that the script holds, for srun to pass on. */
struct mark_note {
    uint32_t magic;
    char phase[MARK_TEXT];
};

#endif
