"""The rows of the table that `make bench` prints."""
import statistics
import subprocess


def spread(values):
    quartiles = statistics.quantiles(values, n=4)
    return f"{statistics.median(values):.4g} ({quartiles[0]:.4g} to {quartiles[2]:.4g})"


def report(work, ours, baseline, measured=None, target=None):
    verdict = "" if target is None else f"at most {target}: {'met' if measured <= target else 'MISSED'}"
    print(f"| {work} | {ours} | {baseline} | {verdict} |", flush=True)


def report_ratio(work, ours, peer, theirs, least):
    ratio = statistics.median(theirs) / statistics.median(ours)
    beside = spread(theirs) if len(theirs) > 1 else f"{theirs[0]:.4g}"
    verdict = f"{ratio:.3g} times less, at least {least}: {'met' if ratio >= least else 'MISSED'}"
    print(f"| {work} | {spread(ours)} | {peer}: {beside} | {verdict} |", flush=True)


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
