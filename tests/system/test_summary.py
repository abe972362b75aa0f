"""`show summary`, and the counts and percentiles of a window."""
import math
from collections import defaultdict

import pytest
from harness import VMCTOP, java_command, wait_for
from logs import pauses_us, write_log
from recorder import Recorder
from week import START_MS, stamp


def rank(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def assert_sums(rows, cycles, owner="name"):
    kinds = defaultdict(list)
    for cycle in cycles:
        kinds[cycle[owner], cycle["type"], cycle["cause"]].append(cycle)
    assert kinds and len(rows) == len(kinds)
    for row in rows:
        kind = kinds[row[owner], row["type"], row["cause"]]
        pauses = [cycle["pause_us"] for cycle in kind]
        assert row["cycles"] == len(pauses)
        assert row["pause_total_us"] == pytest.approx(sum(pauses), abs=len(pauses))
        assert [row[f"pause_{key}_us"] for key in ("p50", "p90", "p99", "max")] == [
            rank(pauses, percent) for percent in (50, 90, 99, 100)]
        assert row["pause_max_time"] in [cycle["time"] for cycle in kind if cycle["pause_us"] == max(pauses)]


def test_a_window_live_and_recorded_and_by_service(host):
    recorder = Recorder(host)
    steps = "churn=60", "sleep=300", "keep=8", "gc=3", "sleep=300", "churn=60"
    for _ in range(2):
        host.output(java_command(*steps, collector="Serial", flags=["-Xmn4m"], agent="name=shop"))
    cycles = host.show("cycles", "--sort", "time")
    recorder.has("cycles", len(cycles))
    recorder.stop()
    explicit = [cycle for cycle in cycles if cycle["cause"] == "System.gc()"]
    window = "--since", explicit[0]["time"], "--until", explicit[2]["time"]
    for source in (), ("--from", recorder.folder):
        assert_sums(host.show("summary", *source), cycles, "vm")
        assert_sums(host.show("summary", *source, *window), explicit[:3], "vm")
        services = host.show("summary", *source, "--by", "service")
        assert_sums(services, cycles)
        assert {(row["service"], row["vm"]) for row in services} == {("shop", None)}


def test_a_log_with_and_without_dates(host):
    text = write_log(host, "gc.log", "churn=60", "sleep=1200", "gc=4", collector="Serial", flags=["-Xmn4m"],
                     decorators="uptime,level,tags")
    rows = host.show("summary", "--from", "gc.log")
    assert sum(row["pause_total_us"] for row in rows) == pytest.approx(sum(pauses_us(text)), abs=len(rows))
    since = host.show("cycles", "--from", "gc.log")[-4]["time"]
    [row] = host.show("summary", "--from", "gc.log", "--since", since, "--by", "service")
    assert (row["cause"], row["cycles"], row["pause_max_us"]) == ("System.gc()", 4, max(pauses_us(text)[-4:]))
    late = host.run([VMCTOP, "show", "summary", "--from", "gc.log", "--since", "+2h"])
    assert late.returncode == 0 and "no GC in gc.log in that window" in late.stderr


def test_more_cycles_than_the_console_holds(host):
    pauses = [100 + i * 7919 % 30011 for i in range(30000)]
    (host.folder / "cycles.csv").write_text("time,vm,name,seq,type,cause,pauses,pause_us\n" + "".join(
        f"{1_800_000_000_000 + 100 * i},{i % 2}a,shop,{i // 2},young,Full eden,1,{us}\n" for i, us in enumerate(pauses)))
    [row] = host.show("summary", "--from", "cycles.csv", "--by", "service")
    assert (row["cycles"], row["pause_total_us"], row["pause_max_us"]) == (len(pauses), sum(pauses), max(pauses))
    for percent in 50, 90, 99:
        assert row[f"pause_p{percent}_us"] == pytest.approx(rank(pauses, percent), rel=0.02)


def test_it_says_when_an_agent_has_dropped_part_of_the_window(host):
    host.java("gc=60", "wait", collector="Serial", agent="history=32")
    assert "no longer holds its first" in host.run([VMCTOP, "show", "summary"]).stderr
    since = host.show("cycles", "--sort", "time")[-5]["time"]
    assert host.run([VMCTOP, "show", "summary", "--since", since]).stderr == ""


@pytest.mark.parametrize("has_log", [False, True])
def test_it_says_that_gcs_from_before_an_attach_are_left_out(host, has_log):
    jvm = host.java("gc=3", "wait", collector="Serial", agent=None,
                    flags=["-Xlog:gc*:file=gc.log:time,uptime,level,tags"] if has_log else [])
    host.vmctop("attach", str(jvm.pid))
    command = [VMCTOP, "show", "summary", "--vm", str(jvm.pid)]
    result = host.run(command, env={"VMC_SOURCES": ""}, check=True)
    assert ("System.gc()" in result.stdout) == has_log
    assert ("had GCs before its agent was attached" in result.stderr) != has_log


def test_show_vms_counts_only_the_window(host):
    recorder = Recorder(host)
    jvm = host.java("keep=20", "gc=10", "wait", "gc=5", "wait", collector="Serial")
    recorder.has("cycles", host.only_vm()["cycles"])
    since = host.only_vm()["time"]
    jvm.resume().until_waiting()
    cycles = host.only_vm()["cycles"]
    wait_for(lambda: len(recorder.rows("cycles")) == cycles == int(recorder.rows("vms")[-1]["cycles"]))
    recorder.stop()
    source = "--from", recorder.folder
    pauses = [cycle["pause_us"] for cycle in host.show("cycles", *source, "--since", since)]
    assert host.only_vm(*source)["cycles"] == cycles
    for grouping in (), ("--by", "service"):
        vm = host.only_vm(*source, "--since", since, *grouping)
        assert (vm["cycles"], vm["full_cycles"], vm["pauses"], vm["pause_max_us"]) == (5, 5, 5, max(pauses))
        assert vm["pause_total_us"] == pytest.approx(sum(pauses), abs=5)
        assert vm["pause_p50_us"] == pytest.approx(rank(pauses, 50), rel=0.02)


def test_a_vm_without_cycles_that_started_in_the_window_counts_whole(host):
    (host.folder / "vms.csv").write_text(
        "time,vm,name,source,start_time,uptime_s,cycles,pause_total_us\n"
        "2026-12-25T10:00:08Z,a1,javac,counters,2026-12-25T10:00:00Z,8,5,50000\n"
        "2026-12-25T10:00:18Z,a1,javac,counters,2026-12-25T10:00:00Z,18,7,60000\n")
    for since, counts in ("09:59:00", (7, 60000)), ("10:00:05", (2, 10000)):
        vm = host.only_vm("--from", "vms.csv", "--since", f"2026-12-25T{since}Z")
        assert (vm["cycles"], vm["pause_total_us"]) == counts


def test_it_does_not_deny_a_pause_that_began_earlier_or_that_nobody_watched(host):
    (host.folder / "past").mkdir()
    (host.folder / "past/cycles-20261225T13.csv").write_text(
        "time,vm,name,seq,type,pauses,pause_us\n2026-12-25T13:59:55Z,a1,shop,0,full,1,20000000\n")
    (host.folder / "past/vms-20261225T14.csv").write_text(
        "time,vm,name,source\n2026-12-25T14:00:30Z,a1,shop,agent\n2026-12-25T14:01:30Z,a1,shop,agent\n")

    def notes(minute):
        result = host.run([VMCTOP, "show", "summary", "--from", "past", "--since", f"2026-12-25T14:0{minute}Z",
                           "--until", f"2026-12-25T14:0{minute + 1}Z"], check=True)
        assert "full" not in result.stdout
        return result.stderr
    assert "shop was paused for the first 15s of the window" in notes(0)
    assert notes(1) == "vmctop: no GC in past in that window\n"
    assert "may not cover that time" in notes(5)


def test_it_says_that_a_recorded_jvm_without_the_agent_is_left_out(host):
    (host.folder / "past").mkdir()
    (host.folder / "past/cycles-20261225T14.csv").write_text(
        "time,vm,name,seq,type,pauses,pause_us\n2026-12-25T14:03:10Z,a1,shop,0,young,1,2000\n")
    (host.folder / "past/vms-20261225T14.csv").write_text(
        "time,vm,name,source,cycles\n2026-12-25T14:03:30Z,a1,shop,agent,1\n2026-12-25T14:03:30Z,b2,search,counters,90\n")
    command = [VMCTOP, "show", "summary", "--from", "past", "--since", "2026-12-25T14:03Z", "--until", "2026-12-25T14:04Z"]
    result = host.run(command, check=True)
    assert "shop" in result.stdout and "1 JVM without the agent" in result.stderr
    assert host.run([*command, "--vm", "shop"], check=True).stderr == ""


@pytest.mark.parametrize("since, until, is_lost", [(0, 99, True), (25, 55, True), (45, 99, True), (0, 35, True), (35, 45, True),
                                                   (0, 12, False), (12, 28, False), (51, 99, False)])
def test_it_says_when_the_window_lacks_cycles(host, since, until, is_lost):
    """A GC each minute, of which 20 are lost. A marking runs from minute 10 to 15, and so is numbered after younger GCs."""
    minutes = [*range(10), 11, 12, 13, 14, 10, *range(15, 70)]
    rows = [f"{stamp(START_MS + 60_000 * minute)},a1,shop,{seq},{'concurrent,270000000' if minute == 10 else 'young,900'},1,900\n"
            for seq, minute in enumerate(minutes) if not 30 <= minute < 50]
    (host.folder / "cycles.csv").write_text("time,vm,name,seq,type,wall_us,pauses,pause_us\n" + "".join(reversed(rows)))
    result = host.run([VMCTOP, "show", "summary", "--from", "cycles.csv", "--since", stamp(START_MS + 60_000 * since),
                       "--until", stamp(START_MS + 60_000 * until)])
    assert result.returncode == 0 and ("unrecorded" in result.stderr) == is_lost
    assert ("up to 20 GCs of 1 VM" in result.stderr) == is_lost
