"""Runs a scenario of tests/programs/incidents/scenarios.json: a sick VM, or a healthy one that looks like it.

Each scenario first proves from the VM's own log, output and counters that it is what it claims to be.
Only then is vmctop's verdict checked."""
import contextlib
import json
import re
import signal
import statistics
import struct
import subprocess
import time
from pathlib import Path

import pytest

from advice import assert_source_agrees
from harness import BUILD, JDK, ROOT, VMCTOP, wait_for
from jstat import see_counters
from recorder import Recorder
from runtimes import NODE, PYTHON

PROGRAMS = ROOT / "tests/programs/incidents"
SCENARIOS = {scenario["name"]: scenario for scenario in json.loads((PROGRAMS / "scenarios.json").read_text())}
# The findings that a GC log can prove, and the scenarios whose evidence for them is elsewhere.
IN_THE_LOG = {"out-of-memory", "heap-leak", "heap-growth", "heap-too-small", "young-too-small", "humongous",
              "evacuation-failure", "soft-references", "metaspace-growth", "explicit-gc", "allocation-stalls",
              "slow-safepoint", "vm-operations"}
BEYOND_THE_LOG = {"direct-leak"}


def floor_of_quarter(values, quarter):
    return min(values[len(values) * quarter // 4:len(values) * (quarter + 1) // 4 + 1])


STATISTICS = {"count": len, "sum": sum, "max": max, "median": statistics.median, "last": lambda values: values[-1],
              "rise": lambda values: floor_of_quarter(values, 3) - floor_of_quarter(values, 0),
              "late_rise": lambda values: values[-1] - floor_of_quarter(values, 3)}


@contextlib.contextmanager
def cgroup_with(host, settings):
    """Yields a version 1 cgroup below the test's own, or None if there are no settings."""
    if not settings:
        yield None
        return
    controller = next(iter(settings)).split(".")[0]
    own = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    try:
        [parent] = [path for _, controllers, path in own if controller in controllers.split(",")]
        group = Path(f"/sys/fs/cgroup/{controller}{parent}") / host.segment
        group.mkdir()
    except (ValueError, OSError):
        pytest.skip(f"cannot make a version 1 {controller} cgroup here")
    try:
        for file, value in settings.items():
            (group / file).write_text(str(value))
        yield group
    finally:
        for process in host.processes:
            process.kill_and_wait()
        wait_for(lambda: host.run(["rmdir", group]).returncode == 0, f"{group} to empty")


def perf_counters(pid):
    """Yields the name and value of each long in the JVM's hsperfdata."""
    for file in Path("/tmp").glob(f"hsperfdata_*/{pid}"):
        data = file.read_bytes()
        entry, count = struct.unpack_from("<ii", data, 24)
        for _ in range(count):
            size, name, length, kind, value = struct.unpack_from("<iiic3xi", data, entry)
            if (kind, length) == (b"J", 0):
                yield data[entry + name:].split(b"\0", 1)[0].decode(), struct.unpack_from("<q", data, entry + value)[0]
            entry += size


def sample(pid, group):
    """Reads the process and its cgroup without vmctop. The process may end at any moment."""
    values = {}
    for file in ("memory.oom_control", "memory.stat", "cpu.stat") if group else ():
        with contextlib.suppress(FileNotFoundError):
            values.update((f"cgroup.{key}", int(value))
                          for key, value in map(str.split, (group / file).read_text().splitlines()))
    with contextlib.suppress(OSError, struct.error):
        status = Path(f"/proc/{pid}/status").read_text()
        values.update((key, int(value)) for key, value in re.findall(r"^(VmRSS|RssAnon|Threads):\s+(\d+)", status, re.M))
        values.update(perf_counters(pid))
    return values


def sample_until(process, group, deadline, limits):
    samples = []
    while process.poll() is None and time.monotonic() < deadline:
        samples.append(sample(process.pid, group))
        if any(samples[-1].get(key, 0) >= limit for key, limit in limits.items()):
            break
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(1)
    return samples


def command_of(scenario, jdk):
    if scenario["runtime"] == "node":
        return [NODE or pytest.skip("there is no Node.js agent"), *scenario["flags"], PROGRAMS / "worker.js"]
    if scenario["runtime"] == "python":
        return [PYTHON, *scenario["flags"], PROGRAMS / "worker.py"]
    log = (["-Xloggc:log", "-XX:+PrintGCDetails", "-XX:+PrintGCDateStamps", "-XX:+PrintGCApplicationStoppedTime"]
           if scenario["jdk"] == 8 else ["-Xlog:gc*,safepoint:file=log:time,uptime,level,tags"])
    return [jdk / "bin/java", *scenario["flags"], *log, "-cp", BUILD / "incidents", "Incident"]


def assert_proved(proof, folder, samples, status):
    if proof["in"] == "exit":
        values = [status]
    elif proof["in"] == "signal":
        values = [sampled[proof["key"]] for sampled in samples if proof["key"] in sampled]
    else:
        matches = re.finditer(proof["regex"], (folder / proof["in"]).read_text(), re.M)
        values = [float(match[1]) if match.re.groups else 1 for match in matches]
    assert values or proof["stat"] in ("count", "sum"), f"the scenario is unproved: no {proof['what']}"
    value = STATISTICS[proof["stat"]](values)
    assert proof.get("min", value) <= value <= proof.get("max", value), \
        f"the scenario is unproved: {proof['what']} is {value}"


def assert_verdict(scenario, row, check_status):
    seen = {key: row[key] for key in ("finding", "why", "alarm")}
    if "finding" not in scenario:
        assert (row["alarm"], check_status) == ("ok", 0), seen
        # heap-growth says itself that nothing is proved.
        assert row["finding"] == "heap-growth" or not re.search("-(leak|growth)$", row["finding"] or ""), seen
        return
    assert row["finding"] in scenario["finding"] and re.search(scenario.get("says", ""), row["why"], re.I), seen
    if scenario["alarm"]:
        assert row["alarm"] != "ok" and check_status in (1, 2), seen


def assert_leads(scenario, finding):
    if scenario["name"] not in BEYOND_THE_LOG and set(scenario.get("finding", [])) & IN_THE_LOG:
        assert finding in scenario["finding"]


def assert_log_agrees(host, scenario, name):
    """The log alone gives the verdict, if it holds the evidence. It never gives a false alarm."""
    findings = host.show("findings", "--from", name)
    if "finding" not in scenario:
        assert all(row["severity"] == "info" and (row["finding"] == "heap-growth" or
                                                  not re.search("-(leak|growth)$", row["finding"])) for row in findings)
    assert_leads(scenario, findings[0]["finding"] if findings else None)


def check_scenario(host, name, jdk=JDK):
    scenario, watched = SCENARIOS[name], host.folder / "watched.json"
    see_counters(host)
    # The plan and the findings can be compared only at one moment, which a recording holds still.
    recorder = Recorder(host, "--interval", "2s") if scenario["agent"] else None
    command = [*[VMCTOP, "run", "--name", name, "--"] * scenario["agent"], *command_of(scenario, jdk), *scenario["args"]]
    with cgroup_with(host, scenario.get("cgroup")) as group, open(host.folder / "out", "w") as out, \
            open(watched, "w") as rows:
        enter = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', group / "cgroup.procs"] if group else []
        began = time.monotonic()
        vm = host.start([*enter, *command], stdout=out, stderr=out)
        selection = ["--vm", str(vm.pid)]
        # With the agent, one look must do. Without it, growth shows only to a reader that has watched.
        if not scenario["agent"]:
            host.start([VMCTOP, "show", "vms", "--follow", "--format", "json", *selection], stdout=rows)
        samples = sample_until(vm, group, began + scenario["seconds"], scenario.get("judge_at", {}))
        if "signal" in scenario:
            vm.send_signal(signal.Signals[scenario["signal"]])
            vm.wait()
        was_dead = vm.poll() is not None
        row = host.only_vm(*selection) if scenario["agent"] else json.loads(watched.read_text().split("\n")[-2])
        check_status = host.run([VMCTOP, "check", *selection]).returncode
        if not scenario["agent"] and not was_dead:
            logged = json.loads(host.vmctop("show", "vms", "--format", "json", *selection, env={"VMC_SOURCES": ""}))
            assert logged["source"] == "log"
            assert_leads(scenario, logged["finding"])
        samples += sample_until(vm, group, began + scenario.get("dies_within", 0), {})
        vm.stdin.close()
        vm.wait()
        if recorder:
            recorder.stop()
        samples.append(sample(vm.pid, group))
    assert was_dead == scenario.get("judged_dead", False), f"the scenario is unproved: status {vm.returncode}"
    for proof in scenario["proof"]:
        assert_proved(proof, host.folder, samples, vm.returncode)
    assert_verdict(scenario, row, check_status)
    assert_source_agrees(host, *selection)
    if recorder:
        assert_source_agrees(host, "--from", recorder.folder, "--until", row["time"], *selection)
    if scenario["runtime"] == "java":
        assert_log_agrees(host, scenario, "log")
        assert_source_agrees(host, "--from", "log")
