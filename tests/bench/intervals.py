"""95% confidence intervals, and the verdict that one allows on a target."""
import math
import statistics
from typing import NamedTuple

from scipy import stats

TAIL = 0.025


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float

    @property
    def margin(self):
        return (self.high - self.low) / 2

    def __str__(self):
        """To the margin's first digit, or its second after a 1 or 2."""
        digits = -math.floor(math.log10(self.margin / 3)) if self.margin else 0
        return " ± ".join(f"{round(value, digits) + 0:.{max(digits, 0)}f}" for value in (self.estimate, self.margin))


def of_mean(values):
    mean = statistics.fmean(values)
    margin = stats.t.isf(TAIL, len(values) - 1) * stats.sem(values)
    return Interval(mean, mean - margin, mean + margin)


def of_median(values):
    """By ranks, so one wild round does not move it. Fewer than six values give their whole range."""
    ranked = sorted(values)
    skipped = max(int(stats.binom.ppf(TAIL, len(ranked), 0.5)) - 1, 0)
    return Interval(statistics.median(ranked), ranked[skipped], ranked[-1 - skipped])


def verdict(cost, limit, control=Interval(0, 0, 0)):
    """An A/A control that excludes zero shows the method's own error, which widens the interval."""
    bias = max(control.low, -control.high, 0)
    return "met" if cost.high + bias <= limit else "MISSED" if cost.low - bias > limit else "inconclusive"
