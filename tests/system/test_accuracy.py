"""Every figure against the JVM's own account, or against what the program is known to have done."""
import ctypes
import math
import os
import re
import statistics
import time
from datetime import datetime
from pathlib import Path

import pytest

pytest.register_assert_rewrite("comparison")

import gc_log
from comparison import assert_all_match_log, assert_concurrent_match_log
from harness import COLLECTORS, MB, java_command
from ptrace import ALL_THREADS, freeze_thread, thread_frozen

each_collector = pytest.mark.parametrize("collector", COLLECTORS)


def unix_time(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


@each_collector
def test_every_cycle_matches_the_log(host, collector):
    began = time.time()
    host.output(java_command("gc", "churn=1200", "gc", collector=collector, flags=[gc_log.FLAG],
                             agent="history=4096"))
    rows, logged = assert_all_match_log(host)
    expected = {"young", "full", *(["mixed", "concurrent"] if collector == "G1" else [])}
    assert {row["type"] for row in rows} == expected
    for row in rows:
        assert began <= unix_time(row["time"]) <= time.time()
        assert row["heap_max_bytes"] == 64 * MB and row["collector"] == collector
        for moment in ("before", "after") if row["pauses"] else ():
            parts = [row[f"{space}_{moment}_bytes"] for space in ("eden", "survivor", "old")]
            if None in parts:
                assert collector == "Serial" and row["cause"] == "Allocation Failure"
            else:
                assert sum(parts) == pytest.approx(row[f"heap_{moment}_bytes"], abs=3072)

    vm = host.only_vm()
    pauses = sorted(us for cycle in logged.values() for us in cycle.pauses_us)
    assert (vm["cycles"], vm["pauses"], vm["lost_records"]) == (len(logged), len(pauses), 0)
    assert vm["full_cycles"] == sum(cycle.type == "full" for cycle in logged.values())
    assert (vm["pause_total_us"], vm["pause_max_us"]) == (sum(pauses), pauses[-1])
    assert vm["pause_stddev_us"] == pytest.approx(statistics.pstdev(pauses), abs=1)
    for percent in (50, 99):
        exact = pauses[math.ceil(len(pauses) * percent / 100) - 1]
        assert vm[f"pause_p{percent}_us"] == pytest.approx(exact, rel=0.02)
    assert vm["gc_time_pct"] == pytest.approx(sum(pauses) / 1e4 / vm["window_s"], rel=0.01)
    assert (vm["live_bytes"], vm["live_basis"]) == (rows[-1]["heap_after_bytes"], "exact")
    assert vm["old_after_gc_pct"] == pytest.approx(
        100 * rows[-1]["old_after_bytes"] / vm["old_max_bytes"], abs=0.001)
    assert (vm["name"], vm["runtime"], vm["state"]) == ("Workload", "hotspot", "exited")


def test_the_log_is_read_in_a_locale_with_decimal_commas(host, german):
    host.output(java_command("churn=100", "gc", flags=[gc_log.FLAG]), env=german)
    assert re.search(r"\d,\d{3}ms", (host.folder / "gc.log").read_text())
    assert_all_match_log(host)


def test_g1_promotion_matches_what_it_copied(host):
    host.output(java_command("churn=600", flags=[gc_log.FLAG, "-Xms256m", "-Xmx256m", "-Xmn8m"]))
    logged = gc_log.read(host.folder)
    young = [row for row in host.show("cycles")
             if row["type"] == "young" and not logged[row["gc_id"]].ran_out_of_space]
    copied = sum(logged[row["gc_id"]].old_copied_bytes for row in young)
    assert copied > 50 * MB
    # The old generation also grows by the unused ends of the copying threads' buffers.
    assert copied <= sum(row["promoted_bytes"] for row in young) <= 1.1 * copied


@each_collector
def test_references_that_die_are_counted(host, collector):
    flags = ["-Xmn40m", "-XX:SoftRefLRUPolicyMSPerMB=0"]
    jvm = host.java("references=1000", "gc=2", "sleep=20", "gc", "wait", "drop", "gc",
                    collector=collector, flags=flags)
    alive = host.vm_when(lambda vm: vm["full_cycles"] == 3)["cycles"]
    assert jvm.resume().wait() == 0
    rows = host.show("cycles")
    for kind, dead in {"soft": 1000, "weak": 2000, "final": 2000, "phantom": 3000}.items():
        # The JDK's own classes have a few references too.
        assert sum(row[f"{kind}_cleared"] for row in rows[:alive]) < 50
        assert dead <= sum(row[f"{kind}_cleared"] for row in rows[alive:]) < dead + 20
        assert sum(row[f"{kind}_discovered"] for row in rows[alive:]) >= dead


def test_refs_off_leaves_references_unknown(host):
    host.output(java_command("gc", agent="refs=off"))
    [row] = host.show("cycles")
    assert row["weak_discovered"] is None and row["safepoint_us"] is not None
    assert host.only_vm()["weak_refs"] is None


@each_collector
def test_requested_bytes_is_the_allocation_that_failed(host, collector):
    size = 400_000 if collector == "G1" else 4_000_000  # under G1's humongous limit
    host.output(java_command(*[f"array={size}"] * 200, "gc", collector=collector))
    rows = host.show("cycles")
    failed = [row["requested_bytes"] for row in rows if row["cause"] != "System.gc()" and row["type"] == "young"]
    assert statistics.mode(failed) == size + 16
    assert rows[-1]["requested_bytes"] is None


@each_collector
def test_classes_and_allocation_match_the_management_beans(host, collector):
    jvm = host.start(java_command("report", "classes=500", "gc", "drop", "gc", "garbage=1000",
                                  "report", "wait", collector=collector))
    reported = {line.split()[0]: int(line.split()[1]) for line in jvm.until_waiting()}
    vm = host.vm_when(lambda vm: vm["alloc_bytes"] == pytest.approx(reported["allocated"], rel=0.02))
    assert vm["classes_loaded"] == pytest.approx(reported["classes"], abs=20)
    held, dropped = [row for row in host.show("cycles") if row["type"] == "full"]
    assert dropped["classes_unloaded"] == 500 == held["classes_loaded"] - dropped["classes_loaded"]
    assert dropped["meta_after_bytes"] < dropped["meta_before_bytes"]


@each_collector
def test_cpu_and_faults_of_pauses_are_part_of_the_process(host, collector):
    jvm = host.java("keep=30", "gc=10", "wait", collector=collector)
    vm = host.vm_when(lambda vm: vm["full_cycles"] >= 10)
    rows = host.show("cycles")
    stat = Path(f"/proc/{jvm.pid}/stat").read_text().split()
    assert vm["pid"] == jvm.pid and vm["threads"] == pytest.approx(int(stat[19]), abs=3)
    assert vm["rss_bytes"] == pytest.approx(int(stat[23]) * os.sysconf("SC_PAGESIZE"), rel=0.2)
    assert 0 < sum(row["cpu_us"] or 0 for row in rows) < vm["cpu_us"]
    assert sum(row["minor_faults"] or 0 for row in rows) == vm["gc_minor_faults"]
    assert 0 < vm["gc_minor_faults"] < vm["minor_faults"] <= int(stat[9])


def page_out_heap(pid):
    """False if the kernel will not."""
    os.sync()
    pidfd, process_madvise, page_out = os.pidfd_open(pid), 440, 21
    spans = re.findall(r"^(\w+)-(\w+) rw-s .* /(?!dev/shm).*deleted", Path(f"/proc/{pid}/maps").read_text(), re.M)
    results = [ctypes.CDLL(None).syscall(process_madvise, pidfd,
                                         (ctypes.c_size_t * 2)(int(start, 16), int(end, 16) - int(start, 16)),
                                         ctypes.c_size_t(1), page_out, 0) for start, end in spans]
    os.close(pidfd)
    return results and min(results) > 0


@pytest.mark.alone  # Its faults must fall within a minute, and other tests write to the same disk.
def test_a_heap_on_disk_shows_as_major_faults(host):
    if host.output(["stat", "-fc", "%T", "."]).strip() in ("tmpfs", "overlayfs"):
        pytest.skip("the temporary folder is not on a plain disk")
    jvm = host.java("keep=200", *["wait", "gc"] * 40, collector="Serial",
                    flags=["-Xms400m", "-Xmx400m", "-XX:AllocateHeapAt=."])
    # The kernel reads ahead, so one pass may take few faults.
    for done in range(1, 40):
        if not page_out_heap(jvm.pid):
            pytest.skip("process_madvise is not allowed here")
        jvm.resume().until_waiting()
        vm = host.vm_when(lambda vm: vm["full_cycles"] >= done)
        if vm["gc_major_faults"] >= 100:
            break
    assert 0 < vm["gc_major_faults"] <= vm["major_faults"]
    if vm["uptime_s"] > 59:
        pytest.skip("the faults came too slowly to fall in one window")
    assert vm["finding"] == "swapping" and vm["why"].endswith("major faults in GC pauses")


@each_collector
def test_gcs_that_jcmd_causes_are_seen(host, collector):
    jvm = host.java("churn=60", "wait", "churn=60", collector=collector, flags=[gc_log.FLAG])
    host.jcmd(jvm, "GC.class_histogram")
    assert jvm.resume().wait() == 0
    rows, _ = assert_all_match_log(host)
    assert "Heap Inspection Initiated GC" in {row["cause"] for row in rows}


def assert_last_gcs_are_visible(host):
    logged = gc_log.read(host.folder)
    rows = host.show("cycles")
    by_id = {row["gc_id"]: row for row in rows}
    assert len(by_id) == len(rows) == host.only_vm()["cycles"]
    for gc_id, cycle in logged.items():
        if cycle.pauses_us:
            row = by_id[gc_id]
            assert row["type"] == cycle.type or (row["type"] is None and row["collector"] == "G1")
            assert row["cause"] == cycle.cause or cycle.type == "concurrent"
            assert row["pauses"] >= len(cycle.pauses_us)
            if row["heap_after_bytes"] is not None and row["pauses"] == len(cycle.pauses_us):
                assert row["heap_after_bytes"] // MB == cycle.heap_mb["heap_after_bytes"]
    assert host.only_vm()["state"] == "died"


@each_collector
@pytest.mark.parametrize("ending", ["-XX:+ExitOnOutOfMemoryError", "-XX:OnOutOfMemoryError=kill -9 %p"])
def test_the_gcs_before_running_out_of_memory_stay(host, collector, ending):
    result = host.run(java_command("churn=100", "keep=100", collector=collector,
                                   flags=[gc_log.FLAG, ending], agent="history=8192"))
    assert result.returncode in (3, -9)
    assert_last_gcs_are_visible(host)
    findings = [row["finding"] for row in host.show("findings")]
    assert findings[0] == "out-of-memory"
    assert "heap-too-small" in findings


@each_collector
def test_gcs_that_the_agent_never_got_to_survive_sigkill(host, collector):
    jvm = host.java("churn=50", "sleep=100", "wait", "churn=200", "gc=2", "wait", collector=collector,
                    flags=[gc_log.FLAG, "-Xms64m"])
    tid = freeze_thread(jvm.pid)
    try:
        published = host.only_vm()["cycles"]
        jvm.resume().until_waiting()
        assert host.only_vm()["cycles"] == published
    finally:
        jvm.kill()
        while os.WIFSTOPPED(os.waitpid(tid, ALL_THREADS)[1]):
            pass
    jvm.wait()
    assert host.only_vm()["cycles"] > published + 10
    assert_last_gcs_are_visible(host)


def test_an_agent_that_was_held_up_misses_no_line(host):
    jvm = host.java("gc", "wait", "gc=150", "wait", "gc=5", collector="Serial", flags=[gc_log.FLAG])
    with thread_frozen(jvm.pid):
        jvm.resume().until_waiting()
    host.vm_when(lambda vm: vm["cycles"] == 151)
    assert jvm.resume().wait() == 0
    rows, _ = assert_all_match_log(host)
    assert len(rows) == 156


@each_collector
def test_system_gc_calls_are_diagnosed(host, collector):
    host.java("gc=12", "wait", collector=collector)
    vm = host.vm_when(lambda vm: vm["full_cycles"] == 12)
    assert vm["why"].startswith("System.gc() calls: 12 in")


@pytest.mark.parametrize("collector", ["Z", "Shenandoah"])
def test_concurrent_cycles_match_the_log(host, collector):
    host.output(java_command("references=100", "gc", "drop", "churn=600", "gc", collector=collector,
                             flags=[gc_log.CONCURRENT_FLAG, "-Xmx128m"], agent="history=4096"))
    assert_concurrent_match_log(host)


@pytest.mark.parametrize("collector", ["Z", "Shenandoah"])
def test_short_pauses_are_not_measured_among_many_threads(host, collector):
    host.output(java_command("gc", "threads=300", "gc", collector=collector, flags=["-Xmx512m"]))
    few, many = [row for row in host.show("cycles") if row["cause"] == "System.gc()"]
    assert few["cpu_us"] is not None and many["cpu_us"] is many["minor_faults"] is None
    assert host.only_vm()["gc_minor_faults"] is None
