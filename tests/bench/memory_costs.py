"""What an account of memory costs vmctop, and how long it holds up the process."""
import resource
import time
from pathlib import Path

from memory_account import parts_of, start_blocks, start_parts, step
from rows import interleaved, report, spread

HEAP_GB = 4
FREE_BLOCKS = 500000
ROUNDS = 11
READING_S = 2  # about as long as the account takes


def longest_gap_ms(host):
    """How long the machine itself holds up a thread while another core is busy, as a hypervisor may."""
    neighbour = host.start(["sh", "-c", "while :; do :; done"])
    longest, start = 0, time.monotonic()
    before = start
    while (now := time.monotonic()) < start + READING_S:
        longest, before = max(longest, now - before), now
    neighbour.kill_and_wait()
    return 1000 * longest


def memory_stall(host):
    """A thread of the process maps, unmaps, allocates and frees all the time, and notes its longest wait."""
    process = start_blocks(host, env={"MALLOC_ARENA_MAX": "1"})
    step(process, "map", HEAP_GB * 1024)
    step(process, "fragment", 2 * FREE_BLOCKS, 500)
    step(process, "probe")
    time.sleep(1)

    def account():
        assert parts_of(host, process)["malloc_free"] > FREE_BLOCKS * 500

    readers = {"account": account, "nothing": lambda: time.sleep(READING_S), "mallinfo2": lambda: step(process, "mallinfo"),
               "smaps": Path(f"/proc/{process.pid}/smaps").read_text}

    def longest_wait_ms(reader):
        step(process, "longest")
        readers[reader]()
        time.sleep(0.05)
        return int(step(process, "longest")) / 1e6

    waits = interleaved(ROUNDS, longest_wait_ms, list(readers))
    ours = waits.pop("account")
    waits["a bare loop's longest gap"] = [longest_gap_ms(host) for _ in range(ROUNDS)]
    report(f"Longest wait of a process with {HEAP_GB}G and {FREE_BLOCKS:,} free blocks during `show memory`, ms",
           spread(ours), "; ".join(f"{reader}: {spread(values)}" for reader, values in waits.items()),
           ours, 1)


def memory_account(host):
    jvm = start_parts(host, f"-Xms{HEAP_GB}g", f"-Xmx{HEAP_GB}g", "-XX:+AlwaysPreTouch", collector="Parallel")
    step(jvm, "classes", 10000)
    step(jvm, "threads", 200)

    def cpu_ms(table):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        host.show(table, "--vm", str(jvm.pid))
        return 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)

    costs = interleaved(ROUNDS, cpu_ms, ["memory", "fields"])
    report(f"`show memory` for a JVM with a heap of {HEAP_GB}G, 10,000 class loaders and 200 threads, ms of CPU",
           spread(costs["memory"]), f"`show fields`, which reads no VM: {spread(costs['fields'])}")


BENCHES = (memory_stall, memory_account)
