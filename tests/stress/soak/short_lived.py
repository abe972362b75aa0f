"""Starts and stops the soak's short-lived VMs and pools, each under a unique name."""
import random
import signal
import subprocess
from collections import Counter
from pathlib import Path

from harness import POOL_PUBLISHER, java_command

PUBLISHERS_PER_TICK = 5
TICKS_PER_JVM = 6
TICKS_PER_POOL = 20
MAX_LIFETIME_TICKS = 5
SHARED_GCS = 8
QUICK_START = ["-Xshare:auto", "-XX:TieredStopAtLevel=1", "-Xmn4m", "-XX:-CreateCoredumpOnCrash"]
# A JVM takes its last step when its input closes. 100 MB do not fit into its heap.
ENDINGS = [("gc", []), ("keep=100", []), ("keep=100", ["-XX:+CrashOnOutOfMemoryError"])]


class ShortLivedVms:
    def __init__(self, host):
        self.host = host
        self.random = random.Random(1)
        self.tick = 0
        self.running = []
        self.counts = Counter()

    @property
    def published_cycles(self):
        return self.counts["publishers"] * SHARED_GCS

    def summary(self):
        return ", ".join(f"{count} {what}" for what, count in self.counts.items())

    def track(self, kind, process, heap_file=None):
        self.counts[kind] += 1
        self.running.append((self.tick + self.random.randint(2, MAX_LIFETIME_TICKS), process, heap_file))

    def start_publisher(self):
        number = self.counts["publishers"] + 1
        steps = [f"used={number % 1000}", f"versions={self.random.choice([3, 3, 3, 200])}",
                 *(f"{operation}=soak/{number}#{number}" for operation in ("created", "mapped"))]
        for shared_id in range(1, SHARED_GCS + 1):
            steps += ["start", "full", f"forced={shared_id}", "done"]
        process = self.host.start_waiting([POOL_PUBLISHER, f"heap-{number}", *steps, "start", "wait"],
                                          env={"VMC_NAME": f"tmp-vm-{number}", "POOL_ID": f"{number:x}"})
        self.track("publishers", process, Path(f"/dev/shm/vmctop.{self.host.segment}.heap.{number:016x}"))

    def start_jvm(self):
        has_agent = self.tick // TICKS_PER_JVM % 2
        last_step, flags = self.random.choice(ENDINGS)
        log = f"-Xlog:gc*,safepoint:file=gc-{self.tick}.log"
        command = java_command("garbage=20", "gc", "wait", last_step, flags=[*QUICK_START, *flags, log],
                               collector=self.random.choice(["Serial", "Parallel", "G1"]),
                               agent=f"name=jvm-{self.tick}" if has_agent else None)
        process = self.host.start(command, stderr=subprocess.DEVNULL)
        process.until_waiting()
        self.track(f"JVMs {'with' if has_agent else 'without'} the agent", process)

    def replace_pool(self):
        if self.tick:
            self.host.vmctop("pool", "remove", f"pool-{self.tick - TICKS_PER_POOL}")
        self.host.vmctop("pool", "create", f"pool-{self.tick}", "--size", "1M")
        self.host.vmctop("pool", "gc", f"pool-{self.tick}")
        self.counts["pools"] += 1

    def stop_vm(self, process, heap_file):
        with process:
            if self.random.random() < 0.4:
                process.kill()
                self.counts["killed"] += 1
            elif not heap_file and self.random.random() < 0.3:
                process.send_signal(signal.SIGSEGV)
                self.counts["crashed"] += 1
        self.host.processes.remove(process)
        # A heap outlives its members, until its owner removes it.
        if heap_file:
            heap_file.unlink()

    def run_tick(self):
        for entry in [entry for entry in self.running if entry[0] <= self.tick]:
            self.running.remove(entry)
            self.stop_vm(*entry[1:])
        for _ in range(PUBLISHERS_PER_TICK):
            self.start_publisher()
        if self.tick % TICKS_PER_JVM == 0:
            self.start_jvm()
        if self.tick % TICKS_PER_POOL == 0:
            self.replace_pool()
        self.tick += 1
