"""What the Node.js and CPython agents add to a collection and to a start."""
import time

from agent_costs import report_added
from rows import interleaved
from runtimes import NODE, PYTHON, RUN

# Each prints the median of many collections that have next to nothing to do, in microseconds.
NODE_COLLECTIONS = """
const times = [];
for (let i = 0; i < 4000; i++) {
    const began = process.hrtime.bigint();
    gc({type: 'minor'});
    times.push(Number(process.hrtime.bigint() - began));
}
console.log(times.sort((a, b) => a - b)[times.length / 2] / 1000);"""
PYTHON_COLLECTIONS = """
import gc, time
times = []
for i in range(50000):
    began = time.perf_counter_ns()
    gc.collect(0)
    times.append(time.perf_counter_ns() - began)
print(sorted(times)[len(times) // 2] / 1000)"""


def costs(host, runtime, collecting, idle):
    launchers = {None: ["env"], "agent": RUN}

    def collection_us(variant):
        return float(host.output([*launchers[variant], *collecting]))

    def start_ms(variant):
        began = time.perf_counter()
        host.output([*launchers[variant], *idle])
        return (time.perf_counter() - began) * 1000

    report_added(f"Added to a {runtime} GC, µs", interleaved(15, collection_us, list(launchers)), "agent", 20)
    report_added(f"Added to a {runtime} start, `vmctop run` included, ms", interleaved(30, start_ms, list(launchers)),
                 "agent", None)


def node_agent(host):
    if not NODE:
        print("| Node.js | skipped: its agent is not built | | |")
        return
    # Waking the scavenger's helper threads varies by more than the agent costs.
    costs(host, "Node.js", [NODE, "--expose-gc", "--no-parallel-scavenge", "-e", NODE_COLLECTIONS], [NODE, "-e", "0"])


def cpython_agent(host):
    costs(host, "CPython", [PYTHON, "-c", PYTHON_COLLECTIONS], [PYTHON, "-c", "0"])


BENCHES = (node_agent, cpython_agent)
