"""Starts and exercises the processes that run for the whole soak: console, recorder, exporter, a JVM with the
agent, one with only a GC log, and a pool member that keeps old versions."""
import itertools
import os
from pathlib import Path

from harness import BUILD, MB, VMCTOP
from recorder import Recorder
from scraper import Server, request

# Every short-lived VM raises the first alarm, so that the list of alarms fills and evicts entries.
ALARMS = """
[alarm any-cycle]
field = cycles
warning = 1

[alarm pause]
table = cycles
field = pause_us
warning = 1ms

[alarm death]
field = state
warning = died
"""
# Its heap is resident from the start and its code is compiled early, so only a leak would grow.
STEADY = ["-Xms64m", "-Xmn16m", "-XX:+AlwaysPreTouch", "-XX:TieredStopAtLevel=1"]
# Fills the 8,192 cycles that the console holds of a VM, in bursts that the ring can take.
FILL_HISTORY = ["gc=100", "sleep=1000"] * 82
# The same through a log, which rotates about twice a minute.
LOGGING = ["-Xmn1m", "-Xlog:gc,safepoint:file=rotating.log:time,uptime,level,tags:filecount=5,filesize=1m"]
FILL_HISTORY_BY_LOG = ["garbage=500", "sleep=1000"] * 16
FINDINGS = {"killed", "crashed", "out-of-memory", "explicit-gc", "holds-old-versions"}
KEY_SEQUENCES = ["v", "Down", "Enter", "Enter", "v", "m", "v Home", "c", "v S", "Enter", "v C", "+", "u", "u -",
                 "v a", "v p", "v t", "t F1", "v / 7 Enter", "F4 v i Enter", "Escape", "v f", "Down", "v H", "v Home M",
                 "v Down d", "v End M"]
TICKS_PER_COMMAND = 10
COMMANDS = [("explain", "holds 528K of old versions"), ("show holds", "keeper"), ("show memory", "metaspace"),
            ("report --output -", "holds-old-versions"), ("plan --by service", "steady")]
TICKS_PER_SCRAPE = 3
TICKS_PER_UNLINK = 30


def start_keeper(host):
    keeper = host.start([BUILD / "tests/pool_member", str(MB), "eager", "1"], env={"VMC_NAME": "keeper"})
    for line in ["zeros 270000", "map-zeros"] * 3:
        keeper.stdin.write(f"{line}\n".encode())
        assert int(keeper.read_line()) > 0


class LongLivedProcesses:
    def __init__(self, host, terminal):
        self.host, self.terminal = host, terminal
        host.write_config(ALARMS)
        self.jvm = host.java("wait", *FILL_HISTORY, "leak=0", flags=STEADY, agent="name=steady").resume()
        start_keeper(host)
        self.recorder = Recorder(host, "--interval", "10s")
        self.logger = host.java("wait", *FILL_HISTORY_BY_LOG, "leak=0", collector="Serial", flags=LOGGING,
                                agent=None).resume()
        self.server = Server(host)
        terminal.open(width=120, height=40, program=[VMCTOP]).sees("steady")
        self.pids = {"console": terminal.pid(), "record": self.recorder.process.pid,
                     "serve": self.server.process.pid, "JVM with the agent": self.jvm.pid}
        self.key_sequences = itertools.cycle(KEY_SEQUENCES)
        self.commands = itertools.cycle(COMMANDS)
        self.tick = 0

    def unlink_object(self):
        """Unlinks the JVM's object, as a logout does. The agent then creates another."""
        for line in Path(f"/proc/{self.jvm.pid}/maps").read_text().splitlines():
            if os.path.basename(line).startswith("vmctop.") and not line.endswith("(deleted)"):
                Path(line.split()[-1]).unlink()

    def run_tick(self):
        self.tick += 1
        self.terminal.press(*next(self.key_sequences).split())
        if self.tick % TICKS_PER_SCRAPE == 0:
            response = request(self.server.address, self.server.url.path)
            assert response.status == 200 and "tmp-vm-" in response.text
        if self.tick % TICKS_PER_COMMAND == 0:
            command, words = next(self.commands)
            assert words in self.host.vmctop(*command.split()), command
        if self.tick % TICKS_PER_UNLINK == 0:
            self.unlink_object()

    def finish(self, published_cycles):
        """Checks that the readers still work, since one that has stopped would also use constant memory."""
        self.terminal.press("v", "Home").sees(r"\d+ up .* dead")
        assert self.terminal.press("q").exit_status() == 0
        self.recorder.stop()
        cycles = self.recorder.rows("cycles")
        recorded = sum(row["name"].startswith("tmp-vm-") for row in cycles)
        assert recorded == published_cycles, f"{recorded} of the publishers' {published_cycles} cycles were recorded"
        own = [int(row["seq"]) for row in cycles if row["name"] == "steady"]
        assert own and own == list(range(len(own))), "the long-lived JVM's cycles have a gap"
        logged = [int(row["gc_id"]) for row in cycles if row["pid"] == str(self.logger.pid)]
        assert logged and logged == list(range(len(logged))), "the followed log's cycles have a gap"
        assert (self.host.folder / "rotating.log.1").exists(), "the log has not rotated"
        findings = {row["finding"] for row in self.recorder.rows("findings")}
        assert findings >= FINDINGS, f"never recorded: {FINDINGS - findings}"
        assert "old versions" in self.host.vmctop("explain", "--from", self.recorder.folder, "--vm", "keeper")
        return (f"Recorded: all {recorded} cycles of the publishers; without a gap, {len(own)} of the agent and "
                f"{len(logged)} of the log; and the findings {', '.join(sorted(findings))}.")
