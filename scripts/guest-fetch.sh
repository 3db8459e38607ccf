#!/bin/sh
# Usage: guest-fetch.sh CACHE amd64|arm64 KERNEL...
# Unpacks Debian's packages for one architecture under CACHE/ARCHITECTURE, unless they are there:
# `sysroot` to build against and to run on, and `vmlinuz-KERNEL` for each of 6.1, 6.12 and 6.12-16k.
# apt works on lists of its own, so this needs no root and changes nothing on the machine.
set -eu

BUILDING="libc6-dev linux-libc-dev libgcc-12-dev libdw-dev libelf-dev libiberty-dev libzstd-dev
    zlib1g-dev libxxhash-dev libtraceevent-dev liblzma-dev libbz2-dev libcmocka-dev libcmocka0
    libncurses-dev"
RUNNING="busybox-static libc6 libgcc-s1 libdw1 libelf1 libzstd1 zlib1g libxxhash0 libtraceevent1
    liblzma5 libbz2-1.0 libncursesw6 libtinfo6"
# Real programs to profile, as Debian's gcc built them.
WORKLOADS="xz-utils sqlite3 libsqlite3-0 libreadline8"

architecture=$2
mkdir -p "$1/$architecture"
cache=$(cd "$1/$architecture" && pwd)
shift 2
work=$(mktemp -d "$cache/fetch.XXXXXX")
trap 'rm -rf "$work"' EXIT

private_apt() {
    tool=$1
    shift
    "$tool" -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" \
        -o "Dir::State::Lists=$work/lists" -o Dir::State::status=/dev/null \
        -o "Dir::Cache=$work" -o Dir::Cache::pkgcache=packages.bin -o Acquire::Retries=3 \
        -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)" "$@"
}

# Old lists name files that the archive has since dropped, so none outlive a run.
read_lists() {
    [ ! -d "$work/lists" ] || return 0
    mkdir -p "$work/lists/partial"
    # One unreachable repository should not keep us from the others.
    private_apt apt-get update || true
}

download() {
    rm -f "$work"/*.deb
    (cd "$work" && private_apt apt-get download "$@")
}

fetch_sysroot() {
    wanted="$BUILDING $RUNNING $WORKLOADS"
    [ "$(cat "$cache/sysroot/packages" 2>/dev/null)" != "$wanted" ] || return 0
    echo "Fetching the $architecture sysroot" >&2
    read_lists
    # shellcheck disable=SC2086 # the list is meant to split
    download $wanted
    for package in "$work"/*.deb; do
        dpkg-deb --extract "$package" "$work/sysroot"
    done
    # An absolute link would lead out of the sysroot, to this machine's own file.
    find "$work/sysroot" -type l -lname '/*' | while read -r link; do
        ln -sfnr "$work/sysroot$(readlink "$link")" "$link"
    done
    echo "$wanted" >"$work/sysroot/packages"
    rm -rf "$cache/sysroot"
    mv "$work/sysroot" "$cache/sysroot"
}

# The package that depends on the newest build of a kernel. The cloud ones are the smallest.
kernel_package() {
    case $1 in
    6.1) echo "linux-image-cloud-$architecture" ;;
    6.12) echo "linux-image-6.12-cloud-$architecture" ;;
    6.12-16k) echo "linux-image-6.12-$architecture-16k" ;;
    *)
        echo "guest-fetch.sh: there is no kernel '$1'" >&2
        return 2
        ;;
    esac
}

fetch_kernel() {
    [ ! -f "$cache/vmlinuz-$1" ] || return 0
    family=$(kernel_package "$1")
    echo "Fetching Linux $1 for $architecture" >&2
    read_lists
    package=$(private_apt apt-cache depends "$family" | sed -n 's/^ *Depends: \(linux-image-\)/\1/p')
    if [ -z "$package" ]; then
        echo "apt does not offer $family. The guests need the sources of Debian 12." >&2
        exit 1
    fi
    download "$package"
    # tar stops at the image, which comes before the modules, and dpkg-deb complains of that.
    dpkg-deb --fsys-tarfile "$work"/*.deb 2>/dev/null |
        tar --extract --to-stdout --occurrence "./boot/vmlinuz-${package#linux-image-}" \
            >"$work/vmlinuz"
    mv "$work/vmlinuz" "$cache/vmlinuz-$1"
}

fetch_sysroot
for kernel in "$@"; do
    fetch_kernel "$kernel"
done
