#!/bin/sh
# Usage: packages.sh [--check] GROUP...
# Installs the missing packages of each group on Debian and Ubuntu, and names them elsewhere.
# With --check it installs nothing, and fails only if there is no CMake to say more.
set -eu

# For a toolchain that people often install by other means.
unless_present() {
    command -v "$1" >/dev/null || echo "$2"
}

packages_of() {
    case $1 in
    build)
        echo gcc libc6-dev make cmake pkg-config libdw-dev libelf-dev libiberty-dev libzstd-dev \
            zlib1g-dev liblzma-dev libxxhash-dev libtraceevent-dev libncurses-dev libcurl4-openssl-dev \
            libisal-dev
        ;;
    demo) echo libc6-dbg ;;
    test)
        echo libc6-dbg libcmocka-dev python3 util-linux groff-base
        # Programs to profile, and the ways of building them.
        echo sqlite3 redis-tools g++ binutils lld mold clang llvm dwz xz-utils zstd libdebuginfod1
        # The examples and the installed copy.
        echo libbpf-dev libbz2-dev git dpkg-dev file
        [ "$(uname -m)" != x86_64 ] || echo gcc-multilib musl-tools
        unless_present rustc rustc
        # Other tools' readers and writers, a terminal, a browser, and the check of the ABI.
        echo linux-perf protobuf-compiler openssl tmux chromium fonts-dejavu-core abigail-tools \
            systemd
        unless_present go golang-go
        unless_present npm npm
        ;;
    fuzz) echo clang libclang-rt-dev ;;
    bench) echo linux-perf g++ sqlite3 python3 ;;
    package) echo dpkg-dev file ;;
    runtimes)
        unless_present node nodejs
        unless_present javac default-jdk-headless
        ;;
    guest) echo make cmake pkg-config clang lld python3 cpio qemu-system-x86 qemu-system-arm ;;
    lint)
        echo clang clang-format clang-tidy shellcheck flake8
        unless_present gofmt golang-go
        unless_present rustfmt rustfmt
        ;;
    *)
        echo "packages.sh: there is no group '$1'" >&2
        exit 2
        ;;
    esac
}

check=false
if [ "${1:-}" = --check ]; then
    check=true
    shift
fi
wanted=
for group in "$@"; do
    wanted="$wanted $(packages_of "$group")"
done

if $check; then
    command -v cmake >/dev/null && exit 0
    echo "CMake is missing. 'make deps' installs what building needs:$wanted" >&2
    exit 1
fi

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed for you." >&2
    echo "If the next step fails, install your system's equivalents of:$wanted" >&2
    exit 0
fi

missing=
for package in $wanted; do
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
        grep -qx installed || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root=
if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
        echo "There is no sudo here. As root, run: apt-get install$missing" >&2
        exit 1
    fi
    as_root=sudo
fi
echo "Installing:$missing" >&2
# One unreachable repository should not keep us from the others.
$as_root apt-get update -qq || true
# shellcheck disable=SC2086 # the list is meant to split
$as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends --no-remove $missing >/dev/null
