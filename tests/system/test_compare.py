"""`vmctop compare`, on real JVMs under one steady load."""
import csv
import io
import re

import pytest
from harness import VMCTOP, Host, java_command
from logs import DECORATORS, pauses_us, write_log
from recorder import Recorder
from week import write_week

BEYOND = {"higher", "lower"}


def steady_jvm(young, rounds, log, name):
    flags = [f"-Xmn{young}m", "-Xms64m", "-XX:TieredStopAtLevel=1", f"-Xlog:gc*:file={log}:{DECORATORS}"]
    return java_command(*["garbage=2", "sleep=15"] * rounds, collector="Serial", flags=flags, agent=f"name={name}")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two equal runs of unequal length side by side, and then a restart of one with a larger young generation."""
    host = Host(tmp_path_factory.mktemp("runs"))
    try:
        recorder = Recorder(host, "--interval", "250ms")
        twin = host.start(steady_jvm(2, 300, "twin.log", "twin"))
        host.output(steady_jvm(2, 240, "before.log", "shop"))
        assert twin.wait() == 0
        host.output(steady_jvm(24, 240, "after.log", "shop"))
        recorder.has("cycles", len(host.show("cycles")))
        recorder.stop()
        yield host
    finally:
        host.close()


def figures(rows):
    return {row["metric"]: row for row in rows}


def test_equal_runs_do_not_differ(runs):
    rows = runs.rows("compare", "before.log", "twin.log")
    assert not [row for row in rows if row["verdict"] in BEYOND]
    assert figures(rows)["after_gc_bytes"]["verdict"] == "within_noise"
    assert "No difference is beyond the noise" in runs.vmctop("compare", "twin.log", "before.log")


def test_a_flag_change_shows_in_two_logs(runs):
    found = figures(runs.rows("compare", "before.log", "after.log"))
    assert found["cycles_per_min"]["verdict"] == "lower"
    assert -found["cycles_per_min"]["change_pct"] > found["cycles_per_min"]["noise_pct"]
    for side in "before", "after":
        pauses = pauses_us((runs.folder / f"{side}.log").read_text())
        assert (found["cycles"][side], found["pause_max_us"][side]) == (len(pauses), max(pauses))
        assert found["pause_mean_us"][side] == pytest.approx(sum(pauses) / len(pauses), abs=1)
        assert found["gc_time_pct"][side] == pytest.approx(sum(pauses) / found["observed_s"][side] / 1e4, rel=0.02)
    assert "rss_bytes" not in found and found["pause_max_us"]["verdict"] is None
    assert figures(runs.rows("compare", "after.log", "before.log"))["cycles_per_min"]["verdict"] == "higher"


def test_a_deploy_in_one_recording(runs):
    at = max(vm["start_time"] for vm in runs.show("vms"))
    options = "compare", "--from", "recording", "--at", at, "--vm", "shop"
    rows = runs.rows(*options)
    found = figures(rows)
    assert (found["cycles_per_min"]["verdict"], found["rss_bytes"]["verdict"]) == ("lower", "higher")
    assert [(row["before_text"], row["after_text"]) for row in rows if row["metric"] == "gc_flag"] == [("-Xmn2m", "-Xmn24m")]
    assert found["cycles"]["before"] + found["cycles"]["after"] == len(runs.show("cycles", "--from", "recording", "--vm", "shop"))
    assert len(list(csv.DictReader(io.StringIO(runs.vmctop(*options, "--format", "csv"))))) == len(rows)
    text = runs.vmctop(*options)
    assert "gc_flag: -Xmn2m -> -Xmn24m" in text and re.search(r"^cycles_per_min .*% lower$", text, re.MULTILINE)


def test_a_few_gcs_are_too_little(host):
    write_log(host, "a.log", "gc=2", collector="Serial")
    write_log(host, "b.log", "keep=20", "gc=6", collector="Parallel")
    rows = host.rows("compare", "a.log", "b.log")
    assert {row["verdict"] for row in rows if row["before"] is not None} <= {"too_little_data", "changed", None}
    text = host.vmctop("compare", "a.log", "b.log")
    assert "too little data" in text and "collector: Serial -> Parallel" in text


@pytest.mark.parametrize("arguments, words", [
    ([], "name two"), (["before.log"], "name two"), (["before.log", "missing.log"], "missing.log"),
    (["--from", "recording"], "go together"), (["before.log", "after.log", "--at", "1h"], "not both"),
    (["--from", "recording", "--at", "soon"], "bad time"), (["--from", "recording", "--at", "2001-01-01"], "before --at"),
    (["--from", "before.log", "--at", "+1h"], "after --at"), (["before.log", "after.log", "--vm", "none"], "no matching VM")])
def test_bad_input(runs, arguments, words):
    result = runs.run([VMCTOP, "compare", *arguments])
    assert result.returncode and words in result.stderr and not result.stdout


def test_the_time_that_the_recorder_missed_is_not_time_without_gcs(host):
    for name in "whole", "gap":
        write_week(host.folder / name, services=1, hours=1)
    for path in (host.folder / "gap").iterdir():
        path.write_text(re.sub(r"^2026-12-25T00:[1-4].*\n", "", path.read_text(), flags=re.MULTILINE))
    found = figures(host.rows("compare", "whole", "gap"))
    assert found["observed_s"]["after"] == pytest.approx(1200, abs=30)
    for metric in "cycles_per_min", "gc_time_pct":
        assert found[metric]["verdict"] == "within_noise" and abs(found[metric]["change_pct"]) < 15


def test_the_allocation_of_a_short_log_is_over_all_of_its_time(host):
    (host.folder / "gc.log").write_text("[0.000s][info][gc] Using Serial\n" + "".join(
        f"[{at}s][info][gc] GC({i}) Pause Young (Allocation Failure) 50M->0M(64M) 1.000ms\n"
        for i, at in enumerate(["9.900", "10.000"])))
    rate = figures(host.rows("compare", "gc.log", "gc.log"))["alloc_bytes_per_s"]["after"]
    assert rate == pytest.approx(10 << 20, rel=0.01)
