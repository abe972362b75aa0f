"""The Node.js and the Python that the agents were built for, and others where the user has them."""
import os
import shutil
import subprocess
import sys

import pytest
from harness import BUILD, VMCTOP

RUN = [VMCTOP, "run", "--"]


def has_agent(node):
    abi = subprocess.run([node, "-p", "process.versions.modules"], capture_output=True, text=True).stdout.strip()
    return (BUILD / f"lib/vmc/node-agent-{abi}.node").exists()


NODE = next(filter(has_agent, filter(None, [shutil.which("node"), shutil.which("/usr/bin/node")])), None)
PYTHON = os.environ.get("VMC_PYTHON", sys.executable)
needs_node = pytest.mark.skipif(not NODE, reason="the Node.js agent is not built for a node on this machine")
needs_cpython = pytest.mark.skipif(not (BUILD / "lib/vmc/cpython-agent.zip").exists(),
                                   reason="the CPython agent is not built: its headers are missing")


def write(host, name, text):
    path = host.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return name


def run_unharmed(host, command, run=RUN, **options):
    """Runs it without the agents and with them, and returns what both runs gave."""
    plain, watched = host.run(command, **options), host.run([*run, *command], **options)
    assert (watched.returncode, watched.stdout) == (plain.returncode, plain.stdout), watched.stderr
    return watched


def moved_tree(host, name):
    """Returns its lib/vmc and its `vmctop run`."""
    for part in ("bin", "lib"):
        shutil.copytree(BUILD / part, host.folder / name / part)
    return host.folder / name / "lib/vmc", [host.folder / name / "bin/vmctop", "run", "--"]
