"""Writes a made-up recording of many hours in the recorder's files, fast enough for ten million rows.

Usage: week.py FOLDER [VMS [HOURS]]
"""
import random
import sys
import time
from pathlib import Path

from harness import MB, ROOT

START_MS = 1798156800000  # a midnight in UTC
HOUR_MS = 3_600_000
SUMMARY_HEADER_BYTES = 40
OLD_RECORDING = ROOT / "tests/fixtures/releases/0.1.0/snapshots"


def stamp(ms):
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(ms // 1000)) + f".{ms % 1000:03}Z"


def file_name(table, ms):
    return time.strftime(f"{table}-%Y%m%dT%H.csv", time.gmtime(ms // 1000))


def columns(table, is_old):
    if is_old:
        return next(OLD_RECORDING.glob(f"{table}-*")).read_text().split("\n")[0].split(",")
    lines = (ROOT / f"monitor/model/{table[:-1]}_fields.def").read_text().splitlines()
    return [line[len("FIELD("):line.index(",")] for line in lines]


def template(keys, constants, variables):
    """A row for the % operator, and the keys of its values."""
    cells = [f"%({key})s" if key in variables else str(constants.get(key, "")) for key in keys]
    return ",".join(cells) + "\n"


class Vm:
    """One life of a service on G1. Every 40th GC starts a marking, which two mixed GCs follow."""

    def __init__(self, service, life, start_ms, end_ms, keys, leak_per_h=0):
        self.id, self.name = f"{service:08x}{life:08x}", f"service-{service}"
        self.start_ms, self.end_ms, self.leak_per_ms = start_ms, end_ms, leak_per_h / HOUR_MS
        self.random = random.Random(self.id)
        self.live = (100 + service % 7 * 20) * MB
        self.cycles = self.pause_us = self.pause_max_us = self.old_collections = self.peak_live = 0
        self.after = self.after_old = self.live
        self.previous_type, self.live_time, self.has_ended = "young", stamp(start_ms), False
        same = dict(host="host", vm=self.id, name=self.name, pid=1000 + service + 100 * life, collector="G1",
                    heap_max_bytes=1024 * MB, old_max_bytes=1024 * MB, heap_committed_bytes=768 * MB)
        sizes = {key: 12345678 for key in keys["cycles"] if key.endswith("_bytes")}
        counts = {key: 12 for key in keys["cycles"] if key.endswith("_discovered")}
        self.cycle_row = template(
            keys["cycles"],
            sizes | counts | same | dict(cause="G1 Evacuation Pause", requested_bytes=4096, pauses=1, safepoint_us=35,
                                         minor_faults=3, major_faults=0, classes_loaded=9000, classes_unloaded=0,
                                         soft_cleared=0, whole_heap=0, stall_us=0, evacuation_failed=0),
            "time seq gc_id type wall_us pause_us pause_max_us cpu_us heap_before_bytes heap_after_bytes old_after_bytes"
            .split())
        self.vm_row = template(
            keys["vms"],
            same | dict(user="app", runtime="hotspot", version="21.0.5+11", source="agent", start_time=stamp(start_ms),
                        window_s="60.000", full_cycles=0, pause_mean_us=9000, pause_stddev_us=4000, pause_p50_us=8500,
                        pause_p99_us=21000, gc_time_pct="0.093", old_after_gc_pct="14.062", live_basis="upper_bound",
                        meta_used_bytes=80 * MB, alloc_bytes_per_s=30 * MB, promoted_bytes_per_s=40960, swap_bytes=0,
                        memory_limit_bytes=2048 * MB, cpu_pct="12.500", threads=60, major_faults=0, gc_major_faults=0,
                        classes_loaded=9000, lost_records=0, alarm="ok", pause_running_us=0, growth_pct_per_h="0.000",
                        marked_full_pct="0.000", cgroup_used_bytes=1000 * MB, host_memory_bytes=1 << 37,
                        host_available_bytes=1 << 35, offheap_rss_bytes=200 * MB, stopped_time_pct="0.095",
                        direct_bytes=16 * MB, code_used_bytes=40 * MB, malloc_bytes=50 * MB, java_threads=40,
                        service=self.name, gc_flags="-Xmx1g -XX:+UseG1GC"),
            "time state why last_seen uptime_s cycles pauses pause_total_us pause_max_us heap_used_bytes live_bytes "
            "live_time old_after_gc_bytes alloc_bytes rss_bytes cpu_us after_gc_bytes after_old_gc_bytes old_collections "
            "peak_live_bytes".split())

    def collect(self, ms, at):
        seq, pause = self.cycles, 3000 + int(self.random.expovariate(1 / 6000))
        kind = {36: "concurrent", 38: "mixed", 39: "mixed"}.get(seq % 40, "young")
        if kind == "young" and self.previous_type == "mixed":
            self.old_collections, self.after_old = self.old_collections + 1, self.after
            self.peak_live = max(self.peak_live, self.after)
        live = self.live + int(self.leak_per_ms * (ms - self.start_ms)) + self.random.randrange(8 * MB)
        before, after = self.after + 300 * MB, live + (0 if kind == "mixed" else seq % 40 * MB)
        if kind != "concurrent":
            self.after, self.live_time = after, at
        self.cycles, self.previous_type = seq + 1, kind
        self.pause_us, self.pause_max_us = self.pause_us + pause, max(self.pause_max_us, pause)
        return self.cycle_row % dict(time=at, seq=seq, gc_id=seq, type=kind, wall_us=pause, pause_us=pause,
                                     pause_max_us=pause, cpu_us=2 * pause, heap_before_bytes=before,
                                     heap_after_bytes=after, old_after_bytes=after - 4 * MB)

    def snapshot(self, ms, at):
        self.has_ended = ms >= self.end_ms
        age_ms = ms - self.start_ms
        return self.vm_row % dict(
            time=at, last_seen=at, state="exited" if self.has_ended else "running",
            why="exited" if self.has_ended else "healthy", uptime_s=f"{age_ms / 1000:.3f}", cycles=self.cycles,
            pauses=self.cycles, pause_total_us=self.pause_us, pause_max_us=self.pause_max_us,
            heap_used_bytes=self.after + 150 * MB, live_bytes=self.after, live_time=self.live_time,
            old_after_gc_bytes=self.after_old - 4 * MB, alloc_bytes=self.cycles * 300 * MB,
            rss_bytes=960 * MB + self.cycles % 16 * MB, cpu_us=age_ms * 125, after_gc_bytes=self.after,
            after_old_gc_bytes=self.after_old, old_collections=self.old_collections, peak_live_bytes=self.peak_live or "")


def write_week(folder, services=80, hours=168, step_ms=10_000, is_old=False, tables=("vms", "cycles")):
    """Each step has a GC and a snapshot of each VM, and every 14th a second GC. Service 0 leaks, and
    every fourth restarts once. Returns the VMs."""
    folder.mkdir(parents=True, exist_ok=True)
    keys = {table: columns(table, is_old) for table in ("vms", "cycles")}
    end_ms = START_MS + hours * HOUR_MS

    def start(service, life, ms):
        restart_ms = START_MS + hours * HOUR_MS * (service + 1) // (services + 2)
        return Vm(service, life, ms, restart_ms if service % 4 == 1 and life == 0 else end_ms + 1, keys,
                  leak_per_h=500 * MB // hours if service == 0 else 0)

    running = [start(service, 0, START_MS - 1000) for service in range(services)]
    everyone = list(running)
    for hour_ms in range(START_MS, end_ms, HOUR_MS):
        rows = {table: [",".join(keys[table]) + "\n"] for table in keys}
        for ms in range(hour_ms, hour_ms + HOUR_MS, step_ms):
            for gc_ms in (ms + 100, ms + step_ms // 4)[:1 + (ms // step_ms % 14 == 0)]:
                at = stamp(gc_ms)
                rows["cycles"] += [vm.collect(gc_ms, at) for vm in running]
            now = ms + step_ms // 2
            at = stamp(now)
            rows["vms"] += [vm.snapshot(now, at) for vm in running]
            for service in [service for service, vm in enumerate(running) if vm.has_ended]:
                running[service] = start(service, 1, now + 1000)
                everyone.append(running[service])
        for table in tables:
            (folder / file_name(table, hour_ms)).write_text("".join(rows[table]))
    return everyone


if __name__ == "__main__":
    write_week(Path(sys.argv[1]), *map(int, sys.argv[2:]))
