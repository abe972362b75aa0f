"""CPU samples and monitor contention on each JDK."""
import pytest

from busy import check_contention, check_late_split, row_of, start_busy, start_sampling
from harness import major_version
from profiling import assert_unharmed, finish_rows, start_profile, step, total


def test_contention_and_churn(host, jdk):
    jvm = start_busy(host, "-Xcheck:jni", collector="Parallel", jdk=jdk)
    check_contention(host, jvm)
    profile = start_sampling(host, jvm)
    step(jvm, "churn", 60)
    assert any(row["method"].startswith("[JVM: ") for row in finish_rows(profile))
    assert_unharmed(jvm)


def test_a_late_split(host, jdk):
    jvm = start_busy(host, collector="Parallel", jdk=jdk)
    check_late_split(host, jvm)
    assert_unharmed(jvm)


def test_virtual_threads(host, jdk):
    if major_version(jdk) < 21:
        pytest.skip("virtual threads came with JDK 21")
    jvm = start_busy(host, jdk=jdk)
    profile = start_sampling(host, jvm)
    step(jvm, "virtual", 100)
    assert row_of(finish_rows(profile), "Busy.heavy")["samples"] > 5
    profile = start_profile(host, "locks", jvm.pid)
    step(jvm, "virtual", 10)
    rows = finish_rows(profile)
    assert total(rows, "waits", "Busy$Till") >= 1 and total(rows, "waiting", "Busy$Till") == 0
    assert total(rows, "wait_us", "Busy$Till") > 100_000
    assert_unharmed(jvm)


@pytest.mark.parametrize("kind, threads, work", [
    ("locks", "nobody", "interrupt"), ("locks", "*", "interrupt"), ("locks", "*", "describe"), ("alloc", "*", "describe")])
def test_no_event_holds_up_a_virtual_thread(host, jdk, kind, threads, work):
    """These threads raise events while they hold a monitor that its switches need."""
    if major_version(jdk) < 21:
        pytest.skip("virtual threads came with JDK 21")
    jvm = start_busy(host, jdk=jdk)
    profile = start_profile(host, kind, jvm.pid, "--thread", threads)
    step(jvm, work, 1000)
    rows = finish_rows(profile)
    assert kind == "locks" or any("VirtualThread.toString" in row["stack"] for row in rows)
    assert threads == "*" or not rows
    assert_unharmed(jvm)
