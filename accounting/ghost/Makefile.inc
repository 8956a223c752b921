MODULES += ghost
libfeatures_a_SOURCES += \
	%D%/action_runner.c %D%/action_runner.h \
	%D%/actions.c \
	%D%/cause.c %D%/cause.h \
	%D%/detector.c %D%/detector.h \
	%D%/energy.c %D%/energy.h \
	%D%/episode.c \
	%D%/floor_table.c \
	%D%/ghosts.h \
	%D%/gpus.c \
	%D%/idle_jobs.c \
	%D%/module.c
