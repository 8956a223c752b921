CHANNEL = %D%/channel.c %D%/channel.h

lib_LTLIBRARIES = libsjoule.la
libsjoule_la_SOURCES = %D%/sjoule.c $(CHANNEL)
libsjoule_la_CFLAGS = $(GUEST_CFLAGS)
# A thread that ends calls into it, even after dlclose().
libsjoule_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0 -export-symbols-regex '^sjoule_' \
	-Wl,-z,nodelete
include_HEADERS = %D%/sjoule.h %D%/sjoule.f90

MARKS_MADE = %D%/sjoule.pc %D%/sjoule.py
$(MARKS_MADE): $(MARKS_MADE:=.in) Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|@libdir[@]|$(libdir)|' \
		-e 's|@includedir[@]|$(includedir)|' -e 's|@pkgdatadir[@]|$(pkgdatadir)|' \
		-e 's|@VERSION[@]|$(VERSION)|' $(srcdir)/$@.in >$@
EXTRA_DIST += $(MARKS_MADE:=.in) %D%/LICENSE
CLEANFILES += $(MARKS_MADE)

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = %D%/sjoule.pc
marks_pythondir = $(pkgdatadir)/python
marks_python_DATA = %D%/sjoule.py
marks_examplesdir = $(docdir)/examples
dist_marks_examples_DATA = \
	%D%/examples/series.cpp \
	%D%/examples/series.f90 \
	%D%/examples/series.py \
	%D%/examples/stencil.c

libcli_a_SOURCES += $(CHANNEL)
sjoule_la_SOURCES += $(CHANNEL)
