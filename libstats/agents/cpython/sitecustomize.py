"""Starts vmctop's CPython agent, then imports the sitecustomize that this one hides.

Any Python may run this, even 2.7, so it uses old syntax and keeps its types in comments.
"""
import os
import sys

if False:  # only for the type checker, since an import takes time
    import types

OLDEST = (3, 9)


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
    # A folder's name may be a secret, such as the working directory's.
    return b"__main__.py" if os.path.isdir(sys.argv[0]) else os.fsencode(os.path.basename(sys.argv[0]))


def load(name, path):
    # type: (str, str) -> types.ModuleType
    """Loads an extension without importlib, which takes milliseconds to import and would list it in sys.modules."""
    loader = sys.modules["_imp"]
    module = loader.create_dynamic(sys.modules["_frozen_importlib"].ModuleSpec(name, None, origin=path))
    loader.exec_dynamic(module)
    return module  # type: ignore[no-any-return]


def has_stable_abi():
    # type: () -> bool
    """Free-threaded builds have listed its suffix too, but their objects have a header of more than two words."""
    word_bytes = (sys.maxsize.bit_length() + 1) // 8
    return (sys.implementation.name == "cpython" and not sys.abiflags and object.__basicsize__ == 2 * word_bytes and
            ".abi3.so" in sys.modules["_imp"].extension_suffixes())


def start_agent(folder):
    # type: (str) -> None
    # The stable ABI is promised only within a major version.
    if not OLDEST <= sys.version_info[:2] < (4, 0):
        raise ImportError("the agent serves CPython %d.%d and any later 3.x, and this is %d.%d" % (
            OLDEST + sys.version_info[:2]))
    if not has_stable_abi():
        raise ImportError("the agent needs CPython's stable ABI, and serves no free-threaded or debug build")
    try:
        name = program_name()
    except (OSError, IndexError):
        name = b""
    load("vmcagent", os.path.join(folder, "cpython-agent.abi3.so")).start(name, sys.version.split()[0])


def report_unwatched(folder, error):
    # type: (str, Exception) -> None
    """The library reports the cause as it loads. The load then fails, because it is not a module."""
    try:
        os.putenv("VMC_UNWATCHED", str(error))
        load("vmcreport", os.path.join(folder, "libvmcreport.so"))
    except Exception:
        os.unsetenv("VMC_UNWATCHED")


def remove_from_search_path(archive):
    # type: (str) -> None
    """Matches by file name, because a nested `vmctop run` may have added the archive of another installation."""
    suffix = os.sep + os.path.basename(archive)
    for entry in [entry for entry in sys.path if entry.endswith(suffix)]:
        sys.path.remove(entry)
        sys.path_importer_cache.pop(entry, None)


def main():
    # type: () -> None
    archive = os.path.dirname(__file__)
    remove_from_search_path(archive)
    try:
        start_agent(os.path.dirname(archive))
    except Exception as error:
        report_unwatched(os.path.dirname(archive), error)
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
