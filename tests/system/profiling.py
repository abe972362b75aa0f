"""Runs tests/profiled/Allocator.java, and profiles it."""
import json
import signal
import subprocess
from pathlib import Path

from harness import BUILD, JDK, PATIENCE_S, VMCTOP, collector_flags, wait_for


def allocator_command(*flags, collector="G1", jdk=JDK, classes=BUILD / "profiled"):
    return [jdk / "bin/java", *collector_flags(collector), "-Xms256m", "-Xmx256m", *flags, "-cp", classes, "Allocator"]


def start_allocator(host, *flags, **options):
    return host.start_waiting(allocator_command(*flags, **options), stderr=subprocess.PIPE)


def step(jvm, name, count=0):
    """Gives the bytes that it allocated, by the JVM's own count."""
    jvm.stdin.write(f"{name} {count}\n".encode())
    return int(jvm.read_line())


def assert_unharmed(jvm):
    """From JDK 21 the JVM itself warns of any agent that is loaded late."""
    output, errors = jvm.communicate(timeout=PATIENCE_S)
    assert (output, jvm.returncode) == (b"", 7)
    assert [line for line in errors.splitlines() if not line.startswith(b"WARNING: ")] == []


def profiler_thread(pid):
    for task in Path(f"/proc/{pid}/task").iterdir():
        try:
            if (task / "comm").read_text() == "vmctop-profile\n":
                return task
        except OSError:
            pass


def let_profiler_work(pid):
    """Returns once its thread, which naps between two rounds of work, has done a whole round."""
    task = wait_for(lambda: profiler_thread(pid), "the profiler's thread")
    naps = set()

    def has_napped_thrice():
        if "poll" in (task / "wchan").read_text():
            naps.add((task / "status").read_text().split("\nvoluntary_ctxt_switches:")[1].split()[0])
        return len(naps) >= 3
    wait_for(has_napped_thrice, "the profiler to nap")


def start_profile(host, kind, pid, *options, vmctop=(VMCTOP,), format="json"):
    """Returns once it samples."""
    wait_for(lambda: not profiler_thread(pid), "the last profile's thread to end")
    profile = host.start([*vmctop, "profile", kind, str(pid), "--duration", "5m", "--format", format, *options],
                         stderr=subprocess.PIPE)
    wait_for(lambda: profiler_thread(pid) or profile.poll() is not None, "the profile to start")
    assert profile.poll() is None, profile.stderr.read()
    let_profiler_work(pid)
    return profile


def finish(profile, status=0):
    profile.send_signal(signal.SIGINT)
    output, errors = profile.communicate(timeout=PATIENCE_S)
    assert profile.returncode == status, errors
    return output.decode()


def finish_rows(profile, **options):
    return [json.loads(line) for line in finish(profile, **options).splitlines()]


def total(rows, key, name):
    return sum(row[key] for row in rows if row["class"] == name)
