"""JVMs with no agent, on every JDK."""
import pytest

from jstat import check_against_jstat, row_of, see_every_jvm
from private_counters import check_private_counters


def test_counters_match_jstat(host, pair):
    check_against_jstat(host, pair["jdk"], pair["collector"])


@pytest.mark.parametrize("collector", ["Serial", "Parallel", "G1"])
def test_what_only_a_gc_updates_is_unknown_before_one(host, jdk, collector):
    jvm = see_every_jvm(host).java("wait", agent=None, jdk=jdk, collector=collector)
    vm = row_of(host, jvm.pid)
    assert (vm["cycles"], vm["gc_time_pct"], vm["meta_used_bytes"], vm["live_bytes"]) == (0, 0, None, None)
    assert vm["heap_used_bytes"] != 0


def test_private_counters_match_the_jvms_own_account(host, jdk):
    check_private_counters(host, jdk)


def test_jvm_without_counters_is_listed(host, jdk):
    jvm = see_every_jvm(host).java("gc", "wait", agent=None, jdk=jdk, flags=["-XX:-UsePerfData"])
    vm = row_of(host, jvm.pid)
    assert (vm["source"], vm["name"], vm["cycles"]) == ("process", "Workload", None)
