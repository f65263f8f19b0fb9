#!/usr/bin/env bash
# Puts each known fault back into a copy of the fork, and shows that its regression test fails.
# Usage: put-faults-back.sh [PATTERN]   Only the faults whose LAYER/NAME contains PATTERN.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib/common.sh"

pattern=${1:-}
# Always the same place, so that a second run reuses the compiled dependencies.
work=$root/target/faults
tree=$work/tree
log=$work/log
caught=0
missed=0

# Unoptimised, because the engine is compiled once for each fault.
cargo_test() {
    (cd "$tree" && RUST_BACKTRACE=0 cargo test --locked --workspace --features world-engine/loom \
        --target-dir "$work/target" --config profile.dev.package.world-engine.opt-level=0 \
        --config profile.dev.package.world-engine.debug=false "$@") >"$log" 2>&1
}

# Replaces the one place where FILE has OLD.
replace() {
    local file=$tree/engine/src/$1 old=$2 new=$3 text
    text=$(<"$file")
    [[ $text == *"$old"* && $text != *"$old"*"$old"* ]] ||
        fail "$1 must have this text exactly once; update scripts/checks/faults/$layer.sh: $old"
    printf '%s\n' "${text%%"$old"*}$new${text#*"$old"}" >"$file"
}

# fault NAME TEST (FILE OLD NEW)...
# TEST is a name in the layer's `tests` module, or `engine::PATH` or `server::PATH` for another unit
# test, or `FILE::NAME` for a test in tests/FILE.rs. Each FILE with a fault is a path from engine/src/.
fault() {
    local name=$layer/$1 test=$2 target=(--lib --exclude 'world-mod-*' --exclude world-server) path files=() file verdict
    shift 2
    [[ $name == *"$pattern"* ]] || return 0
    path=stratum::${layer//-/_}::tests::$test
    [[ $test != *::* ]] || path=${test#*::}
    case $test in
    engine::*) ;;
    server::*) target=(--lib --exclude 'world-mod-*') ;;
    *::*) target=(--test "${test%%::*}") ;;
    esac
    while (($#)); do
        replace "$1" "$2" "$3"
        files+=("$1")
        shift 3
    done

    if ! cargo_test "${target[@]}" --no-run; then
        verdict="DOES NOT BUILD"
    elif cargo_test "${target[@]}" -- --exact "$path" --nocapture; then
        verdict="STILL PASSES"
    elif grep -q '^running 1 test' "$log" && grep -qE 'panicked at|^test result: FAILED' "$log"; then
        verdict=fails
    else
        verdict="CRASHES WITHOUT A VERDICT"
    fi
    printf '%-44s %s %s\n' "$name" "$test" "$verdict"
    if [[ $verdict == fails ]]; then
        caught=$((caught + 1))
    else
        missed=$((missed + 1))
        tail -n 30 "$log" >&2
    fi
    for file in "${files[@]}"; do
        cp "$work/sound/engine/src/$file" "$tree/engine/src/$file"
    done
}

patcher bootstrap
rm -rf "$tree" "$work/sound"
mkdir -p "$tree"
# With fresh times, or cargo could keep a build that still has a fault in it.
tar -C fork --exclude=./target -cf - . | tar -C "$tree" -xmf -
cp -R "$tree" "$work/sound"

if ! cargo_test --tests; then
    tail -n 60 "$log" >&2
    fail "the tests must pass before any fault is put back"
fi
for faults in scripts/checks/faults/*.sh; do
    layer=$(basename "$faults" .sh)
    # shellcheck source=/dev/null
    source "$faults"
done

((caught + missed > 0)) || fail "no fault's name contains '$pattern'"
echo "$caught of $((caught + missed)) faults fail their test."
((missed == 0))
