#!/usr/bin/env bash
# Counts the files in conflict when a generated fork moves to a generated release, for
# `patcher rebase` and for `git cherry-pick`, and checks both merges against the generator.
# Usage: scripts/bench-rebase.sh [SEED...]
set -euo pipefail
cd "$(dirname "$0")/.."

# It counts rather than times, so a debug build will do.
cargo build --quiet --package patcher --bin patcher --example rebase_release
built=$(cd "${CARGO_TARGET_DIR:-target}/debug" && pwd)
patcher=$built/patcher generator=$built/examples/rebase_release
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1

# Runs git in the current seed's repository, on the version of the game that $1 names.
git_on() {
    git -C "$work/$1" --git-dir="$work/repository" --work-tree=. -c gc.auto=0 \
        -c user.name=bench -c user.email=bench@example.invalid "${@:2}"
}

commit() {
    git_on "$1" add --all
    git_on "$1" commit --quiet --message "$1"
    git_on "$1" tag "$1"
}

[ $# -gt 0 ] || set -- 1 2 3
for seed; do
    work=$scratch/$seed
    "$generator" write "$work" "$seed"

    mkdir "$work/mine"
    cp -R "$work/old" "$work/mine/baseline"
    cp -R "$work/ours" "$work/mine/fork"
    {
        "$patcher" -C "$work/mine" init --baseline baseline
        "$patcher" -C "$work/mine" lock
        "$patcher" -C "$work/mine" extract-patches
        "$patcher" -C "$work/mine" rebase --onto "$work/new" || [ $? -eq 1 ]
    } >"$work/log" 2>&1 || { cat "$work/log" >&2; exit 1; }
    echo "seed $seed, patcher: $("$generator" check "$work/mine/fork" "$seed")"

    git init --quiet --bare "$work/repository"
    commit old
    commit ours
    git_on old reset --quiet old
    commit new
    git_on new cherry-pick ours >"$work/log" 2>&1 || [ $? -eq 1 ]
    echo "seed $seed, git:     $("$generator" check "$work/new" "$seed")"
done
