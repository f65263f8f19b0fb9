#!/usr/bin/env bash
# Times the daily commands beside git on a real game release: Vintage Story's public C# code, with
# 1.21.6 as the baseline and 1.22.0 as the edited tree. It runs nothing of the game. RUNS sets the rounds.
# Usage: scripts/bench/release.sh VSAPI_CLONE VSESSENTIALSMOD_CLONE VSSURVIVALMOD_CLONE
set -euo pipefail
[ $# -eq 3 ] || { echo "usage: $0 VSAPI_CLONE VSESSENTIALSMOD_CLONE VSSURVIVALMOD_CLONE" >&2; exit 2; }
objects=$(for clone in "$@"; do echo "$(git -C "$clone" rev-parse --absolute-git-dir)/objects"; done)
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib/common.sh"
if [ -z "${PATCHER:-}" ]; then
    cargo build --quiet --release --package patcher
    PATCHER=$(cd "${CARGO_TARGET_DIR:-target}/release" && pwd)/patcher
fi
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 LC_ALL=C
make_scratch
cd "$scratch"

git init --quiet --bare game.git
echo "$objects" >game.git/objects/info/alternates
# So that every file comes out as it is stored.
echo '* -text' >game.git/info/attributes
mkdir -p ours/baseline edited peer
while read -r project old new; do
    git -C game.git archive --prefix "$project/" "$old" '*.cs' | tar -x -C ours/baseline
    git -C game.git archive --prefix "$project/" "$new" '*.cs' | tar -x -C edited
done <<END
vsapi f0d94e1b d05eece4
vsessentialsmod 51253ad bf45771
vssurvivalmod 84c80e8 94cdc80
END
printf 'format = 1\n[[baseline]]\npath = "baseline"\n' >ours/patcher.toml

# Git gets the same text with LF and no BOM, which it needs.
cp -r ours/baseline peer/a
cp -r edited peer/b
find peer -type f -exec sed -i -e '1s/^\xef\xbb\xbf//' -e 's/\r*$//' {} +
cp -r peer/b peer/repository
git -C peer/repository init --quiet
git -C peer/repository add --all
git -C peer/repository -c gc.auto=0 -c user.name=bench -c user.email=bench@example.invalid commit --quiet --message tree
(cd peer && { git diff --no-index --no-prefix --no-renames a b || true; } >all.patch)

# Runs the command $3 in the folder $1 after the command $2, and prints the microseconds that $3 took.
timed() (
    cd "$1"
    sh -c "$2" >/dev/null 2>&1
    began=${EPOCHREALTIME/./}
    sh -c "$3" >/dev/null 2>&1 || fail "\`$3\` failed"
    echo $((${EPOCHREALTIME/./} - began))
)

median() {
    sort -g | awk '{ values[NR] = $1 } END { print values[int((NR + 1) / 2)] }'
}

# Takes a name, our preparation and command, and git's. Each round runs both, so that drift favours neither.
race() {
    local round
    for ((round = 0; round < ${RUNS:-21}; round++)); do
        timed peer "$4" "$5"
        timed ours "$2" "$3"
    done | paste - - >rounds
    printf '| %s | %.0f | %.0f | %.2f |\n' "$1" "$(awk '{ print $2 / 1000 }' rounds | median)" \
        "$(awk '{ print $1 / 1000 }' rounds | median)" "$(awk '{ print $1 / $2 }' rounds | median)"
}

patcher=\"$PATCHER\"
edit="echo '// more' >>"
file=vsapi/Client/API/IAmbientManager.cs
echo "| job | ms | git's ms | times as fast |"
echo '|---|--:|--:|--:|'
race 'extract everything' "rm -rf patches fork; $patcher bootstrap; rm -rf fork; cp -r ../edited fork" \
    "$patcher extract-patches" true 'git diff --no-index a b >timed.patch || true'
race bootstrap 'rm -rf fork .patcher' "$patcher bootstrap" \
    'rm -rf copy' 'cp -a a copy && cd copy && git apply ../all.patch'
race 'extract one edit' "$edit fork/$file" "$patcher extract-patches" \
    "$edit repository/$file" 'cd repository && git status --porcelain && git diff'
