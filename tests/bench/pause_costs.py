"""What the JVM agent adds to a GC pause, beside what JFR adds.

A set has a JVM for each watcher. They take turns, one young GC each, so that the machine's drift is the
same for all. JVMs differ for life, so each set gives one sample.
"""
import random
import statistics
import time

import intervals
from agent_costs import watched_by
from harness import COLLECTORS, java_command
from rows import report_interval

WATCHERS = {"nothing": "nothing", "control": "nothing", "agent": "agent", "JFR": "JFR"}
WARM_UP_GCS, GCS = 30, 100
MIN_SETS, MAX_SETS = 8, 30
MARGIN_US = 15


def stall_us(jvm):
    # The agent's thread falls asleep meanwhile, so each pause pays for waking it.
    time.sleep(0.002)
    return int(jvm.resume().read_line()) / 1000


def measure_set(host, collector, threads):
    """Each JVM's median stall."""
    jvms = {}
    for name, watcher in WATCHERS.items():
        command = java_command(str(threads), collector=collector, **watched_by(watcher, "-Xms64m", "-Xmn4m"))
        jvms[name] = host.start_waiting([part if part != "Workload" else "Stalls" for part in command])
    rounds = [{name: stall_us(jvms[name]) for name in random.sample(list(jvms), len(jvms))}
              for _ in range(WARM_UP_GCS + GCS)][WARM_UP_GCS:]
    for jvm in jvms.values():
        jvm.communicate()
    return {name: statistics.median(stalls[name] for stalls in rounds) for name in jvms}


def report_pause(host, work, collector, threads):
    sets = []

    def difference(one, other):
        return intervals.of_mean([stalls[one] - stalls[other] for stalls in sets])

    while len(sets) < MIN_SETS or (len(sets) < MAX_SETS and difference("agent", "JFR").margin > MARGIN_US):
        sets.append(measure_set(host, collector, threads))
    control = difference("control", "nothing")
    report_interval(f"{work}, µs longer with the agent than with JFR", difference("agent", "JFR"),
                    f"to {statistics.median(stalls['nothing'] for stalls in sets):.0f}, the agent adds {difference('agent', 'nothing')} "
                    f"and JFR {difference('JFR', 'nothing')}; {len(sets)} sets; A/A: {control}", 0, control)


def pauses(host):
    for collector in COLLECTORS:
        report_pause(host, f"A {collector} pause", collector, 0)


def pauses_with_many_threads(host):
    report_pause(host, "A G1 pause with 2,000 threads", "G1", 2000)


BENCHES = (pauses, pauses_with_many_threads)
