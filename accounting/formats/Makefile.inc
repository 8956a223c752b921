libformats_a_SOURCES = \
	%D%/cells.c %D%/cells.h \
	%D%/csv.c %D%/csv.h \
	%D%/datetime.c %D%/datetime.h \
	%D%/job_export.c %D%/job_export.h \
	%D%/job_state.c %D%/job_state.h \
	%D%/moment.c \
	%D%/number.c %D%/number.h \
	%D%/otf2_archive.c \
	%D%/perfetto.c \
	%D%/power_table.c \
	%D%/recording.c %D%/recording.h \
	%D%/runtime_table.c \
	%D%/sacct_energy.c \
	%D%/sacct_file.c %D%/sacct_file.h \
	%D%/sacct_resize.c \
	%D%/sweep_file.c %D%/sweep_file.h \
	%D%/series/tariff_file.c %D%/series/tariff_file.h \
	%D%/text_lines.c %D%/text_lines.h \
	%D%/series/trace_log.c %D%/series/trace_log.h \
	%D%/training.c %D%/training.h
