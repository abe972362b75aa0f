"""The home of a JDK release that one test needs, from the cache or from conda-forge."""
import subprocess
from pathlib import Path

import pytest

from harness import ROOT


def fetch(release):
    result = subprocess.run([ROOT / "tests/support/fetch-jdks.sh", str(release)], capture_output=True, text=True)
    if "micromamba is not installed" in result.stderr:
        pytest.skip(result.stderr.splitlines()[0])
    assert result.returncode == 0, result.stderr
    return Path(result.stdout.strip())
