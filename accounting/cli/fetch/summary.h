/* summary.h - what one feed gave */
#ifndef SJOULE_FETCH_SUMMARY_H
#define SJOULE_FETCH_SUMMARY_H

#include "accounting/cli/fetch/feed.h"

/* For a feed that has periods. */
json_t *summarise_feed(const struct feed *feed, const char *name, const char *unit);
/* It also prints the members changed and closed, if the server's reply has added them. */
void print_feed_summary(const json_t *summary, const char *zone);

#endif
