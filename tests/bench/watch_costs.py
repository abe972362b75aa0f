"""What it takes to keep watching: a few JVMs, thousands of VMs, and each GC as it ends."""
import os
import pty
import re
import select
import time
from pathlib import Path

from idle_vms import FEW_DESCRIPTORS, idle_vms
from harness import AGENT, BUILD, JDK, TIMEOUT_S, ROOT, VMCTOP
from rows import cpu_seconds, report, report_ratio, rounded, spread

# As an operator has it: /proc is searched for JVMs without the agent too.
TERMINAL = {"TERM": "screen", "LINES": "50", "COLUMNS": "160", "VMC_SOURCES": ""}
WATCHED_S = 20
FOLLOWED_GCS = 50


def cpu_ms(process):
    return cpu_seconds(process.pid) * 1000


def peak_megabytes(process):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


class Console:
    def __init__(self, host, *prefix, **env):
        self.began = time.monotonic()
        self.screen, theirs = pty.openpty()
        self.process = host.start([*prefix, VMCTOP], env={**TERMINAL, **env}, stdin=theirs, stdout=theirs)
        os.close(theirs)
        self.first_frame = b""
        while b"Help" not in self.first_frame:
            self.first_frame += self.next_frame()

    def drawn(self, until_quiet_s):
        text = b""
        while select.select([self.screen], [], [], until_quiet_s)[0]:
            text += os.read(self.screen, 65536)
        return text

    def next_frame(self):
        assert select.select([self.screen], [], [], TIMEOUT_S)[0], "the console draws nothing"
        return self.drawn(0.1)

    def close(self):
        os.write(self.screen, b"q")
        self.process.wait()
        os.close(self.screen)


def refresh_idle_vms(host, processes, vms_each, target_ms):
    vms = processes * vms_each
    with idle_vms(host, processes, vms_each):
        peer = host.start([BUILD / "tests/bench-mappings", *(path.name for path in host.objects())])
        console = Console(host, *FEW_DESCRIPTORS)
        assert int(re.search(rb"(\d+) up", console.first_frame)[1]) >= vms
        spent, alone = [cpu_ms(console.process)], []
        # Ten refreshes ask about every process once, and twenty about every cgroup.
        for _ in range(41):
            alone.append(int(peer.resume().read_line()) / 1e6)
            console.next_frame()
            spent.append(cpu_ms(console.process))
        console.close()
        peer.kill_and_wait()
    each = [after - before for before, after in zip(spent[11:], spent[12:])]
    report(f"Refresh {vms:,} idle VMs in {processes:,} processes, ms of CPU",
           f"{spread(each)}; the first {rounded(spent[0])}", f"reading the mappings alone: {spread(alone[1:])}", each, target_ms)


def refresh(host):
    refresh_idle_vms(host, 10, 100, 5)
    refresh_idle_vms(host, 10, 1000, 50)
    refresh_idle_vms(host, 1000, 1, 5)


def eight_busy_jvms(host):
    jvms = [host.java("wait", *["churn=10", "sleep=1000"] * 120, collector="Serial") for _ in range(8)]
    return [jvm.resume() for jvm in jvms]


def watching(host):
    jvms = eight_busy_jvms(host)
    measures = {"ms of CPU": (cpu_ms, 150), "peak RSS in MB": (peak_megabytes, 50)}
    jstats = [host.start([JDK / "bin/jstat", "-gc", str(jvm.pid), "1000"]) for jvm in jvms]
    for _ in range(1 + WATCHED_S):
        for jstat in jstats:
            jstat.read_line()
    theirs = {unit: sum(map(measure, jstats)) for unit, (measure, _) in measures.items()}
    # Not at the same time: the consoles would watch these JVMs too.
    for jstat in jstats:
        jstat.terminate()
        jstat.wait()
    # In a segment where they have no object, the same JVMs are read through their counters.
    segments = {"the agent": host.segment, "their counters": f"{host.segment}-empty"}
    consoles = {source: [Console(host, VMC_SEGMENT=segment) for _ in range(3)]
                for source, segment in segments.items()}
    ours = {source: [] for source in consoles}
    in_turn = [(source, console) for source in consoles for console in consoles[source]]
    for source, console in in_turn:
        while time.monotonic() < console.began + WATCHED_S:
            time.sleep(0.05)
            for _, other in in_turn:
                other.drawn(0)
        ours[source].append({unit: measure(console.process) for unit, (measure, _) in measures.items()})
    for source, costs in ours.items():
        for unit, (_, least) in measures.items():
            report_ratio(f"Watch 8 JVMs for {WATCHED_S} s through {source}, {unit}", [cost[unit] for cost in costs],
                         "8 `jstat`", [theirs[unit]], least)


def following(host):
    jvm = host.start_waiting([JDK / "bin/java", f"-agentpath:{AGENT}", "-XX:+UseSerialGC", "-Xmx128m",
                              ROOT / "tests/bench/Streamed.java", str(FOLLOWED_GCS)])
    follower = host.start([VMCTOP, "show", "cycles", "--follow", "--format", "csv", "--fields", "cause"],
                          env={"VMC_SOURCES": ""})
    follower.read_line()
    jvm.resume()
    ns = {"ended": [], "streamed": [], "printed": []}
    while min(map(len, ns.values())) < FOLLOWED_GCS:
        ready = select.select([follower.stdout, jvm.stdout], [], [], TIMEOUT_S)[0]
        now = time.monotonic_ns()
        if follower.stdout not in ready:
            what, when = jvm.read_line().split()
            ns[what].append(int(when))
        elif follower.read_line() == "System.gc()\n":
            ns["printed"].append(now)
    ours, theirs = ([(at - ended) / 1e6 for at, ended in zip(ns[what], ns["ended"])] for what in ("printed", "streamed"))
    report("From a GC's end until `show cycles --follow` prints it, ms", f"{spread(ours)}; the longest {max(ours):.0f}",
           f"JFR's event stream: {spread(theirs)}", ours, 60)
    idle = []
    for _ in range(5):
        before = cpu_ms(follower)
        time.sleep(1)
        idle.append(cpu_ms(follower) - before)
    report("That follower while nothing happens, ms of CPU a second", spread(idle), "")


BENCHES = (refresh, watching, following)
