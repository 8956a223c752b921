#!/usr/bin/env bats
# The ways into the portal: a user's own server, the site's service behind nginx, and OnDemand's app.
# Everything of user2's has "secret" in its name.
# shellcheck disable=SC2016,SC2154 # inner shells expand these; bats sets $stderr

load helper
load faults

SITE=https://localhost:8443/energy/
POLICY="Content-Security-Policy: default-src 'none'"

# serve NAME USER CMD...: in the background, with NAME.pid, NAME.out and NAME.err in the work folder.
serve() {
    box -u "$2" sh -c 'echo $$ >"$0.pid"; exec "$@" >"$0.out" 2>"$0.err"' "$1" "${@:3}" \
        >/dev/null 2>&1 3>&- &
    eventually grep -qE 'http://|serving' "$BOX/work/$1".{out,err}
}
pid_of() { cat "$BOX/work/$1.pid"; }
address_of() { cat "$BOX/work/$1.out"; }
has_ended() { ! box kill -0 "$(pid_of "$1")"; }

# With the unit's capabilities, and a group that no viewer should inherit.
start_service() {
    local capabilities
    capabilities=$(sed -n 's/^CapabilityBoundingSet=//p' "$SJOULE_PREFIX/share/sjoule/sjoule-web.service" |
        sed 's/ *CAP_/,+/g' | tr '[:upper:]' '[:lower:]')
    rm -f "$BOX"/work/service.*
    serve service root setpriv --groups 4242 "--bounding-set=-all$capabilities" sjoule web --service
}

# The installed example, with only its port, names and paths changed.
start_nginx() {
    local user work=$BOX/work
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost \
        -addext subjectAltName=DNS:localhost -keyout "$work/portal.key" -out "$work/portal.pem" 2>/dev/null
    for user in user1 user2 root stranger; do echo "$user:{PLAIN}$user-password"; done >"$work/passwords"
    {
        echo "user www-data; pid $work/nginx.pid; events {} http { access_log off;"
        printf "%s_temp_path $work/nginx;\n" client_body proxy fastcgi uwsgi scgi
        sed -e 's|listen 443|listen 127.0.0.1:8443|; s|location / {|location /energy/ {|' \
            -e "s|/etc/ssl/[a-z]*/energy.example.org|$work/portal|; s|energy.example.org|localhost|" \
            -e "s|/etc/nginx/sjoule.htpasswd|$work/passwords|; s|/run/sjoule-web/socket|$SOCKET|" \
            "$SJOULE_PREFIX/share/sjoule/portal/nginx.conf"
        echo "}"
    } >"$work/nginx.conf"
    box /usr/sbin/nginx -e "$BOX/log/nginx.log" -c "$work/nginx.conf" 3>&-
}

job_of() { box -u "$1" sbatch --parsable -o /dev/null -n 1 -A "$2" -J "$3" --comment "$3" "${@:4}"; }
is_listed() { contains "$(box -u "$1" sjoule -nPX -o JobName)" "$2"; }

setup_file() {
    new_box
    export SOCKET=$BOX/portal/socket
    start_box --simulate=rapl --slurm FirstJobId=7310001 --set PortalHosts=energy.example.org,localhost \
        --set PortalProxyUser=www-data --set "PortalSocket=$SOCKET"
    need_users
    install "$BATS_TEST_DIRNAME/web_client.py" "$BOX/bin"
    MINE=$(job_of user1 open mine-ended -w n1 --wrap 'sjoule-sim-load --cores 1 2')
    THEIRS=$(job_of user2 secret-account secret-ended -w n2 --wrap 'sjoule mark secret-phase; sjoule-sim-load --cores 1 2')
    job_of user1 open mine-running -w n1 --wrap 'sjoule-sim-load --cores 1 900' >/dev/null
    RUNNING=$(job_of user2 secret-account secret-running -w n1 --wrap 'sjoule-sim-load --cores 1 900')
    export MINE THEIRS RUNNING
    await_final "$MINE" "$THEIRS"
    eventually is_listed user1 mine-running
    eventually is_listed user2 secret-running
    serve user1 user1 sjoule web
    serve user2 user2 sjoule web
    start_service
    start_nginx
}
teardown_file() { stop_box; }
teardown() {
    show_logs
    [ -n "${BATS_TEST_COMPLETED:-}" ] || tail -n 4 "$BOX"/work/*.err
}

# Each of these takes USER ADDRESS [CURL_OPTION]..., and prints the headers and the body.
get() { box curl -sSi --noproxy '*' --max-time 60 "$@" | tr -d '\r\0'; }
by_token() {
    local base
    base=$(address_of "$1")
    get "${base%%\?*}${2%%\?*}?${base#*\?}&$([[ $2 != *\?* ]] || echo "${2#*\?}")" "${@:3}"
}
by_nginx() { get --cacert portal.pem -u "$1:$1-password" "$SITE$2" "${@:3}"; }
by_cgi() {
    box -u "$1" env REQUEST_METHOD="${3:-GET}" "PATH_INFO=/${2%%\?*}" \
        "QUERY_STRING=$([[ $2 != *\?* ]] || echo "${2#*\?}")" sjoule web --cgi | tr -d '\r\0'
}
# at_socket SENDER [CURL_OPTION]...
at_socket() { box -u "$1" curl -sSi --noproxy '*' --unix-socket "$SOCKET" "${@:2}" http://localhost/ | tr -d '\r'; }

status() { awk 'NR == 1 { print $2 }' <<<"$1"; }
# refused STATUS REPLY [REASON]
refused() {
    same "$(status "$2")" "$1" && lacks "$2" mine- && lacks "$2" secret && contains "$2" "$POLICY" &&
        contains "$2" "${3:-}"
}

@test "it prints one address, listens on loopback alone, and lists the caller's jobs" {
    [[ $(address_of user1) =~ ^http://127\.0\.0\.1:([0-9]+)/\?token=([0-9a-f]{48})$ ]]
    port=${BASH_REMATCH[1]} token=${BASH_REMATCH[2]}
    same "$(box ss -Hltn "sport = $port" | awk '{ print $4 }')" "127.0.0.1:$port"
    contains "$(cat "$BOX/work/user1.err")" "ssh -N -L $port:127.0.0.1:$port"
    page=$(by_token user1 "")
    for text in "HTTP/1.1 200" mine-ended mine-running "$POLICY" "X-Content-Type-Options: nosniff" \
        "Referrer-Policy: no-referrer" "Cache-Control: no-store"; do
        contains "$page" "$text"
    done
    lacks "$page" Set-Cookie
    lacks "$(address_of user2)$(cat "$BOX/work/user1.err")$(box ps -eo args)" "$token"

    run -1 box -u user2 sjoule web --port "$port"
    contains "$output" "Address already in use; leave out --port"
    run -2 box sjoule web --port 65536
    serve chosen user1 sjoule web --port 8123 --json
    same "$(status "$(get "$(jq -r 'select(.port == 8123).url' "$BOX/work/chosen.out")")")" 200
    box kill "$(pid_of chosen)"
    eventually has_ended chosen
}

@test "a missing or wrong token, a foreign host and any method that could write are refused" {
    address=$(address_of user1) others=$(address_of user2)
    base=${address%%\?*} token=${address#*=}
    for page in "" jobs job download live style.css nothing; do
        for query in "" token= "token=${token%?}" "token=${token}0" "token=${token%?}x" "${others#*\?}"; do
            refused 403 "$(get "$base$page?id=$MINE&$query")" "lacks the right token"
        done
    done
    refused 403 "$(get "$base" -H "Cookie: token=$token" -H 'X-Remote-User: user1')"
    for host in foreign.example localhost.foreign.example 127.0.0.1.foreign.example:80 localhost:80@foreign.example ""; do
        refused 403 "$(get "$address" -H "Host:$host")" "host name"
    done
    for host in localhost LOCALHOST:9999 '[::1]:9999'; do
        contains "$(get "$address" -H "Host: $host")" mine-ended
    done
    refused 400 "$(get "$address" --request-target "http://foreign.example/?token=$token")"
    refused 400 "$(get "$address&id=1%002")"
    for method in POST PUT DELETE OPTIONS; do refused 405 "$(get "$address" -X $method)" "Allow: GET, HEAD"; done
    lacks "$(get "$address" -H "X-Long: $(printf '%070000d' 0)" 2>&1)" mine-
    contains "$(by_token user1 "" -H 'X-Remote-User: user2')" mine-ended
}

@test "HEAD has no body, the style is cached, and a download has a name and the command's content" {
    reply=$(by_token user1 "" -X HEAD --ignore-content-length 2>/dev/null)
    contains "$reply" "200 OK"
    lacks "$reply" "<"
    contains "$(by_token user1 style.css)" max-age
    reply=$(by_token user1 "download?id=$MINE&format=csv")
    contains "$reply" 'Content-Disposition: attachment; filename="'
    same "$(sed '1,/^$/d' <<<"$reply")" "$(box -u user1 sjoule export "$MINE" | tr -d '\r')"
}

# A reply without the two places that tell when it was written.
undated() { sed -E '/^Date:/d; s/^(<footer>Written at )[0-9:]{5} [^ ]+ on [0-9-]{10}/\1/'; }

# hides WAY: user2 gets each of their jobs at its address, and user1 gets what a job that never ran gives.
hides() {
    local id page reply
    for id in "$THEIRS" "$RUNNING"; do
        contains "$("$1" user2 "job?id=$id")" secret-
        for page in "job?id=ID" "compare?a=$MINE&b=ID" "compare?a=ID&b=$MINE" "live?part=job&name=ID" \
            "download?id=ID&format="{csv,phases,auto-phases,json,perfetto,decisions}; do
            reply=$("$1" user1 "${page/ID/$id}" | undated)
            [[ $(status "$reply") == [24]0? ]]
            lacks "$reply" secret
            same "${reply//$id/7319999}" "$("$1" user1 "${page/ID/7319999}" | undated)"
        done
    done
    contains "$("$1" user2 "live?part=own")" secret-running
    same "$(status "$("$1" user2 "download?id=$THEIRS&format=json")")" 200
    for page in "" jobs "jobs?user=user2" "jobs?account=secret-account" "jobs?search=secret" group \
        "group?account=secret-account" "usage?user=user2" "bills?account=secret-account" \
        cluster energy waste savings bills "live?part="{own,cluster,"group&name=secret-account"}; do
        reply=$("$1" user1 "$page")
        [[ $(status "$reply") == [24]0? ]]
        for text in secret-ended secret-running secret-phase "$THEIRS" "$RUNNING"; do lacks "$reply" "$text"; done
        [[ $page == *user2* ]] || lacks "$reply" user2
    done
}

# crawled BASE [LOGIN], as user1
crawled() {
    local all text
    all=$(box web_client.py crawl "$@" | tr -d '\0')
    for text in "job?" "download?" mine-ended mine-running; do contains "$all" "$text"; done
    for text in secret user2 "$THEIRS" "$RUNNING"; do lacks "$all" "$text"; done
    same "$(grep -E '^[0-9]{3} https?://' <<<"$all" | grep -v ^200)" ""
}

@test "no address of a user's own portal gives another's job" {
    hides by_token
    crawled "$(address_of user1)"
}

@test "no address behind nginx gives another's job" {
    hides by_nginx
    crawled "$SITE" user1:user1-password
}

@test "no address of the one-shot form gives another's job" {
    hides by_cgi
    refused 405 "$(by_cgi user1 "" POST)"
    lacks "$(by_cgi user1 "" HEAD)" "<"
    run -1 box sjoule web --cgi
    contains "$output" REQUEST_METHOD
}

@test "nginx wants a password, and replaces a header that the browser sends" {
    for login in "" user2:wrong; do
        reply=$(get --cacert portal.pem ${login:+-u "$login"} -H 'X-Remote-User: user2' "$SITE")
        same "$(status "$reply")" 401
    done
    reply=$(by_nginx user1 "" -H 'X-Remote-User: user2' -H 'x-remote-user: user2' -H 'X_Remote_User: user2')
    contains "$reply" mine-ended
    contains "$reply" "$POLICY"
    lacks "$reply" secret
    lacks "$reply" token=
    refused 403 "$(by_nginx user1 "" -H 'Host: foreign.example')" PortalHosts
    refused 403 "$(by_nginx root "")" "system account"
    refused 403 "$(by_nginx stranger "")" "no account on this cluster"
}

@test "the service believes only the proxy, and only about one ordinary user" {
    contains "$(at_socket www-data -H 'X-Remote-User: user2')" secret-ended
    for sender in user1 user2 root; do
        refused 403 "$(at_socket $sender -H 'X-Remote-User: user2')" PortalProxyUser
    done
    refused 403 "$(at_socket www-data)" "did not say who you are"
    refused 403 "$(at_socket www-data -H 'X-Remote-User;')" "did not say who you are"
    refused 403 "$(at_socket www-data -H 'X-Remote-User: user1' -H 'x-remote-user: user2')" "did not say who you are"
    for name in 0 61002 "user1, user2" ../user2; do
        refused 403 "$(at_socket www-data -H "X-Remote-User: $name")" "no account on this cluster"
    done
    for name in root daemon www-data nobody sjoule; do
        refused 403 "$(at_socket www-data -H "X-Remote-User: $name")" "system account"
    done

    cp "$BOX/etc/slurm.conf" "$BATS_TEST_TMPDIR"
    echo SlurmUser=user2 >>"$BOX/etc/slurm.conf"
    reply=$(at_socket www-data -H 'X-Remote-User: user2')
    cat "$BATS_TEST_TMPDIR/slurm.conf" >"$BOX/etc/slurm.conf"
    refused 403 "$reply" "system account"
}

pages_of() { box pgrep -P "$(pid_of service)" -U "$1"; }
has_pages() { same "$(pages_of "$1" | wc -l)" "$2"; }
answered() { same "$(cat "$BATS_TEST_TMPDIR"/reply.* | grep -c "^HTTP/1.1 $1")" "$2"; }
signal_server() { box kill "-$1" "$(service_pid sjouledbd)"; }

@test "a page's process is only its viewer, and one viewer's pile of pages keeps no other waiting" {
    signal_server STOP
    for i in {1..36}; do
        at_socket www-data -H 'X-Remote-User: user1' >"$BATS_TEST_TMPDIR/reply.$i" 3>&- &
    done
    eventually answered 503 4
    eventually has_pages user1 4
    at_socket www-data -H 'X-Remote-User: user2' >"$BATS_TEST_TMPDIR/other" 3>&- &
    eventually has_pages user2 1
    page=$(pages_of user1 | head -n 1)
    facts=$(box cat "/proc/$page/status" | tr -s '\t ' ' ')
    files=$(box ls "/proc/$page/fd" | wc -l)
    run box -u user1 cat "/proc/$page/maps"
    box kill -KILL "$page"
    signal_server CONT

    contains "$output" "Permission denied"
    for text in {U,G}"id: 61001 61001 61001 61001" $'Groups: 61001 \n' Cap{Prm,Eff,Amb}": 0000000000000000" \
        "NoNewPrivs: 1"; do
        contains "$facts" "$text"
    done
    holds "$files <= 5" # the standard three, its body, and its link to the server
    eventually answered 500 1
    eventually answered 200 31
    eventually grep -q secret-ended "$BATS_TEST_TMPDIR/other"
}

@test "idle and slow connections keep nobody out, also when descriptors run short" {
    serve short user1 prlimit --nofile=48 sjoule web
    for name in user1 short; do
        # Such connections time out after 30 s, which must not be what lets this one in.
        contains "$(box web_client.py hold "$(address_of $name)" 200 \
            curl -sS --noproxy '*' --max-time 25 "$(address_of $name)")" mine-ended
    done
    box kill "$(pid_of short)"
}

@test "a body that passes the limit on files fails alone, with a page that says what to do" {
    serve small user1 prlimit --fsize=1000 sjoule web
    refused 500 "$(by_token small "download?id=$MINE&format=json")" "sjoule export"
    same "$(status "$(by_token small style.css)")" 200
    box kill "$(pid_of small)"
}

@test "the service names a missing setting, does not displace a running one, and starts after a crash" {
    grep -v PortalHosts "$BOX/etc/sjoule.conf" >"$BOX/work/other.conf"
    run -1 box env SJOULE_CONF=other.conf sjoule web --service
    contains "$output" "set PortalHosts"
    run -1 box sjoule web --service
    contains "$output" "Address already in use"
    contains "$(by_nginx user1 "")" mine-ended
    box kill -KILL "$(pid_of service)"
    eventually has_ended service
    start_service
    contains "$(by_nginx user1 "")" mine-ended
}

# app USER ADDRESS: the app at OnDemand's address for it, under Rack's check of its protocol.
app() {
    box -u "$1" ruby -r rack -e '
        app = Rack::URLMap.new("/pun/sys/sjoule" => Rack::Lint.new(Array(Rack::Builder.parse_file(ARGV[0]))[0]))
        reply = Rack::MockRequest.new(app).get(ARGV[1], "HTTP_X_FORWARDED_USER" => "user2")
        puts "Status: #{reply.status}", reply.headers.map { |name, value| "#{name}: #{value}" }, reply.body' \
        "$SJOULE_PREFIX/share/sjoule/portal/ondemand/config.ru" "$2"
}

@test "the OnDemand app shows the jobs of the user who runs it" {
    page=$(app user1 /pun/sys/sjoule/)
    contains "$page" mine-running
    contains "$page" "content-security-policy: default-src 'none'"
    lacks "$page" secret
    contains "$(app user1 /pun/sys/sjoule)" "location: ./sjoule/"
    contains "$(app user1 /pun/sys/sjoule/style.css)" "content-type: text/css"
    contains "$(app user2 "/pun/sys/sjoule/job?id=$THEIRS")" secret-ended
    same "$(status "$(app user1 "/pun/sys/sjoule/job?id=$THEIRS")")" 404
}
