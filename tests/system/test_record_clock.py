"""Retention and replay when the recorder's clock is stepped, using libfaketime."""
import os
import re
import time
from collections import Counter
from datetime import datetime, timezone
from pathlib import Path

import pytest

from harness import FIXTURES, wait_for
from jstat import see_every_jvm
from recorder import FakeClock, Recorder, hour_name, names, sequence

DAY = 86400
STEPS = [31 * DAY, -31 * DAY]


def old_hours(host, *hours_ago):
    """Creates the files of a recording that has no timeline yet."""
    folder = host.folder / "recording"
    folder.mkdir(exist_ok=True)
    made = [folder / hour_name("pools", hours) for hours in hours_ago]
    for path, hours in zip(made, hours_ago):
        path.write_text("time,pool,pool_id,size_bytes,used_bytes\n")
        os.utime(path, (time.time() - 3600 * hours,) * 2)
    return made


def kept(folder):
    return {name.removesuffix(".gz") for name in names(folder)}


def await_retention(recorder):
    """Past files are compressed after the age limit was applied, which leaves one plain file for each table."""
    def plain_files():
        return Counter(path.name.split("-")[0] for path in recorder.folder.glob("*.csv"))
    wait_for(lambda: max(plain_files().values()) == 1, plain_files)


def await_snapshot(recorder):
    """Waits for a snapshot that starts after this call."""
    def count():
        return len({row["time"] for row in recorder.rows("vms")})
    before = count()
    wait_for(lambda: count() >= before + 2)


def step(recorder, clock, seconds):
    steps = recorder.log().count("the clock is")
    clock.set(seconds)
    recorder.wait_for_log("the clock is", steps + 1)
    await_snapshot(recorder)
    await_retention(recorder)


def states(host, *arguments):
    return {vm["name"]: vm["state"] for vm in host.show("vms", "--from", "recording", *arguments)}


@pytest.mark.parametrize("seconds", [*STEPS, 600, -600])
def test_a_step_and_its_undoing_lose_nothing_and_mislead_no_replay(host, seconds):
    old_hours(host, 0, 5, 29 * 24)
    everyone, clock = see_every_jvm(host), FakeClock(host)
    ending = host.java("gc", "wait", "gc", "wait", agent=f"name={host.segment}-ends")
    host.publisher(f"{host.segment}-stays", "cycles=3", "wait")
    others = set(host.objects())
    vanishing = host.publisher("vanishes", "wait")
    [vanishing_object] = set(host.objects()) - others
    recorder = Recorder(everyone, prefix=clock.prefix)
    wait_for(lambda: str(vanishing.pid) in [row["pid"] for row in recorder.rows("vms")])
    step(recorder, clock, seconds)
    ending.resume().until_waiting()
    before = kept(recorder.folder)
    step(recorder, clock, 0)
    ending.resume().wait()
    vanishing_object.write_bytes(b"")
    vanishing.kill_and_wait()
    host.publisher(f"{host.segment}-later", "wait")
    await_snapshot(recorder)
    recorder.stop()
    assert before <= kept(recorder.folder) and "deleting" not in recorder.log()
    assert states(host, "--vm", f"{host.segment}-*") == {
        f"{host.segment}-ends": "exited", f"{host.segment}-stays": "running", f"{host.segment}-later": "running"}
    assert states(host, "--vm", str(vanishing.pid)) == {"vanishes": None}
    only = ["--vm", f"{host.segment}-*"]
    assert host.show("cycles", "--from", "recording", *only) == host.show("cycles", *only)


@pytest.mark.parametrize("seconds", STEPS)
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_step_between_two_runs(host, seconds, is_killed):
    old_hours(host, 0, 5, 29 * 24)
    publisher = host.publisher("ends", "cycles=3", "wait", "cycles=2", "wait", "goodbye")
    host.publisher("stays", "wait")
    clock, before = FakeClock(host), set()
    for offset in (0, seconds, 0):
        clock.set(offset)
        recorder = Recorder(host, prefix=clock.prefix)
        await_snapshot(recorder)
        await_retention(recorder)
        recorder.process.kill_and_wait() if is_killed else recorder.stop()
        assert before <= kept(recorder.folder) and "deleting" not in recorder.log()
        if not before:
            publisher.resume().until_waiting()
        elif offset:
            publisher.resume().wait()
        before = kept(recorder.folder)
    assert sorted(sequence(recorder.rows("cycles"))) == list(range(5))
    assert states(host) == {"ends": "exited", "stays": "running"}


@pytest.mark.parametrize("seconds", STEPS)
@pytest.mark.parametrize("lost", ["timeline", "boot"])
def test_a_step_that_no_boot_clock_can_measure(host, seconds, lost):
    made = old_hours(host, 0, 5, 24)
    host.publisher("stays", "wait")
    if lost == "boot":
        Recorder(host).stop()
        timeline = host.folder / "recording/.clock"
        timeline.write_text(re.sub(r"^\S+", "earlier-boot", timeline.read_text()))
    recorder = Recorder(host, prefix=FakeClock(host, seconds).prefix)
    await_snapshot(recorder)
    await_retention(recorder)
    assert {path.name for path in made} <= kept(recorder.folder) and "deleting" not in recorder.log()


@pytest.mark.parametrize("downtime, message", [(600, "resuming after a reboot"), (-600, "behind")])
def test_a_reboot_gives_a_warning_only_if_the_clock_is_behind(host, downtime, message):
    Recorder(host).stop()
    timeline = host.folder / "recording/.clock"
    timeline.write_text(re.sub(r"^\S+", "earlier-boot", timeline.read_text()))
    # The recorder now takes this host's whole uptime to have passed since that run.
    recorder = Recorder(host, prefix=FakeClock(host, round(time.monotonic()) + downtime).prefix)
    assert message in recorder.log() and "ahead" not in recorder.log()


def test_old_files_without_a_timeline_give_no_warning(host):
    old_hours(host, 5)
    log = Recorder(host).log()
    assert "break in recording" in log and "the clock is" not in log


@pytest.mark.parametrize("seconds", STEPS)
def test_time_that_passes_after_a_step_still_expires_files(host, seconds):
    young, old = old_hours(host, 0, 20)
    host.publisher("stays", "wait")
    Recorder(host, "--keep", "1d").stop()
    Recorder(host, "--keep", "1d", prefix=FakeClock(host, seconds).prefix).stop()
    earlier = kept(young.parent) - {old.name}
    clock = FakeClock(host, 0, passes=True)
    recorder = Recorder(host, "--keep", "1d", prefix=clock.prefix)
    await_snapshot(recorder)
    await_retention(recorder)
    assert old.name in kept(recorder.folder)
    clock.set(12 * 3600)
    recorder.wait_for_log(f"deleting {old}")
    assert earlier <= kept(recorder.folder)
    clock.set(30 * 3600)
    wait_for(lambda: not earlier & kept(recorder.folder), recorder.log)
    assert all(name in recorder.log() for name in earlier)


def test_days_between_two_runs_count_if_the_kernel_confirms_them(host, own_mounts):
    young, old = old_hours(host, 0, 27 * 24)
    host.publisher("stays", "wait")
    Recorder(host).stop()
    timeline = young.with_name(".clock")
    saved = timeline.read_text()
    recorder = Recorder(host, prefix=FakeClock(host, 7 * DAY, passes=True).prefix)
    recorder.wait_for_log("the clock is 7.0d ahead")
    await_retention(recorder)
    recorder.stop()
    assert old.name in kept(recorder.folder)
    timeline.write_text(saved)
    a_week_later = [*own_mounts, "--fork", "--kill-child", "--time", f"--boottime={7 * DAY}", f"--monotonic={7 * DAY}"]
    if host.run([*a_week_later, "true"]).returncode:
        pytest.skip("time namespaces are not allowed here")
    recorder = Recorder(host, prefix=[*a_week_later, *FakeClock(host, 7 * DAY).prefix])
    recorder.wait_for_log(f"deleting {old}")
    assert young.name in kept(recorder.folder) and "the clock is" not in recorder.log()


def test_the_console_steps_through_in_the_true_order(host, terminal):
    publisher = host.publisher("steady", "cycles=1", "wait", "cycles=1", "wait", "cycles=1", "wait", "wait")
    for offset in (0, 31 * DAY, -3 * DAY):
        recorder = Recorder(host, "--interval", "1h", prefix=FakeClock(host, offset).prefix)
        recorder.stop()
        publisher.resume().until_waiting()
    snapshots = Counter(int(row["cycles"]) for row in recorder.rows("vms"))
    terminal.open("--from", "recording").sees("REPLAY +1 up")
    terminal.press("Enter").sees("last 3 of 3")
    terminal.press(".").sees("the recording ends here")
    terminal.press(*"," * snapshots[3]).sees("last 2 of 2")
    terminal.press(*"," * snapshots[2]).sees("last 1 of 1")
    terminal.press(".").sees("last 2 of 2")


def test_the_rows_alone_show_that_a_vm_has_ended(host):
    """A copy of a recording may lack the timeline."""
    publisher = host.publisher("ends", "wait", "goodbye")
    host.publisher("stays", "wait")
    Recorder(host, prefix=FakeClock(host, 31 * DAY).prefix).stop()
    publisher.resume().wait()
    host.publisher("later", "wait")
    Recorder(host).stop()
    (host.folder / "recording/.clock").unlink()
    assert states(host) == {"ends": "exited", "stays": "running", "later": "running"}


@pytest.mark.parametrize("offsets", [(0, 0, 3600), (0, -3600, -3600), (0, 31 * DAY, 0), (0, -31 * DAY, 0)])
def test_a_step_of_the_vms_own_clock_changes_no_plan(host, offsets):
    """A real leak's cycles in three periods, with the files and the timeline that the recorder would write."""
    trace = FIXTURES / "traces/tomcat-1.csv"
    header, *lines = trace.read_text().splitlines()
    cuts, periods = [0, len(lines) * 6 // 10, len(lines) * 8 // 10, len(lines)], []
    for offset, first, end in zip(offsets, cuts, cuts[1:]):
        rows = [line.split(",", 1) for line in lines[first:end]]
        times = [datetime.fromisoformat(cell).timestamp() + offset for cell, _ in rows]
        hour = times[0] // 3600
        number = 100 * sum(earlier[0] // 3600 == hour for earlier in periods)
        periods.append((min(times), max(times), offset))
        dates = [datetime.fromtimestamp(seconds, timezone.utc) for seconds in times]
        (host.folder / f"cycles-{dates[0]:%Y%m%dT%H}_{number}.csv").write_text(
            "\n".join([header, *(f"{date.isoformat()},{rest}" for date, (_, rest) in zip(dates, rows)), ""]))
    (host.folder / ".clock").write_text(f"boot 0 0 {periods[-1][1] * 1000:.0f}\n" + "".join(
        "{:.0f} {:.0f} {:.0f}\n".format(*(1000 * seconds for seconds in period)) for period in periods))
    [expected] = host.rows("plan", "--from", trace)
    [plan] = host.rows("plan", "--from", ".")
    # The peak has the time that the clock showed.
    assert expected["verdict"] == "leaking" and {**plan, "peak_time": None} == {**expected, "peak_time": None}


def test_a_step_while_the_disk_is_full(host, own_mounts):
    (host.folder / "recording").mkdir()
    publisher, clock = host.publisher("ends", "wait", "cycles=300", "wait", "goodbye"), FakeClock(host, 31 * DAY)
    host.publisher("stays", "wait")
    recorder = Recorder(host, prefix=[*own_mounts, "sh", "-c", 'mount -t tmpfs -o size=2m none recording && exec "$@"',
                                      "-", *clock.prefix])
    recorder.folder = Path(f"/proc/{recorder.process.pid}/cwd/recording")
    recorder.has("vms", 2)
    assert host.run(["dd", "if=/dev/zero", f"of={recorder.folder}/filler"]).returncode == 1
    publisher.resume().until_waiting()
    recorder.wait_for_log("No space left on device")
    clock.set(0)
    recorder.wait_for_log("the clock is")
    publisher.resume().wait()
    host.publisher("later", "wait")
    (recorder.folder / "filler").unlink()
    recorder.wait_for_log("has resumed; 0 rows were lost")
    wait_for(lambda: {vm["name"]: vm["state"] for vm in host.show("vms", "--from", recorder.folder)} == {
        "ends": "exited", "stays": "running", "later": "running"})
    assert len(host.show("cycles", "--from", recorder.folder)) == 300 and "deleting" not in recorder.log()
