"""`vmctop doctor` names what is missing and a fix that works, and touches nothing."""
import fcntl
import re
import shlex
from pathlib import Path

import pytest

from attach_targets import assert_unharmed, has_listener, public_copy, start_contained, start_plain
from container import NOBODY, as_user, needs_root
from harness import JDK, VMCTOP
from seccomp import without_ptrace


def report_on(host, pid, *arguments):
    """Returns the part of the report about that process."""
    return host.vmctop("doctor", str(pid), *arguments).split("\n\n")[1]


def test_the_suggested_fix_works_and_the_doctor_changes_nothing(host):
    jvm = start_plain(host)
    report = report_on(host, jvm.pid)
    assert report.startswith(f"{jvm.pid} Workload (") and "from its hsperfdata" in report and "problem" not in report
    assert report in host.vmctop("doctor")
    assert not has_listener(jvm.pid) and not host.objects()
    host.vmctop(*shlex.split(re.search("fix: `vmctop (.*)`", report)[1]))
    report = report_on(host, jvm.pid)
    assert "GC cycles, from the agent" in report and "missing" not in report
    assert f"fix: watch it with `vmctop --segment {host.segment}`" in report_on(host, jvm.pid, "--segment", "other")
    assert_unharmed(jvm)


@pytest.mark.parametrize("flags", [("-XX:-UsePerfData", "-XX:+DisableAttachMechanism"),
                                   ("-XX:-UsePerfData", "-XX:-EnableDynamicAgentLoading")])
def test_flags_are_named_wherever_they_came_from(host, flags):
    (host.folder / "options").write_text(" ".join(flags))
    jvm = start_plain(host, "@options")
    report = report_on(host, jvm.pid)
    assert all(re.search(re.escape(flag) + "\n +fix: .*that flag", report) for flag in flags), report
    assert "from its hsperfdata" not in report
    assert_unharmed(jvm)


def test_removed_perf_data_and_an_odd_name(host):
    jvm = start_plain(host, env={"VMC_NAME": "a\033[2J\nb"})
    [file] = Path("/tmp").glob(f"hsperfdata_*/{jvm.pid}")
    file.unlink()
    assert "hsperfdata was removed" in host.vmctop("doctor", str(jvm.pid), preexec_fn=without_ptrace())
    report = report_on(host, jvm.pid)
    assert "counters in its memory" in report and re.match(r"\d+ a.\[2J.b \(", report) and "\033" not in report


@pytest.mark.parametrize("setup, expected", [
    ("mount -t tmpfs -o size=64k none /dev/shm", "the JVM's /dev/shm is full"),
    ("mount -t tmpfs -o ro none /dev/shm", "the JVM's /dev/shm is read-only"),
    ("ulimit -f 200", "--fsize=unlimited")])
def test_an_agent_that_found_no_space(host, own_mounts, setup, expected):
    jvm = start_plain(host, prefix=[*own_mounts, "sh", "-c", f'{setup}; exec "$@"', "sh"], agent="")
    report = report_on(host, jvm.pid)
    assert "its agent could not start" in report and expected in report


def test_a_stripped_libjvm_in_a_container(host):
    libjvm = (JDK / "lib/server/libjvm.so").resolve()
    _, pid = start_contained(host, setup=f"strip -o /tmp/stripped {libjvm}; mount --bind /tmp/stripped {libjvm}")
    report = report_on(host, pid)
    assert "pid 1 in its container" in report and "libjvm.so is stripped" in report


def test_unavailable_data_is_not_called_visible(host):
    blind = host.java("wait", collector="Epsilon", flags=["-Xlog:disable"])
    report = report_on(host, blind.pid)
    assert "its agent cannot see them" in report and "visible: GC cycles" not in report
    report = report_on(host, host.java("wait", agent=None, collector="Shenandoah").pid)
    assert "missing: GC counts and times" in report and "visible: GC counts" not in report


def test_skipped_objects(host):
    publisher = host.publisher("native", "wait")
    [good] = host.objects()
    damaged, newer = (good.with_suffix(suffix) for suffix in (".bad", ".2e"))
    # The lock marks its VM as alive. Otherwise any VM that starts, in another test too, removes it.
    hidden = damaged.with_name(f"new-{damaged.name}")
    with open(hidden, "wb", buffering=0) as file:
        file.write(b"junk")
        fcntl.lockf(file, fcntl.LOCK_EX)
        hidden.rename(damaged)
        newer.write_bytes(good.read_bytes()[:8] + b"\x63\x63" + good.read_bytes()[10:])
        report = host.vmctop("doctor", str(publisher.pid))
        assert len(host.objects()) == 3
    assert f"{damaged} is skipped: it is damaged" in report and f"{newer} is skipped: it is from a newer" in report
    assert "1 running and 0 dead" in report and "visible: what it publishes" in report


def test_the_hosts_own_shm(host, own_mounts):
    report = host.output([*own_mounts, "--pid", "--fork", "--mount-proc", "sh", "-c", 'mount -t tmpfs -o size=4k none /dev/shm; "$0" doctor', VMCTOP])
    assert "problem: /dev/shm is full" in report and "PID namespace" in report and "No JVM is running" in report


@needs_root
def test_permissions(host):
    jvm = start_plain(host, agent="")
    with public_copy() as tree:
        report = host.output([*as_user(NOBODY), tree / "bin/vmctop", "doctor", str(jvm.pid)],
                           env={"XDG_CONFIG_HOME": str(tree)})
    assert "another user's" in report and "VMC_GROUP" in report
    assert re.search("no permission to inspect it\n +fix: run vmctop as root", report)


def test_bad_input(host):
    for arguments, status, expected in (([str(host.start(["sleep", "60"]).pid)], 1, "not a HotSpot JVM"), (["java"], 2, "not a process id"),
                                     (["1", "2"], 2, "unexpected argument")):
        result = host.run([VMCTOP, "doctor", *arguments])
        assert result.returncode == status and expected in result.stderr
