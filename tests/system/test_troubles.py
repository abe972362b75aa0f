"""The JVM agent's signals beyond GC pauses. The matrix has them on every JDK and collector."""
import pytest

import troubles
from harness import JDK, MB
from stripped import stripped_copy


@pytest.mark.parametrize("collector, attach", [("G1", False), ("Z", True)])
def test_gauges_match_the_beans(host, collector, attach):
    troubles.check_gauges(host, attach, collector=collector)


def test_unused_direct_memory_is_zero_and_no_limit_is_unknown(host):
    host.java("wait", collector="Serial")
    vm = host.vm_when(lambda vm: vm["direct_max_bytes"])
    assert (vm["direct_bytes"], vm["finalizer_backlog"], vm["meta_max_bytes"], vm["stall_total_us"]) == (0, 0, None, 0)


@pytest.mark.parametrize("counters", ["-XX:+UsePerfData", "-XX:-UsePerfData"])
def test_safepoints_match_the_log(host, counters):
    troubles.check_safepoints(host, [counters], collector="Serial")


def test_an_operation_shows_while_it_lasts(host):
    troubles.check_running_operation(host, collector="Serial")


def test_zgc_stalls_are_wall_time(host):
    troubles.check_zgc_stalls(host, collector="Z")


def test_shenandoah_pacing(host):
    troubles.check_pacing(host, collector="Shenandoah")


def test_shenandoah_degenerated_cycles(host):
    troubles.check_degenerated(host, collector="Shenandoah")


def test_g1_evacuation_failures_and_humongous_bytes(host):
    troubles.check_g1(host)


def test_a_full_code_cache(host):
    vm = troubles.check_full_code_cache(host, "-XX:ReservedCodeCacheSize=6m", collector="Serial")
    assert 5.4 * MB < vm["code_used_bytes"] <= vm["code_max_bytes"] == 6 * MB


@pytest.mark.parametrize("memory", troubles.SHORTAGES)
def test_a_survived_error_names_its_memory(host, memory):
    troubles.check_survived_error(host, memory, attach=memory == "metaspace", collector="G1")


@pytest.mark.parametrize("memory, flag", [("heap", ""), ("direct", ""), ("metaspace", "Exit"), ("heap", "Crash"),
                                          ("metaspace", "Kill")])
def test_a_fatal_error_names_its_memory(host, memory, flag):
    troubles.check_fatal_error(host, memory, flag, collector="Serial")


def test_exit_on_error_needs_no_symbols(host, tmp_path_factory):
    jdk = stripped_copy(JDK, tmp_path_factory.mktemp("stripped"))
    troubles.check_fatal_error(host, "heap", "Exit", collector="Serial", jdk=jdk)


def test_errors_from_before_an_attach_are_not_reported_as_new(host):
    jvm = host.start_waiting(troubles.command("survive=heap", "survive=direct", "wait", agent=None,
                                              flags=["-XX:MaxDirectMemorySize=4m"]))
    host.vmctop("attach", str(jvm.pid))
    assert host.vm_when(lambda vm: vm["direct_bytes"])["out_of_memory_errors"] is None


@pytest.mark.parametrize("step", ["exit=3", "halt=3"])
def test_a_chosen_exit_status_is_no_error(host, step):
    host.run(troubles.command("keep=40", "gc", step, collector="Serial", flags=["-XX:+ExitOnOutOfMemoryError"]))
    vm = host.only_vm()
    assert (vm["exit_status"], vm["out_of_memory_errors"]) == (3, None)
