# shellcheck shell=bash
# The collector's CPU time and memory under young and old jobs, beside a bare loop and node_exporter.
# shellcheck source=tests/bench/lib.sh
. "$CHECKOUT/tests/bench/lib.sh"

SCRAPES=${BENCH_SCRAPES:-12} # a multiple of 6, so that the time holds whole checkpoints

start_box --nodes 3 --set FastestInterval=1ms
for node in n1 n2 n3; do
    sed 's/^#.*//' "$BOX/etc/sjoule.conf" >"$BOX/etc/$node.conf"
    echo 0 >"$BOX/skipped-$node"
    BENCH_SKIPPED=$BOX/skipped-$node make_meters 20 $node
done
make_meters 100
url=http://127.0.0.1:$(($(sed -n 's/^Listen=.*://p' "$BOX/etc/sjoule.conf") + 6))/metrics
box sh -c 'prometheus-node-exporter "$@" >/dev/null 2>&1 & echo $! >exporter' sh \
    --collector.disable-defaults --collector.rapl --collector.cpu --web.disable-exporter-metrics \
    "--path.sysfs=$METERS/sys" "--web.listen-address=${url:7:-8}"
exporter=$(cat "$BOX/work/exporter")
wait_for 30 box curl -sf "$url"
[ "$(box curl -sf "$url" | grep -c '^node_rapl_.*_joules_total')" = 4 ] || die "the exporter misses meters"

# age NODE SECONDS: starts its collector anew, and hurries it through that time.
age() {
    box kill "$(supervisor "$1")"
    wait_for 30 flock -n "$BOX/nodes/$1/run/lock" true
    box env "LD_PRELOAD=$WORK/bench-hurry.so" "BENCH_SKIP=$2" "BENCH_SKIPPED=$BOX/skipped-$1" \
        sjouled --daemon --node "$1" --config "$BOX/etc/$1.conf"
}
has_aged() { [ "$(cat "$BOX/skipped-$1")" -ge $(($2 * 1000000)) ]; }

# n1 has a young job and the default settings, and n2 is the same but hardly ever commits. n3 has
# the default settings, and a job that is over an hour old.
echo CheckpointInterval=15min >>"$BOX/etc/n2.conf"
box sbatch -Q -w n1 --exclusive --wrap 'echo $$ >busy; while :; do :; done'
box sbatch -Q -w n2 --exclusive --wrap 'echo $$ >other; exec sleep 100000'
box sbatch -Q -w n3 --exclusive --wrap 'echo $$ >old; exec sleep 100000'
wait_for 30 test -s "$BOX/work/busy" -a -s "$BOX/work/other" -a -s "$BOX/work/old"
age n3 3600
age n2 500 # searches for meters, and looks at a job's threads, thin out with time
age n1 500
for ((i = 0; i < 120; i++)); do box curl -sf -o /dev/null "$url"; done # so that its heap has grown
wait_for 300 has_aged n3 3600
wait_for 60 has_aged n2 500
wait_for 60 has_aged n1 500
sleep 5 # for the last hurried records to be sent

busy=$(cat "$BOX/work/busy") apart=$(worker n2) whole=$(worker n1) old=$(worker n3)
# What the collector has open of the job is what the bare loop reads.
mapfile -t sources < <(box sh -c "readlink /proc/$apart/fd/*" | grep -E '^/(proc|sys/fs/cgroup)/')
note "the bare loop reads ${#ZONES[@]} meters and: ${sources[*]}"
times() { for pid in "$apart" "$whole" "$busy" "$exporter" "$old"; do cpu_s "$pid"; done; }
mapfile -t before < <(times)
scrapes=()
for ((i = 0; i < SCRAPES; i++)); do scrapes+=(-o /dev/null "$url"); done
box curl -sf --rate 6/m "${scrapes[@]}" &
began=$EPOCHREALTIME
floor_s=$(box bench-floor $((10 * SCRAPES)) "${ZONES[@]}" "${sources[@]}")
wait $!
mapfile -t after < <(times)
seconds=$(calc "$EPOCHREALTIME - $began")
sql_is "SELECT count(*) FROM job_power WHERE power_w BETWEEN 360 AND 440" 3 ||
    die "a job has no live reading, or a wrong one"
echo "sample_cpu_floor $(calc "(${after[0]} - ${before[0]}) / $seconds") $floor_s"
echo "hour_cpu_exporter $(calc "(${after[4]} - ${before[4]}) / $seconds")" \
    "$(calc "(${after[3]} - ${before[3]}) / (10 * $SCRAPES)")"
job_s=$(calc "${after[2]} - ${before[2]}")
echo "job_slowdown $(calc "$job_s + ${after[1]} - ${before[1]}") $job_s"
box scancel --me
queue_is_empty() { [ -z "$(box squeue -h)" ]; }
wait_for 30 queue_is_empty

# A day's records, as after an outage, sent by the collector that has just run the job.
sandbox down sjouledbd
box srun --quiet -w n1 sleep 2
spool() { sqlite3 -cmd '.timeout 10000' "$BOX/nodes/n1/spool/spool.db" "$1"; }
spool "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1440)
       INSERT INTO records (body) SELECT body FROM n,
           (SELECT body FROM records ORDER BY length(body) DESC LIMIT 1)"
sandbox up sjouledbd
is_sent() { [ "$(spool 'SELECT count(*) FROM records')" = 0 ]; }
wait_for 120 is_sent
sleep 2
echo "collector_rss $(resident "$whole") $(resident "$exporter")"
note "its parent is resident in $(($(resident "$(supervisor n1)") / 1024)) kB, most of it shared with it"
