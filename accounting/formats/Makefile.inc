libformats_a_SOURCES = \
	%D%/bad_rows.c %D%/bad_rows.h \
	%D%/cells.c %D%/cells.h \
	%D%/csv.c %D%/csv.h \
	%D%/datetime.c %D%/datetime.h \
	%D%/job_export.c %D%/job_export.h \
	%D%/job_state.c %D%/job_state.h \
	%D%/job_table.c %D%/job_table.h \
	%D%/label.c %D%/label.h \
	%D%/moment.c \
	%D%/number.c %D%/number.h \
	%D%/otf2_archive.c \
	%D%/perfetto.c \
	%D%/power_table.c \
	%D%/recording.c %D%/recording.h \
	%D%/runtime_table.c \
	%D%/sacct_energy.c \
	%D%/sacct_fields.c %D%/sacct_fields.h \
	%D%/sacct_file.c %D%/sacct_file.h \
	%D%/sacct_layout.c %D%/sacct_layout.h \
	%D%/sacct_resize.c \
	%D%/sacct_rows.c %D%/sacct_rows.h \
	%D%/sacct_split.c %D%/sacct_split.h \
	%D%/sacct_time.c %D%/sacct_time.h \
	%D%/sacct_values.c %D%/sacct_values.h \
	%D%/sbatch_flags.c %D%/sbatch_flags.h \
	%D%/sbatch_request.c \
	%D%/sweep_file.c %D%/sweep_file.h \
	%D%/text_lines.c %D%/text_lines.h \
	%D%/training.c %D%/training.h

# Words, zones and dates in a cell, and the reader of time series.
libformats_a_SOURCES += \
	%D%/text/stamp.c %D%/text/stamp.h \
	%D%/text/words.c %D%/text/words.h \
	%D%/text/zone.c %D%/text/zone.h \
	%D%/series/day_order.c %D%/series/day_order.h \
	%D%/series/log_time.c %D%/series/log_time.h \
	%D%/series/periods.c %D%/series/periods.h \
	%D%/series/rate_columns.c %D%/series/rate_columns.h \
	%D%/series/rate_rows.c %D%/series/rate_rows.h \
	%D%/series/rate_unit.c %D%/series/rate_unit.h \
	%D%/series/tariff_file.c %D%/series/tariff_file.h \
	%D%/series/time_series.c %D%/series/time_series.h \
	%D%/series/titles.c %D%/series/titles.h \
	%D%/series/trace_log.c %D%/series/trace_log.h
