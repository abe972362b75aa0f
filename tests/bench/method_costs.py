"""What a method probe adds to a call. tests/programs/probed/Probed.java does the work."""
import statistics

from method_probes import TARGET, ask, start_probed
from profiling import finish_rows, start_profile
from rows import report, spread

CALLS, ROUNDS, WARM_UP = 50_000, 12, 3


def method_probe(host):
    def micros(step):
        return [float(ask(jvm, step, CALLS)[0]) / 1000 for _ in range(ROUNDS)][WARM_UP:]

    jvm = start_probed(host)
    # Calls in quick succession share readings of the CPU clock.
    for calls, method, step in [("a tiny method in a loop", "over", "cost"),
                                ("a longer method in a loop", "churn", "churn"),
                                ("a longer method now and then", "churn", "spaced")]:
        bare = statistics.median(micros(step))
        profile = start_profile(host, "method", jvm.pid, f"{TARGET}.{method}")
        added = [probed - bare for probed in micros(step)]
        assert finish_rows(profile)[0]["calls"] == ROUNDS * CALLS
        report(f"A probe on {calls}, µs added to a call", spread(added), f"no probe: {bare:.2g}", added, 3)


BENCHES = (method_probe,)
