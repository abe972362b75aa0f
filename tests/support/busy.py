"""Runs tests/programs/busy/Busy.java, and holds the checks that every JDK must pass."""
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, JDK, collector_flags
from profiling import finish_rows, start_profile, step


def start_busy(host, *flags, collector="G1", jdk=JDK, program="Busy"):
    command = [jdk / "bin/java", *collector_flags(collector), "-Xmx128m", *flags, "-cp", BUILD / "busy", program]
    return host.start_waiting(command, stderr=subprocess.PIPE)


def start_sampling(host, jvm, *options, **format):
    return start_profile(host, "cpu", jvm.pid, *options, **format)


def row_of(rows, method):
    [row] = [row for row in rows if row["method"] == method]
    return row


def timers(pid):
    path = Path(f"/proc/{pid}/timers")
    if not path.exists():
        pytest.skip("this kernel does not list timers")
    return path.read_text().count("ClockID: ")


def check_late_split(host, jvm):
    """Both methods were inlined before the profile. With 2,500 samples, the standard error is 0.87 points."""
    step(jvm, "split", 1000)
    profile = start_sampling(host, jvm, "--thread", "splitter with a long*")
    for _ in range(50):
        step(jvm, "split", 500)
    rows = finish_rows(profile)
    assert row_of(rows, "Busy.heavy")["self_pct"] == pytest.approx(75, abs=5), rows
    assert row_of(rows, "Busy.light")["self_pct"] == pytest.approx(25, abs=5), rows
    assert row_of(rows, "Busy.splitForever")["total_pct"] > 95


def check_contention(host, jvm):
    profile = start_profile(host, "locks", jvm.pid)
    entering_us = step(jvm, "contend", 10)
    step(jvm, "jam", 300)
    rows = finish_rows(profile)
    [till], [vault] = ([row for row in rows if row["class"] == name] for name in ("Busy$Till", "Busy$Vault"))
    assert (till["waits"], till["waiting"]) == (10, 0) and till["stack"].startswith("Busy.enter(Busy.java:")
    assert 500_000 <= till["wait_us"] <= entering_us
    assert (vault["waits"], vault["waiting"]) == (1, 1) and vault["wait_us"] >= 300_000
