"""The rows of the table that `make bench` prints."""
import statistics
import subprocess
import time

import intervals


def rounded(value):
    """Two digits are what a second run repeats."""
    return f"{float(f'{value:.2g}'):,g}"


def spread(values):
    low, median, high = map(rounded, statistics.quantiles(values, n=4))
    return f"{median} ({low} to {high})"


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def report(work, ours, baseline, measured=None, target=None):
    """`measured` is the samples, or one figure that does not vary."""
    samples = measured if isinstance(measured, (list, tuple)) else [measured]
    print_row(work, ours, baseline, "" if target is None else
              f"at most {target}: {intervals.verdict(intervals.of_median(samples), target)}")


def report_interval(work, cost, baseline, target, control):
    print_row(work, cost, baseline, "" if target is None else f"at most {target}: {intervals.verdict(cost, target, control)}")


def report_ratio(work, ours, peer, theirs, least):
    usual = statistics.median(theirs)
    verdict = intervals.verdict(intervals.of_median(ours), usual / least)
    print_row(work, spread(ours), f"{peer}: {spread(theirs) if len(theirs) > 1 else rounded(usual)}",
              f"{rounded(usual / statistics.median(ours))} times less, at least {least}: {verdict}")


def cpu_seconds(pid):
    """Of all its threads, dead ones too, to the nanosecond. This is how the kernel encodes that clock."""
    return time.clock_gettime(~pid << 3 | 2)


def time_and_memory(host, command):
    """Returns its seconds and its peak RSS in megabytes."""
    result = host.run(["/usr/bin/time", "-f", "%e %M", *command], stdout=subprocess.DEVNULL, check=True)
    seconds, kilobytes = result.stderr.split()[-2:]
    return float(seconds), int(kilobytes) / 1024


def interleaved(rounds, measure, variants):
    results = {variant: [] for variant in variants}
    for round_number in range(rounds):
        for variant in variants[::1 if round_number % 2 else -1]:
            results[variant].append(measure(variant))
    return results
