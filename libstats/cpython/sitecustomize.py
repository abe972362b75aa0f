"""Starts vmctop's CPython agent, then gives way to the sitecustomize that it hides.

Every Python on the PYTHONPATH runs this, 2.7 too: hence the old syntax, and types in comments.
"""
import os
import sys

# The stable ABI serves these, but free-threaded builds have another.
OLDEST, NEWEST = (3, 9), (3, 14)


def program_name():
    # type: () -> bytes
    """The script's file or the module; empty if there is neither."""
    if sys.argv[0] == "-m":
        # Until the module is found, only the command line has its name: alone, or as in -Bmname.
        with open("/proc/self/cmdline", "rb") as command:
            word = command.read().split(b"\0")[-1 - len(sys.argv)]
        return word.partition(b"m")[2] if word.startswith(b"-") else word
    if sys.argv[0] in ("-c", "-"):
        return b""
    return os.fsencode(os.path.basename(sys.argv[0].rstrip("/")))


def start_agent(folder):
    # type: (str) -> None
    if not OLDEST <= sys.version_info[:2] <= NEWEST:
        return
    if sys.implementation.name != "cpython" or sys.abiflags:
        return
    # Not importlib, which takes milliseconds to import, and would list the agent in sys.modules.
    loader = sys.modules["_imp"]
    spec = sys.modules["_frozen_importlib"].ModuleSpec(
        "vmcagent", None, origin=os.path.join(folder, "cpython-agent.abi3.so"))
    try:
        name = program_name()
    except (OSError, IndexError):
        name = b""
    agent = loader.create_dynamic(spec)
    loader.exec_dynamic(agent)
    agent.start(name, sys.version.split()[0])


def leave_search_path(archive):
    # type: (str) -> None
    """By its name, since a nested `vmctop run` may have added that of another tree."""
    ending = os.sep + os.path.basename(archive)
    for entry in [entry for entry in sys.path if entry.endswith(ending)]:
        sys.path.remove(entry)
        sys.path_importer_cache.pop(entry, None)


def main():
    # type: () -> None
    archive = os.path.dirname(__file__)
    leave_search_path(archive)
    try:
        start_agent(os.path.dirname(archive))
    except Exception:
        pass  # another C library or processor, say: the program runs unwatched
    modules, name = sys.modules, __name__
    ours = modules.pop(name)
    # Functions and their globals are a cycle, which the program's first gc.collect() would count.
    vars(ours).clear()
    try:
        __import__(name)
    except BaseException:
        # The importer expects to find us there. If there is no other, site ignores the error.
        modules[name] = ours
        raise


main()
