/* dvfs_request.h - what a job asks of frequency control, and what its site makes of that */
#ifndef SJOULE_DVFS_REQUEST_H
#define SJOULE_DVFS_REQUEST_H

#include "common/config.h"

#define DEFAULT_KEEP 0.98
#define DVFS_USAGE "a share of speed to keep from 0.5 to 1, such as 0.98 or 98%, or dry-run or off"

enum dvfs_mode { DVFS_UNSAID, DVFS_OFF, DVFS_DRY_RUN, DVFS_ON };

/* All zeros is a job that said nothing. */
struct dvfs_request {
    enum dvfs_mode mode;
    double keep;
    bool overhead;
    bool forbidden; /* it asked, and the site does not allow it */
};

/* The value of --echo-dvfs; NULL or empty for the bare flag. Sets `mode` and `keep`. */
bool dvfs_parse(const char *value, struct dvfs_request *request);

/* Fills in what the flags left unsaid from a comment such as "ECHO=1,COLLECT_OVERHEAD=1". */
void dvfs_read_comment(const char *comment, struct dvfs_request *request);

/* Applies DvfsDefault, DvfsLowest and DvfsForbidden. */
void dvfs_apply_site(const struct config *config, const char *partition,
                     struct dvfs_request *request);

#endif
