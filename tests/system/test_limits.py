"""What docs/limits.md promises: up to a limit all is read, and past it the refusal is clear, under a cap on memory."""
import gzip
import os
import socket
import struct
from pathlib import Path

import pytest

from harness import MB, TIMEOUT_S, VMCTOP
from scraper import Server

TIME = "2026-12-25T10:00:00Z"
PAUSE = "[1.000s][info][gc] GC(0) Pause Young (Allocation Failure) 17M->4M(61M) 5.608ms\n"
CYCLES = "time,vm,seq,type,cause\n"


def capped(host, *arguments, megabytes=200):
    return host.run(["prlimit", f"--as={megabytes * MB}", "--cpu=60", VMCTOP, *arguments])


def alarms(count):
    return "".join(f"[alarm a{i}]\nfield = cycles\nwarning = 1\n" for i in range(count))


def cycle(vm="a", extra=""):
    return f"{TIME},{vm},0,full,{extra}\n"


# For each limit: its figure, a text of that measure, and the words that refuse one more.
INI = {"file": (MB, lambda size: "#" * size, "it is over 1 MiB"),
       "line": (190, lambda size: alarms(1) + "vm = ".ljust(size, "x"), ":4: the line is too long; at most 190 bytes"),
       "alarms": (4096, alarms, "over 4096 alarms")}
CSV = {"text": (4096, lambda size: CYCLES + cycle(vm="x" * size), "it is over 4096 bytes"),
       "row": (MB - 1, lambda size: CYCLES[:-1] + ",note\n" + cycle(extra=",").rstrip().ljust(size, "x") + "\n",
               ":2: the row is over 1 MiB"),
       "columns": (1024, lambda count: CYCLES + cycle(extra="," * (count - 5)), ":2: the row is over 1 MiB or 1024 cells"),
       "titles": (29, lambda count: "title\n" * count + CYCLES + cycle(), "no header"),
       "vms": (250000, lambda count: CYCLES + "".join(f"{TIME},{i},0,full,\n" for i in range(count)), "over 250,000 VMs"),
       "pools": (10000, lambda count: "time,pool,pool_id,size_bytes,used_bytes\n"
                 + "".join(f"{TIME},p,{i},2,1\n" for i in range(count)), "over 10,000 pools"),
       "findings": (256, lambda count: "time,vm,finding,severity,summary\n"
                    + "".join(f"{TIME},a,f{i},info,s\n" for i in range(count)), "over 256 different findings"),
       "closures": (500000, lambda count: "time,closure,version,created,mapped\n" + f"{TIME},c,1,1,1\n" * count,
                    "over 500,000 closures")}


def check_limit(host, limit, make, words, *arguments, **cap):
    (host.folder / "input").write_text(make(limit))
    result = capped(host, *arguments, "input", **cap)
    assert result.returncode == 0, result.stderr
    (host.folder / "input").write_text(make(limit + 1))
    result = capped(host, *arguments, "input", **cap)
    assert result.returncode == 2 and words in result.stderr and result.stderr.startswith("vmctop: input")


@pytest.mark.parametrize("name", INI)
def test_configuration(host, name):
    check_limit(host, *INI[name], "show", "vms", "--config")


@pytest.mark.parametrize("name", CSV)
def test_snapshot(host, name):
    check_limit(host, *CSV[name], "show", "pools", "--from", megabytes=1200 if name == "vms" else 200)


def test_causes_in_a_summary(host):
    (host.folder / "input").write_text(CYCLES + "".join(f"{TIME},a,{i},full,cause {i}\n" for i in range(300)))
    cycles = {row["cause"]: row["cycles"] for row in host.show("summary", "--from", "input")}
    assert cycles == {**{f"cause {i}": 1 for i in range(256)}, None: 44}


def test_files_of_a_log(host):
    (host.folder / "gc.log").write_text(PAUSE)
    for i in range(10000):
        os.link(host.folder / "gc.log", host.folder / f"gc.log.{i}")
    result = capped(host, "explain", ".")
    assert result.returncode == 2 and "over 10,000 files" in result.stderr


def test_the_search_for_a_first_gc_line_in_a_folder(host):
    (host.folder / "gc.log").write_text(PAUSE)
    later = PAUSE.replace("1.000s", "2.000s").replace("GC(0)", "GC(1)")
    for megabytes, cycles in (15, 2), (17, 1):
        (host.folder / "output.log").write_text(("x" * 1023 + "\n") * 1024 * megabytes + later)
        assert len(host.show("cycles", "--from", ".")) == cycles


def test_a_quote_that_never_closes(host):
    (host.folder / "input").write_text(CYCLES + '"' + "x\n" * MB)
    assert ":2: the row is over 1 MiB" in capped(host, "plan", "--from", "input").stderr


@pytest.mark.parametrize("option, text", [("--from", f"time,vm,seq,type\n{TIME},a,1e19,full\n"),
                                          ("--config", "[defaults]\nkeep = 1e308d\n")])
def test_numbers(host, option, text):
    (host.folder / "input").write_text(text)
    assert "it is too large" in capped(host, "plan", option, "input").stderr


@pytest.mark.parametrize("option, words", [("--from", "expands over 400 times"), ("--config", "over 1 MiB")])
def test_gzip_that_expands_to_gigabytes(host, option, words):
    (host.folder / "input").write_bytes(gzip.compress(CYCLES.encode()) + gzip.compress(b"\n" * MB) * 4096)
    result = capped(host, "plan", option, "input")
    assert result.returncode == 2 and words in result.stderr


def test_the_most_repetitive_recording_is_no_bomb(host):
    host.publisher("x" * 100, "cycles=1", "wait")
    header, row = host.vmctop("show", "vms", "--format", "csv").splitlines(keepends=True)
    rows = "".join(f"2026-12-25T10:00:00.{i // 100 % 1000:03}Z{row[row.index(','):]}" for i in range(20 * MB // len(row)))
    (host.folder / "input").write_bytes(gzip.compress((header + rows).encode()))
    assert host.only_vm("--from", "input")["cycles"] == 1


def test_files_in_a_folder(host):
    # Links, which are quick to make and take no inodes.
    for i in range(200001):
        if i % 50000 == 0:
            (first := host.folder / f"{i}.csv").touch()
        else:
            os.link(first, f"{host.folder}/{i}.csv")
    assert "over 200,000 CSV files" in capped(host, "plan", "--from", ".").stderr
    for path in os.scandir(host.folder):
        os.unlink(path)


@pytest.mark.parametrize("offset, layout, value", [(16, "Q", (1 << 30) + 8), (364, "I", (1 << 16) + 8), (368, "I", 1 << 21)],
                         ids=["size", "record", "ring"])
def test_object(host, offset, layout, value):
    host.publisher("oversized", "cycles=1", "wait").kill_and_wait()
    [path] = host.objects()
    path.chmod(0o600)
    with open(path, "r+b") as file:
        file.truncate(2 << 30)
        file.seek(offset)
        file.write(struct.pack(layout, value))
    host.publisher("healthy", "wait")
    result = capped(host, "show", "vms", "--format", "csv", "--fields", "name")
    assert result.stdout == "name\nhealthy\n" and "1 damaged" in result.stderr


@pytest.mark.parametrize("request_text, status", [
    (b"GET /metrics HTTP/1.1\r\nHost: a\r\nX: " + b"x" * 8000 + b"\r\n\r\n", 200),
    (b"GET /" + b"x" * 33000, 414),
    (b"GET /metrics HTTP/1.1\r\nHost: a\r\nX: " + b"x" * 33000, 431),
    (b"GET /metrics HTTP/1.1\r\nHost: a\r\n" + b"X: x\r\n" * 3000 + b"\r\n", 431),
    (b"POST /metrics HTTP/1.1\r\nHost: a\r\nContent-Length: 100000000000\r\n\r\n", 405)],
    ids=["large", "path", "header", "headers", "body"])
def test_http_request(host, request_text, status):
    server = Server(host)
    size = int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[0]) * os.sysconf("SC_PAGESIZE")
    host.output(["prlimit", f"--pid={server.process.pid}", f"--as={size + 100 * MB}"])
    with socket.create_connection(server.address, TIMEOUT_S) as client:
        client.sendall(request_text)
        assert client.recv(12) == b"HTTP/1.1 %d" % status
    server.scrape()
