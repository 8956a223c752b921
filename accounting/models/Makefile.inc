MODULES += models
libfeatures_a_SOURCES += \
	%D%/calibration.c %D%/calibration.h \
	%D%/contrast.c %D%/contrast.h \
	%D%/core_use.c %D%/core_use.h \
	%D%/forest.c %D%/forest.h \
	%D%/leak.c \
	%D%/module.c \
	%D%/power_fit.c %D%/power_fit.h \
	%D%/runtime.c %D%/runtime.h \
	%D%/runtime_fit.c %D%/runtime_fit.h \
	%D%/stats.c %D%/stats.h
