# shellcheck shell=bash
# Sourced by the scripts that build or run the fork. It moves to the top of the checkout.
cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
root=$PWD

# Runs the patcher: the binary that $PATCHER names, or else this checkout's.
patcher() {
    if [[ -n ${PATCHER:-} ]]; then
        command "$PATCHER" "$@"
    else
        "$root/scripts/patcher.sh" "$@"
    fi
}

fail() {
    echo "error: $*" >&2
    exit 1
}

# build_server SIDE PROFILE
# Builds the server of `baseline` or `fork`, and prints its path. With the profile `test` it is the
# server that `scripts/test.sh` has already built. The baseline's output goes under target/, so that
# baseline/ stays pristine.
build_server() {
    local output=$root/fork/target options=(--release --package world-server) folder=release
    [[ $1 == fork ]] || output=$root/target/baseline
    [[ $2 == release ]] || options=(--profile test --tests) folder=debug
    cargo build "${options[@]}" --locked --quiet --manifest-path "$root/$1/Cargo.toml" --target-dir "$output" ||
        fail "the $1 does not build"
    echo "$output/$folder/world-server"
}

# Sets $scratch to a new folder, which is removed when the script ends.
make_scratch() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
}
