#!/bin/sh
# usage: emulate.sh FOLDER SYSROOT ARM64_BUILD NATIVE_BUILD NATIVE_JDK
# Makes FOLDER look like a build, and FOLDER/jdk like a JDK, whose programs run under qemu-user.
# Scripts start the emulator, because only root could register it with the kernel.
set -eu

folder=$1 sysroot=$2 arm64_build=$3 native_build=$4 native_jdk=$5

wrap() {
    printf '#!/bin/sh\nexec qemu-aarch64 -L "%s" "%s" "$@"\n' "$sysroot" "$2" >"$1"
    chmod +x "$1"
}

rm -rf "$folder"
mkdir -p "$folder/bin" "$folder/jdk/bin"
wrap "$folder/bin/vmctop" "$arm64_build/bin/vmctop"
wrap "$folder/jdk/bin/java" "$sysroot/usr/lib/jvm/java-17-openjdk-arm64/bin/java"
ln -s "$arm64_build/lib" "$native_build/workloads" "$folder"
ln -s "$native_jdk/bin/jcmd" "$folder/jdk/bin"
