"""More VMs than a reader has descriptors."""
import json
import os
import signal
from pathlib import Path

import pytest

from idle_vms import FEW_DESCRIPTORS, idle_vms, shm_has_space_for
from harness import VMCTOP, wait_for

# With so many objects in /dev/shm, a starting VM removes the dead ones of other tests.
pytestmark = pytest.mark.alone


def children_of(process):
    return {int(stat.parent.name) for stat in Path("/proc").glob("[0-9]*/stat") if parent_in(stat) == process.pid}


def parent_in(stat):
    try:
        return int(stat.read_bytes().rpartition(b")")[2].split()[1])
    except OSError:
        return None


def need_room_for(vms):
    if not shm_has_space_for(vms):
        pytest.skip(f"/dev/shm is too small for {vms} VMs")


def test_1500_vms_are_listed_with_1024_descriptors(host):
    need_room_for(1500)
    with idle_vms(host, 3, 500) as parent:
        result = host.run([*FEW_DESCRIPTORS, VMCTOP, "show", "vms", "--format", "json"])
        pids = children_of(parent)
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert (result.returncode, result.stderr) == (0, "")
    assert sorted(row["name"] for row in rows) == sorted(f"vm-{number}" for number in range(1500))
    assert {row["pid"] for row in rows} == pids
    assert {row["state"] for row in rows} == {"running"}
    assert sorted(row["pid"] for row in rows if row["rss_bytes"]) == sorted(pids)


def test_vms_that_take_turns_are_all_seen_to_stop(host):
    need_room_for(300)
    output = host.folder / "rows"

    def names_in(state):
        return {line for line in output.read_text().splitlines() if line.endswith(f",{state}")}

    with idle_vms(host, 2, 150) as parent, output.open("w") as file:
        host.start([VMCTOP, "show", "vms", "--follow", "--interval", "100ms", "--format", "csv",
                    "--fields", "name,state"], stdout=file)
        wait_for(lambda: len(names_in("running")) == 300)
        stopped = min(children_of(parent))
        os.kill(stopped, signal.SIGSTOP)
        try:
            wait_for(lambda: len(names_in("stopped")) >= 150)
        finally:
            os.kill(stopped, signal.SIGCONT)
    assert len(names_in("stopped")) == 150
