"""Tests cycles that are missing from the agent's GC log, because it was reconfigured or there is none."""
import os
import re
import socket
import subprocess
from pathlib import Path

import pytest

import gc_log
from harness import JDK, java_command, major_version, wait_for
from jdk_collectors import require
from ptrace import ALL_THREADS, freeze_thread
from stripped import stripped_copy

# With no tags named the output gets them all, and on JDK 25 that crashes the JVM, watched or not.
CHANGES = {"disable": "disable",
           "defaults": "output=#{} what=gc*,safepoint*,class+load",
           "fewer-tags": "output=#{} what=gc=off,gc+phases=off decorators=none"}


def vm_log(jvm, arguments):
    """Runs VM.log without the cost of starting jcmd. An earlier jcmd must have made the JVM open its socket."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(f"/tmp/.java_pid{jvm.pid}")
        assert connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED) == jvm.pid
        connection.sendall(f"1\0jcmd\0VM.log {arguments}\0\0\0".encode())
        return connection.makefile().read()


def agents_output(jvm):
    """Returns the number of the agent's log output, if that has the tags and decorators that the agent set."""
    found = re.search(r"#(\d+): file=/proc/self/fd/\d+ (?=\S*\bgc=info)(?=\S*safepoint=info)all=off\S* (none|timenanos)\b",
                      vm_log(jvm, "list"))
    return found and found[1]


def start(host, jdk, collector, *steps, flags=(), agent="history=8192"):
    if major_version(jdk) < (17 if "-Xlog:async" in flags else 11):
        pytest.skip("this JDK has no such log")
    require(jdk, collector)
    jvm = host.java(*steps, jdk=jdk, collector=collector, flags=["-Xmx128m", *flags], agent=agent)
    host.jcmd(jvm, "VM.version", jdk=jdk)
    return jvm


def assert_ids_are_complete(host, at_least):
    rows, vm = host.show("cycles"), host.only_vm()
    assert sorted(row["gc_id"] for row in rows) == list(range(len(rows)))
    assert (vm["cycles"], vm["lost_records"]) == (len(rows), 0) and len(rows) >= at_least
    return sorted(rows, key=lambda row: row["gc_id"])


@pytest.mark.parametrize("collector", ["Parallel", "Z"])
@pytest.mark.parametrize("change, flags", [("disable", ["-Xlog:async"]), ("defaults", [])], ids=["async", "defaults"])
def test_changes_in_the_midst_of_gcs_neither_double_nor_lose_one(host, jdk, collector, change, flags):
    jvm = start(host, jdk, collector, "wait", "collecting", "gc", flags=flags).resume()
    for _ in range(8):
        output = wait_for(lambda: agents_output(jvm), "the agent's log")
        vm_log(jvm, CHANGES[change].format(output))
    assert jvm.resume().wait() == 0
    rows = assert_ids_are_complete(host, at_least=2)
    # Only a Mark End that has to be repeated adds to ZGC's pauses.
    assert all(row["pauses"] >= (3 if collector == "Z" else row["type"] == "full") for row in rows)


def test_a_log_without_the_ring_is_restarted_during_concurrent_cycles(host, jdk):
    """Without symbols the output has a decorator, which JDK 11 must not get while a GC thread is logging."""
    if major_version(jdk) == 8:
        pytest.skip("JDK 8 has no unified log")
    jvm = host.java("wait", "collecting", "gc", jdk=stripped_copy(jdk, host.folder / "jdk"), collector="Z",
                    flags=["-Xmx128m"], agent="history=8192")
    host.jcmd(jvm, "VM.version", jdk=jdk)
    jvm.resume()
    for _ in range(8):
        wait_for(lambda: agents_output(jvm), "the agent's log")
        assert " timenanos" in vm_log(jvm, "list")
        vm_log(jvm, "disable")
    assert jvm.resume().wait() == 0
    assert_ids_are_complete(host, at_least=2)


@pytest.mark.parametrize("collector, change", [("G1", "fewer-tags"), ("Z", "fewer-tags"), ("Shenandoah", "defaults")])
def test_a_changed_log_is_restored(host, collector, change):
    jvm = start(host, JDK, collector, "gc", "wait", "gc=5", "wait", "gc")
    vm_log(jvm, CHANGES[change].format(agents_output(jvm)))
    jvm.resume().until_waiting()
    wait_for(lambda: agents_output(jvm), "the agent's log")
    assert vm_log(jvm, "list").count("/proc/self/fd/") == 1
    assert jvm.resume().wait() == 0
    assert_ids_are_complete(host, at_least=7)


def test_with_the_log_alone_a_gap_counts_as_lost(host):
    jvm = start(host, JDK, "Serial", "wait", "gc=2", "wait", "gc=3", "wait", "gc=2", agent="jvmti=off")
    wait_for(lambda: agents_output(jvm), "the agent's log")
    jvm.resume().until_waiting()
    host.vm_when(lambda vm: vm["cycles"] == 2)
    vm_log(jvm, "disable")
    jvm.resume().until_waiting()
    wait_for(lambda: agents_output(jvm), "the agent's log")
    assert jvm.resume().wait() == 0
    vm = host.only_vm()
    assert vm["cycles"] + vm["lost_records"] == 7


@pytest.mark.parametrize("collector", ["Serial", "Parallel", "CMS"])
def test_a_gc_that_jvmti_misses_is_shown_on_jdk_8(host, jdk, collector):
    if major_version(jdk) > 8:
        pytest.skip("later JDKs log it")
    jvm = host.java("gc", "wait", "gc", jdk=jdk, collector=collector, flags=gc_log.JDK_8_FLAGS)
    host.jcmd(jvm, "GC.class_histogram", jdk=jdk)
    host.vm_when(lambda vm: vm["full_cycles"] == 2)
    assert jvm.resume().wait() == 0
    rows, stops = host.show("cycles"), gc_log.read_jdk_8(host.folder)
    assert [row["gc_id"] for row in rows] == [stop[0] for stop in stops]
    assert all(f"({row['cause']})" in stop[1] for row, stop in zip(rows, stops))
    assert all(0 < row["pause_us"] <= gc_log.stopped_us_on_jdk_8(host.folder)[row["gc_id"]] for row in rows)


def test_sigkill_loses_no_concurrent_cycle_without_symbols(host, jdk):
    if major_version(jdk) == 8:
        pytest.skip("JDK 8 has no ZGC")
    jvm = host.java("gc", "wait", "gc=3", "wait", jdk=stripped_copy(jdk, host.folder / "jdk"), collector="Z")
    tid = freeze_thread(jvm.pid)
    try:
        jvm.resume().until_waiting()
    finally:
        jvm.kill()
        while os.WIFSTOPPED(os.waitpid(tid, ALL_THREADS)[1]):
            pass
    jvm.wait()
    assert_ids_are_complete(host, at_least=4)


def test_a_jvm_that_may_take_a_checkpoint_has_no_descriptor_of_ours(host, jdk):
    """A JDK without CRaC ignores the option, but the agent sees it all the same."""
    jvm = host.start_waiting(java_command("gc", "wait", jdk=jdk, collector="Serial", flags=[
        "-XX:+IgnoreUnrecognizedVMOptions", "-XX:CRaCCheckpointTo=image"]), stderr=subprocess.DEVNULL)
    host.vm_when(lambda vm: vm["full_cycles"] == 1)
    files = host.run(["readlink", *Path(f"/proc/{jvm.pid}/fd").iterdir()]).stdout.splitlines()
    assert files and not [file for file in files if file.startswith(("/memfd:", "/dev/shm/vmctop."))]
    assert host.only_vm()["direct_max_bytes"] is None
