#!/usr/bin/env bats
# The shared folder's inputs for import, the sensors and a logger's stalls, with their right values.

load helper

setup_file() { [ ! -f "$SHARED/faults/files/cases.json" ] || start_server --set TimeZone=Europe/Berlin; }
teardown_file() { [ ! -f "$SHARED/faults/files/cases.json" ] || stop_box; }
setup() { [ -f "$SHARED/faults/files/cases.json" ] || skip "there is no $SHARED/faults/files"; }

# check_cases COUNT CONDITION: runs the cases for which jq's CONDITION holds.
check_cases() {
    local folder=$SHARED/faults/files cases case got
    mapfile -t cases < <(jq -c ".[] | select($2)" "$folder/cases.json")
    holds "${#cases[@]} >= $1"
    for case in "${cases[@]}"; do
        of() { jq -r "$1" <<<"$case"; }
        if [ "$(of .kind)" = import ]; then
            box sjoule import - <"$folder/$(of .file)"
            got=$(sql "$(of .expected.sql)")
        else
            got=$(cd "$folder" && bash -c "$(of .command)" | jq "$(of .expected.path)")
        fi
        echo "# $(of .name): $got" >&3
        holds "$got >= $(of '.expected | .value - .tolerance') && $got <= $(of '.expected | .value + .tolerance')"
    done
}

@test "each file of sacct's is imported with its energy" {
    check_cases 6 '.kind == "import"'
}

@test "each machine's meters give its power" {
    check_cases 3 '.kind == "sysroot"'
}

@test "a logger's stalls are bridged, and readings over a card's limit are dropped" {
    check_cases 2 '.name == "logger-stalls" or .name == "power-over-limit"'
}
