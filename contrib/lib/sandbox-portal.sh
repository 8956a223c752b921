# shellcheck shell=bash
# Serves a user's portal on this machine's loopback. These run outside the namespaces.

address_of_portal() { grep -s -m 1 '^http://' "$DIR/log/$1.out"; }

# The sandbox's network has no way out, so two relays meet at a socket in its folder.
relay_port() {
    local name=$1 portal_port=$2
    need_packages socat >&2
    install -d -m 700 "$DIR/relays"
    launch "$name-inside" root "$SELF" run "$DIR" socat "UNIX-LISTEN:$HERE/relays/$portal_port,fork" \
        "TCP:127.0.0.1:$portal_port"
    await "$name-inside" test -S "$DIR/relays/$portal_port"
    launch "$name-outside" root env -C "$DIR/relays" socat \
        "TCP-LISTEN:$portal_port,bind=127.0.0.1,reuseaddr,fork" "UNIX-CONNECT:$portal_port"
    await "$name-outside" listens "$portal_port"
}

portal() {
    local user=${1:-$(id -un)} name portal_port
    name=portal-$user
    if is_down "$name" >/dev/null; then
        portal_port=$((PORT + 112 + $(find "$DIR/pid" -name 'portal-*' ! -name '*side' | wc -l)))
        # Sandboxes with networks of their own can have the same ports.
        while listens "$portal_port"; do portal_port=$((portal_port + 1)); done
        launch "$name" "$(id -un)" "$SELF" run "$DIR" -u "$user" sjoule web --port "$portal_port"
        await "$name" address_of_portal "$name" >/dev/null
        [ "$NAMESPACES" = no ] || relay_port "$name" "$portal_port"
    fi
    address_of_portal "$name"
}

stop_portals() {
    local file
    for file in "$DIR"/pid/portal-*; do
        [ ! -f "$file" ] || service_down "${file##*/}"
    done
}
