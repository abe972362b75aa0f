#!/bin/sh
# Runs a command while an LTTng session records its tracepoints into memory, as a ring does.
# Root's LTTng ignores LTTNG_HOME, and every traced program also calls on the host's daemon. So all
# of it gets a /run and a /dev/shm of its own, no network, and a PID namespace that ends the daemons.
set -eu

if [ $$ -ne 1 ]; then
    exec unshare --user --map-root-user --mount --net --pid --fork --kill-child --mount-proc "$0" "$@"
fi
mount -t tmpfs none /run
mount -t tmpfs none /dev/shm
export LTTNG_HOME=/run
{
    lttng-sessiond --daemonize --no-kernel --group root
    lttng create bench --snapshot --output /run/trace
    lttng enable-event --userspace bench:record
    lttng start
} >&2
"$@"
lttng snapshot record >&2
[ -n "$(find /run/trace -name 'channel*' -size +100k)" ] || {
    echo "LTTng recorded nothing" >&2
    exit 1
}
