"""This build and a real build of the previous release, on one host."""
import json
import shutil
import subprocess
from pathlib import Path

import pytest

import attach_targets
import profiling
from harness import BUILD, JDK, ROOT, java_command, wait_for
from install_checks import MAKE, check_installed_monitoring, files_under
from members import MODEL_JAR, Member
from recorder import Recorder, sequence
from release_fixtures import without_the_readers
from runtimes import NODE, PYTHON, needs_cpython, needs_node

VERSION, COMMIT = "0.1.0", "aceddaa94240b8364bf535becaca93000e44a2b2"
RUNTIMES = ["jvm", "node", "cpython", "c"]
# Each collects three times, waits for a line, and collects twice more.
COMMANDS = {
    "jvm": java_command("gc=3", "wait", "gc=2", collector="Serial", agent=None),
    "node": [NODE, "--expose-gc", "-e", "gc(); gc(); gc(); console.log('waiting');"
             "process.stdin.once('data', () => { gc(); gc(); process.exit(); });"],
    "cpython": [PYTHON, "-c", "from gc import *; collect(); collect(); collect(); print('waiting', flush=True);"
                "input(); collect(); collect(); disable()"]}

pytestmark = [needs_node, needs_cpython]


class Release:
    """An installed tree."""

    def __init__(self, host, name, prefix):
        self.host, self.name, self.prefix = host, name, prefix
        self.program, self.agent = prefix / "bin/vmctop", prefix / "lib/libvmcagent.so"
        self.jar = prefix / "share/java/vmc-pool.jar"

    def run(self, *arguments):
        return self.host.run([self.program, *map(str, arguments)])

    def vmctop(self, *arguments):
        result = self.run(*arguments)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    def show(self, table, *arguments):
        return [json.loads(line) for line in self.vmctop("show", table, "--format", "json", *arguments).splitlines()]

    def states(self):
        return {vm["name"]: vm["state"].replace("in_gc", "running") for vm in self.show("vms")}

    def build_publisher(self, *linking):
        program = self.host.folder / f"publisher-{self.name}"
        self.host.output(["cc", "-I", self.prefix / "include", ROOT / "tests/programs/workloads/publisher.c",
                          *(linking or [self.prefix / "lib/libvmcstats.a"]), "-o", program])
        return [program, "cycles=3", "wait", "cycles=2", "goodbye"]

    def start(self, runtime, name=None):
        command = self.build_publisher() if runtime == "c" else [self.program, "run", "--", *COMMANDS[runtime]]
        return self.host.start_waiting(command, env={"VMC_NAME": name or f"{self.name}-{runtime}"})

    def member(self, jar=None, **options):
        """The native library of the pool comes from the agent's tree."""
        member = Member(self.host, self.name, agent=self.agent, jar=jar or self.jar, **options)
        assert f"{self.prefix}/lib/vmc/libvmcpooljni.so" in Path(f"/proc/{member.process.pid}/maps").read_text()
        return member

    def recorder(self, folder):
        return Recorder(self.host, vmctop=self.program, folder=folder)


@pytest.fixture(scope="session")
def old_prefix():
    built = subprocess.run([ROOT / "tests/upgrade/build-release.sh", COMMIT, JDK], stdout=subprocess.PIPE, text=True,
                           check=True).stdout.strip()
    if not built:
        pytest.skip(f"this source tree lacks commit {COMMIT}, which is release {VERSION}")
    return Path(built)


@pytest.fixture
def old(host, old_prefix):
    release = Release(host, "old", old_prefix)
    assert release.vmctop("--version") == f"vmctop {VERSION}\n" != host.vmctop("--version")
    return release


@pytest.fixture
def new(host):
    return Release(host, "new", BUILD)


@pytest.fixture(params=["old first", "new first"])
def either_way(request, old, new):
    return (old, new) if request.param == "old first" else (new, old)


def start_all(*releases):
    return {f"{release.name}-{runtime}": release.start(runtime) for release in releases for runtime in RUNTIMES}


def finish_all(vms):
    assert [vm.resume().wait() for vm in vms.values()] == [0] * len(vms)


def assert_same_rows(old, new, table, *source):
    """In every field that the old release has. Returns how many rows."""
    then, now = (release.show(table, *source) for release in (old, new))
    now = [{key: row[key] for key in then[0]} for row in now]
    then, now = (sorted(without_the_readers(table, rows), key=json.dumps) for rows in (then, now))
    for theirs, ours in zip(then, now, strict=True):
        assert ours == theirs, table
    return len(now)


def test_both_read_the_agents_of_both(old, new):
    vms = start_all(old, new)
    for release in (old, new):
        assert release.states() == dict.fromkeys(vms, "running")
        assert {vm["name"]: (vm["pid"], vm["source"]) for vm in release.show("vms")} == {
            name: (vm.pid, "agent") for name, vm in vms.items()}
    assert all(name in new.vmctop("explain") for name in vms)
    finish_all(vms)
    assert {vm["name"]: (vm["state"], vm["full_cycles"] >= 5, vm["lost_records"]) for vm in new.show("vms")} == dict.fromkeys(
        vms, ("exited", True, 0))
    assert assert_same_rows(old, new, "cycles") >= 5 * len(vms)
    assert assert_same_rows(old, new, "vms") == len(vms)


def test_each_console_shows_the_agents_of_both(old, new, terminal):
    vms = start_all(old, new)
    for release in (old, new):
        terminal.open(program=[release.program, "--interval", "100ms"], width=132, height=40)
        terminal.when(lambda screen: all(name in screen for name in vms))
        assert terminal.press("q").exit_status() == 0
    finish_all(vms)


def test_both_record_the_agents_of_both(old, new):
    recorders = [release.recorder(release.name) for release in (old, new)]
    vms = start_all(old, new)
    finish_all(vms)
    published = sorted((row["name"], row["seq"]) for row in new.show("cycles"))
    for recorder in recorders:
        recorder.has("cycles", len(published))
        wait_for(lambda: {row["name"] for row in recorder.rows("vms") if row["state"] == "exited"} == vms.keys())
        recorder.stop()
        assert sorted((row["name"], row["seq"]) for row in new.show("cycles", "--from", recorder.folder)) == published
    source = "--from", recorders[0].folder
    assert assert_same_rows(old, new, "cycles", *source) == len(published)
    assert assert_same_rows(old, new, "vms", *source) == len(vms)
    assert all(name in new.vmctop("plan", *source) for name in ("old-jvm", "new-jvm"))


def test_record_goes_on_in_the_old_folder(host, old, new):
    host.write_config("[alarm death]\nfield = state\ncritical = died\n")
    before = old.recorder("recording")
    vm = old.start("jvm")
    old.start("c").kill_and_wait()
    before.has("cycles", 6)
    before.has("alarms", 1)
    before.stop()
    files = {path: path.read_bytes() for path in before.folder.glob("*.csv")}
    after = new.recorder("recording")
    finish_all({"jvm": vm})
    wait_for(lambda: any(row["state"] == "exited" for row in after.rows("vms")))
    after.has("cycles", 8)
    after.stop()
    for name, count in [("old-jvm", 5), ("old-c", 3)]:
        assert sequence(row for row in after.rows("cycles") if row["name"] == name) == list(range(count))
    assert [(row["alarm"], row["level"]) for row in after.rows("alarms")] == [("death", "critical")]
    assert {vm["name"]: (vm["state"], vm["cycles"]) for vm in new.show("vms", "--from", after.folder)} == {
        "old-jvm": ("exited", 5), "old-c": ("died", 3)}
    # If the hour has ended meanwhile, they are compressed.
    assert all(path.read_bytes().startswith(text) for path, text in files.items() if path.exists())


def test_the_old_configuration_raises_the_same_alarms(old, new):
    configured = "--config", old.prefix / "share/vmctop/vmctop.ini"
    for release in (old, new):
        release.start("c").kill_and_wait()
    then, now = (sorted((row["alarm"], row["subject"], row["level"]) for row in release.show("alarms", *configured))
                 for release in (old, new))
    assert now == then and len(now) == 2
    assert old.run("check", *configured).returncode == new.run("check", *configured).returncode == 1


def test_cleanup_takes_only_the_dead(host, either_way):
    owner, cleaner = either_way
    owner.vmctop("pool", "create", "prices", "--size", "1M")
    member = owner.member()
    member.does("bytes blob 5000 7")
    owner.start("c", "killed").kill_and_wait()
    finish_all({"exited": owner.start("c", "exited")})
    vms = start_all(owner)
    living = dict.fromkeys([*vms, owner.name, "starting"], "running")
    # Each VM cleans up as it starts, and must keep the recent dead.
    cleaner.start("c", "starting")
    assert owner.states() == cleaner.states() == {**living, "killed": "died", "exited": "exited"}
    cleaner.vmctop("clean")
    assert owner.states() == cleaner.states() == living
    assert member("map blob") == "5000 x 7" and len(cleaner.show("pools")) == 1
    finish_all(vms)


def test_members_of_both_share_a_pool(old, new, either_way):
    first, second = either_way
    first.vmctop("pool", "create", "prices", "--size", "4M")
    writer, reader = first.member(has_model=True), second.member()
    writer.does("bytes blob 100000 7", "table list 500 old", f"jar model {MODEL_JAR}", "basket packed model")
    reader.does("allow model.*")
    assert [reader("map blob"), reader("map-table list"), reader("copy packed")] == [
        "100000 x 7", "500 x old", "LARGE basket of [pears]"]
    # What the reader holds outlives its name, and the shared GCs of either.
    writer.does("delete blob", "table list 500 new", "collect", "bytes other 3000000 9", "delete other")
    reader.does("collect")
    assert [reader("look 0"), reader("look 1"), writer("map-table list")] == ["100000 x 7", "500 x old", "500 x new"]
    assert {("blob", 1), ("list", 1)} <= {(row["closure"], row["version"]) for row in new.show("holds")
                                          if row["name"] == second.name}
    assert [row["vms"] for release in either_way for row in release.show("pools")] == [2, 2]
    reader.process.kill_and_wait()
    writer.does("drop", "delete list", "delete packed", "delete-jar model", "gc")
    second.vmctop("pool", "gc", "prices")
    writer.process.communicate()
    assert new.show("pools")[0]["used_bytes"] == 0
    assert all(assert_same_rows(old, new, table) for table in ("pools", "shared", "closures"))


def test_the_jar_works_with_the_other_agent(host, either_way):
    first, second = either_way
    second.vmctop("pool", "create", "prices", "--size", "1M")
    member = first.member(jar=second.jar)
    member.does("bytes blob 5000 7", "map blob", "delete blob", "collect")
    assert host.only_vm()["runtime"] == "hotspot"
    assert [(row["created_bytes"], row["mapped_bytes"]) for row in host.show("closures")] == [(5000, 5000)]
    wait_for(lambda: any(row["cause"] == "requested by shared GC" for row in host.show("cycles")))


@pytest.mark.parametrize("how", ["at start", "attached"])
def test_attach_leaves_the_other_agent_alone(host, either_way, how):
    first, second = either_way
    jvm = attach_targets.start_plain(host, *[f"-agentpath:{first.agent}"] * (how == "at start"))
    if how == "attached":
        first.vmctop("attach", jvm.pid)
    assert "already" in second.vmctop("attach", jvm.pid)
    attach_targets.assert_unharmed(jvm)
    assert len(host.objects()) == 1 and host.only_vm()["full_cycles"] == 2


def test_run_below_the_other_run_gives_one_agent(host, either_way):
    outer, inner = either_way
    for runtime, command in COMMANDS.items():
        vm = host.start_waiting([outer.program, "run", "--", inner.program, "run", "--name", runtime, "--", *command])
        finish_all({runtime: vm})
    assert sorted((vm["name"], vm["state"]) for vm in host.show("vms")) == [(name, "exited") for name in sorted(COMMANDS)]


def profile_allocations(host, release, jvm):
    profile = profiling.start_profile(host, "alloc", jvm.pid, vmctop=[release.program])
    profiling.step(jvm, "medium", 1000)
    assert profiling.finish_rows(profile)[0]["class"] == "int[]"


def test_inspections_work_beside_the_old_agent(host, old, new):
    jvm = profiling.start_allocator(host, f"-agentpath:{old.agent}")
    profile_allocations(host, new, jvm)
    for kind in ("ages", "cpu", "locks"):
        assert new.run("profile", kind, jvm.pid, "--duration", "200ms").returncode == 0
    profiling.step(jvm, "keep", 100_000)
    assert "Allocator$Kept" in new.run("heap", "classes", jvm.pid).stdout
    assert new.run("doctor", jvm.pid).returncode == 0
    profiling.assert_unharmed(jvm)
    assert host.only_vm()["state"] == "exited"


def test_a_jvm_keeps_its_first_profiler_and_the_other_release_says_so(host, either_way):
    first, second = either_way
    jvm = profiling.start_allocator(host)
    profile_allocations(host, first, jvm)
    refused = second.run("profile", "alloc", jvm.pid, "--duration", "200ms")
    assert refused.returncode == 1 and "another version of vmctop" in refused.stderr and "restart" in refused.stderr
    profile_allocations(host, first, jvm)
    second.vmctop("attach", jvm.pid)
    profiling.assert_unharmed(jvm)


def test_install_over_the_old_tree(host, old, new):
    prefix = Path(shutil.copytree(old.prefix, host.folder / "prefix", symlinks=True))
    installed = Release(host, "old", prefix)
    vms = start_all(installed)
    # These start after the upgrade, with the environment that the old `run` gave their parent.
    later = {runtime: host.start_waiting([installed.program, "run", "--name", f"later-{runtime}", "--", "sh", "-c",
                                          'echo waiting; read line; exec "$@"', "-", *command])
             for runtime, command in COMMANDS.items()}
    linked = installed.build_publisher(f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lvmcstats")
    host.output([*MAKE, "install", f"PREFIX={prefix}"])
    for vm in later.values():
        vm.resume().until_waiting()
    later["c"] = host.start_waiting(linked, env={"VMC_NAME": "later-c"})
    vms |= {f"later-{runtime}": vm for runtime, vm in later.items()}
    vms["fresh-node"] = installed.start("node", "fresh-node")
    for name in ("later-node", "fresh-node"):
        assert "node-agent-" not in Path(f"/proc/{vms[name].pid}/maps").read_text()
    finish_all(vms)
    assert {vm["name"]: vm["full_cycles"] >= 5 for vm in installed.show("vms")} == dict.fromkeys(vms, True)
    check_installed_monitoring(host, prefix)
    host.output([*MAKE, "uninstall", f"PREFIX={prefix}"])
    assert files_under(prefix) == set()
