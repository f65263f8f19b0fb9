#!/usr/bin/env bash
# Measures a pack beside bsdiff, xdelta3 and zstd on two versions of one file, and prints a Markdown table.
# Usage: scripts/bench/packs.sh [OLD NEW]
# The default is the baseline's server and the fork's. It needs those three programs and GNU time.
set -euo pipefail
export LC_NUMERIC=C
(($# == 0 || $# == 2)) || { echo "usage: scripts/bench/packs.sh [OLD NEW]" >&2 && exit 2; }
old=${1:+$(realpath "$1")} new=${2:+$(realpath "$2")}
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib/common.sh"

readonly RUNS=15 TOOLS=(patcher bsdiff xdelta3 zstd)
gnu_time=$(type -P gtime || type -P time) || fail "install GNU time, which measures peak memory"
if [[ -z ${PATCHER:-} ]]; then
    cargo build --release --locked --quiet
    PATCHER=$root/target/release/patcher
fi
if [[ -z $old ]]; then
    patcher bootstrap >&2
    old=$(build_server baseline release) new=$(build_server fork release)
fi
make_scratch
mkdir "$scratch"/{old,new,baseline}
cp "$old" "$scratch/old/file"
cp "$new" "$scratch/new/file"
cd "$scratch"
echo source >baseline/file
patcher init --baseline baseline >/dev/null

# set_commands TOOL: sets the command that makes TOOL's delta, and the one that applies it to the
# folder `game` and leaves `result`.
set_commands() {
    result=game/result
    case $1 in
    patcher) make=("$PATCHER" ship "$1" --game old --built new) apply=("$PATCHER" install "$1" game) result=game/file ;;
    bsdiff) make=(bsdiff old/file new/file "$1") apply=(bspatch game/file "$result" "$1") ;;
    xdelta3) make=(xdelta3 -9 -s old/file new/file "$1") apply=(xdelta3 -d -s game/file "$1" "$result") ;;
    zstd) make=(zstd -qq -19 --patch-from old/file new/file -o "$1") apply=(zstd -qq -d --patch-from game/file "$1" -o "$result") ;;
    esac
}

# timed COMMAND...: prints how many milliseconds the command takes.
timed() {
    local start=${EPOCHREALTIME/[.,]/}
    "$@" >/dev/null
    echo $(((${EPOCHREALTIME/[.,]/} - start) / 1000))
}

fresh_game() {
    rm -rf game && cp -r old game && sync
}

median() {
    sort -n "$1" | sed -n "$((RUNS / 2 + 1))p"
}

for tool in "${TOOLS[@]}"; do
    set_commands "$tool"
    timed "${make[@]}" >"$tool.made"
    fresh_game
    "$gnu_time" -f %M -o "$tool.memory" "${apply[@]}" >/dev/null
    cmp --silent "$result" new/file || echo "$tool gives other bytes than NEW has" >&2
done
for ((run = 0; run < RUNS; run++)); do
    for tool in "${TOOLS[@]}"; do
        set_commands "$tool"
        fresh_game
        applied=$(timed "${apply[@]}")
        echo "$applied" >>"$tool.applied"
        # An install waits until its files are on the disk, and the others do not.
        echo $((applied + $(timed sync "$result"))) >>"$tool.flushed"
    done
done

echo "| $(($(wc -c <new/file) / 1000)) kB | size, kB | making, ms | applying, ms | and flushing, ms | peak memory, MB |"
echo "|---|--:|--:|--:|--:|--:|"
for tool in "${TOOLS[@]}"; do
    echo "| $tool | $(($(wc -c <"$tool") / 1000)) | $(<"$tool.made") | $(median "$tool.applied") |" \
        "$(median "$tool.flushed") | $(($(<"$tool.memory") * 1024 / 1000000)) |"
done
