"""What a method probe adds to a call. tests/probed/Probed.java does the work."""
import statistics

from probing import TARGET, ask, start_probed
from profiling import finish_rows, start_profile
from rows import report, spread

CALLS = 200_000


def method_probe(host):
    def micros():
        # The first rounds run while the method is being compiled.
        return [float(ask(jvm, "cost", CALLS)[0]) / 1000 for _ in range(12)][3:]

    jvm = start_probed(host)
    bare = micros()
    profile = start_profile(host, "method", jvm.pid, f"{TARGET}.over")
    probed = micros()
    assert finish_rows(profile)[0]["calls"] == 12 * CALLS
    report("A call of a probed method, µs of CPU", spread(probed), f"without the probe: {statistics.median(bare):.2g}",
           statistics.median(probed), 3)


METHOD_BENCHES = (method_probe,)
