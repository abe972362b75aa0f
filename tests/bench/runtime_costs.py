"""What the Node.js and CPython agents add to a collection and to a start."""
import os
import time

from rows import interleaved, report, spread
from runtimes import NODE, PYTHON, RUN

PROGRAM_STARTS = 1000

# Each prints the median of many collections that have next to nothing to do, in microseconds.
NODE_COLLECTIONS = """
const times = [];
for (let i = 0; i < 500; i++) {
    const began = process.hrtime.bigint();
    gc(true);
    times.push(Number(process.hrtime.bigint() - began));
}
console.log(times.sort((a, b) => a - b)[times.length / 2] / 1000);"""
PYTHON_COLLECTIONS = """
import gc, time
times = []
for i in range(5000):
    began = time.perf_counter_ns()
    gc.collect(0)
    times.append(time.perf_counter_ns() - began)
print(sorted(times)[len(times) // 2] / 1000)"""
# Prints the mean microseconds from a fork until the child, which exits at once, has been reaped.
PYTHON_FORKS = """
import os, sys, time
began, count = time.perf_counter_ns(), int(sys.argv[1])
for i in range(count):
    if not (pid := os.fork()):
        os._exit(0)
    os.waitpid(pid, 0)
print((time.perf_counter_ns() - began) / count / 1000)"""


def compare(work, rounds, measure, target=None):
    plain, watched = interleaved(rounds, measure, [("env",), tuple(RUN)]).values()
    added = [ours - theirs for ours, theirs in zip(watched, plain)]
    report(work, spread(added), f"no agent: {spread(plain)}", added, target)


def costs(host, runtime, collecting, idle):
    def start_ms(launcher):
        began = time.perf_counter()
        host.output([*launcher, *idle])
        return (time.perf_counter() - began) * 1000

    compare(f"Added to a {runtime} GC, µs", 21, lambda launcher: float(host.output([*launcher, *collecting])), 20)
    compare(f"Added to a {runtime} start, `vmctop run` included, ms", 21, start_ms)


def node_agent(host):
    if not NODE:
        print("| Node.js | skipped: its agent is not built | | |")
        return
    # Waking the scavenger's helper threads varies by more than the agent costs.
    costs(host, "Node.js", [NODE, "--expose-gc", "--no-parallel-scavenge", "-e", NODE_COLLECTIONS], [NODE, "-e", "0"])


def cpython_agent(host):
    costs(host, "CPython", [PYTHON, "-c", PYTHON_COLLECTIONS], [PYTHON, "-c", "0"])


def cpython_forks(host):
    def microseconds(launcher, count):
        for path in host.objects():
            path.unlink()
        return float(host.output([*launcher, PYTHON, "-c", PYTHON_FORKS, str(count)]))

    for count in (10, 1000):
        plain, watched = interleaved(15, lambda launcher: microseconds(launcher, count), [("env",), tuple(RUN)]).values()
        ratios = [ours / theirs for ours, theirs in zip(watched, plain)]
        report(f"{count:,} CPython forks in a row, times as long", spread(ratios), f"no agent: {spread(plain)} µs each", ratios, 1.5)


def preloaded_library(host):
    def cpu_us(launcher):
        began = os.times()
        host.output([*launcher, "sh", "-c", f"for i in $(seq {PROGRAM_STARTS}); do /bin/true; done"])
        ended = os.times()
        seconds = ended.children_user + ended.children_system - began.children_user - began.children_system
        return seconds * 1e6 / PROGRAM_STARTS

    compare("CPU time added to the start of any program below `vmctop run`, µs", 11, cpu_us)


BENCHES = (node_agent, cpython_agent, cpython_forks, preloaded_library)
