"""The console follows its terminal's size, whenever the news of a change reaches it."""
import os
import signal
from pathlib import Path

from harness import FIXTURES, wait_for

RECORDING = FIXTURES / "releases/0.1.0/snapshots"


def test_a_terminal_that_shrank_and_grew_back_unseen_is_drawn_again(terminal):
    before = terminal.open("--from", RECORDING).sees("REPLAY.*Quit")
    pid = terminal.pid()
    tty = os.open(f"/proc/{pid}/fd/0", os.O_RDONLY | os.O_NOCTTY)
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_for(lambda: "(stopped)" in Path(f"/proc/{pid}/status").read_text(), "the console to stop")
        for size in (10, 2), (80, 24):
            terminal.resize(*size)
            wait_for(lambda: os.get_terminal_size(tty) == size, "tmux to pass the size on")
        assert terminal.screen() != before
    finally:
        os.kill(pid, signal.SIGCONT)
        os.close(tty)
    terminal.when(lambda screen: screen == before)
