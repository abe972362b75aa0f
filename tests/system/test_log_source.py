"""GC log files as people have them: rotated, packed, cut, joined, and mixed into other output."""
import gzip
import json
import random
import re
import subprocess

import pytest

from harness import MB, VMCTOP, Host, java_command
from logs import essence, gc_ids, pauses_us, write_log

STEPS = ["gc", *["churn=30", "sleep=30"] * 8, "gc"]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """One run's log with dates, and with uptimes alone. Its cycles are the reference."""
    host = Host(tmp_path_factory.mktemp("logs"))
    dated = write_log(host, "dated.log", *STEPS, flags=["-Xlog:gc*,safepoint:file=undated.log"])
    cycles = host.show("cycles", "--from", "dated.log")
    assert sum(row["pause_us"] for row in cycles) == sum(pauses_us(dated)) and len(cycles) > 10
    assert [row["gc_id"] for row in cycles if row["pauses"]] == gc_ids(dated)
    return {"dated": dated, "undated": (host.folder / "undated.log").read_text(), "cycles": cycles}


def save(host, content, name="gc.log"):
    path = host.folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def read(host, table, path, *options):
    """Returns the rows and the warnings."""
    result = host.run([VMCTOP, "show", table, "--from", path, "--format", "json", *options])
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def each_line(form):
    return lambda text: "".join(form(line) + "\n" for line in text.splitlines())


def in_json(line):
    quoted = json.dumps(line + "\n").replace(">", "\\u003e")
    return f'{{"log":{quoted},"stream":"stdout","time":"2026-12-25T11:18:12.187654321Z"}}'


def among_output(text):
    chance = random.Random(1)
    others = ["[2026-12-25T11:18:12,187][INFO ][o.e.n.Node] started\n", "\tat Shop.main(Shop.java:7)\n", "\n",
              "größe [0] 17M->4M\n", "progress 50%...", "x" * 200_000 + "\n", "[GC is what we fear]\n",
              "[GC-Monitor] checked\n", "[gc] cleaned 5 sessions\n"]
    return "".join(chance.choice(others) * (chance.random() < 0.3) + line for line in text.splitlines(True))


FORMS = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "pasted from a page": lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
    "no last newline": lambda text: text.rstrip("\n"),
    "truncated under its writer": lambda text: b"\0" * 300_000 + text.encode(),
    "among output": among_output,
    "journald": each_line(lambda line: f"Dec 25 11:18:12 web1 java[4242]: {line}"),
    "journald, iso": each_line(lambda line: f"2026-12-25T11:18:12+01:00 web1 java[4242]: {line}"),
    "journald, json": each_line(lambda line: json.dumps({"_PID": "42", "MESSAGE": line}, separators=(",", ":"))),
    "docker": each_line(in_json),
    "docker compose": each_line(lambda line: f"\033[36mshop-1  |\033[0m {line}"),
    "cri": each_line(lambda line: f"2026-12-25T11:18:12.187654321+01:00 stdout F {line}"),
    "kubectl": each_line(lambda line: f"[pod/shop-5d8f/app] 2026-12-25T11:18:12.187654321Z {line}"),
    "another prefix": each_line(lambda line: f"\033[32mINFO\033[0m  | jvm 1 | 2026/12/25 11:18:12 | {line}")}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_cycles(host, made, form):
    rows, warnings = read(host, "cycles", save(host, FORMS[form](made["dated"])))
    assert essence(rows) == essence(made["cycles"]) and warnings == ""
    assert [row["time"] for row in rows] == [row["time"] for row in made["cycles"]]


@pytest.mark.parametrize("decorators", ["none", "utctime", "timemillis,tid", "uptimemillis,level", "timenanos,tags",
                                        "time,utctime,uptime,timemillis,uptimemillis,timenanos,uptimenanos,hostname,"
                                        "pid,tid,level,tags"])
def test_any_decorators_and_a_decimal_comma(host, german, decorators):
    text = write_log(host, "gc.log", "churn=100", "gc", decorators=decorators, env=german)
    assert re.search(r"\d,\d{3}ms", text)
    [vm], warnings = read(host, "vms", "gc.log")
    assert (vm["pause_total_us"], vm["collector"], vm["state"], warnings) == (sum(pauses_us(text)), "G1", "exited", "")
    assert (vm["pid"] is not None, vm["host"] is not None) == ("pid" in decorators, "hostname" in decorators)
    if decorators == "none":
        assert vm["time"] is vm["gc_time_pct"] is vm["uptime_s"] is None
        assert host.rows("plan", "--from", "gc.log")[0]["verdict"] == "unknown"
        assert "the log has no times" in " ".join(host.vmctop("explain", "gc.log").split())
    else:
        assert vm["gc_time_pct"] == pytest.approx(vm["pause_total_us"] / 1e4 / vm["window_s"], rel=0.02)
        assert vm["time"].startswith("PT") == (decorators in ("uptimemillis,level", "timenanos,tags"))


def test_without_dates_times_are_relative_and_shown_so(host, made):
    name = save(host, made["undated"])
    cycles = host.show("cycles", "--from", name)
    seconds = [float(re.fullmatch(r"PT(\d+\.\d{3})S", row["time"])[1]) for row in cycles]
    first_end = float(re.search(r"\[([\d.]+)s\].*GC\(0\) Pause.*ms", made["undated"])[1])
    assert seconds[0] + cycles[0]["pause_us"] / 1e6 == pytest.approx(first_end, abs=0.002)
    assert re.search(r"^ *\+0:00:0\d ", host.vmctop("show", "cycles", "--from", name), re.M)
    assert "times count from the JVM's start" in " ".join(host.vmctop("explain", name).split())
    marking = max(start for row, start in zip(cycles, seconds) if row["type"] == "concurrent")
    for since in (sorted(seconds)[len(seconds) // 2], marking, round(marking + 0.001, 3)):
        later = host.show("cycles", "--from", name, "--since", f"+{since}s")
        assert essence(later) == essence([row for row, start in zip(cycles, seconds) if start >= since])
    refused = host.run([VMCTOP, "show", "cycles", "--from", name, "--since", "2h"])
    assert refused.returncode == 2 and "has no dates" in refused.stderr
    save(host, host.vmctop("show", "cycles", "--from", name, "--format", "csv"), "cycles.csv")
    assert host.show("cycles", "--from", "cycles.csv") == cycles


def test_a_prefix_gives_the_dates_that_the_log_lacks(host, made):
    [vm], _ = read(host, "vms", save(host, FORMS["kubectl"](made["undated"])))
    assert vm["start_time"].startswith("2026-12-25T11:18:1") and vm["name"] == "shop-5d8f"


def test_since_and_until_count_what_began_in_between(host, made):
    starts = sorted(row["time"] for row in made["cycles"] if row["type"] != "concurrent")
    span = ["--since", starts[2], "--until", starts[-3]]
    wanted = [row for row in made["cycles"] if starts[2] <= row["time"] <= starts[-3]]
    name = save(host, made["dated"])
    whole = [row for row in host.show("cycles", "--from", name, *span) if row["type"] != "concurrent"]
    assert essence(whole) == essence([row for row in wanted if row["type"] != "concurrent"])
    vm = host.only_vm("--from", name, *span)
    assert (vm["young_cycles"] + vm["full_cycles"], vm["state"]) == (len(whole), None)


def test_stamps_that_are_cut_differently_move_no_gc_out_of_the_window(host):
    pause = "[info][gc] GC({}) Pause Young (Normal) (G1 Evacuation Pause) 40M->10M(64M) 1.000ms\n"
    name = save(host, "".join(f"[2026-12-25T11:00:0{i}.30{i % 2}+0000][{i + 1}.000s]" + pause.format(i) for i in range(6)))
    for first, row in enumerate(host.show("cycles", "--from", name)):
        since = ["--from", name, "--since", row["time"]]
        assert host.only_vm(*since)["cycles"] == len(host.show("cycles", *since)) == 6 - first


def pieces(text, count):
    lines = text.splitlines(True)
    return ["".join(lines[len(lines) * i // count:len(lines) * (i + 1) // count]) for i in range(count)]


@pytest.mark.parametrize("kind", ["dated", "undated"])
def test_a_rotated_set_in_any_order(host, made, kind):
    names = ["gc.log.3", "gc.log.4.gz", "gc.log.0", "gc.log.1.gz", "gc.log"]
    for name, piece in zip(names, pieces(made[kind], 5)):
        save(host, gzip.compress(piece.encode()) if name.endswith(".gz") else piece, f"logs/{name}")
    save(host, "nothing of interest\n", "logs/app.log")
    save(host, gzip.compress((host.folder / "logs/gc.log.0").read_bytes()), "logs/gc.log.0.gz")
    rows, warnings = read(host, "cycles", "logs")
    assert essence(rows) == essence(made["cycles"])
    assert "gc.log.0.gz is a copy of" in warnings and "app.log has no line of a GC log" in warnings
    assert essence(read(host, "cycles", "logs/gc.log*")[0]) == essence(made["cycles"])
    told = " ".join(host.vmctop("explain", *(f"logs/{name}" for name in sorted(names))).split())
    assert told.count("(GC log,") == 1 and f"has {len(rows)} GCs" in told
    assert "name 'logs/gc.log*' to read all" in read(host, "vms", "logs/gc.log")[1]


@pytest.mark.parametrize("names", ["0 1 2 3 4", "7 8 9 10 0"])
def test_files_that_begin_in_the_same_millisecond(host, names):
    def phases(name):
        return "".join(f"[0.068s][info][gc,phases] GC(1) {name} {number}: 0.0ms\n" for number in range(70))

    def pause(time, gc_id):
        return f"[{time}s][info][gc] GC({gc_id}) Pause Young (Normal) (G1 Evacuation Pause) 9M->2M(64M) 0.100ms\n"

    parts = ["[0.003s][info][gc] Using G1\n" + pause(0.031, 0), phases("a"), phases("b") + pause(0.068, 1), phases("c"),
             phases("d") + pause(0.091, 2)]
    for name, part in zip(names.split(), parts):
        save(host, part, f"logs/gc.log.{name}")
    rows, warnings = read(host, "cycles", "logs")
    assert [row["gc_id"] for row in rows] == [0, 1, 2] and warnings == ""


def test_files_that_were_joined_out_of_order_are_pointed_out(host, made):
    """Wherever the newest file begins, which may be in a marking cycle that began some GCs before."""
    lines = made["dated"].splitlines(True)
    for cut in range(len(lines) // 2, len(lines) * 3 // 4):
        vms, warnings = read(host, "vms", save(host, "".join(lines[cut:] + lines[:cut])))
        assert sum(vm["pause_total_us"] for vm in vms) == sum(pauses_us(made["dated"])), lines[cut]
        assert "out of order" in warnings, lines[cut]


def test_a_cut_run_before_another_run_is_not_out_of_order(host, made):
    vms, warnings = read(host, "vms", save(host, pieces(made["dated"], 3)[1] + made["dated"]))
    assert len(vms) == 2 and "out of order" not in warnings


def test_a_missing_file_is_counted(host, made):
    first, missing, last = pieces(made["dated"], 3)
    save(host, first, "logs/gc.log.0")
    save(host, last, "logs/gc.log")
    [vm], warnings = read(host, "vms", "logs")
    assert vm["pause_total_us"] == sum(pauses_us(first + last))
    assert 0 < vm["lost_records"] <= len(gc_ids(missing)) + 1 and "a file or lines are missing" in warnings


@pytest.mark.parametrize("decorators", ["time,level,tags", "uptime", "none"])
def test_several_lives_in_one_file(host, decorators):
    texts = [write_log(host, f"{collector}.log", f"gc={count}", decorators=decorators, collector=collector)
             for count, collector in enumerate(["Serial", "G1", "Serial"], 1)]
    vms, warnings = read(host, "vms", save(host, "".join(texts)))
    assert sorted((vm["full_cycles"], vm["collector"], vm["pause_total_us"]) for vm in vms) == \
        [(count, collector, sum(pauses_us(text)))
         for count, (collector, text) in enumerate(zip(["Serial", "G1", "Serial"], texts), 1)]
    assert len({vm["vm"] for vm in vms}) == 3 and warnings == ""


def test_two_lives_in_one_rotated_set(host, made):
    other = write_log(host, "other.log", "gc=120", decorators="uptime,level,tags")
    for number, piece in enumerate(pieces(made["undated"], 3) + pieces(other, 3)):
        save(host, piece, f"logs/gc.log.{(number + 4) % 6}")
    vms, _ = read(host, "vms", "logs")
    assert {vm["pause_total_us"] for vm in vms} == {sum(pauses_us(text)) for text in (made["undated"], other)}


def test_two_jvms_side_by_side_in_a_journal(host, made):
    lines = [f"Dec 25 11:18:12 web1 java[{pid}]: {line}\n" for line in made["dated"].splitlines() for pid in (7, 8)]
    name = save(host, "".join(lines))
    assert [(vm["name"], vm["host"], vm["pid"]) for vm in sorted(read(host, "vms", name)[0], key=lambda vm: vm["pid"])] == \
        [("java", "web1", 7), ("java", "web1", 8)]
    assert essence(read(host, "cycles", name, "--vm", "8")[0]) == essence(made["cycles"])


def test_two_containers_of_a_pod(host, made):
    lines = [f"[pod/shop/{container}] {line}\n" for line in made["dated"].splitlines() for container in ("app", "proxy")]
    vms, warnings = read(host, "vms", save(host, "".join(lines)))
    assert [vm["cycles"] for vm in vms] == [len(made["cycles"])] * 2 and warnings == ""


def test_any_tail_of_a_log_has_true_rates_and_no_verdict_from_a_moment(host, made):
    lines = made["undated"].splitlines(True)
    times = [float(re.match(r"\[([\d.]+)s", line)[1]) + 9000 for line in lines]
    lines = [re.sub(r"[\d.]+", f"{time:.3f}", line, count=1) for time, line in zip(times, lines)]
    last = max(i for i, line in enumerate(lines) if re.search(r"Pause Young.*ms", line))
    for first in range(last - 20, last + 3):
        [vm], warnings = read(host, "vms", save(host, "".join(lines[first:])))
        safepoints_ns = map(int, re.findall(r"Total: (\d+) ns", "".join(lines[first:])))
        longest_s = max(max(pauses_us("".join(lines[first:]))) / 1e6, max(safepoints_ns) / 1e9)
        assert vm["window_s"] <= times[-1] - times[first] + longest_s + 0.002, first
        assert (vm["pause_total_us"], warnings) == (sum(pauses_us("".join(lines[first:]))), ""), first
        assert vm["finding"] != "gc-overhead" or vm["pause_total_us"] > 3e6, first


def test_a_marking_that_ends_in_the_first_line_does_not_widen_the_window(host):
    text = ("[9000.000s][info][gc] GC(40) Concurrent Mark Cycle 6000.000ms\n"
            "[9001.000s][info][gc] GC(45) Pause Young (Normal) (G1 Evacuation Pause) 40M->10M(64M) 200.000ms\n")
    vm = host.only_vm("--from", save(host, text))
    assert (vm["window_s"], vm["gc_time_pct"]) == (1, 20)


def test_single_missing_gcs_are_counted(host):
    text = write_log(host, "real.log", "gc=12", selection="gc")
    kept = "".join(line for line in text.splitlines(True) if not re.search(r"GC\((3|6|7)\)", line))
    assert host.only_vm("--from", save(host, kept))["lost_records"] == 3


def test_details_without_the_gcs_give_no_counts(host):
    write_log(host, "gc.log", "gc=12", selection="gc+heap,safepoint")
    [vm], warnings = read(host, "vms", "gc.log")
    assert vm["cycles"] is vm["pause_total_us"] is vm["gc_time_pct"] is None and "the tag gc" in warnings


def test_a_clock_that_was_set_back(host):
    lines = write_log(host, "real.log", "gc=30", selection="gc", decorators="none").splitlines()
    text = "".join(f"[2026-12-25T{11 - (i > 15)}:{i:02}:00.000+0000] {line}\n" for i, line in enumerate(lines))
    vm = host.only_vm("--from", save(host, text))
    assert (vm["cycles"], vm["window_explicit_cycles"], vm["last_seen"]) == (30, 1, "2026-12-25T10:30:00.000Z")


def test_cut_and_damaged_lines_are_counted(host, made):
    lines = made["dated"].splitlines(True)
    first, second, *_, last = [i for i, line in enumerate(lines) if re.search(r"Pause (Young|Full).*ms", line)]
    kept = lines[first + 1:second] + lines[second + 1:last]
    text = lines[first][70:] + "".join(lines[first + 1:second]) + lines[second].replace("->", "=>") + \
        "".join(lines[second + 1:last]) + lines[last][:-6]
    [vm], warnings = read(host, "vms", save(host, text))
    assert vm["pause_total_us"] == sum(pauses_us("".join(kept)))
    assert "gc.log: 3 GC lines were not understood, the first at line 1" in warnings


def test_a_cut_gzip_gives_what_it_has(host, made):
    packed = gzip.compress(made["dated"].encode())
    [vm], warnings = read(host, "vms", save(host, packed[:len(packed) * 2 // 3], "gc.log.gz"))
    assert 0 < vm["cycles"] < len(made["cycles"]) and "damaged or cut off" in warnings


def test_a_pipe(host, made):
    for path in ("-", "/dev/stdin"):
        result = subprocess.run([VMCTOP, "show", "cycles", "--from", path, "--format", "json"], env=host.env,
                                input=gzip.compress(made["dated"].encode()), capture_output=True, check=True)
        assert essence(map(json.loads, result.stdout.splitlines())) == essence(made["cycles"])


def test_other_files_are_named_for_what_they_are(host):
    host.output(java_command("gc", agent=None, flags=["-XX:StartFlightRecording=filename=flight.jfr"]))
    save(host, '<?xml version="1.0" ?>\n\n<verbosegc xmlns="http://www.ibm.com/j9/verbosegc" version="1">\n', "j9.log")
    save(host, "Dear diary\n", "diary.txt")
    host.output(["tar", "czf", "logs.tgz", "diary.txt"])
    for name, words in {"flight.jfr": "is a JFR recording", "j9.log": "is a GC log of OpenJ9", "logs.tgz": "tar archive",
                        "diary.txt": "no line of a GC log", "absent.log": "No such file"}.items():
        result = host.run([VMCTOP, "explain", name])
        assert (result.returncode, result.stdout) == (2, "") and name in result.stderr and words in result.stderr


def test_too_many_lives_are_refused(host):
    result = host.run([VMCTOP, "explain", save(host, "[0.003s][info][gc] Using Serial\n" * 10_001)])
    assert result.returncode == 2 and "over 10,000 runs" in result.stderr


def test_a_name_stays_text(host, made):
    name = save(host, each_line(lambda line: f"=a\033c | {line}")(made["dated"]))
    assert "\033" not in host.vmctop("explain", name) + host.vmctop("show", "vms", "--from", name)
    assert ",'=a?c," in host.vmctop("show", "vms", "--from", name, "--format", "csv")


def test_the_jvms_own_report_of_an_error(host):
    command = java_command("keep=200", agent=None, flags=["-Xlog:gc*"], collector="Serial")
    with open(host.folder / "out", "w") as out:
        assert host.start(command, stdout=out, stderr=out).wait() == 1
    vm = host.only_vm("--from", "out")
    assert (vm["finding"], vm["why"], vm["heap_max_bytes"]) == ("out-of-memory", "out of memory: heap", 64 * MB)
    assert vm["out_of_memory_errors"] > 0


def stretched(text, pause_s, later_h):
    """Makes the first full GC last that long, and puts the second that much later."""
    lines, seen, shift_s = [], 0, 0
    for line in text.splitlines(True):
        if "Pause Full" in line:
            seen += 1
            shift_s += {2: pause_s, 3: later_h * 3600}.get(seen, 0)
            line = re.sub(r"[\d.]+ms", f"{pause_s * 1000}.000ms", line) if seen == 2 else line
        lines.append(re.sub(r"^\[([\d.]+)s\]", lambda time: f"[{float(time[1]) + shift_s:.3f}s]", line))
    return "".join(lines)


@pytest.mark.parametrize("selection", ["gc", "gc*,safepoint"])
def test_a_heap_dump_inside_a_pause_is_not_the_collectors_work(host, selection):
    text = write_log(host, "real.log", "gc", selection=selection, decorators="uptime,level,tags",
                     flags=["-XX:+HeapDumpBeforeFullGC"])
    lines, shift_s = [], 0
    for line in text.splitlines(True):
        shift_s += 60 * bool(re.search(r"Heap Dump \(.*ms$", line))
        if re.search(r"(Heap Dump|Pause Full) \(.*ms$", line):
            line = re.sub(r"([\d.]+)ms", lambda length: f"{float(length[1]) + 60000:.3f}ms", line)
        lines.append(re.sub(r"^\[([\d.]+)s\]", lambda time: f"[{float(time[1]) + shift_s:.3f}s]", line))

    def long_pause(lines):
        [row] = [row for row in host.show("findings", "--from", save(host, "".join(lines))) if row["finding"] == "long-pause"]
        return row
    found = long_pause(lines)
    assert found["summary"].endswith(" pause: heap dump") and "HeapDumpBeforeFullGC" in found["advice"]
    assert "dump" not in long_pause(line for line in lines if "Heap Dump" not in line)["summary"]


def test_a_trouble_from_hours_before_the_end_is_told(host):
    text = write_log(host, "real.log", "gc=2", selection="gc,gc+start,gc+init", decorators="uptime,level,tags")
    name = save(host, stretched(text, 12, 3))
    told = " ".join(host.vmctop("explain", name).split())
    assert "no finding at the end, and more earlier" in told
    assert "Earlier, long-pause (critical, worst at +0:00:12): 12s pause" in told
    assert "long-pause" in [row["finding"] for row in host.show("findings", "--from", name, "--until", "+0:00:30")]
    assert "long-pause" in [row["finding"] for row in host.show("findings", "--from", name, "--all")]
    assert host.show("findings", "--from", name) == []


def test_a_quiet_hour_and_an_end_inside_a_pause(host):
    text = write_log(host, "real.log", "gc=2", decorators="uptime,level,tags", selection="gc*")
    lines = stretched(text, 0, 3).splitlines(True)
    vm = host.only_vm("--from", save(host, "".join(lines)), "--since", "+1h", "--until", "+2h")
    assert (vm["cycles"], vm["gc_time_pct"]) == (0, 0)
    begun = max(i for i, line in enumerate(lines) if re.search(r"gc,start *\] GC.*Pause Full", line))
    later = re.sub(r"[\d.]+", lambda time: f"{float(time[0]) + 300:.3f}", lines[begun + 1], count=1)
    vm = host.only_vm("--from", save(host, "".join(lines[:begun + 1]) + later))
    assert (vm["why"], vm["gc_time_pct"]) == ("in a GC pause for 5.0m", 100)


def test_the_plan_and_the_console(host, made, terminal):
    name = save(host, stretched(made["undated"], 2, 1))
    [plan] = host.rows("plan", "--from", name)
    assert (plan["name"], plan["heap_max_bytes"]) == ("gc.log", 64 * MB)
    terminal.open("--from", name, width=132).sees(r"\+1:00:0\d.*gc\.log")
    terminal.press("Enter").sees(r"System\.gc\(\)")
    terminal.press("Escape", "[").sees(r"\+0:50:0\d")
    assert terminal.press("q").exit_status() == 0
