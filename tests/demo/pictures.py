"""Runs the demo, and takes the README's pictures of its console and of its report.

Usage: pictures.py CLASSPATH FOLDER
"""
import html
import os
import re
import sys
import tempfile
import time
from pathlib import Path

from browser import Browser
from harness import BUILD, JDK, ROOT, Host
from recorder import Recorder
from terminal import Terminal

SECONDS = 75
COLUMNS, LINES = 132, 26
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 18, 14
INK, PAPER = "#d8dee9", "#14181f"
COLOURS = ["#14181f", "#f37070", "#6fcf97", "#e5c07b", "#5c9bf5", "#c792ea", "#56c2d6", "#d8dee9"]
SWITCHES = {1: ("bold", True), 2: ("dim", True), 7: ("reverse", True), 27: ("reverse", False), 39: ("ink", INK),
            49: ("paper", PAPER), **{30 + i: ("ink", colour) for i, colour in enumerate(COLOURS)},
            **{40 + i: ("paper", colour) for i, colour in enumerate(COLOURS)}}
PLAIN = {"ink": INK, "paper": PAPER, "bold": False, "dim": False, "reverse": False}


def runs_of(screen):
    """Yields the line, column, text and style of each run of a screen that tmux captured with its escapes."""
    style = dict(PLAIN)
    for y, line in enumerate(screen.splitlines()):
        x = 0
        for codes, text in re.findall(r"\033\[([\d;]*)m|([^\033]+)", line):
            if text:
                yield y, x, text, style
                x += len(text)
            for code in [] if text else [int(code or 0) for code in codes.split(";")]:
                style = dict(PLAIN) if code == 0 else {**style, **dict([SWITCHES[code]] if code in SWITCHES else [])}


def block(x, y, width, height, colour):
    return f'<path d="M{x:.1f} {y:g}h{width:.1f}v{height:g}h-{width:.1f}" fill="{colour}" shape-rendering="crispEdges"/>'


def console_svg(screen):
    width, height = COLUMNS * CELL_WIDTH + 2 * MARGIN, LINES * CELL_HEIGHT + 2 * MARGIN
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0f} {height}" font-size="14" '
             'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">',
             f'<rect width="100%" height="100%" rx="8" fill="{PAPER}"/>']
    for line, column, text, style in runs_of(screen):
        ink, paper = (style["paper"], style["ink"]) if style["reverse"] else (style["ink"], style["paper"])
        x, y = MARGIN + column * CELL_WIDTH, MARGIN + line * CELL_HEIGHT
        if paper != PAPER:
            parts.append(block(x, y, len(text) * CELL_WIDTH, CELL_HEIGHT, paper))
        look = ' font-weight="bold"' * style["bold"] + ' opacity=".65"' * style["dim"]
        # Each word has its own place, and blocks are drawn, so that any font will do.
        for word in re.finditer(r"([▁-█])\1*|[^ ▁-█]+", text):
            left, length = x + word.start() * CELL_WIDTH, len(word[0]) * CELL_WIDTH
            if word[1]:
                rise = CELL_HEIGHT * (ord(word[1]) - ord("▁") + 1) / 8
                parts.append(block(left, y + CELL_HEIGHT - rise, length, rise, ink))
            else:
                parts.append(f'<text x="{left:.1f}" y="{y + 14}" textLength="{length:.1f}" fill="{ink}"{look}>'
                             f'{html.escape(word[0])}</text>')
    return "\n".join([*parts, "</svg>\n"])


def watch_demo(host, classpath):
    """Returns the console's screen, and leaves a recording."""
    terminal = Terminal(host)
    try:
        terminal.open(BUILD, JDK, classpath, width=COLUMNS, height=LINES, env=[f"DEMO_SEGMENT={host.segment}"],
                      program=[ROOT / "tests/demo/demo.sh"])
        recorder = Recorder(host, "--interval", "1s")
        time.sleep(SECONDS)
        screen = terminal.screen("-e", "-N")
        recorder.stop()
        terminal.press("q").exit_status()
        return screen
    finally:
        terminal.close()


def main(classpath, pictures):
    with tempfile.TemporaryDirectory() as folder:
        host = Host(Path(folder))
        host.segment = host.env["VMC_SEGMENT"] = f"demo-{os.getpid()}"
        try:
            (pictures / "console.svg").write_text(console_svg(watch_demo(host, classpath)))
            host.vmctop("report", "--from", "recording", "--vm", "leaking", "--output", "report.html")
        finally:
            host.close()
        with Browser(host.folder) as browser:
            browser.open(host.folder / "report.html")
            height = browser.evaluate("document.querySelector('.service').getBoundingClientRect().bottom")
            (pictures / "report.png").write_bytes(browser.screenshot(height=round(height) + 24))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
