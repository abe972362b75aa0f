"""`vmctop profile cpu` and `locks` on real JVMs."""
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from busy import check_contention, check_late_split, row_of, start_busy, start_sampling, timers
from harness import BUILD, JDK, TIMEOUT_S, wait_for
from profiling import assert_unharmed, finish, finish_rows, profiler_thread, refusal, start_profile, step


def catches_sigurg(pid):
    caught = int(Path(f"/proc/{pid}/status").read_text().split("SigCgt:")[1].split()[0], 16)
    return bool(caught >> signal.SIGURG - 1 & 1)


def test_a_late_profile_tells_inlined_methods_apart_and_leaves_them_compiled(host):
    jvm = start_busy(host, collector="Parallel")
    check_late_split(host, jvm)
    compiled = [line.split() for line in host.jcmd(jvm, "Compiler.codelist").splitlines() if "splitForever" in line]
    assert ["4", "0"] in [words[1:3] for words in compiled], "no code of C2's is in use"
    again = start_sampling(host, jvm, format="table")
    step(jvm, "split", 300)
    again.send_signal(signal.SIGINT)
    output, errors = again.communicate(timeout=TIMEOUT_S)
    assert b"Busy.heavy" in output and b"walks failed" in errors
    assert_unharmed(jvm)


def test_the_jvms_own_faults_pass_and_its_handlers_and_flags_are_restored(host):
    jvm = start_busy(host, "-XX:+UnlockDiagnosticVMOptions")

    def state():
        return re.findall(r"SIGSEGV: .*|DebugNonSafepoints += \w+",
                          host.jcmd(jvm, "VM.info") + host.jcmd(jvm, "VM.flags", "-all"))
    before = state()
    profile = start_sampling(host, jvm)
    during = state()
    assert len(before) == 2 and "libvmcprofile" in during[0] and during[1].endswith("true")
    assert step(jvm, "fault", 200) == 400
    finish(profile)
    assert state() == before
    assert_unharmed(jvm)


def test_the_fault_guard_works_under_libjsig(host):
    assert host.run([BUILD / "tests/jsig_fault"]).returncode == 0
    jvm = host.start_waiting(["env", f"LD_PRELOAD={JDK}/lib/libjsig.so", JDK / "bin/java", "-Xmx128m", "-cp",
                              BUILD / "busy", "Busy"], stderr=subprocess.PIPE)
    profile = start_sampling(host, jvm)
    assert step(jvm, "fault", 200) == 400
    finish(profile)
    assert step(jvm, "fault", 200) == 400
    assert_unharmed(jvm)


def test_no_code_is_discarded_that_a_full_code_cache_might_not_take_again(host):
    jvm = start_busy(host, "-XX:InitialCodeCacheSize=15m", "-XX:ReservedCodeCacheSize=16m")
    step(jvm, "split", 500)
    profile = start_sampling(host, jvm, format="table")
    step(jvm, "split", 500)
    profile.send_signal(signal.SIGINT)
    said = profile.communicate(timeout=TIMEOUT_S)[1]
    assert b"may be misattributed" in said and b"recompiled" not in said
    assert "code cache is nearly full" in refusal(host, "method", jvm.pid, "Busy.light")
    assert_unharmed(jvm)


def test_samples_match_each_threads_cpu_time_and_recursion_counts_once(host):
    jvm = start_busy(host)
    profile = start_sampling(host, jvm, "--by-thread")
    step(jvm, "recurse", 1000)
    step(jvm, "copy", 500)
    rows = finish_rows(profile)
    recurser, copier = ([row for row in rows if row["thread"] == name] for name in ("recurser", "copier"))
    assert sum(row["samples"] for row in recurser) == pytest.approx(100, abs=5)
    assert sum(row["samples"] for row in copier) == pytest.approx(50, abs=5)
    assert sum(row["self_pct"] for row in rows) == pytest.approx(100, abs=0.5)
    share = sum(row["self_pct"] for row in recurser)
    for method in ("Busy.recurse", "java.lang.Thread.run"):
        assert 0.8 * share < row_of(recurser, method)["total_pct"] < share + 0.1
    if os.uname().machine == "x86_64":
        assert row_of(copier, "Busy.copy")["total_pct"] > 0.8 * sum(row["self_pct"] for row in copier)


def test_threads_classes_and_children_come_and_go_and_the_gc_is_counted(host):
    jvm = start_busy(host, "-Xcheck:jni")
    profile = start_sampling(host, jvm, "--by-thread", format="folded")
    step(jvm, "churn", 200)
    wait_for(lambda: timers(jvm.pid) <= len(os.listdir(f"/proc/{jvm.pid}/task")), "ended threads' timers to go")
    stacks = dict(line.rsplit(" ", 1) for line in finish(profile).splitlines())
    assert any(stack.startswith("brief;java.lang.Thread.run;") for stack in stacks)
    assert any(stack.endswith(("[JVM: GC Thread]", "[JVM: VM Thread]")) for stack in stacks)
    assert all(int(samples) > 0 for samples in stacks.values())
    assert_unharmed(jvm)


def test_a_killed_vmctop_leaves_no_timer_or_handler_and_a_late_signal_does_nothing(host):
    jvm = start_busy(host)
    profile = start_sampling(host, jvm)
    assert timers(jvm.pid) and catches_sigurg(jvm.pid)
    jvm.send_signal(signal.SIGURG)
    profile.kill()
    wait_for(lambda: not profiler_thread(jvm.pid), "the profile to end")
    assert not timers(jvm.pid) and not catches_sigurg(jvm.pid)
    jvm.send_signal(signal.SIGURG)
    assert_unharmed(jvm)


def test_a_program_that_wants_the_signal_keeps_it(host):
    jvm = start_busy(host)
    profile = start_sampling(host, jvm)
    step(jvm, "handle")
    wait_for(lambda: not timers(jvm.pid), "the timers to go")
    profile.send_signal(signal.SIGINT)
    assert b"took over SIGURG" in profile.communicate(timeout=TIMEOUT_S)[1]
    assert "already handles SIGURG" in refusal(host, "cpu", jvm.pid)
    assert catches_sigurg(jvm.pid)
    assert_unharmed(jvm)


def test_the_jvm_may_exit_while_it_is_sampled(host):
    jvm = start_busy(host)
    profile = start_sampling(host, jvm)
    step(jvm, "split", 300)
    assert_unharmed(jvm)
    assert b"Busy.heavy" in profile.communicate(timeout=TIMEOUT_S)[0] and profile.returncode == 0


def test_waits_match_the_jvms_count_and_none_that_goes_on_is_lost(host):
    jvm = start_busy(host, "-Xcheck:jni")
    check_contention(host, jvm)
    [older] = finish_rows(start_profile(host, "locks", jvm.pid, "--thread", "stuck"))
    assert (older["class"], older["waits"], older["waiting"]) == (None, 1, 1)
    assert older["wait_us"] > 50_000 and older["site"].startswith("Busy.enter(")
    assert finish_rows(start_profile(host, "locks", jvm.pid, "--thread", "nobody")) == []
    assert "--by-thread does not apply" in refusal(host, "locks", jvm.pid, "--by-thread", status=2)
    assert_unharmed(jvm)


def test_waits_end_even_if_the_queue_has_overflowed(host):
    jvm = start_busy(host)
    step(jvm, "gather", 1200)
    profile = start_profile(host, "locks", jvm.pid, "--depth", "512", "--thread", "contenders")
    profile.send_signal(signal.SIGSTOP)
    step(jvm, "rush")
    profile.send_signal(signal.SIGCONT)
    profile.send_signal(signal.SIGINT)
    output, errors = profile.communicate(timeout=TIMEOUT_S)
    if b"gave up waiting" in errors or b"heard nothing" in errors:
        pytest.skip("this machine was too slow to fill the queue within the lease")
    rows = [json.loads(line) for line in output.splitlines()]
    assert b"samples were lost" in errors and sum(row["waits"] for row in rows) > 400
    assert not any(row["waiting"] for row in rows)
    assert_unharmed(jvm)
