"""What a profile costs the demo's Tomcat, which wrk loads over loopback."""
import re
import statistics

from harness import wait_for
from profiling import finish_rows, listening_port, shop_command, start_profile
from rows import interleaved, report, spread


def requests_per_second(host, port, seconds):
    said = host.output(["wrk", "-t1", "-c8", f"-d{seconds}s", f"http://127.0.0.1:{port}/items"])
    assert "Non-2xx" not in said, said
    return float(re.search(r"Requests/sec:\s+([\d.]+)", said)[1])


def tomcat_cost(host, kind, target_pct, *options, rounds=9, seconds=3, warm_up_s=20):
    """Each round has a fresh profile, whose start is its dearest part, and two runs without: the noise."""
    shop = host.start(shop_command(host.folder, 0, "-XX:+UseG1GC", "-Xms256m", "-Xmx256m"))
    port = wait_for(lambda: listening_port(shop.pid), "Tomcat")
    requests_per_second(host, port, warm_up_s)

    def measure(variant):
        profile = start_profile(host, kind, shop.pid, *options) if variant == "with" else None
        rate = requests_per_second(host, port, seconds)
        assert not profile or finish_rows(profile), "the profile saw nothing"
        return rate
    rates = interleaved(rounds, measure, ["without", "with", "again"])
    shop.kill_and_wait()
    costs = [100 * (1 - 2 * ours / (one + other)) for one, ours, other in zip(*rates.values())]
    noise = [100 * abs(1 - one / other) for one, other in zip(rates["without"], rates["again"])]
    report(f"`profile {kind}`, % of Tomcat's throughput", spread(costs),
           f"{statistics.median(rates['without']):.0f} requests/s; two runs without differ by "
           f"{statistics.median(noise):.1f}%", statistics.median(costs), target_pct)


def profile_alloc(host):
    tomcat_cost(host, "alloc", 3)


def profile_ages(host):
    tomcat_cost(host, "ages", 3)


def profile_cpu(host):
    tomcat_cost(host, "cpu", 2)


BENCHES = (profile_alloc, profile_ages, profile_cpu)
