"""How a VM ended, from one look afterwards and from a reader that watched."""
import json
import os
import re
import signal
import time
from pathlib import Path

import pytest

from cgroups import IS_V1, OWN
from container import NOBODY, as_user, contained, host_pid, needs_root
from harness import BUILD, MB, TIMEOUT_S, VMCTOP, java_command, wait_for
from jstat import row_of, see_every_jvm
from recorder import Recorder
from runtimes import NODE, PYTHON, RUN, needs_cpython, needs_node, run_unharmed

PUBLISHER = [BUILD / "tests/publisher", "wait"]
HOG = [PYTHON, "-c", "kept = b'x' * (400 << 20)"]
NO_CORE = ["sh", "-c", 'ulimit -c 0; exec "$@"', "-"]
needs_pidfd_status = pytest.mark.skipif(tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 15),
                                        reason="a pidfd has the exit status from Linux 6.15 on")


def ending_jvm(how, *flags, agent=""):
    return [*NO_CORE, *java_command(collector="Serial", flags=flags, agent=agent)[:-1], "Ending", how]


def finding_of(host, pid):
    return host.show("findings", "--vm", str(pid))[0]


class Watcher:
    def __init__(self, host, pid, prefix=()):
        self.process = host.start([*prefix, VMCTOP, "show", "vms", "--follow", "--interval=100ms", "--format=json",
                                   "--vm", str(pid)])
        self.row_when(lambda row: row["source"] != "process")

    def row_when(self, condition):
        return wait_for(lambda: (row := json.loads(self.process.read_line())) and condition(row) and row)

    def end(self):
        return self.row_when(lambda row: row["exit_status"] is not None)


def test_a_watcher_lets_go_of_the_counters_of_a_jvm_that_has_ended(host):
    host.env["VMC_SOURCES"] = ""
    jvm = host.java("wait", agent=None)
    watcher = Watcher(host, jvm.pid)

    def holds_file():
        return re.search(rf"hsperfdata_\w+/{jvm.pid}\b", Path(f"/proc/{watcher.process.pid}/maps").read_text())

    assert holds_file()
    jvm.resume().wait()
    wait_for(lambda: not holds_file(), "the file to be unmapped")


def test_a_watcher_survives_counters_that_are_cut_off(host):
    host.env["VMC_SOURCES"] = ""
    jvm = host.java("gc", "wait", agent=None)
    watcher = Watcher(host, jvm.pid)
    # The JVM itself would crash on touching what is cut off.
    jvm.send_signal(signal.SIGSTOP)
    watcher.row_when(lambda row: row["state"] == "stopped")
    [path] = Path("/tmp").glob(f"hsperfdata_*/{jvm.pid}")
    whole = path.read_bytes()
    os.truncate(path, 0)
    wait_for(lambda: str(path) not in Path(f"/proc/{watcher.process.pid}/maps").read_text(), "the file to be unmapped")
    path.write_bytes(whole)
    jvm.send_signal(signal.SIGCONT)
    assert watcher.row_when(lambda row: row["state"] == "running" and row["source"] == "counters")["full_cycles"] == 1


def test_an_oom_kill_names_the_part_that_grew_also_when_the_cgroup_has_gone(host, groups):
    group = groups.make()
    group.set_limit(200 * MB)
    jvm = host.start_waiting([*group.enter, *ending_jvm("grow")])
    assert jvm.resume().wait() == -signal.SIGKILL and group.kills() == 1
    vm = row_of(host, jvm.pid)
    assert (vm["finding"], vm["cgroup_oom_kills"], vm["memory_limit_bytes"]) == ("oom-killed", 1, 200 * MB)
    assert "native memory grew" in vm["why"]
    assert host.run([VMCTOP, "check", "--vm", str(jvm.pid)]).returncode == 2
    # As systemd does at a restart.
    wait_for(lambda: host.run(["rmdir", group.folder]).returncode == 0)
    group.folder.mkdir()
    vm = row_of(host, jvm.pid)
    assert (vm["finding"], vm["cgroup_oom_kills"]) == ("oom-killed", None) and vm["host_oom_kills"] >= 1


def test_shared_memory_is_not_taken_for_the_heap(host, groups, own_mounts):
    group = groups.make()
    group.set_limit(160 * MB)
    in_tmpfs = [*own_mounts, "sh", "-c", 'mkdir tmpfs && mount -t tmpfs none tmpfs && exec "$@"', "-"]
    jvm = host.start_waiting([*group.enter, *in_tmpfs, *ending_jvm("write"), "tmpfs/file"])
    assert jvm.resume().wait() == -signal.SIGKILL
    assert host.only_vm()["why"] == "OOM-killed at 160M: shared memory or another process grew"


def test_a_mapped_file_is_not_taken_for_native_memory(host):
    jvm = host.start_waiting([*ending_jvm("read"), "file"])
    before = host.vm_when(lambda vm: vm["offheap_anon_bytes"])
    jvm.resume()
    after = host.vm_when(lambda vm: (vm["offheap_rss_bytes"] or 0) > before["offheap_rss_bytes"] + 80 * MB)
    assert after["offheap_anon_bytes"] == pytest.approx(before["offheap_anon_bytes"], abs=15 * MB)
    assert all((row["growth_bytes_per_s"] or 0) < 5 * MB for row in host.show("memory"))


@pytest.mark.parametrize("collector, agent", [("Z", ""), ("G1", None)])
def test_a_heap_just_under_the_limit_cannot_fit(host, groups, collector, agent):
    group = groups.make()
    group.set_limit(256 * MB)
    flags = ["-Xmx250m", *["-Xms250m"] * (agent is None)]
    jvm = see_every_jvm(host).start_waiting([*group.enter, *java_command("wait", collector=collector, flags=flags, agent=agent)])
    wait_for(lambda: row_of(host, jvm.pid)["why"] == "-Xmx 250M cannot fit 256M limit", lambda: row_of(host, jvm.pid))


def test_an_earlier_oom_kill_in_the_cgroup_is_not_this_vms(host, groups):
    group = groups.make()
    group.set_limit(64 * MB)
    assert host.run([*group.enter, *HOG]).returncode == -signal.SIGKILL
    publisher = host.start_waiting([*group.enter, *PUBLISHER])
    publisher.kill_and_wait()
    vm = row_of(host, publisher.pid)
    assert (vm["finding"], vm["why"], vm["cgroup_oom_kills"], vm["exit_status"]) == ("killed", "killed", 0, None)


@needs_cpython
def test_a_python_that_never_collects_is_found_oom_killed(host, groups):
    group = groups.make()
    group.set_limit(64 * MB)
    assert host.run([*group.enter, *RUN, *HOG]).returncode == -signal.SIGKILL
    assert host.only_vm()["why"].startswith("OOM-killed at 64")


@needs_node
def test_nodes_buffers_are_named_as_what_grew(host, groups):
    group = groups.make()
    group.set_limit(120 * MB)
    program = "const kept = []; setInterval(() => kept.push(Buffer.alloc(1 << 20, 1)), 50)"
    assert host.run([*group.enter, *RUN, NODE, "-e", program]).returncode == -signal.SIGKILL
    assert host.only_vm()["why"] == "OOM-killed at 120M: memory outside the heap grew"


@pytest.mark.parametrize("flags, name", [([], "hs_err_pid{}.log"), (["-XX:ErrorFile=a%p\x1b[31m.log"], "a{}?[31m.log")])
def test_a_crash_names_its_signal_and_its_log(host, flags, name):
    jvm = host.start_waiting(ending_jvm("crash", *flags))
    jvm.resume().wait()
    vm, path = row_of(host, jvm.pid), str(host.folder / name.format(jvm.pid))
    assert (vm["finding"], vm["crash_signal"], vm["crash_log"]) == ("crashed", signal.SIGSEGV, path)
    assert vm["why"].startswith("crashed with SIGSEGV") and path in finding_of(host, jvm.pid)["advice"]


def test_the_log_of_an_earlier_crash_is_not_taken_for_this_vms(host):
    command = ending_jvm("crash", "-XX:ErrorFile=crash.log")
    host.start_waiting(command).resume().wait()
    jvm = host.start_waiting(command)
    jvm.kill_and_wait()
    assert (host.folder / "crash.log").exists() and row_of(host, jvm.pid)["finding"] == "killed"


@needs_root
def test_a_crash_log_in_a_container_is_read_with_the_rights_of_its_user(host):
    jvm = ending_jvm("crash", "-XX:ErrorFile=/tmp/logs/crash.log")
    script = 'echo | "$@" >/dev/null 2>&1; echo waiting; exec sleep 600'
    container = host.start_waiting(contained(["sh", "-c", script, "-", *jvm], user=as_user(NOBODY),
                                             first="mkdir -m 777 /tmp/logs"))
    assert host.only_vm()["crash_log"] == "/tmp/logs/crash.log"
    Path(f"/proc/{host_pid(container)}/root/tmp/logs").chmod(0o700)
    assert host.only_vm()["crash_log"] is None


@needs_pidfd_status
@pytest.mark.parametrize("end, state, status, why", [
    (signal.SIGKILL, "died", 137, "killed"), (signal.SIGTERM, "exited", 143, "exited on SIGTERM"),
    (None, "died", 134, "crashed with SIGSEGV")])
def test_a_watcher_learns_how_a_jvm_without_the_agent_ended(host, end, state, status, why):
    jvm = see_every_jvm(host).start_waiting(ending_jvm("crash", agent=None))
    watcher = Watcher(host, jvm.pid)
    watcher.process.send_signal(signal.SIGSTOP)
    jvm.send_signal(end) if end else jvm.resume()
    jvm.wait()
    watcher.process.send_signal(signal.SIGCONT)
    vm = watcher.end()
    assert (vm["state"], vm["exit_status"], vm["source"]) == (state, status, "counters") and vm["why"].startswith(why)


@needs_pidfd_status
def test_a_watcher_learns_that_a_jvm_without_the_agent_gave_up(host):
    jvm = see_every_jvm(host).start_waiting(ending_jvm("heap", "-Xmx16m", "-XX:+ExitOnOutOfMemoryError", agent=None))
    watcher = Watcher(host, jvm.pid)
    assert jvm.resume().wait() == 3
    vm = watcher.end()
    assert (vm["finding"], vm["alarm"]) == ("out-of-memory", "critical")


@needs_pidfd_status
def test_a_restarted_recorder_keeps_what_the_first_saw_of_a_death(host):
    publisher = host.start_waiting([*NO_CORE, *PUBLISHER])
    recorder = Recorder(host)
    recorder.has("vms", 2)
    publisher.send_signal(signal.SIGSEGV)
    publisher.wait()
    recorder.wait_for_log("crashed with SIGSEGV")
    recorder.stop()
    alarms = recorder.rows("alarms")
    Recorder(host).stop()
    assert recorder.rows("alarms") == alarms
    assert host.only_vm("--from", recorder.folder)["why"] == "crashed with SIGSEGV"


def test_explain_tells_the_end_beside_the_troubles_of_the_life(host):
    jvm = host.java("keep=40", "gc", "wait", collector="Serial")
    filled_s = host.vm_when(lambda vm: vm["full_cycles"])["uptime_s"]
    # The rule takes the least that GCs left in the later half of a life, and a sample lasts up to a second.
    host.vm_when(lambda vm: vm["finding"] == "heap-too-small" and vm["uptime_s"] > 2 * (filled_s + 1.5))
    jvm.terminate()
    jvm.wait()
    text = host.vmctop("explain", str(jvm.pid))
    assert text.index("Its end: exited on SIGTERM.") < text.index("heap-too-small (")


@needs_node
def test_a_worker_of_node_that_fills_its_heap_is_out_of_memory(host):
    """From Node.js 24 on, a worker that fills it with large arrays can abort or hang the process, watched or not."""
    worker = "for (let list = null;;) list = {list}"
    program = (f"new (require('worker_threads').Worker)('{worker}', {{eval: true, resourceLimits: "
               "{maxOldGenerationSizeMb: 32}}).on('error', error => console.log(error.code))")
    assert host.output([*RUN, NODE, "-e", program]) == "ERR_WORKER_OUT_OF_MEMORY\n"
    assert {"/worker" in vm["name"]: vm["finding"] for vm in host.show("vms")} == {False: None, True: "out-of-memory"}


def test_a_zombie_tells_its_signal_to_a_watcher_without_spare_descriptors(host):
    publishers = [host.start_waiting(PUBLISHER) for _ in range(40)]
    watcher = Watcher(host, ",".join(str(publisher.pid) for publisher in publishers), ["prlimit", "--nofile=32"])
    assert host.run(["ls", "-l", f"/proc/{watcher.process.pid}/fd"]).stdout.count("pidfd") <= 4
    for publisher in publishers:
        publisher.send_signal(signal.SIGUSR1)
    ended, deadline = set(), time.monotonic() + TIMEOUT_S
    while len(ended) < len(publishers):
        assert time.monotonic() < deadline
        row = json.loads(watcher.process.read_line())
        if row["why"] == "killed by SIGUSR1":
            ended.add(row["pid"])


@needs_cpython
@pytest.mark.parametrize("program, status, why", [
    ("pass", 0, "exited"), ("raise SystemExit(7)", 7, "exited with status 7"),
    ("import os; os._exit(9)", 9, "exited with status 9"), ("import os; os.kill(os.getpid(), 15)", 143, "exited on SIGTERM"),
    ("import ctypes; ctypes.string_at(8)", None, "killed or crashed"), ("import os; os.abort()", 134, "crashed with SIGABRT"),
    ("import faulthandler, os; faulthandler.enable(open('trace', 'w')); os.abort()", 134, "crashed with SIGABRT"),
    ("bytearray(1 << 60)", 1, "out of memory")])
def test_pythons_end_shows_in_one_look(host, program, status, why):
    run_unharmed(host, [*NO_CORE, PYTHON, "-c", program])
    vm = host.only_vm()
    assert (vm["exit_status"], vm["why"]) == (status, why)


@needs_cpython
@needs_pidfd_status
def test_a_fault_is_left_to_the_kernel_and_a_watcher_names_it(host):
    """The kernel logs a fault only if the process has no handler for it."""
    program = "import ctypes; print('waiting', flush=True); input(); ctypes.string_at(8)"
    python = host.start_waiting([*NO_CORE, *RUN, PYTHON, "-c", program])
    caught = int(re.search(r"SigCgt:\t(\w+)", Path(f"/proc/{python.pid}/status").read_text())[1], 16)
    faults = signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP
    assert not [fault for fault in faults if caught >> fault - 1 & 1]
    watcher = Watcher(host, python.pid)
    assert python.resume().wait() == -signal.SIGSEGV
    assert watcher.end()["why"] == "crashed with SIGSEGV"


@needs_node
@pytest.mark.parametrize("program, status, why", [
    ("process.exit(7)", 7, "exited with status 7"), ("process.abort()", 134, "crashed with SIGABRT"),
    ("process.kill(process.pid, 'SIGABRT')", 134, "crashed with SIGABRT"),
    ("for (const kept = [];;) kept.push({at: kept.length})", 134, "out of memory: heap"),
    ("for (const kept = [];;) kept.push(new Array(4e6).fill(1))", 134, "out of memory: heap")])
def test_nodes_end_shows_in_one_look(host, program, status, why):
    result = host.run([*NO_CORE, *RUN, NODE, "--max-old-space-size=24", "-e", program])
    assert (result.returncode if result.returncode > 0 else 128 - result.returncode) == status
    assert ("heap out of memory" in result.stderr) == why.startswith("out of memory")
    vm = host.only_vm()
    assert (vm["exit_status"], vm["why"]) == (status, why)


@pytest.fixture
def cpu_group(host):
    controllers = next((names for names in OWN if "cpu" in names.split(",")), None)
    if not IS_V1 or not controllers:
        pytest.skip("the CPU controller is not in cgroup v1 here")
    folder = Path(f"/sys/fs/cgroup/cpu{OWN[controllers]}") / host.segment
    try:
        folder.mkdir()
    except OSError as error:
        pytest.skip(f"cannot make a CPU cgroup here: {error}")
    yield folder
    for process in host.processes:
        process.kill_and_wait()
    wait_for(lambda: host.run(["rmdir", folder]).returncode == 0, f"{folder} to empty")


def test_one_look_shows_the_cpu_quota_as_the_kernel_counts_it(host, cpu_group):
    def counted(name):
        return int(re.search(rf"^{name} (\d+)", (cpu_group / "cpu.stat").read_text(), re.M)[1])
    host.start_waiting(["sh", "-c", 'echo $$ >"$0" && exec "$@"', cpu_group / "cgroup.procs",
                        *java_command("wait", "busy", "wait", collector="Serial")]).resume()
    (cpu_group / "cpu.cfs_quota_us").write_text("2000")
    wait_for(lambda: counted("nr_throttled") >= 10)
    before, vm, after = counted("throttled_time"), host.only_vm(), counted("throttled_time")
    assert vm["cpu_quota_pct"] == 2 and before // 1000 <= vm["cpu_throttled_us"] <= after // 1000 + 1
    assert 0 < vm["cpu_throttled_pct"] <= 100 and 0 < vm["cpu_wait_pct"] < 100


def test_a_starved_vm_that_has_exited_is_not_undersized(host, cpu_group):
    """Each GC copies all that is live, and so outlasts the quota."""
    jvm = host.start_waiting(["sh", "-c", 'echo $$ >"$0" && exec "$@"', cpu_group / "cgroup.procs",
                              *java_command("keep=40", "garbage=200", "wait", "garbage=2000000", collector="Serial",
                                            flags=["-Xmx512m", "-Xmn150m", "-XX:SurvivorRatio=1", "-XX:+NeverTenure"])])
    (cpu_group / "cpu.cfs_quota_us").write_text("10000")
    jvm.resume()
    # A reader renews a cgroup's figures only now and then.
    wait_for(lambda: (host.only_vm()["cpu_throttled_pct"] or 0) >= 50)
    recorder = Recorder(host)
    wait_for(lambda: any(row["finding"] == "gc-overhead" and "quota" in row["advice"] for row in recorder.rows("findings")))
    jvm.terminate()
    jvm.wait()
    wait_for(lambda: any(row["state"] == "exited" for row in recorder.rows("vms")))
    recorder.stop()
    assert "cpu-starved" in {row["finding"] for row in host.show("findings", "--from", recorder.folder)}
    for source in ([], ["--from", recorder.folder]):
        advice = {row["finding"]: row["advice"] for row in host.show("findings", *source)}
        [plan] = host.rows("plan", "--min-span", "0s", *source)
        assert "-Xmx" not in advice["gc-overhead"] and (plan["verdict"], plan["advised_heap_bytes"]) == ("unknown", None)
