#!/bin/sh
# Prints the root of an arm64 system with Debian's JDK and the monitor's libraries, and unpacks it
# into the cache if it is not there. Needs no root, and adds no architecture to this system's dpkg.
set -eu

root=${XDG_CACHE_HOME:-$HOME/.cache}/vmctop/arm64
packages=$(sed -n 's/^sysroot  *//p' "$(dirname "$0")/../../config/debian-packages.txt")

if [ "$(cat "$root/packages" 2>/dev/null)" != "$packages" ]; then
    echo "Unpacking Debian's arm64 packages into $root" >&2
    mkdir -p "${root%/*}"
    work=$(mktemp -d "$root.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    trap 'exit 1' HUP INT TERM
    mkdir -p "$work/lists/partial" "$work/archives/partial" "$work/root"
    : >"$work/status"
    set -- -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "APT::Sandbox::User=$(id -un)" \
        -o "Dir::State::Lists=$work/lists" -o "Dir::State::status=$work/status" -o "Dir::Cache=$work" \
        -o Debug::NoLocking=true
    # One unreachable third-party source must not stop what the others can give.
    apt-get "$@" update >&2 || true
    # shellcheck disable=SC2086 # a list of names
    apt-get "$@" install --download-only --no-install-recommends $packages >&2
    for package in "$work"/archives/*.deb; do
        dpkg -x "$package" "$work/root"
    done
    # An absolute link would lead to this system's own file.
    find "$work/root" -lname '/*' | while read -r link; do
        ln -sfnr "$work/root$(readlink "$link")" "$link"
    done
    echo "$packages" >"$work/root/packages"
    rm -rf "$root"
    mv "$work/root" "$root"
fi
echo "$root"
