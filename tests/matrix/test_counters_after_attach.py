"""Attaching never loses a figure that the counters gave."""
import pytest
from pytest import approx

from attach_targets import attach, copy_jdk
from harness import java_command, major_version, wait_for
from jstat import row_of, see_every_jvm
from jdk_collectors import is_concurrent
from scraper import Server

STEPS = ("garbage=60", "keep=4", "gc", "wait", "gc", "wait")
COUNTS = ("cycles", "full_cycles", "pauses", "pause_total_us")
# Not from the counters: these are read from the process, and only while it is busy or large.
ON_DEMAND = {"cpu_wait_pct", "cpu_wait_us", "malloc_bytes", "malloc_free_bytes"}


def assert_nothing_lost(host, jvm):
    """Returns the rows from before and after the attach."""
    before = row_of(see_every_jvm(host), jvm.pid)
    attach(host, jvm.pid)
    after = row_of(host, jvm.pid)
    assert (before["source"], after["source"]) == ("counters", "agent")
    lost = {key for key, value in before.items() if value is not None and after[key] is None} - ON_DEMAND
    assert not lost, " ".join(lost)
    # Another segment shows the counters. A concurrent cycle may have gone on meanwhile.
    later = host.only_vm("--vm", str(jvm.pid), "--segment", f"{host.segment}-other")
    has_own_cycles = host.show("cycles", "--vm", str(jvm.pid))
    for key in filter(before.get, COUNTS):
        assert before[key] - 0.01 <= after[key], key
        assert has_own_cycles or later[key] is None or key == "cycles" or after[key] <= later[key] + 0.01, key
    assert not before["pauses"] or after["why"] != "no GC seen yet"
    jvm.resume().until_waiting()
    wait_for(lambda: row_of(host, jvm.pid)["pauses"] > (after["pauses"] or 0), "the next GC")
    wait_for(lambda: after["cycles"] is None or host.show("cycles", "--vm", str(jvm.pid)), "its cycle")
    return before, after


def test_on_every_collector(host, pair):
    jvm = host.java(*STEPS, agent=None, flags=["-Xmx256m"] * is_concurrent(pair["collector"]), **pair)
    assert_nothing_lost(host, jvm)


@pytest.mark.parametrize("collector", ["G1", "Z"])
def test_after_the_jdk_was_upgraded_on_disk(host, jdk, collector):
    if major_version(jdk) < 17:
        pytest.skip("ZGC has counters from JDK 17")
    copy = copy_jdk(jdk, host.folder)
    jvm = host.java(*STEPS, agent=None, flags=["-Xmx256m"], jdk=copy, collector=collector)
    (copy / "lib/server/libjvm.so").unlink()
    (copy / "lib/server/libjvm.so").write_bytes(bytes(8192))
    _, after = assert_nothing_lost(host, jvm)
    assert 0 < after["cycles"] <= max(row["gc_id"] for row in host.show("cycles", "--vm", str(jvm.pid)))


def test_where_the_agent_sees_no_cycles(host):
    """Under a file size limit it takes no log, which ZGC's cycles need."""
    jvm = host.start_waiting(["prlimit", "--fsize=10000000000", *java_command(*STEPS, agent=None, collector="Z", flags=["-Xmx256m"])])
    before, after = assert_nothing_lost(host, jvm)
    assert after["cycles"] is None and after["pauses"] >= before["pauses"] > 0


def test_counts_go_on_outlast_the_jvm_and_leave_the_histogram_true(host):
    jvm = host.java("gc=3", "wait", "gc=2", agent=None, collector="Serial")
    attach(host, jvm.pid)
    assert jvm.resume().wait() == 0
    vm, cycles, scrape = host.only_vm(), host.show("cycles"), Server(host).scrape()
    assert (vm["state"], vm["full_cycles"], len(cycles), vm["lost_records"]) == ("exited", 5, 2, 0)
    assert scrape.value("vmctop_gc_pause_seconds_count") == 2
    assert scrape.value("vmctop_gc_pause_seconds_sum") == approx(sum(row["pause_us"] for row in cycles) / 1e6, abs=1e-5)
