EXTRA_DIST += tests/bench/portal.sh tests/bench/training.sh tests/bench/synthetic-jobs.awk \
	tests/bench/run tests/bench/empty.c tests/bench/hurry.c tests/bench/lib.sh tests/bench/collector.sh \
	tests/bench/crowd.sh tests/bench/ingest.sh tests/bench/launch.sh tests/bench/queries.sh \
	tests/bench/live.sh tests/bench/tariffs.sh tests/bench/week.sh tests/bench/year.sql tests/bench/year-slurmdbd.sql
EXTRA_DIST += tests/bench/history.awk tests/bench/import.sh tests/bench/reports.sh

EXTRA_PROGRAMS = tests/bench-fleet tests/bench-floor tests/bench-timer tests/bench-week
tests_bench_fleet_SOURCES = tests/bench/fleet.c
tests_bench_fleet_CFLAGS = $(BASE_CFLAGS) -Wall
tests_bench_fleet_LDADD = $(COMMON_LIBS)
EXTRA_PROGRAMS += tests/bench-readings
tests_bench_readings_SOURCES = tests/bench/readings.c
tests_bench_readings_CFLAGS = $(BASE_CFLAGS) -Wall
tests_bench_readings_LDADD = $(COMMON_LIBS)
tests_bench_floor_SOURCES = tests/bench/floor.c
tests_bench_timer_SOURCES = tests/bench/timer.c
tests_bench_timer_LDADD = $(COMMON_LIBS)
tests_bench_week_SOURCES = tests/bench/week.c
tests_bench_week_CFLAGS = $(BASE_CFLAGS) -Wall
tests_bench_week_LDADD = $(sjouled_LDADD)
CLEANFILES += $(EXTRA_PROGRAMS) tests/bench-empty.so tests/bench-hurry.so bench.json

tests/bench-empty.so: tests/bench/empty.c tests/bench-floor
	$(AM_V_CCLD)$(CC) $(SLURM_CFLAGS) $(CFLAGS) -shared -fPIC -o $@ $(srcdir)/tests/bench/empty.c

tests/bench-hurry.so: tests/bench/hurry.c tests/bench-floor
	$(AM_V_CCLD)$(CC) -D_GNU_SOURCE $(CFLAGS) -U_FORTIFY_SOURCE -shared -fPIC -o $@ \
		$(srcdir)/tests/bench/hurry.c -ldl

bench-tools: $(EXTRA_PROGRAMS) tests/bench-empty.so tests/bench-hurry.so

# It builds and installs a copy of its own, since the plugin must find the programs.
bench:
	MAKEFLAGS= $(srcdir)/tests/bench/run $(PARTS)

.PHONY: bench bench-tools
