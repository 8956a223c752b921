#!/usr/bin/env bats
# A meter that hangs, vanishes or fails under the collector costs only its own figure.

load helper

BROKEN=(gpu0 gpu1 dram-0 dram-1 package-1)

setup() {
    # Slurm's GPUs are in NVML's order here, as with AutoDetect.
    begin_scenario GpuOrder=pci
    add_node n1 --profile h100 --gres-order nvml
    start_collector n1
    pass 2
    fault n1 nvml0 hang
    fault n1 nvml1 vanish
    fault n1 'dram-*' garbage
    fault n1 package-1 vanish
    for meter in "${BROKEN[@]}"; do eventually errors_about "$meter" 1; done
}

gpu_job() {
    id=$(submit --exclusive --gpus=4 --wrap "$(idle_around "$1")")
    await_final "$id"
    job_is "$id" state COMPLETED
}

gpu_j() { sql "SELECT energy_j FROM job_gpus WHERE job_id = $id AND gpu_index = $1"; }
errors_about() { same "$(grep -c "error: $1:" "$BOX/log/sjouled-n1.log")" "$2"; }

@test "broken meters have no figure, are logged once, and leave the others right" {
    gpu_job "sjoule-sim-load --cores 64 --gpus 0,1,2 4 & sjoule-sim-load --gpus 3 --busy 0.8 4; wait"
    same "$(gpu_j 0)$(gpu_j 1)$(job "$id" mem_j)" ""
    for gpu in 2 3; do agrees "GPU $gpu" "$(gpu_j $gpu)" "$(job_drew "$id" "gpu$gpu")"; done
    agrees "all that works" "$(job "$id" energy_j)" "$(job_drew "$id" 'gpu[23]|cpu0')"
    job_is "$id" "coverage_pct BETWEEN 1 AND 99" t
    for meter in "${BROKEN[@]}"; do errors_about "$meter" 1; done
    no_node_drained
    books_balance
}

@test "mended meters count again, and a job is not charged for their gap" {
    gpu_job "sjoule-sim-load --cores 64 4"
    fault n1 '*' none
    for meter in "${BROKEN[@]}"; do eventually has_logged n1 "$meter: works again"; done
    gpu_job "sjoule-sim-load 3"
    agrees node "$(job "$id" energy_j)" "$(job_drew "$id")"
    job_is "$id" coverage_pct 100.00
    books_balance
}
