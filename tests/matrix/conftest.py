"""The fixtures of tests/system, and `jdk`: each home in VMC_JDKS. See harness.major_version."""
import os
import runpy
from pathlib import Path

import pytest

import pairs
from harness import JDK, ROOT, major_version

globals().update({name: value for name, value in runpy.run_path(ROOT / "tests/system/conftest.py").items()
                  if not name.startswith("__")})

HOMES = [Path(home).expanduser().absolute() for home in os.environ.get("VMC_JDKS", "").split()] or [JDK]
for home in HOMES:
    if not (home / "bin/java").exists():
        raise pytest.UsageError(f"{home} has no bin/java: JDKS is a list of JDK homes")
HOMES.sort(key=major_version)


@pytest.fixture(params=HOMES, ids=lambda home: f"jdk{major_version(home)}")
def jdk(request):
    return request.param


@pytest.fixture(params=[(home, collector) for home in HOMES for collector in pairs.candidates(home)],
                ids=lambda pair: f"jdk{major_version(pair[0])}-{pair[1]}")
def pair(request):
    """A JDK and one of its collectors, as keywords for java_command."""
    pairs.require(*request.param)
    return dict(zip(("jdk", "collector"), request.param))
