#!/usr/bin/env bash
# Compares the CPU time of `scripts/bootstrap.sh` in a fresh clone of HEAD with that of the fork's own cold build.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib/common.sh"

# Prints the user and system seconds of a command, added up.
cpu_seconds() {
    local TIMEFORMAT='%U %S'
    { time "$@" >"$scratch/log" 2>&1; } 2>"$scratch/time" || fail "$* failed:"$'\n'"$(<"$scratch/log")"
    awk '{ print $1 + $2 }' "$scratch/time"
}

make_scratch
git clone --quiet . "$scratch/clone"
cd "$scratch/clone"
first=$(cpu_seconds scripts/bootstrap.sh)
said=$(fork/target/release/world-server --world "$scratch/world" --run /version)
grep -qx WorldReady <<<"$said" || fail "the server does not start"
rm -r fork/target
own=$(cpu_seconds cargo build --release --locked --manifest-path fork/Cargo.toml)
awk -v first="$first" -v own="$own" 'BEGIN {
    printf "scripts/bootstrap.sh: %.0f s of CPU; the fork alone: %.0f s; ratio %.2f\n", first, own, first / own
}'
