#!/usr/bin/env bash
# Measures the fork beside the baseline, both built in release, and prints a Markdown report.
# Usage: scripts/bench/engine.sh [RADIUS] [THREADS] [RUNS] [PARTS]
# The defaults are 100, 2, 3 and "pregen techniques saves light relights mods". It needs GNU time.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib/common.sh"
export LC_NUMERIC=C

radius=${1:-100} threads=${2:-2} runs=${3:-3} parts=${4:-pregen techniques saves light relights mods}
seed=1027995113
sides=(baseline fork)
[[ "$radius $threads $runs" =~ ^[0-9]+\ [1-9][0-9]*\ [1-9][0-9]*$ ]] ||
    fail "usage: bench-engine.sh [RADIUS] [THREADS] [RUNS] [PARTS], the first three whole numbers"
((runs >= 3)) || fail "a comparison needs at least 3 runs"
for part in $parts; do
    [[ $part =~ ^(pregen|techniques|saves|light|relights|mods)$ ]] ||
        fail "PARTS are pregen, techniques, saves, light, relights and mods"
done
gnu_time=$(type -P gtime || type -P time) || fail "install GNU time, which measures peak memory"

# values SIDE KEY: the last word of each line that starts with KEY, over all runs of a side.
values() {
    awk -v key="$2 " 'index($0, key) == 1 { print $NF }' "$scratch/$1.log"
}

# compare TITLE KEY: a table row for each side, with its raw runs, mean and sample deviation.
compare() {
    for side in "${sides[@]}"; do
        values "$side" "$2" | paste -sd ' ' -
    done | awk -v title="$1" -v first="${sides[0]}" -v second="${sides[1]}" '{
        sum = squares = 0
        for (i = 1; i <= NF; i++) sum += $i
        mean[NR] = sum / NF
        for (i = 1; i <= NF; i++) squares += ($i - mean[NR]) ^ 2
        deviation = sqrt(squares / (NF - 1))
        ratio = NR == 2 && mean[2] > 0 ? sprintf("%.2f", mean[1] / mean[2]) : ""
        gsub(/ /, ", ")
        printf "| %s | %s | %s | %.2f | %.2f | %s |\n", NR == 1 ? title : "",
            NR == 1 ? first : second, $0, mean[NR], deviation, ratio
    }'
}

# alternate COMMAND: runs `COMMAND SIDE WORLD` for each side in turn, and opens the table.
alternate() {
    rm -f "$scratch"/*.log
    for ((run = 1; run <= runs; run++)); do
        for side in "${sides[@]}"; do
            echo "$1: $side, run $run of $runs" >&2
            "$1" "$side" "$scratch/world" >>"$scratch/$side.log"
            rm -r "$scratch/world"
        done
    done
    echo "| measure | side | runs | mean | deviation | ${sides[0]} ÷ ${sides[1]} |"
    echo "|---|---|---|--:|--:|--:|"
}

require_one_hash() {
    echo
    for side in "${sides[@]}"; do
        echo "- Hash of the $side: $(values "$side" hash | sort -u | paste -sd ' ' -)"
    done
    echo "- Load average at the end:$(uptime | sed 's/.*averages*://')"
    (($(grep -h '^hash ' "$scratch"/*.log | sort -u | wc -l) == 1)) || fail "the hashes differ"
}

# Runs one of the benchmarks that need the fork's internals, and prints its table.
internal_benchmark() {
    (cd fork && cargo test --release --locked --quiet --package world-engine --lib -- \
        --ignored --nocapture "$1") | grep '^|'
}

run_pregen() {
    local start=("$scratch/$1-server" --world "$2" --seed "$seed" --threads "$threads" --autosave 0)
    [[ ! -d $scratch/$1-mods ]] || start+=(--mods "$scratch/$1-mods")
    "$gnu_time" -a -o "$scratch/time" -f 'wall %e\nuser %U\nmemory %M' \
        "${start[@]}" --run "/pregen $radius" --run /timings 2>"$scratch/errors" ||
        fail "the $1 failed: $(<"$scratch/errors")"
    awk '$1 == "memory" { $2 = sprintf("%.1f", $2 / 1024) } { print }' "$scratch/time"
    rm "$scratch/time"
    "${start[@]}" --run /hash
}

build_servers() {
    for side in "${sides[@]}"; do
        server=$(build_server "$side" release)
        cp "$server" "$scratch/$side-server"
    done
}

bench_pregen() {
    build_servers
    echo "## Generation"
    echo
    echo "\`world-server --world NEW --seed $seed --threads $threads --autosave 0" \
        "--run \"/pregen $radius\" --run /timings\`"
    echo
    alternate run_pregen
    compare "cave pass, ms" "pass caves"
    compare "whole pregen, s" wall
    compare "user CPU time, s" user
    compare "peak memory, MiB" memory
    require_one_hash
    echo "- Columns: $(values fork columns | sort -u)"
}

bench_techniques() {
    echo "## Cave techniques"
    echo
    internal_benchmark cave_techniques
}

bench_light() {
    echo "## Light updates under contention"
    echo
    internal_benchmark light_contention
}

# Fills and digs out a small sphere over a lake of lava, in turn. Nothing is unloaded meanwhile.
run_relights() {
    local start=("$scratch/$1-server" --world "$2" --seed "$seed" --threads "$threads" --autosave 0) count edit
    "${start[@]}" --run "/pregen 3" >/dev/null 2>&1
    for count in 100 10000; do
        {
            for ((edit = 0; edit < count; edit += 2)); do
                printf '%s -28 14 44 1\n' /place /mine
            done
            echo /hash
        } | "$gnu_time" -o "$scratch/time" -f '%e %M' "${start[@]}" | grep '^hash ' >"$scratch/hash"
        awk -v count="$count" '{ printf "each-%d %.2f\nmemory-%d %.1f\n", count, 1000 * $1 / count, count, $2 / 1024 }' \
            "$scratch/time"
    done
    cat "$scratch/hash"
}

bench_relights() {
    build_servers
    echo "## Relights beside lava"
    echo
    alternate run_relights
    compare "peak memory after 100, MiB" memory-100
    compare "peak memory after 10,000, MiB" memory-10000
    compare "one edit with its light, ms" each-10000
    require_one_hash
}

# One server with `luau`, with and without the ruins in its folder of mods.
bench_mods() {
    local sides=(ruins plain)
    patcher bootstrap --build --with luau >&2
    for side in "${sides[@]}"; do
        cp fork/target/release/world-server "$scratch/$side-server"
    done
    patcher bootstrap --build >&2
    mkdir "$scratch/ruins-mods"
    patcher mod pack ruins --output "$scratch/ruins-mods" >&2
    echo "## The ruins"
    echo
    alternate run_pregen
    compare "whole pregen, s" wall
    compare "user CPU time, s" user
    compare "cave pass, ms" "pass caves"
    compare "peak memory, MiB" memory
}

run_saves() {
    "$scratch/$1-saves" "$2" "$threads"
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

    echo "## Saves of 1,000 modified cells"
    echo
    alternate run_saves
    compare "mining blocked, first save, ms" first-pause
    compare "mining blocked, later save, ms" later-pause
    compare "whole later save, ms" later-save
    require_one_hash
    echo
    internal_benchmark snapshot_cost
}

patcher bootstrap >&2
make_scratch
echo "- Commit: $(git describe --always --dirty --exclude '*' 2>/dev/null || echo unknown)"
echo "- Compiler: $(rustc --version)"
echo "- Machine: $(uname -sm), $(getconf _NPROCESSORS_ONLN) cores"
for part in $parts; do
    echo
    "bench_$part"
done
