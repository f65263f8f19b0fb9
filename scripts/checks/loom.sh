#!/usr/bin/env bash
# Checks the light batches' lock-free stack under loom. Arguments go to the test binary.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib/common.sh"

patcher bootstrap
cd fork
exec cargo test --locked --package world-engine --features loom --test stratum_loom -- "$@"
