libledger_a_SOURCES = \
	%D%/agreement.c %D%/agreement.h \
	%D%/allocation.c %D%/allocation.h \
	%D%/bridging.c \
	%D%/counter.c %D%/counter.h \
	%D%/counter_state.c \
	%D%/division.c %D%/division.h \
	%D%/doubt.c %D%/doubt.h \
	%D%/floor.c %D%/floor.h \
	%D%/gap.c %D%/gap.h \
	%D%/gap_fill.c %D%/gap_fill.h \
	%D%/gpu_share.c %D%/gpu_share.h \
	%D%/gpu_use.c %D%/gpu_use.h \
	%D%/hidden_gpus.c \
	%D%/interval.c \
	%D%/ledger.c %D%/ledger.h \
	%D%/nesting.c %D%/nesting.h \
	%D%/progress.c %D%/progress.h \
	%D%/sensor_response.c %D%/sensor_response.h \
	%D%/series.c %D%/series.h \
	%D%/snapshot.c %D%/snapshot.h \
	%D%/split.c %D%/split.h \
	%D%/tally.c %D%/tally.h \
	%D%/timeline.c %D%/timeline.h \
	%D%/timing.c %D%/timing.h \
	%D%/updates.c %D%/updates.h
