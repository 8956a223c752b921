#!/usr/bin/env bats
# The rules for the files in sql/, which CONTRIBUTING.md explains. These need no database.

load helper

setup() { cd "$CHECKOUT" || return; }

listed() { grep -oE 'sql/(migrations|code)/.*\.sql' sql/Makefile.inc; }
# Comments between statements never reach a database, so they may change.
checksum() { cat "$@" | grep -Ev '^(--|$)' | sha256sum | cut -c1-16; }

@test "a change to the SQL has a new revision" {
    mapfile -t files < <(listed)
    sum=$(checksum "${files[@]}")
    read -r revision recorded < <(tail -n 1 sql/revisions)
    [ "$sum" = "$recorded" ] || {
        echo "The SQL has changed. Add this line to sql/revisions: $((revision + 1)) $sum"
        false
    }
    same "$(grep -v '^#' sql/revisions | cut -d' ' -f1)" "$(seq "$revision")"
}

@test "no released migration has been edited" {
    for release in tests/released/[0-9]*; do
        while read -r folder sum; do
            mapfile -t files < <(listed | grep "^$folder/")
            same "$folder $(checksum "${files[@]}")" "$folder $sum"
        done <"$release/migrations.txt"
    done
    contains "$(cat tests/released/1/migrations.txt)" sql/migrations/001
}

@test "every file is listed once, no two have one name, and migrations come first and in order" {
    same "$(listed | sort)" "$(find sql/migrations sql/code -type f | sort)"
    same "$(listed | sed 's|.*/||' | sort | uniq -d)" ""
    migrations=$(listed | grep ^sql/migrations | LC_ALL=C sort)
    same "$(listed | head -n "$(wc -l <<<"$migrations")")" "$migrations"
}

@test "no file drops with CASCADE, and the code holds no table, type or policy" {
    statements=$(listed | xargs sed 's/--.*//' | tr '\n;' ' \n')
    run -1 grep -iE '\<DROP\>.*\<CASCADE\>' <<<"$statements"
    run -1 grep -rE '^(CREATE|ALTER|DROP) +(UNIQUE +)?(TABLE|TYPE|INDEX|POLICY|FUNCTION|VIEW)' sql/code
}
