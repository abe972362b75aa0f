"""Compares the agent's gauges and events with the JVM's own account. `pair` has keywords for java_command."""
import re
import signal

import pytest

from harness import JDK, MB, java_command, major_version, wait_for
from jdk_collectors import is_concurrent

LIMITS = ["-XX:MaxMetaspaceSize=48m", "-XX:MaxDirectMemorySize=20m"]
GC_OPERATION = re.compile(r"G1|CGC_|CMS_|GenCollect|Parallel|Serial|Shenandoah|Z|X")
# How to run out of each memory, and what the JVM then says.
SHORTAGES = {"heap": ("heap", [], "heap space|GC overhead"),
             "metaspace": ("metaspace", ["-XX:MaxMetaspaceSize=16m", "-Xmx128m"], "Metaspace"),
             "class_space": ("metaspace", ["-XX:CompressedClassSpaceSize=4m", "-Xmx128m"], "Compressed class space"),
             "direct": ("direct", ["-XX:MaxDirectMemorySize=4m"], "(?i)direct buffer"),
             "threads": ("threads", ["-Xlog:disable", "-XX:+IgnoreUnrecognizedVMOptions"], "native thread"),
             "other": ("array", [], "array size")}


def command(*steps, **options):
    return [part if part != "Workload" else "Troubles" for part in java_command(*steps, **options)]


def start(host, *steps, attach=False, **options):
    """Returns at the first `wait` step, which the steps must not have before they need the agent."""
    jvm = host.start_waiting(command("wait", *steps, **({**options, "agent": None} if attach else options)))
    if attach:
        host.vmctop("attach", str(jvm.pid))
    host.vm_when(lambda vm: vm["source"] == "agent" and vm["code_max_bytes"])
    return jvm.resume()


def release(pair):
    return major_version(pair.get("jdk", JDK))


def log_flags(pair, tags):
    if release(pair) == 8:
        return ["-Xloggc:own.log", "-XX:+PrintGCDetails", "-XX:+PrintGCApplicationStoppedTime"]
    return [f"-Xlog:{tags}:own.log:timenanos"]


def own_log(host):
    return (host.folder / "own.log").read_text()


def wait_for_fields(host, expected):
    """`expected` returns what the fields should be, since the JVM may still be adding to them."""
    def differences():
        vm = host.only_vm()
        return {field: (vm[field], value) for field, value in expected().items() if vm[field] != value}
    wait_for(lambda: not differences(), differences)


def check_gauges(host, attach=False, flags=(), **pair):
    """The GCs move the objects that hold the numbers, and nothing uses those objects afterwards."""
    jvm = start(host, "threads=7", "classes=40", "drop", "direct=3000000", "finalizers=500", "gc=2", "account", "wait",
                "direct=500000", "account", "garbage=150", "gc", "wait", flags=[*LIMITS, *flags], attach=attach, **pair)
    for least_direct in (3000000, 3500000):
        beans = {name: int(value) for name, value in map(str.split, jvm.until_waiting())}
        assert beans["direct_bytes"] >= least_direct and beans["finalizer_backlog"] >= 500
        # The program goes on compiling and loading classes after it has asked.
        for field in {"code_used_bytes", "class_space_bytes"} & set(beans):
            beans[field] = pytest.approx(beans[field], abs=400000)
        if least_direct > 3000000:
            # The last GC may have added to these. ZGC of JDK 11 does not describe where it moves objects to.
            beans = {} if (release(pair), pair["collector"]) == (11, "Z") else {"direct_bytes": beans["direct_bytes"]}
            seen = host.only_vm()["last_seen"]
            host.vm_when(lambda vm: vm["last_seen"] > seen)
        wait_for_fields(host, lambda: {**beans, "direct_max_bytes": 20 * MB, "code_full_count": 0,
                                       "out_of_memory_errors": None})
        jvm.resume()


def logged_safepoints(host):
    """The name, the time to reach it and the time at it of each, in µs."""
    log = own_log(host)
    found = [(name, int(reach) / 1e3, int(total) / 1e3)
             for name, reach, total in re.findall(r'Safepoint "(\w+)".*Reaching safepoint: (\d+).*Total: (\d+)', log)]
    found += [(name, float(reach) * 1e6, float(total) * 1e6) for name, total, reach in re.findall(
        r"(?s)(?:Entering safepoint region: (\w+).*?)?Total time[^\n]*stopped: ([\d.]+)[^\n]*took: ([\d.]+)", log)]
    return [(name, reach, total - reach) for name, reach, total in found]


def check_safepoints(host, flags=(), **pair):
    """No GC happens, so nothing wakes the agent's thread."""
    jvm = start(host, "threads=100", "dumps=200", "wait", **pair,
                flags=[*log_flags(pair, "safepoint"), "-Xms256m", "-Xmx256m", *flags])
    jvm.until_waiting()
    if release(pair) == 8:
        # It flushes its log only at a GC and at the end.
        jvm.resume().wait()

    def expected():
        logged = logged_safepoints(host)
        assert len(logged) >= 200
        # Up to JDK 11 the log and the counters read the clock separately.
        close = {"rel": 0.25, "abs": 20000} if release(pair) <= 11 else {"rel": 0.02, "abs": 500}
        fields = {"safepoint_sync_us": pytest.approx(sum(reach for _, reach, _ in logged), **close),
                  "safepoint_total_us": pytest.approx(sum(at for _, _, at in logged), **close),
                  "vm_operation_us": pytest.approx(sum(at for name, _, at in logged if not GC_OPERATION.match(name)), **close)}
        if release(pair) > 8:
            fields.update(vm_operation="ThreadDump", vm_operation_max_us=pytest.approx(
                max(at for name, _, at in logged if name == "ThreadDump"), abs=1))
        return fields
    wait_for_fields(host, expected)


def check_running_operation(host, **pair):
    """The JVM prints a thread dump inside a safepoint, which lasts for as long as nobody reads the pipe."""
    jvm = start(host, "threads=400", "wait", **pair)
    jvm.until_waiting()
    jvm.send_signal(signal.SIGQUIT)
    during = host.vm_when(lambda vm: vm["vm_operation_us"] > 500000)
    assert during["safepoint_total_us"] > 500000
    while "JNI global" not in jvm.stdout.read(65536).decode():
        pass
    after = host.vm_when(lambda vm: vm["vm_operation"] == "PrintThreads" and vm["last_seen"] > during["last_seen"])
    assert during["vm_operation_us"] <= after["vm_operation_us"] <= (after["uptime_s"] + 1) * 1e6


def covered_us(spans):
    total = until = 0
    for begin, end in sorted(spans):
        total += max(0, end - max(begin, until))
        until = max(until, end)
    return total / 1e3


def check_zgc_stalls(host, attach=False, **pair):
    jvm = start(host, "outrun=4", "gc", "wait", flags=log_flags(pair, "gc,safepoint"), attach=attach, **pair)
    jvm.until_waiting()
    stalls = [(int(end) - float(ms) * 1e6, int(end)) for end, ms in re.findall(r"(\d+)ns.* Stall \(.*\) ([\d.]+)ms", own_log(host))]
    vm = host.vm_when(lambda vm: vm["stalls"] == len(stalls) and vm["explicit_cycles"])
    stopped_us = sum(reach + at for _, reach, at in logged_safepoints(host))
    # Each log stamps a line as it writes it, so a busy host shifts the spans against each other.
    assert stalls and 0.8 * covered_us(stalls) - stopped_us <= vm["stall_total_us"] <= 1.2 * covered_us(stalls)
    assert sum(cycle["stall_us"] for cycle in host.show("cycles")) == pytest.approx(vm["stall_total_us"], rel=0.01)


def check_pacing(host, **pair):
    start(host, "outrun=2", "gc", "wait", flags=log_flags(pair, "gc,gc+stats,safepoint"), **pair).until_waiting()
    host.vm_when(lambda vm: vm["explicit_cycles"])
    # A wait that began in an earlier period can exceed the period in which the JVM counts it.
    tables = [re.findall(r"(\d+) of +(\d+) ms \(.*\): [^<]", table)
              for table in own_log(host).split("Allocation pacing accrued")[1:]]
    longest_us = sum(1000 * max((min(map(int, line)) for line in table), default=0) for table in tables)
    stopped_us = sum(reach + at for _, reach, at in logged_safepoints(host))
    assert longest_us > 0
    host.vm_when(lambda vm: max(longest_us - stopped_us, 1) <= vm["stall_total_us"] <= longest_us)


def check_degenerated(host, **pair):
    flags = [*log_flags(pair, "gc"), "-XX:+UnlockExperimentalVMOptions", "-XX:-ShenandoahPacing"]
    start(host, "outrun=4", "wait", flags=flags, **pair).until_waiting()
    logged = set(re.findall(r"GC\((\d+)\) Pause Degenerated", own_log(host)))
    assert logged
    wait_for_fields(host, lambda: {"degenerated_cycles": len(logged), "stall_total_us": 0})


def check_g1(host, **pair):
    """Eden is larger than the room that is left for what survives it."""
    start(host, "array=3000000", "garbage=60", "keep=50", "garbage=60", "wait", collector="G1",
          flags=[*log_flags(pair, "gc,gc+heap"), "-Xms64m", "-Xmn40m"], **pair).until_waiting()
    log = own_log(host)
    failures = len(re.findall(r"(?i)to-space exhausted|\(Evacuation Failure", log))
    assert failures
    wait_for_fields(host, lambda: {"evacuation_failures": failures, "region_bytes": MB, "heap_min_bytes": 64 * MB,
                                   "young_max_bytes": 40 * MB})
    cycles = sorted(host.show("cycles"), key=lambda cycle: cycle["gc_id"])
    assert cycles[0]["evacuation_failed"] == 0 and cycles[0]["humongous_bytes"] >= 3000000
    assert {cycle["evacuation_failed"] for cycle in cycles if cycle["type"] in ("full", "concurrent")} <= {None}
    regions = {}
    for gc_id, before in re.findall(r"GC\((\d+)\) Humongous regions: (\d+)", log):
        regions[int(gc_id)] = int(before) * MB
    measured = {cycle["gc_id"]: cycle["humongous_bytes"] for cycle in cycles if cycle["type"] in ("young", "mixed")}
    assert release(pair) == 8 or measured == {gc_id: regions[gc_id] for gc_id in measured}


def check_full_code_cache(host, *flags, **pair):
    """A JVM dies if it must link an adapter or a method handle while the cache is full. So only the fillers are
    compiled, and all else that runs after them has run before."""
    only_fillers = ["-Xcomp", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Troubles$Filler::*"]
    jvm = start(host, "fillers=2000", "wait", **pair,
                flags=[*only_fillers, "-XX:TieredStopAtLevel=1", "-XX:-UseCodeCacheFlushing", *flags])
    jvm.until_waiting()
    vm = host.vm_when(lambda vm: vm["code_full_count"])

    def expected():
        """The stopped compiler frees its buffer a little later. Each heap's use is in whole kilobytes."""
        said = host.jcmd(jvm, "Compiler.codecache", jdk=pair.get("jdk", JDK))
        used_kb = [int(kilobytes) for kilobytes in re.findall(r"size=\d+Kb used=(\d+)Kb", said)]
        return {"code_full_count": int(re.search(r"full_count=(\d+)", said)[1]),
                "code_used_bytes": pytest.approx(1024 * sum(used_kb), abs=1024 * len(used_kb))}
    if release(pair) > 8:
        wait_for_fields(host, expected)
    assert vm["code_used_bytes"] <= vm["code_max_bytes"]
    return vm


def check_survived_error(host, memory, attach=False, **pair):
    step, flags, message = SHORTAGES[memory]
    if release(pair) == 8:
        flags = [flag for flag in flags if not flag.startswith("-Xlog")]
    jvm = start(host, f"survive={step}", "gc", "wait", flags=flags, attach=attach, **pair)
    [said] = jvm.until_waiting()
    assert re.search(message, said)
    vm = host.vm_when(lambda vm: vm["out_of_memory_errors"])
    # Without a log, nothing says that a thread could not be started.
    assert vm["out_of_memory_space"] == ("other" if (memory, release(pair)) == ("threads", 8) else memory)
    assert vm["out_of_memory_errors"] == 1 or memory in ("metaspace", "class_space") or is_concurrent(pair["collector"])


# The flags that end a JVM on an OutOfMemoryError, and its status then.
ENDINGS = {"": ([], 1), "Exit": (["-XX:+ExitOnOutOfMemoryError"], 3),
           "Crash": (["-XX:+CrashOnOutOfMemoryError"], -signal.SIGABRT),
           "Kill": (["-XX:OnOutOfMemoryError=kill -9 %p"], -signal.SIGKILL)}


def check_fatal_error(host, memory, flag, **pair):
    """The JVM ends in the same way with the agent as without it."""
    step, flags, _ = SHORTAGES[memory]
    ending, status = ENDINGS[flag]
    flags = [*flags, *ending]
    plain, watched = (host.run(command(f"exhaust={step}", flags=flags, agent=agent, **pair)) for agent in (None, ""))
    assert watched.returncode == plain.returncode == status
    # The other two print the pid.
    assert flag in ("Crash", "Kill") or watched.stdout == plain.stdout
    vm = host.only_vm()
    assert (vm["finding"], vm["out_of_memory_space"]) == ("out-of-memory", memory)
    assert vm["exit_status"] == {"Crash": 128 + signal.SIGABRT, "Kill": None}.get(flag, status)
