/* simulated_collector.h - the real collector on the machine of machine.h, with a clock that only
 * the test moves. No server listens, and every question to slurmctld fails. */
#ifndef SJOULE_TEST_SIMULATED_COLLECTOR_H
#define SJOULE_TEST_SIMULATED_COLLECTOR_H

#include "accounting/collector/collector.h"
#include "tests/unit/machine.h"

#include <sqlite3.h>

extern struct collector collector;
extern _Atomic int64_t simulated_now;
extern int64_t simulated_wall_offset;

/* Sets RunDir and SpoolDir, and makes them. */
void prepare_collector(void);
void open_collector(void);
/* Takes a turn, with the events that have come. Returns when the next is due. */
int64_t take_turn(void);
/* Takes each turn when it is due. `draw` gets the time that passes before each, and may be NULL. */
void run_for(int64_t duration, void (*draw)(int64_t passed));

/* An event of this boot at this moment, whose part is its job's id. */
struct hook_event *new_event(const char *type, uint32_t job_id);
void post_event(const struct hook_event *event);

/* A connection of the test's own to the spool. */
sqlite3 *spool_db(void);
/* The first value of a query there. */
int64_t spool_number(const char *fmt, ...) PRINTF_LIKE(1, 2);

#endif
