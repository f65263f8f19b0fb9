#!/usr/bin/env bash
# Turns the edits in fork/ into patches. Arguments go to `patcher extract-patches`.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
exec scripts/patcher.sh extract-patches "$@"
