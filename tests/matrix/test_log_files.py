"""On every JDK and collector, a run's log gives the cycles that the agent published in that run."""
import re

import pytest

import gc_log
from harness import MB, java_command, major_version, wait_for
from jdk_collectors import is_concurrent
from jstat import row_of, see_every_jvm

SELECTIONS = {"usual.log": "gc*,safepoint:file=usual.log:time,uptime,level,tags",
              "least.log": "gc:file=least.log",
              "debug.log": "gc*=debug,safepoint:file=debug.log:uptimenanos,pid,tid",
              "bare.log": "gc*:file=bare.log:none"}
JDK_8_DETAILS = ["-XX:+PrintGCDetails", "-XX:+PrintGCID", "-XX:+PrintGCDateStamps", "-XX:+PrintTenuringDistribution",
                 "-XX:+PrintGCApplicationStoppedTime", "-XX:+PrintReferenceGC"]
STEPS = ["references=100", "gc", "drop", *["churn=40", "sleep=20"] * 10, "gc", "sleep=200"]
TIMES = ["type", "pauses", "pause_us", "pause_max_us"]


def pick(rows, keys):
    return [[row[key] for key in ["gc_id", *keys]] for row in rows]


def assert_sizes_agree(published, logged, step):
    for ours, theirs in zip(published, logged):
        for key in ("heap_before_bytes", "heap_after_bytes"):
            if ours[key] is not None and theirs[key] is not None:
                # The agent refines each generation's whole kilobytes.
                assert theirs[key] == pytest.approx(ours[key], abs=step + 3 * 1024), (key, ours, theirs)
        assert theirs["heap_after_bytes"] is not None or ours["heap_after_bytes"] is None, (ours, theirs)


def assert_logs_give_the_agents_cycles(host, pair):
    """Returns the VM's row from a log, and from the agent."""
    heap = 128 if is_concurrent(pair["collector"]) else 64
    host.output(java_command(*STEPS, **pair, agent="history=4096",
                             flags=[f"-Xmx{heap}m", *(f"-Xlog:{each}:filecount=0" if each.count(":") > 1 else
                                                      f"-Xlog:{each}" for each in SELECTIONS.values())]))
    published, vm = host.show("cycles"), host.only_vm()
    assert len(published) > 5
    for name in SELECTIONS:
        logged = host.show("cycles", "--from", name)
        # With the tag `gc` alone, ZGC logs no pause.
        keys = ["type"] if name == "least.log" and vm["collector"] == "ZGC" else TIMES
        assert pick(logged, keys) == pick(published, keys), name
        assert all(theirs["cause"] in (ours["cause"], None) for ours, theirs in zip(published, logged)), name
        assert_sizes_agree(published, logged, MB)
        row = host.only_vm("--from", name)
        assert (row["source"], row["collector"], row["lost_records"]) == ("log", vm["collector"], 0), name
        assert row["pause_total_us"] == (vm["pause_total_us"] if keys == TIMES else None), name

    logged, row = host.show("cycles", "--from", "usual.log"), host.only_vm("--from", "usual.log")
    assert pick(logged, ["safepoint_us", "whole_heap"]) == pick(published, ["safepoint_us", "whole_heap"])
    same = ["state", "cycles", "full_cycles", "pauses", "pause_max_us", "pause_p99_us", "explicit_cycles",
            "old_collections", "heap_max_bytes", "old_max_bytes"]
    assert {key: row[key] for key in same} == {key: vm[key] for key in same}
    return row, vm


def test_a_unified_log_gives_the_agents_cycles(host, pair):
    if major_version(pair["jdk"]) == 8:
        pytest.skip("JDK 8 has no unified log")
    row, vm = assert_logs_give_the_agents_cycles(host, pair)
    if not is_concurrent(pair["collector"]):
        assert row["alloc_bytes"] == pytest.approx(vm["alloc_bytes"], rel=0.1)
        assert (host.only_vm("--from", "least.log")["alloc_bytes"] is None) == (pair["collector"] == "CMS")
        assert row["promoted_bytes"] == pytest.approx(vm["promoted_bytes"], rel=0.1, abs=4 * MB)


def idle_us(host):
    text = (host.folder / "gc.log").read_text()
    return sum(float(seconds) * 1e6 for seconds in re.findall(r"\[GC (?:remark|cleanup) ?, ([\d.]+) secs", text))


def test_jdk_8s_log_gives_the_agents_cycles(host, pair):
    if major_version(pair["jdk"]) > 8:
        pytest.skip("only JDK 8 has this log")
    host.output(java_command(*STEPS, **pair, agent="history=4096", flags=["-Xloggc:gc.log", *JDK_8_DETAILS]))
    published, logged = host.show("cycles"), host.show("cycles", "--from", "gc.log")
    assert len(published) > 5 and pick(logged, []) == pick(published, [])
    for ours, theirs in zip(published, logged):
        # The agent cannot tell G1's mixed GCs, or what began its marking.
        assert ours["type"] in (theirs["type"], None), (ours, theirs)
        assert ours["cause"] == theirs["cause"] or ours["type"] == "concurrent", (ours, theirs)
    assert [row["pauses"] for row in logged if row["type"] != "concurrent"] == \
        [row["pauses"] for row in published if row["type"] != "concurrent"]
    logged_us = sum(stop[2] for stop in gc_log.read_jdk_8(host.folder))
    # That reader leaves out a Remark or Cleanup that a full GC had made needless.
    assert -len(logged) <= sum(row["pause_us"] for row in logged) - logged_us <= idle_us(host) + len(logged)
    assert_sizes_agree([row for row in published if row["type"] != "concurrent"],
                       [row for row in logged if row["type"] != "concurrent"], MB)
    row = host.only_vm("--from", "gc.log")
    assert (row["collector"], row["state"], row["heap_max_bytes"]) == (pair["collector"], "exited", 64 * MB)


def test_a_running_jvms_log_is_followed_across_rotation(host, pair):
    see_every_jvm(host)
    flags = (["-Xloggc:gc.log", "-XX:+PrintGCDetails", "-XX:+PrintGCID", "-XX:+UseGCLogFileRotation",
              "-XX:NumberOfGCLogFiles=100", "-XX:GCLogFileSize=8k"] if major_version(pair["jdk"]) == 8 else
             ["-Xlog:gc*:file=gc.log::filecount=100,filesize=8k"])
    count = 8 if is_concurrent(pair["collector"]) else 50
    jvm = host.java(f"gc={count}", "wait", agent=None, flags=flags, **pair)
    wait_for(lambda: row_of(host, jvm.pid)["explicit_cycles"] == count, lambda: row_of(host, jvm.pid))
    assert row_of(host, jvm.pid)["source"] == "log" and len(list(host.folder.glob("gc.log*"))) > 1
    assert pick(host.show("cycles", "--vm", str(jvm.pid)), TIMES) == pick(host.show("cycles", "--from", "."), TIMES)
