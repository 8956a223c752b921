sjouledbd_SOURCES = \
	%D%/account_sync.c \
	%D%/auth.c \
	%D%/database.c %D%/database.h \
	%D%/enforcement.c \
	%D%/fair_queue.c %D%/fair_queue.h \
	%D%/ingest.c \
	%D%/listener.c \
	%D%/live.c \
	%D%/main.c \
	%D%/metrics.c \
	%D%/peers.c \
	%D%/power_share.c \
	%D%/query.c \
	%D%/records.c \
	%D%/rows.c \
	%D%/schema.h \
	%D%/server.h
nodist_sjouledbd_SOURCES = schema.c
sjouledbd_LDADD = libcontroller.a $(COMMON_LIBS) $(EVHTTP_LIBS) $(PQ_LIBS)
