"""Stores this build's files, and the rows that it reads from them, for later builds: `make release-fixtures`."""
import gzip
import json
import re
import shutil
import socket
import sys
import time
from pathlib import Path

from harness import BUILD, FIXTURES, JDK, ROOT, Host, java_command, wait_for
from members import MODEL_JAR, Member
from recorder import FakeClock, Recorder
from runtimes import NODE, PYTHON, RUN
from surface import surface

RELEASES = FIXTURES / "releases"
TABLES = ["vms", "cycles", "pools", "shared", "closures"]
# These fields depend on the reader's host, user and analysis, not on what was stored.
OF_THE_READER = re.compile("host.*|user|vm|.*pid|alarm|why|finding|severity|post_mortem_time|cgroup_oom_kills|cgroup_empty")
READ_NOW = {"vms", "pools", "closures", "holds"}
# In a /dev/shm of our own, so that the path of a crash log is the same on every machine.
SCRATCH = Path("/dev/shm/example")

CONFIGURATION = """\
[defaults]
segment = default
interval = 2s
columns = name,state,cycles
cycle_columns = name,gc_id,type
keep = 90d
keep_size = 2G
log = stderr
exec = /bin/true

[alarm any-pause]
table = cycles
field = pause_us
vm = "wri*"       ; a comment
user = *
warning = 1us
critical = 1h

[alarm small-pool]
table = pools
field = size_bytes
direction = down
warning = 8M
critical = 512K
clear = 16M
for = 0s
exec = /bin/true --team "java ops"

[alarm death]
field = state
critical = died
grace = 0s

[alarm endings]
finding = killed, crashed, out-of-*
except = crashed
service = *
level = warning
hold = 1m

[alarm missing]
present = billing, "night shift"
level = warning
"""


def without_the_readers(table, rows):
    return [{key: value for key, value in row.items()
             if not (OF_THE_READER.fullmatch(key) or key == "time" and table in READ_NOW)} for row in rows]


def stored_rows(host, table, *source):
    rows = host.show(table, *source)
    return rows if source else without_the_readers(table, rows)


def run_pool_members(host):
    """One dies and one exits."""
    host.vmctop("pool", "create", "prices", "--size", "1M")
    writer, reader = Member(host, "writer", has_model=True), Member(host, "reader", collector="G1")
    writer.does("bytes eu/blob 5000 7", "table eu/list 50 old", f"jar model {MODEL_JAR}", "basket packed model")
    reader.does("map-table eu/list", "churn", "copy eu/blob")
    writer.does("table eu/list 60 new", "bytes gone 100 1", "delete gone", "collect", "gc")
    # A VM operation that is no GC, and then some samples of the series.
    host.jcmd(writer.process, "Thread.print")
    host.vm_when(lambda vm: vm["name"] == "writer" and vm["full_cycles"] and vm["vm_operation"] and vm["uptime_s"] > 5)
    reader.process.communicate()
    writer.process.kill_and_wait()


def run_other_endings(host):
    """A crash, an OutOfMemoryError, an exit status, and the other runtimes."""
    def ending(how):
        return [*java_command(flags=["-Xmx16m", "-XX:-CreateCoredumpOnCrash"])[:-1], "Ending", how]
    for name, command in {"crashes": ending("crash"), "fills": ending("heap"),
                          "worker.js": [*RUN, NODE, "--expose-gc", "-e", "gc(); process.exit(3)"],
                          "worker.py": [*RUN, PYTHON, "-c", "import gc; gc.collect()"]}.items():
        host.run(command, env={"VMC_NAME": name})


def record(host):
    """The turn of an earlier hour, which is compressed and summarised, a step of the clock, and this hour."""
    configured = "--config", host.write_config(CONFIGURATION), "--interval", "1s"
    earlier = FakeClock(host, -9 * 3600 - int(time.time() % 3600) - 5).prefix
    recorder = Recorder(host, *configured, prefix=earlier)
    vm = host.start_waiting([*earlier, BUILD / "tests/publisher", "cycles=3", "wait", "goodbye"], env={"VMC_NAME": "earlier"})
    wait_for(lambda: list(recorder.folder.glob(".summary-*")), "a summary")
    vm.communicate()
    wait_for(lambda: recorder.rows("vms")[-1]["state"] == "exited")
    recorder.stop()
    recorder = Recorder(host, *configured)
    run_pool_members(host)
    run_other_endings(host)
    wait_for(lambda: len({row["name"] for row in recorder.rows("vms") if row["state"] in ("exited", "died")}) == 7)
    wait_for(lambda: {"death", "endings", "missing"} <= {row["alarm"] for row in recorder.rows("alarms")})
    recorder.stop()
    return recorder.folder


def store_release(host, folder):
    (folder / "segment").mkdir(parents=True)
    (folder / "vmctop.ini").write_text(CONFIGURATION)
    shutil.copytree(record(host), folder / "snapshots", ignore=shutil.ignore_patterns(".lock"))
    for path in host.objects():
        name = path.name.removeprefix(f"vmctop.{host.segment}.")
        (folder / f"segment/{name}.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
    # Later builds will not find it either.
    for crash_log in host.folder.glob("hs_err_*"):
        crash_log.unlink()
    shown = {"segment": {table: stored_rows(host, table) for table in [*TABLES, "holds"]},
             "snapshots": {table: stored_rows(host, table, "--from", folder / "snapshots")
                           for table in [*TABLES, "alarms", "findings"]}}
    (folder / "shown.json.gz").write_bytes(gzip.compress(json.dumps(shown).encode(), mtime=0))
    (folder / "surface.txt").write_text("".join(f"{line}\n" for line in surface(host)))


def check_anonymous(folder):
    for path in filter(Path.is_file, folder.rglob("*")):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for ours in (ROOT, BUILD, JDK, Path.home()):
            assert bytes(ours) + b"/" not in data, f"{path} has the path {ours}"


def main():
    socket.sethostname("example")
    SCRATCH.mkdir()
    host = Host(SCRATCH)
    try:
        version = re.search(r"\d[\d.]*", host.vmctop("--version"))[0]
        if (RELEASES / version).exists():
            sys.exit(f"{RELEASES / version} is frozen already: raise the version in libstats/common/version.h")
        store_release(host, SCRATCH / version)
        check_anonymous(SCRATCH / version)
        shutil.copytree(SCRATCH / version, RELEASES / version)
    finally:
        host.close()


if __name__ == "__main__":
    main()
