"""The pool's Java side on every JDK."""
import pytest

from harness import major_version
from members import check_that_views_outlive_their_names, member_command


def test_values_come_back(host, jdk):
    result = host.run(member_command("Values", jdk=jdk, has_model=True, flags=["-Xcheck:jni"]))
    assert (result.returncode, result.stdout, result.stderr) == (0, "all came back\n", "")


@pytest.mark.parametrize("collector", ["Parallel", "G1", "Z"])
def test_a_view_ends_with_its_last_reference(host, jdk, collector):
    if collector == "Z" and major_version(jdk) < 17:
        collector = "ConcMarkSweep"
    check_that_views_outlive_their_names(host, jdk=jdk, collector=collector, flags=["-XX:+DisableExplicitGC"])
