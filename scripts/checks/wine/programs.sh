# shellcheck shell=bash
# Sourced by wine.sh. Builds the Windows programs that the tests start, as Debian has no package of them.
# shellcheck disable=SC2154 # wine.sh sets $root, $tools, $programs, $TARGET and $MINGW.

# unpack_debian_source PACKAGE FOLDER
# Uses package lists of its own, so that apt's settings need no `deb-src` lines.
unpack_debian_source() {
    local state=$tools/wine/apt
    local apt=(apt-get -qq -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o Dir::State::Lists="$state/lists" -o Dir::Cache="$state" -o APT::Sandbox::User="$(id --user --name)")
    mkdir -p "$state/lists/partial" "$2"
    # shellcheck disable=SC2016 # apt fills these in.
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Identifier: Packages' 'Component: main' |
        grep -E '/(debian|ubuntu)/ ' | sort -u >"$state/sources.list"
    "${apt[@]}" update
    (cd "$2" && "${apt[@]}" source --download-only "$1" >/dev/null && tar --extract --strip-components 1 --file "$1"_*.orig.tar.?z)
}

# Git, with curl for its remote repositories. The tests' servers speak plain HTTP.
build_git() {
    local sources=$tools/wine/sources header
    rm -rf "$sources"
    unpack_debian_source curl "$sources/curl"
    unpack_debian_source git "$sources/git"
    (
        cd "$sources/curl" || exit
        ./configure --quiet --host "$MINGW" --disable-shared --without-ssl --without-libpsl --disable-ldap \
            --disable-threaded-resolver CFLAGS=-O0
        make --silent --jobs "$(nproc)" --directory lib
    ) >/dev/null
    # Git spells these headers as only a disk that ignores case finds them.
    for header in NTSecAPI.h Psapi.h tlHelp32.h; do
        echo "#include <${header,,}>" >"$sources/git/$header"
    done
    make --silent --jobs "$(nproc)" --directory "$sources/git" uname_S=MINGW uname_R=3 MSYSTEM=MINGW64 \
        CC="$MINGW-gcc" AR="$MINGW-ar" RC="$MINGW-windres -O coff" CFLAGS='-O0 -w' LDFLAGS=-static \
        CURL_CFLAGS='-DCURL_STATICLIB -I../curl/include' CURL_LDFLAGS='../curl/lib/.libs/libcurl.a -lbcrypt' CURL_CONFIG=true \
        USE_LIBPCRE= USE_NED_ALLOCATOR= NEEDS_LIBICONV= NO_ICONV=1 NO_EXPAT=1 NO_OPENSSL=1 NO_GETTEXT=1 \
        git.exe git-http-backend.exe git-remote-http.exe
    cp "$sources"/git/git-*.exe "$programs"
    cp "$sources/git/git.exe" "$programs/git-upload-pack.exe"
    cp "$sources/git/git.exe" "$programs/git-receive-pack.exe"
    cp "$sources/git/git.exe" "$programs"
    rm -rf "$sources"
}

# Git runs hooks, filters and merge drivers through `sh`. The one in Git for Windows hangs under Wine
# as soon as it forks, so brush stands in for it.
build_shell() {
    cargo install --quiet --locked --debug --no-track --force brush-shell@0.4.0 --no-default-features --features minimal \
        --target "$TARGET" --root "$tools/wine/brush"
    cp "$tools/wine/brush/bin/brush.exe" "$programs/sh.exe"
}

build_missing_programs() {
    mkdir -p "$programs"
    [[ -e $programs/bcryptprimitives.dll ]] ||
        "$MINGW-gcc" -shared -Wall -Werror -o "$programs/bcryptprimitives.dll" "$root/scripts/checks/wine/process-prng.c"
    [[ -e $programs/git.exe ]] || build_git
    [[ -e $programs/sh.exe ]] || build_shell
}
