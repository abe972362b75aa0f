"""The account of memory agrees with Native Memory Tracking, on each JDK and collector."""
import pytest

pytest.register_assert_rewrite("memory_account")

from harness import major_version
from memory_account import check_against_nmt


def test_parts_agree_with_nmt(host, pair):
    if pair["collector"] == "Parallel" and major_version(pair["jdk"]) in (20, 22):
        pytest.skip("this release leaves most of Parallel's heap untouched despite AlwaysPreTouch")
    check_against_nmt(host, agent=False, **pair)
