"""What the agent and each profiler add to the CPU time that Tomcat and H2 take for the same work.

Two JVMs of one program differ by up to a few percent for life, since their JITs decide differently.
So a cost is how much the ratio within a pair changes when one of them is watched, and each pair
gives one sample. Pairs are started until every interval is narrow enough.
"""
import collections
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import intervals
from harness import VMCTOP
from rows import cpu_seconds, report_interval
from services import H2, Pair, Tomcat, excess_pct

AGENT_TARGET_PCT, PROFILE_TARGET_PCT = 0.5, 3
# A method probe comes last, since the JIT is busy for a while after it.
PROFILES = ("jit", "locks", "ages", "alloc", "cpu", "method")
WARM_UP_ROUNDS, ROUNDS = 40, 12
MIN_PAIRS, MAX_PAIRS = 6, 20
# To stop as soon as a verdict is reached would make a wrong one likelier. So only the width counts.
MARGIN_SHARE_OF_TARGET = 0.5


def phase(pair):
    return excess_pct(*pair.work(range(ROUNDS)))


def middle_over_ends(first, middle, last):
    """A steady drift of the pair's ratio cancels out."""
    return middle - (first + last) / 2


def measure_agent(pair):
    """Neither has the agent, then the first, then both. The A/A control is the same sum with no agent at all."""
    phases = [phase(pair) for _ in range(3)]
    for pid in pair.pids:
        pair.host.vmctop("attach", str(pid))
        pair.work(range(1))
        phases.append(phase(pair))
    for pid in pair.pids:
        assert pair.host.show("cycles", "--vm", str(pid))[-1]["weak_discovered"] is not None
    return {"control": middle_over_ends(*phases[:3]), "agent": middle_over_ends(*phases[2:])}


def profiled_phase(pair, kind):
    """A whole profile of the default length, from its start to its report, with vmctop's own CPU time."""
    method = [pair.services[0].hot_method] if kind == "method" else []
    vmctop = pair.host.start([VMCTOP, "profile", kind, str(pair.pids[0]), *method], stdout=subprocess.DEVNULL,
                             stderr=subprocess.PIPE)
    # Until it is reaped, its CPU clock can still be read.
    ours_s, twins_s = pair.work(iter(lambda: not os.waitid(os.P_PID, vmctop.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT), False))
    ours_s += cpu_seconds(vmctop.pid)
    assert vmctop.wait() == 0, vmctop.stderr.read()
    return excess_pct(ours_s, twins_s)


def measure_profiles(pair):
    usual = phase(pair)
    costs = {kind: profiled_phase(pair, kind) - usual for kind in PROFILES}
    phase(pair)
    return {**costs, "afterwards": phase(pair) - usual}


def is_narrow(samples, target_pct):
    return len(samples) >= MIN_PAIRS and intervals.of_mean(samples).margin <= MARGIN_SHARE_OF_TARGET * target_pct


def measure(host, service):
    samples, cores = collections.defaultdict(list), os.sched_getaffinity(0)

    def wanted():
        return (not is_narrow(samples["agent"], AGENT_TARGET_PCT),
                not all(is_narrow(samples[kind], PROFILE_TARGET_PCT) for kind in PROFILES))

    def measure_pair(core):
        pair = Pair(host, service, core)
        pair.work(range(WARM_UP_ROUNDS))
        costs = {**measure_agent(pair), **(measure_profiles(pair) if wanted()[1] else {})}
        pair.close()
        return costs

    while any(wanted()) and len(samples["agent"]) < MAX_PAIRS:
        with ThreadPoolExecutor(len(cores)) as pool:
            for costs in list(pool.map(measure_pair, cores)):
                for what, pct in costs.items():
                    samples[what].append(pct)
        print(time.strftime("%T"), service.name, {k: [round(x, 2) for x in v] for k, v in samples.items()}, flush=True)  # DEBUG
    return samples


def report_costs(host, service):
    samples = measure(host, service)
    control = intervals.of_mean(samples["control"])
    rows = [("the agent", "agent", AGENT_TARGET_PCT), *((f"`profile {kind}`", kind, PROFILE_TARGET_PCT) for kind in PROFILES),
            ("after all those profiles", "afterwards", None)]
    for words, what, target in rows:
        report_interval(f"{service.name}, {words}, % more CPU time", intervals.of_mean(samples[what]),
                        f"{len(samples[what])} pairs; A/A: {control}", target, control)


def tomcat(host):
    report_costs(host, Tomcat)


def h2(host):
    report_costs(host, H2)


BENCHES = (tomcat, h2)
