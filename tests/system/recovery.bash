# shellcheck shell=bash
# Taking the database back to an earlier state. The file that loads this defines as_superuser CMD...

dump_database() { as_superuser pg_dump --format=custom --file="$BOX/work/sjoule.dump" sjoule; }

# The commands of docs/operations.md.
restore_database() {
    sandbox down sjouledbd
    as_superuser dropdb --force sjoule
    as_superuser pg_restore --exit-on-error --create --dbname=postgres "$BOX/work/sjoule.dump"
    sandbox up sjouledbd
}

# Every figure of every job. A run's id is the database's own, and may differ.
all_figures() {
    local view
    for view in jobs steps job_nodes job_gpus job_quarters job_timeline phases auto_phases; do
        sql "SELECT '$view', to_jsonb(v) - 'run_id' FROM $view v ORDER BY 2"
    done
}

figures_are() { diff <(echo "$1") <(all_figures); }

# The ledger has each microjoule that the node's archive has.
ledger_is_the_archive() {
    sql_is "SELECT (sum(metered_j) * 1000000)::bigint, (sum(idle_j + ghost_j) * 1000000)::bigint
            FROM node_ledger WHERE node = '$1'" \
        "$(zcat -f "$BOX/nodes/$1/spool/archive"/* | jq -rs 'unique_by([.stream, .seq]) | map(.ledger // empty)
            | "\(map(.metered_uj) | add)|\(map(.idle_uj) | add)"')"
}
