"""What each release stored still opens whole, and every name that it had is still there."""
import gzip
import json
import shutil
from pathlib import Path

import pytest

from release_fixtures import RELEASES, stored_rows
from harness import VMCTOP
from members import Member
from recorder import Recorder
from small_shm import SmallShm
from surface import surface

pytestmark = pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda path: path.name)


def thaw(host, release, pattern="*", folder=Path("/dev/shm")):
    for path in release.glob(f"segment/{pattern}.gz"):
        thawed = folder / f"vmctop.{host.segment}.{path.stem}"
        thawed.write_bytes(gzip.decompress(path.read_bytes()))
        thawed.chmod(0o600)


def check_shown(host, release, what, *source):
    """Later builds may add fields."""
    for table, then in json.loads(gzip.decompress((release / "shown.json.gz").read_bytes()))[what].items():
        now = [{key: row[key] for key in then[0]} for row in stored_rows(host, table, *source)]
        for ours, theirs in zip(sorted(now, key=json.dumps), sorted(then, key=json.dumps), strict=True):
            assert ours == theirs, table


def test_its_segment_reads_the_same(host, release, own_mounts):
    # Any VM that starts, in another test too, removes objects as old as these.
    shm = SmallShm(host, own_mounts)
    thaw(host, release, folder=shm.path)
    check_shown(shm, release, "segment")


def test_its_snapshots_read_the_same_and_can_be_added_to(host, release):
    check_shown(host, release, "snapshots", "--from", release / "snapshots")
    before = host.show("cycles", "--from", release / "snapshots")
    shutil.copytree(release / "snapshots", host.folder / "recording")
    recorder = Recorder(host, "--keep", "36500d")
    host.publisher("later", "cycles=3", "wait")
    recorder.has("cycles", len(before) + 3)
    recorder.stop()
    assert [row for row in host.show("cycles", "--from", recorder.folder) if row["name"] != "later"] == before


def test_its_pool_holds_every_closure_and_goes_on_working(host, release):
    thaw(host, release, "pool*")
    member = Member(host, "later")
    member.does("allow model.*")
    assert [member("map eu/blob"), member("map-table eu/list"), member("copy packed")] == [
        "5000 x 7", "60 x new", "LARGE basket of [pears]"]
    assert member("table eu/list 5 newer") == "3"
    member.does("drop", "delete eu/blob", "delete eu/list", "delete packed", "delete-jar model", "gc", "collect")
    assert host.show("pools")[0]["used_bytes"] == 0


def test_its_configuration_raises_the_same_alarms(host, release):
    # A death is alarmed for an hour only, so the release's own is too old.
    killed = host.publisher("killed", "wait")
    killed.kill()
    killed.wait()
    thaw(host, release)
    configured = ["--config", release / "vmctop.ini"]
    assert {(row["alarm"], row["level"]) for row in host.show("alarms", *configured)} >= {
        ("small-pool", "warning"), ("death", "critical")}
    assert host.run([VMCTOP, "check", *configured]).returncode == 2
    assert host.vmctop("show", "vms", *configured).split()[:3] == ["NAME", "STATE", "GCs"]


def test_its_names_are_all_there(host, release):
    now = set(surface(host))
    assert [line for line in (release / "surface.txt").read_text().splitlines() if line not in now] == []
