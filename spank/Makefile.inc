sjoule_slurm_SOURCES = %D%/slurm_query.c
sjoule_slurm_LDADD = $(COMMON_LIBS) $(SLURM_LIBS)

sjoule_la_SOURCES = \
	%D%/collector.c \
	%D%/facts.c \
	%D%/flags.c \
	%D%/job.c \
	%D%/marks.c \
	%D%/plugin.c %D%/plugin.h \
	%D%/report.c \
	%D%/step.c
sjoule_la_CFLAGS = $(GUEST_CFLAGS)
sjoule_la_LIBADD = libbase.la
sjoule_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version \
	-Wl,--version-script=$(srcdir)/spank/exports.map
EXTRA_sjoule_la_DEPENDENCIES = spank/exports.map
EXTRA_DIST += %D%/exports.map
