"""Whatever goes wrong, the JVM's stdout and exit status are what they are without the agent."""
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import gc_log
from harness import AGENT, COLLECTORS, JDK, java_command, wait_for

STEPS = ["churn=100", "gc", "report", "exit=7"]


def unharmed(host, prefix=(), steps=STEPS, warning=None, **options):
    def shape(result):
        return result.returncode, re.sub(r"\d+", "N", result.stdout)

    plain_flags = [flag for flag in options.get("flags", ()) if not flag.startswith("-agentpath")]
    plain = host.run([*prefix, *java_command(*steps, **{**options, "agent": None, "flags": plain_flags})])
    watched = host.run([*prefix, *java_command(*steps, **options)])
    assert shape(watched) == shape(plain)
    ours = [line for line in watched.stderr.splitlines() if line.startswith("vmctop: ")]
    assert len(ours) == (warning is not None) and all(warning in line for line in ours)
    return plain


@pytest.mark.parametrize("collector", COLLECTORS)
def test_all_is_silent_when_all_is_well(host, collector):
    result = host.run(java_command("churn=100", "gc", collector=collector))
    assert (result.returncode, result.stdout, result.stderr) == (0, "done\n", "")
    assert [path.stat().st_mode & 0o777 for path in host.objects()] == [0o400]


@pytest.mark.parametrize("options", ["colour=red,name=kept", "history=lots,refs=2,name=kept",
                                     "=,\033[2J,name=kept", "x" * 5000 + ",name=kept"],
                         ids=["unknown", "values", "odd", "long"])
def test_bad_options(host, options):
    unharmed(host, agent=options, warning="ignored the agent option")
    assert host.only_vm()["name"] == "kept"


@pytest.mark.parametrize("options, warning", [("segment=../x", "a segment's name"),
                                              ("group=no-such-group", "/etc/group")])
def test_options_that_switch_monitoring_off(host, options, warning):
    unharmed(host, agent=options, warning=warning)
    assert not host.objects()


@pytest.mark.parametrize("as_copy", [False, True])
def test_agent_named_twice(host, as_copy):
    second = shutil.copy(AGENT, host.folder) if as_copy else AGENT
    unharmed(host, agent="name=first", flags=[f"-agentpath:{second}=name=second"], warning="twice")
    assert host.only_vm()["name"] == "first"


@pytest.mark.parametrize("mount, warning", [("size=64k", "No space left"), ("ro", "Read-only")])
def test_unusable_shared_memory(host, own_mounts, mount, warning):
    prefix = [*own_mounts, "sh", "-c", f'mount -t tmpfs -o {mount} none /dev/shm && exec "$@"', "-"]
    assert unharmed(host, prefix, warning=warning).returncode == 7


def test_file_size_limit_below_the_object(host):
    unharmed(host, ["prlimit", "--fsize=100000"], warning="ulimit -f")
    assert not host.objects()


@pytest.mark.parametrize("collector", COLLECTORS)
def test_file_size_limit_leaves_the_cycles_without_the_log(host, collector):
    unharmed(host, ["prlimit", "--fsize=100000000"], steps=["churn=400", "gc"], collector=collector,
             flags=[gc_log.FLAG], warning="ulimit -f")
    logged = {gc_id: cycle for gc_id, cycle in gc_log.read(host.folder).items() if cycle.pauses_us}
    rows = host.show("cycles")
    assert [row["gc_id"] for row in rows] == sorted(logged)
    for row in rows:
        cycle = logged[row["gc_id"]]
        assert row["type"] == cycle.type or (collector, row["type"]) == ("G1", None)
        assert row["pauses"] == len(cycle.pauses_us)
    assert all(row["weak_discovered"] is None for row in rows)


@pytest.mark.parametrize("flag", ["-XX:-UsePerfData", "-XX:+PerfDisableSharedMem", "-Xlog:async",
                                  "-Xlog:disable", "-Xrs", "-Xcheck:jni", "-Xshare:off"])
def test_unusual_flags(host, flag):
    unharmed(host, flags=[flag, "-Xlog:gc:file=gc.log:none:filecount=0"])
    assert [row["gc_id"] for row in host.show("cycles")] == sorted(gc_log.read(host.folder))


def test_exhausted_metaspace(host):
    plain = unharmed(host, steps=["classes=100000"], flags=["-XX:MaxMetaspaceSize=8m"])
    assert "Metaspace" in plain.stderr
    assert any("Metadata GC" in (row["cause"] or "") for row in host.show("cycles"))


def test_many_threads(host):
    unharmed(host, steps=["threads=2000", *STEPS])
    assert host.only_vm()["full_cycles"] >= 1


@pytest.mark.parametrize("collector", ["Z", "Shenandoah"])
def test_other_collectors_show_unknown_cycles(host, collector):
    unharmed(host, collector=collector, flags=["-Xmx256m"], warning="cycles are not shown")
    vm = host.only_vm()
    assert vm["collector"].startswith(collector) and vm["heap_max_bytes"] == 256 << 20
    assert vm["cycles"] is vm["gc_time_pct"] is vm["old_after_gc_pct"] is vm["pause_total_us"] is None


def test_other_jdk_releases(host):
    homes = [release.parent for release in Path("/usr/lib/jvm").glob("*/release")
             if re.search(r'JAVA_VERSION="(1[89]|[2-9]\d)', release.read_text())]
    if not homes:
        pytest.skip("no JDK newer than 17 is installed")
    unharmed(host, jdk=homes[0], flags=[gc_log.FLAG], warning="release is not supported")
    fulls = [cycle for cycle in gc_log.read(host.folder).values() if cycle.type == "full"]
    assert host.only_vm()["full_cycles"] == len(fulls) > 0


def test_stripped_libjvm(host):
    copy = host.folder / "jdk"
    (copy / "bin").mkdir(parents=True)
    shutil.copy(JDK / "bin/java", copy / "bin")
    subprocess.run(["cp", "-rs", (JDK / "lib").resolve(), copy], check=True)
    for name in ("lib/server/libjvm.so", "lib/libjli.so"):
        (copy / name).unlink()
        subprocess.run(["strip", "-o", copy / name, JDK / name], check=True)
    (copy / "conf").symlink_to(JDK / "conf")
    unharmed(host, jdk=copy, flags=[gc_log.FLAG])
    rows = host.show("cycles")
    assert [row["gc_id"] for row in rows] == sorted(gc_log.read(host.folder))
    assert {row["requested_bytes"] for row in rows} == {None}


def test_log_switched_off_by_jcmd(host):
    jvm = host.java("gc", "wait", "gc=3", "wait")
    host.jcmd(jvm, "VM.log", "disable")
    jvm.resume().until_waiting()
    host.vm_when(lambda vm: vm["cycles"] == 4)
    assert [(row["gc_id"], row["cause"]) for row in host.show("cycles")] == [
        (gc_id, "System.gc()") for gc_id in range(4)]


def test_no_cycle_of_a_storm_goes_uncounted_without_the_log(host):
    jvm = host.java("gc", "wait", "garbage=3000", "sleep=700", "wait", collector="Serial", flags=["-Xmn512k"])
    first = wait_for(lambda: host.show("cycles"))[0]["gc_id"]  # one GC may precede the agent
    host.jcmd(jvm, "VM.log", "disable")
    jvm.resume().until_waiting()
    jvm.kill_and_wait()
    vm = host.only_vm()
    assert vm["cycles"] + vm["lost_records"] == host.show("cycles")[-1]["gc_id"] + 1 - first > 5000


def test_child_process_does_not_keep_a_dead_vm_alive(host):
    jvm = host.java("child=5", "wait")
    jvm.kill_and_wait()
    assert host.only_vm()["state"] == "died"


def test_sigterm_is_a_clean_exit(host):
    jvm = host.java("wait")
    jvm.terminate()
    assert jvm.wait() == 128 + signal.SIGTERM
    assert host.only_vm()["state"] == "exited"


def test_removed_object_comes_back(host):
    jvm = host.java("gc", "wait", "gc", "wait")
    before = host.only_vm()
    host.objects()[0].unlink()
    wait_for(host.objects, "a new object")
    jvm.resume()
    after = host.vm_when(lambda vm: vm["cycles"] == 2)
    assert (after["vm"], after["pid"]) == (before["vm"], jvm.pid)


def test_the_log_takes_no_lasting_memory(host):
    jvm = host.java("gc=1000", "wait", collector="Serial")
    host.vm_when(lambda vm: vm["cycles"] == 1000)
    log = next(fd for fd in Path(f"/proc/{jvm.pid}/fd").iterdir() if "vmctop-gc-log" in str(fd.readlink()))
    assert log.stat().st_size > 1 << 20 and log.stat().st_blocks * 512 < 256 << 10


def test_agent_needs_only_libc_and_exports_only_its_entry(host):
    assert re.findall(r"NEEDED.*\[(\w+)", host.output(["readelf", "-d", AGENT])) == ["libc"]
    assert host.output(["nm", "-Dj", "--defined-only", AGENT]).split() == [
        "Agent_OnAttach", "Agent_OnLoad", "Java_vmc_pool_Native_link", "vmc_agent_is_active"]
