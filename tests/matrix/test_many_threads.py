"""With hundreds of threads, the agent measures a pause by the threads that work in it."""
from pathlib import Path

import pytest

from harness import major_version, wait_for
from jdk_collectors import require


def gc_threads_account(pid):
    """The kernel's microseconds of CPU time and minor faults for those threads."""
    tasks = [task for task in Path(f"/proc/{pid}/task").iterdir()
             if any(name in (task / "comm").read_text() for name in ("GC Thread#", "VM Thread"))]
    return (sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1000,
            sum(int((task / "stat").read_text().rsplit(")")[-1].split()[7]) for task in tasks))


@pytest.mark.parametrize("collector", ["G1", "Parallel"])
def test_cpu_and_faults_are_those_of_the_gc_threads(host, jdk, collector):
    if major_version(jdk) == 8:
        pytest.skip("JDK 8 does not name its GC threads")
    require(jdk, collector)
    # The second GC of each `gc=2` starts before the agent's thread has seen the first.
    jvm = host.java("threads=300", *["wait", "gc"] * 2, "wait", *["keep=40", "gc=2", "sleep=20"] * 3, "wait",
                    jdk=jdk, collector=collector, agent="history=4096",
                    flags=["-Xmx300m", "-XX:ParallelGCThreads=6", "-XX:-UseDynamicNumberOfGCThreads"])

    def cycles_after(full_gcs):
        """Drafts have no reference counts."""
        jvm.resume().until_waiting()
        wait_for(lambda: full_gcs == sum((row["type"], row["cause"]) == ("full", "System.gc()")
                                         for row in host.show("cycles") if row["weak_discovered"] is not None))
        return host.show("cycles")

    # The agent's thread looks for the GC threads before it publishes the second.
    cycles_after(1)
    earlier, before = len(cycles_after(2)), gc_threads_account(jvm.pid)
    rows = cycles_after(8)[earlier:]
    cpu_us, faults = (now - then for now, then in zip(gc_threads_account(jvm.pid), before))
    # The rest is their work on either side of a pause, such as stopping 300 threads.
    assert 0.7 * cpu_us < sum(row["cpu_us"] or 0 for row in rows) <= cpu_us
    assert 0.9 * faults < sum(row["minor_faults"] or 0 for row in rows) <= faults
    assert None not in [row["minor_faults"] for row in rows if row["type"] == "full"]
