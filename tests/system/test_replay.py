"""Replay of recordings, including those that a spreadsheet has saved, and the plans made from them."""
import csv
import gzip
import io
import re
import select
import time
from datetime import datetime

import pytest

from advice import needs_idle_cores
from harness import COLLECTORS, FIXTURES, MB, TIMEOUT_S, VMCTOP, java_command
from recorder import Recorder

TRACES = FIXTURES / "traces"
HEADER, *ROWS = csv.reader((TRACES / "h2.csv").read_text().splitlines())


def as_csv(header=HEADER, rows=ROWS, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows([header, *rows])
    return text.getvalue()


def with_cells(change, keys):
    return [[change(cell) if re.search(keys, key) else cell for key, cell in zip(HEADER, row)] for row in ROWS]


def dated(layout):
    return with_cells(lambda cell: datetime.fromisoformat(cell).strftime(layout), "time")


SPREADSHEETS = {
    "bom": lambda: as_csv().encode("utf-8-sig"),
    "tabs": lambda: as_csv(delimiter="\t").encode(),
    "carriage returns": lambda: as_csv(lineterminator="\r").encode(),
    "gzip": lambda: gzip.compress(as_csv().encode()),
    "decimal commas": lambda: as_csv(rows=with_cells(lambda cell: cell + ",00", "_us|_bytes"), delimiter=";").encode(),
    "thousands": lambda: as_csv(rows=with_cells(lambda cell: f"{int(cell):,}", "_us|_bytes")).encode(),
    "dotted thousands": lambda: as_csv(rows=with_cells(lambda cell: f"{int(cell):,}".replace(",", "."), "_us|_bytes"),
                                       delimiter=";").encode(),
    "exponents": lambda: as_csv(rows=with_cells(lambda cell: f"{int(cell):.9E}", "_bytes")).encode(),
    "header case": lambda: as_csv([key.replace("_", " ").title() for key in HEADER]).encode(),
    "moved and added columns": lambda: as_csv([*HEADER[::-1], "notes"], [[*row[::-1], "a\nb"] for row in ROWS]).encode(),
    "title and empty rows": lambda: ("GC time by VM, 2026\n\n" + as_csv(rows=[[], *ROWS, [""] * 18])).encode(),
    "capitals and a total": lambda: as_csv(rows=[*with_cells(str.upper, "type"), ["Total", *[""] * 7, "9"]]).encode(),
    "american times": lambda: as_csv(rows=dated("%m/%d/%Y %I:%M:%S.%f %p")).encode(),
    "german times": lambda: as_csv(rows=dated("%d.%m.%Y %H:%M:%S,%f"), delimiter=";").encode(),
    "serial days": lambda: as_csv(rows=with_cells(
        lambda cell: f"{datetime.fromisoformat(cell).timestamp() / 86400 + 25569:.10f}", "time")).encode(),
}


@pytest.mark.parametrize("form", SPREADSHEETS)
def test_spreadsheet_forms_read_the_same(host, form):
    (host.folder / "saved.csv").write_bytes(SPREADSHEETS[form]())
    expected = host.show("cycles", "--from", TRACES / "h2.csv")
    assert expected[0]["pause_us"] == 63612 and expected[0]["time"] == "2026-12-25T11:18:12.187Z"
    assert host.show("cycles", "--from", "saved.csv") == expected and len(expected) == 18


@pytest.mark.parametrize("text, message", [
    ("time,vm,gc_id\n\n01/02/2026 10:00,a,1\n", ":3: time is '01/02/2026 10:00': day and month are ambiguous"),
    ("time;vm;wall_us\n2026-01-02 10:00;a;64.000\n", ":2: wall_us is '64.000': it is ambiguous"),
    ("time,vm,gc_id\n18:12.2,a,1\n", ":2: time is '18:12.2': that is not a time"),
    ('time,vm,gc_id\n2026-01-02 10:00,"a\nb",1\n2026-01-02 10:00,a,####\n', ":4: gc_id is '####'"),
    ("time,vm,gc_id\n2026-01-02 10:00,a,1,5\n", ":2: 4 cells under a header of 3"),
    ("time,vm,type\n2026-01-02 10:00,a,ful\n", ":2: type is 'ful': the field has no such value"),
    ('time,vm,gc_id\n2026-01-02 10:00,"a,1\n2026-01-02 10:00,a,2\n', ":2: a quote is not closed"),
    ("time,vm,gc_id\n2026-01-02 10:00,a,1\n2026-01-02 10:00,2\n", ":3: only 2 cells"),
    ("vm,gc_id\na,1\n", ":1: the column time is missing"),
    ("time,vm,gc_id,GC_ID\n", ":1: two columns are called gc_id"),
    ("time,vm\n", ":1: too few columns"),
    ("", ":1: no header")])
def test_errors_name_the_line_and_the_cause(host, text, message):
    (host.folder / "saved.csv").write_text(text)
    result = host.run([VMCTOP, "show", "cycles", "--from", "saved.csv"])
    assert (result.returncode, result.stdout) == (2, "") and "saved.csv" + message in result.stderr


@pytest.mark.parametrize("encoding, line", [("utf-16", 1), ("utf-16-le", 1), ("utf-16-be", 1), ("utf-32", 1), ("cp1252", 2)])
def test_other_encodings_are_refused_with_the_fix(host, encoding, line):
    (host.folder / "saved.csv").write_bytes("time,name,gc_id\n2026-01-02 10:00,büro,1\n".encode(encoding))
    result = host.run([VMCTOP, "show", "cycles", "--from", "saved.csv"])
    assert (result.returncode, result.stdout) == (2, "") and re.search(f"saved.csv:{line}: .*not UTF-8.*iconv", result.stderr)


def test_a_header_beyond_the_first_block_is_found(host):
    (host.folder / "saved.csv.gz").write_bytes(gzip.compress((("x" * 9000 + "\n") * 20 + as_csv(delimiter=";")).encode()))
    assert host.show("cycles", "--from", "saved.csv.gz") == host.show("cycles", "--from", TRACES / "h2.csv")


def test_dropped_columns_are_unknown_and_a_cut_archive_is_an_error(host):
    (host.folder / "saved.csv").write_text(as_csv(HEADER[:8], [row[:8] for row in ROWS]))
    assert {row["pause_us"] for row in host.show("cycles", "--from", "saved.csv")} == {None}
    assert host.rows("plan", "--from", "saved.csv")[0]["verdict"] == "unknown"
    (host.folder / "cut.csv.gz").write_bytes(gzip.compress((TRACES / "tomcat-3.csv").read_bytes())[:-500])
    assert "cut off" in host.run([VMCTOP, "plan", "--from", "cut.csv.gz"]).stderr


@pytest.mark.parametrize("name", ["tomcat-1", "tomcat-5", "h2"])
def test_the_order_of_rows_changes_no_plan(host, name):
    header, *lines = (TRACES / f"{name}.csv").read_text().splitlines()
    (host.folder / "sorted.csv").write_text("\n".join([header, *lines[::-1], ""]))
    assert host.rows("plan", "--from", "sorted.csv") == host.rows("plan", "--from", TRACES / f"{name}.csv")


def test_times_cut_to_minutes_invent_no_leak(host):
    (host.folder / "saved.csv").write_text(re.sub(r":\d\d\.\d+Z", "", (TRACES / "tomcat-5.csv").read_text()))
    assert host.rows("plan", "--from", "saved.csv")[0]["verdict"] in ("ok", "oversized")


def test_a_vm_that_ended_unrecorded_is_not_running(host):
    gone = host.publisher("gone", "wait")
    host.publisher("stays", "wait")
    Recorder(host).stop()
    gone.kill_and_wait()
    host.vmctop("clean")
    Recorder(host).stop()
    assert [(vm["name"], vm["state"]) for vm in host.show("vms", "--from", "recording")] == [
        ("stays", "running"), ("gone", None)]


def test_more_vms_fit_only_in_what_the_cgroup_has_left(host):
    sizes = {"heap_used_bytes": 400, "heap_committed_bytes": 400, "heap_max_bytes": 400, "rss_bytes": 500,
             "host_available_bytes": 10000, "memory_limit_bytes": 2000}
    rows = [["2026-01-02 10:00", name, *(size * MB for size in sizes.values()), used * MB]
            for name, used in (("alone", 500), ("crowded", 1600))]
    (host.folder / "vms.csv").write_text(as_csv(["time", "name", *sizes, "cgroup_used_bytes"], rows))
    assert [(plan["footprint_bytes"], plan["fits_more"]) for plan in host.rows("plan", "--from", "vms.csv")] == [
        (100 * MB, 3), (100 * MB, 0)]


def test_the_plan_screen_reads_the_whole_past(host, terminal):
    for hour in range(12):
        (host.folder / f"cycles-20260101T{hour:02}.csv").write_text(
            f"time,name,type,heap_after_bytes,heap_max_bytes\n2026-01-01 {hour}:30,slow,full,{(50 + 5 * hour) * MB},{900 * MB}\n")
    terminal.open("--from", ".").press("p").sees("slow +leaking")


def test_time_range(host):
    since, until = ROWS[3][0], ROWS[9][0]
    rows = host.show("cycles", "--from", TRACES / "h2.csv", "--since", since, "--until", until)
    assert [row["gc_id"] for row in rows] == list(range(3, 10))
    assert host.only_vm("--from", TRACES / "h2.csv", "--until", until)["cycles"] == 10


def test_a_recording_gives_what_was_live(host):
    name = "=a, \"b\"\n東京 "
    recorder = Recorder(host)
    jvm = host.start_waiting(java_command("churn=100", "gc", "wait"), env={"VMC_NAME": name})
    recorder.has("vms", 3)
    jvm.resume().wait()
    recorder.stop()
    live, recorded = host.only_vm(), host.only_vm("--from", recorder.folder)
    assert recorded["name"] == name and recorded["state"] == "exited"
    # A reader's peak includes its own readings of /proc, and only the recorder saw the process.
    read = [int(row[key]) for row in recorder.rows("vms") for key in ("rss_bytes", "peak_rss_bytes") if row[key]]
    assert recorded.pop("peak_rss_bytes") == max(read) >= live.pop("peak_rss_bytes")
    assert [key for key in live if live[key] != recorded[key] and key != "host_available_bytes"] == ["time"]
    assert len(host.show("vms", "--from", recorder.folder, "--all")) == len(recorder.rows("vms"))
    [plan] = host.rows("plan", "--from", recorder.folder)
    assert 10 * MB < plan["footprint_bytes"] < 200 * MB


def test_the_console_steps_through_a_recording(host, terminal):
    recorder = Recorder(host, "--interval", "1h")
    jvm = host.java("gc", "wait", "gc=2", "wait")
    for cycles in (1, 3):
        host.vm_when(lambda vm: vm["cycles"] == cycles)
        recorder.stop()
        time.sleep(1.1)
        jvm.resume()
        recorder = Recorder(host, "--interval", "1h") if cycles == 1 else recorder
    first = recorder.rows("vms")[0]["time"]
    terminal.open("--from", recorder.folder).sees("REPLAY +1 up.*Workload")
    terminal.press("Enter").sees("last 3 of 3")
    terminal.press(".").sees("the recording ends here")
    terminal.press("g", "start", "Enter").sees("last 1 of 1")
    terminal.press(".", ".").sees("last 3 of 3")
    terminal.press("g", first, "Enter").sees("last 1 of 1")
    terminal.press(",").sees("the recording starts here")
    terminal.press("g", "teatime", "Enter").sees("write a time as")
    terminal.press("]", "Enter").sees(r"GC\(2\).*Young generation")
    assert terminal.press("q").exit_status() == 0


def test_the_plan_screen(terminal):
    terminal.open("--from", TRACES / "tomcat-1.csv").press("p").sees(r"tomcat-1 +leaking +94M +5.5m +128M.*grows 1\dM/min")


@pytest.mark.parametrize("case", csv.DictReader((TRACES / "expected.csv").read_text().splitlines()),
                         ids=lambda case: case["file"])
def test_verdicts_on_real_traces(host, case):
    [plan] = host.rows("plan", "--from", TRACES / case["file"], "--min-span", "4m")
    assert plan["verdict"] in case["verdicts"].split()
    if case["died_after_s"]:
        assert plan["full_in_min_s"] <= float(case["died_after_s"]) <= plan["full_in_max_s"] <= 4 * plan["full_in_min_s"]
    else:
        assert plan["full_in_min_s"] is None
    assert plan["fits_more"] is None


@pytest.mark.parametrize("name", ["tomcat-2", "tomcat-3", "tomcat-4", "tomcat-5", "h2"])
def test_no_part_of_a_steady_trace_is_a_leak(host, name):
    times = [line.split(",")[0] for line in (TRACES / f"{name}.csv").read_text().splitlines()[1:]]
    for until in times[len(times) // 5::len(times) // 15]:
        assert host.rows("plan", "--from", TRACES / f"{name}.csv", "--until", until)[0]["verdict"] != "leaking"


def await_output_while_it_collects(host, jvm):
    """Thousands of full GCs can take very long on a busy host, so only a lack of progress is a failure."""
    cycles = 0
    while not select.select([jvm.stdout], [], [], TIMEOUT_S)[0]:
        before, cycles = cycles, host.only_vm("--vm", str(jvm.pid))["cycles"]
        assert cycles > before


@needs_idle_cores
@pytest.mark.parametrize("collector", COLLECTORS)
def test_the_advised_heap_fixes_an_undersized_jvm(host, collector):
    # G1's old generation is the whole heap. Below 85% of that, the finding would depend on the machine's speed.
    keep = "keep=57" if collector == "G1" else "keep=50"

    def run(heap):
        jvm = host.start(java_command(keep, "gc", "garbage=3000", "sleep=300", "gc", "sleep=300", "gc", "wait",
                                      collector=collector, flags=[f"-Xmx{heap}", f"-Xms{heap}"], agent="history=8192"))
        await_output_while_it_collects(host, jvm)
        jvm.until_waiting()
        host.vm_when(lambda vm: vm["pid"] == jvm.pid and vm["live_basis"] == "exact" and vm["full_cycles"] >= 3)
        return host.rows("plan", "--vm", str(jvm.pid))[0], host.only_vm("--vm", str(jvm.pid))

    plan, starved = run("64m")
    assert plan["verdict"] == "undersized"
    assert plan["advised_heap_bytes"] >= 128 * MB and plan["fits_more"] > 0
    cured_plan, cured = run(plan["advised_heap_bytes"])
    assert cured_plan["verdict"] == "ok" and cured["full_cycles"] == 3, cured_plan["why"]
    assert cured_plan["advised_heap_bytes"] == cured["heap_max_bytes"] and cured["old_after_gc_pct"] < 75
    assert cured["cycles"] < starved["cycles"] / 2


def test_forecasts_of_real_leaks_hold(host):
    """The first forecast that calls a VM leaking is compared with when that VM really died."""
    recorder = Recorder(host)
    for collector in COLLECTORS:
        # Serial and Parallel collect the old generation only once it is full.
        flags = ["-XX:+ExitOnOutOfMemoryError", *([] if collector == "G1" else ["-XX:NewRatio=1"])]
        host.start(java_command("leak=16", collector=collector, flags=flags, agent=f"name={collector},history=8192"))
    assert [jvm.wait(timeout=300) for jvm in host.processes[1:]] == [3, 3, 3]
    recorder.stop()
    for vm in host.show("vms"):
        moments = [row["time"] for row in recorder.rows("vms") if row["vm"] == vm["vm"]][:-1:10]
        plans = ((moment, host.rows("plan", "--from", recorder.folder, "--vm", vm["vm"], "--until", moment)[0])
                 for moment in moments)
        moment, plan = next(((moment, plan) for moment, plan in plans if plan["verdict"] == "leaking"), (None, None))
        assert plan, vm["name"]
        left = (datetime.fromisoformat(vm["last_seen"]) - datetime.fromisoformat(moment)).total_seconds()
        assert plan["full_in_min_s"] <= left <= plan["full_in_max_s"], vm["name"]
