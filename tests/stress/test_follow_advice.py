"""`make test-advice`: bursty programs run again with the heap and the limit that `plan` advises, on every collector."""
import shutil

import pytest

from advice import bursty, follow, unseen
from harness import MB, wait_for
from profiling import listening_port
from test_healthy_servers import ZOO_CFG, class_path, free_port, start_client

pytestmark = pytest.mark.parametrize("collector", ["Serial", "Parallel", "G1", "Z", "Shenandoah"])


def h2(host, java):
    """Three reports, each on a table of some 70 MB that is then dropped."""
    log = host.folder / f"h2-{len(host.processes)}.log"
    with open(log, "w") as out:
        shell = host.start([*java, *class_path("h2"), "org.h2.tools.Shell", "-url", "jdbc:h2:mem:reports", "-user", "test",
                            "-password", "test"], stdout=out, stderr=out)
    for report in range(3):
        shell.stdin.write(b"create table lines as select x, space(2000) || x note from system_range(1, 30000);\n"
                          b"select sum(length(upper(note) || lower(note))) from lines;\n" +
                          f"select 'report' || {report} || '=' || count(*) from lines;\ndrop table lines;\n".encode())
        wait_for(lambda: f"report{report}=30000" in log.read_text(), log.read_text)
    shell.stdin.write(b"select 'tables' || '=' || 'dropped';\n")
    wait_for(lambda: "tables=dropped" in log.read_text(), log.read_text)
    # ZGC's few cycles may each catch a table that is fuller than the last, which rightly withholds the advice.
    host.jcmd(shell, "GC.run")
    return shell


def zookeeper(host, java):
    """Twice, 60 MB of nodes come and go. Small writes then push them out of its log of the last 500."""
    shutil.rmtree(host.folder / "zookeeper", ignore_errors=True)
    (host.folder / "zoo.cfg").write_text(ZOO_CFG.format(free_port()) + "forceSync=no\n")
    jars = class_path("zookeeper", "slf4j-simple")
    server_log = host.folder / f"zookeeper-{len(host.processes)}.log"
    with open(server_log, "w") as out:
        server = host.start([*java, "-Dzookeeper.jmx.log4j.disable=true", *jars,
                             "org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg"], stdout=out, stderr=out)
    # It listens before it serves, and this is the last part that it starts.
    wait_for(lambda: "ContainerManager" in server_log.read_text(), "ZooKeeper to serve")
    port = listening_port(server.pid)
    client = start_client(host, *jars, "org.apache.zookeeper.ZooKeeperMain", "-server", f"127.0.0.1:{port}")
    log = host.folder / f"client-{host.processes.index(client)}.log"
    for burst in range(2):
        commands = [f"create /{burst}", *(f"create /{burst}/{node} {'x' * 100_000}" for node in range(600)),
                    f"deleteall /{burst}", *[f"set / {burst}"] * 500, f"create /done{burst}"]
        for command in commands:
            client.stdin.write(f"{command}\n".encode())
        wait_for(lambda: f"Created /done{burst}" in log.read_text(), "ZooKeeper to answer")
    assert log.read_text().count("Created /") == 2 * 602
    client.kill_and_wait()
    # The only old collection comes when the bursts are over.
    host.jcmd(server, "GC.run")
    return server


@pytest.mark.parametrize("load", [h2, zookeeper])
def test_a_server_runs_well_with_the_advice(host, groups, collector, load):
    assert follow(host, groups, collector, load, heap="2g")["peak_live_bytes"] > 30 * MB


@pytest.mark.parametrize("shape", [(10, 60, 6, True), (40, 100, 1, True), (5, 40, 8, False)], ids=str)
def test_a_small_program_runs_well_with_the_advice(host, groups, collector, shape):
    follow(host, groups, collector, bursty(*shape), heap="2g")


def test_an_array_that_no_gc_saw_fits_the_advice(host, groups, collector):
    assert follow(host, groups, collector, unseen(200))["advised_heap_bytes"] > 400 * MB
