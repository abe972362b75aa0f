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


def analyse(host, kind, *files):
    """Seconds, and peak bytes."""
    start = time.monotonic()
    process = host.start([VMCTOP, "heap", kind, *files, "--format", "csv"], stdout=subprocess.DEVNULL)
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
    # In turns, so that a change in the machine's load affects all alike.
    kinds = {"classes": [file], "chains": [file], "suspects": [file], "diff": [file, file]}
    turns = [{kind: analyse(host, kind, *files) for kind, files in kinds.items()} for _ in range(rounds)]
    for kind in ("classes", "chains"):
        seconds, peaks = zip(*(turn[kind] for turn in turns))
        beyond = (max(peaks) - size) / objects
        report(f"`heap {kind}`, {millions} million objects, s", spread(seconds), f"`jcmd` dumps them: {dump_s:.2f}",
               seconds, target_s)
        report(f"`heap {kind}`, {millions} million, bytes an object beyond the file", f"{beyond:.0f}",
               f"the file: {size / objects:.0f}", beyond, 64)
    ratios = [turn["suspects"][0] / turn["classes"][0] for turn in turns]
    report(f"`heap suspects`, {millions} million, times as long as `heap classes`", spread(ratios),
           f"`heap classes`: {statistics.median(turn['classes'][0] for turn in turns):.2f} s", ratios, 1.5)
    one, both = (max(turn[kind][1] for turn in turns) for kind in ("classes", "diff"))
    report(f"`heap diff`, {millions} million twice, times the peak memory of `heap classes`", f"{both / one:.2f}",
           f"`heap classes` of one: {one / 2**20:.0f} MiB", both / one, 1.2)
    file.unlink()


def heap_3_million(host):
    measure(host, 3, rounds=5, target_s=2)


def heap_30_million(host):
    measure(host, 30, rounds=3, target_s=20)


BENCHES = (heap_3_million, heap_30_million)
