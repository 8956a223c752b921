#!/usr/bin/env bats
# sjoule model on files: its scores on unseen work, and bad input. It needs no sandbox.

load helper
load simulator

setup() { cd "$BATS_TEST_TMPDIR" || return; }
teardown() { end_simulation; }

# synthetic_jobs NAME=VALUE...: efficiency depends on the counters, unless shuffled=1.
synthetic_jobs() {
    local options=() setting
    for setting in "$@"; do options+=(-v "$setting"); done
    awk "${options[@]}" -f "$CHECKOUT/tests/bench/synthetic-jobs.awk"
}

# synthetic_power WORKLOADS WATTS [ROWS_OF_EACH]: WATTS is an expression in the shares u and io.
synthetic_power() {
    awk -v workloads="$1" -v rows="${3:-40}" 'BEGIN {
        print "workload,time_s,user_pct,system_pct,iowait_pct,ctx_per_s,power_w"
        for (t = 0; t < rows * workloads; t++) {
            w = int(t / rows); u = t * 37 % 61 / 100; io = (w % 3 * 10 + t * 13 % 17) / 100
            print "w" w "," t "," 100 * u ",0," 100 * io ",500," '"$2"' + t * 7 % 5 / 5
        } }'
}

# held_out KIND FILE: fits without each value of the first column in turn, and prints its rows with
# a prediction in place of their last column, and then that column.
held_out() {
    local name
    for name in $(tail -n +2 "$2" | cut -d, -f1 | sort -u); do
        awk -F, -v name="$name" '$1 != name' "$2" >seen.csv
        awk -F, -v name="$name" 'NR == 1 || $1 == name' "$2" >unseen.csv
        sed 's/,[^,]*$//' unseen.csv >blind.csv
        sjoule model "$1" fit seen.csv -o model.json >/dev/null 2>&1 || return
        sjoule model "$1" predict model.json blind.csv >predicted || return
        paste -d, <(tail -n +2 blind.csv) predicted <(tail -n +2 unseen.csv | sed 's/.*,//')
    done
}

# Prints the mean absolute error of least squares on u and its root, leaving out each workload.
plain_fit_error() {
    awk -F, 'function det(a, b, c, d, e, f, g, h, i) {
            return a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
        }
        FNR == 1 { next }
        { r = sqrt(($3 + $4) / 100) }
        NR == FNR {
            for (k = 0; k < 5; k++) { own[$1, k] += r ^ k; all[k] += r ^ k }
            for (k = 0; k < 3; k++) { own[$1, 5 + k] += $7 * r ^ k; all[5 + k] += $7 * r ^ k }
            next
        }
        $1 != name {
            name = $1
            for (k = 0; k < 8; k++) s[k] = all[k] - own[name, k]
            d = det(s[0], s[1], s[2], s[1], s[2], s[3], s[2], s[3], s[4])
            a = det(s[5], s[1], s[2], s[6], s[2], s[3], s[7], s[3], s[4]) / d
            b = det(s[0], s[5], s[2], s[1], s[6], s[3], s[2], s[7], s[4]) / d
            c = det(s[0], s[1], s[5], s[1], s[2], s[6], s[2], s[3], s[7]) / d
        }
        { miss = a + b * r + c * r * r - $7; sum += miss < 0 ? -miss : miss; rows++ }
        END { print sum / rows }' "$1" "$1"
}

# Reads lines that end with a predicted and a real time. Prints the median and the 90th percentile
# of the error factor.
error_factors() {
    awk -F, '{ f = $(NF - 1) / $NF; printf "%.9f\n", f < 1 ? 1 / f : f }' | sort -g | awk '
        function at(p, i) { p *= NR - 1; i = int(p); return v[i] + (p - i) * (v[i + 1] - v[i]) }
        { v[NR - 1] = $1 }
        END { printf "%.5f %.5f\n", at(0.5), at(0.9) }'
}

@test "power of unseen workloads on three real servers is as good as a plain fit, or better" {
    need_shared
    for server in amd-opteron-6140 intel-xeon-x5650 intel-xeon-e5-2640; do
        file=$SHARED/data/power-model/$server.csv
        read -r r2 error_w energy_pct < <(sjoule model power fit "$file" --json |
            jq -r '.score | "\(.r2) \(.mae_w) \(.energy_error_pct)"')
        plain_w=$(plain_fit_error "$file")
        printf '# %s: R2 %.2f, %.2f W (plain fit %.2f W), energy %.1f%%\n' \
            "$server" "$r2" "$error_w" "$plain_w" "$energy_pct" >&3
        holds "$r2 >= 0.6 && $error_w <= 1.03 * $plain_w && $energy_pct <= 7"
    done
    # The last report is what fitting and predicting for each workload in turn gives.
    held_out power "$file" >rows
    read -r found_r2 found_w found_pct < <(awk -F, '
        { miss = $7 - $8; squared += miss * miss; absolute += miss < 0 ? -miss : miss
          sum += $8; squares += $8 * $8; off[$1] += miss; real[$1] += $8 }
        END { for (w in off) { energy += (off[w] < 0 ? -off[w] : off[w]) / real[w]; n++ }
              print 1 - squared / (squares - sum * sum / NR), absolute / NR, 100 * energy / n }' rows)
    near "$found_r2" "$r2" 0.5
    near "$found_w" "$error_w" 0.5
    near "$found_pct" "$energy_pct" 0.5
}

@test "a richer power model is chosen where it is true, and its output is bounded" {
    synthetic_power 6 '100 + 200 * u' >plain.csv
    synthetic_power 6 '100 + 200 * u + 150 * io' >disks.csv
    same "$(sjoule model power fit plain.csv --json | jq -r .method)" "u, sqrt(u)"
    sjoule model power fit disks.csv -o model.json --json >report
    holds "$(jq .score.mae_w report) < 1 && $(jq '.candidates[0].mae_w' report) > 10"

    printf '%s\n' user_pct,system_pct,iowait_pct 50,0,20 100,0,100 0,0,0 50,0, ,, 50,0,20 >new.csv
    mapfile -t watts < <(sjoule model power predict model.json new.csv)
    near "${watts[0]}" 230.4 0.5
    near "${watts[1]}" "$(jq .peak_w report)" 0.001
    near "${watts[2]}" "$(jq .idle_w report)" 0.001
    near "${watts[3]}" 227 3 # the simple model stands in
}

@test "a fit that never saw an idle or a full node still predicts them, and never falls with load" {
    at_loads() { sjoule model power predict model.json <(echo usr,sys; printf '%s,0\n' "$@"); }
    synthetic_power 4 '100 + 200 * u' | awk -F, 'NR == 1 || $3 >= 30' >busy.csv
    sjoule model power fit busy.csv -o model.json
    near "$(at_loads 0)" 100 10
    near "$(at_loads 100)" 300 3

    # This curve peaks at 200 W and 64% of full load, and is at 190 W by 100%.
    synthetic_power 4 '100 + 250 * sqrt(u) - 156.25 * u' >bent.csv
    sjoule model power fit bent.csv -o model.json
    at_loads 0 20 50 70 85 100 | sort -gc
}

@test "a site whose nodes are idle or full gets a model, since idling is no unseen workload" {
    awk 'BEGIN {
        print "workload,user_pct,system_pct,power_w"
        for (i = 0; i < 8; i++) print "idle,0." i ",0," 100 + i % 3
        for (i = 0; i < 24; i++) print "app" i % 4 "," 97 + i % 3 ",0," 380 + i % 4 * 10 }' >site.csv
    same "$(sjoule model power fit site.csv --json | jq -c '[.workloads, .weak, (.error_pct | numbers) < 15]')" \
        '[4,false,true]'
}

@test "three workloads give a wide error bar, and a rival no win by chance" {
    # The workloads differ in power, and iowait happens to go the same way.
    synthetic_power 3 '100 + 200 * u + 8 * w * w' |
        awk -F, -v OFS=, 'NR > 1 { $5 = 5 * substr($1, 2) ^ 2 + NR % 11 } 1' >three.csv
    sjoule model power fit three.csv --json >report
    holds "$(jq .error_pct report) > 2 * $(jq .score.energy_error_pct report)"
    holds "$(jq '[.candidates[].mae_w] | min / .[0]' report) < 0.6"
    same "$(jq -r .method report)" "u, sqrt(u)"
}

@test "the delay embedding is chosen for a meter that lags" {
    synthetic_power 10 '100 + 2 * ((t % rows < 2 ? rows * w : t - 2) * 37 % 61)' 90 >lagging.csv
    same "$(sjoule model power fit lagging.csv --json | jq -r .method)" "25 delays, tau 1"
}

@test "the time of unseen real applications is predicted no worse than by the constant" {
    need_shared
    file=$SHARED/data/counters/runs.csv
    held_out runtime "$file" >rows
    read -r median p90 < <(error_factors <rows)
    read -r constant_median constant_p90 < <(sjoule model runtime fit "$file" --json |
        jq -r '.candidates[0] | "\(.median_factor.value) \(.p90_factor.value)"')
    echo "# error factor $median, 90th percentile $p90" >&3
    same "$(printf '%.3f %.2f' "$constant_median" "$constant_p90")" "1.134 2.78" # as in SOURCE.md
    holds "$median <= $constant_median + 1e-4 && $p90 <= $constant_p90 + 1e-4"
}

@test "where efficiency depends on the counters, the forest halves the constant's excess" {
    synthetic_jobs jobs=600 apps=20 >seen.csv
    synthetic_jobs jobs=600 apps=20 variant=1 >unseen.csv
    sjoule model runtime fit seen.csv -o model.json --json >report
    same "$(jq -r '.method, (.groups | max_by(.p90_rise).group)' report | xargs)" "forest cache"

    constant=$(awk -F, 'NR > 1 { print $4 / $2 / 3e9 / $9 }' seen.csv | sort -g | sed -n 300p)
    read -r _ constant_p90 < <(awk -F, "NR > 1 { print \$4 / \$2 / 3e9 / $constant \",\" \$9 }" \
        unseen.csv | error_factors)
    sjoule model runtime predict model.json unseen.csv >predicted
    read -r _ p90 < <(paste -d, predicted <(tail -n +2 unseen.csv | cut -d, -f9) | error_factors)
    echo "# 90th percentile: forest $p90, constant $constant_p90 (synthetic)" >&3
    holds "$p90 - 1 <= ($constant_p90 - 1) / 2"
}

@test "a forest wins if it rights a few applications alone, but not if it rights only one" {
    # method APPS: those that match miss the cache often, and are three times slower.
    method() {
        synthetic_jobs jobs=120 apps=20 | awk -F, -v OFS=, -v slow="^app($1)\$" 'NR > 1 {
            $6 = sprintf("%.0f", $5 * ($1 ~ slow ? 0.03 : 0.001) * (1 + NR % 7 / 20))
            $9 = $4 / $2 / 3e9 / ($1 ~ slow ? 0.3 : 0.9) * (1 + NR * 5 % 11 / 100) } 1' >jobs.csv
        sjoule model runtime fit jobs.csv --json | jq -r .method
    }
    same "$(method '3|8|12|17')" forest
    same "$(method 3)" constant
}

@test "on shuffled targets the forest is rejected" {
    for variant in 1 2 3; do
        synthetic_jobs jobs=300 apps=15 shuffled=1 variant=$variant >jobs.csv
        same "$(sjoule model runtime fit jobs.csv --json | jq -c '[.method, .candidates[2].method]')" \
            '["constant","forest"]'
    done
}

@test "a job's elapsed time, under any name, leaves its prediction unchanged" {
    with_times() {
        awk -F, -v OFS=, -v by="$1" '
            NR == 1 { print $0, "wall_s", "ConsumedEnergy", "ticks", "slots", "traffic"; next }
            { $9 *= by; print $0, $9, $9 * (100 + NR), int(100 * $9), $9 * $2, $6 / $9 }'
    }
    synthetic_jobs jobs=200 apps=10 | with_times 1 >jobs.csv
    synthetic_jobs jobs=200 apps=10 | with_times 7 >slower.csv
    run -0 sjoule model runtime fit jobs.csv -o model.json
    same "$(sed -n 's/.*The column \(.*\) is not used.*/\1/p' <<<"$output" | xargs)" \
        "wall_s consumedenergy slots ticks traffic"
    same "$(jq -r .method model.json)" forest
    sjoule model runtime predict model.json jobs.csv >before
    same "$(sort -u before | wc -l)" 200
    sjoule model runtime predict model.json slower.csv | diff before -
}

@test "rotated sets of counters are merged to one row for each job" {
    synthetic_jobs jobs=200 apps=10 >whole.csv
    awk -F, -v OFS=, 'NR == 1 { print; next } { row = $0; $6 = ""; print; $0 = row; $7 = $8 = ""; print }' \
        whole.csv >rotated.csv
    run -0 sjoule model runtime fit rotated.csv -o rotated.json
    contains "$output" "400 rows are merged into 200 jobs"
    sjoule model runtime fit whole.csv -o whole.json
    cmp whole.json rotated.json
}

@test "too little data, a constant column or missing cells get a message or the simple model" {
    synthetic_power 4 '100 + 200 * u' >power.csv
    run -1 sjoule model power fit <(head -n 4 power.csv)
    contains "$output" "a fit needs 10 rows"
    run -1 sjoule model power fit <(awk -F, -v OFS=, 'NR > 1 { $3 = 5 } 1' power.csv)
    contains "$output" "load is the same in every row"
    run -1 sjoule model power fit <(awk -F, -v OFS=, 'NR > 1 { $7 = 5 } 1' power.csv)
    contains "$output" "the meter is stuck"
    run -1 sjoule model power fit <(cut -d, -f1-6 power.csv)
    contains "$output" "no power_w column"
    run -0 sjoule model power fit <(sed '9s/[^,]*$/lots/' power.csv)
    contains "$output" "Rows with an impossible value: 1."
    contains "$(xargs -d '\n' <<<"$output" | tr -s ' ')" "on line 9"
    run -0 sjoule model power fit <(head -n 41 power.csv | sed '5s/[^,]*$//; 6s/[^,]*$/-1/; 7s/,500,/,,/')
    contains "$output" "fewer than three workloads"
    contains "$output" "no power: 2, the first on line 5"
    lacks "${output,,}" nan

    synthetic_jobs jobs=60 apps=3 >jobs.csv
    run -1 sjoule model runtime fit <(head -n 3 jobs.csv)
    contains "$output" "a fit needs 3 jobs"
    run -0 sjoule model runtime fit jobs.csv
    contains "$output" "It takes four applications"
    contains "$output" "times the prediction, assumed"
    synthetic_jobs jobs=200 apps=10 |
        awk -F, -v OFS=, 'NR > 1 { $7 = 0 } NR % 9 == 0 { $6 = "<not counted>" } NR == 4 { $4 = "" } 1' \
            >holes.csv
    run -0 sjoule model runtime fit holes.csv -o model.json
    contains "$output" "Jobs: 199."
    lacks "${output,,}" nan
    run -0 --separate-stderr sjoule model runtime predict model.json holes.csv
    same "$(grep -cx '[0-9.]\+' <<<"$output") $(grep -nx '' <<<"$output")" "199 3:"
}

@test "a file from a spreadsheet gives the same model" {
    synthetic_power 4 '100 + 200 * u' >plain.csv
    {
        printf '\xef\xbb\xbfCalibration of n1\r\n\r\n'
        sed 's/,/;/g; s/\./,/g; s/$/\r/; 9s/^w/W/' plain.csv
        printf 'w3;160;50;0;0;500;25664\r\nTotal;;4800;0;2600;80000;900\r\n'
    } >sheet.csv
    sjoule model power fit plain.csv -o plain.json
    contains "$(sjoule model power fit sheet.csv -o sheet.json)" "far above all others: 1"
    cmp plain.json sheet.json

    synthetic_jobs jobs=100 apps=10 >plain.csv
    {
        awk -F, -v OFS='\t' '{ print $9, $8, $7, $6, $5, $4, $3, $2, $1 }' plain.csv
        printf '9e4\t4e15\t1e15\t1e14\t9e15\t8e15\t30\t3000\tTotal\n'
    } >sheet.csv
    sjoule model runtime fit plain.csv -o plain.json
    sjoule model runtime fit sheet.csv -o sheet.json
    same "$(jq -r .method sheet.json)" forest
    cmp plain.json sheet.json
}

@test "a meter's glitch is left out, and a short run at high load is kept" {
    synthetic_power 4 '100 + 200 * u' 200 >plain.csv
    { cat plain.csv && printf 'w3,%s\n' 800,30,0,0,500,800 801,40,0,0,500,0.5; } >glitch.csv
    sjoule model power fit plain.csv -o plain.json
    contains "$(sjoule model power fit glitch.csv -o glitch.json)" "at their load: 2"
    cmp plain.json glitch.json

    { cat plain.csv && printf 'w3,%s,100,0,0,500,600\n' {800..807}; } >burst.csv
    contains "$(sjoule model power fit burst.csv)" "Rows: 808."
}

@test "a last row with no line end is predicted, even if its last figure is short" {
    synthetic_power 4 '100 + 200 * u' | sjoule model power fit - -o power.json
    synthetic_jobs jobs=9 apps=3 | sjoule model runtime fit - -o runtime.json
    same "$(printf 'user_pct,system_pct,ctx_per_s\n9,0,1200\n9,0,85' |
        sjoule model power predict power.json - | grep -c .)" 2
    same "$(printf 'cores,peak_ghz,cycles\n1,2,10000000000\n1,2,900000000' |
        sjoule model runtime predict runtime.json - | grep -c .)" 2
}

@test "a damaged model is refused, and a fit that fails leaves the last one" {
    synthetic_power 4 '100 + 200 * u' >power.csv
    sjoule model power fit power.csv -o model.json
    cp model.json kept.json
    run -1 sjoule model power fit <(head -n 3 power.csv) -o model.json
    cmp model.json kept.json
    run -2 sjoule model power fit power.csv -o power.csv

    sjoule model power predict <(jq -S . model.json) power.csv >/dev/null
    run -1 sjoule model power predict <(head -c 100 model.json) power.csv
    contains "$output" damaged
    run -1 sjoule model power predict <(jq '.weights[0] += 1' model.json) power.csv
    contains "$output" checksum
    run -1 sjoule model power predict <(jq '.version = 2' model.json) power.csv
    contains "$output" "has version 2"
    run -1 sjoule model runtime predict model.json power.csv
    contains "$output" "a power model, not a runtime model"
}

@test "the built-in loads record a metered node, and refuse one with no meter" {
    simulate --profile rapl --idle 100 --per-core 60
    # One CPU is loaded, so that other tests can go on.
    cpu=$(taskset -cp $$ | grep -o '[0-9]*$')
    SJOULE_SIM_TASK=test-$$ run -0 --separate-stderr taskset -c "$cpu" \
        sjoule model power record -o node.csv --duration 8s --json
    same "$(jq -c '[.rows + .missed_rows, .scope]' <<<"$output")" '[48,"parts"]'
    same "$(head -n 1 node.csv)" workload,time_s,user_pct,system_pct,iowait_pct,ctx_per_s,clock_ghz,power_w,scope
    same "$(tail -n +2 node.csv | wc -l)" "$(jq .rows <<<"$output")"
    near "$(awk -F, 'NR > 1 { sum += $8 } END { print sum / (NR - 1) }' node.csv)" 130 35

    simulate --profile vm
    run -1 sjoule model power record -o guest.csv --duration 5s
    contains "$output" "no working meter"
}

@test "a few impossible rows are left out and counted, and many refuse the file" {
    synthetic_power 4 '100 + 200 * u' >clean.csv
    sjoule model power fit clean.csv -o clean.json
    {
        cat clean.csv
        printf '%s\n' w3,160,10,0,1.8e17,500,120 w3,161,1000000,0,0,500,120 w3,162,80,80,0,500,120 w3,163,10,0,0,500,ERR
    } >dirty.csv
    run -0 sjoule model power fit dirty.csv -o dirty.json
    contains "$output" "Rows with an impossible value: 4."
    contains "$(tr -s '\n ' ' ' <<<"$output")" "line 162: iowait_pct is 1.8e+17"
    cmp clean.json dirty.json
    same "$(sjoule model power predict clean.json dirty.csv | wc -l)" 164
    same "$(sjoule model power predict clean.json dirty.csv | grep -c '[0-9]')" 161
    run -1 sjoule model power fit <(awk -F, -v OFS=, 'NR > 1 { $3 *= 8 } 1' clean.csv)
    contains "$(xargs <<<"$output")" "too many to leave out"

    synthetic_jobs jobs=100 apps=10 >clean.csv
    awk -F, -v OFS=, '1; NR == 9 { $3 = 2400; print } NR == 20 { $4 = "ERR"; print }' clean.csv >dirty.csv
    sjoule model runtime fit clean.csv -o clean.json
    contains "$(sjoule model runtime fit dirty.csv -o dirty.json)" "Rows with an impossible value: 2."
    cmp clean.json dirty.json
}

@test "labels and titles that differ only in Unicode form are the same" {
    composed=$'\xc3\xa9' decomposed=$'e\xcc\x81'
    synthetic_power 4 '100 + 200 * u' | sed "2~2s/^w/$composed/; 3~4s/^w/$decomposed/; 5~4s/^w/"$'\xc3\x89/' >mixed.csv
    same "$(sjoule model power fit mixed.csv --json | jq .workloads)" 4

    synthetic_jobs jobs=200 apps=10 | awk -F, -v OFS=, -v e="$composed" 'NR == 1 { $6 = "d" e "fauts"; $7 = "acc" e "s" } 1' >composed.csv
    sed "s/$composed/$decomposed/g" composed.csv >decomposed.csv
    sjoule model runtime fit composed.csv -o model.json
    same "$(jq -r .method model.json)" forest
    sjoule model runtime fit decomposed.csv -o other.json
    cmp model.json other.json
    diff <(sjoule model runtime predict model.json composed.csv) <(sjoule model runtime predict model.json decomposed.csv)
}
