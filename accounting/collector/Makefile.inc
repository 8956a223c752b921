libcollector_a_SOURCES = \
	%D%/archive.c %D%/archive.h \
	%D%/collector.c %D%/collector.h \
	%D%/delivery.c %D%/delivery.h \
	%D%/dropped_events.c \
	%D%/erasures.c %D%/erasures.h \
	%D%/inbox.c %D%/inbox.h \
	%D%/late_records.c \
	%D%/placement.c %D%/placement.h \
	%D%/records.c %D%/records.h \
	%D%/release.c %D%/release.h \
	%D%/slurm_client.c %D%/slurm_client.h \
	%D%/spool.c %D%/spool.h \
	%D%/state.c \
	%D%/status_socket.c \
	%D%/supervisor.c %D%/supervisor.h \
	%D%/uplink.c %D%/uplink.h \
	%D%/worker.c

sjouled_SOURCES = %D%/main.c
# Binding at the start keeps the loader and the libraries' symbol tables out of the worker's memory.
sjouled_LDFLAGS = $(AM_LDFLAGS) -Wl,-z,now
sjouled_LDADD = libcollector.a $(NODE_LIBS) $(SQLITE_LIBS) $(ZLIB_LIBS)
