"""Compares the row of an agentless JVM with jstat and the JVM's own log."""
import os
import re
import subprocess

from pytest import approx

from harness import MB, java_command, major_version, wait_for

NEVER_KNOWN = ["pause_max_us", "pause_p50_us", "pause_p99_us", "pause_stddev_us", "alloc_bytes", "alloc_bytes_per_s",
               "promoted_bytes", "gc_major_faults", "weak_refs", "lost_records", "marked_full_pct"]
KB = 1024


def see_every_jvm(host):
    del host.env["VMC_SOURCES"]
    return host


def see_counters(host):
    """For a JVM whose log is the test's reference, and must not be vmctop's source."""
    host.env["VMC_SOURCES"] = "agent,counters"
    return host


def row_of(host, pid):
    return host.only_vm("--vm", str(pid))


def jstat(host, jdk, option, pid):
    """Sizes in KiB and times in seconds. What the collector lacks is left out."""
    names, values = host.output([jdk / "bin/jstat", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", option,
                                 str(pid)]).splitlines()
    return {name: float(value) for name, value in zip(names.split(), values.split()) if value != "-"}


def total(figures, *names):
    return sum(figures.get(name, 0) for name in names)


def stable_sample(host, jdk, pid):
    """Returns a row, and jstat's output while that row was current. A concurrent cycle may still be running."""
    def sample_if_stable():
        before, figures, after = row_of(host, pid), jstat(host, jdk, "-gc", pid), row_of(host, pid)
        steady = all(before[key] == after[key] for key in ["pauses", "heap_used_bytes", "heap_committed_bytes"])
        return steady and after["state"] == "running" and (after, figures)
    return wait_for(sample_if_stable, "the JVM to come to rest")


def check_pauses(vm, gc, collector, version, log):
    if collector == "Shenandoah" or (collector, version) == ("ZGC", 11):
        assert [vm[key] for key in ["pauses", "pause_total_us", "gc_time_pct", "cycles", "full_cycles"]] == [None] * 5
        return
    assert vm["pauses"] == total(gc, "YGC", "FGC", "CGC") > 2
    assert vm["pause_total_us"] == approx(gc["GCT"] * 1e6, abs=1000)
    assert vm["gc_time_pct"] == approx(vm["pause_total_us"] / 1e4 / vm["window_s"], abs=0.002, rel=0.01)
    assert vm["full_cycles"] == (None if (collector, version) == ("CMS", 8) else total(gc, "FGC"))
    if collector == "ZGC" or (collector, version) == ("CMS", 8):
        assert vm["cycles"] is None
    else:
        assert vm["cycles"] == total(gc, "YGC", "FGC") + total(gc, "CGC") // 2
    if version > 8:
        # The counters' timer and the log's start at different moments, but a safepoint encloses both.
        stopped_us = sum(int(ns) / 1000 if ns else float(seconds) * 1e6
                         for ns, seconds in re.findall(r"Total: (\d+) ns|were stopped: ([\d.]+) seconds", log.read_text()))
        assert vm["pause_total_us"] <= stopped_us, "concurrent time is no pause"


def check_against_jstat(host, jdk, variant):
    version = major_version(jdk)
    collector = {"Z": "ZGC"}.get(kind := variant.removeprefix("Generational"), kind)
    log = host.folder / "gc.log"
    flags = ["-Xmx128m", *[f"-Xlog:safepoint:file={log}"] * (version > 8)]
    jvm = see_counters(host).start(java_command("churn=200", "gc=2", "report", "wait", agent=None, jdk=jdk,
                                                 collector=variant, flags=flags), stderr=subprocess.DEVNULL)
    classes = int(jvm.until_waiting()[-1].split()[1])
    vm, gc = stable_sample(host, jdk, jvm.pid)

    assert (vm["source"], vm["name"], vm["runtime"], vm["collector"]) == ("counters", "Workload", "hotspot", collector)
    assert vm["version"].startswith("1.8.0" if version == 8 else str(version))
    assert vm["user"] == host.output(["id", "-nu", str(os.geteuid())]).strip()
    assert vm["window_s"] == vm["uptime_s"] and vm["rss_bytes"] > 20 * MB
    assert vm["heap_used_bytes"] == approx(total(gc, "S0U", "S1U", "EU", "OU") * KB, abs=KB)
    assert vm["meta_used_bytes"] == approx(gc["MU"] * KB, abs=KB)
    assert vm["heap_max_bytes"] == 128 * MB
    assert vm["classes_loaded"] == approx(classes, abs=10)
    capacity = jstat(host, jdk, "-gccapacity", jvm.pid)
    assert vm["old_max_bytes"] == capacity["OGCMX"] * KB
    if collector == "Shenandoah":
        assert 0 < vm["heap_committed_bytes"] == capacity["OGC"] * KB
    else:
        assert vm["heap_committed_bytes"] == approx(total(gc, "S0C", "S1C", "EC", "OC") * KB, abs=4 * KB)
    check_pauses(vm, gc, collector, version, log)
    explanation = " ".join(host.vmctop("explain", str(jvm.pid)).split())
    assert ("totals omit G1's marking" in explanation) == ((collector, version) == ("G1", 8))
    if collector in ["ZGC", "Shenandoah"]:
        assert (vm["live_bytes"], vm["old_after_gc_bytes"]) == (None, None)
    else:
        # The workload holds 22,000 arrays of 1,016 bytes and one of 3 MiB.
        assert vm["live_basis"] == "upper_bound" and 22000 * 1016 < vm["live_bytes"] < 32 * MB
        assert vm["old_after_gc_bytes"] == (vm["full_cycles"] and approx(gc["OU"] * KB, abs=KB))
    assert [vm[key] for key in NEVER_KNOWN] == [None] * len(NEVER_KNOWN)
