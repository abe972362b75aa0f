"""`vmctop profile alloc` and `ages`, on programs whose heaps are known."""
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from attach_targets import public_copy
from container import HIDE_LIBRARIES, NOBODY, as_user, contained, host_pid, needs_root, within
from harness import AGENT, BUILD, COLLECTORS, ROOT, wait_for
from profiling import (NO_OTHER_GCS, allocator_command, assert_unharmed, check_ages, check_allocated_bytes,
                       check_small_beside_big, finish, finish_rows, listening_port, live_through_gcs, logged_gcs,
                       profile_step, profiler_thread, refusal, shop_command, start_allocator, start_profile, step, total)


def line_of(code):
    lines = (ROOT / "tests/programs/profiled/Allocator.java").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if code in line)


def load_competing_agent(host, jvm):
    return host.jcmd(jvm, "JVMTI.agent_load", BUILD / "tests/libcompeting_agent.so")


def weak_references(host, jvm):
    return int(re.search(r"weak refs: (\d+)", host.jcmd(jvm, "Thread.print"))[1])


def test_sites_match_the_jvms_count_and_the_source(host):
    jvm = start_allocator(host, f"-agentpath:{AGENT}")
    rows = check_allocated_bytes(host, jvm)
    assert rows[0]["class"] == "Allocator$Garbage"
    assert rows[0]["stack"].split(";")[:2] == [f"Allocator.small(Allocator.java:{line_of('new Garbage')})",
                                               f"Allocator.step(Allocator.java:{line_of('small(count)')})"]
    assert rows[0]["alloc_objects"] == total(rows, "alloc_objects", "Allocator$Garbage")
    assert rows == sorted(rows, key=lambda row: -row["alloc_bytes"])
    assert rows[1]["cumulative_pct"] == pytest.approx(rows[0]["self_pct"] + rows[1]["self_pct"], abs=0.01)
    assert rows[-1]["cumulative_pct"] == pytest.approx(100)
    assert_unharmed(jvm)


def test_small_objects_beside_large_arrays(host):
    check_small_beside_big(host, start_allocator(host, collector="Serial"))


@pytest.mark.parametrize("collector", COLLECTORS)
def test_without_tlabs_small_objects_are_counted_or_reported_missing(host, collector):
    """With 1,800 samples, the standard error is 2.3%."""
    rows, said = profile_step(host, start_allocator(host, "-XX:-UseTLAB", collector=collector), "small", 3_000_000)
    is_right = total(rows, "alloc_objects", "Allocator$Garbage") == pytest.approx(3_000_000, rel=0.15)
    assert "-XX:-UseTLAB" in said or (is_right and not said)


def test_live_depth_cutoff_thread_and_folded(host):
    """The standard errors are 4% for Kept, and 2.4% for the arrays."""
    jvm = start_allocator(host, "-Xcheck:jni")

    def profiled(*options, **format):
        profile = start_profile(host, "alloc", jvm.pid, *options, **format)
        for name, count in [("small", 2_000_000), ("keep", 320_000), ("thread", 2000), ("gc", 0)]:
            step(jvm, name, count)
        return profile
    rows = finish_rows(profiled("--depth", "1", "--cutoff", "5%"))
    assert {row["class"] for row in rows} == {"Allocator$Garbage", "Allocator$Kept", "int[]"}
    assert all(row["stack"] == row["site"] for row in rows)
    assert total(rows, "live_bytes", "Allocator$Garbage") == total(rows, "live_objects", "int[]") == 0
    assert total(rows, "live_objects", "Allocator$Kept") == pytest.approx(320_000, rel=0.25)
    stacks = dict(line.rsplit(" ", 1) for line in finish(profiled("--thread", "work*", format="folded")).splitlines())
    [arrays] = [stack for stack in stacks if stack.endswith(";Allocator.medium;int[]")]
    assert all(stack.startswith("java.lang.Thread.run;") for stack in stacks)
    assert int(stacks[arrays]) == pytest.approx(2000 * 40_016, rel=0.15)
    assert "Allocator.small(Allocator.java:" in finish(profiled(format="table"))
    assert_unharmed(jvm)


def test_ages_at_every_gc(host):
    log = host.folder / "gc.log"
    jvm = start_allocator(host, *NO_OTHER_GCS, f"-Xlog:gc:{log}")
    rows = live_through_gcs(host, jvm, "--gc", "all")
    ids = logged_gcs(log)
    assert sorted({row["gc_id"] for row in rows}) == ids and len(ids) == 10
    check_ages([row for row in rows if row["gc_id"] == ids[-1]])
    assert [row["old_objects"] > 0 for row in rows if row["class"] == "Allocator$Kept"] == [False] * 3 + [True] * 7
    rows = live_through_gcs(host, jvm, "--gc", "-8", "--age-limit", "2")
    assert {row["gc_id"] for row in rows} == {logged_gcs(log)[11]}
    assert total(rows, "young_objects", "Allocator$Kept") == 0 < total(rows, "old_objects", "Allocator$Kept")
    assert_unharmed(jvm)


def test_the_demos_leak_comes_first(host):
    shop = host.start(shop_command(host.folder, 3000, "-XX:+UseG1GC", "-Xmx128m", "-Xmn4m", "-Xlog:gc"))
    wait_for(lambda: listening_port(shop.pid), "Tomcat")
    profile = start_profile(host, "ages", shop.pid)
    # Of what it has logged so far, none counts.
    os.read(shop.stdout.fileno(), 1 << 16)
    young_gcs = 0
    while young_gcs < 12:
        young_gcs += "Pause Young" in shop.read_line()
    first = finish_rows(profile)[0]
    assert first["class"] == "byte[]" and first["old_bytes"] > 0


def test_a_killed_or_stopped_vmctop_leaves_no_cost(host):
    jvm = start_allocator(host)
    before = weak_references(host, jvm)
    files = len(os.listdir(f"/proc/{jvm.pid}/fd"))
    for kind, number in [("alloc", signal.SIGKILL), ("ages", signal.SIGSTOP)]:
        profile = start_profile(host, kind, jvm.pid)
        step(jvm, "keep", 200_000)
        assert weak_references(host, jvm) > before + 100
        profile.send_signal(number)
        wait_for(lambda: not profiler_thread(jvm.pid), "the profiler to end")
        # Each compilation that is queued has one too.
        wait_for(lambda: weak_references(host, jvm) <= before, "the weak references to go")
    profile.send_signal(signal.SIGCONT)
    assert profile.wait() == 1 and b"leave vmctop running" in profile.stderr.read()
    wait_for(lambda: len(os.listdir(f"/proc/{jvm.pid}/fd")) <= files, "its files to be closed")
    assert "return code: 0" in load_competing_agent(host, jvm)
    assert "another agent holds" in refusal(host, "alloc", jvm.pid)
    assert_unharmed(jvm)


def test_a_second_profile_is_refused_and_the_jvm_may_end(host):
    jvm = start_allocator(host)
    assert host.vmctop("profile", "ages", str(jvm.pid), "--duration", "100ms", "--format", "csv").startswith("gc_id,class,")
    profile = start_profile(host, "alloc", jvm.pid)
    step(jvm, "churn")
    assert "another profile of it is running" in refusal(host, "ages", jvm.pid)
    assert_unharmed(jvm)
    output, errors = profile.communicate()
    assert profile.returncode == 0 and b'"int[]"' in output and b"the JVM has ended" in errors


def check_twice_with_one_copy(host, jvm, pid, **options):
    for _ in range(2):
        profile = start_profile(host, "alloc", pid, **options)
        step(jvm, "medium", 1000)
        assert finish_rows(profile)[0]["class"] == "int[]"
    assert len(set(re.findall(r"\S+-libvmcprofile.so \(deleted\)", Path(f"/proc/{pid}/maps").read_text()))) == 1


def test_in_a_container(host):
    command = contained(allocator_command(), options=["--net"], first=HIDE_LIBRARIES)
    jvm = host.start_waiting(command, stderr=subprocess.PIPE)
    pid = host_pid(jvm)
    check_twice_with_one_copy(host, jvm, pid)
    assert not list(within(pid, "/tmp").glob(".*vmc*"))
    assert_unharmed(jvm)


@needs_root
def test_of_another_user(host):
    with public_copy() as public:
        shutil.copytree(BUILD / "profiled", public / "profiled")
        host.output(["chmod", "-R", "a+rX", public])
        host.output(["cp", "-r", BUILD / "bin", BUILD / "lib", host.folder])
        jvm = host.start_waiting([*as_user(NOBODY), "env", "-C", "/", *allocator_command(classes=public / "profiled")],
                                 stderr=subprocess.PIPE)
        check_twice_with_one_copy(host, jvm, jvm.pid, vmctop=[host.folder / "bin/vmctop"])
        assert_unharmed(jvm)


@pytest.mark.parametrize("arguments, words", [
    ("", "choose from alloc, ages"), ("allocs 1", "no profile 'allocs'"), ("alloc", "needs a JVM's pid"),
    ("alloc x", "not a process id"), ("alloc 1 2", "unexpected"), ("alloc 1 --duration 0", "--duration"),
    ("alloc 1 --depth 513", "from 1 to 512"), ("alloc 1 --cutoff 101", "--cutoff"), ("alloc 1 --gc 3", "not apply"),
    ("alloc 1 --format xml", "json, folded"), ("ages 1 --format folded", "not apply"), ("ages 1 --gc x", "--gc"),
    ("ages 1 --age-limit 0", "--age-limit"), ("alloc 1 --fields clas", "class")])
def test_bad_usage(host, arguments, words):
    assert words in refusal(host, *arguments.split(), status=2)


def test_not_a_jvm(host):
    other = host.start(["cat"])
    assert f"cannot profile {other.pid}" in refusal(host, "alloc", other.pid)
    assert other.poll() is None
