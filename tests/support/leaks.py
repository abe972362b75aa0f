"""Starts programs and servers that leak, and says what `heap suspects` must find in them."""
import http.client
from pathlib import Path

from harness import BUILD, JDK, wait_for
from profiling import listening_port

SERVERS = Path(__file__).parents[1] / "programs/servers"
ITEM, LOADER = "Leaks$Item", "java.net.URLClassLoader"
# For each method of Leaks.java: the class, instances and holder of every suspect.
SUSPECTS = {
    "staticMap": [(ITEM, 20000, "Leaks.map")],
    "strings": [("java.lang.String", 120000, "Leaks.texts")],
    "listeners": [("Leaks$Job", 20000, "Leaks$Bus.listeners")],
    "tree": [("Leaks$Branch", 20000, "Leaks.trunk")],
    "nested": [(ITEM, 20000, "Leaks.byTenant")],
    "sessions": [("Leaks$Visitor", 4000, "Leaks.visitors")],
    "manyLongLists": [("Leaks$Report", 500, "Leaks.plugins")],
    "fewLongLists": [("Leaks$Report", 80, "Leaks.plugins")],
    "shards": [("byte[]", 64 * 777, "Leaks$Report.lines")],
    "manyFullArrays": [("Leaks$Page", 100, "Leaks.plugins")],
    "manyLruMaps": [(ITEM, 20000, "Leaks.plugins")],
    "twoLeaks": [(ITEM, 20000, "Leaks.map"), (ITEM, 10000, "Leaks.recent")],
    **{shape: [(ITEM, 3000, "Leaks.list")] for shape in ("besideAnArray", "besideACache", "besideASoftCache")},
    "copiedList": [(ITEM, 20000, "Leaks.kept")],
    "copiedArray": [(ITEM, 12340, "Leaks.kept")],
    "slowConsumer": [(ITEM, 15679, "Leaks.kept")],
    "stack": [(ITEM, 20000, "Leaks.kept")],
    "builderPerThread": [("java.lang.StringBuilder", 16, "Leaks.context")],
    "manyThreadLocals": [("byte[]", 16, "Leaks.plugins")],
    "countedBacklog": [(ITEM, 20000, "Leaks$Channel.unsent")],
    "threadLocal": [(ITEM, 20000, "Leaks.perThread")],
    "manyThreads": [(ITEM, 20000, "Leaks$Worker.history")],
    "executorQueue": [("Leaks$Job", 20000, "Leaks.pool")],
    "queueBesideAMap": [("Leaks$Delivery", 20000, "Leaks.pool")],
    "expiringCache": [(ITEM, 20000, "Leaks$Store.entries")],
    "sweptCache": [(ITEM, 20000, "Leaks$Store.entries")],
    "loaderOfAThread": [(LOADER, 1, "java.lang.Thread.contextClassLoader")],
    "loaderInAThreadLocal": [(LOADER, 1, "Leaks.context")],
    "closedLoader": [(LOADER, 1, "Leaks.context")],
    "openLoader": [(LOADER, 1, "Leaks.context")],
    "loadersInAList": [(LOADER, 30, "Leaks.plugins")],
    **{healthy: [] for healthy in ("idle", "lruCache", "fifoCache", "softCache", "fullQueue", "buffers", "oneArray",
                                   "finalizableGarbage", "trimmedHistory", "trimmedDeque", "trimmedList", "trimmedSet",
                                   "bufferPerThread", "bufferOnEachStack", "twoWantedLoaders", "wantedLoader",
                                   "launchedApplication", "loaderOfARunningJob", "keptThreadOfAPlugin")}}


def class_path(*jars, classes=()):
    return ["-cp", ":".join([*map(str, classes), *(f"/usr/share/java/{jar}.jar" for jar in jars)])]


def start_leaks(host, shape, *flags, jdk=JDK):
    return host.start_waiting([jdk / "bin/java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xmx128m", *flags,
                               "-cp", BUILD / "heaps", "Leaks", shape])


def suspects(host, source):
    return host.rows("heap", "suspects", str(source))


def named(rows):
    return [(row["class"], row["instances"], row["holder"]) for row in rows]


def start_server(host, name, jars, argument="."):
    """Compiles a program of tests/programs/servers against Debian's jars, and starts it."""
    path = class_path(*jars, classes=[host.folder])
    host.output([JDK / "bin/javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", *path, "-d", ".", SERVERS / f"{name}.java"])
    return host.start_waiting([JDK / "bin/java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xmx256m", *path, name,
                               argument])


def visit(server, requests, keeps_cookie):
    connection = http.client.HTTPConnection("127.0.0.1", wait_for(lambda: listening_port(server.pid), "it to listen"))
    headers = {}
    for _ in range(requests):
        connection.request("GET", "/index.jsp", headers=headers)
        response = connection.getresponse()
        page = response.read()
        assert response.status == 200, page
        if keeps_cookie and not headers:
            headers = {"Cookie": response.getheader("Set-Cookie").split(";")[0]}
    connection.close()
