"""Releases of CPython and Node.js that behave unlike Debian's. They come from conda-forge."""
import fcntl
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import test_cpython
import test_endings
import test_node
import test_signals
from harness import MB
from memory_account import check_node_heap_against_v8
from runtimes import RUN, needs_cpython, needs_node

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "vmctop"
# These have process.execve and --max-old-space-size-percentage.
LATER_NODES = ["22.22", "24.16", "25.8", "26.10"]
NODES = ["18.20", "20.20", *LATER_NODES]


def fetch(package, version):
    """Returns its prefix."""
    prefix = CACHE / f"{package}-{version}"
    CACHE.mkdir(parents=True, exist_ok=True)
    # Tests that run in parallel may want the same release.
    with open(f"{prefix}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            if not shutil.which("micromamba"):
                pytest.skip(f"{package} {version} is not in {CACHE}, and micromamba is not installed to fetch it")
            shutil.rmtree(prefix, ignore_errors=True)
            subprocess.run(["micromamba", "create", "-q", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge",
                            f"{package}={version}"], check=True)
            (prefix / "complete").touch()
    return prefix


def each_of(*checks):
    return pytest.mark.parametrize("check", checks, ids=lambda check: check.__name__.removeprefix("test_"))


def run_on(program, name, check, host, monkeypatch):
    """Runs a system test with that program as its module's NODE or PYTHON."""
    monkeypatch.setitem(check.__globals__, name, program)
    check(host)


@needs_node
@each_of(test_node.test_cycles_match_the_trace, test_node.test_each_worker_is_a_vm, test_node.test_workers_end_in_every_way,
         test_node.test_running_out_of_memory_is_a_death_with_its_cause, test_node.test_loading_it_without_run,
         test_node.test_an_unknown_release_is_verified_and_watched, test_node.test_restricted_programs_run_unwatched,
         test_endings.test_a_worker_of_node_that_fills_its_heap_is_out_of_memory,
         test_signals.test_a_signal_that_node_sends_itself_is_treated_like_any_other)
@pytest.mark.parametrize("version", NODES)
def test_node_release(host, monkeypatch, version, check):
    run_on(fetch("nodejs", version) / "bin/node", "NODE", check, host, monkeypatch)


@needs_node
@pytest.mark.parametrize("version", NODES)
def test_the_memory_account_finds_nodes_heap(host, version):
    check_node_heap_against_v8(host, fetch("nodejs", version) / "bin/node")


@needs_node
def test_a_failed_exec_on_a_node_that_survives_it(host, monkeypatch):
    run_on(fetch("nodejs", LATER_NODES[-1]) / "bin/node", "NODE", test_node.test_a_failed_exec_is_no_exit, host, monkeypatch)


@needs_cpython
@each_of(test_cpython.test_cycles_match_the_collectors_own_counts, test_cpython.test_a_collection_at_the_recursion_limit_counts,
         test_cpython.test_a_forked_child_is_its_own_vm, test_cpython.test_a_subinterpreter_is_its_own_vm,
         test_cpython.test_a_failed_exec_is_no_exit, test_cpython.test_a_later_release_with_two_generations)
def test_python_3_15(host, monkeypatch, check):
    run_on(fetch("python", "3.15") / "bin/python", "PYTHON", check, host, monkeypatch)


@needs_cpython
def test_collections_that_the_callback_missed_are_lost_records(host):
    counted = host.output([*RUN, fetch("python", "3.15") / "bin/python", "-c", """
import gc
gc.disable(); ours = gc.callbacks.pop()
gc.collect(), gc.collect(), gc.callbacks.append(ours), gc.collect()
print(sum(stats["collections"] for stats in gc.get_stats()))"""])
    assert host.only_vm()["lost_records"] == 2 and host.show("cycles")[-1]["gc_id"] + 1 == int(counted)


@needs_cpython
def test_the_incremental_collectors_cycles_are_those_that_it_counts(host):
    before, after, steps, marking_us = json.loads(host.output([*RUN, fetch("python", "3.14.3") / "bin/python", "-c", """
import gc, json, time
def count(): return sum(stats["collections"] for stats in gc.get_stats())
def note(phase, info):
    global began, counted, steps, marking_ns
    if phase == "start":
        counted, began, steps = count(), time.thread_time_ns(), steps + 1
    elif count() == counted:
        marking_ns = max(marking_ns, time.thread_time_ns() - began)
gc.disable(); steps = marking_ns = 0; before = gc.get_stats(); gc.callbacks.append(note); gc.enable()
kept = [[i] for i in range(300000)]
for i in range(600000): a = []; a.append(a)
gc.collect(0), gc.collect(1), gc.collect()
gc.disable(); print(json.dumps([before, gc.get_stats(), steps, marking_ns / 1000]))"""]))
    first, end = (sum(stats["collections"] for stats in moment) for moment in (before, after))
    cycles = [cycle for cycle in host.show("cycles") if cycle["gc_id"] >= first]
    assert [cycle["gc_id"] for cycle in cycles] == list(range(first, end)) and steps > 2 * len(cycles)
    for generation, (old, new) in enumerate(zip(before, after)):
        own = [cycle["objects_collected"] for cycle in cycles if cycle["cause"] == f"generation {generation}"]
        assert (len(own), sum(own)) == (new["collections"] - old["collections"], new["collected"] - old["collected"])
    assert any(cycle["pauses"] > 1 and cycle["wall_us"] >= cycle["pause_us"] > marking_us / 2 for cycle in cycles)


@needs_node
@pytest.mark.parametrize("version", LATER_NODES)
def test_the_old_generations_limit_and_an_exec(host, version):
    node = [*RUN, fetch("nodejs", version) / "bin/node"]

    def limits(name, *flags, options=""):
        host.output([*node, "--max-semi-space-size=4", *flags, "-e", "0"], env={"NODE_OPTIONS": options, "VMC_NAME": name})
        vm = host.only_vm("--vm", name)
        return vm["old_max_bytes"], vm["heap_max_bytes"] - 3 * 4 * MB
    size, share = "--max-old-space-size=200", "--max-old-space-size-percentage"
    assert limits("size", size) == (200 * MB, 200 * MB)
    for shown, real in (limits("alone", f"{share}=10"), limits("both", share, "12.5", size),
                        limits("inherited", size, options=f"{share}=30")):
        assert shown == real != 200 * MB
    (host.folder / "node.json").write_text('{"nodeOptions": {"max-old-space-size-percentage": "10"}}')
    shown, real = limits("hidden", "--experimental-config-file=node.json", size)
    assert shown in (None, real)
    host.output([*node, "-e", "process.execve('/bin/true', ['true'], {})"], env={"VMC_NAME": "exec"})
    assert host.only_vm("--vm", "exec")["state"] == "exited"
