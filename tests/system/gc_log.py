"""The JVM's own account, read from its log without any of the agent's code."""
import re
from dataclasses import dataclass, field

FLAG = ("-Xlog:gc,gc+heap,gc+metaspace,gc+plab=debug,gc+phases+ref=debug,safepoint"
        ":file=gc.log:none:filecount=0")

PAUSE = re.compile(r"Pause (Young|Full|Remark|Cleanup)"
                   r"(?: \((Normal|Mixed|Prepare Mixed|Concurrent Start)\))?(?: \((.*)\))? "
                   r"(\d+)M->(\d+)M\((\d+)M\) (\d+)[.,](\d{3})ms")
SPACE = re.compile(r"(Eden|From|Tenured|ParOldGen|Metaspace): (\d+)K\(\d+K\)->(\d+)K\((\d+)K\)")
SPACE_KEYS = {"Eden": "eden", "From": "survivor", "Tenured": "old", "ParOldGen": "old",
              "Metaspace": "meta"}


@dataclass
class Cycle:
    type: str = "concurrent"
    cause: str = None
    wall_us: int = None
    safepoint_ns: int = 0
    pauses_us: list = field(default_factory=list)
    heap_mb: dict = field(default_factory=dict)
    kilobytes: dict = field(default_factory=dict)
    references: dict = field(default_factory=dict)
    old_copied_bytes: int = 0
    ran_out_of_space: bool = False

    def is_stale(self, key):
        """After a young GC that failed, Serial's lines by generation contradict its summary."""
        keys = [f"{space}_before_bytes" for space in ("eden", "survivor", "old")]
        return key in keys and sum(map(self.kilobytes.get, keys)) + 3 < self.heap_mb["heap_before_bytes"] * 1024


def add_pause(cycle, match):
    kind, phase, cycle.cause, before, after, committed, ms, us = match.groups()
    cycle.pauses_us.append(int(ms + us))
    cycle.heap_mb.setdefault("heap_before_bytes", int(before))
    cycle.heap_mb.update(heap_after_bytes=int(after), heap_committed_bytes=int(committed))
    if kind in ("Young", "Full"):
        cycle.type = "mixed" if phase == "Mixed" else kind.lower()
        cycle.wall_us = int(ms + us)


def read(folder):
    """Cycles by id."""
    cycles, in_safepoint, kind = {}, [], None
    for line in (folder / "gc.log").read_text().splitlines():
        if match := re.search(r"Reaching safepoint: (\d+)", line):
            for cycle in in_safepoint[:1]:
                cycle.safepoint_ns += int(match[1])
            in_safepoint = []
        if not (match := re.match(r"GC\((\d+)\) +(.*)", line)):
            continue
        cycle, text = cycles.setdefault(int(match[1]), Cycle()), match[2]
        if match := PAUSE.fullmatch(text):
            add_pause(cycle, match)
            in_safepoint.append(cycle)
        elif match := re.fullmatch(r"Concurrent \w+ Cycle (\d+)[.,](\d{3})ms", text):
            cycle.wall_us = int(match[1] + match[2])
        elif match := re.fullmatch(r"(\w+)Reference:", text):
            kind = match[1].lower()
        elif match := re.fullmatch(r"Discovered: (\d+)", text):
            key = f"{kind}_discovered"
            cycle.references[key] = cycle.references.get(key, 0) + int(match[1])
        elif match := re.match(r"Old (?:PLAB.* used|other.* direct allocated): (\d+)B", text):
            cycle.old_copied_bytes += int(match[1])
        cycle.ran_out_of_space |= text == "To-space exhausted"
        for name, *sizes in SPACE.findall(text):
            for moment, size in zip(("before", "after", "committed"), sizes):
                cycle.kilobytes[f"{SPACE_KEYS[name]}_{moment}_bytes"] = int(size)
    return cycles
