"""Makes GC logs with real JVMs, and reads their pauses without any of vmctop's code."""
import re

from harness import java_command

DECORATORS = "time,uptime,level,tags"


def write_log(host, name, *steps, selection="gc*,safepoint", decorators=DECORATORS, flags=(), env=(), **options):
    """Returns the text of a log that a JVM with no agent has written."""
    command = java_command(*steps, agent=None, flags=[f"-Xlog:{selection}:file={name}:{decorators}", *flags], **options)
    host.run(command, env=env)
    return (host.folder / name).read_text()


def pauses_us(text):
    return [int(ms + us) for ms, us in re.findall(r"GC\(\d+\) Pause .* (\d+)[.,](\d{3})ms", text)]


def gc_ids(text):
    return sorted({int(gc_id) for gc_id in re.findall(r"GC\((\d+)\) Pause .*ms", text)})


def essence(cycles):
    return [[row[key] for key in ("gc_id", "type", "cause", "pauses", "pause_us", "heap_after_bytes")] for row in cycles]
