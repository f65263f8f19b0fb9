#!/usr/bin/env bash
# Runs the tests of the patcher, the baseline and the fork. It needs Rust, a C compiler and git.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib/common.sh"

cargo test --locked
# The tests have just built this one, which spares a second build in release.
export PATCHER=${PATCHER:-$root/target/debug/patcher}

cargo test --locked --manifest-path baseline/Cargo.toml --target-dir target/baseline
patcher bootstrap
cargo test --locked --manifest-path fork/Cargo.toml
