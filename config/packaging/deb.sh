#!/bin/sh
# usage: deb.sh STAGE OUTPUT VERSION MAINTAINER
# Splits the tree that is installed in STAGE/all into Debian packages, and writes them to OUTPUT.
set -eu
umask 022

if ! command -v dpkg-shlibdeps >/dev/null; then
    echo "dpkg-shlibdeps is missing; install dpkg-dev" >&2
    exit 1
fi
source=$PWD
mkdir -p "$2"
output=$(cd "$2" && pwd)
version=$3
maintainer=$4
cd "$1"

# dpkg-shlibdeps expects the layout of a source package.
mkdir debian
echo "Source: vmctop" >debian/control

# usage: move_to_package PACKAGE PATH...
move_to_package() {
    tree=debian/$1
    documents=$tree/usr/share/doc/$1
    shift
    for path; do
        mkdir -p "$tree/$(dirname "${path#all/}")"
        mv "$path" "$tree/${path#all/}"
    done
    mkdir -p "$tree/DEBIAN" "$documents"
    cp "$source/LICENSE" "$documents/copyright"
}

binaries_in() {
    find "$1" -type f \( -path '*/bin/*' -o -name '*.so' -o -name '*.so.*' -o -name '*.node' \)
}

# usage: build_package PACKAGE SECTION DEPENDS DESCRIPTION
build_package() {
    tree=debian/$1
    binaries=$(binaries_in "$tree")
    libraries=
    if [ -n "$binaries" ]; then
        echo "$binaries" | xargs strip --strip-unneeded
        # An agent's undefined symbols come from its runtime, so warnings about them are off.
        libraries=$(echo "$binaries" | xargs dpkg-shlibdeps -O --warnings=0 -x"$1")
        # Debian asks for the glibc that moved the pthread and dl functions into libc.so.6. The agents
        # also link those functions' old libraries, so they need only their newest symbol version.
        glibc=$(echo "$binaries" | xargs readelf -V | sed -n 's/.*Name: GLIBC_\([0-9.]*\) .*/\1/p' | sort -V | tail -n 1)
        [ "$1" != vmctop-agents ] || libraries=$(echo "$libraries" | sed "s/libc6 (>= [^)]*)/libc6 (>= $glibc)/")
    fi
    chmod -R u+w,a+rX,go-w,g-s "$tree"
    cat >"$tree/DEBIAN/control" <<END
Package: $1
Source: vmctop
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: $maintainer
Installed-Size: $(du -sk --apparent-size "$tree/usr" | cut -f1)
Depends: $(echo "$3, ${libraries#shlibs:Depends=}" | sed 's/^, //; s/, $//')
Section: $2
Priority: optional
Description: $4
END
    (cd "$tree" && find usr -type f -exec md5sum {} + | sort -k2 >DEBIAN/md5sums)
    # Some systems default to zstd, which an older container's dpkg cannot read.
    dpkg-deb -Zxz --root-owner-group --build "$tree" "$output"
}

gzip -9n all/usr/share/man/*/*
move_to_package vmctop-dev all/usr/include all/usr/lib/pkgconfig all/usr/lib/*.a all/usr/share/man/man3
for library in all/usr/lib/*.so.1; do
    move_to_package vmctop-dev "${library%.1}"
done
move_to_package vmctop-agents all/usr/lib all/usr/share/java
move_to_package vmctop all/usr/*
mkdir debian/vmctop/usr/share/doc/vmctop/docs
cp "$source/README.md" "$source/CHANGELOG.md" debian/vmctop/usr/share/doc/vmctop
cp "$source"/docs/*.md "$source"/docs/*.png "$source"/docs/*.svg debian/vmctop/usr/share/doc/vmctop/docs

control=debian/vmctop-agents/DEBIAN
for library in debian/vmctop-agents/usr/lib/*.so.1; do
    echo "$(basename "$library" .so.1) 1 vmctop-agents (>= $version)"
done >$control/shlibs
echo "activate-noawait ldconfig" >$control/triggers

build_package vmctop-agents libs "" "agents that publish a VM's garbage collections for vmctop
 The agents, the profiler and the shared pool: all that runs inside a watched
 process. A container needs this package alone."
# dpkg-shlibdeps finds the linked libraries, but not libmicrohttpd, which `vmctop serve` loads.
build_package vmctop admin "vmctop-agents (= $version), libmicrohttpd12" "garbage-collection monitor for hosts that run many VMs
 A console that shows which VM is in trouble and why, with alarms, recording, heap
 analysis, profiles and a Prometheus endpoint. It starts no service."
build_package vmctop-dev libdevel "vmctop-agents (= $version), libc6-dev | libc-dev" "headers for libvmcstats and libvmcpool
 For publishing another runtime's garbage collections to vmctop, and for using
 the shared pool from C and C++."
