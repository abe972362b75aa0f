"""`make test-servers`: Debian's Tomcat, Jetty, H2 and ZooKeeper, lightly loaded, raise no warning as they warm up."""
import os
import socket
import subprocess
import time
import urllib.request

from harness import JDK, VMCTOP, wait_for
from leaks import class_path
from profiling import listening_port, shop_command
from recorder import Recorder

JAVA = JDK / "bin/java"
JETTY_XML = """<?xml version="1.0"?>
<!DOCTYPE Configure PUBLIC "-//Jetty//Configure//EN" "http://www.eclipse.org/jetty/configure_9_3.dtd">
<Configure id="Server" class="org.eclipse.jetty.server.Server">
  <Call name="addConnector"><Arg><New class="org.eclipse.jetty.server.ServerConnector">
    <Arg><Ref refid="Server"/></Arg><Set name="host">127.0.0.1</Set>
  </New></Arg></Call>
  <Set name="handler"><New class="org.eclipse.jetty.server.handler.ResourceHandler">
    <Set name="resourceBase">.</Set>
  </New></Set>
</Configure>
"""
ZOO_CFG = "dataDir=zookeeper\nclientPortAddress=127.0.0.1\nclientPort={}\nadmin.enableServer=false\n"


def free_port():
    """ZooKeeper does not take 0 for any port."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def start_server(host, name, command):
    """Returns its port."""
    with open(host.folder / f"{name}.log", "w") as log:
        server = host.start([VMCTOP, "run", "--name", name, "--", *command], stdout=log, stderr=log)
    return wait_for(lambda: listening_port(server.pid), f"{name} to listen")


def start_client(host, *arguments):
    with open(host.folder / f"client-{len(host.processes)}.log", "w") as log:
        return host.start([JAVA, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", *arguments], stdout=log,
                          stderr=subprocess.STDOUT)


def test_no_warning_while_they_warm_up(host):
    (host.folder / "jetty.xml").write_text(JETTY_XML)
    (host.folder / "zoo.cfg").write_text(ZOO_CFG.format(free_port()))
    recorder = Recorder(host, "--interval", "5s")
    jetty = class_path("servlet-api", *(f"jetty9-{part}" for part in ("server", "xml", "util", "http", "io")))
    zookeeper = class_path("zookeeper", "slf4j-simple")
    # The shop has a client of its own.
    start_server(host, "tomcat", shop_command(host.folder / "tomcat", 0))
    jetty_port = start_server(host, "jetty", [JAVA, *jetty, "org.eclipse.jetty.xml.XmlConfiguration", "jetty.xml"])
    h2_port = start_server(host, "h2", [JAVA, "-Dh2.bindAddress=127.0.0.1", *class_path("h2"), "org.h2.tools.Server",
                                        "-tcp", "-tcpPort", "0", "-ifNotExists", "-baseDir", "."])
    zookeeper_port = start_server(host, "zookeeper", [JAVA, "-Dzookeeper.jmx.log4j.disable=true", *zookeeper,
                                                      "org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg"])
    sql = start_client(host, *class_path("h2"), "org.h2.tools.Shell", "-user", "test", "-password", "test",
                       "-url", f"jdbc:h2:tcp://127.0.0.1:{h2_port}/orders")
    znodes = start_client(host, *zookeeper, "org.apache.zookeeper.ZooKeeperMain", "-server", f"127.0.0.1:{zookeeper_port}")
    sql.stdin.write(b"create table orders(id int primary key, note varchar);\n")
    znodes.stdin.write(b"create /counter 0\n")

    http = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    requests, deadline = 0, time.monotonic() + 60 * float(os.environ["VMC_MINUTES"])
    while time.monotonic() < deadline:
        requests += 1
        with http.open(f"http://127.0.0.1:{jetty_port}/jetty.xml") as response:
            assert b"Configure" in response.read()
        sql.stdin.write(f"merge into orders values({requests % 1000}, 'order {requests}');\n".encode())
        znodes.stdin.write(f"set /counter {requests}\n".encode())
        time.sleep(0.05)
    sql.stdin.write(b"select 'rows=' || count(*) from orders;\n")
    znodes.stdin.write(b"get /counter\n")
    logs = [host.folder / f"client-{host.processes.index(client)}.log" for client in (sql, znodes)]
    wait_for(lambda: f"rows={min(requests, 1000)}\n" in logs[0].read_text() and f"{requests}\n" in logs[1].read_text(),
             "H2 and ZooKeeper to answer")
    recorder.stop()

    rows = recorder.rows("vms")
    assert {row["name"] for row in rows} == {"tomcat", "jetty", "h2", "zookeeper"}
    assert {(row["name"], row["why"]) for row in rows
            if row["alarm"] != "ok" or row["severity"] in ("warning", "critical")} == set()
    assert recorder.rows("alarms") == []
