"""What the agent and each profiler add to the CPU time that Tomcat and H2 take for the same work.

Two JVMs of one program differ by up to a few percent for life, since their JITs decide differently.
So a cost is how much the ratio within a pair changes when one of them is watched, and each pair
gives one sample. Pairs are started until every interval is narrow enough.
"""
import collections
import math
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import intervals
from harness import VMCTOP
from profiling import interrupt
from rows import cpu_seconds, report_interval
from services import H2, Pair, Tomcat, excess_pct

AGENT_TARGET_PCT, PROFILE_TARGET_PCT = 0.5, 3
MIN_PAIRS, MAX_PAIRS = 6, 20
WARM_UP_ROUNDS, ROUNDS = 40, 12
# The rounds that count as each profile's start. A JVM's first method probe discards all its compiled code.
PROFILES = {"jit": 3, "locks": 3, "ages": 6, "alloc": 6, "cpu": 6, "method": WARM_UP_ROUNDS}
# To stop as soon as a verdict is reached would make a wrong one likelier. So only the width counts.
MARGINS_PCT = {"agent": 0.2, **dict.fromkeys(PROFILES, 0.75), "method": 1.5}


def phase(pair, rounds=ROUNDS):
    return excess_pct(*pair.work(rounds))


def middle_over_ends(first, middle, last):
    """A steady drift of the pair's ratio cancels out."""
    return middle - (first + last) / 2


def measure_agent(pair):
    """Neither has the agent, then the first, then both. The A/A control is the same sum with no agent at all."""
    rounds = pair.services[0].long_phase_rounds
    phases = [phase(pair, rounds) for _ in range(3)]
    for pid in pair.pids:
        pair.host.vmctop("attach", str(pid))
        pair.work(1)
        phases.append(phase(pair, rounds))
    for pid in pair.pids:
        assert any(cycle["weak_discovered"] is not None for cycle in pair.host.show("cycles", "--vm", str(pid)))
    return {"control": middle_over_ends(*phases[:3]), "agent": middle_over_ends(*phases[2:])}


def measure_profile(pair, kind, usual_pct):
    """Returns the pair's usual ratio from now on, and the costs. Both include vmctop's CPU time, and the start's the JIT's too."""
    method = [pair.services[0].hot_method] if kind == "method" else []
    vmctop = pair.host.start([VMCTOP, "profile", kind, str(pair.pids[0]), *method, "--duration", "5m"],
                             stderr=subprocess.PIPE)
    ours, twins = pair.work(PROFILES[kind])
    vmctop_s = cpu_seconds(vmctop.pid)
    start_s = sum(ours) + vmctop_s - twins.work_s * math.exp(usual_pct / 100) - twins.jit_s
    profiled_pct = excess_pct(*pair.work(ROUNDS), cpu_seconds(vmctop.pid) - vmctop_s)
    interrupt(vmctop)
    # The code that `cpu` recompiles comes out a few percent faster or slower, by chance.
    usual_pct = phase(pair) if kind == "cpu" else usual_pct
    return usual_pct, {kind: profiled_pct - usual_pct, f"{kind} start": 1000 * start_s}


def measure_profiles(pair, kinds):
    first_pct = usual_pct = phase(pair)
    costs = {}
    for kind in kinds:
        usual_pct, more = measure_profile(pair, kind, usual_pct)
        costs.update(more)
    if len(kinds) == len(PROFILES):
        phase(pair)
        costs["afterwards"] = phase(pair) - first_pct
    return costs


def measure(host, service):
    samples, cores = collections.defaultdict(list), os.sched_getaffinity(0)

    def too_wide():
        return [what for what, margin in MARGINS_PCT.items() if len(samples[what]) < MIN_PAIRS or
                (len(samples[what]) < MAX_PAIRS and intervals.of_mean(samples[what]).margin > margin)]

    def measure_pair(core):
        pair, kinds = Pair(host, service, core), [kind for kind in too_wide() if kind in PROFILES]
        pair.work(WARM_UP_ROUNDS)
        costs = measure_agent(pair) if "agent" in too_wide() else {}
        costs.update(measure_profiles(pair, kinds) if kinds else {})
        pair.close()
        return costs

    while too_wide():
        with ThreadPoolExecutor(len(cores)) as pool:
            for costs in list(pool.map(measure_pair, cores)):
                for what, cost in costs.items():
                    samples[what].append(cost)
    return samples


def report_costs(host, service):
    samples = measure(host, service)
    means = {what: intervals.of_mean(values) for what, values in samples.items()}

    def report(words, what, beside, target):
        report_interval(f"{service.name}, {words}, % more CPU time", means[what], f"{beside}{len(samples[what])} pairs",
                        target, means["control"])

    report("the agent", "agent", f"A/A: {means['control']}; ", AGENT_TARGET_PCT)
    for kind in PROFILES:
        report(f"`profile {kind}`", kind, f"its start: {means[f'{kind} start']} ms; ", PROFILE_TARGET_PCT)
    report("after all those profiles", "afterwards", "", None)


def tomcat(host):
    report_costs(host, Tomcat)


def h2(host):
    report_costs(host, H2)


BENCHES = (tomcat, h2)
