"""The JVM agent's signals beyond GC pauses, on every JDK."""
import pytest

import troubles
from harness import major_version


def test_gauges_match_the_beans(host, pair):
    troubles.check_gauges(host, attach=pair["collector"] == "Parallel", **pair)


def test_an_error_of_the_heap(host, pair):
    if (major_version(pair["jdk"]), pair["collector"]) == (23, "Shenandoah"):
        pytest.skip("with or without the agent, it often collects for ever in place of throwing the error")
    troubles.check_survived_error(host, "heap", **pair)


def test_time_lost_to_the_collector(host, pair):
    if pair["collector"].endswith("Z"):
        troubles.check_zgc_stalls(host, **pair)
    elif pair["collector"].endswith("Shenandoah"):
        troubles.check_pacing(host, **pair)
    elif pair["collector"] == "G1":
        troubles.check_g1(host, jdk=pair["jdk"])
    elif pair["collector"] == "Serial":
        troubles.check_safepoints(host, **pair)
    else:
        troubles.check_running_operation(host, **pair)


@pytest.mark.parametrize("memory, flag", [("heap", "Crash"), ("metaspace", "Exit"), ("heap", "Kill"), ("direct", "")])
def test_a_fatal_error(host, jdk, memory, flag):
    troubles.check_fatal_error(host, memory, flag, collector="Serial", jdk=jdk)


def test_an_error_of_threads(host, jdk):
    troubles.check_survived_error(host, "threads", collector="Serial", jdk=jdk)


def test_a_full_code_cache(host, jdk):
    sizes = ["-XX:ReservedCodeCacheSize=2500k"] if major_version(jdk) == 8 else [
        "-XX:+SegmentedCodeCache", "-XX:ReservedCodeCacheSize=4m", "-XX:NonNMethodCodeHeapSize=3m"]
    troubles.check_full_code_cache(host, *sizes, collector="Serial", jdk=jdk)
