"""`show memory` accounts for a process's resident memory, and leaves unknown what it cannot read."""
import json
import re
import time
import urllib.request
from pathlib import Path

import pytest

pytest.register_assert_rewrite("memory_account")

from harness import BUILD, JDK, MB, VMCTOP, wait_for
from memory_account import (HEAP_MB, check_against_nmt, check_node_heap_against_v8, parts_of, rows_by_part, start_blocks,
                            start_parts, step, total)
from profiling import listening_port, shop_command
from runtimes import NODE, PYTHON, RUN, needs_cpython, needs_node, write


@pytest.mark.parametrize("collector", ["G1", "Z"])
def test_parts_agree_with_nmt(host, collector):
    check_against_nmt(host, collector=collector)


def test_untouched_heap_is_not_resident(host):
    jvm = start_parts(host, collector="Serial", agent=False)
    before = rows_by_part(host, jvm)["heap"]
    assert before["bytes"] < 16 * MB and before["limit_bytes"] == pytest.approx(HEAP_MB * MB, rel=0.05)
    step(jvm, "heap", 40)
    assert parts_of(host, jvm)["heap"] - before["bytes"] == pytest.approx(40 * MB, abs=4 * MB)


def test_little_is_unexplained_in_tomcat_and_h2(host):
    host.env["VMC_SOURCES"] = ""
    tomcat = host.start(shop_command(host.folder, 0, "-XX:+UseG1GC", "-Xms128m", "-Xmx256m"))
    h2 = host.start([JDK / "bin/java", "-XX:+UseSerialGC", "-Xmx48m", "-cp", f"{BUILD}/demo:/usr/share/java/h2.jar",
                     "Orders", "10000"])
    port = wait_for(lambda: listening_port(tomcat.pid), "Tomcat")
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(20):
        client.open(f"http://127.0.0.1:{port}/items").read()
    wait_for(lambda: any(row["cycles"] for row in host.show("vms", "--vm", str(h2.pid))), "H2's first GC")
    for server in tomcat, h2:
        # A compiler may change malloc's lists too quickly for one look.
        parts = wait_for(lambda: (parts := parts_of(host, server))["malloc"] and parts)
        assert parts["other"] < total(parts) / 10 and parts["metaspace"] > 3 * MB, parts


@pytest.mark.parametrize("steps", [
    [("keep", 20000, 3000), ("keep", 10, 4 * MB)],
    [("fragment", 20000, 5000)],
    [("fragment", 400000, 100)],
    [("fragment-in-thread", 30000, 5000)],
], ids=["in-use", "bins", "fast-bins", "heaps-of-a-thread"])
def test_malloc_agrees_with_mallinfo(host, steps):
    process = start_blocks(host)
    for words in steps:
        step(process, *words)
    in_use, free = map(int, step(process, "mallinfo").split())
    parts = parts_of(host, process)
    assert (parts["malloc"], parts["malloc_free"]) == pytest.approx((in_use, free), abs=MB / 2)
    assert in_use > 20 * MB and parts["other"] < MB


def test_free_memory_that_was_given_back_does_not_count(host):
    process = start_blocks(host)
    step(process, "fragment", 1600, 100000)
    # One look at the table of VMs is enough for the findings.
    assert host.only_vm()["malloc_free_bytes"] == pytest.approx(80e6, rel=0.02)
    step(process, "trim")
    assert int(step(process, "mallinfo").split()[1]) > 79e6
    assert parts_of(host, process)["malloc_free"] < 5 * MB


def test_small_vm_is_read_only_on_request(host):
    process = start_blocks(host)
    step(process, "keep", 1000, 10000)
    assert host.only_vm()["malloc_bytes"] is None
    assert parts_of(host, process)["malloc"] == pytest.approx(10e6, rel=0.05)


def watch(host, jvm):
    """Returns a function that waits for a row with a figure in a range of megabytes."""
    watcher = host.start([VMCTOP, "show", "vms", "--follow", "--interval=100ms", "--format=json", "--vm", str(jvm.pid)])
    return lambda key, least, most=1000: wait_for(
        lambda: least * MB < ((row := json.loads(watcher.read_line()))[key] or 0) < most * MB and row, key)


@pytest.mark.parametrize("in_file", [False, True], ids=["anonymous", "in-a-file"])
def test_without_the_agent_a_large_heap_neither_calls_for_an_account_nor_hides_malloc(host, in_file):
    jvm = start_parts(host, *[f"-XX:AllocateHeapAt={host.folder}"] * in_file, "-Xint", "-Xmn10m", collector="Serial",
                      agent=False)
    step(jvm, "heap", 100)
    step(jvm, "gc", 1)
    row_with = watch(host, jvm)
    assert row_with("heap_used_bytes", 95)["malloc_bytes"] is None
    step(jvm, "small", 80)
    row_with("malloc_bytes", 30)


def test_heap_that_a_gc_has_emptied_calls_for_no_account(host):
    host.env["VMC_SOURCES"] = ""
    jvm = host.java("churn=150", "wait", "gc", "wait", collector="Serial", agent=None,
                    flags=["-Xms400m", "-Xmx400m", "-Xmn300m"])
    row_with = watch(host, jvm)
    row_with("heap_used_bytes", 140)
    jvm.resume().until_waiting()
    row = row_with("heap_used_bytes", 0, 40)
    assert row["anon_rss_bytes"] > 140 * MB and row["malloc_bytes"] is None


def test_busy_allocator_is_read_without_its_locks(host):
    process = start_blocks(host)
    step(process, "fragment", 2000, 50000)
    step(process, "churn")
    known = [free for _ in range(10) if (free := parts_of(host, process)["malloc_free"])]
    assert known and known == pytest.approx([50e6] * len(known), abs=3 * MB)


def test_a_mapping_of_the_program_is_other(host):
    process = start_blocks(host)
    step(process, "keep", 4, 4 * MB)
    step(process, "map", 30)
    step(process, "keep", 4, 4 * MB)
    parts = parts_of(host, process)
    assert (parts["other"], parts["malloc"]) == pytest.approx((30 * MB, 32 * MB), abs=MB)


def test_reading_a_forked_process_copies_no_page(host):
    def private_bytes():
        return int(re.search(r"Private_Dirty: +(\d+)", Path(f"/proc/{process.pid}/smaps_rollup").read_text())[1]) * 1024
    process = start_blocks(host)
    step(process, "fragment", 10000, 5000)
    step(process, "fork")
    before = private_bytes()
    assert parts_of(host, process)["malloc_free"] == pytest.approx(25e6, rel=0.02)
    assert private_bytes() - before < MB


def assert_malloc_is_unknown(host, process, reason, prefix=()):
    result = host.run([*prefix, VMCTOP, "show", "memory", "--vm", str(process.pid), "--format", "json"])
    parts = {row["part"]: row["bytes"] for row in map(json.loads, result.stdout.splitlines())}
    assert (parts["malloc"], parts["malloc_free"]) == (None, None) and parts["other"] > 19e6
    assert total(parts) == pytest.approx(host.only_vm()["rss_bytes"], abs=MB)
    assert reason in result.stderr


def test_another_allocator_is_unknown(host):
    process = start_blocks(host, env={"LD_PRELOAD": str(BUILD / "tests/libother_malloc.so")})
    step(process, "keep", 2000, 10000)
    assert_malloc_is_unknown(host, process, "does not use glibc's malloc")


def test_a_damaged_free_list_is_unknown(host):
    process = start_blocks(host)
    step(process, "damage", 2000, 10000)
    assert_malloc_is_unknown(host, process, "free lists")


def test_without_permission_malloc_is_unknown(host):
    process = start_blocks(host)
    step(process, "keep", 2000, 10000)
    step(process, "forbid")
    is_root = Path("/proc/self").stat().st_uid == 0
    assert_malloc_is_unknown(host, process, "may not be read", ["setpriv", "--bounding-set=-sys_ptrace"] * is_root)


def test_one_look_shows_which_part_grows(host):
    jvm = start_parts(host, collector="Serial")
    began = time.monotonic()
    for _ in range(20):
        step(jvm, "small", 8)
        time.sleep(0.25)
    rate = 160 * MB / (time.monotonic() - began)
    rows = rows_by_part(host, jvm)
    assert rows["malloc"]["growth_bytes_per_s"] == pytest.approx(rate, rel=0.5)
    assert abs(rows["direct"]["growth_bytes_per_s"]) < MB


@needs_node
def test_node_heap_agrees_with_v8(host):
    check_node_heap_against_v8(host, NODE)


@needs_cpython
def test_python_heap_agrees_with_pymalloc(host):
    script = write(host, "heap.py", "import sys\nkept = [str(i) * 9 for i in range(400000)], b'x' * (30 << 20)\n"
                                    "sys._debugmallocstats()\nprint('waiting', flush=True)\ninput()\n")
    with open(host.folder / "stats", "w+") as stats:
        python = host.start_waiting([*RUN, PYTHON, script], stderr=stats)
    in_blocks = int(re.search(r"in allocated blocks += +(\S+)", (host.folder / "stats").read_text())[1].replace(",", ""))
    parts = parts_of(host, python)
    assert parts["heap"] == pytest.approx(in_blocks, rel=0.05), parts
    assert 33 * MB < parts["malloc"] < 38 * MB and parts["other"] < total(parts) / 20, parts
