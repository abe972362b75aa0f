"""Closures, shared GCs and their local cycles, as a made-up heap publishes them."""
import json

import pytest

from harness import POOL_PUBLISHER, VMCTOP
from recorder import Recorder, read_table
from scraper import Server

FORCED = "requested by shared GC"


def member(host, name, *steps):
    return host.start_waiting([POOL_PUBLISHER, "prices", *steps, "wait"], env={"VMC_NAME": name, "POOL_ID": "abc"})


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


@pytest.fixture
def members(host):
    reader = member(host, "reader", "mapped=eu/today#1", "mapped=eu/today#2", "mapped=eu/today#2", "copied=routes#1",
                    "full", "gives=1")
    writer = member(host, "writer", "used=610", "created=eu/today#1", "created=eu/today#2", "created=routes#1",
                    "deleted=routes#1", "start=2", "full", "forced=1", "done", "full")
    return reader, writer


def test_closures_are_summed_over_the_selected_vms_dead_or_not(host, members):
    members[0].kill_and_wait()
    keys = "pool", "closure", "version", "created_bytes", "copied_count", "mapped_count", "mapped_bytes", "deleted_count"
    assert pick(host.show("closures"), *keys) == [("prices", "eu/today", 1, 100, 0, 1, 100, 0),
                                                  ("prices", "eu/today", 2, 200, 0, 2, 400, 0),
                                                  ("prices", "routes", 1, 100, 1, 0, 0, 1)]
    assert pick(host.show("closures", "--vm", "reader"), "created_count", "mapped_count") == [(0, 1), (0, 2), (0, 0)]
    assert [row["key"] for row in host.show("fields") if row["table"] == "closures"] == list(host.show("closures")[0])


def test_old_versions_go_into_the_rest(host):
    member(host, "churner", "versions=1000")
    *versions, rest = host.show("closures")
    assert [row["version"] for row in versions] == list(range(873, 1001))
    assert pick([rest], "closure", "pool_id", "version", "created_count") == [("(the rest)", None, None, 872)]


def test_cycles_are_joined_by_number_or_else_by_time(host):
    member(host, "vm", "full", "full", "gives=1", "untold", "forced=2", "untold")
    assert pick(host.show("cycles", "--sort", "seq"), "pool", "shared_id", "cause") == [
        (None, None, "test"), ("prices", 1, "test"), ("prices", 2, FORCED), (None, None, "test")]


def test_every_cycle_in_the_ring_keeps_its_mark(host):
    member(host, "vm", *(step for number in range(1, 1201) for step in ("full", f"gives={number}")))
    assert pick(host.show("cycles"), "seq", "shared_id") == [(seq, seq + 1) for seq in range(688, 1200)]


def test_forced_gcs_are_not_held_against_the_vm(host):
    member(host, "forced", *(step for number in range(1, 13) for step in ("full", f"forced={number}")))
    member(host, "willing", *(step for number in range(1, 13) for step in ("full", f"gives={number}")))
    assert host.only_vm("--vm", "forced")["why"] == "heap size not visible"
    assert host.only_vm("--vm", "willing")["why"].startswith("forced GCs: 12")


def test_a_selection_leaves_shared_gcs_whole(host, members):
    member(host, "slow", "start", "start")
    assert pick(host.show("shared", "--vm", "reader"), "started_by", "waiting_for", "pause_us", "cpu_us") == [
        ("writer", None, 4000, 3000), ("slow", "slow", 0, 0)]


def test_a_missing_contribution_leaves_the_sums_unknown(host, members):
    members[0].kill_and_wait()
    host.vmctop("clean")
    assert pick(host.show("shared"), "contributed", "pause_us") == [(2, None)]


def test_follow_prints_a_cycle_that_contributes_nothing_too(host):
    follower = host.start([VMCTOP, "show", "cycles", "--follow", "--format", "json"])
    member(host, "vm", "created=a#1", "full", "forced=1", "full")
    assert pick([json.loads(follower.read_line()) for _ in range(2)], "seq", "shared_id") == [(0, 1), (1, None)]


def test_recorded_once_and_replayed(host, members):
    recorder = Recorder(host)
    recorder.has("closures", 6)
    recorder.stop()
    Recorder(host).stop()
    assert pick(recorder.rows("shared"), "shared_id", "pause_us") == [("1", "4000")]
    assert sorted(pick(recorder.rows("cycles"), "name", "shared_id", "cause")) == [
        ("reader", "1", "test"), ("writer", "", "test"), ("writer", "1", FORCED)]
    live, replayed = host.show("closures"), host.show("closures", "--from", recorder.folder)
    assert [{**row, "time": None} for row in replayed] == [{**row, "time": None} for row in live]
    assert len(host.show("closures", "--from", recorder.folder, "--all")) == len(recorder.rows("closures"))
    refused = host.run([VMCTOP, "show", "closures", "--from", recorder.folder, "--vm", "reader"])
    assert refused.returncode == 2 and "leave out --vm" in refused.stderr


def test_alarm_on_a_closure(host, members):
    host.write_config("[alarm big]\ntable = closures\nfield = created_bytes\nvm = eu/*\nwarning = 100\ncritical = 200")
    assert sorted(pick(host.show("alarms"), "subject", "level")) == [("eu/today#1", "warning"), ("eu/today#2", "critical")]
    assert host.run([VMCTOP, "check"]).returncode == 2


def test_metrics_have_no_versions_and_few_names(host, members):
    for prefix in "xy":
        member(host, prefix, *(f"mapped={prefix}{number}#1" for number in range(120)))
    scrape = Server(host).scrape()
    assert scrape.value("vmctop_closure_bytes", closure="eu/today", operation="mapped") == 500
    assert scrape.value("vmctop_closure_version", closure="eu/today") == 2
    assert scrape.value("vmctop_vm_closure_operations_total", name="reader", operation="mapped") == 3
    assert len(scrape.select("vmctop_closure_operations", operation="mapped")) == 201
    assert scrape.value("vmctop_closure_operations", closure="(the rest)", operation="mapped") == 42


@pytest.fixture(params=["live", "replay"])
def console(request, host, terminal, members):
    if request.param == "live":
        return terminal.open(env=["TERM=xterm"])
    recorder = Recorder(host)
    recorder.stop()
    return terminal.open("--from", recorder.folder, env=["TERM=xterm"])


def test_from_a_shared_gc_to_a_local_cycle_and_back(console):
    console.sees("pool prices 61%.*S Shared")
    console.press("S").sees(r"^prices █+·+\|·+ 61% of 1.0K, watermark 90%.* 1 explicit request done .*300 +400us")
    console.press("Enter").sees(
        "Shared GC 1 of prices.*started by +writer.*Release phase.*freed versions +3.*shared data.*Pool fill.*"
        r"pause +4.0ms.*^reader +\d+ +0 by itself 2.0ms 1.5ms.*^writer +\d+ +0 forced")
    console.press("Down", "Enter").sees(rf"GC\(0\) of writer.*{FORCED}.*Enter Shared GC")
    console.press("c").sees(f"writer +0 shared full {FORCED}")
    console.press("/", "shared", "Enter", "Enter", "Enter").sees("Shared GC 1 of prices")


def test_closures_open_and_count_once(host, console):
    assert "today#" not in console.press("C").sees(r"▸ eu/today .* 2 +300 +0 +0 +3 +500.*routes#1")
    console.press("Enter", "t").sees(r"▾ eu/today .*eu/today#1 .*eu/today#2 .*routes#1.*TOTAL +3 +400 +1 +100 +3 +500")
    console.click("MAP-B").sees("▾ eu/today .*eu/today#2 .*eu/today#1 .*routes#1")
    console.press("/", "today#1", "Enter", "Enter").sees("▸ eu/today")
    console.press("s").sees("saved 3 rows")
    assert sorted(pick(read_table(host.folder, "vmctop-closures"), "closure", "version")) == [
        ("eu/today", "1"), ("eu/today", "2"), ("routes", "1")]
    console.press("F4", "#2", "Enter").when(lambda screen: "routes" not in screen and "eu/today" in screen)
    console.press("F1", "NPage", "NPage").sees("Fields of closures.*created_bytes")


def test_closures_per_vm(terminal, members):
    terminal.open().press("C", "u", "+").sees(r"per VM.*eu/today#2 +reader .* 2 +400.*eu/today#2 +writer .* 1 +200")
    terminal.press("-").when(lambda screen: "today#" not in screen)
    terminal.press("u").sees("summed over all VMs")


def test_the_detail_follows_a_shared_gc_to_its_end(host, terminal):
    slow = member(host, "slow", "used=950", "start", "wait", "finish")
    terminal.open().press("S").sees("contribution.*waiting for slow")
    terminal.press("Enter").sees("phase +contribution")
    slow.resume()
    terminal.sees(r"phase +done.*^slow +\d+ +- by itself")
    terminal.press("Enter").sees("no local cycle")


def test_shared_screens_at_any_size(terminal, members):
    terminal.open().sees("WHY")
    for keys, title in (["S"], "Shared GC: the"), (["S", "Enter"], "Shared GC 1"), (["C", "+"], "Closures, summed"):
        terminal.press(*keys).sees(title)
        for width, height in (1, 1), (12, 4), (40, 9), (80, 24):
            terminal.resize(width, height)
            terminal.press("Down", "Right", "End", "Home")
        terminal.sees(title)
    assert terminal.press("q").exit_status() == 0
