"""`vmctop serve`, against `show`, the JVM's MXBeans, promtool and a real Prometheus."""
import contextlib
import fcntl
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from datetime import datetime
from pathlib import Path

import pytest

from harness import BUILD, COLLECTORS, POOL_PUBLISHER, ROOT, VMCTOP, java_command, wait_for
from recorder import FakeClock
from scraper import RULES, Prometheus, Server, request

HOSTILE_NAMES = ['quo"te', "back\\slash\\", "two\nlines", '"} 1\nforged{a="', "tab\tü€", "é" * 200]
MAX_CLIENTS = 32
FIELDS = {"vmctop_heap_committed_bytes": "heap_committed_bytes", "vmctop_heap_max_bytes": "heap_max_bytes",
          "vmctop_heap_live_bytes": "live_bytes", "vmctop_heap_promoted_bytes_total": "promoted_bytes",
          "vmctop_heap_used_bytes": "heap_used_bytes", "vmctop_heap_allocated_bytes_total": "alloc_bytes",
          "vmctop_gc_cycles_total": "cycles", "vmctop_gc_full_cycles_total": "full_cycles",
          "vmctop_gc_pause_seconds_count": "pauses", "vmctop_gc_lost_records_total": "lost_records",
          "vmctop_vm_memory_limit_bytes": "memory_limit_bytes", "process_resident_memory_bytes": "rss_bytes",
          "jvm_memory_used_bytes": "heap_used_bytes", "jvm_memory_committed_bytes": "heap_committed_bytes",
          "jvm_memory_max_bytes": "heap_max_bytes", "jvm_classes_currently_loaded": "classes_loaded",
          "vmctop_heap_peak_live_bytes": "peak_live_bytes", "vmctop_vm_threads": "threads",
          "vmctop_direct_used_bytes": "direct_bytes", "vmctop_direct_max_bytes": "direct_max_bytes",
          "vmctop_code_cache_used_bytes": "code_used_bytes", "vmctop_code_cache_max_bytes": "code_max_bytes"}


@pytest.fixture(scope="session")
def programs():
    found = {name: shutil.which(name) for name in ("prometheus", "promtool")}
    if all(found.values()):
        return found
    if not shutil.which("apt-get"):
        pytest.skip("this is not Debian: put prometheus and promtool on PATH")
    subprocess.run([ROOT / "tests/support/fetch-prometheus.sh", BUILD / "prometheus"], check=True)
    return {name: BUILD / "prometheus" / name for name in found}


def assert_promtool_accepts(programs, scrape):
    result = subprocess.run([programs["promtool"], "check", "metrics"], input=scrape.text,
                            capture_output=True, encoding="utf-8")
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


@pytest.mark.parametrize("collector", COLLECTORS)
def test_jvm_metrics_are_those_of_its_mxbeans(host, programs, collector):
    command = java_command("churn=200", "gc=2", collector=collector)
    command[command.index("Workload")] = "Beans"
    beans = {"gc": {}, "max": {}, "after": {}}
    for line in host.start(command).until_waiting()[1:]:
        kind, name, number = line.split(":")
        beans[kind][name] = int(number)
    scrape = Server(host).scrape_when(lambda now: now.by("gc", "jvm_gc_collection_seconds_count") == beans["gc"])
    assert_promtool_accepts(programs, scrape)
    assert scrape.by("pool", "jvm_memory_pool_collection_used_bytes") == beans["after"]
    [old_max] = scrape.by("pool", "jvm_memory_pool_max_bytes").items()
    assert old_max in beans["max"].items()
    used, committed = (scrape.by("pool", f"jvm_memory_pool_{what}_bytes") for what in ("used", "committed"))
    assert used.keys() == committed.keys() == {*beans["after"], "Metaspace"} <= beans["max"].keys()
    assert sum(used[pool] for pool in beans["after"]) == scrape.value("jvm_memory_used_bytes", area="heap")
    cycles = host.show("cycles")
    expected = [sum(cycle["pause_us"] for cycle in cycles if cycle["type"] in types) / 1e6
                for types in (("young", "mixed"), ("full",))]
    young_and_full = list(scrape.by("gc", "jvm_gc_collection_seconds_sum").values())
    assert young_and_full == pytest.approx(expected, abs=1e-6 * len(cycles))


def test_values_are_those_of_show_in_any_locale(host, german):
    host.write_config("[alarm any]\nfield = cycles\nwarning = 1")
    java = host.java("references=50", "churn=200", "gc", "wait", agent="name=shop")
    host.vm_when(lambda row: row["live_basis"] == "exact")
    java.send_signal(signal.SIGSTOP)  # so that both readers see the same figures
    row = host.vm_when(lambda row: row["state"] == "stopped")
    scrape = Server(host, env=german).scrape()
    assert {metric: scrape.value(metric, vm=row["vm"], name="shop") for metric in FIELDS} == {
        metric: row[key] for metric, key in FIELDS.items()}
    [(labels, _)] = scrape.select("vmctop_vm_info")
    assert labels == {key: str(row[key])
                      for key in ("vm", "name", "pid", "user", "runtime", "version", "collector", "source",
                                  "service", "unit", "container", "pod") if row[key] is not None}
    assert scrape.value("vmctop_heap_old_after_gc_ratio") == pytest.approx(row["old_after_gc_pct"] / 100, abs=1e-5)
    assert scrape.value("vmctop_gc_pause_seconds_sum") == pytest.approx(row["pause_total_us"] / 1e6, abs=1e-6)
    assert scrape.value("process_cpu_seconds_total") == pytest.approx(row["cpu_us"] / 1e6, abs=1e-6)
    started = datetime.fromisoformat(row["start_time"]).timestamp()
    assert scrape.value("process_start_time_seconds") == pytest.approx(started, abs=1e-3)
    for metric, key, kinds in (("vmctop_gc_references", "{}_refs", ("soft", "weak", "final", "phantom")),
                               ("vmctop_gc_page_faults_total", "gc_{}_faults", ("minor", "major")),
                               ("vmctop_vm_page_faults_total", "{}_faults", ("minor", "major"))):
        assert scrape.by("kind", metric) == {kind: row[key.format(kind)] for kind in kinds}
    assert scrape.value("vmctop_vm_state", state="stopped") == scrape.value("vmctop_vm_up") == 1
    findings = {finding["finding"]: finding["severity"] for finding in host.show("findings")}
    assert "stopped" in findings
    assert {labels["finding"]: labels["severity"] for labels, _ in scrape.select("vmctop_vm_finding")} == findings
    assert scrape.value("vmctop_vm_alarm_level") == ["ok", "warning", "critical"].index(row["alarm"]) > 0


def test_histogram_counts_each_pause(host):
    host.java("churn=300", "gc", "wait", collector="Serial")
    wait_for(lambda: any(cycle["cause"] == "System.gc()" for cycle in host.show("cycles")))
    pauses = [cycle["pause_us"] / 1e6 for cycle in host.show("cycles")]
    scrape = Server(host).scrape_when(lambda now: now.value("vmctop_gc_cycles_total") == len(pauses))
    buckets = scrape.by("le", "vmctop_gc_pause_seconds_bucket")
    for edge, count in buckets.items():
        assert (sum(pause < float(edge) for pause in pauses) <= count
                <= sum(pause <= float(edge) * 1.033 for pause in pauses)), edge
    assert buckets["+Inf"] == scrape.value("vmctop_gc_pause_seconds_count") == len(pauses) > 3


def test_unknown_is_absent(host):
    host.publisher("bare", "wait")
    host.java("wait", collector="Epsilon", agent="name=blind")
    scrape = Server(host).scrape()
    assert scrape.value("vmctop_gc_pause_seconds_count", name="bare") == 0
    assert not [metric for metric in scrape.metrics(name="bare") if re.match("jvm_|vmctop_heap_(?!promoted)", metric)]
    assert scrape.value("vmctop_vm_up", name="blind") == 1
    assert not [metric for metric in scrape.metrics(name="blind") if re.search("_gc_(?!lost)", metric)]


def test_dead_vms_keep_only_their_final_counts(host):
    server = Server(host)
    java = host.java("gc=2", "wait", agent="name=killed")
    host.publisher("done", "goodbye", "wait")
    server.scrape_when(lambda now: now.value("vmctop_gc_full_cycles_total", name="killed") == 2)
    java.kill_and_wait()
    scrape = server.scrape_when(lambda now: now.by("name", "vmctop_vm_up") == {"killed": 0, "done": 0})
    assert scrape.by("name", "vmctop_vm_state", state="died") == {"killed": 1, "done": 0}
    assert scrape.value("vmctop_gc_full_cycles_total", name="killed") == 2
    assert not [metric for metric in scrape.metrics() if re.search("^process_|memory|heap|references", metric)]
    host.vmctop("clean")
    server.scrape_when(lambda now: not now.metrics(name="killed"))


@pytest.mark.parametrize("later, names", [(0, {"running", "exited", "died"}), (180, {"running", "died"}),
                                          (960, {"running"})])
def test_ended_vms_leave_within_minutes(host, later, names):
    host.publisher("running", "wait")
    host.publisher("exited", "goodbye", "wait")
    host.publisher("died", "wait").kill_and_wait()
    server = Server(host, env=dict(word.split("=") for word in FakeClock(host, later).prefix[1:]))
    assert set(server.scrape().by("name", "vmctop_vm_up")) == names


def test_names_that_are_hostile_or_equal(host, programs):
    for name in HOSTILE_NAMES * 2:
        host.start_waiting([POOL_PUBLISHER, name, "used=1", "wait"], env={"VMC_NAME": name})
    host.publisher(b"bad\xff\x1b", "wait")
    scrape = Server(host).scrape()
    assert_promtool_accepts(programs, scrape)
    names = {labels["vm"]: labels["name"] for labels, _ in scrape.select("vmctop_vm_up")}
    assert names == {row["vm"]: row["name"] for row in host.show("vms")} and len(names) == 2 * len(HOSTILE_NAMES) + 1
    for name in HOSTILE_NAMES[:-1]:
        assert len(scrape.select("vmctop_vm_up", name=name)) == len(scrape.select("vmctop_pool_vms", pool=name)) == 2


def test_a_process_that_execs_is_two_vms(host):
    host.start_waiting([POOL_PUBLISHER, "p", "exec", "wait"])
    vms, scrape = host.show("vms"), Server(host).scrape()
    assert {vm["state"]: scrape.value("vmctop_vm_up", vm=vm["vm"]) for vm in vms} == {"running": 1, "died": 0}


def test_pool_and_its_shared_gc(host):
    def figures(scrape):
        return {metric.removeprefix("vmctop_"): scrape.value(metric) for metric in scrape.metrics(pool="cache")}

    server = Server(host)
    pool = host.start_waiting([POOL_PUBLISHER, "cache", "used=950", "start", "wait", "finish", "used=650", "wait"])
    fixed = {"pool_size_bytes": 1000, "pool_watermark_ratio": 0.9, "pool_vms": 1}
    during = figures(server.scrape_when(lambda now: now.value("vmctop_shared_gc_running_seconds")))
    del during["shared_gc_running_seconds"]
    assert during == {**fixed, "pool_used_bytes": 950, "shared_gc_cycles_total": 0, "shared_gc_waiting_vms": 1}
    pool.resume().until_waiting()
    assert figures(server.scrape_when(lambda now: now.value("vmctop_shared_gc_cycles_total"))) == {
        **fixed, "pool_used_bytes": 650, "shared_gc_cycles_total": 1, "shared_gc_waiting_vms": 0,
        "shared_gc_running_seconds": 0, "shared_gc_last_duration_seconds": 0.005,
        "shared_gc_last_pause_seconds": 0.002, "shared_gc_last_freed_bytes": 300}


def test_lost_records_are_counted(host):
    publisher = host.publisher("fast", "wait", "cycles=2000", "wait")
    server = Server(host)
    assert server.scrape().value("vmctop_gc_lost_records_total") == 0
    server.process.send_signal(signal.SIGSTOP)
    wait_for(lambda: ") T " in Path(f"/proc/{server.process.pid}/stat").read_text())
    publisher.resume().until_waiting()
    server.process.send_signal(signal.SIGCONT)
    scrape = server.scrape_when(lambda now: now.value("vmctop_gc_cycles_total") == 2000)
    assert scrape.value("vmctop_gc_lost_records_total") == 2000 - 512


def test_cycles_are_read_between_scrapes(host):
    def sleeps():
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.MULTILINE)[1])

    publisher = host.publisher("steady", *["wait", "cycles=400"] * 3, "wait")
    server = Server(host)
    for _ in range(3):
        before = sleeps()
        wait_for(lambda: sleeps() > before + 3, "the server to wake by itself")
        publisher.resume().until_waiting()
    scrape = server.scrape()
    assert (scrape.value("vmctop_gc_cycles_total"), scrape.value("vmctop_gc_lost_records_total")) == (1200, 0)


def test_selection_and_unreadable_objects(host):
    host.publisher("shop", "wait")
    host.publisher("batch", "wait")
    server = Server(host, "--vm", "sh*")
    scrape = server.scrape()
    assert scrape.by("name", "vmctop_vm_up") == {"shop": 1}
    assert scrape.by("segment", "vmctop_segment_incomplete") == {host.segment: 0}
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as damaged:
        # Any VM that starts meanwhile would remove it, unless it is locked like a running one's.
        fcntl.lockf(damaged, fcntl.LOCK_EX)
        os.link(damaged.name, f"/dev/shm/vmctop.{host.segment}.{'0' * 16}")
        server.scrape_when(lambda now: now.value("vmctop_segment_incomplete") == 1)
    assert "1 damaged" in server.next_stderr_line()


def test_pages_and_methods(host):
    address = Server(host).address
    metrics, head = (request(address, "/metrics?ignored=1", method) for method in ("GET", "HEAD"))
    assert metrics.getheader("Content-Type") == "text/plain; version=0.0.4; charset=utf-8"
    assert (head.status, head.getheader("Content-Length")) == (200, str(len(metrics.text)))
    assert 'href="metrics"' in request(address, "/").text
    assert request(address, "/metrics/more").status == 404
    refusal = request(address, "/metrics", "POST")
    assert (refusal.status, refusal.getheader("Allow")) == (405, "GET, HEAD")


@pytest.mark.parametrize("sent", [b"", b"GET /metr", b"GET /metrics HTTP/1.1\r\nHost: test\r\n\r\n"])
def test_stalled_scrapers_block_nobody_and_leak_nothing(host, sent):
    for number in range(40):
        host.publisher(f"{number:0100}", "wait")
    server = Server(host)
    idle = server.sockets()
    with contextlib.ExitStack() as stalled:
        for _ in range(4 * MAX_CLIENTS):
            client = stalled.enter_context(socket.socket())
            # Small segments keep the server's send buffer small too, so that a page does not fit.
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 256)
            client.connect(server.address)
            client.sendall(sent)
        assert len(server.scrape().select("vmctop_vm_up")) == 40
        wait_for(lambda: idle < server.sockets() <= idle + MAX_CLIENTS, server.sockets)
    wait_for(lambda: server.sockets() == idle, server.sockets)


@pytest.mark.parametrize("listen", ["0", ":0", "localhost:0"])
def test_a_bare_port_means_loopback(host, listen):
    server = Server(host, listen=listen)
    assert server.url.hostname == "127.0.0.1" and server.scrape().samples


def test_ipv6(host):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("there is no IPv6 loopback here")
    server = Server(host, listen="[::1]:0")
    assert server.url.hostname == "::1" and server.scrape().samples


def test_bad_addresses(host):
    for listen in ("", ":", "127.0.0.1", "127.0.0.1:", "65536", "-1", "80x", "9" * 30, "::1:0", "[::1]", "[]:0",
                   "[127.0.0.1]:0", "name:0", "1" * 99 + ":0"):
        result = host.run([VMCTOP, "serve", f"--listen={listen}"], timeout=10)
        assert result.returncode == 2 and f"bad address '{listen}'" in result.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_port_is_held_until_a_signal(host, stop):
    server = Server(host)
    second = host.run([VMCTOP, "serve", "--listen", server.url.netloc])
    assert second.returncode == 1 and f"{server.url.netloc}: Address already in use" in second.stderr
    with socket.create_connection(server.address):
        server.scrape()
        server.process.send_signal(stop)
        assert server.process.wait() == 0
    assert Server(host, listen=server.url.netloc).scrape().samples


def test_rules_pass_their_unit_tests(host, programs):
    tests = ROOT / "tests/fixtures/prometheus-rules-test.yml"
    assert "SUCCESS" in host.output([programs["promtool"], "test", "rules", tests])
    assert set(re.findall(r"alertname: (\w+)", tests.read_text())) == set(re.findall(r"alert: (\w+)", RULES.read_text()))


def test_prometheus_answers_the_dashboard_and_raises_an_alert(host, programs):
    def filled(query):
        return re.sub(r"\$(instance|name)\b", ".*", query).replace("$__rate_interval", "1m")

    server = Server(host)
    prometheus = Prometheus(host, programs["prometheus"], server)
    host.java("churn=100", "gc", "wait", flags=["-XX:MaxMetaspaceSize=64m"])
    host.java("wait").resume().wait()
    host.start_waiting([POOL_PUBLISHER, "cache", "used=500", "start", "finish", "mapped=eu/today#1", "wait"])
    host.publisher(HOSTILE_NAMES[3], "wait").kill_and_wait()
    host.java("wait").send_signal(signal.SIGSTOP)  # has a finding
    dashboard = json.loads((ROOT / "config/grafana-dashboard.json").read_text())
    for query in (target["expr"] for panel in dashboard["panels"] for target in panel["targets"]):
        wait_for(lambda: prometheus.query(filled(query)), query)
    for variable in dashboard["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert prometheus.ask(f"label/{label}/values", **{"match[]": filled(selector)})
    [alert] = wait_for(lambda: prometheus.query('ALERTS{alertname="VmDied"}'), "the alert")
    assert alert["metric"]["name"] == HOSTILE_NAMES[3]

    # A process outside any limited cgroup has no limit.
    served = server.scrape().metrics() | {"vmctop_vm_memory_limit_bytes", "vmctop_vm_memory_limit_used_ratio"}
    name = r"\b(?:vmctop|jvm|process)_\w+"
    assert set(re.findall(name, RULES.read_text())) <= served
    documented = set(re.findall(name, (ROOT / "docs/prometheus.md").read_text()))
    assert {re.sub("_(bucket|count|sum)$", "", metric) for metric in served} == documented
