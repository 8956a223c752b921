libcli_a_SOURCES = \
	%D%/accept.c %D%/accept.h \
	%D%/accept_capture.c %D%/accept_capture.h \
	%D%/accept_clock.c \
	%D%/accept_judge.c %D%/accept_judge.h \
	%D%/accept_judge_counters.c \
	%D%/accept_judge_meters.c \
	%D%/accept_levels.c %D%/accept_levels.h \
	%D%/accept_meters.c \
	%D%/accept_perf.c \
	%D%/accept_report.c %D%/accept_report.h \
	%D%/accept_trial.c %D%/accept_trial.h \
	%D%/accounts.c %D%/accounts.h \
	%D%/advice.c %D%/advice.h \
	%D%/bill.c %D%/bill.h \
	%D%/bill_page.c \
	%D%/characterize.c %D%/characterize.h \
	%D%/characterize_load.c %D%/characterize_load.h \
	%D%/characterize_report.c %D%/characterize_report.h \
	%D%/characterize_wave.c %D%/characterize_wave.h \
	%D%/child.c %D%/child.h \
	%D%/commands.h \
	%D%/compare.c \
	%D%/comparison.c %D%/comparison.h \
	%D%/curve.c \
	%D%/doctor.c %D%/doctor.h \
	%D%/doctor_cluster.c \
	%D%/doctor_jobs.c \
	%D%/doctor_node.c \
	%D%/doctor_server.c \
	%D%/doctor_slurm.c \
	%D%/dvfs.c \
	%D%/eff.c %D%/eff.h \
	%D%/eff_page.c \
	%D%/export.c \
	%D%/fields.c %D%/fields.h \
	%D%/ghost.c \
	%D%/history.c %D%/history.h \
	%D%/import.c \
	%D%/job_rows.c %D%/job_rows.h \
	%D%/list.c \
	%D%/listing.c %D%/listing.h \
	%D%/local.c %D%/local.h \
	%D%/mark.c \
	%D%/model.c %D%/model.h \
	%D%/model_loads.c %D%/model_loads.h \
	%D%/model_power.c \
	%D%/model_record.c \
	%D%/model_runtime.c \
	%D%/model_site.c \
	%D%/names.c %D%/names.h \
	%D%/output.c %D%/output.h \
	%D%/pages.c %D%/pages.h \
	%D%/phase_runs.c %D%/phase_runs.h \
	%D%/phases.c \
	%D%/report.c %D%/report.h \
	%D%/report_lines.c \
	%D%/report_page.c \
	%D%/report_table.c \
	%D%/report_user.c \
	%D%/run.c \
	%D%/selection.c %D%/selection.h \
	%D%/selection_time.c \
	%D%/sensors.c \
	%D%/summary.c \
	%D%/sweep.c %D%/sweep.h \
	%D%/tariff.c \
	%D%/trace.c \
	%D%/trace_ghost.c %D%/trace_ghost.h

sjoule_SOURCES = %D%/main.c
sjoule_LDADD = $(CLI_LIBS)
