#!/usr/bin/env bash
# Shows that the fork's installer turns the baseline's server into the fork's, and back, with nothing on the path.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib/common.sh"

# as_player PROGRAM [ARGUMENT]...
as_player() {
    env -i PATH= "$@" 2>"$scratch/errors" || fail "$1 failed: $(<"$scratch/errors")"
}

version() {
    as_player "$scratch/player/world-server" --world "$scratch/world" --run /version
}

patcher bootstrap
baseline=$(build_server baseline test)
fork=$(build_server fork test)
make_scratch
for folder in game player; do
    mkdir "$scratch/$folder"
    cp "$baseline" "$scratch/$folder"
done
WORLD_SERVER=$scratch/game patcher ship "$scratch/setup" --installer --built "$(dirname "$fork")"

[[ $(version) != *Stratum* ]] || fail "the baseline already calls itself Stratum"
as_player "$scratch/setup" "$scratch/player"
said=$(version)
for layer in patches/*/; do
    grep -qE "^Stratum layers: (.*, )?$(basename "$layer")(,|$)" <<<"$said" || fail "$layer is not in: $said"
done
as_player "$scratch/setup" --remove "$scratch/player"
diff --recursive "$scratch/game" "$scratch/player" || fail "the removal did not give the baseline's server back"
echo "The installer makes the fork's server. $(grep '^Stratum' <<<"$said")"
