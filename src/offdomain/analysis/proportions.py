"""Intervals for a share of rows."""

import numpy as np
from scipy.special import ndtri

from offdomain.analysis.estimate import ALPHA, Interval


def wilson(share: float, n: float) -> Interval:
    """Wilson's (1927) 95% score interval for a share of `n` independent rows."""
    z = ndtri(1 - ALPHA / 2)
    centre = (share + z**2 / (2 * n)) / (1 + z**2 / n)
    margin = z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
    return Interval(share, centre - margin, centre + margin).within(0, 1)


def at_least_wilson(drawn: Interval, n: float) -> Interval:
    """A bootstrap interval, widened to Wilson's. Alone it would claim certainty for a share of 0 or 1."""
    floor = wilson(drawn.value, n)
    return Interval(drawn.value, np.fmin(drawn.low, floor.low), np.fmax(drawn.high, floor.high)).within(0, 1)
