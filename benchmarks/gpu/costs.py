"""A slowdown and its 95% interval, from paired rounds."""

from statistics import fmean, stdev
from typing import NamedTuple

# Enough for a stalled machine. More would trim away the few turns that hold a timed launch.
TRIM = 0.01


class Cost(NamedTuple):
    mean: float
    margin: float

    def __str__(self):
        low, high = 100 * (self.mean - self.margin), 100 * (self.mean + self.margin)
        digits = 2 if abs(self.mean) < 0.1 else 0
        return f"{self.mean:+.{digits}%} ({low:+.{digits}f} to {high:+.{digits}f})"


def _student(freedom):
    """The 97.5th percentile of Student's t, to within 1% from two degrees of freedom."""
    return 1.96 + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3 + 2.6 / freedom**4


def cost(steps, *baselines, trim=TRIM):
    """The trimmed mean of the differences, with Tukey and McLaughlin's interval.

    Each baseline is paired by itself. A step less the mean of two would be skewed by the noise,
    which only ever slows, and trimming would then flatter it.
    """
    cut = int(trim * len(steps))
    kept = len(steps) - 2 * cut
    means, clamped = [], []
    for baseline in baselines:
        differences = [step - base for step, base in zip(steps, baseline, strict=True)]
        middle = sorted(differences)[cut : cut + kept]
        means.append(fmean(middle))
        clamped.append([min(max(each, middle[0]), middle[-1]) for each in differences])
    error = stdev(map(fmean, zip(*clamped, strict=True))) * len(steps) ** 0.5 / kept
    usual = fmean(map(fmean, baselines))
    return Cost(fmean(means) / usual, _student(kept - 1) * error / usual)
