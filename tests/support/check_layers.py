"""Checks who may include whom, and that no files depend on each other in a circle.

Usage: check_layers.py BUILD. docs/architecture.md explains the layers.
"""
import graphlib
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INSTALLED = {"include/vmc/stats.h", "include/vmc/pool.h"}
# Lowest first. A folder may include itself, libstats/common and the lines above its own.
MONITOR_LAYERS = ["util", "host table", "model", "source analysis attach", "alarm heap profile doctor launch",
                  "config output", "record report app", "console", "cli"]
RANK = {folder: rank for rank, layer in enumerate(MONITOR_LAYERS) for folder in layer.split()}
# What each part may include besides itself and libstats/common.
LIBSTATS_USES = {"common": [], "publish": [], "pool": ["publish"], "agents/runtime": [],
                 "agents/jvm": ["publish", "pool"], "agents/profiler": [], "agents/preload": [],
                 "agents/node": ["agents/runtime"], "agents/cpython": ["agents/runtime"]}


def part_of(path):
    top, folder, *rest = path.split("/")
    return top, f"agents/{rest[0]}" if folder == "agents" else folder


def may_include(source, header):
    (top, folder), (other_top, other) = part_of(source), part_of(header)
    if top == "tests" or (top, folder) == (other_top, other) or (other_top, other) == ("libstats", "common"):
        return True
    if top == other_top == "libstats":
        return other in LIBSTATS_USES[folder]
    return top == other_top == "monitor" and RANK[other] < RANK[folder]


def includes_of(source):
    """Pairs of the name as written, and its path from the root."""
    for name in re.findall(r'^#include "(.+)"', (ROOT / source).read_text(), re.MULTILINE):
        folders = (os.path.dirname(source), "libstats", "monitor", "tests")
        yield name, next((f"{folder}/{name}" for folder in folders if (ROOT / folder / name).exists()), None)


def module_of(path):
    return os.path.splitext(path)[0]


def add_calls(uses, sources, build):
    """Two files can call each other through one header, which only their symbols show."""
    objects = {f"{build}/obj/{module_of(source)}.o": source for source in sources if source.endswith(".c")}
    listing = subprocess.run(["nm", "--portability", "--print-file-name", "--extern-only",
                              *filter(os.path.exists, objects)], stdout=subprocess.PIPE, text=True, check=True)
    symbols = [(objects[file[:-1]], name, kind) for file, name, kind, *_ in map(str.split, listing.stdout.splitlines())]
    defined_in = {name: source for source, name, kind in symbols if kind != "U"}
    for source, name, kind in symbols:
        # The preloaded library defines functions of libc, which everything else gets from libc.
        if kind == "U" and name in defined_in and may_include(source, defined_in[name]):
            uses[module_of(source)].add(module_of(defined_in[name]))


def circles(uses):
    while True:
        try:
            graphlib.TopologicalSorter(uses).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            yield " -> ".join(circle)
            uses[circle[0]].discard(circle[1])


def faults(build):
    sources = sorted(str(path.relative_to(ROOT)) for top in ("include", "libstats", "monitor", "tests")
                     for path in (ROOT / top).rglob("*") if path.suffix in (".c", ".h"))
    product = [source for source in sources if source.startswith(("libstats/", "monitor/"))]
    uses = {module_of(source): set() for source in product}
    for source in sources:
        if source.startswith("include/") and source not in INSTALLED:
            yield f"{source} is not installed, so it does not belong in include/"
        for name, header in includes_of(source):
            if "../" in name or not header:
                yield f"{source} includes {name}: name it from libstats/, monitor/ or tests/"
            elif not may_include(source, header):
                yield f"{source} may not include {header}"
            elif source in product and header.endswith(".h"):
                uses[module_of(source)].add(module_of(header))
    add_calls(uses, product, build)
    for module, used in uses.items():
        used.discard(module)
    yield from (f"a circle: {circle}" for circle in circles(uses))


if __name__ == "__main__":
    sys.exit("\n".join(faults(sys.argv[1])) or None)
