"""Who is who: the service, unit, container, pod, parent and GC flags of real VMs."""
import gzip
import os
import re
import signal

import pytest

from container import contained
from harness import FIXTURES, JDK, MB, VMCTOP, java_command, wait_for
from recorder import Recorder
from runtimes import NODE, PYTHON, RUN, needs_cpython, needs_node, write
from scraper import Server

ALL_SOURCES = {"VMC_SOURCES": ""}
SECRET = "hunter2"
CLUSTER_JS = """
const cluster = require('cluster');
process.title = 'a title';
if (cluster.isPrimary) {
    let online = 0;
    for (const _ of [1, 2])
        cluster.fork().on('online', () => ++online == 2 && console.log('waiting'));
    new (require('worker_threads').Worker)('setInterval(() => {}, 1000)', {eval: true});
    process.stdin.on('end', () => process.exit()).resume();
}
"""
WORKERS_PY = """
import multiprocessing, os
def work():
    pass
if __name__ == "__main__":
    for method in ("spawn", "forkserver", "fork"):
        if method == "fork":
            os.chdir("/")
        worker = multiprocessing.get_context(method).Process(target=work)
        worker.start()
        worker.join()
"""
CONTAINER, OTHER_CONTAINER = "3f9a1c2b4d5e" + "0" * 52, "77aa88bb99cc" + "1" * 52


def inside(host, folder, command):
    (host.folder / folder).mkdir(parents=True, exist_ok=True)
    return ["env", "-C", host.folder / folder, *command]


def row_of(host, process, *arguments):
    return host.only_vm("--vm", str(process.pid), *arguments)


def service_of_run(host, command):
    """Of a VM that has ended before any reader looks."""
    process = host.start(command)
    assert process.wait() == 0
    return row_of(host, process)["service"]


def test_two_installations_stay_apart_and_restarts_join(host):
    def run(folder, *steps, flags=()):
        return service_of_run(host, inside(host, folder, java_command(*steps, flags=flags)))
    first = run("a")
    assert re.fullmatch("Workload@[0-9a-f]{6}", first)
    assert run("a", "gc", flags=["-Xmx80m", "-Dworker=2"]) == first
    others = [run("b"), run("a", flags=["-Djetty.base=one"]), run("a", flags=["-Djetty.base=two"])]
    assert len({first, *others}) == 4
    assert run("shop/releases/1") == run("shop/releases/2")
    assert service_of_run(host, java_command(agent="name=till")) == "till"


def test_every_source_names_the_same_service(host):
    host.env.update(ALL_SOURCES)
    ended = service_of_run(host, java_command())
    flags = {"agent": [], "counters": [], "log": ["-Xlog:gc:file=gc.log"], "process": ["-XX:-UsePerfData"]}
    for source, more in flags.items():
        jvm = host.java("gc", "wait", agent="" if source == "agent" else None, flags=more)
        row = row_of(host, jvm)
        assert (row["source"], row["service"], row["parent_pid"]) == (source, ended, os.getpid())
        assert row["gc_flags"] == "-XX:+UseG1GC -Xmx64m"
        jvm.kill_and_wait()


@pytest.mark.parametrize("agent", ["", None])
def test_flags_come_from_variables_and_argfiles_too(host, agent):
    host.env.update(ALL_SOURCES)
    write(host, "options", "-XX:MaxGCPauseMillis=50 -Dpassword=x")
    jvm = host.start_waiting(java_command("wait", "-Xmx1g", agent=agent, flags=["@options"]),
                             env={"JAVA_TOOL_OPTIONS": "-Xms16m", "_JAVA_OPTIONS": "-Xss1m"})
    assert row_of(host, jvm)["gc_flags"] == "-Xms16m -XX:+UseG1GC -Xmx64m -XX:MaxGCPauseMillis=50 -Xss1m"


@needs_node
def test_a_node_cluster_is_one_service(host):
    for folder in "ab":
        write(host, f"{folder}/app.js", CLUSTER_JS)
    primary = host.start_waiting(inside(host, "a", [*RUN, NODE, "--max-old-space-size=99", "app.js"]))
    host.start_waiting(inside(host, "b", [*RUN, NODE, "app.js"]))
    rows = wait_for(lambda: len(rows := host.show("vms")) == 8 and rows)
    ours = [row for row in rows if primary.pid in (row["pid"], row["parent_pid"])]
    assert len(ours) == 4 and {row["gc_flags"] for row in ours} == {"--max-old-space-size=99"}
    [service] = {row["service"] for row in ours}
    assert service.startswith("app.js@")
    assert [(row["vms"], row["running_vms"]) for row in host.show("vms", "--by", "service")] == [(4, 4)] * 2
    assert {row["vm"] for row in host.show("vms", "--vm", service)} == {row["vm"] for row in ours}


@needs_cpython
def test_python_workers_join_their_parent_however_they_start(host):
    host.output([*RUN, PYTHON, write(host, "jobs.py", WORKERS_PY)])
    [row] = host.show("vms", "--by", "service")
    assert row["service"].startswith("jobs.py@") and row["vms"] >= 4


def test_a_build_is_one_row_with_totals_and_the_peak(host):
    for folder in "abc":
        write(host, f"{folder}/A.java", "class A {}")
        host.output(inside(host, folder, [*RUN, JDK / "bin/javac", "-J-Xmx64m", "-J-Xmn2m", "A.java"]))
    vms = host.show("vms")
    [row] = host.show("vms", "--by", "service")
    assert (row["service"], row["vms"], row["running_vms"], row["pid"]) == ("javac", 3, 0, None)
    assert row["gc_flags"] == "-Xmx64m -Xmn2m" and row["heap_max_bytes"] == vms[0]["heap_max_bytes"]
    assert row["peak_rss_bytes"] == max(vm["peak_rss_bytes"] for vm in vms) > 10 * MB
    assert row["pause_max_us"] == max(vm["pause_max_us"] for vm in vms)
    for key in ("cycles", "cpu_us", "pause_total_us"):
        assert row[key] == pytest.approx(sum(vm[key] for vm in vms), abs=3) and row[key] > 0


def test_sizes_add_up_over_the_running_workers_alone(host):
    workers = [host.java("gc", "wait") for _ in range(3)]
    workers[0].kill_and_wait()
    [row] = host.show("vms", "--by", "service")
    assert (row["vms"], row["running_vms"], row["full_cycles"], row["heap_max_bytes"]) == (3, 2, 3, 128 * MB)
    assert (row["state"], row["alarm"], row["finding"]) == ("running", "critical", "killed")


def test_a_recording_of_the_first_release_has_a_service_for_each_name(host):
    rows = host.show("vms", "--by", "service", "--from", FIXTURES / "releases/0.1.0/snapshots")
    assert sorted((row["service"], row["vms"]) for row in rows) == [("reader", 1), ("writer", 1)]


def test_the_logs_of_restarts_are_one_service(host):
    (host.folder / "logs").mkdir()
    for heap in ("-Xmx32m", "-Xmx48m"):
        host.output(java_command("gc", agent=None, flags=[heap, "-Xlog:gc*:file=logs/shop-%p-%t.log:time,uptime,tags"]))
    [row] = host.show("vms", "--by", "service", "--from", "logs", "--vm", "shop.log")
    assert (row["service"], row["vms"], row["full_cycles"], row["heap_max_bytes"]) == ("shop.log", 2, 2, 48 * MB)


@pytest.mark.parametrize("arguments, complaint", [
    (["vms", "--by", "pod"], "use --by service"), (["cycles", "--by", "service"], "leave out --by"),
    (["vms", "--by", "service", "--all", "--from", "."], "leave out --all or --by")])
def test_a_bad_by_is_refused(host, arguments, complaint):
    result = host.run([VMCTOP, "show", *arguments])
    assert result.returncode == 2 and complaint in result.stderr


def test_a_unit_names_its_service_even_after_the_vm_has_ended(host, groups):
    def run(path, folder):
        jvm = host.start([*groups.make_path(path).enter, *inside(host, folder, java_command())])
        jvm.wait()
        row = row_of(host, jvm)
        return row["unit"], row["service"]
    assert run("shop.slice/shop@1.service", "a") == ("shop@1.service", "shop/Workload")
    assert run("shop.slice/shop@2.service", "b") == ("shop@2.service", "shop/Workload")
    assert run("session-3.scope", "a") == ("session-3.scope", service_of_run(host, inside(host, "a", java_command())))


@needs_node
def test_two_scripts_of_one_name_in_a_unit_stay_apart(host, groups):
    group = groups.make_path("shop.service")

    def run(folder, script):
        (host.folder / folder / script).parent.mkdir(parents=True, exist_ok=True)
        (host.folder / folder / script).write_text("")
        return service_of_run(host, [*group.enter, *inside(host, folder, [*RUN, NODE, script])])
    api = run("v1", "api/index.js")
    assert api.startswith("shop/index.js@") and api != run("v1", "jobs/index.js")
    assert api == run("v2", host.folder / "v2/api/index.js")
    assert run("v1", "index.js") == run("v1", "shop-1.2/index.js") == "shop/index.js"


def test_pods_of_a_deployment_join(host, groups, own_mounts):
    host.env.update(ALL_SOURCES)
    pods = {"shop-7d9f8b6c5d-x2x4z": ("0a1b2c3d-0000-4000-8000-00000000000a", CONTAINER, ""),
            "shop-5c4b79f6d8-qw8rt": ("0a1b2c3d-0000-4000-8000-00000000000b", OTHER_CONTAINER, None)}
    pids = []
    for pod, (uid, container, agent) in pods.items():
        (host.folder / f"log/pods/prod_{pod}_{uid}/web").mkdir(parents=True)
        group = groups.make_path(f"kubepods/burstable/pod{uid}/{container}")
        pids.append(str(host.start_waiting([*group.enter, *java_command("wait", agent=agent)]).pid))
    output = host.output([*own_mounts, "sh", "-c", 'mount --bind log /var/log && exec "$@"', "sh", VMCTOP, "show", "vms",
                          "--vm", ",".join(pids), "--format", "csv", "--fields", "service,pod,container"])
    assert sorted(output.split()[1:]) == sorted(f"prod/shop/web/Workload,prod/{pod},{container[:12]}"
                                                for pod, (_, container, _) in pods.items())
    assert {row["pod"] for row in host.show("vms", "--vm", ",".join(pids))} == {uid for uid, _, _ in pods.values()}


def test_a_vm_that_ended_in_a_container_still_has_it(host, groups):
    """In its cgroup namespace, the VM could not see the container's id."""
    group = groups.make_path(f"docker/{CONTAINER}")
    twice = ["sh", "-c", '"$@" && "$@" wait', "sh", *java_command()]
    host.start_waiting([*group.enter, *contained(twice, options=["--cgroup"])])
    running, ended = host.show("vms")
    assert (running["state"], ended["state"], ended["parent_pid"]) == ("running", "exited", None)
    assert running["container"] == ended["container"] == CONTAINER[:12] and running["service"] == ended["service"]


def test_a_service_selects_its_vms_in_every_table(host):
    recorder = Recorder(host)
    ours = [host.start_waiting(inside(host, "a", java_command("gc", "wait"))) for _ in range(2)]
    other = host.start_waiting(inside(host, "b", java_command("gc", "wait")))
    service = row_of(host, ours[0])["service"]
    recorder.has("cycles", 3)
    for jvm in (ours[0], other):
        jvm.kill_and_wait()
    wait_for(lambda: len({row["vm"] for row in recorder.rows("findings") if row["finding"] == "killed"}) == 2)
    recorder.stop()
    for source in ([], ["--from", recorder.folder]):
        def pids(table, **wanted):
            return {row["pid"] for row in host.show(table, "--vm", service, *source) if wanted.items() <= row.items()}
        assert pids("vms") == pids("cycles") == {jvm.pid for jvm in ours}
        assert pids("findings", finding="killed") == pids("alarms", finding="killed", service=service) == {ours[0].pid}
    assert sorted(row["vms"] for row in host.show("vms", "--by", "service", "--from", recorder.folder)) == [1, 2]


def test_alarm_rules_and_prometheus_know_the_service(host):
    ours, _ = (host.start_waiting(inside(host, folder, java_command("wait"))) for folder in "ab")
    service = row_of(host, ours)["service"]
    rule = "field = threads\nwarning = 1\n"
    host.write_config(f"[alarm by-service]\nservice = {service}\n{rule}[alarm by-vm]\nvm = {service}\n{rule}"
                      f"[alarm no-name]\nservice = Workload\n{rule}[alarm there]\npresent = {service}, gone\n")
    assert {(row["alarm"], row["pid"] or row["subject"]) for row in host.show("alarms")} == {
        ("by-service", ours.pid), ("by-vm", ours.pid), ("there", "gone")}
    assert Server(host).scrape().by("pid", "vmctop_vm_info", service=service) == {str(ours.pid): 1}
    host.write_config("[alarm full]\ntable = pools\nfield = used_pct\nwarning = 90\nservice = shop\n")
    assert "vmctop.ini:5: the rows of the table pools have no service" in host.run([VMCTOP, "show", "vms"]).stderr


def start_with_secrets(host, agent=""):
    flags = [f"-Dpassword={SECRET}", f"-Djetty.base=/{SECRET}", f"-XX:OnOutOfMemoryError=echo -Xmx1g {SECRET}",
             f"-Xlog:gc:file={SECRET}.log", f"-XX:HeapDumpPath=/{SECRET}", "-XX:-CreateCoredumpOnCrash"]
    command = java_command("gc", "wait", f"--token={SECRET}", agent=agent, flags=flags)
    return host.start_waiting(inside(host, f"{SECRET}-folder", command), env={"JAVA_TOOL_OPTIONS": f"-Dkey='-Xms1m {SECRET}'"})


def test_no_secret_is_recorded_served_or_reported(host):
    host.env.update(ALL_SOURCES)
    jvms = [start_with_secrets(host, agent) for agent in ("", "", None)]
    selection = ["--vm", ",".join(str(jvm.pid) for jvm in jvms)]
    rows = host.show("vms", *selection)
    assert [row["gc_flags"] for row in rows] == ["-XX:+UseG1GC -Xmx64m"] * 3 and len({row["service"] for row in rows}) == 1
    recorder, server = Recorder(host, *selection), Server(host, *selection)
    tables = re.search(r"OPTIONS] (\S+)", host.vmctop("show", "--help"))[1].split("|")
    texts = [host.vmctop("show", table, *selection, "--format", "csv") for table in tables]
    texts += [host.vmctop("show", "vms", "--by", "service", *selection, "--format", "csv"), host.vmctop("explain", *selection)]

    jvms[0].send_signal(signal.SIGSEGV)
    wait_for(lambda: any(row["crash_log"] == f"hs_err_pid{jvms[0].pid}.log" for row in recorder.rows("vms")), "its crash")
    texts.append(server.scrape_when(lambda now: now.select("vmctop_vm_finding", finding="crashed")).text)
    texts.append(host.run([VMCTOP, "check", *selection]).stdout)
    assert "hs_err_pid" in texts[-1]
    recorder.stop()
    for source in (selection, ["--from", recorder.folder]):
        host.vmctop("report", *source, "--output", "report.html")
        texts.append((host.folder / "report.html").read_text())
    texts += [recorder.log(), host.vmctop("explain", "--from", recorder.folder)]
    for path in filter(lambda path: path.is_file(), recorder.folder.rglob("*")):
        texts.append((gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode("latin-1"))
    assert [text for text in texts if SECRET in text] == []


@needs_node
@pytest.mark.parametrize("package, name", [('{"name": "@acme/shop", "main": "index.js"}', "shop"),
                                           ('{"main": "./index.js"}', "index.js"), (None, "index.js")])
def test_node_is_not_named_after_the_folder_that_it_runs(host, package, name):
    for folder in (SECRET, "other"):
        (host.folder / folder).mkdir()
        (host.folder / folder / "index.js").write_text("gc()")
        if package:
            (host.folder / folder / "package.json").write_text(package)
    node = [*RUN, NODE, "--expose-gc"]
    first, again, by_path, other = (service_of_run(host, command) for command in (
        *[inside(host, SECRET, [*node, "."])] * 2, [*node, SECRET], [*node, "other"]))
    assert first == again and by_path != other and {vm["name"] for vm in host.show("vms")} == {name}
    assert SECRET not in host.vmctop("show", "vms", "--format", "csv")


@needs_cpython
def test_python_is_not_named_after_the_folder_that_it_runs(host):
    for folder in (SECRET, "other"):
        (host.folder / folder).mkdir()
        (host.folder / folder / "__main__.py").write_text("")
    assert len({service_of_run(host, [*RUN, PYTHON, host.folder / folder]) for folder in (SECRET, "other")}) == 2
    assert {vm["name"] for vm in host.show("vms")} == {"__main__.py"}


@pytest.mark.parametrize("folder", [SECRET, SECRET + "-long" * 24], ids=["whole", "cut-in-the-summary"])
def test_a_crash_logs_folder_is_shown_but_not_saved_or_alarmed(host, terminal, folder):
    jvm = host.start_waiting(inside(host, folder, java_command("gc", "wait", flags=["-XX:-CreateCoredumpOnCrash"])))
    jvm.send_signal(signal.SIGSEGV)
    jvm.wait()
    assert SECRET in host.only_vm()["crash_log"] and SECRET in host.vmctop("explain")
    texts = [host.vmctop("show", "alarms", "--format", "csv")]
    terminal.open(width=132, height=40).sees("crashed")
    for keys, table in (((), "vms"), (("f",), "findings"), (("Escape", "a"), "alarms")):
        for key in keys:
            terminal.press(key).sees("Enter Cycles" if key == "Escape" else "SEVERITY|LEVEL")
        terminal.press("s").sees(f"saved .* as vmctop-{table}-")
        texts.append(next(host.folder.glob(f"vmctop-{table}-*.csv")).read_text())
    (host.folder / "shown.csv").write_text(host.vmctop("show", "vms", "--format", "csv"))
    host.vmctop("report", "--from", "shown.csv", "--output", "report.html")
    texts.append((host.folder / "report.html").read_text())
    assert all("crashed" in text for text in texts) and f"hs_err_pid{jvm.pid}.log" in texts[1]
    assert [text for text in texts if SECRET in text] == []


def test_the_console_folds_a_service_and_has_a_vms_details(host, terminal):
    calm, stopped = start_with_secrets(host), start_with_secrets(host)
    other = host.java("wait")
    stopped.send_signal(signal.SIGSTOP)
    service, other_service = (row_of(host, jvm)["service"] for jvm in (calm, other))
    terminal.open(width=132, height=40)
    screen = terminal.sees(rf"^▸ {service} +2 VMs .*^  {other_service} +{other.pid} .*Enter Unfold")
    assert SECRET not in screen and f" {calm.pid} " not in screen
    terminal.press("Enter").sees(rf"^▾ {service}.*^   Workload +{stopped.pid} .*^   Workload +{calm.pid} ")
    terminal.press("s").sees("saved 3 rows")
    assert SECRET not in next(host.folder.glob("vmctop-vms-*.csv")).read_text()

    terminal.press("Down", "Down", "d").sees(rf"^Service +{service}$.*^PID +{calm.pid}$.*^Parent PID +{os.getpid()}$.*"
                                             rf"^Directory +\S+/{SECRET}-folder$.*^Command .*-Dpassword={SECRET}")
    terminal.press("Escape").sees("Enter Cycles")
    terminal.press("Home", "d").sees(rf"^PID +{stopped.pid}$")
    stopped.kill_and_wait()
    terminal.press("Escape").sees(r"1 dead.*Enter Fold")
    terminal.press("d").sees("It is gone with the process")
