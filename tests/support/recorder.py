"""A running `vmctop record`, and its files as a CSV library reads them."""
import csv
import gzip
import io
import os
import time
from pathlib import Path

from harness import VMCTOP, wait_for


def hour_name(table, hours_ago=0):
    return time.strftime(f"{table}-%Y%m%dT%H.csv", time.gmtime(time.time() - 3600 * hours_ago))


def names(folder):
    return {path.name for path in folder.glob("[!.]*")}


def whole_lines(path):
    """The recorder may be appending to it, or compressing it."""
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        data = gzip.decompress(path.with_name(f"{path.name}.gz").read_bytes())
    return data[:data.rfind(b"\n") + 1].decode()


def read_table(folder, table):
    plain_names = sorted({path.name.removesuffix(".gz") for path in folder.glob(f"{table}-*.csv*")})
    return [row for name in plain_names for row in csv.DictReader(io.StringIO(whole_lines(folder / name), newline=""))]


def sequence(rows):
    return [int(row["seq"]) for row in rows]


class FakeClock:
    """The clock of the programs that start with `prefix`, which libfaketime sets ahead or back."""

    def __init__(self, host, seconds=0, passes=False):
        """With `passes`, the monotonic clocks move too, as if that much time had gone by."""
        [library] = Path("/usr/lib").glob("*/faketime/libfaketime.so.1")
        self.file = host.folder / "faketime"
        self.prefix = ["env", f"LD_PRELOAD={library}", f"FAKETIME_TIMESTAMP_FILE={self.file}", "FAKETIME_NO_CACHE=1",
                       f"DONT_FAKE_MONOTONIC={int(not passes)}"]
        self.set(seconds)

    def set(self, seconds):
        draft = self.file.with_suffix(".new")
        draft.write_text(f"{seconds:+}\n")
        os.replace(draft, self.file)


class Recorder:
    def __init__(self, host, *arguments, prefix=(), vmctop=VMCTOP, folder="recording"):
        self.folder = host.folder / folder
        self.log_file = host.folder / f"recorder-{len(host.processes)}.log"
        interval = [] if "--interval" in arguments else ["--interval", "100ms"]
        with open(self.log_file, "w") as log:
            self.process = host.start([*prefix, vmctop, "record", self.folder, *interval, *arguments], stderr=log)
        self.wait_for_log("recording segment")

    def log(self):
        return self.log_file.read_text()

    def wait_for_log(self, words, times=1):
        wait_for(lambda: self.log().count(words) >= times, lambda: f"'{words}' in:\n{self.log()}")

    def rows(self, table):
        return read_table(self.folder, table)

    def has(self, table, count):
        wait_for(lambda: len(self.rows(table)) >= count, f"{count} rows of {table}")

    def stop(self):
        self.process.terminate()
        assert self.process.wait() == 0, self.log()
