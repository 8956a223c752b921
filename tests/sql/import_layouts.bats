#!/usr/bin/env bats
# sjoule import on sacct's output as it is saved: what is stored, what is left out, and the zone.

load helper

setup_file() { start_server --set TimeZone=Europe/Berlin; }
teardown_file() { stop_box; }
teardown() { show_logs; }

HOUR='2025-02-03T10:00:00|2025-02-03T11:00:00'

@test "a row that fits two users is named and left out, and a better file adds it" {
    run -1 box sjoule import - <<END
JobID|JobName|Account|User|SubmitLine|Start|End|NNodes|ConsumedEnergyRaw
1|a | b|chem|ann|sbatch --wrap ls | wc|$HOUR|1|900000
2|x|ml|bob|chem|ann|sbatch|$HOUR|1|800000
END
    contains "$output" "line 3, job 2: it is left out"
    contains "$output" "Left out 1 job that could not be read for certain."
    sql_is 'SELECT job_id, job_name, user_name, account, energy_j::float FROM jobs WHERE job_id < 3' '1|a | b|ann|chem|900000'
    box sjoule import - <<END
JobID@@JobName@@Account@@User@@Start@@End@@NNodes@@ConsumedEnergyRaw
2@@x|ml|bob@@chem@@ann@@${HOUR/|/@@}@@1@@800000
END
    job_is 2 'job_name, user_name, account' 'x|ml|bob|ann|chem'
}

@test "a name that sacct cut is billed only where something else tells the rest" {
    row() { printf '%-12s %10s %4s %6s %10s %10s %19s %19s %8s %17s \n' "$@"; }
    {
        row JobID Cluster User UID Account Partition Start End NNodes ConsumedEnergyRaw
        echo '------------ ---------- ---- ------ ---------- ---------- ------------------- ------------------- -------- ----------------- '
        row 11 supercomp+ nob+ "$(id -u nobody)" chem standard-+ "${HOUR%|*}" "${HOUR#*|}" 1 900000
        row 12 supercomp+ ann+ 64999 chem cpu "${HOUR%|*}" "${HOUR#*|}" 1 900000
        row 13 supercomp+ ann 64999 chemistry+ cpu "${HOUR%|*}" "${HOUR#*|}" 1 900000
    } >"$BOX/work/table"
    run -1 box sjoule import table
    contains "$output" "Left out 3 jobs"
    run -1 box sjoule import -M supercomputer table
    contains "$output" "Left out 2 jobs"
    sql_is 'SELECT job_id, cluster, user_name, partition FROM jobs WHERE job_id BETWEEN 11 AND 13' '11|supercomputer|nobody|'
}

@test "the zone of the times is named, and can be chosen" {
    import() { printf '%s\n' 'JobID|User|Start|End|NNodes|ConsumedEnergyRaw' "$1|ann|$2|1|900000" | box sjoule import "${@:3}" -; }
    contains "$(TZ=Asia/Tokyo import 21 "$HOUR")" "Times were read in the local zone, Asia/Tokyo."
    contains "$(import 22 "$HOUR" --zone=America/Chicago)" "Times were read in the zone America/Chicago."
    import 23 '03/02/2025 10:00|03/02/2025 11:00' --zone=+05:45 --dates=day-first
    contains "$(import 24 '1738576800|1738580400' --zone=America/Chicago)" "Unix times"
    sql_is "SELECT string_agg(to_char(start_time AT TIME ZONE 'UTC', 'MM-DD HH24:MI'), ' ' ORDER BY job_id)
            FROM jobs WHERE job_id BETWEEN 21 AND 24" '02-03 01:00 02-03 16:00 02-03 04:15 02-03 10:00'
    run -2 import 25 "$HOUR" --zone=Europe/Berlim
}
