"""A replay gives the same rows and verdicts as a live reader of the same VMs."""
import shutil
import signal

import pytest

from advice import needs_idle_cores
from harness import java_command, wait_for
from recorder import Recorder

# The first two change between any two reads. Only a reader that saw the process alive knows its cgroup for
# certain, and a peak in RSS after the last heartbeat or under ZGC.
OF_THE_READER = {"time", "host_available_bytes", "memory_limit_bytes", "cgroup_used_bytes", "peak_rss_bytes"}
# These stay the same for as long as a VM is idle.
# Only a reader that was watching learns the signal, and each reader counts the OOM kills up to its own look.
OF_A_POST_MORTEM = {"exit_status", "exit_signal", "post_mortem_time", "cgroup_oom_kills", "host_oom_kills", "cgroup_empty"}
OF_AN_IDLE_VM = ("vm name pid runtime version collector source state start_time cycles full_cycles pauses "
                 "pause_total_us pause_p99_us pause_max_us heap_max_bytes old_after_gc_pct live_bytes live_basis "
                 "live_time growth_pct_per_h finding severity why").split()
# These depend on the host's free memory, and on whether the reader saw the VM while it was alive.
# These go on changing after the recorder has stopped.
OF_THE_HOST = {"footprint_bytes", "fits_more", "observed_s", "advised_limit_bytes"}
OF_A_FINDING = "host vm name pid finding severity since summary evidence advice"


def pick(rows, keys, names=None):
    return [[row[key] for key in keys.split()] for row in rows if names is None or row["name"] in names]


def by_name(rows):
    return {row["name"]: row for row in rows}


def assert_same(replayed, live, keys):
    """CSV rounds to three decimals."""
    assert not {key: (replayed[key], live[key]) for key in keys if replayed[key] != pytest.approx(live[key], abs=0.001)}


@needs_idle_cores
def test_healthy_sick_and_dead_vms(host):
    def java(name, collector, *steps, heap="64m"):
        return java_command(*steps, collector=collector, flags=[f"-Xmx{heap}"], agent=f"name={name}")

    def let_exit(*jvms):
        """A JVM reports its exit at VMDeath and again as the process ends, some milliseconds later. A reader that
        comes in between has slightly earlier figures than one that comes afterwards."""
        recorder.process.send_signal(signal.SIGSTOP)
        statuses = [jvm.resume().wait() for jvm in jvms]
        recorder.process.send_signal(signal.SIGCONT)
        return statuses

    recorder = Recorder(host)
    commands = [java("leaking", "Serial", *["keep=3", "gc", "sleep=1000"] * 12, "wait", heap="128m"),
                java("exited", "G1", "churn=200", "gc", "wait"),
                java("exhausted", "Serial", "wait", "keep=100"),
                java("killed", "Z", "garbage=100", "gc", "wait")]
    leaking, *exiting, killed = [host.start(command) for command in commands]
    # It ends at once, since a heap that has stopped growing is no leak.
    leaking.until_waiting()
    assert let_exit(leaking) == [0]
    for jvm in (*exiting, killed):
        jvm.until_waiting()
    killed.kill_and_wait()
    # It starts last, so that GC takes much of its life. Only the count of explicit GCs keeps the plan from
    # blaming that on the size of the heap.
    exiting.append(host.start_waiting(java("explicit", "Parallel", "gc=200", "wait", heap="1g")))
    assert let_exit(*exiting) == [0, 1, 0]
    host.start_waiting(java("healthy", "G1", "keep=5", "gc", "wait"))
    host.start_waiting(java("starved", "Serial", "keep=40", "gc", "wait"))
    stopped = host.start_waiting(java("stopped", "Parallel", "gc", "wait"))
    host.vm_when(lambda vm: vm["name"] == "stopped" and vm["full_cycles"])
    stopped.send_signal(signal.SIGSTOP)
    expected = {"leaking": ("exited", "heap-leak"), "exited": ("exited", None), "explicit": ("exited", "explicit-gc"),
                "killed": ("died", "killed"), "exhausted": ("exited", "out-of-memory"), "healthy": ("running", None),
                "starved": ("running", "heap-too-small"), "stopped": ("stopped", "stopped")}

    def verdicts(*source):
        return {row["name"]: (row["state"], row["finding"]) for row in host.show("vms", *source)}

    def is_recorded():
        replayed = host.show("vms", "--from", recorder.folder)
        return all(row["full_cycles"] for row in replayed if row["name"] in ("healthy", "starved"))

    wait_for(lambda: verdicts() == verdicts("--from", recorder.folder) == expected and is_recorded(), verdicts)
    recorder.stop()

    def both(*table):
        return host.show(*table), host.show(*table, "--from", recorder.folder)

    live, replayed = map(by_name, both("vms"))
    assert live.keys() == replayed.keys() and live["explicit"]["gc_time_pct"] >= 5
    for name, row in live.items():
        has_ended = row["state"] in ("exited", "died")
        own = OF_THE_READER | (OF_A_POST_MORTEM if name == "killed" else set())
        assert_same(replayed[name], row, row.keys() - own if has_ended else OF_AN_IDLE_VM)

    ended = {name for name, row in live.items() if row["state"] in ("exited", "died")}
    live, replayed = both("findings")
    assert pick(replayed, "name finding severity") == pick(live, "name finding severity")
    assert pick(replayed, OF_A_FINDING, ended - {"killed"}) == pick(live, OF_A_FINDING, ended - {"killed"}) != []
    assert pick(replayed, "since summary advice", {"killed"}) == pick(live, "since summary advice", {"killed"}) != []

    live, replayed = map(by_name, both("plan", "--min-span", "0s"))
    assert (live["leaking"]["verdict"], live["explicit"]["verdict"]) == ("leaking", "oversized")
    for name, row in live.items():
        assert_same(replayed[name], row, row.keys() - OF_THE_HOST)

    live, replayed = both("cycles")
    assert replayed == live


def test_each_snapshot_has_the_findings_of_its_time(host):
    def recorded(finding):
        wait_for(lambda: [row["finding"] for row in recorder.rows("vms")[-2:]] == [finding] * 2, finding)

    shop = host.publisher("shop", "wait")
    recorder = Recorder(host)
    recorded("")
    shop.send_signal(signal.SIGSTOP)
    recorded("stopped")
    [live] = host.show("findings")
    shop.send_signal(signal.SIGCONT)
    recorded("")
    recorder.stop()
    snapshots = host.show("vms", "--from", recorder.folder, "--all")
    stored = host.show("findings", "--from", recorder.folder, "--all")
    assert pick(stored, "time finding summary") == pick([row for row in snapshots if row["finding"]], "time finding why")
    assert pick(stored[-1:], "vm finding severity advice") == pick([live], "vm finding severity advice")
    for row in snapshots[:30] + snapshots[-3:]:
        assert host.show("findings", "--from", recorder.folder, "--until", row["time"]) == [
            finding for finding in stored if finding["time"] == row["time"]]
    # Without the stored findings, the rule gives the advice again.
    for path in recorder.folder.glob("findings-*"):
        path.unlink()
    [judged] = host.show("findings", "--from", recorder.folder, "--until", live["time"])
    assert pick([judged], "finding severity advice") == pick([live], "finding severity advice")


def test_cycles_alone_get_the_same_analysis(host):
    """Without snapshots there is no recorded verdict, so the replay has to reach it again."""
    recorder = Recorder(host)
    host.java("keep=40", "gc", "wait", collector="Serial")
    live = host.vm_when(lambda vm: vm["live_basis"] == "exact" and vm["finding"] == "heap-too-small")
    recorder.stop()
    cycles = host.folder / "cycles"
    shutil.copytree(recorder.folder, cycles, ignore=shutil.ignore_patterns("vms-*", "findings-*"))
    assert_same(host.only_vm("--from", cycles), live,
                "cycles live_bytes live_basis live_time old_after_gc_pct finding severity why".split())


@pytest.mark.parametrize("why, finding", [
    ("healthy", None), ("killed or crashed", None), ("stopped by a signal", "stopped"),
    ("died: major faults during GC: heap larger than memory allows", "swapping"),
    ("in a GC pause for 2.0s", "long-pause"), ("exited: may leak: +6.0M/min", "heap-leak"),
    ("heap too small; totals omit G1's marking", "heap-too-small"), ("System.gc() calls: 30 in 60s", "explicit-gc"),
    ("forced GCs: 3 in 9s", "explicit-gc"), ("paused 12% of the time", "gc-overhead")])
def test_the_sentences_of_release_0_1_0_become_findings(host, why, finding):
    path = host.folder / "vms.csv"
    path.write_text(f"time,vm,name,state,gc_time_pct,why\n2026-12-25T11:18:12.187Z,1,shop,running,1,{why}\n")
    row = host.only_vm("--from", path)
    assert (row["finding"], row["severity"], row["why"]) == (finding, finding and "warning", why)
