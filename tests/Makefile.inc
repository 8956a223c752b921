# `make check` runs the unit and property tests. tests/run adds the linters and tests/system.
check_PROGRAMS =
check_LIBRARIES =
TESTS =
EXTRA_DIST += tests/sql tests/released
EXTRA_DIST += tests/run tests/layers tests/lint tests/packages tests/platforms tests/platform tests/system tests/fuzz
AM_TESTS_ENVIRONMENT = export SJOULE_SHARED="$${SJOULE_SHARED:-$(abs_srcdir)/../shared}" \
	SJOULE_RELEASED="$(abs_srcdir)/tests/released";
TEST_EXTENSIONS = .test

TEST_CFLAGS = $(BASE_CFLAGS) -Wall $(CHECK_CFLAGS)
TEST_LIBS = tests/libsupport.a libcollector.a $(CLI_LIBS) $(EVENT_LIBS) $(SQLITE_LIBS) $(CHECK_LIBS)

if HAVE_CHECK
check_LIBRARIES += tests/libsupport.a
tests_libsupport_a_SOURCES = tests/unit/support.c tests/unit/support.h tests/unit/random.c \
	tests/unit/events.c tests/unit/events.h \
	tests/property/mix.c tests/property/mix.h
tests_libsupport_a_CFLAGS = $(TEST_CFLAGS)

check_PROGRAMS += tests/common.test
TESTS += tests/common.test
tests_common_test_SOURCES = tests/unit/common_test.c
tests_common_test_CFLAGS = $(TEST_CFLAGS)
tests_common_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/ledger.test
TESTS += tests/ledger.test
tests_ledger_test_SOURCES = tests/unit/ledger_test.c tests/unit/ledger_node.c
tests_ledger_test_CFLAGS = $(TEST_CFLAGS)
tests_ledger_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/shares.test
TESTS += tests/shares.test
tests_shares_test_SOURCES = tests/unit/shares_test.c tests/unit/ledger_node.c tests/unit/ledger_node.h
tests_shares_test_CFLAGS = $(TEST_CFLAGS)
tests_shares_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/fairness.test
TESTS += tests/fairness.test
tests_fairness_test_SOURCES = tests/property/fairness_property.c
tests_fairness_test_CFLAGS = $(TEST_CFLAGS)
tests_fairness_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/collector.test
TESTS += tests/collector.test
tests_collector_test_SOURCES = tests/unit/collector_test.c
tests_collector_test_CFLAGS = $(TEST_CFLAGS)
tests_collector_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/archive.test
TESTS += tests/archive.test
tests_archive_test_SOURCES = tests/unit/archive_test.c
tests_archive_test_CFLAGS = $(TEST_CFLAGS)
tests_archive_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/cli.test
TESTS += tests/cli.test
tests_cli_test_SOURCES = tests/unit/cli_test.c
tests_cli_test_CFLAGS = $(TEST_CFLAGS)
tests_cli_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/cgroup.test
TESTS += tests/cgroup.test
tests_cgroup_test_SOURCES = tests/unit/cgroup_test.c
tests_cgroup_test_CFLAGS = $(TEST_CFLAGS)
tests_cgroup_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/placement.test
TESTS += tests/placement.test
tests_placement_test_SOURCES = tests/unit/placement_test.c
tests_placement_test_CFLAGS = $(TEST_CFLAGS)
tests_placement_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/mix.test
TESTS += tests/mix.test
tests_mix_test_SOURCES = tests/property/ledger_property.c
tests_mix_test_CFLAGS = $(TEST_CFLAGS)
tests_mix_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/cpufreq.test
TESTS += tests/cpufreq.test
tests_cpufreq_test_SOURCES = tests/unit/cpufreq_test.c
tests_cpufreq_test_CFLAGS = $(TEST_CFLAGS)
tests_cpufreq_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/ghost.test
TESTS += tests/ghost.test
tests_ghost_test_SOURCES = tests/property/ghost_property.c
tests_ghost_test_CFLAGS = $(TEST_CFLAGS)
tests_ghost_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/cause.test
TESTS += tests/cause.test
tests_cause_test_SOURCES = tests/unit/cause_test.c
tests_cause_test_CFLAGS = $(TEST_CFLAGS)
tests_cause_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/sjoule-ask
tests_sjoule_ask_SOURCES = tests/system/ask.c
tests_sjoule_ask_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/accept.test
TESTS += tests/accept.test
tests_accept_test_SOURCES = tests/unit/accept_test.c
tests_accept_test_CFLAGS = $(TEST_CFLAGS)
tests_accept_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/reports.test
TESTS += tests/reports.test
tests_reports_test_SOURCES = tests/unit/reports_test.c
tests_reports_test_CFLAGS = $(TEST_CFLAGS)
tests_reports_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/sacct.test
TESTS += tests/sacct.test
tests_sacct_test_SOURCES = tests/unit/sacct_test.c
tests_sacct_test_CFLAGS = $(TEST_CFLAGS)
tests_sacct_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/hostile_text.test
TESTS += tests/hostile_text.test
tests_hostile_text_test_SOURCES = tests/property/sacct_property.c
tests_hostile_text_test_CFLAGS = $(TEST_CFLAGS)
tests_hostile_text_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/stall.test
TESTS += tests/stall.test
tests_stall_test_SOURCES = tests/unit/stall_test.c
tests_stall_test_CFLAGS = $(TEST_CFLAGS)
tests_stall_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/counter.test
TESTS += tests/counter.test
tests_counter_test_SOURCES = tests/unit/counter_test.c
tests_counter_test_CFLAGS = $(TEST_CFLAGS)
tests_counter_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/reconstruction.test
TESTS += tests/reconstruction.test
tests_reconstruction_test_SOURCES = tests/property/reconstruction_test.c
tests_reconstruction_test_CFLAGS = $(TEST_CFLAGS)
tests_reconstruction_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/trace.test
TESTS += tests/trace.test
tests_trace_test_SOURCES = tests/unit/trace_test.c
tests_trace_test_CFLAGS = $(TEST_CFLAGS)
tests_trace_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/series.test
TESTS += tests/series.test
tests_series_test_SOURCES = tests/unit/series_test.c
tests_series_test_CFLAGS = $(TEST_CFLAGS)
tests_series_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/detector.test
TESTS += tests/detector.test
tests_detector_test_SOURCES = tests/property/detector_property.c
tests_detector_test_CFLAGS = $(TEST_CFLAGS)
tests_detector_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/job_phases.test
TESTS += tests/job_phases.test
tests_job_phases_test_SOURCES = tests/property/job_phases_property.c
tests_job_phases_test_CFLAGS = $(TEST_CFLAGS)
tests_job_phases_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/phases.test
TESTS += tests/phases.test
tests_phases_test_SOURCES = tests/unit/phases_test.c
tests_phases_test_CFLAGS = $(TEST_CFLAGS)
tests_phases_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/models.test
TESTS += tests/models.test
tests_models_test_SOURCES = tests/unit/models_test.c
tests_models_test_CFLAGS = $(TEST_CFLAGS)
tests_models_test_LDADD = $(TEST_LIBS)

# Without -rpath, libtool would make it a static library.
check_LTLIBRARIES = tests/nvml_mock.la
tests_nvml_mock_la_SOURCES = tests/unit/nvml_mock.c tests/unit/nvml_mock.h
tests_nvml_mock_la_CFLAGS = $(BASE_CFLAGS) -Wall
tests_nvml_mock_la_LDFLAGS = -module -avoid-version -rpath $(abs_builddir)

check_LIBRARIES += tests/libmachine.a
tests_libmachine_a_SOURCES = tests/unit/machine.c tests/unit/machine.h \
	tests/unit/simulated_collector.c tests/unit/simulated_collector.h
tests_libmachine_a_CFLAGS = $(TEST_CFLAGS)

check_PROGRAMS += tests/pace.test
TESTS += tests/pace.test
tests_pace_test_SOURCES = tests/unit/pace_test.c tests/unit/ledger_node.c
tests_pace_test_CFLAGS = $(TEST_CFLAGS)
tests_pace_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/loop.test
TESTS += tests/loop.test
tests_loop_test_SOURCES = tests/unit/loop_test.c
tests_loop_test_CFLAGS = $(TEST_CFLAGS)
tests_loop_test_LDADD = tests/libmachine.a $(TEST_LIBS)

check_PROGRAMS += tests/upgrade.test
TESTS += tests/upgrade.test
tests_upgrade_test_SOURCES = tests/unit/upgrade_test.c
tests_upgrade_test_CFLAGS = $(TEST_CFLAGS)
tests_upgrade_test_LDADD = tests/libmachine.a $(TEST_LIBS)

check_PROGRAMS += tests/host_meters.test
TESTS += tests/host_meters.test
tests_host_meters_test_SOURCES = tests/unit/host_meters_test.c
tests_host_meters_test_CFLAGS = $(TEST_CFLAGS)
tests_host_meters_test_LDADD = tests/libmachine.a $(TEST_LIBS)

check_PROGRAMS += tests/gpu_meters.test
TESTS += tests/gpu_meters.test
tests_gpu_meters_test_SOURCES = tests/unit/gpu_meters_test.c
tests_gpu_meters_test_CFLAGS = $(TEST_CFLAGS)
tests_gpu_meters_test_LDADD = tests/libmachine.a $(TEST_LIBS)

check_PROGRAMS += tests/gpu_metrics.test
TESTS += tests/gpu_metrics.test
tests_gpu_metrics_test_SOURCES = tests/unit/gpu_metrics_test.c
tests_gpu_metrics_test_CFLAGS = $(TEST_CFLAGS)
tests_gpu_metrics_test_LDADD = tests/libmachine.a $(TEST_LIBS)

check_PROGRAMS += tests/gpu_flops.test
TESTS += tests/gpu_flops.test
tests_gpu_flops_test_SOURCES = tests/unit/gpu_flops_test.c
tests_gpu_flops_test_CFLAGS = $(TEST_CFLAGS)
tests_gpu_flops_test_LDADD = tests/libmachine.a $(TEST_LIBS)

check_PROGRAMS += tests/gpu_actuators.test
TESTS += tests/gpu_actuators.test
tests_gpu_actuators_test_SOURCES = tests/unit/gpu_actuators_test.c
tests_gpu_actuators_test_CFLAGS = $(TEST_CFLAGS)
tests_gpu_actuators_test_LDADD = tests/libmachine.a $(TEST_LIBS)

check_PROGRAMS += tests/gpu_order.test
TESTS += tests/gpu_order.test
tests_gpu_order_test_SOURCES = tests/unit/gpu_order_test.c
tests_gpu_order_test_CFLAGS = $(TEST_CFLAGS)
tests_gpu_order_test_LDADD = tests/libmachine.a $(TEST_LIBS)

check_PROGRAMS += tests/meter_faults.test
TESTS += tests/meter_faults.test
tests_meter_faults_test_SOURCES = tests/unit/meter_faults_test.c
tests_meter_faults_test_CFLAGS = $(TEST_CFLAGS)
tests_meter_faults_test_LDADD = tests/libmachine.a $(TEST_LIBS)

check_PROGRAMS += tests/pmu.test
TESTS += tests/pmu.test
tests_pmu_test_SOURCES = tests/unit/pmu_test.c
tests_pmu_test_CFLAGS = $(TEST_CFLAGS)
tests_pmu_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/sensor_fixtures.test
TESTS += tests/sensor_fixtures.test
tests_sensor_fixtures_test_SOURCES = tests/unit/sensor_fixtures_test.c
tests_sensor_fixtures_test_CFLAGS = $(TEST_CFLAGS)
tests_sensor_fixtures_test_LDADD = tests/libmachine.a $(TEST_LIBS)

WORKLOADS = tests/property/workloads.c tests/property/workloads.h

check_PROGRAMS += tests/policy.test
TESTS += tests/policy.test
tests_policy_test_SOURCES = tests/unit/policy_test.c $(WORKLOADS)
tests_policy_test_CFLAGS = $(TEST_CFLAGS)
tests_policy_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/budget.test
TESTS += tests/budget.test
tests_budget_test_SOURCES = tests/property/policy_property.c $(WORKLOADS) \
	tests/property/cluster.c tests/property/cluster.h
tests_budget_test_CFLAGS = $(TEST_CFLAGS)
tests_budget_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/savings.test
TESTS += tests/savings.test
tests_savings_test_SOURCES = tests/unit/savings_test.c
tests_savings_test_CFLAGS = $(TEST_CFLAGS)
tests_savings_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/savings_fit.test
TESTS += tests/savings_fit.test
tests_savings_fit_test_SOURCES = tests/property/savings_property.c
tests_savings_fit_test_CFLAGS = $(TEST_CFLAGS)
tests_savings_fit_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/power_limit.test
TESTS += tests/power_limit.test
tests_power_limit_test_SOURCES = tests/property/power_limit_property.c
tests_power_limit_test_CFLAGS = $(TEST_CFLAGS)
tests_power_limit_test_LDADD = $(TEST_LIBS)

RECORDED_NOISE = tests/property/recorded_noise.c tests/property/recorded_noise.h

check_PROGRAMS += tests/gpu_sweeps.test
TESTS += tests/gpu_sweeps.test
tests_gpu_sweeps_test_SOURCES = tests/property/gpu_sweeps_property.c $(WORKLOADS) $(RECORDED_NOISE)
tests_gpu_sweeps_test_CFLAGS = $(TEST_CFLAGS)
tests_gpu_sweeps_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/sweeps.test
TESTS += tests/sweeps.test
tests_sweeps_test_SOURCES = tests/property/sweeps_property.c $(WORKLOADS) $(RECORDED_NOISE)
tests_sweeps_test_CFLAGS = $(TEST_CFLAGS)
tests_sweeps_test_LDADD = $(TEST_LIBS)
endif
