#!/usr/bin/env bash
# Replays each of Waterfall's updates of BungeeCord with `patcher rebase` and with git, and counts
# the files that each leaves in conflict. It needs jq, and runs nothing of the two projects.
# Usage: scripts/bench/rebase.sh WATERFALL_CLONE BUNGEECORD_CLONE
set -euo pipefail
[ $# -eq 2 ] || { echo "usage: $0 WATERFALL_CLONE BUNGEECORD_CLONE" >&2; exit 2; }
fork=$(git -C "$1" rev-parse --absolute-git-dir) upstream=$(git -C "$2" rev-parse --absolute-git-dir)
cd "$(dirname "$0")/.."
if [ -z "${PATCHER:-}" ]; then
    cargo build --quiet --release --package patcher
    PATCHER=$(cd "${CARGO_TARGET_DIR:-target}/release" && pwd)/patcher
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
export GIT_COMMITTER_NAME=bench GIT_COMMITTER_EMAIL=bench@example.invalid

git init --quiet "$scratch/both"
cd "$scratch/both"
git config maintenance.auto false
printf '%s/objects\n' "$fork" "$upstream" >.git/objects/info/alternates
# So that every file is read and written as it is stored.
echo '* -text' >.git/info/attributes

unpack() {
    mkdir -p "$2"
    git archive "$1" | tar -x -C "$2"
}

# Leaves HEAD at the patches of the fork's commit $1, applied to the upstream that it pins.
apply_patches() {
    rm -rf .git/rebase-apply ../update
    unpack "$1:BungeeCord-Patches" ../update/mail
    git checkout --quiet --force "$(git rev-parse "$1:BungeeCord")" &&
        git clean -qfdx &&
        git am --quiet --3way --ignore-whitespace ../update/mail/*.patch
}

patcher_conflicts() {
    local patcher=("$PATCHER" -C ../update/fork)
    unpack "$1" ../update/fork/baseline
    unpack "$2" ../update/next
    printf 'format = 1\n[[baseline]]\npath = "baseline"\n' >../update/fork/patcher.toml
    { "${patcher[@]}" bootstrap && "${patcher[@]}" import git "$PWD" "$1..HEAD"; } >../log 2>&1 ||
        { cat ../log >&2; exit 1; }
    { "${patcher[@]}" rebase --json --onto ../next || [ $? -eq 1 ]; } | jq -r '.conflicts[]'
}

# Patch by patch, as `git rebase` does. A stop is settled the fork's way, so that it causes no later one.
git_conflicts() {
    local tree=$2 patch
    for patch in $(git rev-list --reverse "$1..HEAD"); do
        local merge=(git merge-tree --name-only --no-messages "--merge-base=$patch^")
        if ! "${merge[@]}" "$tree" "$patch" >../merged; then
            tail -n +2 ../merged
            "${merge[@]}" -Xtheirs "$tree" "$patch" >../merged || [ $? -eq 1 ]
        fi
        read -r tree <../merged
    done | sort -u
}

git -C "$fork" log --first-parent --diff-filter=M -s --format='%as %H' -- BungeeCord >../updates
while read -r date commit <&3; do
    old=$(git rev-parse "$commit^:BungeeCord") new=$(git rev-parse "$commit:BungeeCord")
    # Without the patches after it, nobody could check the merge.
    if ! { apply_patches "$commit" && apply_patches "$commit^"; } >../log 2>&1; then
        echo "$date $commit is left out: git cannot apply its patches, or a pinned commit is gone" >&2
        continue
    fi
    patcher_conflicts "$old" "$new" | sed "s/^/patcher $date /"
    git_conflicts "$old" "$new" | sed "s/^/git $date /"
    echo "updates $date"
done 3<../updates >../conflicts

awk '{ all[$1]++; code[$1] += !/pom\.xml$/; recent[$1] += $2 >= "2019" }
    END { for (row in all) print row ": " all[row] " in all, " code[row] " outside pom.xml, " recent[row] " since 2019" }' \
    ../conflicts | sort
