# shellcheck shell=bash
# Reads the report of sjoule doctor --accept. The caller has a function `accept` that runs it.
# shellcheck disable=SC2154 # bats sets $output

# judged STATUS OPTION...: the report goes into $REPORT.
judged() {
    run "-$1" --separate-stderr accept --json "${@:2}"
    REPORT=$output
}
reported() { jq -r "$1" <<<"$REPORT"; }
verdict() { reported ".back_ends[] | select(.name == \"$1\") | .verdict"; }
# with STATUS CHECK: the meters, or else the back ends, that have such a finding.
with() {
    reported "[.back_ends[] | .name as \$back_end | .checks[]
               | select(.status == \"$1\" and .check == \"$2\")
               | if .meters == [] then \$back_end else .meters[] end] | unique | join(\" \")"
}
message() { reported ".back_ends[].checks[] | select(.check == \"$1\") | .message"; }
