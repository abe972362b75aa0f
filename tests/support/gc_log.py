"""Parses the JVM's GC log, as a reference, without any of the agent's code."""
import re
from dataclasses import dataclass, field

FLAG = ("-Xlog:gc,gc+heap,gc+metaspace,gc+plab=debug,gc+phases+ref=debug,safepoint"
        ":file=gc.log:none:filecount=0")
CONCURRENT_FLAG = "-Xlog:gc,gc+phases,gc+heap,gc+ref,safepoint:file=gc.log:none:filecount=0"
JDK_8_FLAGS = ["-Xloggc:gc.log", "-XX:+PrintGCDetails", "-XX:+PrintGCID", "-XX:+PrintGCApplicationStoppedTime"]

PAUSE = re.compile(r"Pause (Young|Mixed|Full|Remark|Cleanup|Initial Mark)"
                   r"(?: \((Normal|Mixed|Prepare Mixed|Concurrent Start)\))?(?: \((.*?)\))?"
                   r"(?: \(Evacuation Failure.*\))? "
                   r"(\d+)M->(\d+)M\((\d+)M\) (\d+)[.,](\d{3})ms")
SPACE = re.compile(r"(Eden|From|Tenured|ParOldGen|CMS|Metaspace): (\d+)K(?:\(\d+K\))?->(\d+)K\((\d+)K\)")
SPACE_KEYS = {"Eden": "eden", "From": "survivor", "Tenured": "old", "ParOldGen": "old",
              "CMS": "old", "Metaspace": "meta"}


@dataclass
class Cycle:
    type: str = "concurrent"
    cause: str = None
    wall_us: int = None
    safepoint_ns: int = 0
    promoted_mb: int = None
    pauses_us: list = field(default_factory=list)
    heap_mb: dict = field(default_factory=dict)
    kilobytes: dict = field(default_factory=dict)
    references: dict = field(default_factory=dict)
    old_copied_bytes: int = 0
    ran_out_of_space: bool = False

    def is_stale(self, key):
        """After a young GC that failed, Serial's lines by generation contradict its summary."""
        keys = [f"{space}_before_bytes" for space in ("eden", "survivor", "old")]
        return key in keys and set(keys) <= set(self.kilobytes) and \
            sum(map(self.kilobytes.get, keys)) + 3 < self.heap_mb["heap_before_bytes"] * 1024


def add_pause(cycle, match):
    kind, phase, cycle.cause, before, after, committed, ms, us = match.groups()
    if kind == "Mixed" or (kind == "Initial Mark" and cycle.cause):  # G1 before JDK 11
        kind, phase = "Young", kind
    cycle.pauses_us.append(int(ms + us))
    cycle.heap_mb.setdefault("heap_before_bytes", int(before))
    cycle.heap_mb.update(heap_after_bytes=int(after), heap_committed_bytes=int(committed))
    if kind in ("Young", "Full"):
        cycle.type = "mixed" if phase == "Mixed" else kind.lower()
        cycle.wall_us = int(ms + us)


def take_apart(outer, inner):
    """JDK 11 logs a young GC around the full GC that it led to, with the time and result of both."""
    outer.pauses_us[-1] -= sum(cycle.wall_us for cycle in inner)
    if outer.type == "young":
        outer.wall_us = outer.pauses_us[-1]
        outer.heap_mb = {"heap_before_bytes": outer.heap_mb["heap_before_bytes"],
                         "heap_after_bytes": inner[0].heap_mb["heap_before_bytes"]}
        del inner[-1].heap_mb["heap_committed_bytes"]
        for key in [key for key in outer.kilobytes if "before" not in key]:
            inner[-1].kilobytes[key] = outer.kilobytes.pop(key)


def add_references(cycle, kind, **counts):
    for what, count in counts.items():
        key = f"{kind.lower()}_{what}"
        cycle.references[key] = cycle.references.get(key, 0) + int(count)


def messages(folder, cycles):
    """Yields each line that has an id, with its cycle and the ids paused in this safepoint so far."""
    stopped = []
    for line in (folder / "gc.log").read_text().splitlines():
        if match := re.search(r"Reaching safepoint: (\d+)|Stopping threads took: (\S+)", line):
            if stopped:
                cycles[min(stopped)].safepoint_ns += int(match[1] or round(float(match[2]) * 1e9))
            stopped = []
        if match := re.match(r"GC\((\d+)\) +(.*)", line):
            gc_id, text = int(match[1]), match[2]
            yield cycles.setdefault(gc_id, Cycle()), text, [cycles[later] for later in stopped if later > gc_id]
            if re.match(r"(\w: )?Pause ", text):
                stopped.append(gc_id)


def read(folder):
    """The cycles of Serial, Parallel, CMS or G1 by id."""
    cycles, kind = {}, None
    for cycle, text, enclosed in messages(folder, cycles):
        if match := PAUSE.fullmatch(text):
            add_pause(cycle, match)
            if enclosed:
                take_apart(cycle, enclosed)
        elif match := re.fullmatch(r"(\w+)Reference Discovered: (\d+), .* Processed: (\d+)", text):
            add_references(cycle, match[1], discovered=match[2], cleared=match[3])
        elif match := re.fullmatch(r"Concurrent (?:\w+ )?Cycle (\d+)[.,](\d{3})ms", text):
            cycle.wall_us = int(match[1] + match[2])
        elif match := re.fullmatch(r"(\w+)Reference:(?: \S+ms)?", text):
            kind = match[1].lower()
        elif match := re.fullmatch(r"Discovered: (\d+)", text):
            add_references(cycle, kind, discovered=match[1])
        elif match := re.match(r"Old (?:PLAB.* used|other.* direct allocated): (\d+)B", text):
            cycle.old_copied_bytes += int(match[1])
        cycle.ran_out_of_space |= text == "To-space exhausted"
        for name, *sizes in SPACE.findall(text):
            if re.match(r"Metaspace: \d+K->", text):
                sizes.pop()  # In this older form it is the reserved size.
            for moment, size in zip(("before", "after", "committed"), sizes):
                cycle.kilobytes[f"{SPACE_KEYS[name]}_{moment}_bytes"] = int(size)
    return cycles


def read_concurrent(folder):
    """The cycles of ZGC or Shenandoah by id."""
    cycles = {}
    for cycle, text, _ in messages(folder, cycles):
        if match := re.fullmatch(r"(?:\w: )?Pause .* (\d+)\.(\d{3})ms", text):
            cycle.pauses_us.append(int(match[1] + match[2]))
        if re.search(r"^Pause Full|[tT]o Full GC", text):
            cycle.type = "full"
        elif re.search(r"^Minor Collection|\(Young\)", text) and cycle.type != "full":
            cycle.type = "young"
        if match := re.match(r"\w+ Collection \((.*?)\) (\d+)M\(\d+%\)->(\d+)M", text):
            cycle.cause = match[1]
            cycle.heap_mb.update(heap_before_bytes=int(match[2]), heap_after_bytes=int(match[3]))
        elif match := re.search(r"^(?:Concurrent cleanup|Pause).* (\d+)M->(\d+)M\((\d+)M\)", text):
            cycle.heap_mb.setdefault("heap_before_bytes", int(match[1]))
            cycle.heap_mb.update(heap_after_bytes=int(match[2]), heap_committed_bytes=int(match[3]))
        elif match := re.fullmatch(r"\w: +Promoted: .* (\d+)M \(\d+%\) *", text):
            cycle.promoted_mb = (cycle.promoted_mb or 0) + int(match[1])
        elif match := re.fullmatch(r"(?:O: )?(Soft|Weak|Final|Phantom)\D+\d+\D+(\d+)\D+(\d+)\D*", text):
            add_references(cycle, match[1], discovered=match[2], cleared=match[3])
        elif match := re.match(r"(Discovered|Enqueued) +references", text):
            for kind, count in re.findall(r"(\w+): (\d+)", text):
                add_references(cycle, kind, **{"discovered" if match[1] == "Discovered" else "cleared": count})
    return cycles


def read_jdk_8(folder):
    """Each stop of the world as (id, headline, microseconds, the heap's kilobytes before and after)."""
    # The marking thread writes into the middle of the others' entries.
    text = re.sub(r"\[(CMS-concurrent|GC concurrent|Times)[^]]*\]", "", (folder / "gc.log").read_text())
    stops = []
    for start in re.finditer(r"#(\d+): \[((?:Full )?GC (?:\(|pause|remark|cleanup)[^\[,]*)", text):
        depth, end = 1, start.end()
        while depth:
            depth += {"[": 1, "]": -1}.get(text[end], 0)
            end += 1
        entry = text[start.start():end]
        if "GC remark" in entry and "Finalize Marking" not in entry or "GC cleanup" in entry and "->" not in entry:
            continue  # a full GC came first, and it did nothing
        sizes = re.findall(r"(\d+)K->(\d+)K", entry.split("[Metaspace")[0])
        stops.append((int(start[1]), start[2], float(re.findall(r"([\d.]+) secs", entry)[-1]) * 1e6,
                      sizes and tuple(map(int, sizes[-1]))))
    return stops


def stopped_us_on_jdk_8(folder):
    """By id, how long the safepoints that held its pauses lasted. One that never ended is infinite."""
    stopped, ids = {}, set()
    for gc_id, seconds in re.findall(r"#(\d+): \[(?:Full )?GC (?!concurrent)|threads were stopped: ([\d.]+)",
                                     (folder / "gc.log").read_text()):
        if gc_id:
            ids.add(int(gc_id))
        else:
            stopped.update({paused: stopped.get(paused, 0) + float(seconds) * 1e6 for paused in ids})
            ids = set()
    return {**stopped, **dict.fromkeys(ids, float("inf"))}
