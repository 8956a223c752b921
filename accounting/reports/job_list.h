/* job_list.h - what the options of `sjoule` with no subcommand ask for */
#ifndef SJOULE_JOB_LIST_H
#define SJOULE_JOB_LIST_H

#include "accounting/reports/job_fields.h"

enum het_rule { HET_LEADER_BRINGS_ALL, HET_WHOLE, HET_ONLY_NAMED };

struct listing {
    json_t *filter;    /* for list_jobs() */
    json_t *selectors; /* of -j, or NULL; the server knows only their ids */
    enum het_rule het_rule;
    int64_t now;
    int64_t since;
    int64_t until; /* the first second after the window */
    bool truncate;

    struct columns columns;
    struct columns keys;
    struct table table;
    bool no_header;
    bool json;
};

/* Returns GO_ON, or the status to exit with. */
int listing_parse(struct listing *listing, int argc, char **argv);

#endif
