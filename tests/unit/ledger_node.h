/* ledger_node.h - a ledger whose meters and jobs a test sets by hand */
#ifndef SJOULE_TEST_LEDGER_NODE_H
#define SJOULE_TEST_LEDGER_NODE_H

#include "tests/unit/support.h"

#include "accounting/ledger/ledger.h"

#define START (900 * SECOND)
#define assert_joules(uj, joules) ck_assert_double_eq_tol((double)(uj) / 1e6, joules, 1e-4)
#define WATTS(...) ((const double[MOST_METERS]){__VA_ARGS__})
#define METER(kind, number, inside) \
    ((struct meter_info){.component = COMPONENT_##kind, .unit = (number), .parent = (inside)})
#define SILENT (-1)

extern struct ledger *ledger;
extern int64_t now;

/* The node has 8 cores on two sockets, 4 GPUs and 1000 MB. A floor of 0 is not known. */
void open_node(const struct meter_info *meters, int count, const double *floors);
void one_package(double floor_w);
struct ledger_job *job_on(const char *cores, const char *gpus);
/* A step that keeps `busy` cores at work for the next hour. */
struct ledger_step *step_on(struct ledger_job *job, const char *cores, double busy);
void add_gpu(int meter, double slice, double busy);
void close_up(int64_t urgent);
/* A negative power is drawn but not shown. */
void pass(int seconds, const double *watts);

/* Without its late shares. */
int64_t total(const struct ledger_job *job);
struct tally late_of(enum claimant kind, int64_t job, int64_t item);
/* The node's total, with the late shares. */
int64_t metered_uj(void);

#endif
