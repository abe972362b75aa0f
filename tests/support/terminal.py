"""The console in a real terminal: a tmux server of the test's own."""
import contextlib
import re
import shlex
from pathlib import Path

from harness import VMCTOP, wait_for

# The keys that open each entry of the inspection menu.
SUSPECTS, AGES, SITES, CLASSES, CHAINS = (["i", "Home", *["Down"] * row, "Enter"] for row in range(5))


class Terminal:
    def __init__(self, host):
        self.host = host
        self.command = ["tmux", "-u", "-f", "/dev/null", "-L", host.segment]
        self.status_file = host.folder / "console-status"

    def tmux(self, *arguments):
        return self.host.output([*self.command, *arguments])

    def close(self):
        self.host.run([*self.command, "kill-server"])

    def open(self, *arguments, width=80, height=24, env=(), program=(VMCTOP, "--interval", "100ms")):
        self.status_file.unlink(missing_ok=True)
        command = shlex.join(["env", *env, *map(str, [*program, *arguments])])
        self.tmux("start-server", ";", "set", "-g", "exit-empty", "off", ";", "new-session", "-d",
                  "-x", str(width), "-y", str(height), f"{command}; echo $? >console-status")
        return self

    def pid(self):
        """The console's, which is the only child of the pane's shell."""
        shell = self.tmux("display-message", "-p", "#{pane_pid}").strip()
        for status in Path("/proc").glob("[0-9]*/status"):
            with contextlib.suppress(OSError):
                if f"\nPPid:\t{shell}\n" in status.read_text():
                    return int(status.parent.name)
        raise AssertionError("the console is not running")

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def when(self, condition):
        def matching():
            screen = self.screen()
            return condition(screen) and screen
        first = wait_for(matching, lambda: f"a change in:\n{self.screen()}")
        # The first match may be of a screen that is half drawn.
        return matching() or first

    def sees(self, pattern):
        return self.when(lambda screen: re.search(pattern, screen, re.MULTILINE | re.DOTALL))

    def press(self, *keys):
        self.tmux("send-keys", *keys)
        return self

    def click(self, text, button=0):
        """On the first place where `text` stands."""
        lines = self.sees(re.escape(text)).splitlines()
        y = next(i for i, line in enumerate(lines) if text in line)
        place = f"\033[<{button};{lines[y].index(text) + 1};{y + 1}"
        return self.press("-l", f"{place}M" + (f"{place}m" if button == 0 else ""))

    def resize(self, width, height):
        self.tmux("resize-window", "-x", str(width), "-y", str(height))

    def exit_status(self):
        return int(wait_for(lambda: self.status_file.exists() and self.status_file.read_text(),
                            "the console to end"))
