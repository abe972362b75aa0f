"""Heap dumps of every JDK, against the JVM's own histogram."""
import pytest

import jdk_collectors
from attach_targets import assert_unharmed
from harness import major_version
from heaps import assert_equals_histogram, assert_known_chains, assert_padding_is_counted, classes, dump, start_known
from jdk_homes import fetch

LAYOUTS = {"usual": [], "wide": ["-XX:-UseCompressedOops", "-XX:-UseCompressedClassPointers"],
           "wide-headers": ["-XX:-UseCompressedClassPointers"], "compact": ["-XX:+UseCompactObjectHeaders"]}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sizes_equal_the_histogram(host, jdk, layout):
    if layout == "compact" and major_version(jdk) < 25:
        pytest.skip("compact headers came with JDK 25")
    # JDK 25 warns on stdout that it will drop a flag.
    assert_unharmed(assert_equals_histogram(host, "-XX:-PrintWarnings", *LAYOUTS[layout], jdk=jdk))


@pytest.mark.parametrize("release", [22, 23])
def test_arrays_on_both_sides_of_their_change_of_layout(host, release):
    assert_unharmed(assert_equals_histogram(host, *LAYOUTS["wide-headers"], jdk=fetch(release)))


def test_the_padding_of_an_applications_own_fields(host, jdk):
    assert_padding_is_counted(host, jdk, "G1")


def test_chains(host, jdk):
    jvm = start_known(host, jdk=jdk, collector="G1")
    assert_known_chains(host, jvm.pid)
    assert_unharmed(jvm)


def test_a_dump_merged_from_gzipped_parts(host, jdk):
    if major_version(jdk) < 22:
        pytest.skip("parallel dumps came with JDK 22")
    jvm = start_known(host, "-XX:ParallelGCThreads=4", "-XX:-UseDynamicNumberOfGCThreads", jdk=jdk, collector="G1")
    assert_known_chains(host, dump(host, jvm, "parts.gz", "-gz=1", "-parallel=4", jdk=jdk))


def test_the_layout_is_inferred_from_a_heap_that_is_not_compacted(host, jdk):
    if major_version(jdk) < 11:
        pytest.skip("ZGC came with JDK 11")
    jdk_collectors.require(jdk, "Z")
    jvm = start_known(host, "-Xmx512m", jdk=jdk, collector="Z")
    live, inferred = classes(host, jvm.pid), classes(host, dump(host, jvm, jdk=jdk))
    for name in ("Known$Link", "Known$Mixed", "java.lang.Object[][]"):
        assert inferred[name] == live[name]
