#include "tests/unit/simulated_collector.h"

#include "common/log.h"
#include "common/slurm/helper.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

struct collector collector;
_Atomic int64_t simulated_now = 1000 * SECOND;
int64_t simulated_wall_offset = 1800000000 * SECOND;

static struct errmsg err;

static int64_t now(void)
{
    return simulated_now;
}

static int64_t follow_wall(int64_t offset)
{
    (void)offset;
    return simulated_wall_offset;
}

void prepare_collector(void)
{
    configure("RunDir", scratch_path("run"));
    configure("SpoolDir", scratch_path("spool"));
    configure("MungeSocket", scratch_path("no-munge"));
    configure("Server", "127.0.0.1:9");
    configure("ServerUser", "0");
    setenv("SLURM_CONF", write_file("etc/slurm.conf", "ClusterName=test\n"), 1);
    log_open("test", scratch_path("log"), false, &err);
    mkdir(scratch_path("spool"), 0700);
    ck_assert_int_eq(rundir_create(machine_config()->run_dir, &err), 0);
    ck_assert_int_eq(rundir_link(machine_config()->run_dir, RUNDIR_HELPER, "/bin/false"), 0);
    slurm_helper_init(machine_config()->run_dir);
}

void open_collector(void)
{
    static const struct clock clock = {now, follow_wall};

    ck_assert_msg(collector_open(&collector, machine_config(), "test", &clock, &err) == 0, "%s",
                  err.text);
    node = collector.loop.node;
    node_await_meters(node, MINUTE);
}

int64_t take_turn(void)
{
    inbox_look(&collector.inbox);
    return collector_turn(&collector);
}

void run_for(int64_t duration, void (*draw)(int64_t passed))
{
    for (int64_t end = simulated_now + duration; simulated_now < end;) {
        int64_t passed = MAX(MIN(take_turn(), end) - simulated_now, 1);

        if (draw)
            draw(passed);
        simulated_now += passed;
    }
    take_turn();
}

struct hook_event *new_event(const char *type, uint32_t job_id)
{
    static struct hook_event event;

    hook_event_init(&event, type, job_id, simulated_now);
    hook_event_put(&event, "boot", boot_id(), 64);
    hook_event_put_int(&event, "wall", simulated_now + simulated_wall_offset);
    hook_event_put_int(&event, "part", job_id);
    return &event;
}

void post_event(const struct hook_event *event)
{
    ck_assert_int_eq(rundir_post(machine_config()->run_dir, event, &err), 0);
}

sqlite3 *spool_db(void)
{
    static sqlite3 *db;

    if (!db) {
        ck_assert_int_eq(sqlite3_open(scratch_path("spool/spool.db"), &db), SQLITE_OK);
        sqlite3_busy_timeout(db, 60000);
    }
    return db;
}

int64_t spool_number(const char *fmt, ...)
{
    sqlite3_stmt *query;
    char sql[1024];
    va_list arguments;

    va_start(arguments, fmt);
    vsnprintf(sql, sizeof sql, fmt, arguments);
    va_end(arguments);
    ck_assert_msg(sqlite3_prepare_v2(spool_db(), sql, -1, &query, NULL) == SQLITE_OK &&
                      sqlite3_step(query) == SQLITE_ROW &&
                      sqlite3_column_type(query, 0) != SQLITE_NULL,
                  "%s: %s", sql, sqlite3_errmsg(spool_db()));

    int64_t value = sqlite3_column_int64(query, 0);

    sqlite3_finalize(query);
    return value;
}
