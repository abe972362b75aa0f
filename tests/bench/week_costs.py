"""What vmctop takes to read a week of 80 VMs, which is 10 million rows and 5 GB."""
import os
import pty
import statistics
import subprocess
import time

from harness import VMCTOP
from rows import interleaved, report, spread
from week import HOUR_MS, START_MS, stamp, write_week

WINDOW = ("--since", stamp(START_MS + 63 * HOUR_MS - 300_000), "--until", stamp(START_MS + 63 * HOUR_MS + 300_000))


def cost(host, command):
    result = host.run(["/usr/bin/time", "-f", "%e %U %S %M", *command], stdout=subprocess.DEVNULL, check=True,
                      timeout=600)
    seconds, user, system, kilobytes = map(float, result.stderr.split()[-4:])
    return seconds, round(user + system, 2), kilobytes / 1024


def forget_summaries(folder):
    for path in folder.glob(".summary-*"):
        path.unlink()


def milliseconds_to_quit(host, folder):
    """From `q` to the exit, while the plan screen makes the summaries."""
    forget_summaries(folder)
    ours, theirs = pty.openpty()
    process = host.start([VMCTOP, "--from", folder], env={"TERM": "xterm", "LINES": "24", "COLUMNS": "80"},
                         stdin=theirs, stdout=theirs)
    for word, key in ((b"service-0", b"p"), (b"cancels", b"q")):
        seen = b""
        while word not in seen:
            seen += os.read(ours, 65536)
        os.write(ours, key)
    began = time.perf_counter()
    process.wait()
    elapsed = time.perf_counter() - began
    os.close(ours)
    os.close(theirs)
    return elapsed * 1000


def week(host):
    folder = host.folder / "week"
    write_week(folder)
    files = sorted(folder.iterdir())
    baseline = "`wc -l` of the files: {} ({} of CPU)".format(*cost(host, ["wc", "-l", *files])[:2])

    def measure(works):
        results = interleaved(3, lambda work: cost(host, [VMCTOP, *works[work][0], "--from", folder]), list(works))
        for work, (_, most_seconds, most_megabytes) in works.items():
            seconds, cpu, megabytes = (statistics.median(column) for column in zip(*results[work]))
            report(f"A week: {work}, s", f"{seconds} ({cpu} of CPU)", baseline,
                   [each for each, *_ in results[work]], most_seconds)
            if most_megabytes:
                report(f"A week: {work}, MB", f"{megabytes:.0f}",
                       f"the files: {sum(path.stat().st_size for path in files) >> 20}", megabytes, most_megabytes)

    measure({f"ten minutes of `show {table}`": (("show", table, *WINDOW), 1, None)
             for table in ("vms", "cycles", "findings", "summary")})
    quits = [milliseconds_to_quit(host, folder) for _ in range(5)]
    forget_summaries(folder)
    seconds, cpu, megabytes = cost(host, [VMCTOP, "show", "vms", "--from", folder])
    report("A week: `show vms` that makes the summaries", f"{seconds} s ({cpu} of CPU), {megabytes:.0f} MB",
           baseline)
    report("A week: `q` meanwhile in the console, ms", spread(quits), f"the whole read: {seconds * 1000:.0f}",
           quits, 200)
    measure({"`show vms`": (("show", "vms"), 1, None), "`plan`": (("plan",), 2, 100),
             "`report`": (("report", "--output", host.folder / "week.html"), 2, 100)})


BENCHES = (week,)
