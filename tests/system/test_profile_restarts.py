"""Starting and stopping a profile again and again neither harms nor grows a loaded Tomcat."""
import os
import re
import select
import urllib.request
from pathlib import Path

import pytest

from harness import MB, VMCTOP, wait_for
from profiling import listening_port, profiler_thread, shop_command

ROUNDS = int(os.environ.get("PROFILE_ROUNDS", 4))
# The first profiles pay for the library and method ids, and Tomcat is still warming up.
FIRST_ROUNDS = max(2, ROUNDS // 5)
KINDS = {"alloc": [], "ages": [], "cpu": [], "locks": [], "jit": [], "method": ["Shop$Catalogue.doGet"]}
# So that the JVM itself stays the same size: C2 takes and frees tens of megabytes at will.
STEADY = ["-XX:+UseSerialGC", "-Xms48m", "-Xmx48m", "-XX:+AlwaysPreTouch", "-XX:TieredStopAtLevel=1",
          "-XX:-UseDynamicNumberOfCompilerThreads"]


def offered_kinds(host):
    return host.run([VMCTOP, "profile"]).stderr.split("choose from ")[1].strip().split(", ")


def least(count):
    """The shop's own connections come and go."""
    return min(count() for _ in range(50))


def size_of(host, shop):
    wait_for(lambda: not profiler_thread(shop.pid), "the profiler's thread to end")
    host.jcmd(shop, "GC.run")
    process = Path(f"/proc/{shop.pid}")
    return {"threads": least(lambda: len(os.listdir(process / "task"))),
            "descriptors": least(lambda: len(os.listdir(process / "fd"))),
            "rss": 1024 * int(re.search(r"VmRSS:\s+(\d+)", (process / "status").read_text())[1]),
            "metaspace": 1024 * int(re.search(r"Metaspace\s+used (\d+)K", host.jcmd(shop, "GC.heap_info"))[1])}


def test_every_kind_is_restarted(host):
    assert set(offered_kinds(host)) <= set(KINDS)


@pytest.mark.parametrize("kind", KINDS)
def test_restarts_leave_tomcat_as_it_was(host, kind):
    shop = host.start(shop_command(host.folder, 0, *STEADY))
    port = wait_for(lambda: listening_port(shop.pid), "Tomcat")

    def serves():
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/") as page:
            return b"Item 599" in page.read()

    def profile(rounds):
        for _ in range(rounds):
            host.vmctop("profile", kind, str(shop.pid), *KINDS[kind], "--duration", "100ms", "--format", "json")
        return size_of(host, shop)
    assert serves()
    before, after = profile(FIRST_ROUNDS), profile(ROUNDS)
    growth = {key: after[key] - before[key] for key in before}
    print(f"{kind}: {ROUNDS} rounds grew it by {growth}")
    # Under a leak of one a round, also in the short run.
    assert growth["threads"] <= 2 and growth["descriptors"] <= 2, growth
    assert growth["rss"] < 8 * MB and growth["metaspace"] < MB, growth
    assert serves() and shop.poll() is None
    assert not select.select([shop.stdout], [], [], 0)[0], shop.stdout.readline()
