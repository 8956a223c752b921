# tests/sim/build makes the simulator that is run. These keep it free of warnings.
EXTRA_DIST += tests/sim/build tests/scenario
check_PROGRAMS += tests/sjoule-sim
tests_sjoule_sim_SOURCES = \
	tests/sim/amd.c \
	tests/sim/amd_settings.c \
	tests/sim/clock/table.c tests/sim/clock/table.h \
	tests/sim/control.c \
	tests/sim/cores.c \
	tests/sim/cpufreq.c \
	tests/sim/dcgm_engine.c \
	tests/sim/gpu.c \
	tests/sim/hosts.c \
	tests/sim/kfd.c \
	tests/sim/late.c \
	tests/sim/main.c \
	tests/sim/nvidia.c \
	tests/sim/profiles.c \
	tests/sim/rapl_limit.c \
	tests/sim/sensor.c \
	tests/sim/sim.h \
	tests/sim/state.h \
	tests/sim/tasks.c \
	tests/sim/tree.c \
	tests/sim/truth.c \
	tests/sim/watch.c \
	tests/sim/workload.c

check_LIBRARIES += tests/libsimclients.a
tests_libsimclients_a_SOURCES = \
	tests/sim/client.c tests/sim/client.h \
	tests/sim/clock/busy.c \
	tests/sim/clock/clocks.c \
	tests/sim/clock/date.c \
	tests/sim/clock/keeper.c \
	tests/sim/clock/machine.c \
	tests/sim/clock/members.c \
	tests/sim/clock/preload.h \
	tests/sim/clock/rest.c tests/sim/clock/rest.h \
	tests/sim/clock/waits.c \
	tests/sim/collector_faults.c \
	tests/sim/dcgm.c tests/sim/dcgm.h \
	tests/sim/fault.c \
	tests/sim/gpu_tool.c \
	tests/sim/load.c \
	tests/sim/nvml.c tests/sim/nvml.h \
	tests/sim/nvml_device.h \
	tests/sim/nvml_settings.c \
	tests/sim/perf.c \
	tests/sim/perf_client.c \
	tests/sim/perf_order.c tests/sim/perf_order.h \
	tests/sim/profiler.c \
	tests/sim/request.c tests/sim/request.h \
	tests/sim/sysfs.c \
	tests/sim/work.c \
	tests/scenario/slurmd.c
