MODULES += dvfs
libfeatures_a_SOURCES += \
	%D%/job_control.c %D%/job_control.h \
	%D%/module.c %D%/module.h
