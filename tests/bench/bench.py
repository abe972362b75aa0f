"""Measures each speed target beside a baseline from the same run. docs/benchmarks.md has the method."""
import csv
import os
import pty
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import BUILD, COLLECTORS, JDK, VMCTOP, Host, java_command
from heap_costs import HEAP_BENCHES
from method_costs import METHOD_BENCHES
from pool_costs import POOL_BENCHES
from profile_costs import PROFILE_BENCHES
from rows import interleaved, report, spread


def report_added(work, results, variant, target):
    added = [ours - plain for ours, plain in zip(results[variant], results[None])]
    report(work, spread(added), f"no agent: {spread(results[None])}", statistics.median(added), target)


def publishing(host):
    ns = {name: list(map(float, figures))
          for name, *figures in map(str.split, host.output([BUILD / "tests/bench-publish"]).splitlines())}
    shown = {name: "{:.4g} ({:.4g} to {:.4g})".format(*figures) for name, figures in ns.items()}
    report("Publish 256 bytes (ring and histogram), ns", shown["ring"], f"memcpy: {shown['memcpy']}",
           ns["ring"][0], 30)
    report("`vmc_publish_cycle` (400 bytes and the totals), ns", shown["cycle"],
           f"pwrite to tmpfs: {shown['write']}")
    report("Count a closure operation, ns", shown["count"], f"memcpy: {shown['memcpy']}", ns["count"][0], 15)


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


def stall_us(host, collector, agent, *arguments):
    command = java_command(*arguments, agent=agent, collector=collector, flags=["-Xms64m", "-Xmn4m"])
    return int(host.output([part if part != "Workload" else "Stalls" for part in command])) / 1000


def pauses(host):
    for collector in COLLECTORS:
        results = interleaved(11, lambda agent: stall_us(host, collector, agent, "400", "0"), [None, "", "refs=off"])
        report_added(f"Added to a {collector} pause, µs", results, "", 170)
        report_added(f"Added to a {collector} pause with `refs=off`, µs", results, "refs=off", 40)


def crowded_pauses(host):
    results = interleaved(7, lambda agent: stall_us(host, "G1", agent, "100", "2000"), [None, ""])
    report_added("Added to a G1 pause with 2,000 threads, µs", results, "", 170)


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
        command, last_word = {"vmctop": ([VMCTOP], b"Help"),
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


def write_recording(host, path, cycles):
    """A real JVM's cycles, over and over, as those of eight VMs."""
    host.output(java_command("churn=600", "gc"))
    header, *rows = csv.reader(host.vmctop("show", "cycles", "--format", "csv").splitlines())
    vm, seq, gc_id = map(header.index, ("vm", "seq", "gc_id"))
    with open(path, "w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        for number in range(cycles):
            row = rows[number // 8 % len(rows)]
            row[0] = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(1798000000 + number // 300))
            row[vm], row[seq], row[gc_id] = f"{number % 8:016x}", number // 8, number // 8
            writer.writerow(row)


def replay(host):
    one, ten = host.folder / "one.csv", host.folder / "ten"
    write_recording(host, one, 1_000_000)
    ten.mkdir()
    for copy in range(10):
        (ten / f"{copy}.csv").write_bytes(one.read_bytes().replace(b",000000000000000", b",%d00000000000000" % copy))

    def cost(command):
        result = host.run(["/usr/bin/time", "-f", "%e %M", *command], stdout=subprocess.DEVNULL, check=True)
        seconds, kilobytes = result.stderr.split()[-2:]
        return float(seconds), int(kilobytes) / 1024

    peer = (sys.executable, "-c", "import csv, sys; sum(1 for _ in csv.reader(open(sys.argv[1])))", one)
    works = {"`plan`, 1 million cycles": (VMCTOP, "plan", "--from", one),
             "`show vms`, 1 million cycles": (VMCTOP, "show", "vms", "--from", one),
             "`show cycles` as CSV, 1 million": (VMCTOP, "show", "cycles", "--format", "csv", "--from", one)}
    results = interleaved(3, cost, [peer, *works.values()])
    medians = {command: [statistics.median(column) for column in zip(*costs)] for command, costs in results.items()}
    for work, command in works.items():
        seconds, megabytes = medians[command]
        report(f"{work}, s", seconds, f"Python's csv, only splitting: {medians[peer][0]}", seconds, 3)
        report(f"{work}, MB", f"{megabytes:.0f}", f"the file: {one.stat().st_size >> 20}", megabytes, 100)
    seconds, megabytes = cost([VMCTOP, "plan", "--from", ten])
    plan_seconds, plan_megabytes = medians[works["`plan`, 1 million cycles"]]
    report("`plan`, 10 million cycles", f"{seconds} s, {megabytes:.0f} MB",
           f"{seconds / plan_seconds:.1f} times the time, {megabytes / plan_megabytes:.2f} times the memory")


def main():
    print("| Work | Median (spread) | Beside | Target |\n|---|---|---|---|")
    for bench in (publishing, start_up, memory, pauses, crowded_pauses, wake_ups, first_frame, replay,
                  *POOL_BENCHES, *HEAP_BENCHES, *PROFILE_BENCHES, *METHOD_BENCHES):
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
