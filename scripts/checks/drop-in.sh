#!/usr/bin/env bash
# Shows that a server with `luau`, alone in a folder with packed mods and with no toolchain on its
# path, generates them alike on 1 and 8 threads, and outlives a script that loops.
# Also shows that `--check` passes the template of `mod new --script`, and not a slip in it.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib/common.sh"

make_scratch
patcher bootstrap --build --with luau --without ores --without ruins
cp "${CARGO_TARGET_DIR:-fork/target}/release/world-server" "$scratch"
patcher bootstrap --build
mkdir "$scratch/mods"
for mod in ores ruins; do
    patcher mod pack "$mod" --output "$scratch/mods"
done
mkdir -p "$scratch/new/lamps"
cp -R mods/.script-scaffold/scripts "$scratch/new/lamps"
sed 's/{{mod.name}}/lamps/; s/{{mod.version}}/0.1.0/' mods/.script-scaffold/mod.toml.in >"$scratch/new/lamps/mod.toml"
cd "$scratch"

./world-server --mods new --check || fail "the template of a script does not work"
sed 's/"log"/"granit"/' "$root/mods/.script-scaffold/scripts/main.luau" >new/lamps/scripts/main.luau
./world-server --mods new --check 2>errors && fail "the check passed an unknown block"
grep -q 'main.luau:.*there is no block "granit"' errors || fail "the block was not named: $(<errors)"

serve() {
    env -i ./world-server --mods mods "$@" 2>errors
}

one=$(serve --world one --threads 1 --run "/pregen 7" --run /mods --run /ruins --run /hash)
eight=$(serve --world eight --threads 8 --run "/pregen 7" --run /mods --run /ruins --run /hash)
[[ $one == "$eight" && $one == *"mod ores"*"mod ruins"* ]] || fail "1 and 8 threads say:"$'\n'"$one"$'\n'"$eight"

mkdir -p mods/loop/scripts
printf 'name = "loop"\nversion = "1.0.0"\n' >mods/loop/mod.toml
echo 'mod.command("loop", "never ends", function() while true do end end)' >mods/loop/scripts/main.luau
after=$(serve --world one --run /loop --run /hash) && fail "the loop counted as a success"
grep -q 'mod .loop.: scripts/main.luau:1: ' errors || fail "the loop was not named: $(<errors)"
[[ ${after##*hash } == "${one##*hash }" ]] || fail "the world changed: $after"
echo "The packed mods drop in: hash ${one##*hash }"
