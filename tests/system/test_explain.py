"""`vmctop explain` and `show findings`."""
import json
import re
import signal

import pytest

from harness import VMCTOP, wait_for

HEADER = "time,vm,name,pid,finding,severity,since,summary,evidence,advice\n"


def words(text):
    return " ".join(text.split())


def stop(host, process, name):
    process.send_signal(signal.SIGSTOP)
    host.vm_when(lambda vm: vm["name"] == name and vm["state"] == "stopped")


def test_a_finding_is_told_with_its_evidence_and_advice(host):
    host.publisher("other", "wait")
    shop = host.publisher("shop", "wait")
    stop(host, shop, "shop")
    [finding] = host.show("findings")
    row = host.only_vm("--vm", "shop")
    assert list(finding) == "time host vm name pid finding severity since summary evidence advice".split()
    assert [finding[key] for key in ("vm", "pid", "finding", "severity", "summary")] == [
        row["vm"], shop.pid, "stopped", row["severity"], row["why"]]
    assert host.show("findings", "--vm", "other") == []
    text = host.vmctop("explain", str(shop.pid))
    assert max(map(len, text.splitlines())) <= 80 and "other (pid" not in text
    assert text.startswith(f"shop (pid {shop.pid}, stopped at ")
    assert finding["summary"] in words(text) and f"What to do: {finding['advice']}" in words(text)
    assert finding["summary"] in host.vmctop("show", "alarms")
    everything = host.vmctop("explain")
    assert everything.index("shop (pid") < everything.index("other (pid")


def test_what_could_not_be_checked_is_told_with_its_remedy(host):
    java = host.java("wait", agent="name=fresh")
    row, text = host.only_vm(), words(host.vmctop("explain", str(java.pid)))
    assert row["finding"] is None and row["why"] != "healthy" and "healthy" not in text
    assert "Could not check" in text and f": {row['why']}. " in text


def test_a_follower_sees_a_finding_come(host):
    shop = host.publisher("shop", "wait")
    follower = host.start([VMCTOP, "show", "findings", "--follow", "--interval", "100ms", "--format", "json"])
    stop(host, shop, "shop")
    assert json.loads(follower.read_line())["finding"] == "stopped"


def test_clean_exits_are_only_counted(host):
    host.publisher("shop", "wait")
    host.publisher("job", "goodbye", "wait")
    wait_for(lambda: "exited with no finding: 1." in host.vmctop("explain"))
    assert "job (pid" not in host.vmctop("explain") and "job (pid" in host.vmctop("explain", "--vm", "job")


def test_findings_are_in_order_whatever_a_file_has(host):
    path = host.folder / "findings.csv"
    rows = ["rss-growth,info", "gc-overhead,critical", "of-a-later-release,warning", "heap-growth,info",
            "direct-growth,warning", "out-of-memory,critical"]
    path.write_text(HEADER + "".join(f"2026-12-25T11:18:12.187Z,1,shop,7,{row},,s,e,a\n" for row in rows))
    assert [row["finding"] for row in host.show("findings", "--from", path)] == [
        "out-of-memory", "direct-growth", "gc-overhead", "of-a-later-release", "heap-growth", "rss-growth"]
    assert host.only_vm("--from", path)["finding"] == "out-of-memory"


def test_text_from_a_file_stays_text(host):
    path = host.folder / "findings.csv"
    path.write_text(HEADER + '2026-12-25T11:18:12.187Z,1,"a\nb\x1b[2J",7,stopped,warning,,%n\x07,"`x\n%s","\x1b]0;t"\n')
    text = host.vmctop("explain", path)
    assert "%n?" in text and all(line.isprintable() for line in text.split("\n")) and "\nb" not in text


@pytest.mark.parametrize("arguments, status, message", [
    (["4194999"], 1, "no VM in segment"), (["7", "--vm", "shop"], 2, "either a pid or --vm"),
    (["a.csv", "--from", "b.csv"], 2, "either a file or --from"), (["missing.csv"], 2, "missing.csv"),
    (["7", "8"], 2, "'8'")])
def test_mistakes(host, arguments, status, message):
    result = host.run([VMCTOP, "explain", *arguments])
    assert (result.returncode, result.stdout) == (status, "") and message in result.stderr


def test_earlier_and_current_findings_advise_one_heap(host):
    """Full GCs leave 60M of 64M. For a minute early on the young ones take long too, while less is live."""
    lines = ["[0.001s][info][gc] Using G1", "[0.001s][info][gc,init] Heap Max Capacity: 64M"]
    for second in range(2, 900):
        kind, after, ms = ("Young (Normal) (G1 Evacuation Pause)", 10, 400 if second < 60 else 1) if second < 700 else (
            "Full (G1 Compaction Pause)", 60, 10)
        lines.append(f"[{second}.000s][info][gc] GC({second - 2}) Pause {kind} 63M->{after}M(64M) {ms}.000ms")
    (host.folder / "gc.log").write_text("\n".join(lines) + "\n")
    text = words(host.vmctop("explain", "gc.log"))
    [plan] = host.rows("plan", "--from", "gc.log")
    assert "Earlier, gc-overhead" in text and "heap-too-small (" in text
    host.vmctop("report", "--from", "gc.log", "--output", "report.html")
    for told in (text, (host.folder / "report.html").read_text()):
        assert {int(size) << 20 for size in re.findall(r"-Xmx(\d+)m", told)} == {plan["advised_heap_bytes"]}


@pytest.mark.parametrize("state, advice", [
    ("running", "Find the field that holds it with `vmctop heap suspects 4242`"),
    ("died", "In its next run, find the field that holds it with `vmctop heap suspects PID`")])
def test_advice_names_the_pid_only_while_the_process_runs(host, state, advice):
    rows = [f"2026-12-25T14:{minute:02}:00Z,a1,shop,4242,hotspot,{state if minute == 59 else 'running'},{60 * minute},"
            f"{minute + 1},{(100 + 5 * minute) << 20},{1 << 30}\n" for minute in range(60)]
    (host.folder / "vms.csv").write_text(
        "time,vm,name,pid,runtime,state,uptime_s,old_collections,after_old_gc_bytes,heap_max_bytes\n" + "".join(rows))
    assert advice in words(host.vmctop("explain", "vms.csv"))


def test_a_summary_is_not_split_over_two_lines(host):
    summary = "OOM-killed at 192M: native memory grew"
    (host.folder / "findings.csv").write_text(
        f"{HEADER}2026-12-25T14:00:00Z,a1,shop,7,oom-killed,critical,2026-12-25T14:00:00Z,{summary},Proof.,Act.\n")
    assert f"):\n  {summary}\n" in host.vmctop("explain", "findings.csv")
