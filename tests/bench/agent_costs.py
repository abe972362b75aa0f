"""What the JVM agent adds to the JVM that it watches."""
import re
import statistics
import time
from pathlib import Path

import troubles
from rows import interleaved, report, rounded, spread

# The agent's options and the JVM's flags. JFR has its default settings, meant for continuous use.
WATCHERS = {"nothing": (None, []), "agent": ("", []), "JFR": (None, ["-XX:StartFlightRecording", "-Xlog:jfr+startup=off"])}
DELAY_TARGET_US = 1000


def watched_by(watcher, *flags):
    agent, own_flags = WATCHERS[watcher]
    return {"agent": agent, "flags": [*own_flags, *flags]}


def added(results, watcher):
    return [watched - plain for watched, plain in zip(results[watcher], results["nothing"])]


def report_share_of_jfr(work, results, times_less):
    ours, theirs = added(results, "agent"), added(results, "JFR")
    report(f"{work} (target: JFR's over {times_less})", spread(ours),
           f"JFR adds {spread(theirs)} to {rounded(statistics.median(results['nothing']))}", ours,
           round(statistics.median(theirs) / times_less, 1))


def start_up(host):
    def milliseconds(watcher):
        began = time.perf_counter()
        jvm = host.java("wait", **watched_by(watcher))
        elapsed = time.perf_counter() - began
        jvm.resume().communicate()
        return elapsed * 1000

    report_share_of_jfr("Added to a JVM's start, ms", interleaved(31, milliseconds, ["nothing", "agent", "JFR"]), 100)


def memory(host):
    def megabytes(watcher):
        jvm = host.java("gc=100", "sleep=100", "wait", collector="Serial", **watched_by(watcher, "-Xint"))
        status = Path(f"/proc/{jvm.pid}/status").read_text()
        jvm.resume().communicate()
        return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024

    report_share_of_jfr("Added to its RSS after 100 GCs, MB", interleaved(5, megabytes, ["nothing", "agent", "JFR"]), 15)


def wake_ups(host):
    jvm, seconds = host.java("gc", "sleep=1500", "wait"), 10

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


def signals(host):
    """The agent reads its gauges once a second, so each second's longest delay covers one reading."""
    def delay_us(watcher):
        return int(host.output(troubles.command("threads=200", "delay=5", **watched_by(watcher)))) / 1000

    results = interleaved(5, delay_us, ["nothing", "agent"])
    report("Added to a busy thread's longest delay in a second, µs", spread(added(results, "agent")),
           f"no agent: {spread(results['nothing'])}", added(results, "agent"), DELAY_TARGET_US)

    jvm = host.start_waiting(troubles.command("threads=200", "direct=1000", "gc", "sleep=1500", "wait"))
    [worker] = [task for task in Path(f"/proc/{jvm.pid}/task").iterdir() if (task / "comm").read_text() == "vmctop\n"]
    totals = []
    for _ in range(11):
        totals.append(int((worker / "schedstat").read_text().split()[0]) / 1000)
        time.sleep(1)
    each = [after - before for before, after in zip(totals, totals[1:])]
    report("CPU time of the agent's thread in an idle second, µs", spread(each), "all that it could take from a JVM with one core",
           each, DELAY_TARGET_US)


BENCHES = (start_up, memory, wake_ups, signals)
