#!/usr/bin/env bash
# Shows that the baseline and the fork make the same mined world, and open each other's saves.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib/common.sh"

# hash_after SIDE WORLD [COMMAND]...
hash_after() {
    local server=$baseline arguments=(--world "$scratch/$2") command
    [[ $1 == baseline ]] || server=$fork
    for command in "${@:3}" /hash; do
        arguments+=(--run "$command")
    done
    "$server" "${arguments[@]}" 2>"$scratch/errors" | grep '^hash ' ||
        fail "the $1 failed: $(<"$scratch/errors")"
}

# same WHAT HASH HASH
same() {
    [[ $2 == "$3" ]] || fail "$1: $2, but $3"
    echo "$1: $2"
}

patcher bootstrap
baseline=$(build_server baseline test)
fork=$(build_server fork test)
make_scratch

# Each side makes a world of its own name, and then carries on with the other's.
first=("/pregen 3" "/mine 0 20 0 12" "/save async" "/place -9 24 -5 6" "/mine -40 6 -33 9")
second=("/pregen 5" "/dev gencaves 0 discard" "/mine -14 22 -9 7" /unload "/place 90 80 0 8")
by_baseline=$(hash_after baseline baseline "${first[@]}")
by_fork=$(hash_after fork fork "${first[@]}")
same "both make one world" "$by_baseline" "$by_fork"
same "the fork opens the baseline's" "$by_baseline" "$(hash_after fork baseline)"
same "the baseline opens the fork's" "$by_fork" "$(hash_after baseline fork)"

by_fork=$(hash_after fork baseline "${second[@]}")
by_baseline=$(hash_after baseline fork "${second[@]}")
same "both extend the other's alike" "$by_baseline" "$by_fork"
same "the baseline gets its world back" "$by_fork" "$(hash_after baseline baseline)"
same "the fork gets its world back" "$by_baseline" "$(hash_after fork fork)"

# A mined world in format 2, as the release saved it. Never update it.
released=$root/scripts/checks/released-world
for side in baseline fork; do
    mkdir "$scratch/released-$side"
    gzip --decompress --stdout "$released/world.redb.gz" >"$scratch/released-$side/world.redb"
    same "the $side opens a released world" "$(<"$released/hash")" "$(hash_after "$side" "released-$side")"
done
