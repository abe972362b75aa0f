import csv
import io
import json
import os
import re
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, VMCTOP, java_command, wait_for

PLAIN_JAVA = java_command("gc", "exit=5", agent=None)


def test_the_three_formats_agree(host, german):
    host.output(java_command("churn=60", "gc"))
    described = host.show("fields")
    for table in ("vms", "cycles"):
        rows = host.show(table)
        text = host.vmctop("show", table, "--format", "csv", env=german)
        cells = list(csv.DictReader(io.StringIO(text)))
        assert list(cells[0]) == list(rows[0]) == [f["key"] for f in described if f["table"] == table]
        for row, line in zip(rows, cells, strict=True):
            for key in row.keys() - {"time", "host_available_bytes"}:
        # A spreadsheet would take gc_flags for a formula, so in CSV it has a guard.
                assert row[key] == (type(row[key])(line[key].removeprefix("'")) if line[key] else None)
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", rows[0]["time"])
        assert len(host.vmctop("show", table).splitlines()) == 1 + len(rows)
    assert all(field["description"] and field["unit"] for field in described)


def test_worst_first_selection_sorting_and_fields(host):
    host.java("wait", agent="name=calm")
    noisy = host.java("gc=5", "wait", agent="name=noisy")
    host.java("wait", agent="name=killed").kill_and_wait()
    host.output(java_command(agent="name=batch"))

    def names(*arguments):
        return [row["name"] for row in host.show("vms", *arguments)]

    assert names() == ["noisy", "calm", "killed", "batch"]
    assert names("--sort", "-name") == ["noisy", "killed", "calm", "batch"]
    assert names("--vm", "[bc]*") == ["calm", "batch"]
    assert names("--vm", str(noisy.pid)) == names("--vm", host.show("vms")[0]["vm"]) == ["noisy"]
    assert host.vmctop("--vm", "noisy", "show", "vms", "--format=csv", "--fields=pid,name") == \
        f"pid,name\n{noisy.pid},noisy\n"
    assert [line.split()[0] for line in host.vmctop().splitlines()] == ["NAME", *names()]
    assert len(host.objects()) == 4


@pytest.mark.parametrize("name", ['a,"b"\\\nc', "=cmd|' /C calc'!A0", "東京タワー", "漢" * 60, "\033[2Jx"])
def test_names_stay_text(host, name):
    host.publisher(name, "wait")
    kept = name.encode()[:127].decode(errors="ignore").replace("\033", "?")
    assert host.only_vm()["name"] == kept
    [row] = csv.DictReader(io.StringIO(host.vmctop("show", "vms", "--format", "csv")))
    assert row["name"] == ("'" + kept if name[0] == "=" else kept)
    assert len(host.vmctop().splitlines()) == 2
    assert host.vmctop(env={"LC_ALL": "C"}).isascii()


@pytest.mark.parametrize("arguments, words", [
    (["shwo"], "did you mean 'show'"),
    (["show"], "vms, cycles"),
    (["show", "gcs"], "no table 'gcs'"),
    (["show", "vms", "extra"], "'extra'"),
    (["show", "vms", "--format", "xml"], "table, csv, json"),
    (["show", "vms", "--fields", "name,rss"], "did you mean 'rss_bytes'"),
    (["show", "vms", "--fields", ""], "no field"),
    (["show", "cycles", "--sort", "-puase_us"], "did you mean 'pause_us'"),
    (["show", "vms", "--folow"], "did you mean --follow"),
    (["show", "vms", "--sort"], "needs a value"),
    (["--interval", "soon"], "us, ms, s, m"),
    (["--interval", "0"], "at least"),
    (["--segment", "a/b"], "letters, digits"),
    (["run"], "needs a command"),
    (["clean", "-x"], "'-x'"),
    (["clean", "--keep"], "the VMs that ended within"),
    (["explain", "shop"], "use --vm"),
])
def test_bad_usage_names_cause_and_fix(host, arguments, words):
    result = host.run([VMCTOP, *arguments])
    assert (result.returncode, result.stdout) == (2, "") and words in result.stderr


def test_help_version_and_an_empty_segment(host):
    assert all(word in host.vmctop("--help") for word in ("run", "show", "clean", "--segment"))
    assert "--follow" in host.vmctop("show", "--help")
    assert re.fullmatch(r"vmctop \d+\.\d+\.\d+\n", host.vmctop("--version"))
    assert "vmctop run" in host.run([VMCTOP]).stderr
    assert host.show("cycles") == []


def test_a_full_output_is_an_error(host):
    with open("/dev/full", "w") as full:
        result = host.run([VMCTOP, "show", "fields"], stdout=full)
    assert result.returncode == 1 and "No space left" in result.stderr


def follow(host, table, *arguments):
    return host.start([VMCTOP, "show", table, "--follow", "--format", "json", *arguments],
                      stderr=subprocess.PIPE)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_follow_prints_each_cycle_once_and_drains(host, stop):
    jvm = host.java("gc", "wait", "gc=3", agent="name=early")
    # The agent's thread publishes a cycle after System.gc() returns, and this follower reads only once an hour.
    wait_for(lambda: host.show("cycles"), "the first cycle to be published")
    follower = follow(host, "cycles", "--fields", "name,gc_id", "--interval", "1h")
    assert json.loads(follower.read_line()) == {"name": "early", "gc_id": 0}
    jvm.resume().wait()
    host.output(java_command("gc=2", agent="name=late"))
    follower.send_signal(stop)
    assert [tuple(json.loads(line).values()) for line in follower.stdout] == [
        ("early", 1), ("early", 2), ("early", 3), ("late", 0), ("late", 1)]
    assert follower.wait() == 0


def test_follow_keeps_up_beyond_the_ring(host):
    follower = follow(host, "cycles", "--fields", "seq")
    host.start(java_command("gc=1500", collector="Serial"))
    assert [json.loads(follower.read_line())["seq"] for _ in range(1500)] == list(range(1500))


def test_a_slow_follower_reports_overwritten_cycles(host):
    publisher = host.publisher("storm", "cycles=1", "wait", "cycles=2000")
    follower = follow(host, "cycles", "--fields", "seq", "--interval", "1h")
    follower.read_line()
    publisher.resume().wait()
    follower.terminate()
    output, errors = follower.communicate()
    assert len(output.splitlines()) == 512 and b"1488 cycles were overwritten" in errors


def test_follow_ends_when_its_pipe_is_closed(host):
    follower = follow(host, "cycles")
    follower.stdout.close()
    assert follower.wait(timeout=30) == 0


def test_states_and_a_pause_in_progress(host):
    jvm = host.java("wait")
    follower = follow(host, "vms", "--interval", "20ms", "--fields", "state")
    for action, state in ((signal.SIGSTOP, "stopped"), (signal.SIGCONT, "running"), (signal.SIGKILL, "died")):
        jvm.send_signal(action)
        wait_for(lambda: json.loads(follower.read_line())["state"] == state, state)
    host.publisher("stuck", "pause", "wait")
    vm = host.vm_when(lambda vm: vm["why"].startswith("in a GC pause for"))
    assert vm["state"] == "in_gc" and 90 < vm["gc_time_pct"] <= 100


def test_restart_under_the_same_pid_is_a_new_vm(host, own_mounts):
    command = f"{BUILD}/tests/publisher cycles=1; sleep 0.05; echo 1 >/proc/sys/kernel/ns_last_pid; " \
              f"{BUILD}/tests/publisher cycles=2; {VMCTOP} show vms --format json --sort cycles"
    text = host.output([*own_mounts, "--pid", "--fork", "--mount-proc", "sh", "-c", command])
    first, second = map(json.loads, text.splitlines())
    assert first["pid"] == second["pid"] == 2 and first["vm"] != second["vm"]
    outside = host.show("vms", "--sort", "cycles")
    assert [(vm["vm"], vm["pid"]) for vm in outside] == [(first["vm"], None), (second["vm"], None)]


@pytest.mark.skipif(os.geteuid() != 0, reason="changing users needs root")
def test_other_users_read_only_through_the_group(host):
    jvm = host.java("wait", agent="name=shared,group=nogroup")
    host.java("wait", agent="name=private")
    with open(VMCTOP, "rb") as program:  # the user nobody may be unable to read the checkout
        result = host.run(["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups",
                           f"/proc/self/fd/{program.fileno()}", "show", "vms", "--format=csv",
                           "--fields=name,pid,user"], pass_fds=[program.fileno()], cwd="/")
    assert result.stdout == f"name,pid,user\nshared,{jvm.pid},root\n"
    assert "1 of other users" in result.stderr


def test_run_keeps_status_pid_and_the_users_options(host):
    process = host.start([VMCTOP, "run", "--name", "my app", "--agent-options", "refs=off", "--", *PLAIN_JAVA],
                         env={"JAVA_TOOL_OPTIONS": "-Xlog:gc:file=mine.log"})
    assert process.wait() == 5
    vm = host.only_vm()
    assert (vm["name"], vm["pid"], vm["cycles"], vm["weak_refs"]) == ("my app", process.pid, 1, None)
    assert "Pause Full" in (host.folder / "mine.log").read_text()


def test_run_reaches_every_jvm_below_it_once(host):
    result = host.run([VMCTOP, "run", VMCTOP, "run", "sh", "-c", '"$@"; "$@"', "-", *PLAIN_JAVA])
    assert result.returncode == 5 and "vmctop:" not in result.stderr
    assert [vm["cycles"] for vm in host.show("vms")] == [1, 1]
    assert host.run([VMCTOP, "run", "no-such-program"]).returncode == 127
    assert host.run([VMCTOP, "run", "/"]).returncode == 126


@pytest.mark.parametrize("folder, parts, watched", [("a b's", ["bin", "lib"], True),
                                                    ("a=b", ["bin", "lib"], False), ("bare", ["bin"], False)])
def test_run_from_a_moved_tree(host, folder, parts, watched):
    for part in parts:
        shutil.copytree(BUILD / part, host.folder / folder / part)
    result = host.run([Path(host.folder, folder, "bin/vmctop"), "run", "--", *PLAIN_JAVA],
                      env={"XDG_CACHE_HOME": str(host.folder)})
    assert result.returncode == 5
    assert len(host.objects()) == watched != ("running unwatched" in result.stderr)


def test_clean_removes_only_the_dead(host):
    host.java("wait", agent="name=alive")
    host.java("wait").kill_and_wait()
    host.output(java_command())
    assert "removed 0 " in host.vmctop("clean", "--keep", "1h")
    assert "removed 0 " in host.vmctop("clean", "--segment", host.segment[:-1])
    assert "removed 2 " in host.vmctop("clean")
    assert host.only_vm()["name"] == "alive"


def test_ten_thousand_vms_of_one_user_need_few_descriptors(host, own_mounts):
    """Each is a real header without its parts, which would take 3 GB."""
    host.output([BUILD / "tests/publisher", "goodbye"])
    [original] = host.objects()
    header = original.read_bytes()[:1024]
    many_objects = host.folder / "many_objects"
    many_objects.mkdir()
    for number in range(1, 10001):
        size_token_and_pid = struct.pack("3Q", len(header), number, number)
        (many_objects / f"vmctop.{host.segment}.{number:x}").write_bytes(
            (header[:16] + size_token_and_pid + header[40:352]).ljust(len(header), b"\0"))
    command = f"mount --bind many_objects /dev/shm && ulimit -n 1024 && {VMCTOP} show vms --format=csv --fields=vm"
    result = host.run([*own_mounts, "sh", "-c", command])
    assert result.stderr == "" and len(set(result.stdout.split()[1:])) == 10000
