"""What vmctop itself takes to read VMs and recordings."""
import csv
import functools
import os
import pty
import statistics
import sys
import time

from harness import JDK, VMCTOP, java_command
from rows import interleaved, report, spread, time_and_memory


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
           f"jstat's first line, 1 JVM: {spread(results['jstat'])}", results["vmctop"], 50)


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

    cost = functools.partial(time_and_memory, host)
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


BENCHES = (first_frame, replay)
