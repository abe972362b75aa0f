"""Runs a test on each JDK home in VMC_JDKS (`jdk`), or on each JDK and collector (`pair`).

Those homes that are also in VMC_BRIEF_JDKS run only the MAIN_TESTS.
"""
import os
from pathlib import Path

import pytest

import jdk_collectors
from harness import JDK, major_version

# Parts of a test's id. The last two are where one of those releases is unlike all the others.
MAIN_TESTS = ["test_cycles.py::test_cycles_match", "test_cycles.py::test_figures_match", "test_attach_twice",
              "test_counters_match_jstat", "test_a_unified_log_gives",
              "test_no_event_holds_up_a_virtual_thread[jdk24", "test_sizes_equal_the_histogram[jdk20-usual"]


def homes_in(variable):
    return [Path(home).expanduser().absolute() for home in os.environ.get(variable, "").split()]


HOMES = homes_in("VMC_JDKS") or [JDK]
for home in HOMES:
    if not (home / "bin/java").exists():
        raise pytest.UsageError(f"{home} has no bin/java: JDKS is a list of JDK homes")
HOMES.sort(key=major_version)


def pytest_collection_modifyitems(config, items):
    def is_left_out(item):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        home = parameters["pair"][0] if "pair" in parameters else parameters.get("jdk")
        return home in homes_in("VMC_BRIEF_JDKS") and not any(part in item.nodeid for part in MAIN_TESTS)
    config.hook.pytest_deselected(items=list(filter(is_left_out, items)))
    items[:] = [item for item in items if not is_left_out(item)]


@pytest.fixture(params=HOMES, ids=lambda home: f"jdk{major_version(home)}")
def jdk(request):
    return request.param


@pytest.fixture(params=[(home, collector) for home in HOMES for collector in jdk_collectors.candidates(home)],
                ids=lambda pair: f"jdk{major_version(pair[0])}-{pair[1]}")
def pair(request):
    """A JDK and one of its collectors, as keywords for java_command."""
    jdk_collectors.require(*request.param)
    return dict(zip(("jdk", "collector"), request.param))
