#!/usr/bin/env bash
# Builds a server with the mods that are named, or with all, and runs rustfmt, clippy and their tests.
# Afterwards the tree and its server have the enabled mods again. $PATCHER may name the patcher to use.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib/common.sh"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$root/fork/target}"

# In the release profile, everything shares the server's build of the engine.
lint() {
    cargo clippy --release --manifest-path "$1/Cargo.toml" "${@:2}" -- -D warnings
}

mods=("$@")
if ((${#mods[@]} == 0)); then
    for manifest in mods/*/mod.toml; do
        mods+=("$(basename "$(dirname "$manifest")")")
    done
fi

world="$(mktemp -d)"
trap 'rm -rf "$world"; patcher bootstrap --build' EXIT
patcher bootstrap --build "${mods[@]/#/--with=}"
loaded="$("$CARGO_TARGET_DIR/release/world-server" --world "$world" --run "/pregen 1" --run /mods)"
lint .patcher/link

for mod in "${mods[@]}"; do
    echo "Checking $mod"
    grep -q "^mod $mod " <<<"$loaded" || fail "the server did not load $mod"
    if [[ -d "mods/$mod/patches" ]]; then
        cargo fmt --manifest-path fork/Cargo.toml --all --check
        lint fork --workspace --locked
    fi
    if [[ -f "mods/$mod/Cargo.toml" ]]; then
        # The versions that the server was built with, not the newest.
        cp .patcher/link/Cargo.lock "mods/$mod/"
        cargo fmt --manifest-path "mods/$mod/Cargo.toml" --check
        lint "mods/$mod" --all-targets
        cargo test --release --manifest-path "mods/$mod/Cargo.toml"
    fi
done
