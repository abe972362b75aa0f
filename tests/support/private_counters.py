"""Compares the row of a JVM that has no hsperfdata file with its own GC log, and with a JVM that has the file."""
import re
from pathlib import Path

from pytest import approx

from harness import MB, major_version
from jstat import row_of, see_counters

PRIVATE = "-XX:+PerfDisableSharedMem"


def check_private_counters(host, jdk):
    see_counters(host)
    log, is_old = host.folder / "gc.log", major_version(jdk) == 8
    jvm, twin = (host.java("churn=200", "gc=2", "wait", agent=None, jdk=jdk, collector="Serial", flags=["-Xmx128m", *flags])
                 for flags in ([PRIVATE, f"-Xloggc:{log}" if is_old else f"-Xlog:gc:file={log}"], []))
    assert "hsperfdata" not in Path(f"/proc/{jvm.pid}/maps").read_text()
    vm, from_file = row_of(host, jvm.pid), row_of(host, twin.pid)
    pauses = re.findall(r"->(\d+)[KM]\(.* ([\d.]+)(?:ms| secs])$", log.read_text(), re.MULTILINE)
    assert (vm["source"], vm["name"], vm["collector"]) == ("counters", "Workload", "Serial")
    assert vm["cycles"] == vm["pauses"] == len(pauses) > 2
    assert vm["full_cycles"] == log.read_text().count("Full") == 2
    # The log's clock and the counters' are read at different moments, between which the JVM can be descheduled.
    assert vm["pause_total_us"] == approx(sum(float(pause[-1]) for pause in pauses) * (1e6 if is_old else 1e3), rel=0.5)
    assert vm["old_after_gc_bytes"] == approx(int(pauses[-1][0]) * (1024 if is_old else MB), abs=MB)
    for key in ["version", "heap_max_bytes", "old_max_bytes"]:
        assert vm[key] == from_file[key] is not None, key
    # A finding's fields may differ between two JVMs.
    figures = [key for key in vm if key.endswith(("_bytes", "_us", "cycles")) or key.startswith("classes")]
    assert [key for key in figures if vm[key] is None and from_file[key] is not None] == []
