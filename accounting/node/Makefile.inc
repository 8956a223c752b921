libnode_a_SOURCES = \
	%D%/estimator.c %D%/estimator.h \
	%D%/events.c \
	%D%/gpu_order.c %D%/gpu_order.h \
	%D%/gpu_users.c %D%/gpu_users.h \
	%D%/gres_conf.c %D%/gres_conf.h \
	%D%/host_power.c %D%/host_power.h \
	%D%/job_json.c \
	%D%/job_lookup.c %D%/job_lookup.h \
	%D%/jobs.c %D%/jobs.h \
	%D%/lookup.c %D%/lookup.h \
	%D%/loop.c %D%/loop.h \
	%D%/measure.c %D%/measure.h \
	%D%/model_file.c %D%/model_file.h \
	%D%/module.h \
	%D%/node.c %D%/node.h \
	%D%/pace.c %D%/pace.h \
	%D%/perf_counters.c %D%/perf_counters.h \
	%D%/power_model.c %D%/power_model.h \
	%D%/power_prior.c %D%/power_prior.h \
	%D%/sampling.c \
	%D%/step_watch.c \
	%D%/unmetered.c %D%/unmetered.h \
	%D%/wiring.c %D%/wiring.h
