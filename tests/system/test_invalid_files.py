"""Files that are not what their names promise crash no reader, hold none up, and hide no healthy VM."""
import os
import shutil
import socket
import struct
import time
from pathlib import Path

import pytest

from container import jvm_with_own_tmp
from harness import FIXTURES, POOL_PUBLISHER, VMCTOP, wait_for
from recorder import Recorder
from scraper import Server

TRACE = FIXTURES / "traces/h2.csv"


def sparse(path):
    with open(path, "wb") as file:
        file.truncate(1 << 40)


def unix_socket(path):
    # By a short name, since an address has only 108 bytes.
    folder = os.open(path.parent, os.O_PATH)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"/proc/self/fd/{folder}/{path.name}")
    os.close(folder)


def remove(path):
    if path.is_dir():
        path.rmdir()
    else:
        path.unlink(missing_ok=True)


INVALID_FILES = {"fifo": os.mkfifo, "folder": Path.mkdir, "socket": unix_socket, "sparse": sparse,
                 "endless": lambda path: path.symlink_to("/dev/zero"), "loop": lambda path: path.symlink_to(path.name)}


@pytest.fixture
def shm(host):
    """Gives the path of a name in the host's segment."""
    yield lambda name: Path(f"/dev/shm/vmctop.{host.segment}.{name}")
    for path in host.objects():
        remove(path)


def refusal(host, *arguments):
    result = host.run([VMCTOP, *arguments])
    assert result.returncode in (1, 2, 3) and result.stderr.startswith("vmctop: "), result
    return result.stderr


def test_every_reader_sees_the_healthy_vm_among_invalid_and_shrinking_objects(host, shm, terminal):
    host.start_waiting([POOL_PUBLISHER, "heap", "used=5", "created=a#1", "wait"]).kill_and_wait()
    shrinking = host.objects()
    host.publisher("healthy-one", "cycles=3", "wait")
    for number, create in enumerate(INVALID_FILES.values()):
        create(shm(number))
        create(shm(f"heap.{number}"))
    recorder, server = Recorder(host), Server(host)
    follower = host.start([VMCTOP, "show", "cycles", "--follow", "--format", "csv", "--fields", "name"])
    terminal.open().sees("healthy-one")
    recorder.has("pools", 1)
    assert server.scrape().select("vmctop_vm_up", name="healthy-one")
    for size in (4096, 0):
        for path in shrinking:
            path.chmod(0o600)
            os.truncate(path, size)
        recorder.has("vms", len(recorder.rows("vms")) + 4)

    host.publisher("later-one", "cycles=1", "wait")
    terminal.when(lambda screen: "healthy-one" in screen and "later-one" in screen)
    server.scrape_when(lambda scrape: {"healthy-one", "later-one"} == set(scrape.by("name", "vmctop_vm_up")))
    wait_for(lambda: follower.read_line() == "later-one\n")
    recorder.has("cycles", 4)
    recorder.stop()
    assert terminal.press("q").exit_status() == 0
    assert {"healthy-one", "later-one"} <= {row["name"] for row in host.show("vms", "--from", recorder.folder)}
    assert "2 running and 0 dead VMs" in host.run([VMCTOP, "doctor"]).stdout
    assert host.run([VMCTOP, "check"]).returncode in (0, 1)
    host.vmctop("clean")
    assert {row["name"] for row in host.show("vms")} == {"healthy-one", "later-one"}


def test_a_cycle_with_no_time_spoils_no_recording(host):
    host.publisher("damaged", "cycles=2", "wait").kill_and_wait()
    [path] = host.objects()
    path.chmod(0o600)
    with open(path, "r+b") as file:
        [cycles] = struct.unpack_from("I", file.read(1024), 360)
        # Past the ring's head, the slot's sequence and the cycle's number.
        file.seek(cycles + 64 + 8 + 8)
        file.write(b"\xff" * 8)
    assert [row["time"] is None for row in host.show("cycles", "--sort", "seq")] == [True, False]
    host.publisher("healthy", "cycles=3", "wait")
    recorder = Recorder(host)
    recorder.has("cycles", 4)
    recorder.stop()
    assert len(host.show("cycles", "--from", recorder.folder)) == 4


@pytest.mark.parametrize("kind", INVALID_FILES)
def test_as_a_pool_a_configuration_or_a_snapshot(host, shm, kind):
    INVALID_FILES[kind](shm("pool.p"))
    assert "pool 'p' exists already" in refusal(host, "pool", "create", "p", "--size", "4K")
    assert "pool" in refusal(host, "pool", "gc", "p")
    assert host.run([VMCTOP, "pool", "remove", "p"]).returncode in (0, 1)
    INVALID_FILES[kind](host.folder / "invalid")
    assert refusal(host, "show", "vms", "--config", "invalid").startswith("vmctop: invalid")
    assert refusal(host, "plan", "--from", "invalid").startswith("vmctop: invalid")


def test_in_place_of_a_jvms_counters(host):
    del host.env["VMC_SOURCES"]
    jvm, path = jvm_with_own_tmp(host, "gc", "wait")
    os.truncate(path, 1 << 40)
    assert host.only_vm("--vm", str(jvm.pid))["full_cycles"] == 1
    for create in INVALID_FILES.values():
        remove(path)
        create(path)
        assert host.only_vm("--vm", str(jvm.pid))["full_cycles"] == 1, "from its memory"
        assert str(jvm.pid) in host.run([VMCTOP, "doctor", str(jvm.pid)]).stdout


def test_a_configuration_may_come_through_a_pipe_or_be_none(host):
    late = host.run(["bash", "-c", '"$0" show vms --config <(sleep 0.1; echo "[wrong]")', VMCTOP])
    assert ":1: unknown section 'wrong'" in late.stderr
    host.vmctop("show", "vms", "--config", "/dev/null")


def test_replay_passes_over_what_is_no_file(host):
    shutil.copy(TRACE, host.folder)
    for name in INVALID_FILES.keys() - {"sparse"}:
        INVALID_FILES[name](host.folder / f"{name}.csv")
    assert host.vmctop("plan", "--from", ".") == host.vmctop("plan", "--from", TRACE)


def test_the_recorder_writes_through_no_link_and_into_no_fifo(host):
    folder, victim = host.folder / "recording", host.folder / "victim"
    folder.mkdir()
    victim.write_text("no line end")
    for hours in (-1, 0, 1):
        hour = time.strftime("%Y%m%dT%H", time.gmtime(time.time() + 3600 * hours))
        for number, create in enumerate([os.mkfifo, Path.mkdir, lambda path: path.symlink_to(victim),
                                        lambda path: path.symlink_to(host.folder / "absent")]):
            create(folder / f"cycles-{hour}{f'_{number}' if number else ''}.csv")
        sparse(folder / f"vms-{hour}.csv")
    host.publisher("healthy", "cycles=3", "wait")
    recorder = Recorder(host)
    wait_for(lambda: [path for path in folder.glob("cycles-*_4.csv") if path.read_text().count("\n") == 4])
    recorder.stop()
    assert victim.read_text() == "no line end" and not (host.folder / "absent").exists()
    assert not list(folder.glob("cycles-*_2.csv.gz")) and "cannot" not in recorder.log()
