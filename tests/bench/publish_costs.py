"""What a call of the publishing API costs."""
from harness import BUILD
from rows import report


def publishing(host):
    ns = {name: list(map(float, figures))
          for name, *figures in map(str.split, host.output([BUILD / "tests/bench-publish"]).splitlines())}
    shown = {name: "{:.4g} ({:.4g} to {:.4g})".format(*figures) for name, figures in ns.items()}
    report("Publish 256 bytes (ring and histogram), ns", shown["ring"], f"memcpy: {shown['memcpy']}",
           ns["ring"][0], 30)
    report("`vmc_publish_cycle` (400 bytes and the totals), ns", shown["cycle"],
           f"pwrite to tmpfs: {shown['write']}")
    report("Count a closure operation, ns", shown["count"], f"memcpy: {shown['memcpy']}", ns["count"][0], 15)


BENCHES = (publishing,)
