"""The program and the commands of docs/publishing.md, as a reader would use them."""
import os
import re

from harness import BUILD, ROOT


def test_the_guide_publishes_what_boehm_counts(host):
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs/publishing.md").read_text(), re.S | re.M))
    prefix = host.folder / "prefix"
    host.output(["make", "-s", "-C", ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}", "install", f"PREFIX={prefix}"])
    (host.folder / "boehm.c").write_text(blocks["c"])
    result = host.run(["sh", "-ec", blocks["sh"]],
                      env={"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig"), "LD_LIBRARY_PATH": str(prefix / "lib"),
                           "PATH": f"{prefix}/bin:{host.env['PATH']}"})
    assert (result.returncode, result.stderr) == (0, "")
    assert re.search(r"^boehm +c +exited ", result.stdout, re.M)

    collections, used, allocated = map(int, re.findall(r"\d+", result.stdout.splitlines()[0]))
    vm, cycles = host.only_vm(), host.show("cycles")
    assert vm["cycles"] == vm["full_cycles"] == len(cycles) == collections > 10
    assert (vm["live_bytes"], vm["heap_used_bytes"], vm["alloc_bytes"]) == (used, used, allocated)
    first = cycles[0]["gc_id"]
    assert [cycle["gc_id"] for cycle in cycles] == list(range(first, first + collections))
    assert all(cycle["pause_us"] > 0 and cycle["cpu_us"] is not None for cycle in cycles)
    assert all(cycle["heap_after_bytes"] <= cycle["heap_before_bytes"] for cycle in cycles)
    assert vm["heap_max_bytes"] is None and cycles[0]["old_after_bytes"] is None
