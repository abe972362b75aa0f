"""The Makefile's promises."""
import re
from pathlib import Path

from harness import wait_for
from install_checks import MAKE


def demo_processes(host):
    def is_ours(process):
        try:
            environment = (process / "environ").read_bytes()
        except OSError:
            return False
        return b"VMC_SEGMENT=demo-" in environment and f"={host.folder}\0".encode() in environment
    return [process for process in Path("/proc").glob("[0-9]*") if is_ours(process)]


def test_demo_without_a_terminal(host):
    segment = f"demo-{host.segment}"
    # The demo ends by itself: once its troubles show, or else when a leak has ended its JVM.
    text = host.output([*MAKE, "demo"], env={"DEMO_SEGMENT": segment}, timeout=600)
    for line in (r"starved +\d+ heap-too-small ", r"leaking +\d+ heap-leak ", r"uploads +\d+ direct-growth ",
                 *(rf"{name} .* running " for name in ("starved", "leaking", "uploads", "healthy")), r"javac ", r" +TIME NAME",
                 r"\S+ +prices +1 shared \w+ \w+ +done", r"prices/eu/today +\d+ prices"):
        assert re.search("^" + line.replace(" running ", " (running|in_gc) "), text, re.MULTILINE), text
    # A busy host really does cost the healthy server time. Nothing else may be said against it.
    accused = set(re.findall(r"^healthy +\d+ (\S+) +(?:info|warning|critical) ", text, re.MULTILINE))
    assert accused <= {"cpu-starved", "slow-safepoint", "long-pause"}, text
    assert accused or re.search(r"^healthy .* ok .*healthy$", text, re.MULTILINE), text
    assert not demo_processes(host) and not list(Path("/dev/shm").glob(f"vmctop.{segment}.*"))


def test_demo_in_a_terminal(host, terminal):
    terminal.open(program=[*MAKE, "demo"]).when(
        lambda screen: all(name in screen for name in ("healthy", "starved", "leaking", "uploads", "javac")))
    assert demo_processes(host)
    assert terminal.press("q").exit_status() == 0
    wait_for(lambda: not demo_processes(host), "the demo to end")


def test_plain_make_names_what_is_missing(host):
    result = host.run([*MAKE[:-1], f"BUILD={host.folder}/build", "JDK=/nowhere"])
    assert result.returncode != 0 and "Missing: openjdk-17-jdk-headless" in result.stderr


def test_a_changed_header_rebuilds_what_includes_it(host):
    planned = host.output([*MAKE, "-n", "-W", "libstats/common/shm/ring.h"])
    assert "publish/publish.c" in planned and "shm/cycles.c" in planned
    assert "util/text.c" not in planned
