#!/bin/bash
# Starts real Java programs under the agent and shows them. Usage: demo.sh BUILD JDK CLASSPATH
set -eu

build=$1 jdk=$2 libraries=$3:$1/share/java/vmc-pool.jar
vmctop=$build/bin/vmctop
export VMC_SEGMENT=demo-$$ VMC_SOURCES=agent
scratch=$(mktemp -d)

finish() {
    trap '' INT TERM HUP
    # Only jobs that still run: the pid of one that ended may be someone else's by now.
    for pid in $(jobs -pr); do kill "$pid" 2>/dev/null || true; done
    wait
    "$vmctop" pool remove prices >/dev/null 2>&1 || true
    "$vmctop" clean >/dev/null
    rm -rf "$scratch"
}
trap finish EXIT
trap 'exit 130' INT TERM HUP

start() {
    local name=$1
    shift
    "$vmctop" run --name "$name" -- "$@" </dev/null >"$scratch/$name.log" 2>&1 &
}

java=("$jdk/bin/java" -XX:+ExitOnOutOfMemoryError -cp "$build/demo:$libraries")
"$vmctop" pool create prices --size 2M --watermark 70% >/dev/null
small=(-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xmx64m)
start pricing "${java[@]}" "${small[@]}" Prices publish
start till-eu "${java[@]}" "${small[@]}" Prices read eu
start till-us "${java[@]}" "${small[@]}" Prices read us
start healthy "${java[@]}" -XX:+UseG1GC -Xms128m -Xmx256m Shop "$scratch/healthy" 0
start starved "${java[@]}" -XX:+UseSerialGC -Xmx48m Orders 30000
# It marks early and often, so that the leak shows in seconds, not when the heap is half full.
start leaking "${java[@]}" -XX:+UseG1GC -Xmx128m -Xmn4m -XX:-G1UseAdaptiveIHOP \
    -XX:InitiatingHeapOccupancyPercent=10 -XX:G1HeapWastePercent=1 Shop "$scratch/leaking" 3000
start javac "$jdk/bin/javac" -J-XX:+UseParallelGC -J-Xmx64m -cp "$libraries" -d "$scratch/classes" \
    "$(dirname "$0")"/*.java

if [ -t 0 ] && [ -t 1 ]; then
    "$vmctop"
    exit
fi

echo "No terminal: waiting until the leak shows, then printing the tables." >&2
for _ in $(seq 45); do
    sleep 1
    "$vmctop" show vms --vm leaking --format csv --fields why | grep -q leak && break
done
"$vmctop" show vms
echo
"$vmctop" show cycles --sort -time | sed -n 1,16p
for table in pools shared closures; do
    echo
    "$vmctop" show $table | sed -n 1,6p
done
if [ "$(jobs -pr | wc -l)" -lt 6 ]; then
    echo "A server of the demo has ended:" >&2
    tail -n 20 "$scratch"/*.log >&2
    exit 1
fi
