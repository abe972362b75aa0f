"""`show holds` and the console say who keeps which version, and account for every byte of a pool."""
import csv
import errno
import gzip
import os
import signal
from pathlib import Path

import pytest

from harness import BUILD, FIXTURES, MB, POOL_PUBLISHER, VMCTOP
from members import MODEL_JAR, Member, fields
from recorder import FakeClock, Recorder

COSTS = "data_bytes string_bytes metadata_bytes overhead_bytes"


def account(host):
    """The rows of a pool at rest, checked against the pool's own figures."""
    rows, [pool] = host.show("holds"), host.show("pools")
    assert sum(row["share_bytes"] for row in rows) == pool["size_bytes"]
    used = {(row["part"], row["closure"], row["version"]): row for row in rows if row["part"] != "free"}.values()
    assert sum(row["bytes"] for row in used) == pool["used_bytes"]
    assert [sum(fields(row, COSTS)) for row in used] == [row["bytes"] for row in used]
    return rows


def listed(rows, keys="part closure version name"):
    return [tuple(fields(row, keys)) for row in rows]


def findings(host):
    return [row for row in host.show("findings") if row["finding"] == "holds-old-versions"]


def start(host, *names, size="8M"):
    """No shared GC starts by itself in this pool."""
    host.vmctop("pool", "create", "prices", "--size", size, "--watermark", "100%")
    return [Member(host, name) for name in names]


@pytest.fixture
def twins(host):
    """Both have mapped four versions of a table, and only the keeper still has the first three."""
    writer, keeper, twin = start(host, "writer", "keeper", "twin")
    for version in range(4):
        writer.does(f"table list 15000 v{version}")
        keeper.does("map-table list")
        twin.does("drop", "map-table list")
    writer.does("collect")
    return writer, keeper, twin


def test_the_keeper_is_told_from_its_twin(host, twins):
    writer, keeper, _ = twins
    rows = account(host)
    assert listed(rows, "part closure version retired name confirmed holders") == [
        *(("old", "list", version, 1, "keeper", 1, 1) for version in (1, 2, 3)),
        ("current", "list", 4, 0, "keeper", None, 2), ("current", "list", 4, 0, "twin", None, 2),
        ("free", "(free)", None, None, None, None, None)]
    assert fields(rows[0], "vm pid") == [host.only_vm("--vm", "keeper")["vm"], keeper.process.pid]
    # The keys are in every version, and count for the current one.
    keys, values = (sum(len(f"{stem}-{i}") for i in range(15000)) for stem in ("key", "v0"))
    assert [row["string_bytes"] for row in rows[:4]] == [values] * 3 + [keys + values]
    assert rows[3]["share_bytes"] * 2 == rows[3]["bytes"]

    old_bytes = sum(row["bytes"] for row in rows[:3])
    [finding] = findings(host)
    assert fields(finding, "name summary") == ["keeper", f"holds {old_bytes / MB:.1f}M of old versions"]
    assert "3 of them, such as list#1" in finding["evidence"]
    assert f"vmctop show holds --vm {keeper.process.pid}" in finding["advice"]

    an_hour_later = [*FakeClock(host, 3600, passes=True).prefix, VMCTOP, "show", "findings", "--vm", "keeper"]
    assert finding["summary"] in host.output(an_hour_later)

    assert listed(host.show("holds", "--vm", "twin")) == [("current", "list", 4, "twin")]
    assert listed(host.show("holds", "--vm", str(keeper.process.pid))) == listed(rows[:4])
    assert host.show("holds", "--vm", "writer") == []
    as_csv = list(csv.DictReader(host.vmctop("show", "holds", "--format", "csv").splitlines()))
    assert list(as_csv[0])[:10] == "time host pool closure version bytes retired vm name pid".split()
    assert [int(row["bytes"]) for row in as_csv] == [row["bytes"] for row in rows]
    assert host.vmctop("show", "holds").splitlines()[1].split()[:4] == ["prices", "list", "1", "old"]

    keeper.does("drop")
    writer.does("collect")
    assert host.show("shared")[-1]["freed_bytes"] == old_bytes and findings(host) == []


def test_views_that_were_dropped_since_the_last_gc_accuse_nobody(host, twins):
    writer, _, twin = twins
    for version in range(4, 8):
        writer.does(f"table list 15000 v{version}")
        twin.does("drop", "map-table list")
    # Only a full GC or a shared one would release these views.
    assert listed(host.show("holds", "--vm", "twin"), "version confirmed") == [(4, 0), (5, 0), (6, 0), (7, 0), (8, None)]
    assert listed(findings(host), "name") == [("keeper",)]
    assert "run `vmctop pool gc prices`" in host.run([VMCTOP, "show", "holds"]).stderr
    host.vmctop("pool", "gc", "prices")
    assert host.run([VMCTOP, "show", "holds"]).stderr == ""


def test_a_pending_contribution_changes_no_verdict(host):
    host.vmctop("pool", "create", "prices", "--size", "4M", "--watermark", "90%")
    writer, keeper, twin = (Member(host, name, env={"VMC_POOL_TIMEOUT_MS": "600000"})
                            for name in ("writer", "keeper", "twin"))
    for version in range(1, 7):
        writer.does(f"bytes blob 650000 {version}")
        keeper.does("map blob")
        twin.does("drop", "map blob")
        if version == 3:
            writer.does("collect")
    assert fields(host.show("shared")[-1], "phase waiting_for") == ["contribution", "keeper, twin"]
    assert [(row["name"], row["version"]) for row in account(host) if row["confirmed"]] == [("keeper", 1), ("keeper", 2)]
    assert listed(findings(host), "name") == [("keeper",)]


def test_shared_strings_and_a_reader_that_is_one_behind_are_no_finding(host):
    writer, reader, slow = start(host, "writer", "reader", "slow", size="4M")
    for _ in range(3):
        writer.does(f"table list 500 {'x' * 2000}")
        reader.does("map-table list")
    writer.does("bytes blob 1200000 1")
    slow.does("map blob")
    writer.does("bytes blob 1200000 2", "collect")
    assert listed([row for row in account(host) if row["confirmed"]], "name version string_bytes") == [
        ("slow", 1, 0), ("reader", 1, 0), ("reader", 2, 0)]
    assert findings(host) == []
    writer.does("delete blob", "collect")
    assert listed(findings(host), "name") == [("slow",)]


def test_keepers_that_fill_the_pool_together_are_all_named(host):
    writer, *keepers, twin = start(host, "writer", "a", "b", "twin", size="4M")
    for keeper, closure in zip(keepers, "ab"):
        assert findings(host) == []
        for version in range(3):
            writer.does(f"bytes {closure} 400000 {version}")
            keeper.does(f"map {closure}")
            twin.does("drop", f"map {closure}")
        writer.does("collect")
    found = findings(host)
    assert sorted(listed(found, "name summary")) == [(name, "holds 782K of old versions") for name in "ab"]
    assert "With other members that do the same, it keeps 1.5M." in found[0]["evidence"]


def test_a_keeper_in_c_is_named_also_in_a_replay(host):
    host.vmctop("pool", "create", "deaths", "--size", "1M")
    keeper, twin = (host.start([BUILD / "tests/pool_member", str(MB), "eager", "1"], env={"VMC_NAME": name})
                    for name in ("keeper", "twin"))

    def ask(member, line):
        member.stdin.write(f"{line}\n".encode())
        return int(member.read_line().split()[0])
    for version in 1, 2, 3:
        assert findings(host) == []
        assert ask(twin, "zeros 270000") == ask(keeper, "map-zeros") == ask(twin, "map-zeros anew") == version
    assert listed(findings(host), "name severity summary") == [("keeper", "info", "holds 528K of old versions")]
    # The pool is below its watermark, and yet has no space for the next version.
    assert ask(twin, "zeros 270000") == -errno.ENOSPC
    [live] = findings(host)
    assert live["severity"] == "warning" and "not released" in live["evidence"]
    recorder = Recorder(host)
    recorder.has("findings", 1)
    recorder.stop()
    keys = "finding name severity summary evidence advice"
    assert listed(host.show("findings", "--from", recorder.folder), keys) == listed([live], keys)


def test_garbage_jars_and_locks_are_accounted_for(host):
    start(host)
    member = Member(host, "member", has_model=True)
    member.does(f"jar model {MODEL_JAR}", "basket packed model", "delete-jar model", "bytes blob 1000 1",
                "bytes blob 1000 2", "bytes blob 1000 3", "table list 10 v", "delete list", "lock update 0")
    rows = account(host)
    assert listed(rows, "part closure version retired name") == [
        ("current", "blob", 3, 0, None), ("current", "packed", 1, 0, None), ("jar", "model", 1, 1, None),
        ("lock", "update", None, 0, "member"), ("garbage", "(unused strings)", None, None, None),
        ("garbage", "blob", None, 1, None), ("garbage", "list", 1, 1, None), ("free", "(free)", None, None, None)]
    assert fields(rows[0], COSTS) == [1000, 0, 112, 24]
    member.does("collect")
    assert host.show("shared")[-1]["freed_bytes"] == sum(row["bytes"] for row in rows if row["part"] == "garbage")
    assert listed(account(host)) == listed(row for row in rows if row["part"] != "garbage")


def test_a_stopped_member_holds_on_and_a_dead_one_does_not(host, pool_file):
    member = Member(host, "member")
    member.does("bytes blob 1000 1", "map blob", "delete blob")
    member.process.send_signal(signal.SIGSTOP)
    os.waitpid(member.process.pid, os.WUNTRACED)
    before = pool_file.read_bytes()
    assert listed(account(host))[0] == ("old", "blob", 1, "member")
    assert pool_file.read_bytes() == before
    member.process.kill_and_wait()
    assert listed(account(host))[0] == ("garbage", "blob", 1, None)


def test_a_pool_in_motion_always_adds_up(host):
    writer, reader = start(host, "writer", "reader", size="1M")
    writer.does("table list 1000 first")
    for round_ in range(10):
        writer.send("\n".join(f"table list 1000 v{round_}x{version}" for version in range(20)))
        reader.does("drop", "map-table list")
        for _ in range(3):
            assert sum(row["share_bytes"] for row in host.show("holds")) == MB
        assert all(writer.answer().isdigit() for _ in range(20))


@pytest.mark.parametrize("damage", ["chain", "length", "removed"])
def test_an_unreadable_pool_is_unknown_and_still_adds_up(host, pool_file, damage):
    member = Member(host, "member")
    member.does("bytes blob 1000 1")
    member.process.kill_and_wait()
    image = pool_file.read_bytes()
    if damage == "removed":
        pool_file.unlink()
    else:
        pool_file.write_bytes(image[:-MB] if damage == "length" else image[:-4 * MB] + bytes(4 * MB))
    assert listed(host.show("holds"), "part bytes") == [("unknown", 1136), ("free", 4 * MB - 1136)]
    result = host.run([VMCTOP, "show", "holds"])
    assert result.returncode == 0 and ("is gone" if damage == "removed" else "damaged") in result.stderr


def test_a_pool_of_the_first_release_is_accounted_for(host):
    frozen = FIXTURES / "releases/0.1.0/segment/pool.prices.gz"
    Path(f"/dev/shm/vmctop.{host.segment}.pool.prices").write_bytes(gzip.decompress(frozen.read_bytes()))
    Member(host, "later").does("map eu/blob")
    assert set(listed(account(host))) >= {("current", "eu/blob", 1, "later"), ("current", "eu/list", 2, None),
                                          ("current", "packed", 1, None), ("jar", "model", 1, None)}


def test_a_recording_has_no_holds(host, terminal):
    recording = FIXTURES / "releases/0.1.0/snapshots"
    result = host.run([VMCTOP, "show", "holds", "--from", recording])
    assert result.returncode == 2 and "leave out --from" in result.stderr
    terminal.open("--from", recording).sees("REPLAY")
    terminal.press("H").sees("Only a live pool")


def test_another_runtimes_heap_is_unknown(host):
    host.start_waiting([POOL_PUBLISHER, "prices", "used=610", "wait"], env={"POOL_ID": "abc"})
    assert listed(host.show("holds"), "part bytes")[0] == ("unknown", 610)


def test_the_console_names_the_keeper(terminal, twins):
    terminal.open().sees("WHY")
    terminal.press("S").sees(r"^  old 2.2M  current 1.2M  free 4.6M$.*^  used for: data 0  strings \S+  metadata \S+  "
                             r"overhead \S+$.*^keeper +\d+ +1.2M +2.2M +2.2M list#1-3 list#4$"
                             r".*^twin +\d+ +1.2M +0 +0 list#4$.*explicit request.*H Holds")
    terminal.press("H", "t").sees(r"^list +prices +1 old .* keeper .*^\(free\).*^TOTAL +8.0M")
    # The last row is of no VM.
    terminal.press("End", "M", "d", "m", "Home", "d").sees("Details.*^Name +keeper")
    for key, title in ("S", "Shared GC: the"), ("H", "Holds: who"):
        terminal.press(key).sees(title)
        for width, height in (1, 1), (12, 4), (40, 9), (132, 40):
            terminal.resize(width, height)
            terminal.press("Down", "Right", "End", "Home")
        terminal.sees(title)
    assert terminal.press("q").exit_status() == 0
