"""Measures each speed target beside a baseline from the same run. docs/benchmarks.md has the method."""
import os
import pty
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import BUILD, COLLECTORS, JDK, VMCTOP, Host, java_command


def spread(values):
    quartiles = statistics.quantiles(values, n=4)
    return f"{statistics.median(values):.4g} ({quartiles[0]:.4g} to {quartiles[2]:.4g})"


def report(work, ours, baseline, measured=None, target=None):
    verdict = "" if target is None else f"at most {target}: {'met' if measured <= target else 'MISSED'}"
    print(f"| {work} | {ours} | {baseline} | {verdict} |", flush=True)


def interleaved(rounds, measure, variants):
    results = {variant: [] for variant in variants}
    for turn in range(rounds):
        for variant in variants[::1 if turn % 2 else -1]:
            results[variant].append(measure(variant))
    return results


def report_added(work, results, variant, target):
    added = [ours - plain for ours, plain in zip(results[variant], results[None])]
    report(work, spread(added), f"no agent: {spread(results[None])}", statistics.median(added), target)


def publishing(host):
    ns = {name: list(map(float, figures))
          for name, *figures in map(str.split, host.output([BUILD / "tests/bench-publish"]).splitlines())}
    shown = {name: "{:.3g} ({:.3g} to {:.3g})".format(*figures) for name, figures in ns.items()}
    report("Publish 256 bytes (ring and histogram), ns", shown["ring"], f"memcpy: {shown['memcpy']}",
           ns["ring"][0], 30)
    report("`vmc_publish_cycle` (400 bytes and the totals), ns", shown["cycle"],
           f"pwrite to tmpfs: {shown['write']}")


def start_up(host):
    def milliseconds(agent):
        began = time.perf_counter()
        jvm = host.java("wait", agent=agent)
        elapsed = time.perf_counter() - began
        jvm.resume().communicate()
        return elapsed * 1000

    report_added("Added to a JVM's start, ms", interleaved(60, milliseconds, [None, ""]), "", 10)


def memory(host):
    def megabytes(agent):
        jvm = host.java("gc=600", "sleep=100", "wait", agent=agent, collector="Serial", flags=["-Xint"])
        status = Path(f"/proc/{jvm.pid}/status").read_text()
        jvm.resume().communicate()
        return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024

    report_added("Added to its RSS after 600 GCs, MB", interleaved(7, megabytes, [None, ""]), "", 2)


def pauses(host):
    for collector in COLLECTORS:
        def microseconds(agent):
            command = java_command("400", agent=agent, collector=collector, flags=["-Xms64m", "-Xmn4m"])
            return int(host.output([part if part != "Workload" else "Stalls" for part in command])) / 1000

        results = interleaved(11, microseconds, [None, "", "refs=off"])
        report_added(f"Added to a {collector} pause, µs", results, "", 170)
        report_added(f"Added to a {collector} pause with `refs=off`, µs", results, "refs=off", 40)


def wake_ups(host):
    jvm, seconds = host.java("gc", "sleep=1500", "wait"), 20

    def switches():
        counts = {}
        for task in Path(f"/proc/{jvm.pid}/task").iterdir():
            is_ours = (task / "comm").read_text() == "vmctop\n"
            found = re.search(r"^voluntary_ctxt_switches:\s+(\d+)", (task / "status").read_text(), re.M)
            counts[is_ours] = counts.get(is_ours, 0) + int(found[1])
        return counts

    before = switches()
    time.sleep(seconds)
    ours, others = ((switches()[is_ours] - before[is_ours]) / seconds for is_ours in (True, False))
    report("Wake-ups a second in an idle JVM", f"{ours:.2f}", f"the JVM's own threads: {others:.0f}", ours, 1)


def first_frame(host):
    jvms = [host.java("gc=512", "wait", collector="Serial") for _ in range(8)]

    def milliseconds(tool):
        command, last_word = {"vmctop": ([VMCTOP], b"Quit"),
                              "jstat": ([JDK / "bin/jstat", "-gc", str(jvms[0].pid)], b"GCT")}[tool]
        ours, theirs = pty.openpty()
        began, seen = time.perf_counter(), b""
        process = host.start(command, env={"TERM": "xterm", "LINES": "24", "COLUMNS": "80"},
                             stdin=theirs, stdout=theirs)
        while last_word not in seen:
            seen += os.read(ours, 65536)
        elapsed = time.perf_counter() - began
        os.write(ours, b"q")
        process.wait()
        os.close(ours)
        os.close(theirs)
        return elapsed * 1000

    results = interleaved(15, milliseconds, ["vmctop", "jstat"])
    report("First frame, 8 JVMs of 512 cycles, ms", spread(results["vmctop"]),
           f"jstat's first line, 1 JVM: {spread(results['jstat'])}", statistics.median(results["vmctop"]), 50)


def main():
    print("| Work | Median (spread) | Beside | Target |\n|---|---|---|---|")
    for bench in (publishing, start_up, memory, pauses, wake_ups, first_frame):
        if len(sys.argv) > 1 and bench.__name__ not in sys.argv:
            continue
        with tempfile.TemporaryDirectory() as folder:
            host = Host(Path(folder))
            try:
                bench(host)
            finally:
                host.close()


if __name__ == "__main__":
    main()
