"""A release that the agent has no row for gives whole cycles, on every collector."""
import functools
import subprocess

import pytest

import troubles
from attach_targets import attach
from harness import java_command, wait_for
from jdk_collectors import assert_matches_log, log_flags
from jdk_homes import fetch
from renumbered import renumbered_copy
from test_log_files import assert_logs_give_the_agents_cycles

STOP_THE_WORLD = ["Serial", "Parallel", "G1"]
# JDK 9 and 10 are real. The others are a known release under another number.
COLLECTORS = {9: [*STOP_THE_WORLD, "CMS"], 10: [*STOP_THE_WORLD, "CMS"], 19: [*STOP_THE_WORLD, "Z", "Shenandoah"],
              99: [*STOP_THE_WORLD, "Z", "Shenandoah", "GenerationalShenandoah"]}
ORIGINALS = {19: 20, 99: 25}
STEPS = ["wait", "gc", "churn=300", "sleep=100", "gc"]


def make(release, folder):
    return renumbered_copy(fetch(ORIGINALS[release]), folder, release) if release in ORIGINALS else fetch(release)


@pytest.fixture(scope="module")
def home_of(tmp_path_factory):
    return functools.cache(lambda release: make(release, tmp_path_factory.mktemp("release")))


def assert_whole_cycles(host, jdk, collector, agent=""):
    """With `agent` None, it is attached."""
    jvm = host.start_waiting(java_command(*STEPS, jdk=jdk, collector=collector, agent=agent,
                                          flags=log_flags(jdk, collector)), stderr=subprocess.PIPE)
    if agent is None:
        attach(host, jvm.pid)
    # Without JVMTI the agent starts beside the program.
    wait_for(lambda: "safepoint=info" in "".join(
        line for line in host.jcmd(jvm, "VM.log", "list").splitlines() if "/proc/self/fd/" in line), "the log")
    output, errors = jvm.communicate(b"\n", timeout=120)
    assert (jvm.returncode, output) == (0, b"done\n") and b"vmctop:" not in errors
    rows = assert_matches_log(host, jdk, collector)
    requested = [row for row in rows if row["cause"] == "System.gc()" and row["type"] != "young"]
    assert len(rows) > 3 and requested
    assert None not in [requested[0][key] for key in ("gc_id", "type", "heap_before_bytes", "heap_after_bytes", "pause_us")]
    # A known release has these, at an offset that only its row gives.
    assert {row["requested_bytes"] for row in rows} == {None}
    return rows


@pytest.mark.parametrize("release, collector", [(release, name) for release in COLLECTORS for name in COLLECTORS[release]])
def test_every_collector_gives_whole_cycles(host, home_of, release, collector):
    rows = assert_whole_cycles(host, home_of(release), collector)
    assert any(row["cpu_us"] is not None for row in rows) == (release < 21)


@pytest.mark.parametrize("release, collector", [(release, name) for release in (9, 10) for name in COLLECTORS[release]])
def test_the_first_unified_logs_give_the_agents_cycles(host, home_of, release, collector):
    assert_logs_give_the_agents_cycles(host, {"jdk": home_of(release), "collector": collector})


@pytest.mark.parametrize("collector", COLLECTORS[99])
def test_jvmti_on_adds_cpu_time(host, home_of, collector):
    rows = assert_whole_cycles(host, home_of(99), collector, agent="jvmti=on")
    assert any(row["cpu_us"] is not None for row in rows)


@pytest.mark.parametrize("release, collector", [(19, "G1"), (99, "Z")])
def test_after_an_attach(host, home_of, release, collector):
    assert_whole_cycles(host, home_of(release), collector, agent=None)


def test_an_out_of_memory_error_is_seen(host, home_of):
    jvm = host.start_waiting(troubles.command("wait", "survive=heap", "wait", jdk=home_of(99), collector="Serial"))
    host.vm_when(lambda vm: vm["heap_used_bytes"])
    jvm.resume().until_waiting()
    vm = host.vm_when(lambda vm: vm["out_of_memory_errors"])
    assert (vm["out_of_memory_errors"], vm["out_of_memory_space"]) == (1, "heap")


def strip(jdk):
    subprocess.run(["strip", jdk / "lib/server/libjvm.so"], check=True)


def remove_management(jdk):
    (jdk / "lib/libmanagement_ext.so").unlink()


@pytest.mark.parametrize("take_away", [strip, remove_management])
def test_either_symbols_or_the_management_module_will_do(host, take_away):
    jdk = make(99, host.folder)
    take_away(jdk)
    assert_whole_cycles(host, jdk, "G1")


def test_with_neither_no_slot_is_guessed(host):
    jdk = make(99, host.folder)
    strip(jdk)
    remove_management(jdk)
    result = host.run(java_command("gc", "exit=7", jdk=jdk, collector="Z", agent="jvmti=on"))
    assert (result.returncode, result.stdout) == (7, "")
    assert "cycles are not shown: this JDK release is unknown" in result.stderr
    assert host.only_vm()["cycles"] is None


@pytest.mark.parametrize("release", [9, 99])
def test_a_program_that_uses_the_management_module_is_unharmed(host, home_of, release):
    plain, watched = (host.run(java_command("report", "gc", jdk=home_of(release), flags=["-Xcheck:jni"], agent=agent))
                      for agent in (None, "jvmti=on"))
    assert (watched.returncode, watched.stderr) == (0, "") and "allocated" in watched.stdout
    assert [line.split()[0] for line in watched.stdout.splitlines()] == [line.split()[0] for line in plain.stdout.splitlines()]
