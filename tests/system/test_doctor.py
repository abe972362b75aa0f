"""`vmctop doctor` names what is missing and a fix that works, and touches nothing."""
import re
import shlex
from pathlib import Path

import pytest

from attaching import assert_unharmed, has_listener, public_copy, start_contained, start_plain
from container import NOBODY, as_user, needs_root
from harness import JDK, VMCTOP


def advice(host, pid, *arguments):
    """The part about that process."""
    return host.vmctop("doctor", str(pid), *arguments).split("\n\n")[1]


def test_its_fix_works_and_it_only_looks(host):
    jvm = start_plain(host)
    said = advice(host, jvm.pid)
    assert said.startswith(f"{jvm.pid} Workload (") and "from its hsperfdata" in said and "problem" not in said
    assert said in host.vmctop("doctor")
    assert not has_listener(jvm.pid) and not host.objects()
    host.vmctop(*shlex.split(re.search("fix: `vmctop (.*)`", said)[1]))
    said = advice(host, jvm.pid)
    assert "GC cycles, from the agent" in said and "missing" not in said
    assert f"fix: watch it with `vmctop --segment {host.segment}`" in advice(host, jvm.pid, "--segment", "other")
    assert_unharmed(jvm)


@pytest.mark.parametrize("flags", [("-XX:-UsePerfData", "-XX:+DisableAttachMechanism"),
                                   ("-XX:+PerfDisableSharedMem", "-XX:-EnableDynamicAgentLoading")])
def test_flags_are_named_wherever_they_came_from(host, flags):
    (host.folder / "options").write_text(" ".join(flags))
    jvm = start_plain(host, "@options")
    said = advice(host, jvm.pid)
    assert all(re.search(re.escape(flag) + "\n +fix: .*that flag", said) for flag in flags), said
    assert "from its hsperfdata" not in said
    assert_unharmed(jvm)


def test_removed_perf_data_and_an_odd_name(host):
    jvm = start_plain(host, env={"VMC_NAME": "a\033[2J\nb"})
    [file] = Path("/tmp").glob(f"hsperfdata_*/{jvm.pid}")
    file.unlink()
    said = advice(host, jvm.pid)
    assert "hsperfdata was removed" in said and re.match(r"\d+ a.\[2J.b \(", said) and "\033" not in said


@pytest.mark.parametrize("setup, words", [
    ("mount -t tmpfs -o size=64k none /dev/shm", "its /dev/shm is full"),
    ("mount -t tmpfs -o ro none /dev/shm", "its /dev/shm is read-only"),
    ("ulimit -f 200", "--fsize=unlimited")])
def test_an_agent_that_found_no_room(host, own_mounts, setup, words):
    jvm = start_plain(host, prefix=[*own_mounts, "sh", "-c", f'{setup}; exec "$@"', "sh"], agent="")
    said = advice(host, jvm.pid)
    assert "its agent could not start" in said and words in said


def test_a_stripped_libjvm_in_a_container(host):
    libjvm = (JDK / "lib/server/libjvm.so").resolve()
    _, pid = start_contained(host, setup=f"strip -o /tmp/stripped {libjvm}; mount --bind /tmp/stripped {libjvm}")
    said = advice(host, pid)
    assert "pid 1 in its container" in said and "libjvm.so is stripped" in said


def test_it_does_not_promise_what_is_not_shown(host):
    blind = host.java("wait", collector="Epsilon", flags=["-Xlog:disable"])
    said = advice(host, blind.pid)
    assert "its agent cannot see them" in said and "visible: GC cycles" not in said
    said = advice(host, host.java("wait", agent=None, collector="Shenandoah").pid)
    assert "missing: GC counts and times" in said and "visible: GC counts" not in said


def test_skipped_objects(host):
    publisher = host.publisher("native", "wait")
    [good] = host.objects()
    damaged, newer = (good.with_suffix(suffix) for suffix in (".bad", ".2e"))
    damaged.write_bytes(b"junk")
    newer.write_bytes(good.read_bytes()[:8] + b"\x63\x63" + good.read_bytes()[10:])
    said = host.vmctop("doctor", str(publisher.pid))
    assert f"{damaged} is skipped: it is damaged" in said and f"{newer} is skipped: it is from a newer" in said
    assert "1 running and 0 dead" in said and "visible: what it publishes" in said
    assert len(host.objects()) == 3


def test_the_hosts_own_shm(host, own_mounts):
    said = host.output([*own_mounts, "--pid", "--fork", "--mount-proc", "sh", "-c", 'mount -t tmpfs -o size=4k none /dev/shm; "$0" doctor', VMCTOP])
    assert "problem: /dev/shm is full" in said and "PID namespace" in said and "No JVM is running" in said


@needs_root
def test_permissions(host):
    jvm = start_plain(host, agent="")
    with public_copy() as tree:
        said = host.output([*as_user(NOBODY), tree / "bin/vmctop", "doctor", str(jvm.pid)],
                           env={"XDG_CONFIG_HOME": str(tree)})
    assert "another user's" in said and "VMC_GROUP" in said
    assert re.search("no permission to look into it\n +fix: run vmctop as root", said)


def test_bad_input(host):
    for arguments, status, words in (([str(host.start(["sleep", "60"]).pid)], 1, "not a HotSpot JVM"), (["java"], 2, "not a process id"),
                                     (["1", "2"], 2, "unexpected argument")):
        result = host.run([VMCTOP, "doctor", *arguments])
        assert result.returncode == status and words in result.stderr
