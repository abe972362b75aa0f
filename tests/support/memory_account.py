"""Runs the programs of tests/programs/memory, and compares `show memory` with what they say of themselves."""
import re
import subprocess

import pytest

from harness import AGENT, BUILD, JDK, MB, collector_flags, major_version, wait_for
from runtimes import RUN, write

HEAP_MB = 256


def step(process, *words):
    """Returns what the step printed."""
    process.stdin.write(" ".join(map(str, words)).encode() + b"\n")
    return "".join(process.until_waiting())


def rows_by_part(host, process):
    return {row["part"]: row for row in wait_for(lambda: host.show("memory", "--vm", str(process.pid)))}


def parts_of(host, process):
    return {part: row["bytes"] for part, row in rows_by_part(host, process).items()}


def total(parts):
    return sum(filter(None, parts.values()))


def start_blocks(host, **options):
    return host.start_waiting([BUILD / "tests/blocks"], **options)


def start_parts(host, *flags, jdk=JDK, collector="G1", agent=True):
    host.env["VMC_SOURCES"] = ""
    return host.start_waiting([jdk / "bin/java", *collector_flags(collector), f"-Xms{HEAP_MB}m", f"-Xmx{HEAP_MB}m",
                               *[f"-agentpath:{AGENT}"] * agent, *flags, "-cp", BUILD / "memory", "Parts"],
                              stderr=subprocess.DEVNULL)


def tracked_by_nmt(host, jvm, jdk):
    """Returns the committed bytes of each category's mappings, and those of all blocks from malloc."""
    report = host.jcmd(jvm, "VM.native_memory", "summary", jdk=jdk)
    mapped, malloced = {}, 0
    for name, body in re.findall(r"(?ms)^-\s*([\w ]+?) \(reserved(.*?)(?=^-|\Z)", report):
        committed = re.search(r"\((?:mmap|stack): reserved=\d+KB, committed=(\d+)KB", body)
        mapped[name] = int(committed[1]) * 1024 if committed else 0
        malloced += sum(map(int, re.findall(r"\((?:malloc|arena|tracking overhead)=(\d+)KB", body))) * 1024
    return mapped, malloced


def check_against_nmt(host, jdk=JDK, collector="G1", agent=True):
    """NMT counts committed memory. Pretouching makes the heap resident, but not all of the other parts."""
    # C2's arenas would move RSS by up to 10 MB between two looks, for some seconds after the last step.
    jvm = start_parts(host, "-XX:NativeMemoryTracking=summary", "-XX:+AlwaysPreTouch", "-XX:MaxMetaspaceSize=200m",
                      "-XX:ReservedCodeCacheSize=64m", "-XX:TieredStopAtLevel=1", jdk=jdk, collector=collector, agent=agent)
    for words in [("heap", 40), ("classes", 5000), ("threads", 50), ("direct", 20), ("small", 16), ("large", 32),
                  ("gc", 1), ("fragments", 50)]:
        step(jvm, *words)
    if agent:
        wait_for(lambda: parts_of(host, jvm)["direct"], "the agent's count of direct buffers")
    mapped, malloced = tracked_by_nmt(host, jvm, jdk)
    rows = rows_by_part(host, jvm)
    parts = {part: row["bytes"] for part, row in rows.items()}
    seen = parts, mapped, malloced

    assert total(parts) == pytest.approx(host.only_vm("--vm", str(jvm.pid))["rss_bytes"], abs=3 * MB), seen
    assert parts["heap"] == pytest.approx(mapped["Java Heap"], abs=3 * MB), seen
    metaspace = mapped["Class"] + mapped.get("Metaspace", 0)
    assert 0.7 * metaspace < parts["metaspace"] < metaspace + MB, seen
    assert MB / 2 < parts["code"] <= mapped["Code"], seen
    # NMT has no category for the tables of CMS.
    assert 0 < parts["gc"] < mapped["GC"] + mapped.get("Unknown", 0) + MB, seen
    assert 50 * 16 * 1024 < parts["stacks"] < min(mapped["Thread"] + MB, 12 * MB), seen
    assert parts["direct"] == (pytest.approx(20 * MB, abs=MB) if agent else None), seen
    # Of the JVM's own blocks some are never touched, and NMT misses those of the libraries.
    assert 68 * MB < parts["malloc"] + (parts["direct"] or 0) < malloced + 6 * MB, seen
    assert 45 * MB < parts["malloc_free"] < 80 * MB, seen
    # On JDK 11 nothing points to the start of ZGC's mark stacks, and NMT misses them too.
    mark_stacks = 32 * MB if (major_version(jdk), collector) == (11, "Z") else 0
    assert parts["other"] < 4 * MB + mark_stacks, seen
    assert (rows["metaspace"]["limit_bytes"], rows["code"]["limit_bytes"]) == (200 * MB, 64 * MB)
    return seen


def check_node_heap_against_v8(host, program):
    """No array grows, because Node.js 26 keeps the pages of its dead copies for a while, outside the heap."""
    script = write(host, "heap.js", """
        const objects = new Array(5e5);
        globalThis.kept = [Buffer.alloc(40 << 20, 1), new Array(2e6).fill(1.5), objects];
        for (let i = 0; i < 5e5; i++) objects[i] = {i, text: "x" + i};
        process.stdin.on("data", () => console.log(require("v8").getHeapStatistics().total_physical_size + "\\nwaiting"));
        console.log("waiting");""")
    node = host.start_waiting([*RUN, program, script])
    physical = int(step(node, "size"))
    parts = parts_of(host, node)
    assert parts["heap"] + parts["code"] == pytest.approx(physical, rel=0.1), parts
    assert 40 * MB < parts["malloc"] < 55 * MB and parts["other"] < total(parts) / 20 and "metaspace" not in parts
