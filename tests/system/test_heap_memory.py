"""A dump's cost in memory, in real cgroups. The JVM's own log tells whether it was paused."""
import os
import re
from pathlib import Path

import pytest

from attach_targets import assert_unharmed
from container import contained
from harness import MB, TIMEOUT_S, VMCTOP, wait_for
from heaps import assert_refused, dump, inspect, pauses, start_filled
from terminal import CLASSES

PRETOUCHED = ["-Xms100m", "-Xmx100m", "-XX:+AlwaysPreTouch"]


def with_mounts(script, *arguments):
    """A prefix that runs a command after the script, with mounts of its own."""
    if os.geteuid() != 0:
        pytest.skip("mounting needs root")
    return ["unshare", "--mount", "sh", "-c", f'{script} && exec "$@"', *(arguments or ["sh"])]


@pytest.mark.parametrize("report", ["classes", "chains"])
def test_from_inside_the_cgroup_the_analysis_counts(host, groups, report):
    group = groups.make()
    jvm = start_filled(host, group, "list", 50, *PRETOUCHED)
    for spare in (20, 130):
        group.leave_spare(spare * MB)
        assert_refused(host, jvm, "shares with the JVM", group.enter, report)
    group.leave_spare(400 * MB)
    assert "java.lang.Object[]," in inspect(host, jvm, group.enter, report).stdout
    assert pauses(jvm) and not group.kills()
    assert_unharmed(jvm)


def test_sampling_the_heap_avoids_the_pause_of_a_histogram(host, groups):
    """This heap's objects are smaller than the typical size that is assumed without a sample."""
    if os.geteuid() != 0:
        pytest.skip("reading another process's memory may need root")
    group = groups.make()
    jvm = start_filled(host, group, "list", 50, *PRETOUCHED)
    group.leave_spare(230 * MB)
    assert_refused(host, jvm, "shares with the JVM", group.enter)
    assert_unharmed(jvm)


def test_a_limit_above_both_counts_and_one_beside_the_jvm_does_not(host, groups):
    pod = groups.make()
    app, sidecar = groups.make(pod), groups.make(pod)
    jvm = start_filled(host, app, "list", 50, *PRETOUCHED)
    pod.leave_spare(130 * MB)
    assert_refused(host, jvm, "shares with the JVM", sidecar.enter)
    small = groups.make()
    small.set_limit(40 * MB)
    assert_refused(host, jvm, "vmctop's cgroup", small.enter)
    assert inspect(host, jvm).returncode == 0
    assert not app.kills()
    assert_unharmed(jvm)


@pytest.mark.parametrize("collector", ["Serial", "Parallel", "G1"])
def test_pages_that_the_gc_would_touch_first_count(host, groups, collector):
    group = groups.make()
    jvm = start_filled(host, group, "buffers", 150, "-Xms2g", "-Xmx2g", "-Xmn1g", collector=collector)
    group.leave_spare(140 * MB)
    assert_refused(host, jvm, "the JVM's cgroup")
    group.leave_spare(700 * MB)
    assert inspect(host, jvm).returncode == 0
    assert not group.kills()
    assert_unharmed(jvm)


def test_zgcs_heap_counts_as_used(host, groups):
    group = groups.make()
    jvm = start_filled(host, group, "buffers", 100, "-Xms300m", "-Xmx300m", collector="Z")
    group.leave_spare(40 * MB)
    del host.env["VMC_SOURCES"]
    used = host.only_vm("--vm", str(jvm.pid))["cgroup_used_bytes"]
    assert used > 300 * MB and used == pytest.approx(group.used(), rel=0.05)
    assert_refused(host, jvm, "the JVM's cgroup", TMPDIR="/dev/shm")
    assert_unharmed(jvm)


def start_with_less_free_memory_than_its_dump(host, group, **options):
    jvm = start_filled(host, group, "buffers", 200, "-Xms240m", "-Xmx240m", "-Xmn10m", "-XX:+AlwaysPreTouch", **options)
    group.leave_spare(170 * MB)
    return jvm


def test_a_dump_that_memory_cannot_hold_goes_to_a_disk(host, groups):
    if host.output(["stat", "-f", "-c", "%T", "/var/tmp"]) == "tmpfs\n":
        pytest.skip("/var/tmp is not on a disk")
    group = groups.make()
    jvm = start_with_less_free_memory_than_its_dump(host, group)
    result = inspect(host, jvm, TMPDIR="/dev/shm")
    assert "byte[]," in result.stdout, result.stderr
    assert not group.kills()
    assert_unharmed(jvm)


def test_with_no_disk_such_a_dump_is_refused(host, groups):
    jvm = start_with_less_free_memory_than_its_dump(
        host, groups.make(), wrap=lambda command: contained(command, pids=False, first="mount -t tmpfs none /var/tmp"))
    assert_refused(host, jvm, "/tmp: kept in memory")
    assert_unharmed(jvm)


def in_overlay(layers, backing="true"):
    """Returns a `wrap` that makes an overlay the JVM's /var/tmp, as a container's root file system is."""
    if os.geteuid() != 0 or "overlay" not in Path("/proc/filesystems").read_text():
        pytest.skip("needs root and overlayfs")
    layers.mkdir()
    script = (f'{backing} && mkdir "$0/lower" "$0/upper" "$0/work" && '
              'mount -t overlay -o "lowerdir=$0/lower,upperdir=$0/upper,workdir=$0/work" none /var/tmp')
    return lambda command: [*with_mounts(script, layers), *command]


def test_an_overlay_on_a_tmpfs_is_not_a_disk(host, groups):
    group = groups.make()
    wrap = in_overlay(host.folder / "layers", 'mount -t tmpfs none "$0"')
    jvm = start_with_less_free_memory_than_its_dump(host, group, wrap=wrap)
    result = inspect(host, jvm, TMPDIR="/var/tmp")
    # vmctop falls back on /tmp, which may be on a disk.
    assert not group.kills()
    assert "byte[]," in result.stdout or "/var/tmp: kept in memory" in result.stderr, result.stderr
    assert_unharmed(jvm)


def test_an_overlay_on_a_disk_is_a_disk(host, groups):
    if host.output(["stat", "-f", "-c", "%T", host.folder]) in ("tmpfs\n", "overlayfs\n"):
        pytest.skip("the test's folder is not directly on a disk")
    layers = host.folder / "layers"
    jvm = start_with_less_free_memory_than_its_dump(host, groups.make(), wrap=in_overlay(layers))
    vmctop = host.start([VMCTOP, "heap", "classes", str(jvm.pid)], env={"TMPDIR": "/var/tmp"})
    wait_for(lambda: list(layers.glob("upper/vmctop-heap-*/heap.hprof")), "the dump to start in the overlay")
    assert b"byte[]" in vmctop.communicate(timeout=TIMEOUT_S)[0]
    assert_unharmed(jvm)


def test_the_console_refuses_too(host, groups, terminal):
    group = groups.make()
    jvm = start_filled(host, group, "list", 50, *PRETOUCHED)
    group.leave_spare(40 * MB)
    terminal.open("--vm", str(jvm.pid), env=["VMC_SOURCES="], width=200).sees(" log .*i Inspect")
    terminal.press(*CLASSES, "Enter").sees("a heap dump may take .* the JVM's cgroup has")
    assert not pauses(jvm)
    assert_unharmed(jvm)


def test_the_hosts_memory_counts(host, groups):
    jvm = start_filled(host, groups.make(), "list", 50, *PRETOUCHED)
    short = host.folder / "meminfo"
    short.write_text(re.sub(r"MemAvailable: +\d+", "MemAvailable: 120000", Path("/proc/meminfo").read_text()))
    assert_refused(host, jvm, "the host has", with_mounts('mount --bind "$0" /proc/meminfo', short))
    assert_unharmed(jvm)


def test_a_cgroup_that_only_the_jvm_can_see(host, groups):
    """This is what a sidecar container sees."""
    group = groups.make()
    jvm = start_filled(host, group, "list", 50, *PRETOUCHED)
    group.leave_spare(20 * MB)
    for prefix in (with_mounts("mount -t tmpfs none /sys/fs/cgroup"), [*group.enter, "unshare", "--cgroup"]):
        assert_refused(host, jvm, "cgroup", prefix)
    assert_unharmed(jvm)


def test_a_jvm_that_would_write_a_second_dump_is_refused(host, groups):
    jvm = start_filled(host, groups.make(), "list", 1, "-XX:+HeapDumpBeforeFullGC")
    assert_refused(host, jvm, "HeapDumpBeforeFullGC")
    assert_unharmed(jvm)


def test_the_analysis_of_a_file_stops_when_memory_runs_out(host, groups):
    group = groups.make()
    jvm = start_filled(host, group, "list", 50, *PRETOUCHED)
    plain, packed = dump(host, jvm), dump(host, jvm, "packed.gz", "-gz=1")
    # A limit cannot be lowered while unwritten pages are in the way.
    host.output(["sync", plain, packed])
    for spare in (12, 30, 45, 60):
        group.leave_spare(spare * MB)
        for report, file in (("classes", plain), ("chains", plain), ("classes", packed)):
            result = host.run([*group.enter, VMCTOP, "heap", report, file], env={"TMPDIR": "/dev/shm"})
            assert result.returncode == 1 and re.search("memory|No space", result.stderr), result.stderr
    assert not group.kills()
    assert_unharmed(jvm)


def test_the_kernel_would_kill_vmctop_first(host, groups):
    jvm = start_filled(host, groups.make(), "list", 1)
    for source in (jvm.pid, dump(host, jvm)):
        # Its output is more than a pipe holds, so it cannot exit before its score is read.
        vmctop = host.start([VMCTOP, "heap", "chains", str(source), "--format", "json"])
        assert vmctop.read_line()
        assert Path(f"/proc/{vmctop.pid}/oom_score_adj").read_text() == "1000\n"
    assert_unharmed(jvm)


def test_the_agent_is_not_loaded_into_a_full_cgroup(host, groups):
    group = groups.make()
    jvm = start_filled(host, group, "list", 1, *PRETOUCHED)
    group.leave_spare(4 * MB)
    result = host.run([VMCTOP, "attach", str(jvm.pid)])
    assert result.returncode == 1 and "the JVM's cgroup" in result.stderr
    assert not host.objects()
    group.leave_spare(40 * MB)
    host.vmctop("attach", str(jvm.pid))
    assert_unharmed(jvm)
