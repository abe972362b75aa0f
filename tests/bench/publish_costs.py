"""What a call of the publishing API costs."""
import shutil
import sys

from harness import BUILD, ROOT
from rows import report, report_ratio, spread


def publishing(host):
    command, peer = [BUILD / "tests/bench-publish"], BUILD / "tests/libbench-lttng.so"
    if peer.exists() and shutil.which("lttng") and host.run(["unshare", "--user", "true"]).returncode == 0:
        command = [ROOT / "tests/bench/lttng.sh", *command, peer]
    else:
        print("Skipped LTTng: it needs its packages, and user namespaces", file=sys.stderr)
    ns = {name: list(map(float, rounds)) for name, *rounds in map(str.split, host.output(command).splitlines())}
    work = "Publish 256 bytes with a timestamp, ns"
    if "lttng" in ns:
        report_ratio(work, ns["ring"], "LTTng-UST", ns["lttng"], 3)
    report_ratio(work, ns["ring"], "`write(2)`", ns["write"], 30)
    report("`vmc_publish_cycle` (432 bytes, a timestamp, the totals and the histogram), ns", spread(ns["cycle"]),
           f"reading the clock: {spread(ns['clock'])}")
    report("`vmc_heartbeat` with a sample of a full series, ns", spread(ns["sample"]), f"without one: {spread(ns['heartbeat'])}")
    report("Count a closure operation, ns", spread(ns["count"]), f"memcpy: {spread(ns['memcpy'])}", ns["count"], 15)


BENCHES = (publishing,)
