#!/usr/bin/env bash
# Builds the fork, starts its server in a temporary world, and checks what it says and draws.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib/common.sh"

# Fails unless a whole line of the server's output matches the extended regular expression.
expect() {
    grep -qxE "$1" "$scratch/output" || fail "no line matches '$1' in:"$'\n'"$(<"$scratch/output")"
}

patcher bootstrap
server=$(build_server fork test)
make_scratch
"$server" --world "$scratch/world" --run /version --run "/pregen 3" --run "/map $scratch/map.png" \
    >"$scratch/output" 2>&1 || fail "the server failed:"$'\n'"$(<"$scratch/output")"

expect WorldReady
for layer in patches/*/; do
    expect "Stratum layers: (.*, )?$(basename "$layer")(, .*)?"
done
expect "generated 29 columns"
expect "wrote .*map\.png \(224 x 224\)"
[[ $(head -c 4 "$scratch/map.png" | tail -c 3) == PNG ]] || fail "the map is no PNG file"
echo "The fork starts, generates and draws. $(grep '^Stratum' "$scratch/output")"
