"""Stops one thread, by default the agent's, inside a JVM that keeps running."""
import contextlib
import ctypes
import os
from pathlib import Path

import pytest

PTRACE_DETACH, ALL_THREADS = 17, 0x40000000


def freeze_thread(pid, name="vmctop"):
    """Stops that one thread by tracing it, and returns its id."""
    [tid] = [int(task.name) for task in Path(f"/proc/{pid}/task").iterdir()
             if (task / "comm").read_text() == name + "\n"]
    libc, seize, interrupt = ctypes.CDLL(None), 0x4206, 0x4207
    if libc.ptrace(seize, tid, None, None) or libc.ptrace(interrupt, tid, None, None):
        pytest.skip("ptrace is not allowed here")
    return tid


@contextlib.contextmanager
def thread_frozen(pid, name="vmctop"):
    tid = freeze_thread(pid, name)
    os.waitpid(tid, ALL_THREADS)
    try:
        yield
    finally:
        ctypes.CDLL(None).ptrace(PTRACE_DETACH, tid, None, None)
