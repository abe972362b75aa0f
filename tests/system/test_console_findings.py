"""The console's findings and memory screens, and what its first screen says of them."""
import re

import pytest

from attach_targets import start_plain
from harness import java_command, wait_for
from recorder import Recorder

FULL_HEAP = ("keep=40", "gc=3", "wait")


def words(text):
    return " ".join(text.split())


def test_why_keeps_its_figure_at_80_columns(host, terminal):
    host.java(*FULL_HEAP, agent="name=a-service-with-a-very-long-name", collector="Serial")
    why = host.vm_when(lambda vm: vm["finding"])["why"]
    terminal.open().sees(rf"^a-service[^\n]* {re.escape(why[:24])}")


@pytest.mark.parametrize("replays", [False, True], ids=["live", "replay"])
def test_findings_have_their_evidence_and_advice(host, terminal, replays):
    host.java(*FULL_HEAP, agent="name=full", collector="Serial")
    host.publisher("bare", "wait")
    finding = wait_for(lambda: host.show("findings", "--vm", "full"))[0]
    source = []
    if replays:
        recorder = Recorder(host)
        recorder.has("findings", 1)
        recorder.stop()
        source = ["--from", recorder.folder]
    terminal.open(*source, height=30).sees("Press f for advice")
    screen = terminal.press("f").sees(rf"^full [^\n]*{finding['severity']} +{finding['finding']}.*^bare .*^Evidence.*^What to do")
    assert words(finding["advice"]) in words(screen)
    terminal.press("Enter").sees(rf"Explanation.*{finding['finding']} \({finding['severity']}")
    terminal.press("Escape")
    terminal.sees("Findings: causes")
    terminal.press("End").sees(r"─ bare: .*^Not checked \w")
    terminal.press("v", "End", "f").sees("Findings: causes.*─ bare: ")


def test_the_selection_stays_with_a_vm_that_gains_its_first_finding(host, terminal):
    jvms = {name: host.java("wait", *FULL_HEAP, agent=f"name={name}", collector="Serial") for name in ("left", "right")}
    terminal.open(height=30).sees("2 up")
    rows = re.findall(r"^(left|right) ", terminal.press("f").sees("Findings: causes"), re.M)
    terminal.press("End").sees(f"─ {rows[-1]}: ")
    jvms[rows[-1]].resume()
    terminal.sees(f"─ {rows[-1]}: .*^Evidence")


def test_memory_shows_each_part_against_its_limit_also_afterwards(host, terminal):
    jvm = host.java(*FULL_HEAP, collector="Serial", flags=["-XX:MaxMetaspaceSize=100m"])
    parts = r"^RSS +\d+M [^\n]*[▁-█].*^heap +\d+M +6\dM [^\n]*\d\d%[^\n]*[▁-█].*^metaspace +\S+ +100M "
    terminal.open().press("M").sees(parts + r".*^malloc +\d.*^other +\d.*─ RSS over time")
    terminal.press("Down").sees(r"─ heap over time, up to its limit of 6\dM.*█")
    # A recording has the heap from the agent's count of its pages, which fails while it fills.
    host.vm_when(lambda vm: vm["offheap_anon_bytes"])
    recorder = Recorder(host)
    recorder.has("vms", 2)
    recorder.stop()
    jvm.kill_and_wait()
    terminal.sees("It has ended.*" + parts)
    assert terminal.press("q").exit_status() == 0
    terminal.open("--from", recorder.folder).press("M").sees("REPLAY.*A recording has only.*" + parts)


def test_the_charts_are_scaled_to_their_data(host, terminal):
    host.java("keep=10", "gc=3", "wait", collector="Serial", flags=["-Xmx1g"])
    terminal.open().sees(r"heap after GC, of [\d.]+[MG].* 1[26]M [^\n]*\n[^\n]*[▁-█].*pauses.*ms [^\n]*█")
    terminal.resize(132, 40)
    terminal.sees(r"heap after GC[^\n]* pauses")


def test_an_empty_pane_says_why(host, terminal):
    host.publisher("idle", "wait")
    assert terminal.open().press("v").sees("No GC yet") and terminal.press("q").exit_status() == 0
    jvm = start_plain(host)
    terminal.open("--vm", str(jvm.pid), env=["VMC_SOURCES="]).sees("No agent: press A")


def test_clean_exits_can_be_hidden(host, terminal):
    host.output(java_command("gc", agent="name=done"))
    terminal.open().sees("^done .*e Exits")
    terminal.press("e").sees(r"\(1 hidden\).*Every VM has exited cleanly")
    assert host.run(java_command("exit=3", agent="name=failed")).returncode == 3
    host.publisher("killed", "wait").kill_and_wait()
    assert "done" not in terminal.sees(r"3 dead \(1 hidden\).*^killed .*^failed ")
    terminal.press("e").sees("^done ")
