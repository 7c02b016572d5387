"""A mean over seeds with its bootstrap over seeds and rows (the Multi-Bootstrap of Sellam et al., 2022).

Estimates add, subtract and divide draw by draw. Two that rest on the same rows or seeds have drawn them
alike, so their difference is paired without further ado.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from offdomain.analysis.metrics import Array, ratio
from offdomain.analysis.resampling import generator

ALPHA = 0.05
VERDICT_ALPHA = 0.04
"""Student's t is exact only if seeds scatter normally. Verdicts leave room for their being skewed."""


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    def within(self, least: float, most: float) -> "Interval":
        return Interval(*np.clip(self, least, most).tolist())


UNKNOWN = Interval(np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Estimate:
    value: float
    draws: Array
    deviations: Mapping[Hashable, Array]
    """For each set of two or more seeds behind the value, how far each seed lies from their mean."""
    units: float
    """How many independent rows or groups stand behind the rarer class."""

    @classmethod
    def over_seeds(cls, values: Array, seeds: Hashable, units: float) -> "Estimate":
        """`values` has a line per seed and a column per resample. Equal `seeds` are drawn alike."""
        count, draws = len(values), values.shape[1] - 1
        picks = generator("seeds", seeds).integers(count, size=(count, draws))
        drawn = np.take_along_axis(values[:, 1:], picks, axis=0).mean(axis=0)
        mean = float(values[:, 0].mean())
        deviations = {seeds: values[:, 0] - mean} if count > 1 else {}
        return cls(mean, drawn if draws else np.array([np.nan]), deviations, units)

    @classmethod
    def mean(cls, parts: Sequence["Estimate"]) -> "Estimate":
        value = sum(part.value for part in parts) / len(parts)
        draws = np.mean(np.broadcast_arrays(*(part.draws for part in parts)), axis=0)
        return _joined(value, draws, [(1 / len(parts), part) for part in parts])

    def __sub__(self, other: "Estimate") -> "Estimate":
        return _joined(self.value - other.value, self.draws - other.draws, [(1, self), (-1, other)])

    def __truediv__(self, other: "Estimate") -> "Estimate":
        value, inverse = float(ratio(self.value, other.value)), float(ratio(1, other.value))
        return _joined(value, ratio(self.draws, other.draws), [(inverse, self), (-value * inverse, other)])

    def interval(self, *, recentre: bool = False) -> Interval:
        """The 95% percentile interval, stretched to Student's t for the few seeds or groups behind it.

        `recentre` moves the draws' median onto the value, for a ratio of statistics that resampling inflates.
        """
        draws = self.draws[np.isfinite(self.draws)]
        if len(draws) < (1 - ALPHA) * len(self.draws) or np.isnan(self.value):
            return Interval(self.value, np.nan, np.nan)
        if recentre:
            draws = draws * np.nan_to_num(ratio(self.value, np.median(draws)), nan=1)
        variances, freedoms = self._variances(draws)
        stretch = 1.0
        if draws.var() > 0:
            # Pooled degrees of freedom alone are too hopeful of seeds that agree by luck. The floor spares
            # two seeds a t of 12.7 unless their spread outweighs that of the rows.
            wanted = max(
                _margin(variances, freedoms, ALPHA), _split_margin(variances, np.maximum(freedoms, 2), ALPHA)
            )
            stretch = wanted / (ndtri(1 - ALPHA / 2) * draws.std())
        low, high = (np.quantile(draws, [ALPHA / 2, 1 - ALPHA / 2]) - self.value) * stretch
        return Interval(self.value, *_tidy(self.value + min(low, 0), self.value + max(high, 0)))

    def cautious_interval(self, comparisons: int = 1) -> Interval:
        """An interval for verdicts: `comparisons` of them hold together at least 95% of the time.

        Half a row of the rarer class is added, to allow for counts being whole.
        """
        if np.isnan(self.draws).any():
            return Interval(self.value, np.nan, np.nan)
        margin = _split_margin(*self._variances(self.draws), VERDICT_ALPHA / comparisons) + 0.5 / self.units
        return Interval(self.value, *_tidy(self.value - margin, self.value + margin))

    def _variances(self, draws: Array) -> tuple[Array, Array]:
        """Unbiased variances and their degrees of freedom: first of the rows, then of each set of seeds."""
        counts = np.array([len(line) for line in self.deviations.values()])
        in_draws = np.array([line @ line for line in self.deviations.values()]) / counts**2
        freedom = max(self.units - 1, 1)
        rows = max(draws.var() - in_draws.sum(), 0) * (freedom + 1) / freedom
        return np.r_[rows, in_draws * counts / (counts - 1)], np.r_[freedom, counts - 1]


def _joined(value: float, draws: Array, parts: Sequence[tuple[float, Estimate]]) -> Estimate:
    deviations: dict[Hashable, Array] = {}
    for slope, part in parts:
        for seeds, line in part.deviations.items():
            deviations[seeds] = deviations.get(seeds, 0) + slope * line
    return Estimate(value, draws, deviations, min(part.units for _, part in parts))


def _margin(variances: Array, freedoms: Array, alpha: float) -> float:
    """Half the width of Student's interval for a sum of variances, by Welch and Satterthwaite."""
    if not variances.any():
        return 0.0
    shares = variances / variances.sum()
    return float(stdtrit(1 / np.sum(shares**2 / freedoms), 1 - alpha / 2) * np.sqrt(variances.sum()))


def _split_margin(variances: Array, freedoms: Array, alpha: float) -> float:
    """Rows and seeds each get their own t (Banerjee, 1961), so seeds borrow no certainty from the rows."""
    rows, seeds = (_margin(variances[part], freedoms[part], alpha) for part in (slice(1), slice(1, None)))
    return float(np.hypot(rows, seeds))


def _tidy(low: float, high: float) -> tuple[float, float]:
    # Without this, rounding noise of 1e-17 could make an interval exclude zero.
    return round(float(low), 12), round(float(high), 12)


def effective_units(labels: Array, units: Array) -> float:
    """Kish's effective number of units in the class that has fewest; large groups count for less."""
    sizes = [np.bincount(units[labels == label]) for label in np.unique(labels)]
    return float(min(size.sum() ** 2 / (size @ size) for size in sizes))
