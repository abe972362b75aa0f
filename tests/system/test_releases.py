"""What each release stored still opens whole, and every name that it had is still there."""
import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from release_fixtures import CONFIGURATION, RELEASES, stored_rows
from harness import ROOT, VMCTOP
from members import Member
from recorder import Recorder
from small_shm import SmallShm
from surface import surface

each_release = pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda path: path.name)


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


@each_release
def test_its_segment_reads_the_same(host, release, own_mounts):
    # Any VM that starts, in another test too, removes objects as old as these.
    shm = SmallShm(host, own_mounts)
    thaw(host, release, folder=shm.path)
    check_shown(shm, release, "segment")


@each_release
def test_its_snapshots_read_the_same_and_can_be_added_to(host, release):
    check_shown(host, release, "snapshots", "--from", release / "snapshots")
    before = host.show("cycles", "--from", release / "snapshots")
    shutil.copytree(release / "snapshots", host.folder / "recording")
    recorder = Recorder(host, "--keep", "36500d")
    host.publisher("later", "cycles=3", "wait")
    recorder.has("cycles", len(before) + 3)
    recorder.stop()
    assert [row for row in host.show("cycles", "--from", recorder.folder) if row["name"] != "later"] == before


@each_release
def test_its_pool_holds_every_closure_and_goes_on_working(host, release):
    thaw(host, release, "pool*")
    member = Member(host, "later")
    member.does("allow model.*")
    assert [member("map eu/blob"), member("map-table eu/list"), member("copy packed")] == [
        "5000 x 7", "60 x new", "LARGE basket of [pears]"]
    assert member("table eu/list 5 newer") == "3"
    member.does("drop", "delete eu/blob", "delete eu/list", "delete packed", "delete-jar model", "gc", "collect")
    assert host.show("pools")[0]["used_bytes"] == 0


@each_release
def test_its_configuration_raises_the_same_alarms(host, release):
    # A death is alarmed for an hour only, so the release's own is too old.
    killed = host.publisher("killed", "wait")
    killed.kill()
    killed.wait()
    thaw(host, release, "heap.*")
    configured = ["--config", release / "vmctop.ini"]
    expected = {"small-pool": "warning", "death": "critical", "endings": "warning", "missing": "warning"}
    assert {(row["alarm"], row["level"]) for row in host.show("alarms", *configured)} >= {
        (name, level) for name, level in expected.items() if f"[alarm {name}]" in (release / "vmctop.ini").read_text()}
    assert host.run([VMCTOP, "check", *configured]).returncode == 2
    assert host.vmctop("show", "vms", *configured).split()[:3] == ["NAME", "STATE", "GCs"]


@each_release
def test_its_names_are_all_there(host, release):
    now = set(surface(host))
    assert [line for line in (release / "surface.txt").read_text().splitlines() if line not in now] == []


def test_this_version_is_frozen(host):
    assert (RELEASES / host.vmctop("--version").split()[1]).is_dir(), "run `make release-fixtures`"


def test_the_next_release_will_freeze_every_key_of_the_configuration():
    code = "".join(path.read_text() for path in (ROOT / "monitor/config").glob("*.c"))
    defaults, alarms = (re.search(rf"{name}_keys\[\] = {{(.*?)}}", code, re.S)[1] for name in ("default", "alarm"))
    assert set(re.findall(r'"(\w+)"', defaults + alarms)) == set(re.findall(r"^(\w+) =", CONFIGURATION, re.M))
