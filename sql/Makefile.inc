# sjouledbd runs these files in the order in which they are listed. CONTRIBUTING.md has the rules.
SQL_MIGRATIONS = \
	sql/migrations/001/01_tables.sql \
	sql/migrations/001/02_security.sql \
	sql/migrations/001/03_work.sql \
	sql/migrations/001/04_models.sql \
	sql/migrations/001/05_books.sql \
	sql/migrations/001/06_phases.sql \
	sql/migrations/001/07_row_types.sql \
	sql/migrations/002/01_runs.sql \
	sql/migrations/002/02_code.sql \
	sql/migrations/002/03_late_energy.sql \
	sql/migrations/002/04_books.sql \
	sql/migrations/002/05_gpu_requests.sql \
	sql/migrations/002/06_sampled_counters.sql \
	sql/migrations/002/07_imported_idle.sql \
	sql/migrations/002/08_rate_periods.sql \
	sql/migrations/002/08_rate_quarters.sql \
	sql/migrations/002/11_feeds.sql \
	sql/migrations/002/13_gpu_control.sql \
	sql/migrations/002/14_dvfs.sql \
	sql/migrations/002/15_live.sql \
	sql/migrations/002/16_monthly_mails.sql \
	sql/migrations/002/17_timeline_shares.sql \
	sql/migrations/002/18_methods.sql \
	sql/migrations/002/19_power_limit.sql \
	sql/migrations/002/20_allowances.sql \
	sql/migrations/002/21_streams.sql \
	sql/migrations/002/23_array_tasks.sql \
	sql/migrations/002/25_room_for_sums.sql \
	sql/migrations/002/26_day_peaks.sql

# A view, or a function in the language sql, must come after all that it uses.
SQL_CODE = \
	sql/code/common/tally.sql \
	sql/code/common/values.sql \
	sql/code/common/comments.sql \
	sql/code/security/grants.sql \
	sql/code/security/masks.sql \
	sql/code/ingest/partitions.sql \
	sql/code/ingest/core_store.sql \
	sql/code/ingest/streams.sql \
	sql/code/ingest/ingest.sql \
	sql/code/ingest/losses.sql \
	sql/code/ingest/retention.sql \
	sql/code/ingest/health.sql \
	sql/code/billing/rates.sql \
	sql/code/billing/tariff_values.sql \
	sql/code/jobs/runs.sql \
	sql/code/billing/job_costs.sql \
	sql/code/dvfs/dvfs_views.sql \
	sql/code/dvfs/dvfs_store.sql \
	sql/code/dvfs/dvfs_estimates.sql \
	sql/code/ghost/ghost_views.sql \
	sql/code/ghost/ghost_store.sql \
	sql/code/phases/work_views.sql \
	sql/code/phases/phase_views.sql \
	sql/code/phases/phase_store.sql \
	sql/code/models/model_views.sql \
	sql/code/models/model_store.sql \
	sql/code/live/live_store.sql \
	sql/code/live/live_views.sql \
	sql/code/live/live_requests.sql \
	sql/code/power_limit/leases.sql \
	sql/code/power_limit/orders.sql \
	sql/code/power_limit/limited_jobs.sql \
	sql/code/jobs/job_views.sql \
	sql/code/jobs/gpu_requests.sql \
	sql/code/jobs/named_jobs.sql \
	sql/code/jobs/summary.sql \
	sql/code/jobs/listing_json.sql \
	sql/code/jobs/listing.sql \
	sql/code/jobs/job_sets.sql \
	sql/code/jobs/hardware.sql \
	sql/code/jobs/tags.sql \
	sql/code/dvfs/dvfs_requests.sql \
	sql/code/dvfs/dvfs_peers.sql \
	sql/code/ghost/ghost_requests.sql \
	sql/code/phases/phase_requests.sql \
	sql/code/models/model_requests.sql \
	sql/code/billing/books.sql \
	sql/code/billing/rebuild.sql \
	sql/code/billing/bill_views.sql \
	sql/code/billing/uploads.sql \
	sql/code/billing/accounts.sql \
	sql/code/billing/monthly_mails.sql \
	sql/code/billing/tariff_loads.sql \
	sql/code/billing/tariffs.sql \
	sql/code/billing/feeds.sql \
	sql/code/billing/bills.sql \
	sql/code/jobs/import_shares.sql \
	sql/code/jobs/import_idle.sql \
	sql/code/jobs/import.sql \
	sql/code/reports/ledger_views.sql \
	sql/code/reports/report_views.sql \
	sql/code/dvfs/dvfs_sums.sql \
	sql/code/peaks/peaks.sql \
	sql/code/reports/report.sql \
	sql/code/reports/job_set_report.sql \
	sql/code/reports/methods.sql \
	sql/code/jobs/history.sql \
	sql/code/reports/waste.sql \
	sql/code/reports/eff.sql \
	sql/code/predict/forecast_requests.sql \
	sql/code/allowances/allowance_views.sql \
	sql/code/allowances/allowance_requests.sql \
	sql/code/allowances/enforcement.sql \
	sql/code/reports/metrics.sql \
	sql/code/security/erase_user.sql \
	sql/code/security/erasure_recovery.sql \
	sql/code/security/mask_views.sql

SQL_INPUTS = sql/revisions $(SQL_MIGRATIONS) $(SQL_CODE)

schema.c: $(SQL_INPUTS) sql/Makefile.inc build-aux/embed-sql
	$(AM_V_GEN)(cd $(srcdir) && $(SHELL) build-aux/embed-sql $(SQL_INPUTS)) >$@.tmp && mv $@.tmp $@

EXTRA_DIST += $(SQL_INPUTS) build-aux/embed-sql
CLEANFILES += schema.c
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
