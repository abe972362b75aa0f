"""Checks of `plan`: that it agrees with the findings, and that a program which follows it runs well."""
import re

import pytest

from harness import AGENT, BUILD, JDK, MB, collector_flags

SHORT_OF_HEAP = {"heap-leak", "heap-growth", "heap-too-small", "young-too-small", "humongous", "evacuation-failure",
                 "soft-references", "finalizer-backlog", "allocation-stalls", "out-of-memory", "direct-growth"}
# The plan rightly gives no advice to a VM whose pauses have waited for a CPU.
needs_idle_cores = pytest.mark.alone


def assert_plan_agrees(plan, findings):
    """Both must be of the same moment."""
    ids = {row["finding"] for row in findings}
    advised, present = plan["advised_heap_bytes"], plan["heap_max_bytes"]
    seen = (plan, [(row["finding"], row["advice"]) for row in findings])
    assert (plan["verdict"] == "leaking") == ("heap-leak" in ids), seen
    if ids & SHORT_OF_HEAP:
        assert plan["verdict"] not in ("ok", "oversized"), seen
    if "heap-too-small" in ids:
        assert plan["verdict"] in ("undersized", "leaking"), seen
    if plan["verdict"] == "undersized" and not plan["why"].startswith("earlier"):
        assert plan["why"] in {row["summary"] for row in findings}, seen
    for row in findings:
        if larger := re.search(r"Raise the heap's limit from \S+ with `-\D+(\d+)", row["advice"] or ""):
            assert advised in (None, int(larger[1]) * MB), seen
        if smaller := re.search(r"Restart with -Xmx(\d+)m", row["advice"] or ""):
            assert advised is None or advised <= int(smaller[1]) * MB < present, seen
    if advised:
        assert advised >= plan["peak_live_bytes"], seen


def assert_source_agrees(host, *source):
    for plan in host.rows("plan", "--min-span", "0s", *source):
        assert_plan_agrees(plan, [row for row in host.show("findings", *source) if row["vm"] == plan["vm"]])


def bursty(base, burst, rounds, seen=True, full_gcs=3):
    """Returns a load for `follow`."""
    def load(host, java):
        return host.start_waiting([*java, "-cp", BUILD / "workloads", "Bursty", str(base), str(burst), str(rounds),
                                   "seen" if seen else "unseen", str(full_gcs)])
    return load


def unseen(megabytes, chunk=1000):
    """Returns a load for `follow`: garbage in arrays of `chunk` bytes, and one large array that no GC finds alive."""
    def load(host, java):
        return host.start_waiting([*java, "-cp", BUILD / "workloads", "Unseen", str(chunk), str(megabytes)])
    return load


def follow(host, groups, collector, load, heap="1g", agent="history=4096", jdk=JDK):
    """Runs `load` in a large heap, and again with the advised heap and limit. Returns the first plan.

    `load(host, java)` starts the command `java` with its program, and returns the process when the work is done."""
    def run(xmx, enter=()):
        jvm = load(host, [*enter, jdk / "bin/java", f"-agentpath:{AGENT}={agent}", *collector_flags(collector),
                          f"-Xmx{xmx}", "-XX:+ExitOnOutOfMemoryError"])
        # The agent publishes its figures once a second.
        uptime = host.only_vm("--vm", str(jvm.pid))["uptime_s"]
        host.vm_when(lambda vm: vm["pid"] == jvm.pid and vm["uptime_s"] > uptime + 1)
        [plan] = host.rows("plan", "--vm", str(jvm.pid), "--min-span", "0s")
        findings = host.show("findings", "--vm", str(jvm.pid))
        assert jvm.poll() is None
        jvm.kill_and_wait()
        return plan, findings

    group = groups.make()
    plan, _ = run(heap)
    assert plan["advised_heap_bytes"] and plan["advised_heap_bytes"] < plan["advised_limit_bytes"], plan
    group.set_limit(plan["advised_limit_bytes"])
    again, findings = run(plan["advised_heap_bytes"], group.enter)
    print(collector, *(f"{key}={plan[key] / MB:.0f}M" for key in
                       ("peak_live_bytes", "heap_max_bytes", "advised_heap_bytes", "advised_limit_bytes")),
          plan["why"], "| then", again["verdict"], again["why"])
    assert group.kills() == 0 and again["memory_limit_bytes"] == plan["advised_limit_bytes"]
    assert not {row["finding"] for row in findings} & {"heap-too-small", "memory-limit", "out-of-memory"}, findings
    # A burst that is building up looks like a leak in a heap of any size.
    shortages = SHORT_OF_HEAP - {"heap-leak"}
    assert not [row for row in findings if row["finding"] in shortages and row["severity"] != "info"], findings
    return plan
