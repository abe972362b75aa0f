"""The console's inspections, on real JVMs. `--vm` or the segment keeps other JVMs off the screen."""
import contextlib
import csv
import os
import re
import signal
from pathlib import Path

import pytest

from attach_targets import assert_unharmed, has_listener, start_plain
from harness import AGENT, BUILD, JDK, MB, VMCTOP, wait_for
from leaks import start_leaks
from profiling import start_allocator, step
from recorder import Recorder
from terminal import AGES, CHAINS, CLASSES, SITES, SUSPECTS

TOMCAT = ["/usr/share/java/tomcat10-embed-core.jar", "/usr/share/java/jakarta-annotation-api.jar"]


def started(terminal, *arguments, **options):
    """Until the console has set the terminal up, arrow keys send other codes."""
    terminal.open(*arguments, **options).sees("q Quit")
    return terminal


def saved_rows(host, terminal):
    name = re.search(r"saved \d+ rows as (\S+)", terminal.press("s").sees("saved"))[1]
    with open(host.folder / name, newline="") as file:
        return list(csv.DictReader(file))


def try_sizes(terminal, title):
    for size in ((1, 1), (2, 30), (30, 2), (9, 6), (40, 14), (250, 70)):
        terminal.resize(*size)
        terminal.press("Down", "NPage", "Right", "End", "PPage", "Home")
    terminal.resize(80, 24)
    terminal.sees(title)


def test_from_the_leaking_tomcat_to_the_field(host, terminal):
    host.start([JDK / "bin/java", f"-agentpath:{AGENT}=name=shop", "-XX:+UseG1GC", "-Xmx256m", "-Xmn4m",
                "-XX:TieredStopAtLevel=1", "-cp", ":".join([str(BUILD / "demo"), *TOMCAT]),
                "Shop", host.folder, "30000"])
    host.vm_when(lambda vm: (vm["heap_used_bytes"] or 0) > 12 * MB)  # it has started and serves requests
    started(terminal).press(*AGES).sees(r"SAMPLES\s+byte\[\] +rising")
    terminal.press("Enter").sees(r"~objects of byte\[\].*young.*middle.*old.*█.*GC \d+ +GC \d+")
    try_sizes(terminal, "Classes by age")
    terminal.press("w").sees("pauses the JVM")
    terminal.press("Enter").sees(r"Reference chains.*byte\[\]@bootstrap ")
    terminal.press("/", "auditTrail", "Enter", "Enter", "Down", "Enter")
    terminal.sees(r"^ +stored in field details of Shop\$AuditEntry.*^ +stored in static field auditTrail of Shop")
    terminal.press("Escape").sees("Classes by age.*~OLD-RETAINED")
    terminal.press(*SITES).sees(r"running for.*byte\[\].*Classes by age stops")
    terminal.press("r").sees(r"running for.*byte\[\]")
    terminal.press("/", "Catalogue.doGet", "Enter").sees(r"Shop\$Catalogue.doGet\(Shop.java:\d+\)")
    assert terminal.press("q").exit_status() == 0


def test_one_key_leads_from_a_leak_to_its_field(host, terminal):
    host.start([JDK / "bin/java", f"-agentpath:{AGENT}", "-XX:+UseSerialGC", "-Xmx256m", "-cp", BUILD / "workloads",
                "Workload", *["keep=2", "gc", "sleep=250"] * 100, "wait"])
    terminal.open().sees("may leak[^\n]*Press l to find the cause")
    terminal.press("l").sees("Enter confirms")
    terminal.press("BSpace", "f").sees("vmctop heap\\s+suspects.*l Leak")
    terminal.press("l").sees("Enter confirms.*pauses the JVM")
    terminal.press("Enter").sees(r"Leak suspects.*Held by +Workload\.kept")


def test_suspects_lead_to_chains_and_referrers(host, terminal):
    start_leaks(host, "expiringCache", f"-agentpath:{AGENT}")
    started(terminal).sees("Leaks")
    terminal.press(*SUSPECTS, "Enter").sees(r"1 suspect.*Held by +Leaks\$Store.entries.*Also held by .*workQueue")
    assert [(row["class"], row["instances"]) for row in saved_rows(host, terminal)] == [("Leaks$Item", "20000")]
    try_sizes(terminal, "Leak suspects")
    terminal.press("R").sees(r"Referrers.*20000 of Leaks\$Item.*^ *Leaks\$\$Lambda.arg")
    assert any("field entries of Leaks$Store" in row["chain"] for row in saved_rows(host, terminal))
    try_sizes(terminal, "Referrers")
    terminal.press("BSpace", "Enter").sees(r"Reference chains.*^ *▸ Leaks\$Store.entries < ")
    terminal.press("Enter", "Down", "R").sees(r"Referrers.*1 of Leaks\$Item #0x.*Leaks\$Store.entries")
    terminal.press("r", "Enter").sees("This is a new dump")


def test_ages_at_a_chosen_limit_and_gc(host, terminal):
    jvm = host.java("wait", "keep=30", *["gc", "wait"] * 5, collector="Serial", flags=["-Xmx256m", "-Xmn128m"])
    started(terminal).press(*AGES).sees("running for")
    # The survivors of a GC are not counted if the next GC comes too soon.
    for gc_id in range(5):
        jvm.resume().until_waiting()
        terminal.sees(f"After GC {gc_id}, the latest")
    terminal.sees(r"survived 4\+ GCs.*After GC 4, the latest.*^byte\[\] +\S+ +\d\dM")
    terminal.press("+", "+").sees(r"survived 6\+ GCs.*^byte\[\] +\S+ +0 ")
    terminal.press("-", "-", "-", "-", ",", ",").sees(r"survived 2\+ GCs.*After GC 2\..*^byte\[\] +\S+ +\d\dM")
    terminal.press("[").sees(r"After GC 0\..*^byte\[\] +\S+ +0 ")
    terminal.press("]", "x").sees("stopped after.*After GC 4, the latest")
    terminal.press("d", "Enter").sees(r"Retained sizes: dumped.*~OLD-RETAINED")
    top = saved_rows(host, terminal)[0]
    assert top["class"] == "byte[]" and int(top["samples"]) > 0
    assert float(top["old_gross_bytes"]) == pytest.approx(float(top["old_bytes"]), abs=1)
    terminal.press("F1").sees("ten GCs back or forward.*old_bytes")


def test_allocation_sites_open_search_and_export(host, terminal):
    jvm = host.java("wait", "garbage=200", "keep=20", "wait")
    started(terminal).press(*SITES).sees("running for")
    jvm.resume().until_waiting()
    terminal.press("Escape").sees("Inspect Workload.*running for")
    terminal.press("v").sees("Allocation sites of Workload: running")
    terminal.press("x").when(lambda screen: "Allocation sites" not in screen)
    assert "Workload.main" not in terminal.press(*SITES).sees(r"stopped after.*^▸ byte\[\]")
    terminal.press("/", "Workload.main", "Enter").sees(r"^▾ byte\[\].*^ +Workload.main\(Workload.java:\d+\)")
    rows = [row for row in saved_rows(host, terminal) if row["class"] == "byte[]"]
    assert len({row["stack"] for row in rows}) == len(rows) >= 2
    assert sum(float(row["alloc_bytes"]) for row in rows) == pytest.approx(220 * 1016000, rel=0.25)
    try_sizes(terminal, "Allocation sites")


def test_one_dump_serves_classes_and_chains_without_the_agent(host, terminal):
    jvm = start_plain(host, f"-Xlog:gc:file={host.folder}/gc.log")
    terminal.open("--vm", str(jvm.pid), env=["VMC_SOURCES="]).sees(" log .*i Inspect")
    terminal.press(*CLASSES).sees("Enter confirms.*pauses the JVM")
    terminal.press("Escape").sees("Inspect Workload")
    assert not has_listener(jvm.pid)
    terminal.press("Enter", "Enter").sees("dumped at.*RETAINED")
    terminal.press("F4", "java.io.BufferedReader", "Enter")
    assert [row["instances"] for row in saved_rows(host, terminal)] == ["1"]
    terminal.press("Enter").sees(r"Reference chains.*▾ java.io.BufferedReader@bootstrap .*Workload.input.*static field input")
    rows = [row for row in saved_rows(host, terminal) if row["class"] == "java.io.BufferedReader"]
    assert [(row["instances"], "input" in row["chain"]) for row in rows] == [("1", True)]
    try_sizes(terminal, "Reference chains")
    assert (host.folder / "gc.log").read_text().count("Heap Dump Initiated GC") == 1
    assert_unharmed(jvm)
    terminal.press(*CLASSES).sees("Heap classes.*BufferedReader")


def is_profiled(jvm):
    for name in Path(f"/proc/{jvm.pid}/task").glob("*/comm"):
        with contextlib.suppress(OSError):
            if name.read_text() == "vmctop-profile\n":
                return True
    return False


@pytest.mark.parametrize("ending", ["cancel", "quit", "hang up", "kill"])
def test_nothing_is_left_behind(host, terminal, ending):
    dumps = host.folder / "dumps"
    dumps.mkdir()
    os.utime(dumps, (0, 0))
    jvm = host.java("keep=100", "wait", "gc", "wait", collector="Serial", flags=["-Xmx256m"])
    started(terminal, env=[f"TMPDIR={dumps}"], program=("sh", "-c", 'echo $$ >pid; exec "$0"', VMCTOP))
    terminal.press(*AGES).sees("running for")
    assert is_profiled(jvm)
    terminal.press(*CLASSES, "Enter", "v")
    wait_for(lambda: dumps.stat().st_mtime, "the dump to begin")
    {"cancel": lambda: terminal.press("x"), "quit": lambda: terminal.press("q"), "hang up": terminal.close,
     "kill": lambda: os.kill(int((host.folder / "pid").read_text()), signal.SIGKILL)}[ending]()
    wait_for(lambda: not is_profiled(jvm), "the profiler to stop")
    jvm.resume().until_waiting()
    wait_for(lambda: not any(dumps.iterdir()), "the dump to go")


def test_it_explains_what_cannot_be_inspected(host, terminal):
    jvm = host.java("gc", "wait", flags=["-XX:+DisableAttachMechanism"])
    recorder = Recorder(host)
    recorder.has("vms", 1)
    recorder.stop()
    started(terminal).press(*AGES).sees("Failed: +attach is disabled.*Fix:")
    jvm.kill_and_wait()
    terminal.press("i").sees("This VM has ended")
    host.vmctop("clean")
    host.publisher("other", "wait")
    terminal.press("v").sees("1 up  0 dead")
    assert "Enter confirms" not in terminal.press(*CHAINS).sees("not a HotSpot JVM.*not a HotSpot JVM")
    assert terminal.press("q").exit_status() == 0
    started(terminal, "--from", recorder.folder).press("i").sees("This is a replay")


def test_the_age_screen_reports_a_jvm_that_cannot_be_sampled(host, terminal):
    jvm = start_allocator(host, f"-agentpath:{AGENT}", "-XX:-UseTLAB", collector="Serial")
    started(terminal).sees("Allocator")
    terminal.press(*AGES).sees("running for")
    step(jvm, "big", 10)  # its first sample is the least certain
    step(jvm, "keep", 500_000)
    step(jvm, "gc")
    terminal.sees(r"Small objects are missing.*java.lang.Object\[\]")
