"""A running `vmctop record`, and its files as a CSV library reads them."""
import csv
import gzip

from harness import VMCTOP, wait_for


def read_table(folder, table):
    rows = []
    for path in sorted(folder.glob(f"{table}-*.csv*")):
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
            rows += csv.DictReader(file)
    return rows


class Recorder:
    def __init__(self, host, *arguments, prefix=()):
        self.folder = host.folder / "recording"
        self.log_file = host.folder / f"recorder-{len(host.processes)}.log"
        with open(self.log_file, "w") as log:
            self.process = host.start([*prefix, VMCTOP, "record", self.folder, "--interval", "100ms", *arguments],
                                      stderr=log)
        self.says("recording segment")

    def log(self):
        return self.log_file.read_text()

    def says(self, words, times=1):
        wait_for(lambda: self.log().count(words) >= times, lambda: f"'{words}' in:\n{self.log()}")

    def rows(self, table):
        return read_table(self.folder, table)

    def has(self, table, count):
        wait_for(lambda: len(self.rows(table)) >= count, f"{count} rows of {table}")

    def stop(self):
        self.process.terminate()
        assert self.process.wait() == 0, self.log()
