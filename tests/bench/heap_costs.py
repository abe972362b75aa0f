"""The time and memory of `vmctop heap`, beside the time that the JVM takes to write the dump."""
import os
import statistics
import subprocess
import time

from harness import VMCTOP
from heaps import dump, start_known
from rows import report, spread

# A map entry is a node, a key, a session and its array.
OBJECTS_PER_SESSION = 4


def analyse(host, kind, file):
    """Seconds, and peak bytes."""
    start = time.monotonic()
    process = host.start([VMCTOP, "heap", kind, file, "--format", "csv"], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.monotonic() - start, usage.ru_maxrss * 1024


def measure(host, millions, rounds, target_s):
    objects = millions * 1_000_000
    jvm = start_known(host, f"-Xmx{millions * 100}m", links=objects // 5, sessions=objects * 4 // 5 // OBJECTS_PER_SESSION)
    start = time.monotonic()
    file = dump(host, jvm)
    dump_s = time.monotonic() - start
    jvm.kill_and_wait()
    size = file.stat().st_size
    for kind in ("classes", "chains"):
        seconds, peaks = zip(*(analyse(host, kind, file) for _ in range(rounds)))
        beyond = (max(peaks) - size) / objects
        report(f"`heap {kind}`, {millions} million objects, s", spread(seconds), f"`jcmd` dumps them: {dump_s:.2f}",
               statistics.median(seconds), target_s)
        report(f"`heap {kind}`, {millions} million, bytes an object beyond the file", f"{beyond:.0f}",
               f"the file: {size / objects:.0f}", beyond, 64)
    file.unlink()


def heap_3_million(host):
    measure(host, 3, rounds=5, target_s=2)


def heap_30_million(host):
    measure(host, 30, rounds=3, target_s=20)


BENCHES = (heap_3_million, heap_30_million)
