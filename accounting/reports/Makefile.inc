libreports_a_SOURCES = \
	%D%/advice.c \
	%D%/allowance_report.c %D%/allowance_report.h \
	%D%/bill_page.c \
	%D%/bill_report.c %D%/bill_report.h \
	%D%/compare_report.c %D%/compare_report.h \
	%D%/comparison.c \
	%D%/dvfs_report.c %D%/dvfs_report.h \
	%D%/eff_page.c \
	%D%/eff_verdicts.c \
	%D%/eff_report.c %D%/eff_report.h \
	%D%/export_report.c %D%/export_report.h \
	%D%/forecast.c \
	%D%/forecast_report.c %D%/forecast_report.h \
	%D%/ghost_report.c %D%/ghost_report.h \
	%D%/job_fields.c %D%/job_fields.h \
	%D%/job_json.c %D%/job_json.h \
	%D%/job_list.c %D%/job_list.h \
	%D%/job_query.c \
	%D%/job_rows.c %D%/job_rows.h \
	%D%/limit_report.c %D%/limit_report.h \
	%D%/job_wait.c %D%/job_wait.h \
	%D%/live_report.c %D%/live_report.h \
	%D%/live_table.c %D%/live_table.h \
	%D%/output.c %D%/output.h \
	%D%/period_dvfs.c \
	%D%/period_job_set.c \
	%D%/period_lines.c \
	%D%/period_methods.c \
	%D%/period_page.c \
	%D%/period_report.c %D%/period_report.h \
	%D%/period_table.c \
	%D%/period_user.c \
	%D%/period_waste.c \
	%D%/phase_report.c %D%/phase_report.h \
	%D%/run_queries.c \
	%D%/running_note.c %D%/running_note.h \
	%D%/selection.c %D%/selection.h \
	%D%/selection_time.c \
	%D%/server_link.c %D%/server_link.h \
	%D%/unknown_names.c
