/* survey.h - what all back ends have found so far.
 * Drivers load late, and some take seconds to answer, so the search goes on while meters are read.
 * A meter that was once in use stays listed: if it vanishes, that is a gap and not a smaller node.
 */
#ifndef SJOULE_SURVEY_H
#define SJOULE_SURVEY_H

#include "accounting/sensors/sensor.h"

struct survey;

/* Stands in for the meters of a back end whose first search has not ended. It never reads, so the
 * time until then counts as not covered. */
extern const struct sensor_ops sensor_awaited;

/* For the back ends that config->sensors names. It borrows both arguments. */
struct survey *survey_create(const struct config *config, int root_fd);
void survey_destroy(struct survey *survey); /* accepts NULL, and never waits */

/* Starts each back end that is not already searching. */
void survey_start(struct survey *survey);
/* Takes the searches that end by the mono_us() deadline. True if they found a change. */
bool survey_collect(struct survey *survey, int64_t deadline);

/* Whether a back end has yet to end its first search. */
bool survey_is_awaited(const struct survey *survey);

/* Lists all sensors and GPUs, with overlaps resolved. */
void survey_list(const struct survey *survey, struct sensor_list *list);

/* Of sensors that measure the same thing, leaves the best in use and gives the others their reason.
 * A GPU whose meter gives way is moved to the better one. The list has the best back end first. */
void overlap_resolve(struct sensor_list *list);

/* Sets info.parent of each sensor in use, as an index into the list, and info.has_cores. */
void overlap_nest(struct sensor_list *list);

#endif
