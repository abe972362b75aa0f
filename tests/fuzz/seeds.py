"""Makes the seeds in tests/fixtures/fuzz from real JVMs and programs. VMC_JDKS may name more JDKs for the logs.
Arguments choose some of the functions below."""
import gzip
import os
import re
import signal
import struct
import sys
import tempfile
import zipfile
from pathlib import Path

from harness import BUILD, FIXTURES, JDK, POOL_PUBLISHER, Host, java_command, major_version
from members import Member
from recorder import Recorder

PARTS_OFFSET, FIRST_PART_OFFSET, PARTS, HISTOGRAM, CLOSURES, SERIES = 360, 1024, 24, 5, 10, 15
RING_SLOTS = 8
BUCKETS = 25584
THIRD_MEMBER = BUCKETS - 254 * 96
KINDS = {"Serial": 1, "Parallel": 2, "CMS": 3, "G1": 4, "Z": 5, "Shenandoah": 6}


def save(target, name, data):
    (FIXTURES / "fuzz" / target).mkdir(parents=True, exist_ok=True)
    (FIXTURES / "fuzz" / target / f"seed-{name}").write_bytes(data)


def compact(path):
    """The same object without its unused slots and its rings' older records, where mutations would be wasted."""
    old = path.read_bytes()
    new = bytearray(old[:FIRST_PART_OFFSET])
    for index in range(PARTS):
        offset, size, capacity = struct.unpack_from("3I", old, PARTS_OFFSET + 16 * index)
        if not capacity:
            continue
        if index in (HISTOGRAM, CLOSURES):
            capacity = capacity if index == HISTOGRAM else 6
            length = capacity * size
        else:
            capacity = min(capacity, 1 << max(struct.unpack_from("Q", old, offset)[0] - 1, 0).bit_length())
            length = 64 + capacity * (8 + size)
        if index not in (HISTOGRAM, CLOSURES, SERIES) and capacity > RING_SLOTS:
            head, slot = struct.unpack_from("Q", old, offset)[0], 8 + size
            latest = sorted(range(head - RING_SLOTS, head), key=lambda number: number % RING_SLOTS)
            struct.pack_into("3I", new, PARTS_OFFSET + 16 * index, len(new), size, RING_SLOTS)
            new += old[offset:offset + 64] + b"".join(old[offset + 64 + n % capacity * slot:][:slot] for n in latest)
            continue
        struct.pack_into("3I", new, PARTS_OFFSET + 16 * index, len(new), size, capacity)
        new += old[offset:offset + length]
    struct.pack_into("Q", new, 16, len(new))
    return bytes(new)


def objects_and_snapshots(host):
    host.write_config("[alarm any]\nfield = cycles\nwarning = 1\n")
    recorder = Recorder(host)
    host.start_waiting([POOL_PUBLISHER, "heap", "used=950", "created=a/b#1", "mapped=a/b#1", "copied=c#2", "start",
                        "full", "forced=1", "done", "start=2", "untold", "gives=2", "wait"])
    sharing = host.objects()
    save("object", "sharing", b"".join(map(compact, sorted(sharing, key=lambda path: "heap" in path.name))))
    host.java("garbage=60", "references=10", "gc", "wait", flags=["-XX:InitiatingHeapOccupancyPercent=0"])
    host.vm_when(lambda row: row["runtime"] == "hotspot" and row["full_cycles"])
    [jvm] = set(host.objects()) - set(sharing)
    save("object", "g1", compact(jvm))
    others = set(host.objects())
    host.run(java_command("gc=3", "leak=60"))
    [leaking] = set(host.objects()) - others
    save("object", "out-of-memory", compact(leaking))
    recorder.has("alarms", 2)
    recorder.has("findings", 1)
    recorder.stop()
    for path in recorder.folder.glob("*.csv"):
        lines = path.read_text().splitlines(keepends=True)
        text = "".join(lines[:1] + lines[1:][-4:])
        save("csv", path.name.split("-")[0], text.encode())
        if path.name.startswith("cycles"):
            save("csv", "gzip", gzip.compress(text.encode(), mtime=0))
            save("csv", "spreadsheet", text.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("utf-8-sig"))


def counters_that_are_read(data):
    at, count = struct.unpack_from("2I", data, 24)
    kept = []
    for _ in range(count):
        length, name = struct.unpack_from("2I", data, at)
        if re.match(rb"sun\.gc\.(cause|collector|generation\.\d\.(name|space|max|cap)|metaspace|policy\.name)|java\.cls|"
                    rb"sun\.os\.hrt|sun\.rt\.(createVmB|javaCommand)|java\.property\.java\.vm\.version", data[at + name:]):
            kept.append(data[at:at + length])
        at += length
    body = b"".join(kept)
    return data[:8] + struct.pack("I", 32 + len(body)) + data[12:24] + struct.pack("2I", 32, len(kept)) + body


def counters(host):
    for collector in ("Serial", "G1", "Z"):
        jvm = host.java("garbage=60", "wait", "gc", "wait", collector=collector, agent=None)
        [path] = Path("/tmp").glob(f"hsperfdata_*/{jvm.pid}")
        first = path.read_bytes()
        jvm.resume().until_waiting()
        save("hsperf", collector.lower(), counters_that_are_read(first) + counters_that_are_read(path.read_bytes()))
        jvm.resume().wait()


def logs(host):
    for jdk in [JDK, *map(Path, os.environ.get("VMC_JDKS", "").split())]:
        major = major_version(jdk)
        for collector, kind in KINDS.items():
            tags = {"Z": "gc+start,gc+phases,gc+heap,gc+ref", "Shenandoah": "gc+metaspace,gc+ref"}.get(
                collector, "gc+heap,gc+metaspace,gc+phases+ref=debug")
            flags = [f"-Xlog:gc,safepoint,{tags}:file=log:tn:filecount=0", "-XX:InitiatingHeapOccupancyPercent=0"]
            command = java_command("garbage=70", "gc", collector=collector, agent=None, flags=flags, jdk=jdk)
            if host.run(command).returncode == 0:
                lines = [line for line in (host.folder / "log").read_bytes().splitlines(keepends=True)
                         if not re.search(rb"Java threads|SoftRef |WeakRef |FinalRef |PhantomRef |Balance|Total", line)]
                generational = collector not in ("Z", "Shenandoah") or collector == "Z" and major > 22
                save("gclog", f"{collector.lower()}-{major}", b"%d%d\n" % (kind, 2 + generational) + b"".join(lines[-130:]))
            (host.folder / "log").unlink(missing_ok=True)


def pool(host):
    with zipfile.ZipFile(host.folder / "small.jar", "w") as jar:
        jar.writestr("model/Basket.class", zipfile.ZipFile(BUILD / "members/model.jar").read("model/Basket.class"))
    host.vmctop("pool", "create", "p", "--size", "8K")
    member = Member(host, "member", opens="p", has_model=True)
    member.does("bytes bytes 50 1", "table table 3 old", "bytes bytes 60 2", "collect", "jar jar small.jar",
                "basket graph jar", "map bytes", "bytes bytes 100 3", "lock lock 1000")
    [path] = [path for path in host.objects() if path.name.endswith(".pool.p")]
    save("pool", "member-died", path.read_bytes()[:THIRD_MEMBER] + path.read_bytes()[BUCKETS:])


def programs(host):
    host.output(["strip", "--strip-debug", "-o", "small.o", BUILD / "obj/libstats/common/hotspot/agent_options.o"])
    save("elf", "options", (host.folder / "small.o").read_bytes())
    for path in (BUILD / "probed/Probed.class", BUILD / "probed/Verifier.class", BUILD / "members/Member.class"):
        save("class", path.stem.lower(), path.read_bytes())
    for number, text in enumerate(["name=shop,segment=a,history=1024,refs=off,group=ops", "1.5GiB/s", "1,500 ms",
                                   "2026-12-25T11:18:12.187+01:00", "12/25/2026 1:02:03 PM", "-90m",
                                   "/opt/my app/größe.jar 1", Path("/proc/self/stat").read_text()]):
        save("words", number, text.encode())
    save("procfs", "arguments", b"java\0-cp\0a.jar\0--module=m/a.Main\0-jar\0/opt/app.jar\0")
    save("procfs", "cgroup", b"4:cpu,memory:/docker/1\n0::/system.slice/a.service\n")
    save("procfs", "pod", b"/kubepods.slice/kubepods-pod%s.slice/cri-containerd-%s.scope\n/user@1.service/a@2.service\n"
         % (b"_".join(b"a" * length for length in (8, 4, 4, 4, 12)), b"0f" * 32))
    save("procfs", "names", b"shop-5d8f7c9b6d-x2x4z_prod_app gc-pid7-2026-12-25_11-18-12.log")
    save("procfs", "flags", b"java\0-Xmx1g\0-XX:+UseZGC\0-Dcatalina.base=/a\0-jar\0lib/shop-1.4.jar\0"
                            b"JAVA_TOOL_OPTIONS=-Xms1g '-XX:MaxRAMPercentage=75'\0NODE_OPTIONS=--max-old-space-size=9\0")
    save("procfs", "mounts", b"35 24 0:30 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw\n"
                             b"36 24 0:31 /docker /proc rw - cgroup cgroup rw,cpu,memory\n")


def log_files(host):
    """One short run for each format, and one of them in each wrapping."""
    for jdk in map(Path, os.environ.get("VMC_JDKS", "").split() or [JDK]):
        release = major_version(jdk)
        flags = (["-Xloggc:gc.log", "-XX:+PrintGCDetails", "-XX:+PrintGCDateStamps", "-XX:+CMSScavengeBeforeRemark",
                  "-XX:+PrintGCApplicationStoppedTime"] if release == 8 else
                 ["-Xlog:gc*,gc+stats=off,safepoint:file=gc.log:time,uptime,pid,tid,level,tags:filecount=0"])
        for collector in {8: ["G1", "CMS", "Serial"], 17: ["G1", "Parallel", "Shenandoah"], 25: ["Z"]}.get(release, []):
            host.output(java_command("gc", "churn=40", "gc", jdk=jdk, collector=collector, agent=None, flags=flags))
            lines = (host.folder / "gc.log").read_text().splitlines()
            lines = [line for line in lines[:110] + lines[110:][-20:] if not re.search("Version: |/tmp", line)]
            save("logfile", f"{collector.lower()}-{release}", "\n".join(lines).encode())
    wrappings = ["Dec 25 11:18:12 web1 java[7]: {}", '{{"log":"{}\\n","time":"2026-12-25T11:18:12.1Z"}}',
                 "[pod/shop/app] 2026-12-25T11:18:12.1+01:00 {}", "shop-1  | {}"]
    save("logfile", "wrapped", "\n".join(form.format(line) for form in wrappings for line in lines[:30]).encode())


def crash_logs(host):
    flags = ["-XX:+CrashOnOutOfMemoryError", "-XX:-CreateCoredumpOnCrash", "-XX:ErrorFile=hs_err"]
    for name in "signal", "memory":
        jvm = host.java("wait", "keep=1000", flags=flags, agent=None)
        jvm.send_signal(signal.SIGSEGV) if name == "signal" else jvm.resume()
        jvm.wait()
        text = (host.folder / "hs_err").read_bytes()
        save("crashlog", name, re.sub(rb"# (Java VM|JRE version).*\n", b"", text[:text.index(b"-----")]))
        (host.folder / "hs_err").unlink()
    save("crashlog", "option", b"-Xmx1g -XX:ErrorFile=logs/hs_%p%%.log")


def arenas(_):
    """Two arenas as in glibc 2.36, each with a chunk in a bin and one in a fast bin. arenas.c has the addresses."""
    libc, brk, heap = 0x10000, 0x20000, 0x4000000
    pages = {start: bytearray(4096) for start in (libc, brk, heap)}

    def put(address, *words):
        struct.pack_into(f"{len(words)}Q", pages[address & ~4095], address & 4095, *words)
    put(heap, heap + 48, 0, 4096, 4096)
    for arena, chunks, other in (libc, brk, heap + 48), (heap + 48, heap + 2304, libc):
        top = arena + 96
        put(arena + 16, chunks + 256)
        put(top, chunks + 512, 0, chunks, chunks, *(top + 16 * (i // 2) for i in range(2, 254)), 0, 0, other)
        put(chunks, 0, 129, top, top)
        put(chunks + 256, 0, 33, (chunks + 272) >> 12)
    save("arenas", "two", b"".join(pages.values()))


for make in (programs, objects_and_snapshots, counters, pool, logs, log_files, crash_logs, arenas):
    if sys.argv[1:] and make.__name__ not in sys.argv:
        continue
    with tempfile.TemporaryDirectory() as folder:
        scratch = Host(Path(folder))
        try:
            make(scratch)
        finally:
            scratch.close()
