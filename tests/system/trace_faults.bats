#!/usr/bin/env bats
# sjoule trace on logs with stalls and with mixed spellings. It needs no sandbox.

load helper

@test "the energy of a logger's stalls is counted, and shown as estimated" {
    log() { awk 'BEGIN { print "time_s,power_w"; for (i = 0; i <= 100; i++) if (i !~ /^[1368][1-9]$/) print i / 10 ",50" }'; }
    same "$(log | sjoule trace --json - | jq -c '.devices[0] | [.energy_j, .estimated_j, .bridged_s] | map(. + 0)')" '[500,200,4]'
    contains "$(log | sjoule trace -)" "200 J of that, in 4 stalls of the logger"
}

@test "a device whose name is in two Unicode forms is one device" {
    printf 'time_s,device,power_w\n0,n\xc3\xa9,50\n1,ne\xcc\x81,50\n2,n\xc3\xa9,50\n' |
        sjoule trace --json - | jq -e '.devices | length == 1 and .[0].energy_j == 100'
}
