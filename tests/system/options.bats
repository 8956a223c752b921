#!/usr/bin/env bats
# What all of sjoule's command lines share. It needs no sandbox.

load helper

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export SJOULE_CONF=$PWD/absent.conf
    commands=$(sjoule --help | awk '/^Commands/ { on = 1; next } !NF { on = 0 } on { print $1 }')
    contains "$commands" doctor
}

@test "each command's -h is its --help, and fits 80 columns" {
    for command in '' $commands; do
        run -0 sjoule ${command:+"$command"} -h
        contains "$output" "Usage: sjoule${command:+ $command} ["
        same "$(sjoule ${command:+"$command"} --help)" "$output"
        holds "$(wc -L <<<"$output") <= 80"
    done
    same "$(sjoule --usage)" "$(sjoule --help)"
    run -1 bash -c 'sjoule --help >/dev/full'
}

@test "bad usage exits with 2, and names its cause" {
    for command in '' $commands; do
        run -2 sjoule ${command:+"$command"} --bogus
        contains "$output" "'--bogus'"
        contains "$output" "Try 'sjoule${command:+ $command} --help'."
    done
    while IFS='|' read -r line cause; do
        read -ra words <<<"$line"
        run -2 sjoule "${words[@]}"
        contains "$output" "$cause"
    done <<'END'
eff 1 -M|requires an argument
--yaml|cannot serve sacct's --yaml: use --json
-S 2026-02-02 -E 2026-02-01|is before the start time
export --table bogus 1|--table is "bogus"
tariff --decimal dot|not point or comma
trace --settle 1ms log.csv|--settle wants a time
model list --sysroot /|--sysroot does not go with list
mark --end name|give one name
END
}

@test "sacct's other spellings, abbreviations and joined letters are taken" {
    run -1 sjoule -vnPX --uid 0 --gid=0 --cluster a --fields jobid --array --local --allu \
        --start 2026-02-01 --end=2026-02-02 --whole-hetjob=no
    contains "$output" "from 2026-02-01T00:00:00 to 2026-02-02T00:00:00"
    contains "$output" absent.conf
    same "$(sjoule --help-fields)" "$(sjoule -e)"
}

@test "options may follow operands, and -- ends them" {
    printf '%s\n' time_s,power_w 0,5 2,5 >./-log.csv
    holds "$(sjoule trace ./-log.csv --js | jq '.devices[0].energy_j') == 10"
    holds "$(sjoule trace --json -- -log.csv | jq '.devices[0].energy_j') == 10"
}

@test "sjoule run leaves the command's own options to it" {
    same "$(sjoule run -o report --sysroot . printf '%s ' --json -h -o -- x)" "--json -h -o -- x "
    same "$(sjoule run -o report --sysroot . -- printf '%s ' --help)" "--help "
    contains "$(<report)" "exit status 0"
}
