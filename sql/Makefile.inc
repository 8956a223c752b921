MIGRATIONS = \
	sql/001/01_tables.sql \
	sql/001/02_security.sql \
	sql/001/03_functions.sql \
	sql/001/10_work.sql \
	sql/001/11_runtime.sql \
	sql/001/15_books.sql \
	sql/001/20_views.sql \
	sql/001/21_report_views.sql \
	sql/001/30_queries.sql \
	sql/001/31_ghosts.sql \
	sql/001/32_listing.sql \
	sql/001/40_phases.sql \
	sql/001/40_phases_requests.sql \
	sql/001/41_models.sql \
	sql/001/42_books.sql \
	sql/001/43_reports.sql \
	sql/001/44_billing.sql \
	sql/001/45_import.sql \
	sql/001/46_eff.sql \
	sql/001/47_metrics.sql \
	sql/001/48_comments.sql \
	sql/001/50_ingest.sql \
	sql/001/51_upkeep.sql \
	sql/002/10_runs.sql \
	sql/002/10_runs_import.sql \
	sql/002/10_runs_listing.sql

migrations.c: $(MIGRATIONS) build-aux/embed-sql
	$(AM_V_GEN)(cd $(srcdir) && $(SHELL) build-aux/embed-sql $(MIGRATIONS)) >$@.tmp && mv $@.tmp $@

EXTRA_DIST += $(MIGRATIONS) build-aux/embed-sql
CLEANFILES += migrations.c
dist_pkgdata_DATA += sql/setup.sql

cookbookdir = $(pkgdatadir)/cookbook
dist_cookbook_DATA = \
	sql/cookbook/account-tree.sql \
	sql/cookbook/dvfs-savings.sql \
	sql/cookbook/ghost-cost.sql \
	sql/cookbook/idle-share.sql \
	sql/cookbook/month.psql \
	sql/cookbook/monthly-bill.sql \
	sql/cookbook/outlier-nodes.sql \
	sql/cookbook/partitions.sql \
	sql/cookbook/peak-hours.sql \
	sql/cookbook/top-jobs.sql \
	sql/cookbook/top-users.sql \
	sql/cookbook/unused-gpus.sql \
	sql/cookbook/waste-by-cause.sql \
	sql/cookbook/weak-meters.sql \
	sql/cookbook/yearly-carbon.sql
