"""`vmctop report`, as Chromium shows and prints it."""
import csv
import os
import resource
import signal

import pytest
from browser import Browser
from harness import FIXTURES, MB, VMCTOP, java_command, wait_for
from logs import pauses_us, write_log
from recorder import Recorder
from test_endings import ending_jvm

CHARTS = ["Heap after GC", "Resident memory by part", "Pauses over time", "Pauses by length"]
HOSTILE = "</title><script>alert(1)</script><img src=x onerror=alert(2)>\"'&lt;`{}%s"
MAX_BYTES = 2_000_000


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("browser")) as opened:
        yield opened


def show(host, browser, *arguments):
    """Opens a new report, and checks what holds for every one. Returns its source."""
    path = host.folder / "report.html"
    assert host.vmctop("report", *arguments, "--output", path) == ""
    browser.open(path)
    assert browser.evaluate("document.querySelectorAll('script, img, iframe, object').length") == 0
    assert browser.requests() == [path.as_uri()] and browser.complaints() == []
    assert browser.evaluate("[...document.links].every(a => document.getElementById(a.hash.slice(1)))")
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not {"nan", "inf", "(null)"} & set(browser.evaluate("document.body.innerText").lower().split())
    assert path.stat().st_size < MAX_BYTES
    return path.read_text()


def figures(browser):
    return dict(zip(browser.texts(".service dt"), browser.texts(".service dd")))


def test_live_and_recorded_with_a_hostile_name(host, browser):
    recorder = Recorder(host)
    command = java_command("garbage=60", "keep=8", "gc=3", "wait", collector="Serial", flags=["-Dpassword=hunter2"])
    host.start_waiting(command, env={"VMC_NAME": HOSTILE})
    vm = host.only_vm()
    wait_for(lambda: len(recorder.rows("cycles")) == vm["cycles"] and recorder.rows("vms"))
    recorder.stop()
    for source in (), ("--from", recorder.folder):
        page = show(host, browser, *source)
        # A finding's tag may follow the name: on a busy host the three GCs are long enough for explicit-gc.
        names = browser.evaluate("[...document.querySelectorAll('.service h3')].map(h => h.firstChild.textContent.trim())")
        assert names == [vm["name"]] and "<script>" in vm["name"]
        assert vm["name"] in browser.evaluate("document.title")
        assert browser.texts("figure:has(svg) figcaption") == CHARTS
        assert (figures(browser)["GCs"], figures(browser)["Full GCs"]) == (str(vm["cycles"]), "3")
        assert "hunter2" not in page and str(host.folder) not in page and "default-src 'none'" in page
    (host.folder / "report.pdf").write_bytes(browser.pdf())
    printed = host.output(["pdftotext", "report.pdf", "-"])
    assert all(words in printed for words in [*CHARTS, "Findings and advice", "<script>", "Plan"])


def test_a_crash_comes_first_without_its_working_directory(host, browser):
    host.java("gc=1", "wait", agent="name=calm")
    host.start_waiting(ending_jvm("crash", agent="name=fallen")).resume().wait()
    page = show(host, browser)
    assert browser.texts("article h3") == ["fallen"] and "hs_err_pid" in browser.texts(".advice")[0]
    assert host.folder.parent.name not in page
    (host.folder / "vms.csv").write_text(host.vmctop("show", "vms", "--format", "csv"))
    page = show(host, browser, "--from", "vms.csv")
    assert "hs_err_pid" in page and host.folder.parent.name not in page
    show(host, browser, "--vm", "calm")
    assert "fallen" not in browser.evaluate("document.body.innerText")


@pytest.mark.parametrize("decorators", ["time,uptime,level,tags", "uptime,level,tags", "level,tags"])
def test_a_gc_log(host, browser, decorators):
    text = write_log(host, "gc.log", "garbage=100", "sleep=300", "gc=2", collector="Serial", decorators=decorators)
    show(host, browser, "--from", "gc.log")
    assert figures(browser)["GCs"] == str(len(pauses_us(text))) and "Peak RSS" not in figures(browser)
    assert len(browser.texts("svg")) == (4 if "time" in decorators else 1)


def test_a_trouble_that_has_passed_is_told_for_its_span_only(host, browser):
    def line(second, text):
        return f"[{second}.000s][info][gc] {text}\n"
    (host.folder / "gc.log").write_text(line(0, "Using Serial") + "".join(
        line(10 * i + 10, f"GC({i}) Pause Young (Allocation Failure) 20M->2M(64M) {4000 if i == 30 else 2}.000ms")
        for i in range(900)))
    show(host, browser, "--from", "gc.log")
    assert "long-pause" in browser.texts("article code") and "has passed" in browser.texts("article .tag")
    assert figures(browser)["Longest pause"] == "4.0s"
    show(host, browser, "--from", "gc.log", "--since", "+1h")
    assert browser.texts("article h3") == ["No finding"] and figures(browser)["Longest pause"] == "2.0ms"


def test_its_plan_is_that_of_plan(host, browser):
    (host.folder / "gc.log").write_text("[0.001s][info][gc] Using Serial\n" + "".join(
        f"[{60 * i + 60}.000s][info][gc] GC({i}) Pause Full (Allocation Failure) 900M->{160 if i == 7 else 40}M(2048M) 20.000ms\n"
        for i in range(60)).join(["[0.002s][info][gc,init] Heap Max Capacity: 2G\n", ""]))
    for options, headings in ((), []), (("--min-span", "10m"), ["Sizes to change"]):
        [plan] = host.rows("plan", "--from", "gc.log", *options)
        show(host, browser, "--from", "gc.log", *options)
        cells = dict(zip(browser.texts("#plan ~ div th"), browser.texts("#plan ~ div td")))
        assert (cells["Verdict"], cells["Peak"], cells["Why"].strip()) == (plan["verdict"], "160M", plan["why"])
        assert browser.texts(".part") == headings
    assert cells["Advised heap"] == f"{plan['advised_heap_bytes'] // MB}M"


def test_a_recording_of_the_first_release_has_every_section(host, browser):
    show(host, browser, "--from", FIXTURES / "releases/0.1.0/snapshots")
    assert browser.texts("h2") == ["Findings and advice", "Services", "Shared GCs", "Closures", "Plan"]


def test_the_parts_of_memory_add_up_after_an_exit(host, browser):
    (host.folder / "vms.csv").write_text(
        "time,vm,name,state,uptime_s,heap_committed_bytes,rss_bytes,peak_rss_bytes,offheap_rss_bytes\n" + "".join(
            f"2026-12-25T10:00:{second}Z,a1,shop,running,{second},{64 * MB},{90 * MB},{90 * MB},{26 * MB}\n"
            for second in (10, 20)) + f"2026-12-25T10:00:30Z,a1,shop,exited,30,{64 * MB},,{91 * MB},\n")
    show(host, browser, "--from", "vms.csv")
    assert browser.texts(".key .heap, .key .rest") == ["heap 64M", "other 26M"]


def test_a_short_vm_counts_from_its_start(host, browser):
    source = "--from", FIXTURES / "releases/0.1.0/snapshots", "--vm", "writer"
    vm = host.only_vm(*source)
    show(host, browser, *source)
    assert figures(browser)["Time paused"] == f"{vm['pause_total_us'] / vm['uptime_s'] / 1e4:.1f}%"


@pytest.mark.parametrize("services, hours, is_whole", [(80, 168, True), (900, 24, False)])
def test_its_size_is_bounded(host, services, hours, is_whole):
    """Every value jumps, which makes the longest paths."""
    (host.folder / "week").mkdir()
    with open(host.folder / "week/vms.csv", "w") as vms, open(host.folder / "week/cycles.csv", "w") as cycles:
        rows = csv.writer(vms), csv.writer(cycles)
        parts = "heap_committed meta_used code_used direct malloc malloc_free".split()
        rows[0].writerow("time vm name state uptime_s heap_max_bytes rss_bytes".split() + [f"{part}_bytes" for part in parts])
        rows[1].writerow("time vm name seq type pauses pause_us heap_after_bytes".split())
        for hour in range(hours):
            for service in range(services):
                jump = [hash((hour, service, i)) % 100 * MB for i in range(9)]
                who = 1_798_156_800_000 + hour * 3_600_000, f"vm{service}", f"service-{service}"
                rows[0].writerow([*who, "running", hour * 3600, 200 * MB, sum(jump), *jump[:6]])
                rows[1].writerows([*who, 2 * hour + i, "full", 1, 1000 + jump[7 + i] // 300, jump[7 + i]] for i in (0, 1))
    page = host.vmctop("report", "--from", "week", "--output", "-")
    assert len(page.encode()) < MAX_BYTES
    assert all(f">service-{service}<" in page for service in range(services))
    assert (page.count("<section class=service") == services) == is_whole == ("Left out" not in page)


def test_it_never_replaces_its_input_or_half_a_file(host):
    text = write_log(host, "gc.log", "gc=2")
    (host.folder / "logs").mkdir()
    for name in "gc.log.0", "logs/gc.html":
        (host.folder / name).write_text(text)
    (host.folder / "link.html").symlink_to("gc.log")
    os.link(host.folder / "gc.log", host.folder / "same.html")
    for source, output in [("gc.log", name) for name in ("gc.log", "gc.log.0", "link.html", "same.html")] + [
            ("logs", "logs/gc.html")]:
        result = host.run([VMCTOP, "report", "--from", source, "--output", output])
        assert result.returncode == 2 and "another name" in result.stderr
        assert (host.folder / output).read_text() == text

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    old = host.folder / "old.html"
    old.write_text("the old one")
    old.chmod(0o600)
    command = [VMCTOP, "report", "--from", "logs", "--output", old]
    assert "cannot write" in host.run(command, preexec_fn=limit_files).stderr
    assert old.read_text() == "the old one" and not list(host.folder.glob("old.html.*"))
    host.output(command)
    assert old.read_text().endswith("</html>\n") and old.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("arguments, words", [
    ([], "--output"), (["gc.log", "--output", "r.html"], "--from"), (["--output", "r.html"], "no VM in segment"),
    (["--output", "no/r.html"], "cannot write no/r.html"), (["--output", "."], "Is a directory"),
    (["--from", "missing", "--output", "r.html"], "missing")])
def test_bad_input(host, arguments, words):
    result = host.run([VMCTOP, "report", *arguments])
    assert result.returncode and words in result.stderr and not (host.folder / "r.html").exists()
