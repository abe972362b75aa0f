"""A running JVM with no agent is watched through the GC log that it has open."""
import json
import os
import shutil
import signal

import pytest

from container import NOBODY, as_user, contained, host_pid, needs_root, within
from harness import MB, VMCTOP, java_command, wait_for
from jstat import row_of, see_counters, see_every_jvm
from logs import essence, gc_ids, pauses_us
from ptrace import thread_frozen
from recorder import Recorder

LOG = "-Xlog:gc*:file=gc.log"


@pytest.fixture(autouse=True)
def every_source(host):
    see_every_jvm(host)


def row_when(host, pid, condition):
    return wait_for(lambda: next(filter(condition, [row_of(host, pid)]), None), lambda: row_of(host, pid))


def cycles_of(host, pid):
    return host.show("cycles", "--vm", str(pid))


class Watcher:
    def __init__(self, host, table, pid):
        self.path = host.folder / f"{table}.json"
        with open(self.path, "w") as out:
            self.process = host.start(
                [VMCTOP, "show", table, "--follow", "--interval", "100ms", "--format", "json", "--vm", str(pid)], stdout=out)

    def rows(self):
        return [json.loads(line) for line in self.path.read_text().split("\n")[:-1]]

    def until(self, condition):
        return wait_for(lambda: condition(rows := self.rows()) and rows, lambda: f"a change in {self.rows()[-1:]}")


@pytest.mark.parametrize("flags", [[LOG], ["-Xlog:gc:file=gc.log:time"], [LOG, "-XX:-UsePerfData"]],
                         ids=["usual", "least", "no counters"])
def test_one_look_has_every_cycle(host, flags):
    jvm = host.java("churn=200", "gc=3", "wait", agent=None, flags=flags)
    vm = row_when(host, jvm.pid, lambda vm: vm["full_cycles"] == 3)
    logged_us = pauses_us((host.folder / "gc.log").read_text())
    assert (vm["source"], vm["collector"], vm["state"], vm["heap_max_bytes"]) == ("log", "G1", "running", 64 * MB)
    assert (vm["pauses"], vm["pause_total_us"], vm["pause_max_us"]) == (len(logged_us), sum(logged_us), max(logged_us))
    assert (vm["explicit_cycles"], vm["live_basis"]) == (3, "exact") and vm["rss_bytes"] > 0
    cycles = cycles_of(host, jvm.pid)
    assert essence(cycles) == essence(host.show("cycles", "--from", "gc.log"))
    assert all(vm["start_time"] < row["time"] < vm["time"] and row["vm"] == vm["vm"] for row in cycles)
    assert "gc.log" in host.vmctop("doctor", str(jvm.pid))


def test_of_two_logs_the_one_with_the_gcs_is_taken(host):
    jvm = host.java("gc=20", "wait", agent=None, flags=["-Xlog:gc:file=gc.log", "-Xlog:safepoint,gc+heap=debug:file=heap.log"])
    assert row_when(host, jvm.pid, lambda vm: vm["explicit_cycles"] == 20)["source"] == "log"


def test_a_finding_needs_no_watching(host):
    jvm = host.java("gc=30", "wait", agent=None, flags=[LOG])
    row_when(host, jvm.pid, lambda vm: vm["window_explicit_cycles"] == 30)
    assert "explicit-gc" in [row["finding"] for row in host.show("findings", "--vm", str(jvm.pid))]


def test_each_cycle_comes_once_across_rotation_and_the_end(host):
    jvm = host.java("gc=5", "wait", *["gc=15", "sleep=40"] * 10, "wait", "gc=20", agent=None,
                    flags=[f"{LOG}::filecount=30,filesize=16k", "-Xlog:gc:file=all.txt"])
    watcher = Watcher(host, "cycles", jvm.pid)
    vms = Watcher(host, "vms", jvm.pid)
    watcher.until(lambda rows: len(rows) == 5)
    vms.until(len)
    jvm.resume().until_waiting()
    assert jvm.resume().wait() == 0
    text = (host.folder / "all.txt").read_text()
    assert [row["gc_id"] for row in watcher.until(lambda rows: len(rows) >= 175)] == gc_ids(text)
    last = vms.until(lambda rows: rows[-1]["cycles"] == 175 or rows[-1]["state"] == "exited")[-1]
    assert (last["pause_total_us"], last["lost_records"]) == (sum(pauses_us(text)), 0)
    assert len(list(host.folder.glob("gc.log.*"))) > 5


def test_following_goes_on_after_a_look_at_an_empty_new_file(host):
    jvm = host.java(*["gc", "wait"] * 3, agent=None, flags=[LOG])
    watcher = Watcher(host, "cycles", jvm.pid)
    watcher.until(len)
    watcher.process.send_signal(signal.SIGSTOP)
    host.jcmd(jvm, "VM.log", "rotate")
    jvm.resume().until_waiting()
    host.jcmd(jvm, "VM.log", "rotate")
    watcher.process.send_signal(signal.SIGCONT)
    watcher.until(lambda rows: len(rows) == 2)
    jvm.resume().until_waiting()
    assert [row["gc_id"] for row in watcher.until(lambda rows: len(rows) >= 3)] == [0, 1, 2]


def test_totals_outlast_the_files_that_rotation_removed(host):
    jvm = host.java("gc=60", "wait", agent=None, flags=[f"{LOG}::filecount=2,filesize=8k"])
    vm = row_when(host, jvm.pid, lambda vm: vm["source"] == "log" and cycles_of(host, jvm.pid)[-1]["gc_id"] == 59)
    assert vm["full_cycles"] == 60 > len(cycles_of(host, jvm.pid))


def test_an_earlier_runs_files_are_not_this_jvms(host):
    flags = [f"{LOG}::filecount=9,filesize=8k"]
    host.output(java_command("gc=20", agent=None, flags=flags))
    jvm = host.java("gc=2", "wait", agent=None, flags=flags)
    assert row_when(host, jvm.pid, lambda vm: vm["explicit_cycles"])["source"] == "log"
    wait_for(lambda: [row["gc_id"] for row in cycles_of(host, jvm.pid)] == [0, 1])


def test_copytruncate(host):
    jvm = host.java("gc=9", "wait", "gc=2", "wait", agent=None, flags=[f"{LOG}::filecount=0"])
    watcher = Watcher(host, "cycles", jvm.pid)
    watcher.until(lambda rows: len(rows) == 9)
    shutil.copy(host.folder / "gc.log", host.folder / "gc.log.1")
    os.truncate(host.folder / "gc.log", 0)
    jvm.resume()
    assert [row["gc_id"] for row in watcher.until(lambda rows: len(rows) >= 11)] == list(range(11))


def test_standard_output_counts_only_if_the_jvm_logs_to_it(host):
    host.output(["sh", "-c", '"$@" >out', "sh", *java_command("gc=7", agent=None, flags=["-Xlog:gc"])])
    for flags, source in (([], "counters"), (["-Xlog:gc"], "log")):
        with open(host.folder / "out", "a") as out:
            jvm = host.start(java_command("gc=2", "wait", agent=None, flags=flags), stdout=out)
        wait_for(lambda: (host.folder / "out").read_text().endswith("waiting\n"))
        assert row_when(host, jvm.pid, lambda vm: vm["full_cycles"] == 2)["source"] == source
        assert jvm.resume().wait() == 0


def test_a_log_that_is_turned_off_gives_way_to_the_counters(host):
    jvm = host.java("gc=2", "wait", "gc=100", "wait", agent=None, flags=[LOG])
    watcher = Watcher(host, "vms", jvm.pid)
    watcher.until(lambda rows: rows and rows[-1]["source"] == "log")
    host.jcmd(jvm, "VM.log", "disable")
    jvm.resume().until_waiting()
    last = watcher.until(lambda rows: rows[-1]["full_cycles"] == 102)[-1]
    assert (last["source"], last["pause_max_us"]) == ("counters", None)


def test_a_log_in_a_container(host):
    pid = host_pid(host.start_waiting(contained(java_command(
        "gc=20", "wait", agent=None, flags=[f"{LOG}::filecount=9,filesize=8k"]))))
    assert within(pid, "/tmp/gc.log.0").exists()
    assert row_when(host, pid, lambda vm: vm["explicit_cycles"] == 20)["source"] == "log"


@needs_root
def test_root_reads_only_what_the_jvms_user_could(host):
    pid = host_pid(host.start_waiting(contained(java_command(
        "gc=20", "wait", agent=None, flags=[f"{LOG}::filecount=9,filesize=8k"]), user=as_user(NOBODY))))
    row_when(host, pid, lambda vm: vm["explicit_cycles"] == 20)

    def hide(name):
        os.chown(within(pid, f"/tmp/{name}"), 0, 0)
        os.chmod(within(pid, f"/tmp/{name}"), 0o600)
    hide("gc.log.0")
    assert 0 not in [row["gc_id"] for row in cycles_of(host, pid)] and row_of(host, pid)["source"] == "log"
    hide("gc.log")
    assert (row_of(host, pid)["source"], cycles_of(host, pid)) == ("counters", [])


def test_logs_can_be_left_unread(host):
    jvm = host.java("gc", "wait", agent=None, flags=[LOG])
    assert row_of(see_counters(host), jvm.pid)["source"] == "counters"


@pytest.mark.parametrize("collector", ["G1", "Shenandoah"])
def test_the_history_stays_after_an_attach(host, collector):
    jvm = host.java("gc=12", "wait", "gc=3", "wait", agent=None, flags=[LOG], collector=collector)
    before = row_when(host, jvm.pid, lambda vm: vm["explicit_cycles"] == 12)
    cycles, vms = Watcher(host, "cycles", jvm.pid), Watcher(host, "vms", jvm.pid)
    cycles.until(lambda rows: len(rows) == 12)
    vms.until(len)
    host.vmctop("attach", str(jvm.pid))
    assert len(cycles_of(host, jvm.pid)) == 12
    jvm.resume().until_waiting()
    watched = vms.until(lambda rows: rows[-1]["cycles"] == 15)
    for key in ("cycles", "pauses", "pause_total_us"):
        assert [row[key] for row in watched] == sorted(row[key] for row in watched), key
    for vm in (watched[-1], row_of(host, jvm.pid)):
        assert (vm["source"], vm["vm"], vm["cycles"], vm["explicit_cycles"]) == ("agent", before["vm"], 15, 15)
        assert vm["pause_max_us"] >= before["pause_max_us"]
    for rows in (cycles.until(lambda rows: len(rows) >= 15), cycles_of(host, jvm.pid)):
        assert [row["gc_id"] for row in rows] == list(range(15))


def test_an_attach_amid_gcs_loses_and_doubles_none(host):
    jvm = host.java("gc", "wait", "collecting", "wait", agent=None, flags=[LOG], collector="Serial")
    watcher = Watcher(host, "cycles", jvm.pid)
    watcher.until(len)
    jvm.resume()
    watcher.until(lambda rows: len(rows) > 10)
    host.vmctop("attach", str(jvm.pid))
    watcher.until(lambda rows: rows[-1]["seq"])
    jvm.resume().until_waiting()
    ids = gc_ids((host.folder / "gc.log").read_text())
    assert [row["gc_id"] for row in watcher.until(lambda rows: rows[-1]["gc_id"] == ids[-1])] == ids


def after_a_start_script(host, *steps, flags=(), agent=None, **options):
    """The process is older than the JVM in it, and so than the zero of the log's uptimes."""
    command = java_command(*steps, agent=agent, flags=[LOG, *flags], **options)
    return host.start_waiting(["sh", "-c", 'sleep 2; exec "$@"', "-", *command])


def test_an_agent_whose_ring_has_wrapped_doubles_no_gc(host):
    jvm = after_a_start_script(host, "gc=600", "wait", flags=["-XX:-UsePerfData"], collector="Serial", agent="")
    assert row_when(host, jvm.pid, lambda vm: vm["cycles"] >= 600)["cycles"] == 600


def test_an_attach_leaves_the_times_of_logged_cycles(host):
    jvm = after_a_start_script(host, "gc=3", "wait")
    before = wait_for(lambda: (rows := host.show("cycles", "--vm", str(jvm.pid)))[2:] and rows)
    host.vmctop("attach", str(jvm.pid))
    assert [row["time"] for row in host.show("cycles", "--vm", str(jvm.pid))] == [row["time"] for row in before]


@pytest.mark.parametrize("collector, counters", [("G1", "+"), ("G1", "-"), ("Shenandoah", "-")])
def test_gcs_that_an_attached_agent_has_yet_to_publish_come_once(host, collector, counters):
    jvm = after_a_start_script(host, "gc=3", "wait", "gc=2", "wait", "gc", "wait", collector=collector,
                               flags=[f"-XX:{counters}UsePerfData"])
    host.vmctop("attach", str(jvm.pid))
    with thread_frozen(jvm.pid):
        jvm.resume().until_waiting()
        watcher = Watcher(host, "cycles", jvm.pid)
        watcher.until(len)
    jvm.resume().until_waiting()
    assert [row["gc_id"] for row in watcher.until(lambda rows: rows[-1]["gc_id"] == 5)] == list(range(6))


def test_a_marking_that_outlasts_an_attach_is_not_lost(host):
    jvm = host.java("gc", "wait", "gc", "wait", "gc", "wait", agent=None,
                    flags=[LOG, "-XX:+ExplicitGCInvokesConcurrent", "-XX:ConcGCThreads=1"])
    cycles, vms = Watcher(host, "cycles", jvm.pid), Watcher(host, "vms", jvm.pid)
    cycles.until(lambda rows: len(rows) == 2)
    with thread_frozen(jvm.pid, "G1 Conc#0"):
        jvm.resume()
        cycles.until(lambda rows: len(rows) == 3)
        host.vmctop("attach", str(jvm.pid))
        # Longer than a reader waits for the agent's first cycle.
        attached_s = row_of(host, jvm.pid)["uptime_s"]
        vms.until(lambda rows: rows and rows[-1]["uptime_s"] > attached_s + 2.5)
    jvm.until_waiting()
    cycles.until(lambda rows: len(rows) == 4)
    jvm.resume().until_waiting()
    assert [row["gc_id"] for row in cycles.until(lambda rows: len(rows) >= 6)] == list(range(6))
    for vm in (vms.until(lambda rows: rows[-1]["cycles"] >= 6)[-1], row_of(host, jvm.pid)):
        assert (vm["cycles"], vm["pauses"]) == (6, 9)


def test_what_is_allocated_after_an_attach_counts_once(host):
    jvm = host.java("garbage=100", "gc", "wait", "garbage=100", "gc", "wait", agent=None, flags=[LOG, "-Xmn16m"],
                    collector="Serial")
    before = row_when(host, jvm.pid, lambda vm: vm["explicit_cycles"] == 1)["alloc_bytes"]
    host.vmctop("attach", str(jvm.pid))
    jvm.resume().until_waiting()
    vm = row_when(host, jvm.pid, lambda vm: vm["explicit_cycles"] == 2 and vm["alloc_bytes"] > before + 95 * MB)
    assert vm["alloc_bytes"] < before + 105 * MB


def test_a_recorder_writes_each_cycle_once_across_restarts_and_an_attach(host):
    jvm = host.java("gc=4", "wait", "gc=3", "wait", "gc=2", "wait", agent=None, flags=[LOG])
    for count in (4, 7, 9):
        recorder = Recorder(host, "--vm", str(jvm.pid))
        recorder.has("cycles", count)
        recorder.stop()
        if count == 7:
            host.vmctop("attach", str(jvm.pid))
        if count < 9:
            jvm.resume().until_waiting()
    assert [int(row["gc_id"]) for row in recorder.rows("cycles")] == list(range(9)) and "lost" not in recorder.log()
    assert [row["gc_id"] for row in host.show("cycles", "--from", recorder.folder)] == list(range(9))
