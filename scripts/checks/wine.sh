#!/usr/bin/env bash
# Builds the patcher for Windows, and runs its tests and the tutorial under Wine, on Debian or Ubuntu.
# With arguments it runs only `cargo test` with those, as in `wine.sh --test core case::`.
# It leaves target/windows/bin/patcher, which starts the Windows build from any shell.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib/common.sh"
# shellcheck source=scripts/lib/tools.sh
source scripts/lib/tools.sh
# shellcheck source=scripts/checks/wine/programs.sh
source scripts/checks/wine/programs.sh

readonly TARGET=x86_64-pc-windows-gnu MINGW=x86_64-w64-mingw32
programs=$tools/wine/bin
export CARGO_TARGET_DIR=$root/target/windows CARGO_PROFILE_DEV_DEBUG=false
# Linux puts a program's heap at a random address, and now and then where Wine needs to put something else.
readonly WINE='setarch --addr-no-randomize wine'
export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=$WINE
# A program takes far longer to start under Wine, so the property tests get few seeds. Wine maps a file
# only if it is aligned to pages, and otherwise reads all of it. It need not load its login protocols.
export SEEDS=${SEEDS:-3} WINEDLLOVERRIDES='kerberos=;msv1_0='
export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUSTFLAGS='-C strip=symbols -C link-arg=-Wl,--file-alignment=4096'
# Wine needs a UTF-8 locale for names that are not ASCII.
export WINEPREFIX=$tools/wine/prefix WINEDEBUG=-all WINEPATH="Z:${programs//\//\\}" LC_ALL=C.UTF-8

start_wine() {
    [[ -d $WINEPREFIX ]] || wineboot --init >/dev/null 2>&1
    # Some tests run the patcher with an empty PATH.
    cp "$programs/bcryptprimitives.dll" "$WINEPREFIX/drive_c/windows/system32"
    # Wine's services would otherwise start again and again, and hold the pipes of whichever program started them.
    wineserver --kill || true
    wineserver --wait
    wineserver --persistent
    trap 'wineserver --kill' EXIT
    wineboot >/dev/null 2>&1
}

write_launcher() {
    mkdir -p "$CARGO_TARGET_DIR/bin"
    printf '#!/usr/bin/env bash\nWINEPREFIX=%q WINEPATH=%q WINEDEBUG=-all LC_ALL=C.UTF-8 exec %s %q "$@"\n' \
        "$WINEPREFIX" "$WINEPATH" "$WINE" "$CARGO_TARGET_DIR/$TARGET/debug/patcher.exe" >"$CARGO_TARGET_DIR/bin/patcher"
    chmod +x "$CARGO_TARGET_DIR/bin/patcher"
}

# Runs the `sh` blocks of the tutorial in a Unix shell, and requires each line that the page shows.
follow_tutorial() {
    local folder=$CARGO_TARGET_DIR/tutorial printed
    rm -rf "$folder" && mkdir "$folder"
    blocks() { awk -v kinds="$1" '/^```/ { inside = $0 ~ "^```(" kinds ")$"; next } inside' "$root/docs/tutorial.md"; }
    printed=$(cd "$folder" && GIT_CEILING_DIRECTORIES=$CARGO_TARGET_DIR PATH=$CARGO_TARGET_DIR/bin:$PATH sh -ec "$(blocks sh)")
    if blocks 'text|diff' | grep --invert-match --fixed-strings --line-regexp --file <(echo "$printed"); then
        fail "under Wine, the tutorial does not print the lines above"
    fi
    echo "the tutorial does what it says"
}

install_packages wine wine64 gcc-mingw-w64-x86-64 libz-mingw-w64-dev make dpkg-dev
enable_cross_builds
build_missing_programs
start_wine
write_launcher
if (($#)); then
    cargo test --locked --target "$TARGET" "$@"
    exit
fi

mapfile -t skipped < <(sed -n 's/^[a-z].*/--skip=&/p' scripts/checks/wine/skipped.txt)
# The unit tests start no program, and some require what only their usual seeds give.
env -u SEEDS cargo test --locked --target "$TARGET" --lib
cargo test --locked --target "$TARGET" --test '*' --no-fail-fast -- --exact "${skipped[@]}"
follow_tutorial
cargo test --locked --target "$TARGET" --manifest-path baseline/Cargo.toml --package world-server --test console
