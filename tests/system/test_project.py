"""The Makefile's promises."""
import os
import re
from pathlib import Path

from harness import BUILD, ROOT, wait_for

MAKE = ["make", "-s", "-C", ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}"]


def demo_processes(host):
    def is_ours(process):
        try:
            environment = (process / "environ").read_bytes()
        except OSError:
            return False
        return b"VMC_SEGMENT=demo-" in environment and f"={host.folder}\0".encode() in environment
    return [process for process in Path("/proc").glob("[0-9]*") if is_ours(process)]


def test_demo_without_a_terminal(host):
    before = set(Path("/dev/shm").glob("vmctop.demo-*"))
    text = host.output([*MAKE, "demo"])
    for line in (r"starved .* running .*heap too small", r"leaking .* running .*leak",
                 r"healthy .* running +ok .*healthy", r"javac ", r" +TIME NAME",
                 r"\S+ +prices +1 shared \w+ \w+ +done", r"prices/eu/today +\d+ prices"):
        assert re.search("^" + line.replace(" running ", " (running|in_gc) "), text, re.MULTILINE), text
    assert not demo_processes(host) and set(Path("/dev/shm").glob("vmctop.demo-*")) <= before


def test_demo_in_a_terminal(host, terminal):
    terminal.open(program=[*MAKE, "demo"]).when(
        lambda screen: all(name in screen for name in ("healthy", "starved", "leaking", "javac")))
    assert demo_processes(host)
    assert terminal.press("q").exit_status() == 0
    wait_for(lambda: not demo_processes(host), "the demo to end")


def test_installed_library_serves_c_and_cxx(host):
    host.output([*MAKE, "install", f"DESTDIR={host.folder}/stage", "PREFIX=/opt/vmc"])
    prefix = host.folder / "stage/opt/vmc"
    assert all((BUILD / path.relative_to(prefix)).exists() for path in prefix.rglob("*"))
    flags = host.output(["pkg-config", "--cflags", "--libs", "vmcstats"],
                        env={"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}).split()
    host.output(["cc", "-std=c11", "-pedantic", "-Werror", ROOT / "tests/workloads/publisher.c", *flags])
    host.output(["c++", "-fsyntax-only", "-pedantic", "-Werror", "-xc++", prefix / "include/vmc/stats.h"])
    host.output(["./a.out", "cycles=3"], env={"LD_LIBRARY_PATH": str(prefix / "lib")})
    assert host.output([prefix / "bin/vmctop", "show", "vms", "--format=csv", "--fields=cycles"]) == "cycles\n3\n"
    exported = re.findall(r" T (\w+)", host.output(["nm", "-D", prefix / "lib/libvmcstats.so.1"]))
    declared = re.findall(r"^\w[\w ]* \*?(vmc_\w+)\(", (prefix / "include/vmc/stats.h").read_text(), re.MULTILINE)
    assert sorted(exported) == sorted(declared)


def test_plain_make_names_what_is_missing(host):
    result = host.run([*MAKE[:-1], f"BUILD={host.folder}/build", "JDK=/nowhere"])
    assert result.returncode != 0 and "Missing: openjdk-17-jdk-headless" in result.stderr


def test_a_changed_header_rebuilds_what_includes_it(host):
    planned = host.output([*MAKE, "-n", "-W", "include/vmc/ring.h"])
    assert "publish/publish.c" in planned and "source/cycles.c" in planned
    assert "model/text.c" not in planned
