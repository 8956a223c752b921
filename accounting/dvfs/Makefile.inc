libfeatures_a_SOURCES += \
	%D%/job_control.c %D%/job_control.h \
	%D%/machine_dvfs.c %D%/machine_dvfs.h \
	%D%/module.c %D%/module.h
