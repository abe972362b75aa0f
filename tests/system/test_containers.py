"""VMs in namespaces of their own, seen from outside."""
import os
import shutil
import signal
import struct
from pathlib import Path

import pytest
from pytest import approx

from cgroups import Group
from container import NOBODY, as_root_of_its_own, as_user, contained, host_pid, needs_root, within
from harness import BUILD, MB, POOL_PUBLISHER, VMCTOP, java_command, wait_for
from jstat import row_of, see_every_jvm
from recorder import Recorder

PID_OFFSET = 32  # in vmc_header


def start(host, command, **options):
    return host_pid(host.start_waiting(contained(command, **options)))


@pytest.mark.parametrize("agent, source, own_shm", [("", "agent", True), ("", "agent", False),
                                                    (None, "counters", True)])
def test_two_jvms_that_are_both_pid_1_stay_apart(host, agent, source, own_shm):
    see_every_jvm(host)
    pids = {count: start(host, java_command(f"gc={count}", "wait", agent=agent), own_shm=own_shm) for count in [1, 2]}
    for count, pid in pids.items():
        assert within(pid, "/tmp/hsperfdata_root/1").exists()
        wait_for(lambda: row_of(host, pid)["full_cycles"] == count)
        vm = row_of(host, pid)
        assert (vm["source"], vm["name"], vm["state"]) == (source, "Workload", "running")
        resident_pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        assert vm["rss_bytes"] == approx(resident_pages * os.sysconf("SC_PAGESIZE"), rel=0.2)
    assert len({row_of(host, pid)["vm"] for pid in pids.values()}) == 2


def test_counters_in_the_memory_of_a_containers_jvm(host):
    command = java_command("gc=3", "wait", agent=None, flags=["-XX:+PerfDisableSharedMem"])
    vm = row_of(host, start(see_every_jvm(host), command))
    assert (vm["source"], vm["name"], vm["full_cycles"]) == ("counters", "Workload", 3)


def test_time_namespace_changes_neither_id_nor_age(host):
    pid = start(see_every_jvm(host), java_command("wait"), options=["--time", "--boottime=90000", "--monotonic=7000"])
    own, other = row_of(host, pid), host.only_vm("--vm", str(pid), "--segment", f"{host.segment}-other")
    assert (own["source"], other["source"], own["vm"]) == ("agent", "counters", other["vm"])
    assert 0 < own["uptime_s"] < 600 and 0 < other["uptime_s"] < 600 and own["rss_bytes"] > 0


def test_pool_and_any_runtime_are_found_in_a_containers_shm(host):
    pid = start(host, [POOL_PUBLISHER, "prices", "used=400", "wait"])
    assert host.objects() == [] and host.only_vm()["pid"] == pid
    assert [(pool["pool"], pool["used_bytes"]) for pool in host.show("pools")] == [("prices", 400)]


def test_container_that_starts_and_dies_while_watched_is_recorded(host):
    recorder = Recorder(host)
    pid = start(host, [BUILD / "tests/publisher", "cycles=3", "wait"])
    recorder.has("cycles", 3)
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: [(row["pid"], row["state"]) for row in recorder.rows("vms")][-1:] == [(str(pid), "died")])
    recorder.stop()
    assert "killed" in {row["finding"] for row in recorder.rows("alarms")}


def test_ended_containers_leave_no_descriptor_open(host):
    def held():
        return [path for path in Path(f"/proc/{recorder.process.pid}/fd").iterdir() if is_theirs(path)]

    def is_theirs(path):
        return os.path.exists(path / host.segment)

    recorder = Recorder(host)
    pid = start(host, [BUILD / "tests/publisher", "wait"], first=f"touch /dev/shm/{host.segment}; export VMC_SEGMENT=b")
    wait_for(held)
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not held())


@needs_root
@pytest.mark.parametrize("agent, source", [("", "agent"), (None, "counters")])
def test_root_of_a_user_namespace_is_its_real_user(host, agent, source):
    pid = start(see_every_jvm(host), java_command("wait", agent=agent),
                user=as_root_of_its_own(NOBODY))
    vm = row_of(host, pid)
    assert (vm["user"], vm["source"]) == ("nobody", source)


@pytest.fixture
def nested_cgroups(host):
    """Creates nested cgroups with limits of 600 MiB, 400 MiB and none, under the test's own."""
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    root, limit = (f"memory{own['memory']}", "memory.limit_in_bytes") if "memory" in own else (own[""], "memory.max")
    groups = [Path(f"/sys/fs/cgroup/{root}/{host.segment}{below}") for below in ["", "/pod", "/pod/app"]]
    try:
        for group, megabytes in zip(groups, [600, 400, None]):
            if limit == "memory.max" and group != groups[0]:
                (group.parent / "cgroup.subtree_control").write_text("+memory")
            group.mkdir()
            if megabytes:
                (group / limit).write_text(str(megabytes * MB))
    except OSError as error:
        pytest.skip(f"cannot make a memory cgroup here: {error}")
    else:
        yield groups[-1]
    finally:
        for process in host.processes:
            process.kill_and_wait()
        for group in filter(Path.exists, reversed(groups)):
            wait_for(lambda: host.run(["rmdir", group]).returncode == 0, f"{group} to empty")


@pytest.mark.parametrize("agent", ["", None])
def test_the_lowest_limit_of_any_ancestor_cgroup_is_shown(host, nested_cgroups, agent):
    enter = ["sh", "-c", f'echo $$ >{nested_cgroups}/cgroup.procs && exec "$@"', "-"]
    container = host.start_waiting([*enter, *contained(java_command("keep=20", "wait", agent=agent),
                                                       options=["--cgroup"])])
    # The kernel adds a group's use to its ancestors' memory.stat up to 2 s late.
    wait_for(lambda: Group(nested_cgroups.parent).used() > 20 * MB, "the kernel's own figure")
    vm = row_of(see_every_jvm(host), host_pid(container))
    assert vm["memory_limit_bytes"] == 400 * MB and 20 * MB < vm["cgroup_used_bytes"] < 400 * MB


@needs_root
def test_a_long_list_of_cgroups_does_not_hide_the_limit(host, nested_cgroups):
    """In cgroup v1, nested containers have a long path for each of a dozen controllers. A mount fakes those lines."""
    enter = ["sh", "-c", f'echo $$ >{nested_cgroups}/cgroup.procs && exec "$@"', "-"]
    publisher = host.start_waiting([*enter, BUILD / "tests/publisher", "wait"])
    real, fake = Path(f"/proc/{publisher.pid}/cgroup"), host.folder / "cgroup"
    fake.write_text("".join(f"{number}:name=other:{'/nested' * 60}\n" for number in range(20, 32)) + real.read_text())
    show = f"mount --bind {fake} {real} && {VMCTOP} show vms --format=csv --fields=memory_limit_bytes"
    assert host.output(["unshare", "--mount", "sh", "-c", show]).split()[1:] == [str(400 * MB)]


@needs_root
def test_a_jvm_whose_user_has_thousands_of_groups(host):
    """/proc/PID/status lists the groups before the inner pid, the memory and the signal handlers."""
    groups = ",".join(str(1_000_000_000 + number) for number in range(3000))
    pid = start(see_every_jvm(host), ["setpriv", f"--groups={groups}", *java_command("wait", agent=None)], user=["env"])
    vm = row_of(host, pid)
    assert vm["source"] == "counters" and vm["rss_bytes"] > 10 * MB and vm["swap_bytes"] is not None
    assert "attached" in host.vmctop("attach", str(pid))


@needs_root
def test_links_in_a_container_do_not_lead_root_to_its_own_files(host):
    """The links' targets exist only outside, where they are the test's own JVM's files."""
    ours = see_every_jvm(host).java("gc=7", "wait", agent="name=secret")
    hidden = host.folder / "hidden"
    hidden.mkdir()
    [original] = host.objects()
    shutil.copy(original, hidden / f"vmctop.{host.segment}.abc")
    shutil.copy(f"/tmp/hsperfdata_root/{ours.pid}", hidden / "1")
    pid = start(host, java_command("wait", agent=None), user=as_user(NOBODY), own_shm=False,
                first=f"mount -t tmpfs none /dev; ln -s {hidden} /dev/shm")
    second = start(host, java_command("wait", agent=None), user=as_user(NOBODY))
    within(second, f"/dev/shm/vmctop.{host.segment}.abc").symlink_to(hidden / f"vmctop.{host.segment}.abc")
    assert row_of(host, pid)["source"] == row_of(host, second)["source"] == "counters"

    within(pid, "/tmp/hsperfdata_nobody").rename(within(pid, "/tmp/moved"))
    within(pid, "/tmp/hsperfdata_nobody").symlink_to(hidden)
    # A mount over the folder leaves the JVM's mapping under its old name.
    host.output(["nsenter", "--mount", f"--target={second}", "mount", "-t", "tmpfs", "none", "/tmp/hsperfdata_nobody"])
    within(second, "/tmp/hsperfdata_nobody/1").symlink_to(hidden / "1")
    assert row_of(host, pid)["full_cycles"] == row_of(host, second)["full_cycles"] == 0, "their own, from memory"
    assert [vm["pid"] for vm in host.show("vms", "--vm", "secret")] == [ours.pid]


@needs_root
def test_another_users_object_cannot_claim_or_hide_a_process(host):
    plain = see_every_jvm(host).java("wait", agent=None)
    ours = host.java("wait", agent="name=claimed")
    [original] = host.objects()
    # A live object that names the JVM with no agent.
    theirs = start(host, ["env", "VMC_NAME=claimed", BUILD / "tests/publisher", "wait"], user=as_user(NOBODY))
    [path] = within(theirs, "/dev/shm").iterdir()
    with open(path, "r+b") as file:
        file.seek(PID_OFFSET)
        file.write(struct.pack("QQ", plain.pid, os.stat("/proc/self/ns/pid").st_ino))
    # And a copy, with the same bytes and name.
    os.chown(shutil.copy(original, path.parent), NOBODY, NOBODY)

    claims = [(vm["user"], vm["pid"], vm["rss_bytes"] is None) for vm in host.show("vms", "--vm", "claimed")]
    assert sorted(claims, key=str) == [("nobody", None, True)] * 2 + [("root", ours.pid, False)]
    assert (row_of(host, plain.pid)["user"], row_of(host, plain.pid)["source"]) == ("root", "counters")


@needs_root
def test_another_users_hsperfdata_is_not_used_for_a_jvm(host):
    java = " ".join(map(str, java_command("sleep=99000", agent=None, flags=["-XX:-UsePerfData"])))
    show = f"{VMCTOP} show vms --format=csv --fields=user,source"
    script = f"""{java} & victim=$!
        {" ".join(as_user(NOBODY))} {java.replace("-XX:-Use", "-XX:+Use")} &
        until {show} | grep -q nobody,counters && {show} | grep -q root; do sleep 0.05; done
        cp -a /tmp/hsperfdata_nobody /tmp/hsperfdata_root
        for user in root nobody; do cp -a /tmp/hsperfdata_nobody/$! /tmp/hsperfdata_$user/$victim; done
        {show} --sort user"""
    assert see_every_jvm(host).output(contained(["sh", "-c", script], user=["env"])).split()[1:] == \
        ["nobody,counters", "root,process"]


def test_a_process_whose_maps_block_does_not_block_vmctop(host):
    """The library stands in for the kernel, which waits for the lock on that process's memory."""
    (host.folder / "stuck.c").write_text(r"""
        #include <string.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        ssize_t readlink(const char *path, char *to, size_t size) {
            while (strstr(path, "/map_files/") && write(2, "stuck\n", 6))
                pause();
            return syscall(SYS_readlinkat, -100, path, to, size);
        }""")
    host.output(["cc", "-shared", "-fPIC", "stuck.c", "-o", "stuck.so"])
    publisher = host.publisher("slow", "wait")
    [original] = host.objects()
    shutil.copy(original, original.with_suffix(".abc"))
    result = host.run([VMCTOP, "show", "vms", "--format=csv", "--fields=pid,state"], timeout=30,
                      env={"LD_PRELOAD": str(host.folder / "stuck.so")})
    assert f"{publisher.pid},running" in result.stdout.split() and result.stderr == "stuck\n"


@pytest.mark.parametrize("place", ["/tmp/hsperfdata_root/1", "/dev/shm/vmctop.$VMC_SEGMENT.abc"])
def test_what_a_container_mounts_over_a_file_is_not_opened(host, place):
    """A FIFO stands in for a device: its writer waits until somebody opens it."""
    mount_fifo = f"(read go </tmp/go; touch {place}; mount --bind /tmp/device {place}; echo waiting; " \
               "echo opened >/tmp/device) &"
    container = see_every_jvm(host).start_waiting(contained(
        java_command("wait", agent=None), first=f"mkfifo /tmp/go /tmp/device; {mount_fifo} true"))
    pid = host_pid(container)
    within(pid, "/tmp/go").write_text("go\n")
    container.until_waiting()
    for _ in range(2):
        assert row_of(host, pid)["source"] == "counters"
    assert host.output(["cat", within(pid, "/tmp/device")], timeout=30) == "opened\n"
