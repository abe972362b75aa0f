"""Long recordings are read through hourly summaries, which must never change what they say."""
import gzip
import json
import os
import pty
import re
import shutil
import signal
import struct
import subprocess
import zlib

import pytest
from harness import VMCTOP, wait_for
from week import HOUR_MS, START_MS, SUMMARY_HEADER_BYTES, file_name, stamp, write_week

HOURS = 9
SUMMARISED = HOURS - 2
QUESTIONS = [("show", "vms"), ("show", "findings"), ("plan",), ("plan", "--vm", "service-1"),
             ("show", "vms", "--since", stamp(START_MS + HOUR_MS // 2), "--until", stamp(START_MS + 8 * HOUR_MS + 5000))]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    write_week(folder, services=3, hours=HOURS, step_ms=20_000)
    return folder


@pytest.fixture
def week(host, original):
    return shutil.copytree(original, host.folder / "week")


def summaries(folder):
    return sorted(folder.glob(".summary-*"))


def hour_file(folder, table, hour):
    return folder / file_name(table, START_MS + hour * HOUR_MS)


def ask(host, folder, *question):
    return host.rows(*question, "--from", folder)


def row_by_row(host, folder):
    """Files with other names have no summaries."""
    plain = host.folder / "plain"
    shutil.rmtree(plain, ignore_errors=True)
    plain.mkdir()
    for number, path in enumerate(sorted(folder.glob("*.csv*"), key=lambda path: path.name.partition("-")[::-1])):
        (plain / f"{number}{''.join(path.suffixes)}").symlink_to(path)
    return plain


def assert_as_row_by_row(host, folder):
    """Only trends may differ, as they are fitted to samples that are thinned out in another order."""
    fitted = {"why", "growth_pct_per_h"}
    ours, exact = (sorted(ask(host, path, "show", "vms"), key=lambda row: row["vm"])
                   for path in (folder, row_by_row(host, folder)))
    assert len(ours) == len(exact) > 0
    for row, expected in zip(ours, exact):
        assert {key: row[key] for key in row.keys() - fitted} == {key: expected[key] for key in row.keys() - fitted}
        assert row["growth_pct_per_h"] == pytest.approx(expected["growth_pct_per_h"], rel=0.05)


def test_answers_are_the_same_with_and_without_summaries(host, week):
    cold = []
    for question in QUESTIONS:
        for path in summaries(week):
            path.unlink()
        cold.append(ask(host, week, *question))
    ask(host, week, "show", "vms")
    made = [path.stat() for path in summaries(week)]
    assert len(made) == SUMMARISED
    assert [ask(host, week, *question) for question in QUESTIONS] == cold
    assert [(status.st_ino, status.st_mtime_ns) for status in map(os.stat, summaries(week))] == \
           [(status.st_ino, status.st_mtime_ns) for status in made]
    assert [row["finding"] for row in cold[1]] == ["heap-leak"]
    assert [row["state"] for row in cold[0] if row["name"] == "service-1"] == ["running", "exited"]


@pytest.mark.parametrize("is_old", [False, True], ids=["today", "0.1.0"])
@pytest.mark.parametrize("tables", [("vms", "cycles"), ("cycles",), ("vms",)], ids="+".join)
def test_summaries_say_what_the_rows_do(host, is_old, tables):
    """A VM that has only cycles gets its counts and percentiles from them."""
    folder = host.folder / "week"
    vms = write_week(folder, services=3, hours=HOURS, step_ms=15_000, is_old=is_old, tables=tables)
    assert_as_row_by_row(host, folder)
    assert len(summaries(folder)) == SUMMARISED
    keys = "vm", "verdict", "peak_live_bytes", "peak_time", "observed_s", "advised_heap_bytes", "advised_limit_bytes"
    ours, exact = (sorted([row[key] for key in keys] for row in ask(host, path, "plan", "--min-span", "1h"))
                   for path in (folder, row_by_row(host, folder)))
    assert ours == exact
    if tables == ("cycles",):
        assert {row["vm"]: (row["cycles"], row["pause_total_us"], row["pause_max_us"])
                for row in ask(host, folder, "show", "vms")} == \
               {vm.id: (vm.cycles, vm.pause_us, vm.pause_max_us) for vm in vms}


def test_recorded_findings_of_a_vm_that_ended_hours_ago(host, week):
    """It had a critical finding for a while, and two others at its end."""
    ended = next(row for row in ask(host, week, "show", "vms") if row["state"] == "exited")
    hour = int(ended["time"][11:13])
    snapshots = hour_file(week, "vms", hour)
    header, *lines = snapshots.read_text().splitlines()
    rows = [dict(zip(header.split(","), line.split(","))) for line in lines]
    own = [row for row in rows if row["vm"] == ended["vm"]]
    own[-1].update(finding="heap-too-small", severity="warning", why="at its end")
    snapshots.write_text("\n".join([header, *(",".join(row.values()) for row in rows)]) + "\n")
    findings = [(own[5], "long-pause", "critical", "at its worst"), (own[9], "long-pause", "warning", "later"),
                (own[-1], "heap-too-small", "warning", "at its end"), (own[-1], "humongous", "info", "also, at its end")]
    hour_file(week, "findings", hour).write_text("time,vm,name,finding,severity,summary,advice\n" + "".join(
        f'{row["time"]},{row["vm"]},{row["name"]},{finding},{severity},"{summary}",advice\n'
        for row, finding, severity, summary in findings))
    now = START_MS + HOURS * HOUR_MS
    (week / ".clock").write_text(f"boot 0 {now} {now}\n{START_MS} {now} 0\n")
    for _ in range(2):
        assert [row["summary"] for row in ask(host, week, "show", "findings")] == ["at its end", "also, at its end"]
        host.vmctop("report", "--from", week, "--output", "week.html")
        assert "t its worst" in (host.folder / "week.html").read_text()
    assert hour < SUMMARISED == len(summaries(week))


def only_cycles(week):
    for path in week.glob("vms-*"):
        path.unlink()
    return week


def test_an_edit_that_keeps_size_and_time_is_noticed(host, week):
    before = ask(host, only_cycles(week), "show", "vms")
    assert len(summaries(week)) == SUMMARISED
    path = hour_file(week, "cycles", 2)
    status = path.stat()
    path.write_text(path.read_text().replace(",mixed,", ",full ,"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert {row["full_cycles"] for row in before} == {0}
    assert sum(row["full_cycles"] for row in ask(host, week, "show", "vms")) == path.read_text().count(",full ,") > 0


def with_checksum(content):
    return content[:SUMMARY_HEADER_BYTES - 16] + struct.pack("=QQ", len(content) - SUMMARY_HEADER_BYTES,
                                                     zlib.crc32(content[SUMMARY_HEADER_BYTES:])) + content[SUMMARY_HEADER_BYTES:]


DAMAGES = {
    "empty": lambda content, other: b"",
    "cut": lambda content, other: content[:-100],
    "flipped": lambda content, other: content[:500] + bytes([content[500] ^ 1]) + content[501:],
    "another hour's": lambda content, other: other,
    "another version": lambda content, other: content[:8] + bytes([content[8] ^ 1]) + content[9:],
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_bad_summary_is_made_again(host, week, damage):
    expected = ask(host, week, "plan")
    path, other = summaries(week)[2:4]
    content = path.read_bytes()
    path.write_bytes(DAMAGES[damage](content, other.read_bytes()))
    assert ask(host, week, "plan") == expected
    assert path.read_bytes() == content


def test_a_summary_that_others_could_have_written_is_not_trusted(host, week):
    expected = ask(host, week, "show", "vms")
    assert "exited" in [row["state"] for row in expected]
    for path in summaries(week):
        path.write_bytes(with_checksum(path.read_bytes().replace(b"hotspot", b"forgery")))
    assert "forgery" in json.dumps(ask(host, week, "show", "vms"))
    for path in summaries(week):
        path.chmod(0o666)
    assert ask(host, week, "show", "vms") == expected


def test_a_summary_that_is_cut_under_a_right_checksum_is_left_out(host, week):
    ask(host, week, "show", "vms")
    path = summaries(week)[2]
    path.write_bytes(with_checksum(path.read_bytes()[:-100]))
    assert_as_row_by_row(host, week)


@pytest.mark.parametrize("mode", [0o600, 0o640], ids=oct)
def test_summaries_have_the_files_permissions(host, week, mode):
    for path in week.iterdir():
        path.chmod(mode | (0o004 if "cycles" in path.name else 0))
    ask(host, week, "show", "vms")
    assert {path.stat().st_mode & 0o777 for path in summaries(week)} == {mode}


def test_a_read_only_folder_has_its_summaries_in_the_cache(host, week, original):
    expected = ask(host, shutil.copytree(original, host.folder / "writable"), "plan")
    cache = host.folder / "vmctop/summaries"
    week.chmod(0o555)
    try:
        assert ask(host, week, "plan") == expected
        kept = {path: path.stat().st_ino for path in cache.iterdir()}
        assert ask(host, week, "plan") == expected
        nowhere = host.vmctop("plan", "--from", week, "--format", "csv", env={"XDG_CACHE_HOME": "", "HOME": ""})
        assert nowhere == host.vmctop("plan", "--from", week, "--format", "csv")
    finally:
        week.chmod(0o755)
    assert summaries(week) == []
    assert len(kept) == SUMMARISED and kept == {path: path.stat().st_ino for path in cache.iterdir()}
    assert {path.stat().st_mode & 0o777 for path in (cache, *kept)} == {0o700, 0o600}


def repeat_in_next_hour(week):
    header, *earlier = hour_file(week, "cycles", 2).read_text().splitlines(keepends=True)
    later = hour_file(week, "cycles", 3)
    later.write_text(later.read_text().replace(header, header + "".join(earlier[-30:])))


def repeat_in_last_hour(week):
    with hour_file(week, "cycles", HOURS - 1).open("a") as file:
        file.writelines(hour_file(week, "cycles", 2).read_text().splitlines(keepends=True)[50:80])


def repeat_each_row(week):
    path = hour_file(week, "cycles", 2)
    path.write_text("".join(2 * line for line in path.read_text().splitlines(keepends=True)))


def keep_compressed_copy(week):
    path = hour_file(week, "cycles", 2)
    path.with_suffix(".csv.gz").write_bytes(gzip.compress(path.read_bytes()))


def export(week):
    shutil.copy(hour_file(week, "cycles", 2), week / "export.csv")


def export_without_seq(week):
    (week / "export.csv").write_text(hour_file(week, "cycles", 2).read_text().replace("seq,gc_id", "a,b"))


def reverse_rows(week):
    path = hour_file(week, "cycles", 2)
    header, *rows = path.read_text().splitlines(keepends=True)
    path.write_text(header + "".join(reversed(rows)))


@pytest.mark.parametrize("change", [repeat_in_next_hour, repeat_in_last_hour, repeat_each_row, keep_compressed_copy,
                                    export, export_without_seq, reverse_rows], ids=lambda change: change.__name__)
def test_each_cycle_counts_once(host, week, change):
    def totals():
        result = host.run([VMCTOP, "show", "vms", "--from", week, "--format", "csv", "--sort", "vm", "--fields",
                           "vm,cycles,pause_total_us,pause_p50_us,pause_p99_us,old_collections"], check=True)
        return result.stdout

    only_cycles(week)
    expected = totals()
    assert len(summaries(week)) == SUMMARISED
    change(week)
    assert [totals(), totals()] == [expected, expected]


def test_names_may_stand_in_for_ids(host, week):
    """The restart then sets seq back to 0."""
    for path in week.iterdir():
        path.write_text(re.sub(r",[0-9a-f]{16},(service-\d),", r",\1,\1,", path.read_text()))
    assert_as_row_by_row(host, only_cycles(week))
    assert len(summaries(week)) > 0


def test_a_damaged_row_is_reported_each_time(host, week):
    path = hour_file(week, "vms", 3)
    path.write_text(path.read_text().replace(",running,", ",walking,", 1))
    for _ in range(2):
        result = host.run([VMCTOP, "show", "vms", "--from", week], check=True)
        assert f"{path}:2: state is 'walking'" in result.stderr


def test_a_step_of_the_clock_does_not_hide_a_leak(host):
    """After eight hours the clock is set back by five, so five hours are recorded twice."""
    folder, step_ms, step_at = host.folder / "week", 5 * HOUR_MS, START_MS + 8 * HOUR_MS
    vms = write_week(folder, services=2, hours=16, step_ms=15_000, tables=("cycles",))
    steady = ask(host, shutil.copytree(folder, host.folder / "steady"), "show", "vms")
    for hour_ms in range(step_at, START_MS + 16 * HOUR_MS, HOUR_MS):
        path, name = folder / file_name("cycles", hour_ms), file_name("cycles", hour_ms - step_ms)
        text = path.read_text().replace(stamp(hour_ms)[:13], stamp(hour_ms - step_ms)[:13])
        path.unlink()
        (folder / name.replace(".csv", "_100.csv" if hour_ms - step_ms < step_at else ".csv")).write_text(text)
    now = START_MS + 11 * HOUR_MS
    (folder / ".clock").write_text(f"boot 0 {now + step_ms} {now}\n{START_MS} {step_at - 1} 0\n"
                                   f"{step_at - step_ms} {now} {-step_ms}\n")
    cold = ask(host, folder, "show", "vms")
    assert len(summaries(folder)) == 16 - 4 and ask(host, folder, "show", "vms") == cold
    assert {row["vm"]: row["cycles"] for row in cold} == {vm.id: vm.cycles for vm in vms}
    assert cold[0]["finding"] == steady[0]["finding"] == "heap-leak"
    assert cold[0]["growth_pct_per_h"] == pytest.approx(steady[0]["growth_pct_per_h"], rel=0.02)


def test_a_window_leaves_far_hours_unread(host, week):
    for hour in (0, 1, HOURS - 1):
        for table in ("vms", "cycles"):
            hour_file(week, table, hour).write_bytes(b"\x1f\x8bdamaged")
    window = "--since", stamp(START_MS + 4 * HOUR_MS - 300_000), "--until", stamp(START_MS + 4 * HOUR_MS + 300_000)
    for table, count in (("vms", 3), ("cycles", 3 * 21), ("summary", 3)):
        for selection in ((), ("--vm", "service-*")):
            result = host.run([VMCTOP, "show", table, "--from", week, "--format", "csv", *window, *selection])
            assert result.stderr == "" and len(result.stdout.splitlines()) > count


def test_the_recorder_makes_and_deletes_summaries(host, week):
    expected = ask(host, week, "show", "vms", "--fields", "vm,cycles,state")
    orphan = week / ".summary-20200101T00"
    orphan.write_text("of files that are gone")
    recorder = host.start([VMCTOP, "record", week, "--keep", "3650d"], stderr=subprocess.DEVNULL)
    wait_for(lambda: len(summaries(week)) == HOURS and not orphan.exists() and
             all(path.stat().st_mtime_ns >= max(file.stat().st_ctime_ns for file in week.glob(f"*{path.name[-11:]}.csv*"))
                 for path in summaries(week)) and not list(week.glob("*.csv")), "the summaries")
    recorder.terminate()
    recorder.wait()
    made = [path.stat().st_ino for path in summaries(week)]
    assert ask(host, week, "show", "vms", "--fields", "vm,cycles,state") == expected
    assert [path.stat().st_ino for path in summaries(week)] == made
    assert {path.stat().st_mode & 0o777 for path in summaries(week)} == {0o600}

    limit = sum(path.stat().st_size for path in week.iterdir()) // 2
    host.start([VMCTOP, "record", week, "--keep", "3650d", "--keep-size", str(limit)], stderr=subprocess.DEVNULL)
    wait_for(lambda: len(summaries(week)) == HOURS // 2 == len(list(week.glob("vms-*"))), "half of the hours to go")


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    """Takes a minute to read in full, since old hours are links to one large file. The last hours are small."""
    folder = tmp_path_factory.mktemp("slow")
    write_week(folder / "large", services=80, hours=1, tables=("vms",))
    write_week(folder / "week", services=3, hours=3, step_ms=60_000)
    for hour in range(-2000, 0):
        os.link(hour_file(folder / "large", "vms", 0), hour_file(folder / "week", "vms", hour))
    return folder / "week"


def test_a_terminal_shows_progress_and_ctrl_c_leaves_only_whole_files(host, slow):
    ours, theirs = pty.openpty()
    process = host.start([VMCTOP, "plan", "--from", slow], stderr=theirs)
    seen = b""
    while b"%" not in seen:
        seen += os.read(ours, 100)
    process.send_signal(signal.SIGINT)
    assert process.wait() == -signal.SIGINT and b"reading: " in seen
    os.close(ours)
    os.close(theirs)
    for path in summaries(slow):
        assert len(path.name) == len(".summary-20261225T00") and with_checksum(path.read_bytes()) == path.read_bytes()


def test_the_console_answers_keys_while_it_reads(terminal, slow):
    terminal.open("--from", slow)
    terminal.sees("service-2")
    terminal.press("p")
    terminal.sees(r"(?s)Plan.*Reading +\d+% +Esc cancels")
    terminal.press("Escape")
    terminal.when(lambda screen: "cancelled" in screen and "service-2" in screen and "Reading" not in screen)
    terminal.press("p")
    terminal.sees("Reading")
    terminal.press("v")
    terminal.sees(r"(?s)service-2.*Reading")
    terminal.press("q")
    assert terminal.exit_status() == 0


def test_the_console_answers_keys_while_it_reads_a_log(terminal, host):
    log = host.folder / "gc.log.gz"
    lines = "".join(f"[{number}.000s][info][gc] GC({number}) Pause Young (Normal) (G1 Evacuation Pause) "
                    f"{50 + number % 37}M->9M(64M) 1.{number % 997:03}ms\n" for number in range(100_000))
    log.write_bytes(gzip.compress(("[0.001s][info][gc] Using G1\n" + lines).encode(), 1) * 300)
    terminal.open("--from", log)
    terminal.sees(r"Reading +\d+%")
    terminal.press("q")
    assert terminal.exit_status() == 0
