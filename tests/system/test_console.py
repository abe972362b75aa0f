import csv
import os
import pty
import re
import signal
import time
import unicodedata

import pytest

from harness import VMCTOP, wait_for

PATHS_TO_SCREENS = {"NAME +PID": [], "Cycles of noisy": ["Enter"], "Young generation": ["Enter", "Enter"],
                    "Summary of noisy": ["m"], "Findings: causes": ["f"], "Explanation": ["f", "Enter"],
                    "Memory of noisy": ["M"], "Cycles of all": ["c"], "Keys": ["F1"],
                    "Alarms: every": ["a"], "Plan: the heap": ["p"], "Choose columns": ["F2"], "Sort by": ["F6"],
                    "Shared GC: the pools": ["S"], "Closures, summed": ["C"],
                    "Inspect noisy": ["i"], "Enter confirms": ["i", "/", "chains", "Enter", "Enter"]}


@pytest.fixture
def jvms(host):
    host.write_config("[alarm noise]\nfield = full_cycles\nwarning = 10")
    started = {"noisy": host.java("keep=5", "gc=12", "wait", "gc=5", "wait", agent="name=noisy", collector="Serial"),
               "calm": host.java("garbage=30", "sleep=300", "wait", agent="name=calm"),
               "gone": host.java("gc", "wait", agent="name=gone")}
    started["gone"].kill_and_wait()
    return started


def order(screen):
    return re.findall(r"^(noisy|calm|gone) ", screen, re.MULTILINE)


def test_first_screen_at_80x24(terminal, jvms):
    screen = terminal.open().sees(r"noisy: System.gc\(\) calls: 12.*q Quit")
    assert "2 up  1 dead" in screen and "RAM" in screen
    assert order(screen) == ["noisy", "calm", "gone"]
    assert re.search(rf"^gone +{jvms['gone'].pid} died", screen, re.MULTILINE)
    assert re.search(r"^ *11 .*full +System.gc\(\)", screen, re.MULTILINE)
    assert "heap after GC" in screen and re.search("[▁-█]", screen)
    terminal.press("Down").sees(r"─ calm: \w")


def test_wide_terminals_get_more_columns(terminal, jvms):
    assert "ALLOC/s" not in terminal.open().sees("WHY")
    terminal.resize(200, 50)
    terminal.sees("USER.*ALLOC/s.*CPU%.*WHY")


def test_from_a_vm_to_every_field_of_a_cycle(host, terminal, jvms):
    terminal.open().press("Enter").sees("Cycles of noisy .* last 12 of 12")
    screen = terminal.press("Down", "Enter").sees(
        r"GC\(10\) of noisy.*Header.*Young generation.*Old generation.*Classes.*References.*phantom cleared")
    shown = screen.replace(" ", "_")
    [cycle] = [cycle for cycle in host.show("cycles", "--vm", "noisy") if cycle["gc_id"] == 10]
    left_out = {key for key in ("objects_collected", "humongous_bytes", "large_alloc_bytes") if cycle[key] is None}
    for key in cycle.keys() - {"name", "pid", "host"} - left_out:
        assert re.sub("_(bytes|us)$", "", key) in shown
    terminal.press("Escape").sees("Cycles of noisy")
    terminal.press("c").sees("Cycles of all VMs.*calm")


def test_summary(terminal, jvms):
    terminal.open().press("m").sees(r"MEAN STDDEV +P50.*^full +System.gc\(\) +12 .*Histogram of all 12 pauses.*█")


def test_sort_search_filter_and_totals(terminal, jvms):
    terminal.open().press("F6", "/", "name", "Enter", "Enter")
    terminal.when(lambda screen: order(screen) == ["calm", "gone", "noisy"] and "NAME▲" in screen)
    terminal.press("I").when(lambda screen: order(screen) == ["noisy", "gone", "calm"])
    terminal.press(">").sees("PID▼")
    terminal.press("/", "CAL", "Enter").sees("─ calm:")
    terminal.press("/", "quux").sees("Search: quux_ +not found")
    terminal.press("Enter", "t").sees("^TOTAL .* 192M")
    terminal.press("F4", "died", "Enter").when(lambda screen: order(screen) == ["gone"])
    terminal.sees("filter: died.*^TOTAL .* 64M")
    terminal.press("Escape").when(lambda screen: len(order(screen)) == 3)


def test_choosing_columns(terminal, jvms):
    terminal.open().sees("PID")
    terminal.press("F2", "/", "pid", "Enter", "Space", "/", "runtime", "Enter", "Space", "/", "start_time",
                   "Enter", "Space", "/", "version", "Enter", "Space", "Home", "v")
    assert "PID" not in terminal.sees("^NAME +STATE")
    terminal.press(*["Right"] * 8).sees("RUNTIME.*hotspot")


def test_freeze(host, terminal, jvms):
    terminal.open().press("Enter", "Z").sees("FROZEN.*last 12")
    jvms["noisy"].resume()
    host.vm_when(lambda vm: vm["cycles"] == 17)
    time.sleep(0.5)
    terminal.press("m").sees("FROZEN.*Summary.*last 12")
    terminal.press("Z").sees("last 17")


def test_saving_never_overwrites(host, terminal, jvms):
    terminal.open().press("Enter", "s", "s").sees("saved 12 rows as vmctop-cycles-")
    files = wait_for(lambda: len(found := list(host.folder.glob("vmctop-cycles-*.csv"))) == 2 and found)
    with open(min(files, key=lambda file: len(file.name))) as file:
        assert [int(row["gc_id"]) for row in csv.DictReader(file)] == list(range(11, -1, -1))


def test_mouse(terminal, jvms):
    terminal.open(env=["TERM=xterm"]).click("NAME").sees("NAME▲")
    terminal.click("gone").sees("─ gone:")
    terminal.click("gone", button=65).sees("─ noisy:")
    terminal.click("noisy").sees("Cycles of noisy")
    assert terminal.click("Quit").exit_status() == 0


def test_help_explains_every_field(host, terminal):
    screen = terminal.open(width=250, height=600).press("F1").sees("Fields of summary.*q Quit")
    for field in host.show("fields"):
        if field["table"] in ("vms", "cycles", "pools", "shared", "closures", "alarms", "plan", "findings",
                              "memory"):
            assert re.search(rf" {field['key']} +{re.escape(field['description'])}", screen)
    terminal.resize(80, 24)
    terminal.press("End").when(lambda screen: "Keys" not in screen and "q Quit" in screen)


def test_every_screen_survives_every_size_and_quits(terminal, jvms):
    for title, keys in PATHS_TO_SCREENS.items():
        terminal.open().press(*keys, "t").sees(title)
        for size in ((1, 1), (2, 30), (30, 2), (7, 5), (75, 15), (300, 90)):
            terminal.resize(*size)
            terminal.press("Down", "NPage", "Right", "End", "PPage", "Home")
        terminal.resize(80, 24)
        terminal.sees(title)
        assert terminal.press("q").exit_status() == 0


def test_empty_segment_and_a_vm_that_is_removed(host, terminal):
    terminal.open().press("Enter", "m", "Down", "t").sees("No VMs yet.*vmctop run")
    jvm = host.java("gc", "wait")
    terminal.sees(r"System.gc\(\)")
    terminal.press("Enter", "Enter").sees("Young generation")
    jvm.kill_and_wait()
    host.vmctop("clean")
    terminal.press("Escape")
    terminal.sees("has been removed")
    terminal.press("v").sees("No VMs yet")


def test_wide_and_hostile_names_keep_the_columns_aligned(host, terminal):
    for name in ("plain", "東京タワー", "\033[2J\033]0;x\a\n"):
        host.publisher(name, "wait")
    screen = terminal.open().sees("3 up.*東京タワー")
    starts = {sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in line.split("running")[0])
              for line in screen.splitlines() if "running" in line}
    assert len(starts) == 1 and "?[2J?]0;x??" in screen


def test_ascii_fallback_and_no_colour(host, terminal, jvms):
    colour = r"\033\[(\d+;)*[34][0-7]m"
    terminal.open().sees("heap after GC")
    assert re.search(colour, terminal.screen("-e"))
    assert terminal.press("q").exit_status() == 0
    host.publisher("東京", "wait")
    screen = terminal.open(env=["LC_ALL=C", "NO_COLOR=1"]).sees(r"\?\?.*-- noisy.*q Quit")
    assert screen.isascii() and not re.search(colour, terminal.screen("-e"))


def test_unknown_terminal_type(terminal):
    assert terminal.open(env=["TERM=no-such-type"]).exit_status() == 1


def test_exits_when_the_terminal_goes_away(host):
    ours, theirs = pty.openpty()
    console = host.start([VMCTOP], env={"TERM": "xterm"}, stdin=theirs, stdout=theirs,
                         preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    os.close(theirs)
    os.read(ours, 100)
    os.close(ours)
    assert console.wait(timeout=30) == 0
