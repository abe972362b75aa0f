"""Starts real VMs in a segment of their own, and asks the built vmctop about them."""
import contextlib
import functools
import json
import os
import re
import select
import subprocess
import time
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("VMC_BUILD", ROOT / "build"))
JDK = Path(os.environ["VMC_JDK"])
VMCTOP = BUILD / "bin/vmctop"
AGENT = BUILD / "lib/libvmcagent.so"
POOL_PUBLISHER = BUILD / "tests/pool_publisher"
FIXTURES = ROOT / "tests/fixtures"
COLLECTORS = ["Serial", "Parallel", "G1"]
MB = 1 << 20
TIMEOUT_S = 30


def wait_for(condition, what="the condition"):
    deadline = time.monotonic() + TIMEOUT_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.03)
    return result


@functools.cache
def major_version(jdk):
    """8 for a home of JDK 1.8. Not every JDK has a `release` file, so the JVM is asked."""
    said = subprocess.run([jdk / "bin/java", "-XX:-UsePerfData", "-version"], capture_output=True, text=True)
    return int(re.search(r'version "(?:1\.)?(\d+)', said.stderr)[1])


def collector_flags(collector):
    unlock = ["-XX:+UnlockExperimentalVMOptions"] if collector in ("Z", "Epsilon") else []
    return {"CMS": ["-XX:+UseConcMarkSweepGC"],
            "GenerationalZ": ["-XX:+UseZGC", "-XX:+ZGenerational"],
            "GenerationalShenandoah": ["-XX:+UseShenandoahGC", "-XX:ShenandoahGCMode=generational"],
            }.get(collector, [*unlock, f"-XX:+Use{collector}GC"])


def java_command(*steps, collector="G1", flags=(), agent="", jdk=JDK):
    """`agent` is its options, or None for a JVM without it."""
    load = [] if agent is None else [f"-agentpath:{AGENT}" + (f"={agent}" if agent else "")]
    return [jdk / "bin/java", *load, *collector_flags(collector), "-Xmx64m", *flags,
            "-cp", BUILD / "workloads", "Workload", *steps]


class Process(subprocess.Popen):
    def read_line(self):
        assert select.select([self.stdout], [], [], TIMEOUT_S)[0], "it printed nothing"
        return self.stdout.readline().decode()

    def until_waiting(self):
        """Returns the lines before its next `wait` step."""
        lines = []
        while (line := self.read_line()) != "waiting\n":
            assert line, f"it ended with {self.wait()} after {lines}"
            lines.append(line)
        return lines

    def resume(self):
        self.stdin.write(b"\n")
        return self

    def kill_and_wait(self):
        self.kill()
        self.wait()


class Host:
    def __init__(self, folder):
        self.folder = folder
        self.segment = f"test-{uuid.uuid4().hex[:12]}"
        self.env = {key: value for key, value in os.environ.items()
                    if not key.startswith(("VMC_", "LC_", "JAVA_TOOL_", "NODE_OPTIONS", "NO_COLOR", "TMUX"))}
        self.env.update(VMC_SEGMENT=self.segment, VMC_SOURCES="agent", LANG="C.UTF-8", XDG_CONFIG_HOME=str(folder),
                        XDG_CACHE_HOME=str(folder))
        self.processes = []

    def close(self):
        for process in self.processes:
            with process:
                process.kill()
            # libfaketime leaves these behind in a process that is killed.
            for name in ("sem.faketime_sem", "faketime_shm"):
                Path(f"/dev/shm/{name}_{process.pid}").unlink(missing_ok=True)
        for path in self.objects():
            path.unlink()

    def write_config(self, text, mode=0o644):
        """Where vmctop looks by default."""
        path = self.folder / "vmctop/vmctop.ini"
        path.parent.mkdir(mode=0o755, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def objects(self):
        return sorted(Path("/dev/shm").glob(f"vmctop.{self.segment}.*"))

    def start(self, command, env=(), **options):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **options}
        began = time.time()
        self.processes.append(Process(command, env={**self.env, **dict(env)}, cwd=self.folder,
                                      bufsize=0, **options))
        # A killed JVM leaves its attach socket, which is in the way of the next one with that pid.
        with contextlib.suppress(OSError):
            if (socket := Path(f"/tmp/.java_pid{self.processes[-1].pid}")).lstat().st_ctime < began - 1:
                socket.unlink()
        return self.processes[-1]

    def start_waiting(self, command, **options):
        process = self.start(command, **options)
        process.until_waiting()
        return process

    def java(self, *steps, **options):
        """Returns once it is at its first `wait` step."""
        return self.start_waiting(java_command(*steps, **options))

    def publisher(self, name, *steps):
        return self.start_waiting([BUILD / "tests/publisher", *steps], env={"VMC_NAME": name})

    def run(self, command, env=(), **options):
        options = {"cwd": self.folder, "stdout": subprocess.PIPE, "timeout": 5 * TIMEOUT_S, **options}
        return subprocess.run(command, env={**self.env, **dict(env)}, stdin=subprocess.DEVNULL,
                              stderr=subprocess.PIPE, encoding="utf-8", **options)

    def output(self, command, **options):
        result = self.run(command, **options)
        assert result.returncode == 0, f"{result.stdout}{result.stderr}"
        return result.stdout

    def vmctop(self, *arguments, **options):
        return self.output([VMCTOP, *arguments], **options)

    def rows(self, *arguments):
        return [json.loads(line) for line in self.vmctop(*arguments, "--format", "json").splitlines()]

    def show(self, table, *arguments):
        return self.rows("show", table, *arguments)

    def only_vm(self, *arguments):
        [row] = self.show("vms", *arguments)
        return row

    def vm_when(self, condition):
        def matching():
            return next(filter(condition, self.show("vms")), None)
        return wait_for(matching, lambda: f"a change in {self.show('vms')}")

    def jcmd(self, process, *command, jdk=JDK):
        return self.output([jdk / "bin/jcmd", str(process.pid), *command])
