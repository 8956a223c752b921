pkglibexec_PROGRAMS = sjoule-fetch
sjoule_fetch_SOURCES = \
	%D%/electricity_maps.c \
	%D%/energy_charts.c \
	%D%/feed.c %D%/feed.h \
	%D%/http.c %D%/http.h \
	%D%/main.c \
	%D%/summary.c %D%/summary.h \
	%D%/token.c %D%/token.h \
	%D%/uk_intensity.c
sjoule_fetch_LDADD = $(CLI_LIBS) $(CURL_LIBS)
