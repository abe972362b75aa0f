"""Stops the agent's thread inside a JVM that keeps running."""
import contextlib
import ctypes
import os
from pathlib import Path

import pytest

PTRACE_DETACH, ALL_THREADS = 17, 0x40000000


def freeze_agent_thread(pid):
    """Stops that one thread by tracing it, and returns its id."""
    [tid] = [int(task.name) for task in Path(f"/proc/{pid}/task").iterdir()
             if (task / "comm").read_text() == "vmctop\n"]
    libc, seize, interrupt = ctypes.CDLL(None), 0x4206, 0x4207
    if libc.ptrace(seize, tid, None, None) or libc.ptrace(interrupt, tid, None, None):
        pytest.skip("ptrace is not allowed here")
    return tid


@contextlib.contextmanager
def agent_thread_frozen(pid):
    tid = freeze_agent_thread(pid)
    os.waitpid(tid, ALL_THREADS)
    try:
        yield
    finally:
        ctypes.CDLL(None).ptrace(PTRACE_DETACH, tid, None, None)
