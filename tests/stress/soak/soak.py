"""VMs come and go for a while. Fails unless the long-lived processes stay flat, and /dev/shm within
its budget. The argument is the minutes. `make soak` gives it mount and PID namespaces of its own."""
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from harness import BUILD, MB, Host
from terminal import Terminal

from long_lived import LongLivedProcesses
from short_lived import ShortLivedVms

SHM_BYTES = 512 * MB
BUDGET_BYTES = SHM_BYTES // 16
# The files of two pools, which are outside the budget.
POOLS_BYTES = 2 * (MB + MB // 8)
# The first third fills the bounded buffers: the dead VMs, the histories, the list of alarms.
EARLY, LATE = (0.35, 0.5), (0.85, 1)
# By how much the late median may exceed the early one. A reader's memory moves by some hundred KiB
# with the VMs that it holds; a leak shows from 350 bytes for each VM.
TOLERANCE = {"memory KiB": 1024, "descriptors": 1, "mappings": 16, "threads": 0, "files": 16}


def mount_private_folders():
    """Without a private /dev/shm, this run's dead VMs would evict those of the machine's real VMs."""
    assert os.getpid() == 1, "run it through make soak"
    script = f'mount -t tmpfs -o size={SHM_BYTES} none /dev/shm; mount -t tmpfs none /tmp; ' \
             'mkdir -p "$0"; mount -c --bind . "$0"'
    subprocess.run(["sh", "-ec", script, BUILD], cwd=BUILD, check=True)


def measure(pid):
    process = Path(f"/proc/{pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    assert "RssAnon" in status, f"{status['Name'].strip()} has ended"
    # Not the whole RSS, which counts the objects that a reader maps.
    return {"memory KiB": sum(int(status[key].split()[0]) for key in ("RssAnon", "VmSwap")),
            "descriptors": len(os.listdir(process / "fd")),
            "mappings": (process / "maps").read_bytes().count(b"\n"),
            "threads": int(status["Threads"])}


def shm_used_bytes():
    """Includes files that are unlinked but still mapped."""
    shm = os.statvfs("/dev/shm")
    return (shm.f_blocks - shm.f_bfree) * shm.f_frsize


def run(long_lived, short_lived, seconds):
    """Returns each figure's samples, with the share of the run at which they were taken."""
    samples = defaultdict(list)
    began = time.monotonic()
    while (share := (time.monotonic() - began) / seconds) < 1:
        next_tick = time.monotonic() + 1
        short_lived.run_tick()
        long_lived.run_tick()
        time.sleep(max(0, next_tick - time.monotonic()))
        for name, pid in long_lived.pids.items():
            for figure, value in measure(pid).items():
                samples[name, figure].append((share, value))
        samples["/dev/shm", "files"].append((share, len(os.listdir("/dev/shm"))))
        samples["/dev/shm", "KiB"].append((share, shm_used_bytes() // 1024))
    return samples


def median_within(samples, window):
    return statistics.median_low(value for share, value in samples if window[0] <= share <= window[1])


def report(samples, cap_kib):
    print("| Who | Figure | Early | Late | Peak | Limit | Verdict |\n|---|---|---|---|---|---|---|")
    passed = True
    for (name, figure), values in samples.items():
        early, late = median_within(values, EARLY), median_within(values, LATE)
        peak = max(value for _, value in values)
        observed, limit = (late, early + TOLERANCE[figure]) if figure in TOLERANCE else (peak, cap_kib)
        passed &= observed <= limit
        print(f"| {name} | {figure} | {early} | {late} | {peak} | {limit} | {'ok' if observed <= limit else 'GREW'} |")
    return passed


def main():
    minutes = float(sys.argv[1])
    mount_private_folders()
    host = Host(Path(tempfile.mkdtemp(dir="/tmp")))
    del host.env["VMC_SOURCES"]
    host.env["TMUX_TMPDIR"] = "/tmp"
    long_lived, short_lived = LongLivedProcesses(host, Terminal(host)), ShortLivedVms(host)
    samples = run(long_lived, short_lived, minutes * 60)
    print(f"{minutes:g} minutes: {short_lived.summary()}\n")
    passed = report(samples, (BUDGET_BYTES + POOLS_BYTES) // 1024)
    print(f"\n{long_lived.finish(short_lived.published_cycles)}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
