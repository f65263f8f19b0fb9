#!/usr/bin/env bash
# Runs this checkout's patcher, as in `scripts/patcher.sh verify`, and first builds as little of it as the command needs.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
readonly NEEDS_FULL_BUILD=3

run() {
    cargo run --manifest-path "$root/Cargo.toml" --target-dir "$root/target" --package patcher --profile light \
        --locked "$@"
}

# A first build takes a while, and shows its progress.
quiet=--quiet
[[ -e $root/target/light/patcher ]] || quiet=

status=0
PATCHER_WILL_REBUILD=1 run $quiet --no-default-features -- "$@" || status=$?
((status == NEEDS_FULL_BUILD)) || exit "$status"
run -- "$@"
