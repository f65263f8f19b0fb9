#!/usr/bin/env bash
# Builds the patcher, applies the patches and builds the fork. Arguments go to `patcher bootstrap`.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
exec scripts/patcher.sh bootstrap --build "$@"
