"""Allocation sites and ages on every JDK and collector."""
from statistics import mean

import pytest

import jdk_collectors
from harness import major_version
from profiling import (NO_OTHER_GCS, assert_unharmed, check_ages, check_allocated_bytes, check_small_beside_big,
                       finish_rows, live_through_gcs, logged_gcs, profile_step, refusal, start_allocator, start_profile,
                       step, total)


def test_alloc(host, jdk):
    jvm = start_allocator(host, jdk=jdk)
    if major_version(jdk) == 8:
        assert "needs JDK 11 or later" in refusal(host, "alloc", jvm.pid)
    elif major_version(jdk) == 11:
        # The mean's standard error is 0.7%.
        profiles, notes = zip(*(profile_step(host, jvm, "small", 12_000_000) for _ in range(4)))
        garbage = mean(total(rows, "alloc_objects", "Allocator$Garbage") for rows in profiles)
        assert garbage == pytest.approx(12_000_000, rel=0.06) and not any(notes)
        assert "more than its own count" in profile_step(host, jvm, "medium", 6000)[1]
        assert "samples unevenly" in profile_step(host, jvm, "beside-big", 500)[1]
    else:
        assert check_allocated_bytes(host, jvm)[0]["site"].startswith("Allocator.small(Allocator.java:")
        check_small_beside_big(host, start_allocator(host, collector="Serial", jdk=jdk))
    if major_version(jdk) >= 21:
        # The standard error is 1.4%.
        profile = start_profile(host, "alloc", jvm.pid)
        step(jvm, "virtual", 6000)
        assert total(finish_rows(profile), "alloc_objects", "int[]") == pytest.approx(6000, rel=0.1)
    assert_unharmed(jvm)


def test_ages(host, pair):
    if major_version(pair["jdk"]) == 8:
        pytest.skip("ages need JDK 11")
    log = host.folder / "gc.log"
    flags = {"Parallel": ["-XX:-ScavengeBeforeFullGC"] if major_version(pair["jdk"]) < 23 else [],
             "Z": ["-Xmx4g"],  # it collects by itself once a tenth is in use
             # Or it starts cycles by itself, at whose end System.gc() may return.
             "GenerationalShenandoah": ["-XX:+UnlockExperimentalVMOptions", "-XX:ShenandoahExpediteMixedThreshold=100000",
                                        "-XX:ShenandoahExpeditePromotionsThreshold=100",
                                        "-XX:ShenandoahIgnoreOldGrowthBelowPercentage=100"],
             }.get(pair["collector"], [])
    jvm = start_allocator(host, *NO_OTHER_GCS, *flags, f"-Xlog:gc*:{log}", "-Xlog:gc=off", **pair)
    rows = live_through_gcs(host, jvm)
    if rows[0]["gc_id"] is None:
        # A cycle of these has several collections of the young generation, and each is a GC survived.
        assert "generational" in jdk_collectors.label(**pair)
        assert (rows[0]["class"], rows[0]["trend"]) == ("Allocator$Leaked", "rising")
        # The standard error is 2.5%.
        assert rows[0]["total_objects"] == pytest.approx(800_000, rel=0.2)
    else:
        check_ages(rows)
        assert rows[0]["gc_id"] == max(logged_gcs(log))
    assert_unharmed(jvm)
