# shellcheck shell=bash
# Pairs of jobs on one simulated node that idles at 100 W. The caller sets `cores`, and may set
# SPAN, the seconds for which they overlap. A pause of the machine can move the exact figures, so
# a caller whose case tests/scenario holds to the percent sets HAS_SCENARIO, and keeps the wide bounds.
# shellcheck disable=SC2154

# has_worked_since NODE TIME: three seconds of one core, which a busy machine takes longer to give.
has_worked_since() { holds "$(truth "$1" "$2" "$(awk "BEGIN { printf \"%.3f\", $EPOCHREALTIME - 0.5 }")" 3) > 180"; }

busy_beside_sleeper() {
    local asleep busy began
    rm -f "$BOX"/work/{wake,rest}{,.began}
    asleep=$(submit --wrap "$(sleep_until wake)")
    await_began wake
    began=$EPOCHREALTIME
    busy=$(submit --wrap "srun sh -c '$(spin_until rest)'")
    eventually has_run_for "$busy" "${SPAN:-2}"
    eventually has_worked_since "$(box squeue -h -j "$busy" -o %N)" "$began"
    touch "$BOX/work/rest"
    await_final "$busy"
    touch "$BOX/work/wake"
    await_final "$asleep"

    job_is "$busy" source shared
    # Each has one core's share of 100 W. If the work were not seen, each would get half of the rest.
    above_share() { job "$1" "energy_j - elapsed_s * 100 / $cores"; }
    holds "$(above_share "$busy") > 0.7 * $(job_truth "$busy" 3)"
    holds "$(above_share "$asleep") < 0.3 * $(job_truth "$busy" 3)"
    [ -z "${HAS_SCENARIO:-}" ] || return 0
    holds "$(job "$asleep" energy_j) + $(job "$busy" energy_j) <= $(job_truth "$asleep")"
    holds "abs($(job "$asleep" mean_power_w) / (100 / $cores) - 1) < 0.04"
    holds "abs($(above_share "$busy") / $(job_truth "$busy" 3) - 1) < 0.08"
}

suspended_for_another() {
    local first second
    rm -f "$BOX"/work/{resumed,stop}{,.began}
    first=$(submit -n "$cores" --wrap "$(sleep_until resumed)")
    await_began resumed
    eventually has_run_for "$first" 0.5
    box scontrol suspend "$first"
    second=$(submit -n "$cores" --wrap "$(spin_until stop)")
    eventually has_run_for "$second" "${SPAN:-3}"
    eventually job_is "$first" state SUSPENDED
    touch "$BOX/work/stop"
    await_final "$second"
    box scontrol resume "$first"
    touch "$BOX/work/resumed"
    await_final "$first"

    holds "$(job "$first" suspended_s) >= $(job "$second" elapsed_s)"
    holds "$(job "$second" energy_j) > 0.8 * $(job_truth "$second")"
    holds "$(job "$first" energy_j) <= $(job_truth "$first") - 0.8 * $(job_truth "$second")"
    [ -z "${HAS_SCENARIO:-}" ] || return 0
    is_true "$second"
    holds "$(job "$first" energy_j) <= $(job_truth "$first") - 0.99 * $(job_truth "$second")"
    holds "abs($(job "$first" mean_power_w) / 100 - 1) < 0.05"
}
