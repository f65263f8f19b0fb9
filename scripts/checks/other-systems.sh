#!/usr/bin/env bash
# Type-checks the code that only Windows or macOS compiles, with clippy. It needs neither of them.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib/common.sh"
# shellcheck source=scripts/lib/tools.sh
source scripts/lib/tools.sh

readonly WINDOWS=x86_64-pc-windows-msvc MACOS=aarch64-apple-darwin

# check TARGET [OPTION...]
# The dependencies' C code could not be compiled without that system's headers, and a check does not need it.
check() {
    local stand_in=$root/scripts/checks/no-compiler.sh
    env "CC_${1//-/_}=$stand_in" "AR_${1//-/_}=$stand_in" SDKROOT=/ \
        cargo clippy --locked --all-targets --target "$1" --target-dir target/other-systems "${@:2}" -- -D warnings
}

enable_cross_builds
check "$WINDOWS"
check "$MACOS"
check "$WINDOWS" --manifest-path baseline/Cargo.toml --package world-server
