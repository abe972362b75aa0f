#!/bin/sh
# Prints the home of each JDK release named, installing those that the cache lacks from conda-forge.
set -eu

cache=${XDG_CACHE_HOME:-$HOME/.cache}/vmctop

print_home() {
    for home in "$1/lib/jvm" "$1"; do
        if [ -x "$home/bin/java" ]; then
            echo "$home"
            return 0
        fi
    done
    return 1
}

# Tests that run side by side may ask for the same release.
mkdir -p "$cache"
exec 9>"$cache/jdks.lock"
flock 9

for release; do
    prefix=$cache/jdk-$release
    print_home "$prefix" && continue
    if ! command -v micromamba >/dev/null; then
        echo "JDK $release is not in $cache, and micromamba is not installed to fetch it." >&2
        echo "Install micromamba, or name your own JDKs: make test-matrix JDKS='HOME...'" >&2
        exit 1
    fi
    echo "Installing JDK $release into $prefix" >&2
    # A half-made prefix would be taken for a JDK the next time.
    trap 'rm -rf "$prefix"' EXIT
    trap 'exit 1' HUP INT TERM
    micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "openjdk=$release" >&2
    print_home "$prefix"
    trap - EXIT
done
