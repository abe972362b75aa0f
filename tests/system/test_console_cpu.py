"""The console's screens of CPU samples and monitor contention."""
from busy import start_busy
from harness import AGENT
from profiling import assert_unharmed, step


def choose(terminal, title):
    terminal.press("i").sees(title)
    terminal.press("/", title, "Enter", "Enter").sees(f"{title} of busy")


def test_from_a_jvm_to_its_hot_method_and_its_stuck_thread(host, terminal):
    jvm = start_busy(host, f"-agentpath:{AGENT}=name=busy")
    step(jvm, "split", 100)
    terminal.open().sees("busy.*q Quit")
    choose(terminal, "CPU samples")
    terminal.sees(r"\d{3} samples of 10 ms")
    terminal.press("x").sees(r"stopped.*SAMPLES\n[^\n]*Busy\.heavy")
    terminal.press("Home", "Enter", "Down", "Enter").sees(r"^ +Busy\.splitForever\(Busy\.java:\d+\)")
    terminal.press("b").sees(r"SAMPLES\n[^\n]*splitter with a long name")
    terminal.press("Home", "Enter").sees(r"long name.*Busy\.heavy.*Busy\.light")
    terminal.press("v").sees("q Quit")
    choose(terminal, "Monitor contention")
    terminal.sees("Only `synchronized`")
    step(jvm, "jam", 100)
    terminal.sees(r"Busy\$Vault +100 .* 1$")
    terminal.press("Home", "Enter", "Down", "Enter").sees(r"^ +Busy\.enter\(Busy\.java:\d+\)$")
    assert terminal.press("q").exit_status() == 0
    assert_unharmed(jvm)
