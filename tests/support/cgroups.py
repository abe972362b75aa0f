"""Real memory cgroups, below the test's own."""
import re
from pathlib import Path

import pytest

from harness import wait_for

OWN = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
IS_V1 = "memory" in OWN


class Group:
    def __init__(self, folder):
        self.folder = folder
        # A prefix that runs a command in the group.
        self.enter = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', folder / "cgroup.procs"]

    def number(self, file, name):
        return int(re.search(rf"^{name} (\d+)$", (self.folder / file).read_text(), re.M)[1])

    def used(self):
        """Returns the memory that the kernel cannot reclaim."""
        return sum(self.number("memory.stat", name)
                   for name in (["total_rss", "total_shmem"] if IS_V1 else ["anon", "shmem"]))

    def set_limit(self, size):
        (self.folder / ("memory.limit_in_bytes" if IS_V1 else "memory.max")).write_text(str(size))

    def leave_spare(self, size):
        self.set_limit(self.used() + size)

    def kills(self):
        return self.number("memory.oom_control" if IS_V1 else "memory.events", "oom_kill")


class Groups:
    def __init__(self, host):
        self.host = host
        self.made = []

    def make(self, parent=None, name=None):
        own = Path(f"/sys/fs/cgroup/memory{OWN['memory']}" if IS_V1 else f"/sys/fs/cgroup{OWN['']}")
        group = Group((parent.folder if parent else own) / (name or f"{self.host.segment}-{len(self.made)}"))
        try:
            if parent and not IS_V1:
                (parent.folder / "cgroup.subtree_control").write_text("+memory")
            group.folder.mkdir()
            self.made.append(group)
            group.used()
        except OSError as error:
            pytest.skip(f"cannot make a memory cgroup here: {error}")
        return group

    def make_path(self, path):
        """Makes a chain of groups with these names, below a new one."""
        group = self.make()
        for name in path.split("/"):
            group = self.make(group, name)
        return group

    def close(self):
        for process in self.host.processes:
            process.kill_and_wait()
        for group in reversed(self.made):
            wait_for(lambda: self.host.run(["rmdir", group.folder]).returncode == 0, f"{group.folder} to empty")
