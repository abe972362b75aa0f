"""Which collectors each JDK has, and the flags that make it log for comparison."""
import functools
import subprocess

import pytest

pytest.register_assert_rewrite("comparison")

import comparison
import gc_log
from harness import collector_flags, major_version

LABELS = {"Serial": "Serial", "Parallel": "Parallel", "CMS": "CMS", "G1": "G1", "Z": "ZGC",
          "GenerationalZ": "ZGC, generational", "Shenandoah": "Shenandoah",
          "GenerationalShenandoah": "Shenandoah, generational"}


def candidates(jdk):
    version = major_version(jdk)
    exists = {"CMS": version < 14, "Z": version >= 11, "GenerationalZ": version in (21, 22),
              "Shenandoah": version >= 17, "GenerationalShenandoah": version >= 25}
    return [collector for collector in LABELS if exists.get(collector, True)]


def label(jdk, collector):
    return LABELS["GenerationalZ" if collector == "Z" and major_version(jdk) >= 23 else collector]


def is_concurrent(collector):
    return collector.endswith(("Z", "Shenandoah"))


@functools.cache
def is_built(jdk, collector):
    return subprocess.run([jdk / "bin/java", *collector_flags(collector), "-Xmx64m", "-version"],
                          capture_output=True).returncode == 0


def require(jdk, collector):
    if collector.endswith("Shenandoah") and not is_built(jdk, collector):
        pytest.skip(f"{jdk} was built without {collector}")


def log_flags(jdk, collector):
    if major_version(jdk) == 8:
        return gc_log.JDK_8_FLAGS
    if major_version(jdk) == 9:
        return [gc_log.FLAG.replace("gc+phases+ref=debug,", "")]
    return [gc_log.CONCURRENT_FLAG, "-Xmx128m"] if is_concurrent(collector) else [gc_log.FLAG]


def assert_matches_log(host, jdk, collector):
    """Returns the cycles."""
    if major_version(jdk) == 8:
        return comparison.assert_all_match_jdk_8_log(host)
    if is_concurrent(collector):
        return comparison.assert_concurrent_match_log(host)
    return comparison.assert_all_match_log(host)[0]
