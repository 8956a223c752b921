#!/usr/bin/env bats
# The monthly mail to coordinators, through a stand-in for sendmail.
# shellcheck disable=SC2154 # bats sets $stderr

load helper
load made_up_runs

# accounts ROW...: replaces the coordinators.
accounts() {
    box sjoule-ask server upload "$(jq -sc '{upload: 1, part: 0, rows: ([{account: "physics"},
        {account: "chem"}, {account: "ml", parent: "physics"}] + .)}' <<<"$*")" >/dev/null
    box sjoule-ask server load_accounts '{"upload": 1, "parts": 1, "cluster": "sandbox"}' >/dev/null
}
leads() { jq -nc --arg user "$1" --arg account "$2" '{account: $account, user_name: $user,
    uid: {user1: 61001, user2: 61002}[$user]}'; }

setup_file() {
    new_box
    start_server --set TimeZone=UTC --set MailDomain=example.org --set "SendmailProgram=$BOX/bin/sendmail"
    need_users
    install /dev/stdin "$BOX/bin/sendmail" <<'END'
#!/bin/bash
to=${*: -1}
[ ! -e "mail/refuse-$to" ] || { echo "the queue is full" >&2; exit 75; }
touch mail/begun
while [ -e mail/wait ]; do sleep 0.1; done
echo "$*" >>mail/calls
cat >"mail/$to"
END
    printf '%s\n' from,price,pue,intensity 2020-01-01,0.25,1.2,200 | box sjoule tariff load -
    LAST=$(date -ud "$(date -u +%Y-%m-01) -1 month" +%Y-%m)
    export LAST
    start=$(($(date -ud "$LAST-10" +%s) - MARCH))
    store "$(ran 1 1 $start 600 6000 'job(.facts.user_name = "<b>ada" | .uid = 7001)')" \
        "$(ran 2 2 $start 600 18000 'job(.facts += {user_name: "chemist", account: "chem"} | .uid = 7002)')"
}
teardown_file() { stop_box; }
setup() {
    MAIL=$BOX/work/mail
    rm -rf "$MAIL" && mkdir "$MAIL"
    superuser -c 'DELETE FROM sjoule_data.monthly_mails'
    accounts "$(leads user1 chem)" "$(leads user2 physics)"
}
teardown() { show_logs; }

# read_mail ADDRESS PYTHON: prints an expression of `mail`, as Python's parser reads it.
read_mail() {
    python3 -c 'import email, email.policy, sys
mail = email.message_from_binary_file(open(sys.argv[1], "rb"), policy=email.policy.strict)
print(eval(sys.argv[2]))' "$MAIL/$1" "$2"
}
part_of() { read_mail "$1" "mail.get_body(['$2']).get_content()"; }
states() { box sjoule monthly --json "$@" | jq -r '.rows[] | "\(.user_name):\(.account):\(.state)"' | xargs; }

@test "each coordinator gets last month's page of their account, as their own command gives it" {
    await_time_left 60 86400 # a page's footer has the date
    run -0 box sjoule monthly
    contains "$output" "Sent the report of physics for $LAST to user2@example.org"
    same "$(cat "$MAIL/calls")" $'-i -- user1@example.org\n-i -- user2@example.org'
    to=user2@example.org
    same "$(read_mail $to 'mail["To"] + " " + mail["Subject"]')" "$to Energy of the account physics on sandbox in $LAST"
    page=$(box -u user2 sjoule report -A physics --month last --html)
    same "$(part_of $to html)" "$page"
    same "$(read_mail $to 'next(mail.iter_attachments()).get_content()')" "$page"
    contains "$(part_of $to plain)" "$(box -u user2 sjoule report -A physics --month last)"
    contains "$page" "&#60;b&#62;ada"
    lacks "$page" chemist
    contains "$(part_of user1@example.org html)" chemist
}

@test "a dry run and a second run send nothing" {
    contains "$(box sjoule monthly --dry-run)" "Would send the report of chem for $LAST to user1@example.org"
    [ ! -e "$MAIL/calls" ]
    same "$(states)" "user1:chem:sent user2:physics:sent"
    same "$(box sjoule monthly)" "2 mails for $LAST had been sent before."
    same "$(wc -l <"$MAIL/calls")" 2
    same "$(states --month 2021-03)" "user1:chem:sent user2:physics:sent"
    contains "$(part_of user1@example.org plain)" "No job of this account ran in this month."
}

@test "a failure stops no other mail, and the next run sends only what failed" {
    touch "$MAIL/refuse-user1@example.org"
    run -1 --separate-stderr box sjoule monthly
    contains "$stderr" "could not send the report of chem for $LAST to user1@example.org"
    contains "$stderr" "the queue is full"
    contains "$output" user2@example.org
    rm "$MAIL"/refuse-*
    same "$(states)" "user1:chem:sent user2:physics:sent_before"
}

@test "two runs at once send each mail once, and a dead run's mail is sent later" {
    accounts "$(leads user1 chem)"
    touch "$MAIL/wait"
    box sjoule monthly >/dev/null 3>&- &
    eventually test -e "$MAIL/begun"
    second=$(states)
    rm "$MAIL/wait"
    wait $!
    same "$second" user1:chem:being_sent
    same "$(wc -l <"$MAIL/calls")" 1
    superuser -c "UPDATE sjoule_data.monthly_mails SET sent = false, claimed_at = now() - interval '2 hours'"
    same "$(states)" user1:chem:sent
}

@test "an account below another of the same coordinator gets no mail, and root's gets one for each at the top" {
    accounts "$(leads user1 ml)" "$(leads user1 physics)" "$(leads user1 chem)" "$(leads user2 ml)"
    same "$(states --dry-run)" "user1:chem:due user1:physics:due user2:ml:due"
    accounts '{"account": "root"}' "$(leads user2 root)"
    same "$(states --dry-run)" "user2:chem:due user2:physics:due"
    store "$(ran 3 3 0 600 100 'job(.facts.account = "root")')"
    same "$(states --dry-run)" "user2:chem:due user2:physics:due user2:root:due"
}

@test "names stay text in the headers, and one that is no address never reaches sendmail" {
    name=$'Größe, =?utf-8?q?x?= ééééééééééééééééééééééééé\nBcc: other@example.org'
    accounts "$(jq -nc --arg account "$name" '{$account}')" "$(leads user1 "$name")" \
        "$(leads -oQ/tmp chem)" "$(leads 'a,b' chem)" "$(leads departed chem)"
    cp "$BOX/etc/sjoule.conf" "$BOX/work/from.conf"
    echo MailFrom=hpc@example.org >>"$BOX/work/from.conf"
    run -1 box env SJOULE_CONF=from.conf sjoule monthly
    contains "$output" '"-oQ/tmp@example.org" is not a mail address'
    contains "$output" '"a,b@example.org" is not a mail address'
    contains "$output" 'this machine has no user "departed"'
    same "$(cat "$MAIL/calls")" "-i -f hpc@example.org -- user1@example.org"
    same "$(read_mail user1@example.org 'mail["Subject"], mail["Bcc"], mail["From"]')" \
        "('Energy of the account ${name/$'\n'/?} on sandbox in $LAST', None, 'hpc@example.org')"
}

@test "slurm.conf's MailDomain is the default, and a long list of coordinators is read whole" {
    grep -v MailDomain "$BOX/etc/sjoule.conf" >"$BOX/work/plain.conf"
    echo MailDomain=slurm.example >"$BOX/work/slurm.conf"
    contains "$(box env SJOULE_CONF=plain.conf SLURM_CONF="$BOX/work/slurm.conf" sjoule monthly --dry-run)" user1@slurm.example
    accounts "$(jq -nc 'range(250) | {account: "a\(.)"} | ., . + {user_name: "user1", uid: 61001}')"
    same "$(box sjoule monthly --dry-run | sort -u | wc -l)" 250
}

@test "a user can neither list nor send the mails, and a month must have ended" {
    run -1 box -u user2 sjoule monthly --dry-run
    contains "$output" "only root, SlurmUser and the members of AdminGroup"
    run -2 box sjoule monthly --month this
    contains "$output" "has not ended yet"
    [ ! -e "$MAIL/calls" ]
}

@test "erasing a former coordinator removes the record of their mails" {
    box sjoule monthly
    accounts "$(leads user1 chem)"
    superuser -c "SELECT sjoule.erase_user('user2')"
    same "$(superuser -c 'SELECT user_name FROM sjoule_data.monthly_mails')" user1
}
