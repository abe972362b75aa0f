#!/bin/bash
# Starts real Java programs under the agent and shows them. Usage: demo.sh BUILD JDK CLASSPATH
set -eu

build=$1 jdk=$2 libraries=$3:$1/share/java/vmc-pool.jar
vmctop=$build/bin/vmctop
export VMC_SEGMENT=${DEMO_SEGMENT:-demo-$$} VMC_SOURCES=agent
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
start uploads "${java[@]}" "${small[@]}" -XX:MaxDirectMemorySize=256m Uploads
server_pids=$(jobs -p)
start javac "$jdk/bin/javac" -J-XX:+UseParallelGC -J-Xmx64m -cp "$libraries" -d "$scratch/classes" \
    "$(dirname "$0")"/*.java

if [ -t 0 ] && [ -t 1 ]; then
    "$vmctop"
    exit
fi

servers_run() {
    for pid in $server_pids; do kill -0 "$pid" 2>/dev/null || return 1; done
}

troubles_show() {
    local found
    found=$("$vmctop" show findings --format csv --fields name,finding)
    for trouble in starved,heap-too-small leaking,heap-leak uploads,direct-growth; do
        grep -qx "$trouble" <<<"$found" || return 1
    done
}

# The wait needs no limit of its own: both leaks end their JVM within a few minutes.
echo "No terminal: waiting until the troubles show, then printing the tables." >&2
while servers_run && ! troubles_show; do sleep 1; done
"$vmctop" show vms
echo
"$vmctop" show findings
echo
"$vmctop" show cycles --sort -time | sed -n 1,16p
for table in pools shared closures; do
    echo
    "$vmctop" show $table | sed -n 1,6p
done
if ! servers_run; then
    echo "A server of the demo has ended:" >&2
    tail -n 20 "$scratch"/*.log >&2
    exit 1
fi
