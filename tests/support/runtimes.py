"""The Node.js and the Python that the tests watch. VMC_NODE and VMC_PYTHON name others."""
import os
import re
import shlex
import shutil
import sys

import pytest
from harness import BUILD, ROOT, VMCTOP

RUN = [VMCTOP, "run", "--"]
NODE = os.environ.get("VMC_NODE", shutil.which("node")) if (BUILD / "lib/vmc/node-agent.node").exists() else None
PYTHON = os.environ.get("VMC_PYTHON", sys.executable)
needs_node = pytest.mark.skipif(not NODE, reason="Node.js is not installed, or its agent is not built: its headers are missing")
needs_cpython = pytest.mark.skipif(not (BUILD / "lib/vmc/cpython-agent.zip").exists(),
                                   reason="the CPython agent is not built: its headers are missing")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="changing users needs root")
AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]


def write(host, name, text):
    path = host.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return name


def run_unharmed(host, command, run=RUN, **options):
    """Runs it without the agents and with them, and returns what both runs gave."""
    plain, watched = host.run(command, **options), host.run([*run, *command], **options)
    # Node.js puts its pid in its warnings.
    seen = [(re.sub(r"node:\d+", "node:PID", result.stderr), result.stdout, result.returncode) for result in (plain, watched)]
    assert seen[0] == seen[1], seen
    return watched


def below_scripts(host, command):
    """The same command, two scripts deep."""
    write(host, "inner.sh", f"exec {shlex.join(map(str, command))}\n")
    return ["sh", host.folder / write(host, "outer.sh", f"sh {shlex.quote(str(host.folder))}/inner.sh\n")]


def compile_c(host, source, name, *flags, compiler="cc"):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    host.output([compiler, "-D_GNU_SOURCE", ROOT / "tests/programs/launch" / source, *flags, "-o", name])
    return host.folder / name


def moved_tree(host, name):
    """Returns its lib/vmc and its `vmctop run`. `name` may be an absolute path."""
    host.env.setdefault("XDG_CACHE_HOME", str(host.folder))
    for part in ("bin", "lib"):
        shutil.copytree(BUILD / part, host.folder / name / part)
    return host.folder / name / "lib/vmc", [host.folder / name / "bin/vmctop", "run", "--"]
