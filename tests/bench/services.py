"""Tomcat and H2, each doing a fixed amount of work a round, and pairs of them that share one core.

A shared machine's speed drifts by a tenth from second to second. Two JVMs on one core take turns
every few milliseconds, so each pays for the same drift.
"""
import contextlib
import math
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from harness import BUILD, JDK, TIMEOUT_S
from rows import cpu_seconds

JARS = [f"/usr/share/java/{name}.jar" for name in ("tomcat10-embed-core", "jakarta-annotation-api", "h2")]
CLASS_PATH = ":".join([str(BUILD / "bench"), str(BUILD / "demo"), *JARS])


class Usage(NamedTuple):
    """Seconds of CPU time. The JIT's come in rare lumps, even in a warm JVM, so they are kept apart."""
    work_s: float
    jit_s: float


def usage_of(pid):
    jit_s = 0
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):
            if "CompilerThre" in (task / "comm").read_text():
                jit_s += int((task / "schedstat").read_text().split()[0]) / 1e9
    return Usage(cpu_seconds(pid) - jit_s, jit_s)


class Service:
    def __init__(self, host, core, *arguments):
        self.host, self.on_core = host, ["taskset", "-c", str(core)]
        self.jvm = host.start([*self.on_core, JDK / "bin/java", "-XX:+UseG1GC", "-Xms256m", "-Xmx256m",
                               "-XX:+AlwaysPreTouch", "-XX:-UseDynamicNumberOfCompilerThreads",
                               "-cp", CLASS_PATH, *arguments])


class Tomcat(Service):
    """The demo's shop. The client is another process, so its time does not dilute a cost."""
    name, hot_method, long_phase_rounds = "Tomcat", "Shop$Catalogue.doGet", 20
    REQUESTS = 4000

    def __init__(self, host, core):
        super().__init__(host, core, "ServedShop", tempfile.mkdtemp(dir=host.folder))
        self.url = f"http://127.0.0.1:{int(self.jvm.read_line())}/items"

    def start_round(self):
        self.client = self.host.start([*self.on_core, "ab", "-q", "-k", "-c4", f"-n{self.REQUESTS}", self.url],
                                      stderr=subprocess.STDOUT)

    def finish_round(self):
        said = self.client.communicate(timeout=5 * TIMEOUT_S)[0].decode()
        assert self.client.returncode == 0 and "Non-2xx" not in said and "Failed requests:        0" in said, said


class H2(Service):
    name, hot_method, long_phase_rounds = "H2", "Queries$Transaction.run", 48

    def __init__(self, host, core):
        super().__init__(host, core, "Queries")
        self.jvm.until_waiting()

    def start_round(self):
        self.jvm.resume()

    def finish_round(self):
        self.jvm.until_waiting()


class Pair:
    def __init__(self, host, service, core):
        self.host, self.services = host, [service(host, core) for _ in range(2)]
        self.pids = [one.jvm.pid for one in self.services]

    def work(self, rounds):
        """Returns each JVM's Usage."""
        before = list(map(usage_of, self.pids))
        for _ in range(rounds):
            self.services.reverse()
            for one in self.services:
                one.start_round()
            for one in self.services:
                one.finish_round()
        return [Usage(now.work_s - then.work_s, now.jit_s - then.jit_s) for then, now in zip(before, map(usage_of, self.pids))]

    def close(self):
        for one in self.services:
            one.jvm.terminate()
            one.jvm.communicate()


def excess_pct(first, second, extra_s=0):
    """As a logarithm, so that differences of these are percentages too."""
    return 100 * math.log((first.work_s + extra_s) / second.work_s)
