"""What it takes to read a GC log."""
import datetime
import functools
import re
import statistics

from harness import VMCTOP
from logs import write_log
from rows import interleaved, report, spread, time_and_memory

START = datetime.datetime(2026, 12, 1)


def repeat_run(text, path, megabytes):
    """Writes a real run's GCs over and over, as one long run."""
    lines = [re.fullmatch(r"\[.*?\]\[([\d.]+)s\](.*)", line).groups() for line in text.splitlines() if ",exit" not in line]
    first = next(i for i, (_, rest) in enumerate(lines) if "GC(0)" in rest)
    ids = max(map(int, re.findall(r"GC\((\d+)\)", text))) + 1
    with open(path, "w") as file:
        for turn in range(1 << 30):
            if file.tell() >= megabytes << 20:
                return
            for uptime, rest in lines[first * bool(turn):]:
                seconds = float(uptime) + turn * (float(lines[-1][0]) + 0.1)
                date = (START + datetime.timedelta(seconds=seconds)).isoformat(timespec="milliseconds")
                head, mark, tail = rest.partition("GC(")
                gc_id, _, tail = tail.partition(")")
                rest = f"{head}GC({int(gc_id) + turn * ids}){tail}" if mark else rest
                file.write(f"[{date}+0000][{seconds:.3f}s]{rest}\n")


def log_file(host):
    text = write_log(host, "run.log", *["churn=30", "sleep=400"] * 25, selection="gc*")
    one, ten = host.folder / "one.log", host.folder / "ten.log"
    repeat_run(text, one, 50)
    repeat_run(text, ten, 500)

    commands = [(VMCTOP, "explain", one), ("gzip", "-1", "-c", one), (VMCTOP, "explain", ten)]
    results = interleaved(5, functools.partial(time_and_memory, host), commands)
    (seconds, megabytes), (gzip_seconds, _), (ten_seconds, ten_megabytes) = (zip(*results[each]) for each in commands)
    report("`explain` on a G1 log of 50 MB, s", spread(seconds), f"`gzip -1`: {spread(gzip_seconds)}",
           seconds, statistics.median(gzip_seconds))
    report("The same, MB", f"{max(megabytes):.1f}", "", max(megabytes), 30)
    report("`explain` on 500 MB", f"{statistics.median(ten_seconds)} s, {max(ten_megabytes):.1f} MB",
           f"{statistics.median(ten_seconds) / statistics.median(seconds):.1f} times the time, "
           f"{max(ten_megabytes) / max(megabytes):.2f} times the memory")


BENCHES = (log_file,)
