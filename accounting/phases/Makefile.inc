MODULES += phases
libfeatures_a_SOURCES += \
	%D%/automatic.c %D%/automatic.h \
	%D%/burst.c %D%/burst.h \
	%D%/change_points.c %D%/change_points.h \
	%D%/command_report.c \
	%D%/gauges.c %D%/gauges.h \
	%D%/job_phases.c %D%/job_phases.h \
	%D%/mark_pipe.c %D%/mark_pipe.h \
	%D%/mark_stream.c %D%/mark_stream.h \
	%D%/marked.c %D%/marked.h \
	%D%/module.c \
	%D%/noise.c \
	%D%/phase_rows.c %D%/phase_rows.h \
	%D%/segment.c %D%/segment.h \
	%D%/time_shares.c %D%/time_shares.h \
	%D%/totals.c %D%/totals.h \
	%D%/work.c %D%/work.h
