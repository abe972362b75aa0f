"""The shared pool's speed and memory, from Java. tests/programs/members/PoolCosts.java does the work."""
import re
import statistics
from pathlib import Path

from members import member_command
from rows import report, spread


def command(part, flags=("-Xmx1g",)):
    return member_command("PoolCosts", part, flags=flags)


def rounds_of(host, part):
    return {name: list(map(float, values)) for name, *values in map(str.split, host.output(command(part)).splitlines())}


def pss_megabytes(process):
    return int(re.search(r"^Pss:\s+(\d+)", Path(f"/proc/{process.pid}/smaps_rollup").read_text(), re.M)[1]) / 1024


def pool_map(host):
    micros = rounds_of(host, "map")
    for name, work in [("1K", "1 KB"), ("200M", "200 MB"), ("table", "a million entries"), ("first", "a new version")]:
        report(f"`map` {work}, µs", spread(micros[name]), f"`copy` 200 MB: {statistics.median(micros['copy']):.0f}",
               micros[name], 10)


def pool_lookup(host):
    nanos = rounds_of(host, "lookup")
    ratios = [mapped / own for mapped, own in zip(nanos["mapped"], nanos["own"])]
    report("Look up in a mapped million, times `HashMap`", spread(ratios),
           f"{statistics.median(nanos['mapped']):.0f} against {statistics.median(nanos['own']):.0f} ns",
           ratios, 3)


def pool_memory(host):
    def summed_megabytes(part):
        # A small young generation for both, or its garbage would count as the table's.
        jvms = [host.start_waiting(command(part, ["-Xmx1g", "-Xms16m", "-Xmn8m"])) for _ in range(8)]
        megabytes = sum(map(pss_megabytes, jvms))
        for jvm in jvms:
            jvm.kill_and_wait()
        return megabytes

    host.output(command("share"))
    mapped, own = summed_megabytes("read"), summed_megabytes("load")
    report("8 JVMs with a 200 MB table, PSS mapped over loaded", f"{mapped / own:.2f}",
           f"{mapped:.0f} against {own:.0f} MB", mapped / own, 0.25)


def pool_versions(host):
    jvm, micros, megabytes = host.start(command("versions", ["-Xmx64m"])), [], []
    for _ in range(10):
        micros.append(float(jvm.until_waiting()[0]))
        megabytes.append(pss_megabytes(jvm))
        jvm.resume()
    # The first tenth warms the JVM up.
    for unit, tenths in [("time", micros), ("memory", megabytes)]:
        early, late = statistics.median(tenths[1:4]), statistics.median(tenths[7:])
        report(f"A million versions, late {unit} over early", f"{late / early:.2f}",
               f"{late:.1f} against {early:.1f} {'µs each' if unit == 'time' else 'MB'}", late / early, 1.1)


BENCHES = (pool_map, pool_lookup, pool_memory, pool_versions)
