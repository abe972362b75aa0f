#!/bin/sh
# usage: build-release.sh COMMIT JDK
# Prints the folder in which that commit is installed, building it if the cache lacks it.
# Prints nothing if this source tree does not have the commit.
set -eu

source=$(cd "$(dirname "$0")/../.." && pwd)
git_here() {
    # The checkout may be another user's.
    git -c safe.directory="$source" -C "$source" "$@"
}
git_here cat-file -e "$1^{commit}" 2>/dev/null || exit 0

# Its Node.js agent serves only the release whose headers it was built with.
node_abi=$(node -p process.versions.modules 2>/dev/null || echo none)
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/vmctop/release-$1-node-$node_abi
mkdir -p "$(dirname "$prefix")"
exec 9>"$prefix.lock"
flock 9

if [ ! -d "$prefix" ]; then
    echo "Building commit $1 into $prefix" >&2
    work=$(mktemp -d "$prefix.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    trap 'exit 1' HUP INT TERM
    git_here archive "$1" | tar -xf - -C "$work"
    # Free of what the make that runs the tests was told.
    env -u MAKEFLAGS make -s -C "$work" -j"$(nproc)" install BUILD=build CFLAGS=-O2 WERROR= JDK="$2" \
        PREFIX="$work/installed" >&2
    mv "$work/installed" "$prefix"
fi
echo "$prefix"
