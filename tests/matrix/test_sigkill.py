"""What SIGKILL leaves of the cycles that the agent's thread never got to."""
import os

import pytest

import gc_log
from harness import major_version
from jdk_collectors import is_concurrent, log_flags
from ptrace import freeze_thread


def logged_pauses(host, jdk, collector):
    if major_version(jdk) == 8:
        return {stop[0]: None for stop in gc_log.read_jdk_8(host.folder)}
    cycles = (gc_log.read_concurrent if is_concurrent(collector) else gc_log.read)(host.folder)
    return {gc_id: len(cycle.pauses_us) for gc_id, cycle in cycles.items() if cycle.pauses_us}


def test_each_cycle_is_there_once(host, pair):
    jvm = host.java("churn=150", "gc", "wait", "churn=60", "gc", "sleep=200", "wait", flags=log_flags(**pair), **pair)
    host.vm_when(lambda vm: vm["old_after_gc_bytes"] or vm["live_basis"] and is_concurrent(pair["collector"]))
    tid = freeze_thread(jvm.pid)
    try:
        jvm.resume().until_waiting()
    finally:
        jvm.kill()
        while os.WIFSTOPPED(os.waitpid(tid, 0x40000000)[1]):
            pass
    jvm.wait()
    rows, vm, logged = host.show("cycles"), host.only_vm(), logged_pauses(host, **pair)
    by_id, expected = {row["gc_id"]: row for row in rows}, set(logged)
    assert len(by_id) == len(rows) == vm["cycles"] and expected <= set(by_id)
    assert all(logged[gc_id] in (None, by_id[gc_id]["pauses"]) for gc_id in expected)
    may_hide_full_gc = "Shenandoah" in pair["collector"] and None in {row["type"] for row in rows}
    assert vm["full_cycles"] == (None if may_hide_full_gc else sum(row["type"] == "full" for row in rows))
    assert vm["state"] == "died" and 0 < vm["live_bytes"] <= vm["heap_max_bytes"]
    assert vm["pause_total_us"] == pytest.approx(sum(row["pause_us"] for row in rows), abs=len(rows))
