# shellcheck shell=bash
# Sourced, after common.sh, by the checks that install what they need on Debian or Ubuntu.
# shellcheck disable=SC2154 # common.sh sets $root.
tools=$root/target/tools

has() {
    command -v "$1" >/dev/null
}

# Installs those of the Debian packages that are missing.
install_packages() {
    local package missing=() sudo=()
    for package in "$@"; do
        has "$package" || [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}" >/dev/null
}

# Lets Cargo build for any `--target`, by compiling the standard library from its source. That needs
# no toolchain for each system, but is an unstable feature, which RUSTC_BOOTSTRAP turns on.
enable_cross_builds() {
    local library=lib/rustlib/src/rust/library version
    version=$(rustc --version | cut -d ' ' -f 2)
    if [[ -d $(rustc --print sysroot)/$library ]]; then
        :
    elif has micromamba; then
        local prefix=$tools/rust-src-$version
        [[ -d $prefix/$library ]] ||
            micromamba create --yes --quiet --no-deps --prefix "$prefix" --channel conda-forge "rust-src=$version"
        # Cargo has no other way to be told of a source outside the toolchain.
        export __CARGO_TESTS_ONLY_SRC_ROOT=$prefix/$library
    else
        rustup component add rust-src
    fi
    export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_unwind,test
}
