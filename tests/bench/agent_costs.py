"""What the JVM agent adds to the JVM that it watches."""
import re
import statistics
import time
from pathlib import Path

from harness import COLLECTORS, java_command
from rows import interleaved, report, spread


def report_added(work, results, variant, target):
    added = [ours - plain for ours, plain in zip(results[variant], results[None])]
    report(work, spread(added), f"no agent: {spread(results[None])}", statistics.median(added), target)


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


BENCHES = (start_up, memory, pauses, crowded_pauses, wake_ups)
