"""What the agents add to a switch between virtual threads, in CPU time."""
import statistics
import subprocess
from pathlib import Path

import virtual_thread_jvm
from harness import BUILD, ROOT
from rows import cpu_seconds, interleaved, report, spread

TARGET_PCT = 5
STARTS, ROUNDS, YIELDS = 15, 11, 500
# With one carrier, no time goes to threads that look for work.
FLAGS = ["-Djdk.virtualThreadScheduler.parallelism=1", "-Xms64m", "-Xbatch"]
PROFILE = ["profile", "alloc", "--duration=0.2"]
# The agent's options, other flags, and what vmctop does to the JVM once it is warm.
CASES = {"nothing": (None, [], []),
         "control": (None, [], []),
         "ordinary": (None, [f"-agentpath:{BUILD}/tests/libthread_events.so"], []),
         "from the start": ("", [], []),
         "after `attach`": (None, [], ["attach"]),
         "after a profile": ("", [], PROFILE)}


def start_warm(host, jdk):
    jvms = {case: virtual_thread_jvm.start(host, jdk, agent=agent, collector="Serial", flags=FLAGS + flags)
            for case, (agent, flags, _) in CASES.items()}
    for case, jvm in jvms.items():
        virtual_thread_jvm.ask(jvm, "yield", 3 * YIELDS)
        if command := CASES[case][2]:
            host.vmctop(*command, str(jvm.pid))
        virtual_thread_jvm.ask(jvm, "yield", 3 * YIELDS)
    return jvms


def switch_ns(jvm):
    before = cpu_seconds(jvm.pid)
    switches = virtual_thread_jvm.ask(jvm, "yield", YIELDS)
    return (cpu_seconds(jvm.pid) - before) * 1e9 / switches


def measure(host, jdk):
    """Interleaves a JVM for each case. Returns the plain one's nanoseconds, and each one's percent over them."""
    jvms = start_warm(host, jdk)
    times = interleaved(ROUNDS, lambda case: switch_ns(jvms[case]), list(CASES))
    for jvm in jvms.values():
        jvm.communicate()
    return statistics.median(times["nothing"]), {
        case: statistics.median(100 * (ours / plain - 1) for ours, plain in zip(times[case], times["nothing"])) for case in CASES}


def virtual_threads(host):
    for release in ("21", "25"):
        home = subprocess.run([ROOT / "tests/support/fetch-jdks.sh", release], stdout=subprocess.PIPE, text=True, check=True)
        plain_ns, results = zip(*(measure(host, Path(home.stdout.strip())) for _ in range(STARTS)))
        added = {case: [result[case] for result in results] for case in CASES}
        beside = f"no agent: {statistics.median(plain_ns):.0f} ns; A/A {statistics.median(added['control']):.2g}; " \
                 f"an ordinary JVMTI agent adds {statistics.median(added['ordinary']):.0f}"
        for case in list(CASES)[3:]:
            report(f"A virtual thread's switch on JDK {release} {case}, % added", spread(added[case]), beside,
                   added[case], TARGET_PCT)


BENCHES = (virtual_threads,)
