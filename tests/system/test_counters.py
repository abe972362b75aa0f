"""JVMs with no agent. Other people's JVMs are listed too, so each test picks its own by pid."""
import json
import os
import re
import signal
import struct
import sys
from pathlib import Path

import pytest
from pytest import approx

from container import INSIDE, NOBODY, as_user, contained, jvm_with_own_tmp, needs_root, within
from harness import BUILD, JDK, MB, VMCTOP, java_command, wait_for
from jstat import check_against_jstat, row_of, see_every_jvm
from private_counters import PRIVATE, check_private_counters
from recorder import Recorder
from scraper import Server
from seccomp import without_ptrace


@pytest.fixture
def everyone(host):
    return see_every_jvm(host)


def perf_file(pid):
    return Path(re.search(r"/tmp/hsperfdata_\S+", Path(f"/proc/{pid}/maps").read_text())[0])


@pytest.mark.parametrize("collector", ["Serial", "Parallel", "G1", "Z", "Shenandoah"])
def test_figures_match_jstat(host, collector):
    check_against_jstat(host, JDK, collector)


def test_switch_leaves_only_agents(host):
    jvm = host.java("wait", agent=None)
    assert host.show("vms") == []
    assert str(jvm.pid) in host.vmctop("show", "vms", "--fields=pid", env={"VMC_SOURCES": ""}).split()
    result = host.run([VMCTOP, "show", "vms"], env={"VMC_SOURCES": "agents"})
    assert result.returncode == 2 and "set it to agent" in result.stderr


def test_private_counters_match_the_jvms_own_account(host):
    check_private_counters(host, JDK)


def test_private_counters_need_permission_to_ptrace(everyone):
    jvm = everyone.java("gc", "wait", agent=None, flags=[PRIVATE])
    denied = json.loads(everyone.vmctop("show", "vms", "--format=json", "--vm", str(jvm.pid), preexec_fn=without_ptrace()))
    assert (denied["source"], denied["name"], denied["cycles"]) == ("process", "Workload", None)
    report = everyone.vmctop("doctor", str(jvm.pid), preexec_fn=without_ptrace())
    assert re.search(re.escape(PRIVATE) + ".*permission to ptrace.*\n +fix: run vmctop as root", report), report
    assert "heap sizes, from the counters in its memory" in everyone.vmctop("doctor", str(jvm.pid))


def test_a_watcher_follows_the_counters_after_their_file_is_deleted(everyone):
    jvm = everyone.java("gc", "wait", "gc", "wait", agent=None)
    recorder = Recorder(everyone, "--vm", str(jvm.pid))
    recorder.has("vms", 1)
    perf_file(jvm.pid).unlink()
    jvm.resume().until_waiting()
    wait_for(lambda: recorder.rows("vms")[-1]["full_cycles"] == "2")
    assert {row["source"] for row in recorder.rows("vms")} == {"counters"}
    assert row_of(everyone, jvm.pid)["full_cycles"] == 2


def test_damaged_private_counters_are_skipped(everyone):
    jvm = everyone.java("gc", "wait", agent=None, flags=[PRIVATE])
    jvm.send_signal(signal.SIGSTOP)
    wait_for(lambda: row_of(everyone, jvm.pid)["state"] == "stopped")
    with open(f"/proc/{jvm.pid}/mem", "r+b", buffering=0) as memory:
        anonymous = re.findall(r"^(\w+)-(\w+) rw-p 0+ 00:00 0 *$", Path(f"/proc/{jvm.pid}/maps").read_text(), re.MULTILINE)
        [start] = [page for first, end in anonymous for page in range(int(first, 16), int(end, 16), 4096)
                   if os.pread(memory.fileno(), 4, page) == b"\xca\xfe\xc0\xc0"]
        magic, used, first_entry, entries, entry_length = 0, 8, 24, 28, 32
        for offset in (magic, used, first_entry, entries, entry_length):
            whole = os.pread(memory.fileno(), 4, start + offset)
            for damage in (bytes(4), b"\xff" * 4):
                os.pwrite(memory.fileno(), damage, start + offset)
                vm = row_of(everyone, jvm.pid)
                assert (vm["source"], vm["name"], vm["cycles"]) == ("process", "Workload", None), (offset, damage)
            os.pwrite(memory.fileno(), whole, start + offset)
    assert row_of(everyone, jvm.pid)["full_cycles"] == 1


def test_private_counters_complete_the_agents_row(everyone):
    """The agent has seen no GC, so the live data can only be from the counters."""
    jvm = everyone.java("keep=20", "gc", "wait", agent=None, collector="Serial", flags=[PRIVATE])
    before = row_of(everyone, jvm.pid)
    everyone.vmctop("attach", str(jvm.pid))
    after = row_of(everyone, jvm.pid)
    assert (before["source"], after["source"], after["full_cycles"]) == ("counters", "agent", 1)
    assert after["live_basis"] == "upper_bound" and after["old_after_gc_bytes"] == before["old_after_gc_bytes"] > 20e6


def test_jvm_without_counters_comes_from_proc(everyone):
    jvm = everyone.java("gc", "wait", agent=None, flags=["-XX:-UsePerfData"])
    vm = row_of(everyone, jvm.pid)
    assert (vm["source"], vm["name"], vm["state"]) == ("process", "Workload", "running")
    assert [vm[key] for key in ["cycles", "gc_time_pct", "heap_used_bytes", "collector"]] == [None] * 4
    # The window may be under a tenth of a second, and is printed in whole milliseconds.
    assert vm["rss_bytes"] > 10 * MB and vm["cpu_us"] / 1e4 / vm["cpu_pct"] == approx(vm["window_s"], abs=0.0011)
    jvm.send_signal(signal.SIGSTOP)
    wait_for(lambda: row_of(everyone, jvm.pid)["state"] == "stopped")
    assert "vmctop attach" in everyone.rows("plan", "--vm", str(jvm.pid))[0]["why"]


def test_agent_in_another_segment_leaves_a_counters_row_of_the_same_vm(everyone):
    jvm = everyone.start_waiting(java_command("gc", "wait"), env={"VMC_NAME": "orders"})
    own = row_of(everyone, jvm.pid)
    other = everyone.only_vm("--vm", str(jvm.pid), "--segment", f"{everyone.segment}-other")
    assert (own["source"], other["source"]) == ("agent", "counters")
    for key in ["vm", "name", "user", "version", "collector", "heap_max_bytes", "old_max_bytes"]:
        assert own[key] == other[key], key


def test_row_keeps_its_id_and_stays_one_as_the_agent_arrives(everyone):
    jvm = everyone.java("wait", agent=None)
    recorder = Recorder(everyone, "--vm", str(jvm.pid))
    recorder.has("vms", 1)
    everyone.jcmd(jvm, "JVMTI.agent_load", BUILD / "lib/libvmcagent.so")
    wait_for(lambda: recorder.rows("vms")[-1]["source"] == "agent")
    recorder.stop()
    rows = recorder.rows("vms")
    assert rows[0]["source"] == "counters"
    assert len({row["vm"] for row in rows}) == 1 and len({row["time"] for row in rows}) == len(rows)


def test_attach_keeps_the_counts_live_data_and_its_alarm(everyone):
    everyone.write_config("[alarm old-generation]\nfield = old_after_gc_pct\nwarning = 85%")
    jvm = everyone.java("keep=38", "gc", "wait", "gc", "wait", agent=None, collector="Serial")
    only = ["--vm", str(jvm.pid)]
    recorder, server = Recorder(everyone, *only), Server(everyone, *only)
    recorder.has("alarms", 1)
    full_cycles = server.scrape().value("vmctop_gc_full_cycles_total")
    assert full_cycles >= 1
    everyone.vmctop("attach", str(jvm.pid))
    wait_for(lambda: recorder.rows("vms")[-1]["source"] == "agent")
    before, after = recorder.rows("vms")[0], recorder.rows("vms")[-1]
    assert (before["source"], after["finding"]) == ("counters", "heap-too-small")
    for key in ["cycles", "live_bytes", "live_time", "old_after_gc_pct"]:
        assert before[key] == after[key] != ""
    assert row_of(everyone, jvm.pid)["finding"] == "heap-too-small"
    jvm.resume().until_waiting()
    wait_for(lambda: server.scrape().value("vmctop_gc_full_cycles_total") == full_cycles + 1 and
             recorder.rows("vms")[-1]["live_basis"] == "exact")
    recorder.stop()
    assert "ok" not in [row["level"] for row in recorder.rows("alarms") if row["alarm"] == "old-generation"]


def test_its_heap_passes_only_while_its_old_generation_is_seen(everyone):
    jvm = everyone.java("garbage=100", "wait", "gc", "wait", "keep=34", "garbage=300", "sleep=300", "garbage=100",
                        "wait", agent=None)
    assert row_of(everyone, jvm.pid)["why"] == "no old GC seen yet"
    recorder = Recorder(everyone, "--vm", str(jvm.pid))
    jvm.resume().until_waiting()
    wait_for(lambda: [row["why"] for row in recorder.rows("vms")][-1:] == ["some checks need the agent"])
    jvm.resume().until_waiting()
    wait_for(lambda: int(recorder.rows("vms")[-1]["live_bytes"]) > 34e6)
    assert recorder.rows("vms")[-1]["why"] not in ("healthy", "some checks need the agent")


def test_alarms_snapshots_and_serve_cover_it_and_its_end(everyone):
    jvm = everyone.java("keep=38", "gc", "wait", "gc", "wait", agent=None, collector="Serial")
    only = ["--vm", str(jvm.pid)]
    result = everyone.run([VMCTOP, "check", *only])
    assert result.returncode in [1, 2] and "findings on Workload" in result.stdout
    assert everyone.rows("plan", *only)[0]["live_bytes"] == approx(38.6e6, rel=0.08)

    vm, server = row_of(everyone, jvm.pid), Server(everyone, *only)
    scrape = server.scrape()
    assert scrape.value("vmctop_gc_cycles_total") == vm["cycles"]
    assert scrape.value("jvm_gc_collection_seconds_count", gc="MarkSweepCompact") == vm["full_cycles"]
    assert scrape.value("jvm_memory_pool_used_bytes", pool="Tenured Gen") == vm["old_after_gc_bytes"]
    assert scrape.value("vmctop_heap_allocated_bytes_total") is None

    recorder = Recorder(everyone, *only)
    recorder.has("vms", 1)
    jvm.resume().until_waiting()
    wait_for(lambda: recorder.rows("vms")[-1]["full_cycles"] == str(vm["full_cycles"] + 1))
    # It stays a zombie, which tells its end on any kernel.
    jvm.kill()
    wait_for(lambda: [(row["finding"], row["level"]) for row in recorder.rows("alarms")][-1] == ("killed", "critical"),
             lambda: [(row["finding"], row["level"]) for row in recorder.rows("alarms")])
    recorder.stop()
    assert {row["finding"] for row in recorder.rows("alarms")} == {"heap-too-small", "killed"}
    assert everyone.only_vm("--from", recorder.folder)["vm"] == vm["vm"]
    server.scrape_when(lambda now: now.value("vmctop_vm_up") == 0)
    assert everyone.show("vms", *only) == []


def test_jvm_started_later_by_an_old_process_is_found(everyone):
    shell = everyone.start(["sh", "-c", 'read line; exec "$@"', "-", *java_command("wait", agent=None)])
    server = Server(everyone, "--vm", str(shell.pid))
    assert server.scrape().select("vmctop_vm_up") == []
    shell.resume().until_waiting()
    server.scrape_when(lambda scrape: scrape.value("vmctop_heap_max_bytes") == 64 * MB)


def test_stale_file_gives_no_row_whoever_gets_its_pid_and_is_not_deleted(everyone):
    """Alone in a container, where pids can be chosen and no other JVM tidies up."""
    java = " ".join(map(str, java_command("sleep=99000", agent=None)))
    threads = "import threading as t; [t.Thread(target=t.Event().wait).start() for _ in range(8)]; open('up', 'w')"
    reuse = "kill -9 $!; wait; echo 99 >/proc/sys/kernel/ns_last_pid"
    show = f"{VMCTOP} show vms --format=csv --fields=pid,source"
    script = f"""echo 99 >/proc/sys/kernel/ns_last_pid; {java} &
        until {show} | grep -q 100,counters; do sleep 0.05; done
        {reuse}; {sys.executable} -c "{threads}" &
        until [ -e up ]; do sleep 0.05; done; echo $!; {show}
        {reuse}; {java.replace(" ", " -XX:-UsePerfData ", 1)} &
        until {show} | grep -q 100; do sleep 0.05; done; {show}; ls /tmp/hsperfdata_root"""
    assert everyone.output(contained(["sh", "-c", script])).split() == \
        ["100", "pid,source", "pid,source", "100,process", "100"]


def test_damaged_file_is_skipped(everyone):
    jvm, path = jvm_with_own_tmp(everyone, "gc", "wait")
    # The JVM itself would crash on touching what is cut off.
    jvm.send_signal(signal.SIGSTOP)
    wait_for(lambda: row_of(everyone, jvm.pid)["state"] == "stopped")
    whole = path.read_bytes()
    damaged = [b"", whole[:20], whole[:4000], bytes(len(whole)), whole[:28] + b"\xff" * 4 + whole[32:],
               whole[:32] + struct.pack("I", 0) + whole[36:], whole[:32] + b"\xff" * (len(whole) - 32)]
    for content in damaged:
        path.write_bytes(content)
        vm = row_of(everyone, jvm.pid)
        assert (vm["source"], vm["name"], vm["cycles"]) == ("process", "Workload", None)
    path.write_bytes(whole)
    assert row_of(everyone, jvm.pid)["full_cycles"] == 1
    path.unlink()
    os.mkfifo(path)
    assert row_of(everyone, jvm.pid)["full_cycles"] == 1, "from its memory"


@needs_root
def test_root_sees_other_users_counters_and_they_see_only_its_process(everyone):
    theirs = everyone.start_waiting(contained(java_command("gc", "wait", agent=None), user=as_user(NOBODY), pids=False))
    vm = row_of(everyone, theirs.pid)
    assert (vm["source"], vm["user"], vm["full_cycles"]) == ("counters", "nobody", 1)
    assert within(theirs.pid, f"/tmp/hsperfdata_nobody/{theirs.pid}").exists()

    ours = everyone.java("wait")
    look = [INSIDE / "bin/vmctop", "show", "vms", "--format=json", "--vm", ours.pid]
    seen = json.loads(everyone.output(contained(look, user=as_user(NOBODY), pids=False, own_shm=False),
                                      env={"XDG_CONFIG_HOME": "/tmp"}))
    assert (seen["source"], seen["user"], seen["name"]) == ("process", "root", "Workload")
    assert seen["vm"] == row_of(everyone, ours.pid)["vm"]


@needs_root
def test_root_that_may_not_trace_still_reads_counters(everyone):
    """As in a container with Docker's default capabilities."""
    java = " ".join(map(str, [*as_user(NOBODY), *java_command("sleep=99000", agent=None)]))
    script = f"""{java} &
        until {VMCTOP} show vms --fields=source | grep -q counters; do sleep 0.05; done
        setpriv --bounding-set=-sys_ptrace,-sys_admin,-perfmon {VMCTOP} show vms --format=csv --fields=user,source"""
    assert everyone.output(contained(["sh", "-c", script], user=["env"])).split()[1:] == ["nobody,counters"]


def test_full_metaspace_shows_without_the_agent(everyone):
    with open(everyone.folder / "out", "w") as out:
        jvm = everyone.start([JDK / "bin/java", "-XX:MaxMetaspaceSize=12M", "-Dsurvive=true", "-cp", BUILD / "incidents",
                              "Incident", "classes", "500"], stdout=out)
    wait_for(lambda: (everyone.folder / "out").read_text().count("OutOfMemoryError: Metaspace") >= 3)
    vm = row_of(everyone, jvm.pid)
    assert (vm["meta_max_bytes"], vm["finding"], vm["alarm"]) == (12 << 20, "metaspace-growth", "critical")


@pytest.mark.parametrize("finding, arguments", [("explicit-gc", ["system-gc", "32", "1"]), ("humongous", ["humongous", "56", "20"])])
def test_a_watcher_samples_the_causes_of_its_gcs(everyone, finding, arguments):
    jvm = everyone.start([JDK / "bin/java", "-XX:+UseG1GC", "-Xmx128m", "-cp", BUILD / "incidents", "Incident", *arguments])
    recorder = Recorder(everyone, "--vm", str(jvm.pid))
    wait_for(lambda: finding in [row["finding"] for row in recorder.rows("findings")])
