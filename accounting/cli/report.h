/* report.h - sjoule report: what was asked, and the server's answer */
#ifndef SJOULE_REPORT_H
#define SJOULE_REPORT_H

#include "accounting/cli/output.h"
#include "accounting/cli/pages.h"

struct report {
    struct link link;
    struct output output;
    struct document document;
    json_t *filter;
    size_t top; /* the most rows to show for each period; 0 is all */
    bool by_name;

    /* From report() in sql/code/reports/report.sql. */
    json_t *head;
    json_t *rows;          /* in the order shown, each with its "depth" */
    json_t *totals;        /* by line: jobs, idle, ghost, unread, total */
    json_t *period_totals; /* the same lines for each period, as a list */
    size_t left_out;
};

/* report_lines.c: asks the server, and fills in the members above. */
int report_fetch(struct report *report, struct errmsg *err);
void report_forget(struct report *report);

/* report_table.c */
void report_begin(const struct report *report, const char *subject);
void report_print_table(const struct report *report);
void report_print_notes(const struct report *report);
void report_print_records(const struct report *report);

/* report_page.c: what only the HTML has */
void report_draw_tiles(const struct report *report);
int report_draw_plots(struct report *report, struct errmsg *err);

/* report_user.c. Both print in any form. */
int report_print_user(struct report *report, struct errmsg *err);
int report_print_waste(struct report *report, struct errmsg *err);

/* The head's members, with the rows and totals. */
json_t *report_as_json(const struct report *report);

#endif
