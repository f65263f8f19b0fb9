#!/usr/bin/env bash
# Takes the engine's measurements that `patcher bench` cannot, and prints a Markdown report: peak
# memory, and the benchmarks that are programs or tests of their own. Both sides are built in release.
# Usage: scripts/bench/engine.sh [PART...]
# The parts are memory, saves, techniques and light, and the default is all. It needs GNU time.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib/common.sh"
export LC_NUMERIC=C

readonly SEED=1027995113 THREADS=2 RUNS=3 RADIUS=100 SIDES=(baseline fork)
(($#)) || set -- memory saves techniques light
for part; do
    [[ $part =~ ^(memory|saves|techniques|light)$ ]] || fail "the parts are memory, saves, techniques and light"
done
gnu_time=$(type -P gtime || type -P time) || fail "install GNU time, which measures peak memory"

# alternate COMMAND: runs `COMMAND SIDE WORLD` for each side in turn, and opens the table.
alternate() {
    rm -f "$scratch"/*.log
    for ((run = 1; run <= RUNS; run++)); do
        for side in "${SIDES[@]}"; do
            echo "$1: $side, run $run of $RUNS" >&2
            "$1" "$side" "$scratch/world" >>"$scratch/$side.log"
            rm -r "$scratch/world"
        done
    done
    (($(grep -h '^hash ' "$scratch"/*.log | sort -u | wc -l) == 1)) || fail "the hashes differ"
    printf '| measure | side | runs | mean |\n|---|---|---|--:|\n'
}

# rows TITLE KEY: a row for each side, with the numbers that its runs printed after KEY.
rows() {
    for side in "${SIDES[@]}"; do
        awk -v start="| $1 | $side" -v key="$2" '
            $1 == key { runs = runs (count++ ? ", " : "") $NF; sum += $NF }
            END { printf "%s | %s | %.2f |\n", start, runs, sum / count }' "$scratch/$side.log"
    done
}

# Runs one of the benchmarks that need the fork's internals, and prints its table.
internal_benchmark() {
    (cd fork && cargo test --release --locked --quiet --package world-engine --lib -- \
        --ignored --nocapture "$1") | grep '^|'
}

# serve KEY SIDE WORLD [OPTION...]: runs a server, and prints its peak memory and its time under KEY.
serve() {
    "$gnu_time" -o "$scratch/time" -f '%M %e' \
        "$scratch/$2-server" --world "$3" --seed "$SEED" --threads "$THREADS" --autosave 0 "${@:4}"
    awk -v key="$1" '{ printf "%s-memory %.1f\n%s-time %s\n", key, $1 / 1024, key, $2 }' "$scratch/time"
}

# After a large pregen, a small world has a sphere over a lake of lava filled and dug out in turn.
# Nothing is unloaded meanwhile.
run_memory() {
    local count edit
    serve pregen "$@" --run "/pregen $RADIUS" </dev/null
    rm -r "$2"
    serve small "$@" --run "/pregen 3" </dev/null
    for count in 100 10000; do
        for ((edit = 0; edit < count; edit += 2)); do
            printf '%s -28 14 44 1\n' /place /mine
        done | serve "relights-$count" "$@"
    done
    serve hash "$@" --run /hash </dev/null
}

bench_memory() {
    for side in "${SIDES[@]}"; do
        server=$(build_server "$side" release)
        cp "$server" "$scratch/$side-server"
    done
    printf '## Peak memory\n\n'
    alternate run_memory
    rows "\`/pregen $RADIUS\`, MiB" pregen-memory
    rows "100 relights beside lava, MiB" relights-100-memory
    rows "10,000 relights, MiB" relights-10000-memory
    rows "the time of those 10,000, s" relights-10000-time
}

bench_techniques() {
    printf '## Cave techniques\n\n'
    internal_benchmark cave_techniques
}

bench_light() {
    printf '## Light updates under contention\n\n'
    internal_benchmark light_contention
}

run_saves() {
    "$scratch/$1-saves" "$2" "$THREADS"
}

bench_saves() {
    # The baseline has no such example, so a copy of it borrows the fork's.
    local copy=$root/target/baseline-copy example=engine/examples/bench_saves.rs
    rm -rf "$copy"
    mkdir -p "$copy"
    tar -C baseline --exclude=./target -cf - . | tar -C "$copy" -xf -
    cp "fork/$example" "$copy/$example"
    local build=(cargo build --release --locked --quiet --package world-engine --example bench_saves)
    (cd "$copy" && "${build[@]}" --target-dir "$root/target/baseline")
    (cd fork && "${build[@]}" --target-dir target)
    cp target/baseline/release/examples/bench_saves "$scratch/baseline-saves"
    cp fork/target/release/examples/bench_saves "$scratch/fork-saves"

    printf '## Saves of 1,000 modified cells\n\n'
    alternate run_saves
    rows "mining blocked, first save, ms" first-pause
    rows "mining blocked, later save, ms" later-pause
    rows "whole later save, ms" later-save
    echo
    internal_benchmark snapshot_cost
}

patcher bootstrap >&2
make_scratch
echo "- Commit: $(git describe --always --dirty --exclude '*' 2>/dev/null || echo unknown)"
echo "- Compiler: $(rustc --version)"
echo "- Machine: $(uname -sm), $(getconf _NPROCESSORS_ONLN) cores"
for part; do
    echo
    "bench_$part"
done
