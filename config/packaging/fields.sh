#!/bin/sh
# usage: fields.sh VMCTOP
# Prints docs/fields.md.
set -eu

fields=$("$1" show fields --format csv --config /dev/null)

cat <<'END'
# Fields

One set of keys serves `--fields`, `--sort`, CSV headers, JSON and [alarm rules](alarms.md). An unknown value is
empty in CSV, `null` in JSON and `-` on screen. `vmctop show fields` prints this list, and `make docs`
writes this page from it.
END

# Only the last cell, the description, can hold a comma or a quote.
printf '%s\n' "$fields" | tr -d '\r' | awk -F, 'NR > 1 {
    if ($1 != table)
        printf "\n## %s\n\n| Key | Unit | Meaning |\n|---|---|---|\n", table = $1
    text = substr($0, length($1 $2 $3) + 4)
    if (text ~ /^"/)
        text = substr(text, 2, length(text) - 2)
    gsub(/""/, "\"", text)
    gsub(/[|*<]/, "\\\\&", text)
    printf "| `%s` | %s | %s |\n", $2, $3, text
}'
