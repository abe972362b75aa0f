"""`plan`: advice from the peak, followed on real JVMs, and checked on generated recordings of days and weeks."""
import csv
import random
from datetime import datetime, timedelta, timezone

import pytest

from advice import assert_source_agrees, bursty, follow, needs_idle_cores, unseen
from harness import FIXTURES, MB, VMCTOP, java_command, wait_for
from recorder import Recorder
from runtimes import NODE, PYTHON, RUN, needs_cpython, needs_node, write
from week import write_week

START = datetime(2026, 1, 5, tzinfo=timezone.utc)  # a Monday
ANY_SPAN = ("--min-span", "0s")


@pytest.mark.parametrize("collector", ["Serial", "Z"])
@needs_idle_cores
def test_a_bursty_jvm_runs_well_with_the_advice(host, groups, collector):
    """`make test-advice` has servers, and every collector."""
    plan = follow(host, groups, collector, bursty(5, 40, 2))
    assert plan["peak_live_bytes"] > 45 * MB and plan["advised_heap_bytes"] < 1024 * MB


@needs_idle_cores
def test_a_burst_counts_live_in_a_recording_and_in_the_log(host):
    """Only young GCs see the burst, and by the end the ring has lost them."""
    recorder = Recorder(host)
    jvm = bursty(5, 60, 1, full_gcs=40)(host, [*java_command(flags=["-Xmx1g", "-Xmn32m", "-Xlog:gc*:gc.log:time,uptime,tags"],
                                                agent="history=32")[:-3]])
    uptime = host.only_vm()["uptime_s"]
    vm = host.vm_when(lambda vm: vm["uptime_s"] > uptime + 1.5)
    assert max(cycle["heap_after_bytes"] for cycle in host.show("cycles")) < 20 * MB
    [live], [kept] = host.rows("plan", *ANY_SPAN), host.rows("plan")
    recorder.stop()
    [recorded], [logged] = (host.rows("plan", *ANY_SPAN, "--from", path) for path in (recorder.folder, "gc.log"))
    for plan in (live, recorded, logged):
        assert plan["measured_peak_bytes"] < 20 * MB < 64 * MB <= plan["peak_live_bytes"] < plan["advised_heap_bytes"], plan
        assert plan["advised_heap_bytes"] < 1024 * MB and vm["start_time"] < plan["peak_time"] < vm["last_seen"]
        assert 0 < plan["observed_s"] < vm["uptime_s"] + 30
    assert live["pid"] == jvm.pid and logged["advised_limit_bytes"] is None
    assert all(plan["advised_limit_bytes"] > plan["advised_heap_bytes"] + 30 * MB for plan in (live, recorded))
    assert (kept["verdict"], kept["advised_heap_bytes"]) == ("ok", 1024 * MB) and "--min-span" in kept["why"]


@pytest.mark.parametrize("trace", sorted(FIXTURES.glob("traces/[ht]*.csv")), ids=lambda path: path.stem)
def test_it_agrees_with_the_findings_all_through_a_real_trace(host, trace):
    times = [line.split(",")[0] for line in trace.read_text().splitlines()[1:]]
    for until in times[::len(times) // 12]:
        assert_source_agrees(host, "--from", trace, "--until", until)


@needs_idle_cores
def test_a_huge_array_counts_though_no_gc_left_it(host):
    """By the end the ring has lost the GC that freed it."""
    recorder = Recorder(host)
    jvm = host.java("garbage=100", "array=209715200", "garbage=100", "wait", "garbage=400", "wait", agent="history=32",
                    flags=["-Xmx1g", "-Xmn8m", "-Xlog:gc*:gc.log:time,uptime,tags"])
    wait_for(lambda: any(int(row["humongous_bytes"] or 0) >= 200 * MB for row in recorder.rows("cycles")))
    jvm.resume().until_waiting()
    uptime = host.only_vm()["uptime_s"]
    host.vm_when(lambda vm: vm["uptime_s"] > uptime + 1.5)
    recorder.stop()
    assert max(cycle["humongous_bytes"] or 0 for cycle in host.show("cycles")) < 100 * MB
    for source in ([], ["--from", recorder.folder], ["--from", "gc.log"]):
        [plan] = host.rows("plan", *ANY_SPAN, *source)
        assert plan["peak_live_bytes"] < 100 * MB < 400 * MB < plan["advised_heap_bytes"], plan


def parallel(*flags, **options):
    """Its eden has 240M."""
    return java_command(collector="Parallel", flags=["-Xms1g", "-Xmx1g", "-Xmn300m", "-XX:SurvivorRatio=8",
                                                     "-XX:-UseAdaptiveSizePolicy", *flags], **options)[:-3]


@needs_idle_cores
def test_an_array_between_two_gcs_counts_live_and_in_a_recording(host):
    recorder = Recorder(host)
    unseen(200)(host, parallel())
    recorder.has("cycles", 12)
    recorder.stop()
    for source in ([], ["--from", recorder.folder], ["--from", recorder.folder, "--since", "2020-01-01 00:00"]):
        [plan] = host.rows("plan", *ANY_SPAN, *source)
        assert plan["peak_live_bytes"] < 20 * MB and 720 * MB < plan["advised_heap_bytes"] < 900 * MB, plan
        assert "at once" in plan["why"]
    last = host.show("cycles", "--sort", "time")[-1]["time"]
    assert host.rows("plan", *ANY_SPAN, "--from", recorder.folder, "--since", last)[0]["why"].count("at once") == 0


def test_a_stream_of_arrays_outside_tlabs_is_no_large_allocation(host):
    unseen(0, chunk=1_000_000)(host, parallel())
    assert host.vm_when(lambda vm: vm["cycles"] >= 12)["peak_large_alloc_bytes"] < 60 * MB


def test_an_array_between_two_gcs_counts_without_the_agent(host):
    """Each step ends with one more GC, and the recorder reads the counters before the next."""
    host.env["VMC_SOURCES"] = "agent,counters"
    steps = "garbage=300", "wait", "array=104857600", "garbage=200", "wait"
    jvm = host.start_waiting([*parallel(agent=None), *java_command(*steps)[-3 - len(steps):]])
    recorder = Recorder(host, "--vm", str(jvm.pid))
    wait_for(lambda: any(row["cycles"] == "1" for row in recorder.rows("vms")))
    jvm.resume().until_waiting()
    wait_for(lambda: any(85 * MB < int(row["peak_large_alloc_bytes"] or 0) < 120 * MB for row in recorder.rows("vms")))


@needs_idle_cores
def test_a_log_shows_an_array_by_the_eden_that_it_did_not_fit(host):
    steps = "garbage=3100", "gc", "garbage=140", "array=115343360", "garbage=200"
    host.output([*parallel("-Xlog:gc*:gc.log:time,uptime,tags", agent=None), *java_command(*steps)[-3 - len(steps):]])
    [plan] = host.rows("plan", *ANY_SPAN, "--from", "gc.log")
    assert plan["peak_live_bytes"] < 20 * MB and plan["advised_heap_bytes"] > 200 * MB, plan


@needs_node
def test_the_limit_has_room_for_a_burst_of_buffers(host):
    script = """let buffers = Array.from({length: 30}, () => Buffer.alloc(10 << 20, 1));
        buffers = null; gc(); gc(); console.log('waiting'); process.stdin.resume();"""
    host.start_waiting([*RUN, NODE, "--expose-gc", "--max-old-space-size=32", write(host, "app.js", script)])
    vm = host.vm_when(lambda vm: vm["rss_bytes"] < 150 * MB < 300 * MB < (vm["peak_rss_bytes"] or 0))
    [plan] = host.rows("plan", *ANY_SPAN)
    assert vm["peak_rss_bytes"] < plan["advised_limit_bytes"] < 2.5 * vm["peak_rss_bytes"]


@needs_cpython
def test_python_gets_a_limit_from_its_peak(host):
    script = "import gc, time; b'x' * (200 << 20); time.sleep(1.1); gc.collect(); print('waiting', flush=True); input()"
    host.start_waiting([*RUN, PYTHON, write(host, "app.py", script)])
    [early], [plan] = host.rows("plan"), host.rows("plan", *ANY_SPAN)
    assert early["advised_limit_bytes"] is plan["advised_heap_bytes"] is None
    assert 250 * MB < plan["advised_limit_bytes"] < 400 * MB


def test_a_jvm_that_was_killed_on_the_way_to_its_peak_is_not_oversized(host, groups):
    group = groups.make()
    group.set_limit(150 * MB)
    jvm = host.start_waiting([*group.enter, *java_command("gc", "wait", "keep=300", flags=["-Xmx1g"])])
    recorder = Recorder(host)
    recorder.has("vms", 1)
    jvm.resume().wait()
    wait_for(lambda: any(row["finding"] == "oom-killed" for row in recorder.rows("findings")))
    recorder.stop()
    [plan] = host.rows("plan", *ANY_SPAN, "--from", recorder.folder)
    assert (plan["verdict"], plan["advised_heap_bytes"]) == ("unknown", None) and plan["advised_limit_bytes"] > 1024 * MB


def at(day):
    return (START + timedelta(days=day)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def life(vm, first, last, live=lambda day: 100, *, heap=4096, beside=lambda day: 200, limit=None, odd=(), service="shop"):
    """Yields a cycle and a row every half hour. `odd` changes the cycles of some days. Sizes are megabytes."""
    steps = range(round(first * 48), round(last * 48) + 1)
    for count, step in enumerate(steps):
        day = step / 48
        both = {"time": at(day), "vm": vm, "name": "app.jar", "collector": "G1", "heap_max_bytes": heap * MB,
                "old_max_bytes": heap * MB}
        cycle = {**both, "seq": count, "type": "young" if step % 2 else "concurrent", "whole_heap": 1 - step % 2,
                 "heap_after_bytes": int(live(day) * MB), "stall_us": 0, "evacuation_failed": 0, **dict(odd).get(day, {})}
        rss = int((heap + beside(day)) * MB)
        yield cycle, {**both, "service": service, "runtime": "hotspot", "source": "agent", "last_seen": at(day),
                      "state": "exited" if step == steps[-1] else "running", "uptime_s": count * 1800, "why": "healthy",
                      "cycles": count + 1, "rss_bytes": rss, "offheap_rss_bytes": int(beside(day) * MB),
                      "memory_limit_bytes": limit and limit * MB}


def record(host, *lives):
    pairs = sorted((pair for one in lives for pair in one), key=lambda pair: pair[0]["time"])
    (host.folder / "days").mkdir()
    for name, rows in zip(("cycles", "vms"), zip(*pairs)):
        with (host.folder / "days" / f"{name}.csv").open("w") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)


def plan_of(host, *arguments):
    [row] = host.rows("plan", "--from", "days", *arguments)
    return row


def test_a_smaller_heap_takes_a_day(host):
    record(host, life("a", 0, 2, odd={0.3125: {"heap_after_bytes": 700 * MB}}))
    early = plan_of(host, "--until", at(0.98))
    assert (early["verdict"], early["advised_heap_bytes"], early["observed_s"]) == ("ok", 4096 * MB, 23.5 * 3600)
    for plan in (plan_of(host, "--until", at(1)), plan_of(host, "--until", at(0.5), "--min-span", "12h")):
        assert (plan["verdict"], plan["peak_live_bytes"], plan["peak_time"]) == ("oversized", 700 * MB, at(0.3125))
        assert 1000 * MB < plan["advised_heap_bytes"] < plan["advised_limit_bytes"] - 200 * MB
    assert plan_of(host, "--min-span", "3d")["advised_heap_bytes"] == 4096 * MB
    assert plan_of(host, "--since", at(0.5))["peak_live_bytes"] == 100 * MB


def test_time_that_was_not_recorded_was_not_seen(host):
    record(host, (pair for pair in life("a", 0, 3) if not at(0.25) < pair[0]["time"] < at(2.75)))
    plan = plan_of(host)
    assert (plan["observed_s"], plan["advised_heap_bytes"]) == (12 * 3600, 4096 * MB)


@pytest.mark.parametrize("tables, lost_minutes, seen_h", [(("vms", "cycles"), 40, 7 / 3), (("vms", "cycles"), 20, 14 / 3),
                                                          (("vms", "cycles"), 0, 7), (("vms",), 0, 7 / 3),
                                                          (("cycles",), 40, 7 / 3)], ids=str)
def test_a_short_gap_that_lost_cycles_was_not_seen(host, tables, lost_minutes, seen_h):
    """In each hour the recorder stops for 40 minutes. The ring may still have the last cycles of those."""
    write_week(host.folder / "days", services=1, hours=7, tables=tables)
    for path in (host.folder / "days").iterdir():
        gap = range(10, 10 + (40 if path.name.startswith("vms") else lost_minutes))
        header, *rows = path.read_text().splitlines(keepends=True)
        path.write_text(header + "".join(row for row in rows if int(row[14:16]) not in gap))
    assert plan_of(host)["observed_s"] == pytest.approx(seen_h * 3600, abs=100)


def test_a_recording_that_is_evenly_thinned_out_was_seen(host):
    record(host, (({**cycle, "seq": 100 * cycle["seq"]}, {**row, "cycles": 100 * row["cycles"]}) for cycle, row in life("a", 0, 2)))
    for source in ("days", "days/cycles.csv", "days/vms.csv"):
        assert host.rows("plan", "--from", source)[0]["observed_s"] == 48 * 3600


@pytest.mark.parametrize("trouble", [{"stall_us": 50_000}, {"evacuation_failed": 1}], ids=str)
def test_a_shortage_earlier_in_the_span_rules_out_less_heap(host, trouble):
    record(host, life("a", 0, 2, odd={0.25: trouble}))
    assert plan_of(host)["advised_heap_bytes"] == 4096 * MB
    assert plan_of(host, "--since", at(0.5))["verdict"] == "oversized"


def test_a_heap_that_was_full_at_its_peak_is_undersized(host):
    full = {"type": "full", "heap_after_bytes": 480 * MB}
    record(host, life("a", 0, 2, heap=512, odd={0.25: full, 0.5: full, 0.75: full}))
    plan = plan_of(host)
    assert (plan["verdict"], plan["why"]) == ("undersized", "earlier: 94% full after GC")
    assert plan["advised_heap_bytes"] >= 1024 * MB


def test_a_service_is_sized_for_all_its_workers_and_lives(host):
    record(host, life("a", 0, 0.5, lambda day: 500), life("b", 0.25, 0.75), life("c", 0.75, 1.25), life("d", 0.75, 1.25),
           life("other", 0, 0.5, service="mail"))
    shop = plan_of(host, "--by", "service", "--vm", "shop")
    assert (shop["service"], shop["vms"], shop["vm"], shop["observed_s"]) == ("shop", 4, None, 30 * 3600)
    assert (shop["verdict"], shop["peak_live_bytes"], shop["advised_heap_bytes"]) == ("oversized", 500 * MB, 1504 * MB)
    assert plan_of(host, "--by", "service", "--vm", "c") == shop
    assert {row["verdict"] for row in host.rows("plan", "--from", "days")} == {"ok"}
    assert host.vmctop("plan", "--from", "days", "--by", "service").split()[:2] == ["SERVICE", "VMs"]


def test_a_service_is_not_sent_back_to_a_heap_that_it_was_short_of(host):
    record(host, life("a", 0, 1, heap=1024, odd={0.5: {"stall_us": 50_000}}), life("b", 1, 2))
    assert 1024 * MB < plan_of(host, "--by", "service")["advised_heap_bytes"] < 4096 * MB


def test_a_restart_does_not_forget_the_peak(host):
    record(host, life("a", 0, 2, lambda day: 900), life("b", 2, 4))
    plan = plan_of(host, "--vm", "b")
    assert plan["peak_live_bytes"] == 100 * MB and 2700 * MB <= plan["advised_heap_bytes"] < 4096 * MB
    assert "another life needed more" in plan["why"]
    assert plan_of(host, "--vm", "b", "--since", at(2.1))["advised_heap_bytes"] < 400 * MB


def test_a_finding_of_a_life_with_less_heap_rules_out_its_size(host):
    record(host, life("a", 0, 1, heap=1024), life("b", 1, 3))
    (host.folder / "days/findings.csv").write_text(
        f"time,host,vm,name,pid,finding,severity,since,summary\n{at(0.5)},,a,app.jar,,soft-references,warning,,cleared\n")
    for view in (["--by", "service"], ["--vm", "b"]):
        assert 1024 * MB < plan_of(host, *view)["advised_heap_bytes"] < 4096 * MB


@pytest.mark.parametrize("starved_on, is_undersized", [(0.5, False), (0.25, True)])
def test_an_overhead_while_it_was_starved_asks_for_no_heap(host, starved_on, is_undersized):
    record(host, life("a", 0, 1, heap=1024))
    (host.folder / "days/findings.csv").write_text(
        f"time,host,vm,name,pid,finding,severity,since,summary,advice\n"
        f"{at(starved_on)},,a,app.jar,,cpu-starved,warning,{at(starved_on - 0.01)},throttled,\n"
        f"{at(0.5)},,a,app.jar,,gc-overhead,warning,{at(0.49)},paused,Raise the heap's limit from 1.0G with `-Xmx2048m`.\n")
    assert (plan_of(host)["verdict"] == "undersized") == is_undersized


def weekly(day):
    return (60 if day % 7 >= 5 else 200) + random.Random(int(day)).uniform(0, 15)


def restarts(live, every=2, days=28, **options):
    return [life(f"run{first}", first, min(first + every, days) - 1 / 48, live, **options) for first in range(0, days, every)]


def test_the_dates_on_which_a_service_outgrows_its_heap(host, terminal):
    record(host, *restarts(lambda day: 100 + weekly(day) + 8 * day, heap=1024))
    plan = plan_of(host, "--by", "service")
    assert (plan["outgrows"], plan["peak_growth_bytes_per_day"]) == ("heap", pytest.approx(8 * MB, rel=0.1))
    # The busy days reach 85% of the heap on day 70, and all of it on day 89.
    assert at(50) < plan["outgrows_from"] < at(70) < at(89) < plan["outgrows_by"] < at(115)
    assert plan["full_in_min_s"] < 42 * 86400 and plan["advised_heap_bytes"] >= 1024 * MB
    plain = {row["vm"]: row["outgrows_from"] for row in host.rows("plan", "--from", "days") if row["outgrows"]}
    assert plain == {"run26": plan["outgrows_from"]}
    assert plan_of(host, "--by", "service", "--until", at(8))["outgrows"] is None
    terminal.open("--from", "days").press("p", "/", "outgrows", "Enter").sees(
        r"PEAK +SEEN +XMX +ADVISED +ADV LIMIT.*Peak 394M +at 02-01.*outgrows its heap between 2026-03-\d\d and 2026-04-\d\d")


def test_the_dates_on_which_a_service_outgrows_its_limit(host):
    record(host, *restarts(weekly, heap=1024, beside=lambda day: 200 + 10 * day, limit=2048))
    plan = plan_of(host, "--by", "service")
    assert plan["outgrows"] == "limit" and at(45) < plan["outgrows_from"] < at(82) < plan["outgrows_by"] < at(110)
    assert plan["advised_limit_bytes"] > 2048 * MB


@pytest.mark.parametrize("live", [weekly, lambda day: weekly(day) + 500 * (int(day) == 26), lambda day: 200 + 30 * (day % 10),
                                  lambda day: weekly(day) + 200 * (day > 14)], ids=["weeks", "spike", "sawtooth", "step"])
def test_no_forecast_from_noise(host, live):
    record(host, *restarts(live, every=10, heap=1024))
    plan = plan_of(host, "--by", "service")
    assert (plan["outgrows"], plan["peak_growth_bytes_per_day"]) == (None, None)


@pytest.mark.parametrize("arguments, words", [(("plan", "--min-span", "soon"), "expected a time"),
                                              (("plan", "--min-span", "-1h"), "--min-span"),
                                              (("plan", "--by", "host"), "--by service"),
                                              (("show", "vms", "--min-span", "1h"), "only the plan")])
def test_bad_options(host, arguments, words):
    result = host.run([VMCTOP, *arguments])
    assert result.returncode == 2 and words in result.stderr
