"""Runs tests/programs/profiled/Allocator.java, and profiles it.

An estimate from n samples has a standard error of 1/sqrt(n), and every bound on one is at least five of
those wide. A profile takes a sample every 64 KB for its first 256 MB, and then ever fewer, so a
longer profile is hardly more exact. The mean of several is.
"""
import contextlib
import json
import os
import re
import signal
import subprocess
from pathlib import Path
from statistics import mean

import pytest

from harness import BUILD, JDK, TIMEOUT_S, VMCTOP, collector_flags, wait_for


def allocator_command(*flags, collector="G1", jdk=JDK, classes=BUILD / "profiled"):
    return [jdk / "bin/java", *collector_flags(collector), "-Xms256m", "-Xmx256m", *flags, "-cp", classes, "Allocator"]


def start_allocator(host, *flags, **options):
    return host.start_waiting(allocator_command(*flags, **options), stderr=subprocess.PIPE)


def step(jvm, name, count=0):
    """Returns the bytes that it allocated, by the JVM's own count."""
    jvm.stdin.write(f"{name} {count}\n".encode())
    return int(jvm.read_line())


def assert_unharmed(jvm):
    """From JDK 21 the JVM itself warns of any agent that is loaded late, and 11 warns of CMS."""
    output, errors = jvm.communicate(timeout=TIMEOUT_S)
    assert (output, jvm.returncode) == (b"", 7)
    assert [line for line in errors.splitlines() if not re.search(b"^WARNING: |was deprecated", line)] == [], errors


def profiler_thread(pid):
    for task in Path(f"/proc/{pid}/task").iterdir():
        try:
            if (task / "comm").read_text() == "vmctop-profile\n":
                return task
        except OSError:
            pass


def let_profiler_work(pid):
    """Returns once its thread, which sleeps between two rounds of work, has done a whole round."""
    task = wait_for(lambda: profiler_thread(pid), "the profiler's thread")
    sleeps = set()

    def switches():
        return (task / "status").read_text().split("\nvoluntary_ctxt_switches:")[1].split()[0]

    def has_slept_three_times():
        # Only that sleep polls two descriptors. wchan would not do: it cannot tell a thread that is
        # waiting for a CPU.
        before = switches()
        if (task / "syscall").read_text().split()[2:3] == ["0x2"] and switches() == before:
            sleeps.add(before)
        return len(sleeps) >= 3
    wait_for(has_slept_three_times, "the profiler to sleep")


def start_profile(host, kind, pid, *options, vmctop=(VMCTOP,), format="json"):
    """Returns once the profile is sampling."""
    wait_for(lambda: not profiler_thread(pid), "the last profile's thread to end")
    profile = host.start([*vmctop, "profile", kind, str(pid), "--duration", "5m", "--format", format, *options],
                         stderr=subprocess.PIPE)
    wait_for(lambda: profiler_thread(pid) or profile.poll() is not None, "the profile to start")
    assert profile.poll() is None, profile.stderr.read()
    let_profiler_work(pid)
    return profile


def interrupt(profile, status=0):
    """Returns the profile's stdout and stderr."""
    profile.send_signal(signal.SIGINT)
    output, errors = profile.communicate(timeout=TIMEOUT_S)
    assert profile.returncode == status, errors
    return output.decode(), errors.decode()


def finish(profile, status=0):
    return interrupt(profile, status)[0]


def finish_with_note(profile, status=0):
    """Returns the profile's rows and vmctop's stderr."""
    output, errors = interrupt(profile, status)
    return [json.loads(line) for line in output.splitlines()], errors


def finish_rows(profile, status=0):
    return finish_with_note(profile, status)[0]


def total(rows, key, name):
    return sum(row[key] for row in rows if row["class"] == name)


def refusal(host, *arguments, status=1):
    result = host.run([VMCTOP, "profile", *map(str, arguments)])
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    return result.stderr


def check_allocated_bytes(host, jvm):
    """Returns the last profile's rows. The standard errors are 0.55% for the bytes, and 0.7% for Garbage."""
    shares, garbage = [], []
    for _ in range(4):
        profile = start_profile(host, "alloc", jvm.pid)
        counted = step(jvm, "small", 12_000_000) + step(jvm, "medium", 6000)
        big = step(jvm, "big", 100)
        rows = finish_rows(profile)
        assert total(rows, "alloc_bytes", "long[]") == pytest.approx(big, rel=0.05)
        shares.append(sum(row["alloc_bytes"] for row in rows) / (counted + big))
        garbage.append(total(rows, "alloc_objects", "Allocator$Garbage"))
    assert mean(shares) == pytest.approx(1, rel=0.05)
    assert mean(garbage) == pytest.approx(12_000_000, rel=0.07)
    return rows


def profile_step(host, jvm, name, count):
    """Returns the profile's rows and vmctop's stderr."""
    profile = start_profile(host, "alloc", jvm.pid)
    step(jvm, name, count)
    return finish_with_note(profile)


def check_small_beside_big(host, jvm):
    """With 195 samples, the standard error is 7%."""
    rows, said = profile_step(host, jvm, "beside-big", 2000)
    assert total(rows, "alloc_objects", "Allocator$Garbage") == pytest.approx(2000 * 160, rel=0.45) and not said


def live_through_gcs(host, jvm, *options):
    """Ten full GCs. Kept is made once, Leaked before each, and Recent outlives just one."""
    profile = start_profile(host, "ages", jvm.pid, *options)
    step(jvm, "small", 1_000_000)
    step(jvm, "keep", 200_000)
    # Only the last are counted, and all together must stay below 256 MB.
    for recent in [20_000] * 9 + [200_000]:
        step(jvm, "leak", 80_000)
        step(jvm, "recent", recent)
        step(jvm, "gc")
        let_profiler_work(jvm.pid)
    return finish_rows(profile)


def check_ages(rows):
    """Checks the rows of the last GC, with the default limit. The standard errors are 3%, 4.6%, 5% and 5%."""
    by_class = {row["class"]: row for row in rows}
    leaked, kept, recent = (by_class[f"Allocator${name}"] for name in ("Leaked", "Kept", "Recent"))
    assert rows[0] is leaked and (leaked["trend"], kept["trend"], recent["trend"]) == ("rising", "steady", None)
    assert leaked["old_objects"] == pytest.approx(7 * 80_000, rel=0.2)
    assert leaked["young_objects"] == pytest.approx(3 * 80_000, rel=0.3)
    assert (kept["young_objects"], kept["old_objects"]) == (0, pytest.approx(200_000, rel=0.33))
    assert (recent["young_objects"], recent["old_objects"]) == (pytest.approx(200_000, rel=0.33), 0)
    assert "Allocator$Garbage" not in by_class
    assert all(row["total_bytes"] == row["young_bytes"] + row["old_bytes"] for row in rows)


# The heap is so large that the only GCs are those that a test requests.
NO_OTHER_GCS = ("-Xms1g", "-Xmx1g", "-Xmn600m")


def logged_gcs(log):
    return sorted({int(number) for number in re.findall(r"GC\((\d+)\)", log.read_text())})


def shop_command(folder, leaked_bytes, *flags):
    jars = [f"/usr/share/java/{name}.jar" for name in ("tomcat10-embed-core", "jakarta-annotation-api")]
    return [JDK / "bin/java", *flags, "-cp", ":".join([str(BUILD / "demo"), *jars]), "Shop", folder, str(leaked_bytes)]


def listening_port(pid):
    """Returns None until there is one."""
    sockets = set()
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            sockets.add(os.readlink(fd))
    for table in Path(f"/proc/{pid}/net").glob("tcp*"):
        for words in map(str.split, table.read_text().splitlines()[1:]):
            if words[3] == "0A" and f"socket:[{words[9]}]" in sockets:
                return int(words[1].rsplit(":", 1)[1], 16)
